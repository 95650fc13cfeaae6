"""The fast path of the GOLF step for a class with features. docs/steps.md explains it."""
