"""Measurements beside peers, in one run. docs/performance.md has the method."""
