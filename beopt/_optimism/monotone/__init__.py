"""The fast path of the tabular GOLF step. docs/steps.md explains it."""
