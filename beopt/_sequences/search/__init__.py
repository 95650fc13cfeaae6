"""The exact branch and bound over a table. docs/methods.md explains it."""
