"""Searches through small instances, for counterexamples and for extreme cases."""
