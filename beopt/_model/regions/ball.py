"""A Euclidean ball about 0."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import sqrt_above
from beopt._model.regions.norm_ball import NormBall
from beopt._model.regions.region import GRID, Constraints, Ellipsoid, Theta


class Ball(NormBall):
    """‖θ‖₂ ≤ radius."""

    @cached_property
    def constraints(self) -> Constraints:
        high = np.full(self._width, self.radius, dtype=object)
        sphere = Ellipsoid(np.diag(1 / high), self.centre)
        return Constraints(-high, high, ellipsoids=(sphere,))

    def support(self, directions: Exact) -> Exact:
        # Roots are taken of pure numbers, so that their rounding does not depend on the units.
        size = Fraction(np.abs(directions).max(initial=0) or 1)
        squares = (directions * directions).sum(axis=-1) / size**2
        return arrays.objects(map(sqrt_above, squares)) * (size * self.radius)

    def projected(self, theta: Floats) -> Floats:
        radius, length = float(self.radius), math.hypot(*theta)
        return theta * (radius / length) if length > radius else theta

    def rounded(self, theta: Floats) -> Theta:
        cells = [round(Fraction(x) / self.radius * GRID) for x in self.projected(theta).tolist()]
        if (square := sum(x * x for x in cells)) > GRID**2:
            shrink = GRID / sqrt_above(Fraction(square))
            cells = [math.trunc(x * shrink) for x in cells]
        return tuple(Fraction(x, GRID) * self.radius for x in cells)
