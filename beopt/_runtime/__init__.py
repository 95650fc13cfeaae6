"""Time limits, tolerances, and what all results share."""
