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
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.intake import labelled_array, listed, raw_array
from beopt._exact.labels import Labels
from beopt._exact.numbers import positive, show, sqrt_above, whole
from beopt._exact.precision import Precision, precision_of
from beopt._model.classes.parametric import Entries, Features
from beopt._model.classes.structure import FunctionClass
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.regions.ball import Ball
from beopt._model.regions.box import Box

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


def _by_step(values: Any, horizon: int, name: str) -> tuple[Fraction, ...]:
    array = arrays.rational_array(values, name)
    if array.shape not in ((), (horizon,)):
        raise InputError(
            f"{name} must be one number, or one for each of the {horizon} steps; "
            f"got shape {array.shape}"
        )
    return tuple(np.broadcast_to(array, horizon))


class TabularClass(ContinuousClass):
    """Every f with low_h ≤ f_h ≤ high_h. A bound is one number, or one for each step."""

    kind = "tabular"

    def __init__(self, shape: Sequence[int], low: Any, high: Any) -> None:
        shape = listed(shape, "shape", "(H, S, A)")
        low, high = raw_array(low, "low"), raw_array(high, "high")
        if len(shape) != 3:
            raise InputError(f"shape must be (H, S, A), got {brief(shape)}")
        horizon, states, actions = (whole(n, f"shape[{i}]") for i, n in enumerate(shape))
        limits.check_shape(horizon, states, actions)
        self.shape = (horizon, states, actions)
        self.low, self.high = _by_step(low, horizon, "low"), _by_step(high, horizon, "high")
        boxes = [Box(states * actions, *ends) for ends in zip(self.low, self.high)]
        self._structure = Entries(self.shape, boxes, precision_of(low, high))
        for h, (least, most) in enumerate(zip(self.low, self.high)):
            if least > most:
                raise InputError(
                    f"low is above high at step {h} ({show(least)} > {show(most)}), "
                    "so the class is empty"
                )

    @classmethod
    def for_mdp(cls, mdp: MDP) -> "TabularClass":
        """The box of the sums of the least and greatest rewards: realizable and complete."""
        if not isinstance(mdp, MDP):
            raise InputError(f"mdp: expected an MDP, got {brief(mdp)}")
        extremes = {step: (step.reward.min(), step.reward.max()) for step in set(dynamics_of(mdp))}
        backward = np.array([extremes[step] for step in reversed(dynamics_of(mdp))], dtype=object)
        return cls(mdp.shape, *backward.cumsum(axis=0)[::-1].T)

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
        """Exact: each entry needs ⌈(high − low) / (2·radius)⌉ centres."""
        cell = 2 * positive(radius, "radius")
        centres = (max(1, math.ceil((high - low) / cell)) for low, high in zip(self.low, self.high))
        return self._width(0) * sum(map(math.log, centres))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TabularClass):
            return False
        return (self.shape, self.low, self.high) == (other.shape, other.low, other.high)

    def __hash__(self) -> int:
        return hash(self.shape)

    def __repr__(self) -> str:
        return f"TabularClass(shape={self.shape})"


class LinearClass(ContinuousClass):
    """f_h = φ_h·θ_h with ‖θ_h‖ ≤ radius_h, in the 2-norm or the ∞-norm.

    `features` is (H, S, A, d), or (S, A, d) with `horizon`. `radius` is one number, or one for
    each step.
    """

    kind = "linear"

    def __init__(
        self, features: Any, radius: Any, norm: Any = 2, horizon: int | None = None
    ) -> None:
        given, radius = labelled_array(features, "features"), raw_array(radius, "radius")
        phi = arrays.rational_array(given.array, "features")
        if phi.ndim not in (3, 4) or not phi.size or (phi.ndim == 3 and horizon is None):
            raise InputError(
                "features must have shape (H, S, A, d), or (S, A, d) with horizon=; "
                f"got {phi.shape}"
            )
        steps = len(phi) if horizon is None else whole(horizon, "horizon")
        if phi.ndim == 4 and steps != len(phi):
            raise InputError(f"horizon is {steps}, but features has {len(phi)} steps")
        self.shape = (steps, phi.shape[-3], phi.shape[-2])
        limits.check_shape(*self.shape)
        self._shared = phi.ndim == 3 or bool((phi == phi[0]).all())
        if self._shared and phi.ndim == 4:
            phi = phi[0]
        self.features = np.broadcast_to(phi, (*self.shape, phi.shape[-1]))
        self.radius = tuple(
            positive(r, f"radius at step {h}")
            for h, r in enumerate(_by_step(radius, steps, "radius"))
        )
        if not isinstance(norm, str | int | float | np.number) or norm not in _NORMS:
            raise InputError(f'norm must be 2 or "inf", got {brief(norm)}')
        self.norm = _NORMS[norm]
        precision = precision_of(given.array, radius)
        self._frame_labels = given.along(-3, -2)
        width = phi.shape[-1]
        regions = {r: Ball(width, r) if self.norm == 2 else Box(width, -r, r) for r in self.radius}
        self._structure = Features(phi, [regions[r] for r in self.radius], precision)

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "LinearClass":
        return LinearClass(self.features, [r * factor for r in self.radius], self.norm)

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

    def log_covering_number(self, radius: Any) -> float:
        """A bound: (1 + 2B/radius)^d at each step, where B is the largest |f_h|."""
        scale = positive(radius, "radius")
        reaches = (self._exact_range(h)[1].max() for h in range(self.shape[0]))
        return self._width(0) * sum(math.log(1 + 2 * reach / scale) for reach in reaches)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LinearClass)
            and (self.radius, self.norm) == (other.radius, other.norm)
            and np.array_equal(self.features, other.features)
        )

    def __hash__(self) -> int:
        return hash(self.shape)

    def __repr__(self) -> str:
        return f"LinearClass(d={self._width(0)}, norm={self.norm!r}, shape={self.shape})"


_NORMS: dict[Any, int | str] = {2: 2, "2": 2, "inf": "inf", math.inf: "inf"}
