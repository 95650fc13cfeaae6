"""The scales "fixed" and "each", reduced exactly to the question that the searches answer.

Both become a table with entries in [0, 1] in which the witnesses are the entries equal to 1, and
every load must stay below 1. That is the common scale with a single threshold, so the beam, the
compiled search and the MILP serve every convention unchanged.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact import table as tables
from beopt._exact.arrays import Indices
from beopt._exact.numbers import ONE
from beopt._exact.pacing import paced
from beopt._exact.table import Magnitudes, Table
from beopt._sequences.sequence import Convention

_MOST_CELLS = 4_000_000
_MOST_FRACTIONS = 1_000_000  # distinct entries; more would pass 1 GiB


class Reduced(NamedTuple):
    """Row i of `table` stands for row `origin[i]`. If not `complete`, some rows were left out."""

    table: Table
    origin: Indices
    complete: bool


def reduced(sizes: Magnitudes, first: int, eps: Fraction, convention: Convention) -> Reduced:
    """For a table whose sizes above `eps` have the ranks from `first` on. It must have some."""
    if convention.scale == "fixed":
        return _clipped(sizes, first, eps, convention.norm)
    return _row_for_each_witness(sizes, first)


def _clipped(sizes: Magnitudes, first: int, eps: Fraction, norm: int) -> Reduced:
    """Every size above ε becomes `top`, which is so near ε that a load below it is at most ε."""
    origin = np.arange(len(sizes.ranks))
    complete = first <= _MOST_FRACTIONS
    if not complete:
        usable = np.flatnonzero((sizes.ranks >= first).any(axis=1))
        origin = usable[: max(1, _MOST_FRACTIONS // sizes.ranks.shape[1])]
    ranks, cells = np.unique(np.minimum(sizes.ranks[origin], first), return_inverse=True)
    cells = cells.reshape(len(origin), -1)
    small = [sizes[rank] for rank in paced(ranks[:-1].tolist())]
    # On any one row, ε and the small sizes are multiples of 1/D for some D ≤ `finest`. So a load
    # above ε costs at least D^−norm more than ε does.
    denominators = arrays.objects([*(size.denominator for size in small), 1])
    finest = max(math.lcm(eps.denominator, *set(denominators[row])) for row in paced(cells))
    top = eps + Fraction(1, finest * (1 if norm == 1 else math.ceil(2 * eps * finest) + 1))
    return Reduced(_lookup([*(size / top for size in paced(small)), ONE], cells), origin, complete)


def _row_for_each_witness(sizes: Magnitudes, first: int) -> Reduced:
    """For each size t > ε on a row, a copy of the row in units of t, with sizes above t cut to t.

    A witness of size t is good with its own ε′ exactly when its load is below t.
    """
    count, ranks = len(sizes), sizes.ranks
    rows, columns = np.nonzero(ranks >= first)
    origin, unit = np.divmod(np.unique(rows * count + ranks[rows, columns]), count)
    most = max(1, (_MOST_CELLS if count**2 <= _MOST_FRACTIONS else _MOST_FRACTIONS) // len(ranks.T))
    complete = len(origin) <= most
    if not complete:  # the larger a witness, the more load it bears
        largest = np.sort(np.argsort(-unit, kind="stable")[:most])
        origin, unit = origin[largest], unit[largest]
    pairs = np.minimum(ranks[origin], unit[:, None]) + unit[:, None] * count
    pairs, cells = np.unique(pairs, return_inverse=True)
    units, entries = np.divmod(pairs, count)
    size = {rank: sizes[rank] for rank in paced(np.unique(entries).tolist())}
    ratios = [size[x] / size[t] for x, t in paced(zip(entries.tolist(), units.tolist()))]
    return Reduced(_lookup(ratios, cells.reshape(len(origin), -1)), origin, complete)


def _lookup(values: list[Fraction], cells: Indices) -> Table:
    return tables.select(tables.from_fractions(arrays.objects(values)[None]), 0, cells)
