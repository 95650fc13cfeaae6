"""The assumptions, bounds and rates of the theory, checked on an instance."""
