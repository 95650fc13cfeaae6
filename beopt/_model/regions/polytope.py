"""A bounded polyhedron Aθ ≤ b."""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ZERO
from beopt._exact.simplex import Empty, Polyhedron
from beopt._model.regions.box import Box
from beopt._model.regions.constraints import Constraints, Inequalities
from beopt._model.regions.region import Region

_DIGITS = 3  # of a rounded bound or centre, counted from the leading digit of the extent
_SHORT = 10**4  # a bound stays exact if its denominator on that grid is at most this


class Polytope(Region):
    """Made by `polytope`. It may be flat, and need not hold 0."""

    def __init__(
        self, programs: Polyhedron, constraints: Constraints, centre: Exact, symmetric: bool
    ) -> None:
        self._programs, self._constraints = programs, constraints
        self._centre, self._symmetric = centre, symmetric

    @property
    def constraints(self) -> Constraints:
        return self._constraints

    @property
    def centre(self) -> Exact:
        return self._centre

    @property
    def symmetric(self) -> bool:
        return self._symmetric

    def support(self, directions: Exact) -> Exact:
        return arrays.objects(self._programs.maximise(w).value for w in directions)


def polytope(matrix: Exact, limits: Exact) -> Region:
    """The region matrix·θ ≤ limits, as a `Box` if it is one. Raises `Empty` or `Unbounded`."""
    width, entries = matrix.shape[1], matrix.astype(bool).sum(axis=1)
    if (entries == 1).all() and (box := _box_of_bounds(matrix, limits)):
        return box
    programs, axes = Polyhedron(matrix, limits), np.eye(width, dtype=int).astype(object)
    corners = np.stack([programs.maximise(w).point for w in (*-axes, *axes)])
    low, high = corners.min(axis=0), corners.max(axis=0)
    tight = Box(width, low, high)
    if not _cutting(matrix, limits, tight).any():
        return tight
    # Vertices have long denominators, which would pass into every normalised row.
    spacing = arrays.objects(map(_spacing, high - low))
    outer = Box(width, -_shortened_up(-low, high - low), _shortened_up(high, high - low))
    fixed = np.where(low == high, low, 0)  # such coordinates are taken out of the rows
    matrix, limits = np.where(low == high, np.array(ZERO), matrix), limits - matrix.dot(fixed)
    kept = _cutting(matrix, limits, outer)
    rows = _distinct(Inequalities(matrix[kept], limits[kept]).of_size_one())
    constraints = Constraints(outer.constraints.low, outer.constraints.high, rows)
    if _symmetric(constraints, tight.centre):
        return Polytope(programs, constraints, tight.centre, True)
    centre = _inner_point(programs, constraints, list(corners))
    short = np.where(low < high, arrays.objects(map(round, centre / spacing)) * spacing, low)
    margins, exact_margins = constraints.slacks(short), constraints.slacks(centre)
    keeps_clear = (2 * margins >= exact_margins).all() and not margins[exact_margins == 0].any()
    return Polytope(programs, constraints, short if keeps_clear else centre, False)


def _box_of_bounds(matrix: Exact, limits: Exact) -> Box | None:
    """For rows with one entry each, which need no linear program. None if a bound is missing."""
    lows: dict[int, tuple[Fraction, int]] = {}
    highs: dict[int, tuple[Fraction, int]] = {}
    for row, column in np.argwhere(matrix.astype(bool)).tolist():
        bound = limits[row] / matrix[row, column], row
        side, tightest = (highs, min) if matrix[row, column] > 0 else (lows, max)
        side[column] = tightest(side.get(column, bound), bound)
    columns = range(matrix.shape[1])
    if not len(lows) == len(highs) == len(columns):
        return None
    for column in columns:
        if lows[column][0] > highs[column][0]:
            raise Empty([lows[column][1], highs[column][1]])
    return Box(len(columns), *([side[j][0] for j in columns] for side in (lows, highs)))


def _cutting(matrix: Exact, limits: Exact, box: Box) -> np.ndarray:
    """Which rows fail somewhere in the box."""
    return box.support(matrix) > limits


def _spacing(extent: Fraction) -> Fraction:
    digits = math.log10(extent.numerator) - math.log10(extent.denominator) if extent else 0
    return Fraction(10) ** (math.floor(digits) - _DIGITS)


def _shortened_up(bounds: Exact, extents: Exact) -> Exact:
    def shortened(bound: Fraction, extent: Fraction) -> Fraction:
        cells = bound / _spacing(extent)
        exact = not extent or cells.denominator <= _SHORT
        return bound if exact else math.ceil(cells) * _spacing(extent)

    return arrays.objects(map(shortened, bounds, extents))


def _distinct(rows: Inequalities) -> Inequalities:
    """Of equal rows, only the one with the least limit."""
    least: dict[tuple[Fraction, ...], Fraction] = {}
    for row, limit in zip(map(tuple, rows.matrix), rows.limits):
        least[row] = min(least.get(row, limit), limit)
    return Inequalities(np.array(list(least), dtype=object), arrays.objects(least.values()))


def _symmetric(constraints: Constraints, middle: Exact) -> bool:
    """Whether every constraint has a mirror image in `middle`."""
    rows = constraints.inequalities
    assert rows is not None
    if (constraints.low + constraints.high != 2 * middle).any():
        return False
    slack = dict(zip(map(tuple, rows.matrix), constraints.slacks(middle)))
    return all(slack.get(tuple(-row)) == slack[tuple(row)] for row in rows.matrix)


def _inner_point(programs: Polyhedron, constraints: Constraints, vertices: list[Exact]) -> Exact:
    """A mean of vertices at which a row is tight only if it is tight on the whole polytope."""
    return np.stack(list(_spread_out(programs, constraints, vertices))).mean(axis=0)


def _spread_out(
    programs: Polyhedron, constraints: Constraints, vertices: list[Exact]
) -> Iterator[Exact]:
    rows = constraints.inequalities
    assert rows is not None
    distinct = np.array(list(dict.fromkeys(map(tuple, vertices))), dtype=object)
    yield from distinct
    count = len(rows.limits)
    loose = constraints.slacks(distinct.mean(axis=0))[:count] > 0
    for i, row in enumerate(rows.matrix):
        if not loose[i] and -(deepest := programs.maximise(-row)).value < rows.limits[i]:
            loose |= constraints.slacks(deepest.point)[:count] > 0
            yield deepest.point
