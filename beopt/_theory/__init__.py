"""Assumptions, Bellman rank, bounds and built-in instances."""
