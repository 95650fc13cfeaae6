"""The search from the last element of a sequence to the first. It suits dense tables."""
