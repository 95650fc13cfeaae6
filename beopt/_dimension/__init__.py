"""Eluder dimensions: tables, the search, the MILP and the convex oracle."""
