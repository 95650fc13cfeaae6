"""Longest valid sequences, by search, MILP or convex programs. Nothing here knows an MDP."""
