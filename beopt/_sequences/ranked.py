"""A table made ready for a solver: entries as ranks of their sizes, and scales in bands."""

import bisect
import copy
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from beopt._exact import table as tables
from beopt._exact.arrays import Floats, Indices
from beopt._exact.pacing import chunks, paced
from beopt._exact.table import Magnitudes, Table
from beopt._sequences.counting import Census, census
from beopt._sequences.one_threshold import reduced
from beopt._sequences.sequence import STANDARD, Chain, Convention, checked_chain

Span = tuple[int, int]  # the first and the last rank of a range of scales


class RankedTable:
    """The rows and columns that can occur in a sequence at `eps`, under any convention.

    A search sees one kind of question only: `ranks` are indices into `sizes`, a witness has a rank
    of at least `first`, an entry's cost is its size to the `power`, and every load must stay below
    the cost of the least witness. `rows` and `columns` lead back to the table. If it is not
    `complete`, some rows were left out, and only the sequences that are found in it count.
    """

    def __init__(
        self, table: Table, eps: Fraction, merge: bool = True, convention: Convention = STANDARD
    ) -> None:
        self.table, self.eps, self.convention = table, eps, convention
        self.power, self.complete = convention.norm, True
        self.sizes = Magnitudes(table)
        self.first = self.rank_above(eps)
        origin = np.arange(table.shape[0])
        if convention.scale != "common" and self.first < len(self.sizes):
            searched, origin, self.complete = reduced(self.sizes, self.first, eps, convention)
            self.sizes = Magnitudes(searched)
            self.first = len(self.sizes) - 1
        ranks = self.sizes.ranks
        usable = ranks >= self.first
        rows, columns = np.flatnonzero(usable.any(axis=1)), np.flatnonzero(usable.any(axis=0))
        self.row_census = _census(len(ranks), rows, ranks[np.ix_(rows, columns)], merge)
        rows = np.array(self.row_census.kept, np.int64)
        by_column = ranks[np.ix_(rows, columns)].T
        self.column_census = _census(table.shape[1], columns, by_column, merge)
        self.rows, self.columns = origin[rows], np.array(self.column_census.kept, np.int64)
        self.ranks = ranks[np.ix_(rows, self.columns)]
        self.last = int(self.ranks.max(initial=-1))

    def with_columns(self, kept: Indices) -> "RankedTable":
        """Some of the columns, with the same rows and the same `sizes`, for a search."""
        part = copy.copy(self)
        part.columns, part.ranks = self.columns[kept], self.ranks[:, kept]
        part.last = int(part.ranks.max(initial=-1))
        vars(part).pop("repeated", None)
        return part

    def rank_above(self, size: Fraction) -> int:
        return bisect.bisect_right(range(len(self.sizes)), size, key=self.sizes.__getitem__)

    def bands(self, first: int, last: int, ratio: float) -> Iterator[Span]:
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
        largest = int((2**50 / self.ranks.shape[1]) ** (1 / self.power))
        integers = self.sizes.small_integers(last + 1, largest)
        return None if integers is None else integers**self.power

    def squares(self, last: int) -> tuple[Floats, bool]:
        """Increasing floats in proportion to the squared sizes up to rank `last`.

        With True they are integers whose sums are exact. Otherwise the last is about 1, and each
        is off by a relative 1e-9 or an absolute 1e-200 at most.
        """
        if (squares := self.whole_squares(last)) is not None:
            return squares, True
        floats = self.sizes.floats
        squares = increasing(np.maximum((floats[: last + 1] / floats[last]) ** self.power, 1e-250))
        squares[0] *= self.sizes[0] != 0
        return squares, False

    def relative_costs(self, rank: int) -> np.ndarray:
        """The squared entries in single precision, in units of the size of `rank`, capped at 1."""
        costs = np.ones(len(self.sizes), np.float32)
        costs[:rank] = (self.sizes.floats[:rank] / self.sizes.floats[rank]) ** self.power
        costs[costs < 1e-20] = 0
        return costs[self.ranks]

    def deadline_bound(self, ranks: Span | None = None) -> int:
        """A quick bound on the length of a sequence whose least witness is within `ranks`.

        A row's *deadline* is the last place at which it could be a witness: any later, even its
        smallest entries would add up to more than its largest. No row occurs twice, so the last k
        places of a sequence of length n need k rows whose deadlines are n − k + 1 or later.
        """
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
        loads = np.cumsum((sizes / sizes[:, -1:]) ** self.power, axis=1)
        return 1 + ((loads < 1 + 1e-6) & (ordered < ordered[:, -1:])).sum(axis=1)

    def chain(
        self, rows: Sequence[int] | Indices, columns: Sequence[int] | Indices
    ) -> Chain | None:
        """The sequence in the table's own indices, if it is valid in rationals."""
        witnesses, distributions = self.rows[list(rows)], self.columns[list(columns)]
        block = tables.select(self.table, *np.ix_(witnesses, distributions))
        values = tables.entries(block)
        return checked_chain(
            witnesses.tolist(), distributions.tolist(), values, self.eps, self.convention
        )


def increasing(values: Floats) -> Floats:
    """Distinct sizes may round to one float: step each to the next float as needed."""
    steps = np.arange(len(values))
    return (np.maximum.accumulate(values.view(np.int64) - steps) + steps).view(np.float64)


def _census(total: int, positions: Indices, lines: np.ndarray, merge: bool) -> Census:
    keys = (line.tobytes() for line in paced(lines)) if merge else positions.tolist()
    return census(total, zip(positions.tolist(), keys))
