"""A region in floats: the bounds, rows and balls that a step's programs put on θ."""

import math
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.pacing import paced
from beopt._model.classes.parametric import Parametric
from beopt._model.regions.region import Ellipsoid, Region

_FAR = 10**150  # a limit beyond this binds nothing, and its square is still a float


class Round(NamedTuple):
    """‖matrix·θ + offset‖₂ ≤ radius. The largest entry of the matrix is 1."""

    matrix: Floats
    offset: Floats
    radius: float

    def length(self, theta: Floats) -> float:
        return math.hypot(*(self.matrix @ theta + self.offset))

    def farthest(self, low: Floats, high: Floats) -> float:
        """A bound on `length` over a box."""
        middle = self.matrix @ ((low + high) / 2) + self.offset
        return math.hypot(*(np.abs(middle) + np.abs(self.matrix) @ ((high - low) / 2)))


class Domain:
    """low ≤ θ ≤ high and rows·θ ≤ limits, inside each of `balls`. Each row has size 1."""

    def __init__(self, region: Region) -> None:
        self._region, constraints = region, region.constraints
        self.low, self.high = region.float_bounds
        self.rows, self.limits = np.zeros((0, len(self.low))), np.zeros(0)
        if constraints.inequalities is not None:
            self.rows, self.limits = _of_size_one(*constraints.inequalities)
        self.balls = [_round(ball) for ball in constraints.ellipsoids if ball.matrix.any()]
        self.is_box = not self.balls and not len(self.rows)

    @cached_property
    def centre(self) -> Floats:
        return (self.low + self.high) / 2 if self.is_box else arrays.floats(self._region.centre)

    @cached_property
    def _radius(self) -> float:
        """A bound on ‖θ‖₂, if one of the balls is a plain one about 0."""
        identity = np.eye(len(self.low) if self.balls else 0)
        plain = (b for b in self.balls if np.array_equal(b.matrix, identity) and not b.offset.any())
        return min((ball.radius for ball in plain), default=math.inf)

    def greatest(self, directions: Floats, low: Floats, high: Floats, rounding: float) -> Floats:
        """A quick bound on w·θ for each w along the last axis, given that low ≤ θ ≤ high."""
        ends = np.maximum(directions * low, directions * high)
        in_box = ends.sum(axis=-1) + rounding * np.abs(ends).sum(axis=-1)
        if self._radius == math.inf:
            return in_box
        in_ball = self._radius * (1 + rounding) * np.linalg.norm(directions, axis=-1)
        return np.minimum(in_box, in_ball)

    def binding_rows(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The rows and limits that a θ between `low` and `high` might break."""
        ends = np.maximum(self.rows * low, self.rows * high)
        binds = ends.sum(axis=1) + 1e-12 * np.abs(ends).sum(axis=1) > self.limits
        return self.rows[binds], self.limits[binds]

    def binding_balls(self, low: Floats, high: Floats) -> list[Round]:
        """The balls whose surface a θ between `low` and `high` might come near."""
        return [ball for ball in self.balls if ball.farthest(low, high) > ball.radius / 2]

    def holds_box(self, low: Floats, high: Floats) -> bool:
        """Whether every θ between `low` and `high` is known to lie in the set."""
        return bool(
            (self.low <= low).all()
            and (high <= self.high).all()
            and not len(self.binding_rows(low, high)[0])
            and all(ball.farthest(low, high) <= ball.radius for ball in self.balls)
        )

    def pulled_in(self, theta: Floats) -> Floats:
        """A point of the set, to the accuracy of floats. It is near `theta` if that nearly is."""
        theta = np.clip(theta, self.low, self.high)
        if self.is_box:
            return theta
        share = 0.0  # of the way to the centre
        if len(self.rows):
            flat, onto_flat, room = self._faces
            theta = theta - onto_flat @ (self.rows[flat] @ theta - self.limits[flat])
            rows, limits = self._all_rows
            over = np.maximum(rows @ theta - limits, 0)[room > 0]
            share = (over / (over + room[room > 0])).max(initial=0)
        for ball in self.balls:
            if (length := ball.length(theta)) > ball.radius:
                share = max(share, (length - ball.radius) / (length - ball.length(self.centre)))
        if share > 0.5:  # either form loses the digits of the point that it starts from
            theta = self.centre + (1 - share) * (theta - self.centre)
        elif share:
            theta = theta + share * (self.centre - theta)
        return np.clip(theta, self.low, self.high)

    def normals(self, theta: Floats) -> Floats:
        """The normals of the rows and balls on whose surface `theta` lies."""
        terms = np.abs(self.rows) @ np.abs(theta) + np.abs(self.limits)
        on_rows = self.rows[self.limits - self.rows @ theta <= 1e-12 * terms]
        touched = (ball for ball in self.balls if ball.length(theta) >= ball.radius * (1 - 1e-12))
        return np.vstack([on_rows, *((b.matrix @ theta + b.offset) @ b.matrix for b in touched)])

    @cached_property
    def _all_rows(self) -> tuple[Floats, Floats]:
        axes = np.eye(len(self.low))
        return np.vstack([self.rows, axes, -axes]), np.r_[self.limits, self.high, -self.low]

    @cached_property
    def _faces(self) -> tuple[np.ndarray, Floats, Floats]:
        """The rows that are really equations, their inverse, and every row's room at the centre."""
        rows, limits = self._all_rows
        room = limits - rows @ self.centre
        room[room <= 1e-14 * (np.abs(rows) @ np.abs(self.centre) + np.abs(limits))] = 0
        flat = room[: len(self.rows)] == 0
        return flat, np.linalg.pinv(self.rows[flat] * (self.low < self.high), rcond=1e-12), room


@lru_cache(maxsize=32)
def domain_of(region: Region) -> Domain:
    return Domain(region)


def central_member(functions: Parametric) -> Floats:
    """The function in the middle of the class."""
    every = np.arange(functions.shape[1] * functions.shape[2])
    centres = (domain_of(region).centre for region in functions.regions)
    layers = [functions.float_layer(h, every, theta) for h, theta in enumerate(centres)]
    return np.reshape(layers, functions.shape)


def _of_size_one(matrix: Exact, limits: Exact) -> tuple[Floats, Floats]:
    rows, ends = [], []
    for row, limit in paced(zip(matrix, limits)):
        if size := Fraction(np.abs(row).max()):
            rows.append(arrays.floats(row / size))
            ends.append(float(min(limit / size, _FAR)))
    return np.reshape(rows, (-1, matrix.shape[1])), np.array(ends)


def _round(ellipsoid: Ellipsoid) -> Round:
    matrix, offset = ellipsoid
    used = matrix.astype(bool)
    size, scaled = Fraction(np.abs(matrix[used]).max()), np.zeros(matrix.shape)
    scaled[used] = arrays.floats(matrix[used] / size)
    return Round(scaled, arrays.floats(offset / size), float(1 / size))
