"""The costs of a table's entries as doubles, for one range of scales, with its ties kept exact.

A sum that ties with a witness must be pruned in the kernel: there are far too many to reject one by
one in rationals. So the unit is one in which the commonest sizes are whole numbers. Other sizes are
rounded up where they set the scale, and down where they add to a load.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._exact.pacing import chunks
from beopt._sequences.ranked import RankedTable, increasing

_SIZE_BITS = 25  # a sum of squares that stops at twice the greatest is then exact
_ROUNDING = 1e-14
_UNIT_CANDIDATES, _MOST_WHOLE = 16, 2_000


class Costs(NamedTuple):
    """By rank. If `exact`, both are the same integers, and they decide every load as the sizes do.

    Otherwise `above` increases strictly, and `below` holds integers.
    """

    above: Floats
    below: Floats
    exact: bool


def band_costs(table: RankedTable, first: int, last: int) -> Costs:
    if (squares := table.whole_squares(last)) is not None:
        return Costs(squares, squares, True)
    unit, power = _common_unit(table, last), table.power
    top = table.sizes[last] / unit
    sizes = table.sizes.floats[: last + 1] / table.sizes.floats[last] * float(top)
    whole = _whole_ranks(table, sizes, unit)
    above = sizes**power * (1 + _ROUNDING)
    below = sizes**power * (1 - _ROUNDING)
    above[whole] = below[whole] = np.rint(sizes[whole]) ** power
    if whole[first:].all() and top**power * table.ranks.shape[1] < 4**_SIZE_BITS:
        # Every scale is whole. Fractions that never add up to 1 on a row then change nothing.
        floors = np.floor(below)
        fractions = above - floors
        parts = (table.ranks[rows] for rows in chunks(*table.ranks.shape))
        if all(fractions[np.minimum(part, last)].sum(axis=1).max() < 0.999 for part in parts):
            return Costs(floors, floors, True)
    finer = 2.0 ** (2 * _SIZE_BITS - power * math.ceil(top).bit_length())
    above = increasing(np.maximum(above * finer, 1e-250))
    above[0] *= table.sizes[0] != 0
    return Costs(above, np.floor(below * finer), False)


def _common_unit(table: RankedTable, last: int) -> Fraction:
    """The greatest common divisor of the commonest sizes, less those that make it too fine."""
    top, unit = table.sizes[last], Fraction(0)
    for rank in table.repeated[table.repeated <= last][:_UNIT_CANDIDATES].tolist():
        size = table.sizes[rank]
        finer = Fraction(
            math.gcd(unit.numerator, size.numerator), math.lcm(unit.denominator, size.denominator)
        )
        if top < finer * 2 ** (_SIZE_BITS - 1):
            unit = finer
    return unit or top


def _whole_ranks(table: RankedTable, sizes: Floats, unit: Fraction) -> np.ndarray:
    whole = np.zeros(len(sizes), dtype=bool)
    near = np.flatnonzero(np.abs(sizes - np.rint(sizes)) <= _ROUNDING * sizes)
    for rank in near[:_MOST_WHOLE].tolist():
        whole[rank] = (table.sizes[rank] / unit).denominator == 1
    return whole
