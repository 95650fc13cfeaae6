"""Continuous classes: f_h = φ_h·θ_h with θ_h in a box or a ball.

A tabular class is the case of one-hot features and a box, and its θ_h is the layer itself.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.intake import raw_array
from beopt._exact.labels import Labels
from beopt._exact.numbers import positive, sqrt_above
from beopt._exact.precision import Precision, coarsest, precision_of
from beopt._model.classes import intake
from beopt._model.classes.intake import GivenFeatures
from beopt._model.classes.parametric import Entries, Features
from beopt._model.classes.structure import FunctionClass
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.regions.ball import Ball
from beopt._model.regions.box import Box
from beopt._model.regions.diamond import Diamond
from beopt._model.regions.region import Region
from beopt._model.views import features_view
from beopt._runtime.sections import Section

Theta = tuple[Fraction, ...]


class ContinuousClass(FunctionClass):
    """What `TabularClass` and `LinearClass` share."""

    kind: str
    shape: tuple[int, int, int]
    _frame_labels: tuple[Labels | None, ...] = ()  # of the states and actions, from pandas

    @property
    def _precision(self) -> Precision:
        return self._structure.precision

    @_precision.setter
    def _precision(self, precision: Precision) -> None:
        self._structure.precision = precision

    def _design_on(self, h: int, pairs: Indices) -> Floats:
        """The features of distinct `pairs`, over only the parameters that they depend on."""
        raise NotImplementedError

    def _float_layer(self, h: int, pairs: Indices, theta: Floats) -> Floats:
        """f_h for parameters of `_design_on(h, pairs)`. Any others are as high as they can be."""
        raise NotImplementedError

    def _box(self, h: int) -> tuple[Fraction, Fraction]:
        """Bounds on every coordinate of θ_h."""
        raise NotImplementedError

    def _ball(self, h: int) -> Fraction | None:
        """The bound on ‖θ_h‖₂, if there is one."""
        return None

    def _width(self, h: int) -> int:
        """The length of θ_h."""
        raise NotImplementedError

    def _layer(self, h: int, theta: Sequence[Fraction]) -> Exact:
        """f_h on the pairs s·A + a."""
        raise NotImplementedError

    def _exact_range(self, h: int) -> tuple[Exact, Exact]:
        """Bounds on f_h at each pair, rounded outward if they are irrational."""
        raise NotImplementedError

    def _layer_range(self, h: int) -> tuple[Floats, Floats]:
        """`_exact_range` in floats, at no cost in fractions for each pair."""
        raise NotImplementedError

    def _exact_value_range(self, h: int) -> tuple[Exact, Exact]:
        """Bounds on V_h at each state, for steps 0..H."""
        horizon, states, _ = self.shape
        if h == horizon:
            return arrays.zeros(states), arrays.zeros(states)
        low, high = (bound.reshape(states, -1).max(axis=1) for bound in self._exact_range(h))
        return low, high

    def _extremes(self, h: int) -> tuple[Fraction, Fraction, Fraction]:
        """The least of f_h, the least of V_h, and the greatest of both, for steps 0..H−1."""
        raise NotImplementedError

    def _value_range(self, h: int) -> tuple[Floats, Floats]:
        horizon, states, _ = self.shape
        if h == horizon:
            return np.zeros(states), np.zeros(states)
        low, high = (bound.reshape(states, -1).max(axis=1) for bound in self._layer_range(h))
        return low, high

    @cached_property
    def _greatest_first_values(self) -> Floats:
        return self._value_range(0)[1]

    def _rounded(self, h: int, theta: Floats) -> Theta:
        """Rational parameters inside the class, next to `theta`."""
        low, high = self._box(h)
        grid = max(abs(low), abs(high)) or 1
        unit = Fraction(10) ** (math.floor(math.log10(grid)) - 14)
        exact = [min(max(round(Fraction(x) / unit) * unit, low), high) for x in theta.tolist()]
        radius = self._ball(h)
        if radius and (square := sum(x * x for x in exact)) > radius**2:
            shrink = radius / sqrt_above(Fraction(square))
            exact = [math.trunc(x * shrink / unit) * unit for x in exact]
        return tuple(exact)

    def _clipped(self, h: int, theta: Floats) -> Floats:
        low, high = self._box(h)
        inside = np.clip(theta, float(low), float(high))
        radius, norm = self._ball(h), float(np.linalg.norm(inside))
        return inside * (float(radius) / norm) if radius and norm > radius else inside

    def _float_centre(self) -> Floats:
        """The member in the middle of the class."""
        middles = [float(sum(self._box(h)) / 2) for h in range(self.shape[0])]
        return np.broadcast_to(np.array(middles)[:, None, None], self.shape).copy()

    def _support(self, h: int, directions: Floats) -> Floats:
        """The greatest w·θ_h for each w along the last axis."""
        if radius := self._ball(h):
            return float(radius) * np.linalg.norm(directions, axis=-1)
        low, high = map(float, self._box(h))
        return np.maximum(directions * low, directions * high).sum(axis=-1)

    def log_covering_number(self, radius: Any) -> float:
        """ln of the sup-norm covering number at `radius`, or of a bound on it."""
        raise NotImplementedError


class TabularClass(ContinuousClass):
    """Every f of shape (H, S, A) with low ≤ f ≤ high.

    A bound is one number, one for each step, or an (S, A) or (H, S, A) array. `.low` and `.high`
    have a number for each step, or are (H, S, A) arrays if they differ between pairs.

    >>> TabularClass((2, 1, 2), 0, [2, 1]).high
    (Fraction(2, 1), Fraction(1, 1))
    >>> TabularClass((2, 1, 2), 0, [[1, 3]]).high.shape
    (2, 1, 2)
    """

    kind = "tabular"

    def __init__(self, shape: Sequence[int], low: Any, high: Any) -> None:
        self.shape = intake.checked_shape(shape)
        bounds = intake.checked_bounds(low, high, self.shape)
        self.low, self.high = (tuple(x.flat) if x[0].size == 1 else x for x in bounds[:2])
        self._boxes = [Box(self.shape[1] * self.shape[2], *x) for x in zip(self.low, self.high)]
        self._structure = Entries(self.shape, self._boxes, bounds.precision)
        self._frame_labels = bounds.labels

    @classmethod
    def for_mdp(cls, mdp: MDP) -> "TabularClass":
        """The box of the sums of the least and greatest rewards: realizable and complete.

        >>> TabularClass.for_mdp(MDP([[[1], [1]]], [[0, 1]], horizon=2)).high
        (Fraction(2, 1), Fraction(1, 1))
        """
        if not isinstance(mdp, MDP):
            raise InputError(f"mdp: expected an MDP, got {brief(mdp)}")
        extremes = {step: (step.reward.min(), step.reward.max()) for step in set(dynamics_of(mdp))}
        backward = np.array([extremes[step] for step in reversed(dynamics_of(mdp))], dtype=object)
        return cls(mdp.shape, *backward.cumsum(axis=0)[::-1].T)

    def _definition(self) -> dict[str, Any]:
        return {"low": self.low, "high": self.high}

    def _can_shift(self) -> bool:
        return True

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "TabularClass":
        low, high = (
            [(bound - floor) * factor for bound, floor in zip(side, floors)]
            for side in (self.low, self.high)
        )
        return TabularClass(self.shape, low, high)

    def _design_on(self, h: int, pairs: Indices) -> Floats:
        return np.eye(len(pairs))

    def _float_layer(self, h: int, pairs: Indices, theta: Floats) -> Floats:
        layer = np.full(self._width(h), float(self.high[h]))
        layer[pairs] = theta
        return layer

    def _box(self, h: int) -> tuple[Fraction, Fraction]:
        return self.low[h], self.high[h]

    def _width(self, h: int) -> int:
        return self.shape[1] * self.shape[2]

    def _layer(self, h: int, theta: Sequence[Fraction]) -> Exact:
        return arrays.objects(theta)

    def _exact_range(self, h: int) -> tuple[Exact, Exact]:
        low, high = (np.full(self._width(h), bound, dtype=object) for bound in self._box(h))
        return low, high

    def _extremes(self, h: int) -> tuple[Fraction, Fraction, Fraction]:
        return self.low[h], self.low[h], self.high[h]

    def _layer_range(self, h: int) -> tuple[Floats, Floats]:
        low, high = (np.full(self._width(h), float(bound)) for bound in self._box(h))
        return low, high

    def log_covering_number(self, radius: Any) -> float:
        """Exact: each entry needs ⌈(high − low) / (2·radius)⌉ centres.

        >>> TabularClass((1, 1, 2), 0, 1).log_covering_number("1/4") == math.log(4)
        True
        """
        cell, pairs = 2 * positive(radius, "radius"), self.shape[1] * self.shape[2]
        by_step = (np.ravel(box.high - box.low) for box in self._boxes)
        return pairs * sum(
            sum(math.log(max(1, math.ceil(length / cell))) for length in lengths) / len(lengths)
            for lengths in by_step
        )

    def __repr__(self) -> str:
        return f"TabularClass(shape={self.shape})"


class FeatureClass(ContinuousClass):
    """What `LinearClass` and `PolytopeClass` share. `features` has shape (H, S, A, d)."""

    _structure: Features

    def _define(self, given: GivenFeatures, regions: Sequence[Region], other: Precision) -> None:
        """`other` is the precision of the numbers that define the regions."""
        self._given, self.shape, self._frame_labels = given, given.shape, given.labels
        self.features = np.broadcast_to(given.values, (*self.shape, given.values.shape[-1]))
        self._structure = Features(given.values, regions, coarsest([given.precision, other]))

    def __sections__(self) -> list[Section]:
        return [features_view(repr(self), self.features[0])]

    def log_covering_number(self, radius: Any) -> float:
        """A bound: (1 + W/radius)^d at each step, where W is the longest range of an entry of f_h.

        >>> LinearClass([[[1]]], 1, horizon=1).log_covering_number(1) == math.log(3)
        True
        """
        scale, inner = positive(radius, "radius"), self._structure
        ranges = map(inner.exact_range, range(self.shape[0]))
        return inner.width * sum(math.log(1 + (high - low).max() / scale) for low, high in ranges)


class LinearClass(FeatureClass):
    """f_h = φ_h·θ_h with ‖θ_h‖ ≤ radius_h, where `norm` is 1, 2 or "inf".

    `features` is (H, S, A, d), or (S, A, d) with `horizon`. `radius` is one number, or one for
    each step.

    >>> LinearClass([[[1, 0], [0, 1]]], radius=[2, 1], norm=1, horizon=2)
    LinearClass(d=2, norm=1, shape=(2, 1, 2))
    """

    kind = "linear"

    def __init__(
        self, features: Any, radius: Any, norm: Any = 2, horizon: int | None = None
    ) -> None:
        given, radius = intake.checked_features(features, horizon), raw_array(radius, "radius")
        self.radius = tuple(
            positive(r, f"radius at step {h}")
            for h, r in enumerate(intake.by_step(radius, given.shape[0], "radius"))
        )
        if (
            norm is True
            or not isinstance(norm, str | int | float | np.number)
            or norm not in _NORMS
        ):
            raise InputError(f'norm must be 1, 2 or "inf", got {brief(norm)}')
        self.norm = _NORMS[norm]
        balls = {r: _ball(self.norm, given.values.shape[-1], r) for r in self.radius}
        self._define(given, [balls[r] for r in self.radius], precision_of(radius))
        self._shared = self._structure.shared

    def _definition(self) -> dict[str, Any]:
        return {"norm": self.norm, "radius": self.radius, "features": self._given.values}

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "LinearClass":
        radius = [r * factor for r in self.radius]
        return LinearClass(self._given.values, radius, self.norm, self.shape[0])

    def _design(self, h: int) -> Exact:
        return self.features[h].reshape(-1, self._width(h))

    @cached_property
    def _stored(self) -> list[tuple[Floats, Exact]]:
        """The float design and the features' dual norms, for each distinct step."""
        stored = []
        for phi in map(self._design, range(1 if self._shared else self.shape[0])):
            if self.norm == 2:
                # Roots of pure numbers, so that their rounding does not depend on the units.
                size = np.abs(phi).max() or 1
                lengths = size * arrays.objects(map(sqrt_above, (phi * phi).sum(axis=1) / size**2))
            else:
                lengths = np.abs(phi).sum(axis=1)
            stored.append((arrays.floats(phi), lengths))
        return stored

    def _features(self, h: int) -> Floats:
        return self._stored[0 if self._shared else h][0]

    def _design_on(self, h: int, pairs: Indices) -> Floats:
        return self._features(h)[pairs]

    def _float_layer(self, h: int, pairs: Indices, theta: Floats) -> Floats:
        return self._features(h) @ theta

    def _box(self, h: int) -> tuple[Fraction, Fraction]:
        return -self.radius[h], self.radius[h]

    def _ball(self, h: int) -> Fraction | None:
        return self.radius[h] if self.norm == 2 else None

    def _width(self, h: int) -> int:
        return self.features.shape[-1]

    def _layer(self, h: int, theta: Sequence[Fraction]) -> Exact:
        return self._design(h).dot(arrays.objects(theta))

    def _exact_range(self, h: int) -> tuple[Exact, Exact]:
        reach = self._stored[0 if self._shared else h][1] * self.radius[h]
        return -reach, reach

    @cached_property
    def _value_lengths(self) -> list[Fraction]:
        """For each distinct step, the greatest over states of the least dual norm."""
        return [lengths.reshape(self.shape[1], -1).min(axis=1).max() for _, lengths in self._stored]

    def _extremes(self, h: int) -> tuple[Fraction, Fraction, Fraction]:
        key, radius = 0 if self._shared else h, self.radius[h]
        reach = self._relative_lengths[key][0] * radius
        return -reach, -self._value_lengths[key] * radius, reach

    @cached_property
    def _relative_lengths(self) -> list[tuple[Fraction, Floats]]:
        """The greatest dual norm of each distinct step, and every pair's as a share of it."""
        longest = [(lengths.max(), lengths) for _, lengths in self._stored]
        return [(top, arrays.floats(lengths / (top or 1))) for top, lengths in longest]

    def _layer_range(self, h: int) -> tuple[Floats, Floats]:
        longest, shares = self._relative_lengths[0 if self._shared else h]
        reach = shares * float(longest * self.radius[h])
        return -reach, reach

    def __repr__(self) -> str:
        return f"LinearClass(d={self.features.shape[-1]}, norm={self.norm!r}, shape={self.shape})"


_NORMS: dict[Any, int | str] = {1: 1, "1": 1, 2: 2, "2": 2, "inf": "inf", math.inf: "inf"}


def _ball(norm: int | str, width: int, radius: Fraction) -> Region:
    if norm == "inf":
        return Box(width, -radius, radius)
    return Ball(width, radius) if norm == 2 else Diamond(width, radius)
