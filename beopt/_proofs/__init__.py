"""Writes proofs of upper bounds, in a second pass, with the checker's own rules."""
