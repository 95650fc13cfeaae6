"""A table in the form that the kernels read, for one range of scales.

The *cost* of an entry is its squared size, in some unit. At the scale T, an entry is a *witness*
if its cost is at least T. A row's *load* is its cost summed over the earlier columns, and must be
below T. The kernels look for a sequence at any T with `low` < T ≤ `high`.
"""

from typing import Any, NamedTuple

import numpy as np

from beopt._exact.pacing import checkpoint
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search.costs import band_costs
from beopt._solvers.lanes import padded

_UNBEARABLE = 1e4  # times `high`: the rough cost of an entry that no load can include


class Band(NamedTuple):
    cost: Any  # doubles that compare exactly as the entries do, capped at `high`
    addend: Any  # what an entry adds to a load: a whole number at most `cost`, so sums are exact
    rough: Any  # `addend` in single precision, each row padded to whole vectors
    rough_by_column: Any  # its transpose, padded likewise
    cheapest_first: Any  # for each row, the columns in the order of their costs
    low: float
    high: float
    gap: float  # a load below T is at most T − gap
    rounding: float  # a sum of costs times this is at least the true sum


def make_band(table: RankedTable, cheapest_first: np.ndarray, first: int, last: int) -> Band:
    """The band of the scales whose ranks are `first` to `last`."""
    costs, addends, exact = band_costs(table, first, last)
    addends = np.minimum.accumulate(addends[::-1])[::-1]  # a cheaper entry never adds more
    high = float(costs[last])
    ranks = np.ascontiguousarray(np.minimum(table.ranks, last))
    cost = costs[ranks]
    checkpoint()
    rough = np.where(costs < high, addends, _UNBEARABLE * high).astype(np.float32)[ranks]
    return Band(
        cost=cost,
        addend=cost if exact else addends[ranks],
        rough=_in_whole_vectors(rough),
        rough_by_column=_in_whole_vectors(rough.T),
        cheapest_first=np.ascontiguousarray(cheapest_first),
        low=float(costs[first] - 1 if exact else np.nextafter(costs[first], 0)),
        high=high,
        gap=float(exact),
        rounding=1.0 if exact else 1 + 1e-8,
    )


def _in_whole_vectors(matrix: np.ndarray) -> np.ndarray:
    wider = np.zeros((len(matrix), padded(matrix.shape[1])), np.float32)
    wider[:, : matrix.shape[1]] = matrix
    return wider
