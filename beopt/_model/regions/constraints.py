"""A convex set as a cone program states it, in rationals."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ONE


class Inequalities(NamedTuple):
    """matrix·θ ≤ limits."""

    matrix: Exact
    limits: Exact

    def of_size_one(self) -> "Inequalities":
        """The same set, with each row divided by its largest entry."""
        sizes = arrays.objects(Fraction(size) or ONE for size in np.abs(self.matrix).max(axis=1))
        return Inequalities(self.matrix / sizes[:, None], self.limits / sizes)


class Ellipsoid(NamedTuple):
    """‖matrix·θ + offset‖₂ ≤ 1."""

    matrix: Exact
    offset: Exact


@dataclass(frozen=True, eq=False)
class Constraints:
    """low ≤ θ ≤ high, and whatever cuts that box down."""

    low: Exact
    high: Exact
    inequalities: Inequalities | None = None
    ellipsoids: tuple[Ellipsoid, ...] = ()

    @property
    def only_bounds(self) -> bool:
        """Whether the set is the whole box."""
        return self.inequalities is None and not self.ellipsoids

    @cached_property
    def _integer_matrix(self) -> tuple[Exact, Exact]:
        """Rows of integers with their denominators, since sums of integers need no gcd."""
        assert self.inequalities is not None
        rows, denominators = zip(*map(arrays.as_integers, self.inequalities.matrix))
        return np.stack(rows), arrays.objects(denominators)

    def slacks(self, theta: Exact) -> Exact:
        """By how much θ keeps each inequality, then each lower bound, then each upper bound."""
        slacks = [theta - self.low, self.high - theta]
        if self.inequalities is not None:
            (matrix, denominators), (point, scale) = self._integer_matrix, arrays.as_integers(theta)
            sides = arrays.objects(map(Fraction, matrix.dot(point), denominators * scale))
            slacks.insert(0, self.inequalities.limits - sides)
        return np.concatenate(slacks)

    def hold_at(self, theta: Exact) -> bool:
        """Whether θ is in the set."""
        if (self.slacks(theta) < 0).any():
            return False
        images = (matrix.dot(theta) + offset for matrix, offset in self.ellipsoids)
        return all(image.dot(image) <= 1 for image in images)

    def substituted(self, origin: Exact, unit: Exact) -> "Constraints":
        """The constraints on u, where θ = origin + unit·u coordinate by coordinate."""
        rows = self.inequalities
        if rows is not None:
            limits = self.slacks(origin)[: len(rows.limits)]
            rows = Inequalities(rows.matrix * unit, limits).of_size_one()
        return Constraints(
            (self.low - origin) / unit,
            (self.high - origin) / unit,
            rows,
            tuple(Ellipsoid(m * unit, offset + m.dot(origin)) for m, offset in self.ellipsoids),
        )
