"""Every set of columns of a small table, in integers. It ends before numba could be loaded.

At a fixed scale, what can come next depends only on the set chosen so far. So all scales are
followed at once, as the bits of one integer for each set.
"""

import bisect
from collections.abc import Iterator

import numpy as np

from beopt._exact import arrays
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


class ColumnSets:
    def __init__(self, table: RankedTable) -> None:
        self._table = table
        ranks = np.unique(table.ranks).tolist()
        sizes, _ = arrays.as_integers(arrays.objects(table.sizes[rank] for rank in ranks))
        squares = dict(zip(ranks, sizes**2))
        self._ranks = [rank for rank in ranks if rank >= table.first]
        self._scales = [squares[rank] for rank in self._ranks]
        self._costs = [[squares[rank] for rank in column] for column in table.ranks.T.tolist()]
        self._witnessed = [[self._up_to(cost) for cost in column] for column in self._costs]
        # By length: for each set of columns, the scales at which it can be ordered.
        self._orderable: list[dict[int, int]] = [{0: (1 << len(self._scales)) - 1}]
        self._loads = {0: [0] * len(table.ranks)}

    def _up_to(self, square: int) -> int:
        return (1 << bisect.bisect_right(self._scales, square)) - 1

    def slices(self, length: int, first: int, last: int) -> Iterator[Chain | None]:
        """Yields None while it works, and then the sequence with the greatest scale, if any."""
        while len(self._orderable) <= length and self._orderable[-1]:
            self._grow()
            yield None
        wanted = sum(1 << i for i, rank in enumerate(self._ranks) if first <= rank <= last)
        sets = self._orderable[length] if length < len(self._orderable) else {}
        scales, chosen = max(((bits & wanted, key) for key, bits in sets.items()), default=(0, 0))
        if scales:
            yield self._ordered(chosen, scales.bit_length() - 1)

    def _grow(self) -> None:
        longer: dict[int, int] = {}
        loads = {}
        for chosen, scales in self._orderable[-1].items():
            load = self._loads[chosen]
            alive = [scales & ~self._up_to(own) for own in load]
            for column, witnessed in enumerate(self._witnessed):
                if (grown := chosen | 1 << column) == chosen:
                    continue
                reached = 0
                for below, above in zip(alive, witnessed):
                    reached |= below & above
                if reached:
                    longer[grown] = longer.get(grown, 0) | reached
                    if grown not in loads:
                        loads[grown] = [a + b for a, b in zip(load, self._costs[column])]
        self._orderable.append(longer)
        self._loads = loads

    def _ordered(self, chosen: int, scale: int) -> Chain:
        """Peel off a possible last element, again and again."""
        costs, pairs = self._costs, []
        while members := [j for j in range(len(costs)) if chosen >> j & 1]:
            row, column = next(
                (row, j)
                for j in members
                if self._orderable[len(members) - 1].get(chosen ^ 1 << j, 0) >> scale & 1
                for row, cost in enumerate(costs[j])
                if sum(costs[i][row] for i in members) - cost < self._scales[scale] <= cost
            )
            pairs.append((row, column))
            chosen ^= 1 << column
        chain = self._table.chain(*zip(*reversed(pairs)))
        assert chain  # None would be taken for a proof that there is no sequence
        return chain
