"""The fast path of the tabular GOLF step. docs/methods.md explains it."""
