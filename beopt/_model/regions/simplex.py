"""The simplex of the two signs of a vector with a bounded 1-norm."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, cached_property

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ONE
from beopt._model.regions.constraints import Constraints, Inequalities
from beopt._model.regions.region import Region, Theta


class Simplex(Region):
    """(θ⁺, θ⁻) ≥ 0 with a sum of at most `radius`. It stands for θ = θ⁺ − θ⁻."""

    def __init__(self, width: int, radius: Fraction) -> None:
        self._width, self.radius = width, radius

    @cached_property
    def constraints(self) -> Constraints:
        ones = np.full(self._width, ONE, dtype=object)
        total = Inequalities(ones[None], arrays.objects([self.radius]))
        return Constraints(arrays.zeros(self._width), ones * self.radius, total)

    @property
    def centre(self) -> Exact:
        return np.full(self._width, self.radius / (2 * self._width), dtype=object)

    def support(self, directions: Exact) -> Exact:
        return directions.max(axis=-1, initial=0) * self.radius

    def stated(self, theta: Sequence[Fraction]) -> Theta:
        return tuple(plus - minus for plus, minus in zip(theta, theta[self._width // 2 :]))

    def factored(self) -> tuple[Fraction, Region]:
        return self.radius, _unit_simplex(self._width)


@cache
def _unit_simplex(width: int) -> Simplex:
    return Simplex(width, ONE)
