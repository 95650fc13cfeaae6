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
from beopt._exact.pacing import checkpoint


class Convention(NamedTuple):
    """`scale` is "common" (one ε′ ≥ ε), "fixed" (ε′ = ε) or "each" (an ε′ for each place)."""

    norm: int = 2
    scale: str = "common"

    def cost(self, value: Fraction) -> Fraction:
        return abs(value) ** self.norm

    def load(self, row: Sequence[Fraction], place: int) -> Fraction:
        """The sum of the costs of `row[:place]`."""
        costs, unit = self.whole_costs(row[:place])
        return Fraction(sum(costs), unit)

    def whole_costs(self, values: Sequence[Fraction]) -> tuple[list[int], int]:
        """The costs as integers over one denominator, so that no sum needs a gcd."""
        terms = [(0, 1) if x is ZERO else x.as_integer_ratio() for x in values]
        unit, norm = math.lcm(*[denominator for _, denominator in terms]), self.norm
        return [abs(n * (unit // d)) ** norm if n else 0 for n, d in terms], unit**norm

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
    return Chain((), (), (), eps * eps)


def checked_chain(
    witnesses: Iterable[Any],
    distributions: Iterable[Any],
    values: Iterable[Iterable[Fraction]],
    eps: Fraction,
    convention: Convention = STANDARD,
) -> Chain | None:
    """The chain if the sequence is valid, and otherwise None."""
    rows = tuple(map(tuple, values))
    norm, scale = convention
    # Costs are pairs of a numerator and a denominator here, which compare faster than fractions.
    floor = greatest = eps.numerator**norm, eps.denominator**norm
    witnessed = []
    for place, row in enumerate(rows):
        checkpoint()
        costs, unit = convention.whole_costs(row[: place + 1])
        own, load = costs.pop(), sum(costs)
        if own <= load:
            return None
        if _above((load, unit), greatest):
            greatest = load, unit
        witnessed.append((own, unit))
    if scale == "fixed" and greatest is not floor:
        return None
    shared = floor if scale == "each" else greatest  # the least ε′ that every witness must pass
    if not all(_above(own, shared) for own in witnessed):
        return None
    scale_squared = convention.squared(Fraction(*greatest))
    return Chain(tuple(witnesses), tuple(distributions), rows, scale_squared)


def _above(first: tuple[int, int], second: tuple[int, int]) -> bool:
    return first[0] * second[1] > second[0] * first[1]
