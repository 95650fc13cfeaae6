"""The only place that calls HiGHS, Clarabel, Pyomo, cvxpy or the compiler."""
