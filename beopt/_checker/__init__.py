"""The certificate checker: fractions only, and no code shared with the solvers."""
