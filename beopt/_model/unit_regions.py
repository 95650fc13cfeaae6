"""Parameters in coordinates of unit size, so that floats never see the problem's own units."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, sqrt_above
from beopt._model.classes.continuous import ContinuousClass, Theta

Block = tuple[int, Fraction, Fraction, Fraction | None]  # width, low, high, radius

_GRID = 10**14  # rounded coordinates are multiples of 1/_GRID, which keeps certificates short


@dataclass(frozen=True)
class UnitRegion:
    """The parameters θ = centre + half·u, for u in the unit ball or in the box [−1, 1]^width."""

    width: int
    centre: Fraction
    half: Fraction
    ball: bool

    @property
    def block(self) -> Block:
        return self.width, -ONE, ONE, ONE if self.ball else None

    def clipped(self, u: Floats) -> Floats:
        inside = np.clip(u, -1, 1)
        return inside / max(1.0, float(np.linalg.norm(inside))) if self.ball else inside

    def rounded(self, u: Floats) -> Exact:
        """Rational coordinates inside the region, next to `u`."""
        cells = [round(Fraction(x) * _GRID) for x in np.clip(u, -1, 1).tolist()]
        if self.ball and (square := sum(x * x for x in cells)) > _GRID**2:
            shrink = _GRID / sqrt_above(Fraction(square))
            cells = [math.trunc(x * shrink) for x in cells]
        return arrays.objects(Fraction(x, _GRID) for x in cells)

    def parameters(self, u: Exact) -> Theta:
        return tuple(self.centre + self.half * u)


def unit_region(functions: ContinuousClass, h: int) -> UnitRegion:
    low, high = functions._box(h)
    ball = functions._ball(h) is not None
    return UnitRegion(functions._width(h), (low + high) / 2, (high - low) / 2, ball)


def unit_rows(rows: Exact) -> Floats:
    """The rows that are not zero, each divided by its largest entry before it becomes floats."""
    rows = rows[rows.astype(bool).any(axis=1)]
    return arrays.floats(rows / np.abs(rows).max(axis=1, keepdims=True))
