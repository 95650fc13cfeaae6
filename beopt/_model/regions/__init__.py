"""Convex sets of parameters. A new kind of set is one subclass of `Region`."""
