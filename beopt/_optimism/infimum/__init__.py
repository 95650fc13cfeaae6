"""GOLF's set with the infimum over the class itself. docs/steps.md explains it."""
