"""Independent sequences, checked in rationals. Every lower bound passes through here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from beopt._exact import arrays
from beopt._exact.numbers import ZERO
from beopt._exact.pacing import paced


@dataclass(frozen=True)
class Chain:
    """A valid sequence. values[i][j] is the mean of witness i under distribution j."""

    witnesses: tuple[Any, ...]
    distributions: tuple[Any, ...]
    values: tuple[tuple[Fraction, ...], ...]
    scale_squared: Fraction

    def __len__(self) -> int:
        return len(self.witnesses)


def empty_chain(eps: Fraction) -> Chain:
    return Chain((), (), (), eps**2)


def prefix_load(row: Sequence[Fraction], length: int) -> Fraction:
    scaled, denominator = arrays.as_integers(
        arrays.objects(x for x in row[:length] if x is not ZERO)
    )
    return Fraction(scaled.dot(scaled), denominator**2)


def checked_chain(
    witnesses: Iterable[Any],
    distributions: Iterable[Any],
    values: Iterable[Iterable[Fraction]],
    eps: Fraction,
) -> Chain | None:
    """The chain, if max(ε², every prefix sum) < min_i values[i][i]², and otherwise None."""
    rows = tuple(map(tuple, values))
    scale = max([eps**2, *(prefix_load(row, i) for i, row in enumerate(paced(rows)))])
    if any(row[i] ** 2 <= scale for i, row in enumerate(rows)):
        return None
    return Chain(tuple(witnesses), tuple(distributions), rows, scale)
