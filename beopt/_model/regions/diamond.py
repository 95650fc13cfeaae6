"""The ball of the 1-norm about 0."""

import itertools
import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE
from beopt._model.regions.constraints import Constraints, Inequalities
from beopt._model.regions.norm_ball import NormBall
from beopt._model.regions.region import GRID, Theta


class Diamond(NormBall):
    """‖θ‖₁ ≤ radius."""

    @cached_property
    def constraints(self) -> Constraints:
        high = np.full(self._width, self.radius, dtype=object)
        signs = np.array(list(itertools.product((ONE, -ONE), repeat=self._width)))
        facets = Inequalities(signs, np.full(len(signs), self.radius, dtype=object))
        return Constraints(-high, high, facets)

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
