"""The ball of the 1-norm about 0."""

import itertools
import math
from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE
from beopt._model.regions.constraints import Constraints, Inequalities
from beopt._model.regions.region import GRID, Region, Theta


class Diamond(Region):
    """‖θ‖₁ ≤ radius, for a positive radius."""

    def __init__(self, width: int, radius: Fraction) -> None:
        self._width, self.radius = width, radius

    @cached_property
    def constraints(self) -> Constraints:
        high = np.full(self._width, self.radius, dtype=object)
        signs = np.array(list(itertools.product((ONE, -ONE), repeat=self._width)))
        facets = Inequalities(signs, np.full(len(signs), self.radius, dtype=object))
        return Constraints(-high, high, facets)

    @property
    def width(self) -> int:
        return self._width

    @property
    def centre(self) -> Exact:
        return arrays.zeros(self._width)

    @property
    def symmetric(self) -> bool:
        return True

    def support(self, directions: Exact) -> Exact:
        return np.abs(directions).max(axis=-1) * self.radius

    def projected(self, theta: Floats) -> Floats:
        radius, length = float(self.radius), np.abs(theta).sum()
        return theta * (radius / length) if length > radius else theta

    def rounded(self, theta: Floats) -> Theta:
        cells = [round(Fraction(x) / self.radius * GRID) for x in self.projected(theta).tolist()]
        if (length := sum(map(abs, cells))) > GRID:
            cells = [math.trunc(Fraction(x * GRID, length)) for x in cells]
        return tuple(Fraction(x, GRID) * self.radius for x in cells)

    def factored(self) -> tuple[Fraction, Region]:
        return self.radius, _unit_diamond(self._width)

    def substituted(self, origin: Any, unit: Any) -> Region:
        units = set(np.ravel(unit))
        if np.any(origin) or len(units) > 1:
            return super().substituted(origin, unit)
        return Diamond(self._width, self.radius / units.pop())


@cache
def _unit_diamond(width: int) -> Diamond:
    return Diamond(width, ONE)
