"""The set in which one step's parameters θ lie, and all that a solver may ask of it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE

Theta = tuple[Fraction, ...]

GRID = 10**14  # a rounded coordinate is a multiple of its size over this: certificates stay short


class Inequalities(NamedTuple):
    """matrix·θ ≤ limits."""

    matrix: Exact
    limits: Exact


class Ellipsoid(NamedTuple):
    """‖matrix·θ + offset‖₂ ≤ 1."""

    matrix: Exact
    offset: Exact


@dataclass(frozen=True, eq=False)
class Constraints:
    """A region as a cone program states it: low ≤ θ ≤ high, and whatever cuts that box down."""

    low: Exact
    high: Exact
    inequalities: Inequalities | None = None
    ellipsoids: tuple[Ellipsoid, ...] = ()

    @property
    def only_bounds(self) -> bool:
        return self.inequalities is None and not self.ellipsoids

    def hold_at(self, theta: Exact) -> bool:
        if (theta < self.low).any() or (theta > self.high).any():
            return False
        rows = self.inequalities
        if rows is not None and (rows.matrix.dot(theta) > rows.limits).any():
            return False
        images = (matrix.dot(theta) + offset for matrix, offset in self.ellipsoids)
        return all(image.dot(image) <= 1 for image in images)

    def substituted(self, origin: Exact, unit: Exact) -> "Constraints":
        """The constraints on u, where θ = origin + unit·u coordinate by coordinate."""
        rows = self.inequalities
        return Constraints(
            (self.low - origin) / unit,
            (self.high - origin) / unit,
            rows and Inequalities(rows.matrix * unit, rows.limits - rows.matrix.dot(origin)),
            tuple(Ellipsoid(m * unit, offset + m.dot(origin)) for m, offset in self.ellipsoids),
        )


class Normalised(NamedTuple):
    """θ = origin + unit·u, with u in `region`, which lies in [−1, 1]^width."""

    origin: Exact
    unit: Exact
    region: "Region"

    def parameters(self, u: Any) -> Theta:
        return tuple(self.origin + self.unit * arrays.objects(u))


class Region(ABC):
    """A closed, bounded, convex and non-empty set of θ.

    A subclass gives `constraints`, `centre` and `support`. The other methods follow from those
    three, and are overridden where a closed form is quicker or sharper.
    """

    @property
    @abstractmethod
    def constraints(self) -> Constraints:
        """The set itself, exactly. Its bounds `low` and `high` should be tight."""

    @property
    @abstractmethod
    def centre(self) -> Exact:
        """A point well inside."""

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
        return arrays.floats(self.constraints.low), arrays.floats(self.constraints.high)

    def contains(self, theta: Sequence[Fraction] | Exact) -> bool:
        return self.constraints.hold_at(arrays.objects(theta))

    def float_support(self, directions: Floats) -> Floats:
        """`support` in floats, for each w along the last axis."""
        rows = arrays.objects(map(Fraction, directions.flat)).reshape(-1, self.width)
        return arrays.floats(self.support(rows)).reshape(directions.shape[:-1])

    def projected(self, theta: Floats) -> Floats:
        """A point of the set near `theta`, to the accuracy of floats. It need not be nearest."""
        return arrays.floats(self.rounded(theta))

    def rounded(self, theta: Floats) -> Theta:
        """A rational point that is exactly in the set, and near `theta` if that nearly is."""
        point = self.on_grid(theta)
        if self.contains(point):
            return tuple(point)
        inside, outside = 0, GRID  # bisect the segment from the centre to the point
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
        origin, unit = (low + high) / 2, np.where(low < high, (high - low) / 2, np.array(ONE))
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
