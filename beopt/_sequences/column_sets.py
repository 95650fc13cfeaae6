"""Every set of columns of a small table, in Python's integers. It ends before numba could load.

The *threshold* of a sequence is the cost of its least witness: every load must stay below it. At a
given threshold, what can come next depends only on the set of columns chosen so far. So all
thresholds are followed at once, as the bits of one integer for each set.
"""

from bisect import bisect_right
from collections.abc import Sequence
from operator import add

Pair = tuple[int, int]  # a witness's row, and its column


class ColumnSets:
    """`costs[j][g]` is the cost of row g at column j, and `thresholds` increase.

    `orderable[n]` has each set of n columns that is a valid sequence in some order, as a bit mask,
    with the thresholds at which it is.
    """

    def __init__(self, costs: Sequence[Sequence[int]], thresholds: Sequence[int]) -> None:
        self._costs, self._thresholds = costs, thresholds
        # For each column: its bit, the rows that can witness it with their thresholds, its costs.
        self._witnesses = [
            (
                1 << j,
                [
                    (g, (1 << k) - 1)
                    for g, x in enumerate(own)
                    if (k := bisect_right(thresholds, x))
                ],
                own,
            )
            for j, own in enumerate(costs)
        ]
        self.orderable: list[dict[int, int]] = [{0: (1 << len(thresholds)) - 1}]
        self._loads = {0: [0] * len(costs[0]) if costs else []}

    def grow(self) -> None:
        """Find the sets with one more column."""
        thresholds, longer, loads = self._thresholds, {}, {}
        for chosen, allowed in self.orderable[-1].items():
            load = self._loads[chosen]
            above_load = [allowed & -1 << bisect_right(thresholds, own) for own in load]
            for bit, witnesses, costs in self._witnesses:
                if chosen & bit:
                    continue
                reached = 0
                for row, up_to_witness in witnesses:
                    reached |= above_load[row] & up_to_witness
                if not reached:
                    continue
                grown = chosen | bit
                if grown not in longer:
                    longer[grown], loads[grown] = 0, list(map(add, load, costs))
                longer[grown] |= reached
        self.orderable.append(longer)
        self._loads = loads

    def sequence(self, length: int, wanted: int) -> list[Pair] | None:
        """The sequence of `length` with the greatest of the thresholds `wanted`, if any."""
        sets = self.orderable[length] if length < len(self.orderable) else {}
        bits, chosen = max(((bits & wanted, key) for key, bits in sets.items()), default=(0, 0))
        if not bits:
            return None
        pairs = []
        while chosen:
            pairs.append(self._last(chosen, bits.bit_length() - 1))
            chosen ^= 1 << pairs[-1][1]
        return pairs[::-1]

    def _last(self, chosen: int, bit: int) -> Pair:
        """A pair that can come last in an ordering of `chosen` at the threshold with this bit."""
        members = [j for j in range(len(self._costs)) if chosen >> j & 1]
        totals = list(map(sum, zip(*[self._costs[j] for j in members])))
        shorter = self.orderable[len(members) - 1]
        for j in members:
            if shorter.get(chosen ^ 1 << j, 0) >> bit & 1:
                for row, cost in enumerate(self._costs[j]):
                    if totals[row] - cost < self._thresholds[bit] <= cost:
                        return row, j
        raise AssertionError("a bug in beopt: a set of columns has no order")
