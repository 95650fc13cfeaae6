"""A box: each coordinate between its own two bounds."""

from fractions import Fraction
from functools import cache, cached_property
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE
from beopt._model.regions.region import Constraints, Region, Theta


class Box(Region):
    """low ≤ θ ≤ high. A bound that all coordinates share is stored once, with shape (1,)."""

    def __init__(self, width: int, low: Any, high: Any) -> None:
        self._width = width
        self.low, self.high = _compact(low), _compact(high)

    def _spread(self, values: Any) -> Any:
        return np.broadcast_to(values, self._width)

    @cached_property
    def constraints(self) -> Constraints:
        return Constraints(self._spread(self.low), self._spread(self.high))

    @cached_property
    def centre(self) -> Exact:
        return self._spread((self.low + self.high) / 2)

    @property
    def symmetric(self) -> bool:
        return True

    @property
    def uniform(self) -> bool:
        """Whether all coordinates have the same two bounds."""
        return len(self.low) == len(self.high) == 1

    @cached_property
    def float_bounds(self) -> tuple[Floats, Floats]:
        return self._spread(arrays.floats(self.low)), self._spread(arrays.floats(self.high))

    def support(self, directions: Exact) -> Exact:
        return (directions * np.where(directions > 0, self.high, self.low)).sum(axis=-1)

    def projected(self, theta: Floats) -> Floats:
        return np.clip(theta, *self.float_bounds)

    def rounded(self, theta: Floats) -> Theta:
        return tuple(self.on_grid(theta))

    def factored(self) -> tuple[Fraction, Region]:
        is_cube = self.uniform and -self.low[0] == self.high[0] > 0
        return (self.high[0], _unit_cube(self._width)) if is_cube else (ONE, self)

    def substituted(self, origin: Any, unit: Any) -> "Box":
        return Box(self._width, (self.low - origin) / unit, (self.high - origin) / unit)

    def on(self, coordinates: Any) -> "Box":
        """The box of some of the coordinates."""
        low, high = (x if len(x) == 1 else x[coordinates] for x in (self.low, self.high))
        return Box(len(coordinates), low, high)


def _compact(bound: Any) -> Exact:
    values = np.asarray(bound, dtype=object).ravel()
    return values[:1] if (values == values[:1]).all() else values


@cache
def _unit_cube(width: int) -> Box:
    return Box(width, -ONE, ONE)
