"""A table made ready for a solver: entries as ranks of their sizes, and scales in bands."""

import bisect
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from beopt._exact import table as tables
from beopt._exact.arrays import Floats, Indices
from beopt._exact.pacing import chunks, paced
from beopt._exact.table import Magnitudes, Table
from beopt._sequences.sequence import Chain, checked_chain


class RankedTable:
    """The rows and columns that can occur in a sequence at scale `eps`."""

    def __init__(self, table: Table, eps: Fraction, merge: bool = True) -> None:
        self.table, self.eps = table, eps
        self.sizes = Magnitudes(table)
        self.first = self.rank_above(eps)
        usable = self.sizes.ranks >= self.first
        self.rows = np.flatnonzero(usable.any(axis=1))
        self.columns = np.flatnonzero(usable.any(axis=0))
        if merge and len(self.rows):
            self.rows = self.rows[_distinct(self.sizes.ranks[np.ix_(self.rows, self.columns)])]
            self.columns = self.columns[_distinct(self.sizes.ranks[self.rows][:, self.columns].T)]
        self.ranks = self.sizes.ranks[np.ix_(self.rows, self.columns)]
        self.last = int(self.ranks.max(initial=-1))

    def rank_above(self, size: Fraction) -> int:
        return bisect.bisect_right(range(len(self.sizes)), size, key=self.sizes.__getitem__)

    def bands(self, first: int, last: int, ratio: float) -> Iterator[tuple[int, int]]:
        """Ranges of ranks that cover first..last, with sizes within `ratio` of each other."""
        floats = self.sizes.floats
        while first <= last:
            reach = min(float(floats[first]), 1e301) * ratio
            end = min(last, int(np.searchsorted(floats, reach, side="right")) - 1)
            yield first, end
            first = end + 1

    @cached_property
    def repeated(self) -> Indices:
        """The ranks that occur more than once, commonest first."""
        counts = np.bincount(self.ranks.ravel())
        ranks = np.flatnonzero(counts > 1)
        return ranks[np.argsort(-counts[ranks], kind="stable")]

    def whole_squares(self, last: int) -> Floats | None:
        """Integers in proportion to the squares up to rank `last`, if their sums are exact."""
        integers = self.sizes.small_integers(last + 1, int((2**50 / self.ranks.shape[1]) ** 0.5))
        return None if integers is None else integers**2

    def squares(self, last: int) -> tuple[Floats, bool]:
        """Increasing floats in proportion to the squared sizes up to rank `last`.

        With True they are integers whose sums are exact. Otherwise the last is about 1, and each
        is off by a relative 1e-9 or an absolute 1e-200 at most.
        """
        if (squares := self.whole_squares(last)) is not None:
            return squares, True
        floats = self.sizes.floats
        squares = increasing(np.maximum((floats[: last + 1] / floats[last]) ** 2, 1e-250))
        squares[0] *= self.sizes[0] != 0
        return squares, False

    def relative_costs(self, rank: int) -> np.ndarray:
        """The squared entries in single precision, in units of the size of `rank`, capped at 1."""
        costs = np.ones(len(self.sizes), np.float32)
        costs[:rank] = (self.sizes.floats[:rank] / self.sizes.floats[rank]) ** 2
        costs[costs < 1e-20] = 0
        return costs[self.ranks]

    def deadline_bound(self, ranks: tuple[int, int] | None = None) -> int:
        """A quick bound: the k last places need k rows that can stand so late."""
        first, last = ranks or (self.first, self.last)
        usable = self.ranks >= first
        if first > last or not usable.any():
            return 0
        kept = self.ranks[np.ix_(usable.any(axis=1), usable.any(axis=0))]
        deadlines = np.concatenate([self._deadlines(kept[i], last) for i in chunks(*kept.shape)])
        latest_first = np.sort(deadlines)[::-1]
        reach = np.minimum.accumulate(latest_first + np.arange(len(deadlines)))
        return min(int((reach > np.arange(len(reach))).sum()), kept.shape[1])

    def _deadlines(self, ranks: np.ndarray, last: int) -> Indices:
        ordered = np.sort(np.minimum(ranks, last), axis=1)
        sizes = self.sizes.floats[ordered]
        loads = np.cumsum((sizes / sizes[:, -1:]) ** 2, axis=1)
        return 1 + ((loads < 1 + 1e-6) & (ordered < ordered[:, -1:])).sum(axis=1)

    def chain(
        self, rows: Sequence[int] | Indices, columns: Sequence[int] | Indices
    ) -> Chain | None:
        """The sequence in the table's own indices, if it is valid in rationals."""
        witnesses, distributions = self.rows[list(rows)], self.columns[list(columns)]
        block = tables.select(self.table, *np.ix_(witnesses, distributions))
        return checked_chain(
            witnesses.tolist(), distributions.tolist(), tables.entries(block), self.eps
        )


def increasing(values: Floats) -> Floats:
    """Distinct sizes may round to one float: step each to the next float as needed."""
    steps = np.arange(len(values))
    return (np.maximum.accumulate(values.view(np.int64) - steps) + steps).view(np.float64)


def _distinct(ranks: np.ndarray) -> list[int]:
    first: dict[bytes, int] = {}
    for position, row in enumerate(paced(ranks)):
        first.setdefault(row.tobytes(), position)
    return list(first.values())
