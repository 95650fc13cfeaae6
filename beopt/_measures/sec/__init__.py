"""The sequential extrapolation coefficient: the question, the gains of a step, and the search."""
