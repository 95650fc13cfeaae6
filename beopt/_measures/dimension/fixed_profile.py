"""The dimension against ε when ε′ = ε, where it can rise with ε as well as fall.

Between two consecutive sizes of the tables' entries the witnesses stay the same, so there the
dimension only rises with ε. A longest sequence at the top of such an interval stays valid down to
its greatest load, and the next solve starts just below that.
"""

import bisect
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from beopt._exact.numbers import ZERO
from beopt._exact.pacing import paced
from beopt._exact.table import Magnitudes, Table
from beopt._measures.dimension.question import Question
from beopt._measures.dimension.solving import solve
from beopt._runtime.budget import Budget, Stop


class Piece(NamedTuple):
    """A bracket that holds from the ε whose cost is `start`, up to the next piece."""

    start: Fraction
    lower: int
    upper: int
    stop: Stop | None = None


def fixed_pieces(
    question: Question,
    tables: Sequence[Table],
    least: Fraction,
    pieces: list[Piece],
    budget: Budget,
    threads: int,
) -> None:
    """Add to `pieces` from the largest ε down to `least`, for as long as the budget lasts."""
    convention, sizes, unit = question.convention, {ZERO}, 1
    for magnitudes in map(Magnitudes, tables):
        sizes.update(magnitudes[rank] for rank in paced(range(len(magnitudes))))
    for denominator in paced({size.denominator for size in sizes}):
        unit = math.lcm(unit, denominator)
    costs, floor = sorted(map(convention.cost, paced(sizes))), convention.cost(least)
    pieces.append(Piece(max(floor, costs[-1]), 0, 0))
    while (end := pieces[-1].start) > floor:
        budget.check()
        result = solve(question, _just_below(end, unit, convention.norm), "search", budget, threads)
        loads = (convention.load(row, place) for place, row in enumerate(result.evidence))
        start = max([floor, costs[bisect.bisect_left(costs, end) - 1], *loads])
        piece = Piece(start, result.lower, result.upper, result.stop)
        if piece[1:] == pieces[-1][1:]:
            pieces.pop()
        pieces.append(piece)


def _just_below(cost: Fraction, unit: int, norm: int) -> Fraction:
    """An ε whose cost lies between `cost` and the multiple of unit^−norm before it."""
    midway = cost * unit**norm - Fraction(1, 2)
    if norm == 1:
        return midway / unit
    parts = 4 * (math.isqrt(math.ceil(midway)) + 1)
    return Fraction(math.isqrt(math.floor(midway * parts**2)), parts * unit)
