"""A compiled depth-first search over patterns, for steps without cones. See docs/steps.md."""
