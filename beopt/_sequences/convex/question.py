"""One step of a continuous class, as the convex search sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact.arrays import Exact
from beopt._exact.pacing import paced
from beopt._sequences.convex.witnesses import Witnesses

_WIDEST_RATIO = 10**40  # of the largest mean to the unit, so that squares never overflow


@dataclass(frozen=True)
class ConvexQuestion:
    """`lifted` has a row for each distribution, and gives means as multiples of `unit`.

    `unit` is ε, unless ε is too small for floats. `bound` is a first determinant bound.
    `one_scale` says that t·g is a witness whenever g is, for t in [0, 1], so that ε′ = ε is best.
    If some distributions were left out, each is a mixture of the rows of `cover`.
    """

    witnesses: Witnesses
    lifted: Exact
    unit: Fraction
    distributions: Sequence[Any]
    bound: int
    one_scale: bool
    cover: Exact | None = None

    @property
    def complete(self) -> bool:
        return self.cover is None


def unit_for(lifted: Exact, eps: Fraction) -> Fraction:
    """The unit in which floats see the means of these rows."""
    return max(eps, max(map(abs, lifted[np.nonzero(lifted)]), default=eps) / _WIDEST_RATIO)


def in_unit(lifted: Exact, unit: Fraction) -> Exact:
    entries, scaled = np.nonzero(lifted), lifted.copy()
    scaled[entries] /= unit
    return scaled


def distinct_up_to_sign(rows: Exact) -> list[int]:
    """The first of each set of rows that are equal or opposite. Only one can be in a sequence."""
    first: dict[tuple[tuple[int, int], ...], int] = {}
    for position, row in enumerate(paced(rows.tolist())):
        sign = -1 if next(filter(None, row), 0) < 0 else 1
        first.setdefault(tuple((sign * x.numerator, x.denominator) for x in row), position)
    return list(first.values())
