"""Grids of runs, on many cores or machines."""
