"""What the balls of the 1-norm and of the 2-norm share."""

from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ONE
from beopt._model.regions.region import Region


class NormBall(Region):
    """‖θ‖ ≤ radius, for a positive radius. A subclass has the norm."""

    def __init__(self, width: int, radius: Fraction) -> None:
        self._width, self.radius = width, radius

    @property
    def width(self) -> int:
        return self._width

    @property
    def centre(self) -> Exact:
        return arrays.zeros(self._width)

    @property
    def symmetric(self) -> bool:
        return True

    def factored(self) -> tuple[Fraction, Region]:
        return self.radius, _unit(type(self), self._width)

    def substituted(self, origin: Any, unit: Any) -> Region:
        units = set(np.ravel(unit))
        if np.any(origin) or len(units) > 1:
            return super().substituted(origin, unit)
        return type(self)(self._width, self.radius / units.pop())


@cache
def _unit(kind: Any, width: int) -> NormBall:
    return kind(width, ONE)
