"""A table's dimension as one would write it in a few lines of plain Python."""

from fractions import Fraction
from typing import Any


def dimension(table: list[list[Any]], eps: Fraction) -> int:
    """Extends every valid sequence in every way, and merges those with the same future."""
    squares = [[Fraction(x) ** 2 for x in row] for row in table]
    above_all = max(map(max, squares))
    states, length = {(frozenset[int](), eps**2, above_all)}, -1
    while states:
        length += 1
        states = {
            (used | {j}, load, least)
            for used, heaviest, weakest in states
            for row in squares
            for load in [max(heaviest, sum((row[j] for j in used), Fraction(0)))]
            for j, square in enumerate(row)
            if load < (least := min(weakest, square))
        }
    return length
