"""The search from the first element of a sequence to the last. It suits sparse tables."""
