"""Rational numbers, arrays, tables and linear algebra, and the way in for a user's numbers."""
