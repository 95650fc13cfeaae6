"""The set in which one step's parameters θ lie, and all that a solver may ask of it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE
from beopt._model.regions.constraints import Constraints as Constraints
from beopt._model.regions.constraints import Ellipsoid as Ellipsoid
from beopt._model.regions.constraints import Inequalities as Inequalities

Theta = tuple[Fraction, ...]

GRID = 10**14  # a rounded coordinate is a multiple of its size over this: certificates stay short


class Normalised(NamedTuple):
    """θ = origin + unit·u, with u in `region`, which lies in [−1, 1]^width."""

    origin: Exact
    unit: Exact
    region: "Region"

    def parameters(self, u: Any) -> Theta:
        """The θ that `u` stands for."""
        return tuple(self.origin + self.unit * arrays.objects(u))


class Region(ABC):
    """A closed, bounded, convex and non-empty set of θ.

    A subclass gives `constraints`, `centre` and `support`. The other methods follow from those
    three, and are overridden where a closed form is quicker or sharper.
    """

    @property
    @abstractmethod
    def constraints(self) -> Constraints:
        """The set itself, exactly. Its bounds `low` and `high` should be nearly tight."""

    @property
    @abstractmethod
    def centre(self) -> Exact:
        """A point well inside. In a flat set, only the equalities may be tight there."""

    @abstractmethod
    def support(self, directions: Exact) -> Exact:
        """The greatest w·θ for each row w, rounded up if it is irrational."""

    @property
    def width(self) -> int:
        """The length of θ."""
        return len(self.constraints.low)

    @property
    def symmetric(self) -> bool:
        """Whether the set is known to equal its reflection in `centre`."""
        return False

    @cached_property
    def float_bounds(self) -> tuple[Floats, Floats]:
        """`low` and `high` of the constraints."""
        return arrays.floats(self.constraints.low), arrays.floats(self.constraints.high)

    def contains(self, theta: Sequence[Fraction] | Exact) -> bool:
        """Whether θ is in the set, exactly."""
        return self.constraints.hold_at(arrays.objects(theta))

    def stated(self, theta: Sequence[Fraction]) -> Theta:
        """A point of the set as results and certificates state it."""
        return tuple(theta)

    def projected(self, theta: Floats) -> Floats:
        """A point of the set near `theta`, to the accuracy of floats. It need not be nearest."""
        if self.constraints.ellipsoids or self._equalities is not None:
            return arrays.floats(self.rounded(theta))
        centre, rows = self._float_gauge
        inside = np.clip(theta, *self.float_bounds)
        reach = (rows @ (inside - centre)).max(initial=0)
        return inside if reach <= 1 else centre + (inside - centre) / reach

    @cached_property
    def _float_gauge(self) -> tuple[Floats, Floats]:
        """The centre c, and rows r such that the inequalities read r·(θ − c) ≤ 1."""
        matrix, slacks = self._rows_at_centre
        loose = slacks > 0
        return arrays.floats(self.centre), arrays.floats(matrix[loose] / slacks[loose, None])

    @cached_property
    def _rows_at_centre(self) -> tuple[Exact, Exact]:
        rows = self.constraints.inequalities
        matrix = arrays.zeros((0, self.width)) if rows is None else rows.matrix
        return matrix, self.constraints.slacks(self.centre)[: len(matrix)]

    @cached_property
    def _equalities(self) -> tuple[Exact, Exact] | None:
        """For a flat set, rows E and a matrix L such that θ − L·E·(θ − centre) is in its plane.

        That is the nearest such point when each coordinate is measured against its own extent.
        """
        from beopt._exact.linalg import independent_rows, pseudo_inverse

        matrix, slacks = self._rows_at_centre
        extent = self.constraints.high - self.constraints.low
        tight = matrix[slacks == 0]
        tight = tight[independent_rows(tight * extent)]
        return (tight, extent[:, None] * pseudo_inverse(tight * extent)) if len(tight) else None

    def rounded(self, theta: Floats) -> Theta:
        """A rational point that is exactly in the set, and near `theta` if that nearly is."""
        point = self.on_grid(theta)
        if self._equalities is not None:
            rows, lift = self._equalities
            point = point - lift.dot(rows.dot(point - self.centre))
        slacks = self.constraints.slacks(point)
        if (violated := slacks < 0).any():  # go back toward the centre until every row holds
            room = self.constraints.slacks(self.centre)[violated]
            point = self._toward(point, math.floor((room / (room - slacks[violated])).min() * GRID))
        if not self.constraints.ellipsoids or self.contains(point):
            return tuple(point)
        inside, outside = 0, GRID  # and on, by bisection, until the ellipsoids do
        while outside - inside > 1:
            middle = (inside + outside) // 2
            if self.contains(self._toward(point, middle)):
                inside = middle
            else:
                outside = middle
        return tuple(self._toward(point, inside))

    def _toward(self, point: Exact, steps: int) -> Exact:
        return self.centre + (point - self.centre) * Fraction(steps, GRID)

    def on_grid(self, theta: Floats) -> Exact:
        """Short rationals next to `theta`, within the bounds."""
        low, high = self.constraints.low, self.constraints.high
        cells = zip(map(Fraction, np.clip(theta, *self.float_bounds).tolist()), low, high)
        return arrays.objects(
            min(max(round(x / _spacing(least, most)) * _spacing(least, most), least), most)
            for x, least, most in cells
        )

    def substituted(self, origin: Any, unit: Any) -> "Region":
        """The set of u with origin + unit·u in this one.

        Each argument is one rational, or one for each coordinate, and `unit` is positive.
        """
        return _Substituted(self, *(np.broadcast_to(x, self.width) for x in (origin, unit)))

    def factored(self) -> tuple[Fraction, "Region"]:
        """A positive t and a region R such that this is t·R. Multiples share R where they can."""
        return ONE, self

    @cached_property
    def normalised(self) -> Normalised:
        """The set in coordinates of unit size, so that floats never see the problem's units."""
        low, high = self.constraints.low, self.constraints.high
        origin, unit = (low + high) / 2, (high - low) / 2
        unit = np.where(low < high, unit, np.array(unit.max() or np.abs(origin).max() or ONE))
        return Normalised(origin, unit, self.substituted(origin, unit))


def _spacing(low: Fraction, high: Fraction) -> Fraction:
    return (max(-low, high) or ONE) / GRID


class _Substituted(Region):
    """Any region, seen in other coordinates."""

    def __init__(self, region: Region, origin: Exact, unit: Exact) -> None:
        self._region, self._origin, self._unit = region, origin, unit

    @cached_property
    def constraints(self) -> Constraints:
        return self._region.constraints.substituted(self._origin, self._unit)

    @cached_property
    def centre(self) -> Exact:
        return (self._region.centre - self._origin) / self._unit

    @property
    def symmetric(self) -> bool:
        return self._region.symmetric

    def support(self, directions: Exact) -> Exact:
        original = directions / self._unit
        return self._region.support(original) - original.dot(self._origin)
