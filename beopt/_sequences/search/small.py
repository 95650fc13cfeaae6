"""Decides lengths on a small ranked table by trying every set of its columns."""

from collections.abc import Iterator

import numpy as np

from beopt._exact import arrays
from beopt._sequences.column_sets import ColumnSets
from beopt._sequences.ranked import RankedTable
from beopt._sequences.sequence import Chain

_MOST_WORK = 1_000_000
_MOST_BITS = 5_000  # of the common denominator


def is_small(table: RankedTable) -> bool:
    rows, columns = table.ranks.shape
    if (rows * columns) << min(columns, 30) > _MOST_WORK or rows * columns > 2_000:
        return False
    sizes = (table.sizes[rank] for rank in np.unique(table.ranks).tolist())
    return arrays.common_denominator(sizes, _MOST_BITS) is not None


class SmallSearch:
    def __init__(self, table: RankedTable) -> None:
        self._table = table
        ranks = np.unique(table.ranks).tolist()
        sizes, _ = arrays.as_integers(arrays.objects(table.sizes[rank] for rank in ranks))
        cost = dict(zip(ranks, sizes**table.power))
        self._ranks = [rank for rank in ranks if rank >= table.first]
        self._sets = ColumnSets(
            [[cost[rank] for rank in column] for column in table.ranks.T.tolist()],
            [cost[rank] for rank in self._ranks],
        )

    def slices(self, length: int, first: int, last: int) -> Iterator[Chain | None]:
        """Yields None while it works, and then the sequence with the greatest scale, if any."""
        sets = self._sets
        while len(sets.orderable) <= length and sets.orderable[-1]:
            sets.grow()
            yield None
        wanted = sum(1 << i for i, rank in enumerate(self._ranks) if first <= rank <= last)
        if pairs := sets.sequence(length, wanted):
            chain = self._table.chain(*zip(*pairs))
            assert chain  # None would be taken for a proof that there is no sequence
            yield chain
