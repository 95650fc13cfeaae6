"""Rational numbers, MDPs and function classes. Nothing here imports a solver."""
