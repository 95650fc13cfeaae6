"""The rule for a valid sequence, in rationals. Every lower bound passes through here.

A sequence has elements μ_0..μ_{n−1} and witnesses g_0..g_{n−1}, and `values[i][j]` is the mean of
g_i under μ_j. The *load* at place i is the norm of `values[i][:i]`: how much the witness differs
from 0 on the earlier elements. The sequence is valid at ε if each place has a *scale* ε′_i ≥ ε with

    load_i ≤ ε′_i < |values[i][i]|.

A `Convention` says which norm is meant, and how the scales of different places are related. To
stay rational, this module works with *costs*: sizes raised to the power `norm`.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple

from beopt._exact.numbers import ZERO
from beopt._exact.pacing import paced


class Convention(NamedTuple):
    """`scale` is "common" (one ε′ ≥ ε), "fixed" (ε′ = ε) or "each" (an ε′ for each place)."""

    norm: int = 2
    scale: str = "common"

    def cost(self, value: Fraction) -> Fraction:
        return abs(value) ** self.norm

    def load(self, row: Sequence[Fraction], place: int) -> Fraction:
        """The sum of the costs of `row[:place]`."""
        terms = [x.as_integer_ratio() for x in row[:place] if x is not ZERO]
        unit = math.lcm(*{denominator for _, denominator in terms})  # so that no sum needs a gcd
        total = sum([abs(n * (unit // denominator)) ** self.norm for n, denominator in terms])
        return Fraction(total, unit**self.norm)

    def least_scales(self, loads: Sequence[Fraction], eps: Fraction) -> list[Fraction]:
        """The cost of the best ε′ for each place. If these fail, so does every other choice."""
        floor = self.cost(eps)
        if self.scale == "each":
            return [max(floor, load) for load in loads]
        return [floor if self.scale == "fixed" else max([floor, *loads])] * len(loads)

    def squared(self, cost: Fraction) -> Fraction:
        """The square of the size that has this cost."""
        return cost if self.norm == 2 else cost * cost


STANDARD = Convention()


@dataclass(frozen=True)
class Chain:
    """A valid sequence. `scale_squared` is the square of its greatest ε′."""

    witnesses: tuple[Any, ...]
    distributions: tuple[Any, ...]
    values: tuple[tuple[Fraction, ...], ...]
    scale_squared: Fraction

    def __len__(self) -> int:
        return len(self.witnesses)

    @property
    def witnessed(self) -> list[Fraction]:
        """The size of each witness's mean under its own element."""
        return [abs(row[place]) for place, row in enumerate(self.values)]


def empty_chain(eps: Fraction) -> Chain:
    return Chain((), (), (), eps**2)


def checked_chain(
    witnesses: Iterable[Any],
    distributions: Iterable[Any],
    values: Iterable[Iterable[Fraction]],
    eps: Fraction,
    convention: Convention = STANDARD,
) -> Chain | None:
    """The chain if the sequence is valid, and otherwise None."""
    rows = tuple(map(tuple, values))
    loads = [convention.load(row, place) for place, row in enumerate(paced(rows))]
    scales = convention.least_scales(loads, eps)
    for place, (row, load, scale) in enumerate(zip(rows, loads, scales)):
        if not load <= scale < convention.cost(row[place]):
            return None
    greatest = convention.squared(max(scales)) if scales else eps**2
    return Chain(tuple(witnesses), tuple(distributions), rows, greatest)
