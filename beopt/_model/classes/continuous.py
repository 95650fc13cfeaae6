"""Continuous classes: f_h = φ_h·θ_h with θ_h in a box or in the ball of a norm.

A tabular class is the case of one-hot features and a box, and its θ_h is the layer itself.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact.intake import raw_array
from beopt._exact.numbers import positive
from beopt._exact.precision import Precision, precision_of
from beopt._model.classes import intake
from beopt._model.classes.intake import GivenFeatures
from beopt._model.classes.parametric import Entries, Features
from beopt._model.classes.split import MOST_FACETED, SplitFeatures
from beopt._model.classes.structure import FunctionClass, mark_class_rounded
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.regions.ball import Ball
from beopt._model.regions.box import Box
from beopt._model.regions.diamond import Diamond
from beopt._model.views import features_view
from beopt._runtime.sections import Section


class TabularClass(FunctionClass):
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


class FeatureClass(FunctionClass):
    """What `LinearClass` and `PolytopeClass` share. `features` has shape (H, S, A, d)."""

    _structure: Features

    def _define(self, given: GivenFeatures, inner: Features, other: Precision) -> None:
        """`other` is the precision of the numbers that define the regions."""
        self._given, self.shape, self._frame_labels = given, given.shape, given.labels
        self.features = np.broadcast_to(given.values, (*self.shape, given.values.shape[-1]))
        self._structure = inner
        mark_class_rounded(self, other)

    def __sections__(self) -> list[Section]:
        return [features_view(repr(self), self.features[0])]

    def log_covering_number(self, radius: Any) -> float:
        """A bound: (1 + W/radius)^d at each step, where W is the longest range of an entry of f_h.

        >>> LinearClass([[[1]]], 1, horizon=1).log_covering_number(1) == math.log(3)
        True
        """
        scale, inner = positive(radius, "radius"), self._structure
        ranges = map(inner.exact_range, range(self.shape[0]))
        return inner.dimension * sum(
            math.log(1 + (high - low).max() / scale) for low, high in ranges
        )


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
        self._define(given, _balls(given, self.radius, self.norm), precision_of(radius))

    def _definition(self) -> dict[str, Any]:
        return {"norm": self.norm, "radius": self.radius, "features": self._given.values}

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "LinearClass":
        radius = [r * factor for r in self.radius]
        return LinearClass(self._given.values, radius, self.norm, self.shape[0])

    def __repr__(self) -> str:
        return f"LinearClass(d={self.features.shape[-1]}, norm={self.norm!r}, shape={self.shape})"


_NORMS: dict[Any, int | str] = {1: 1, "1": 1, 2: 2, "2": 2, "inf": "inf", math.inf: "inf"}


def _balls(given: GivenFeatures, radii: Sequence[Fraction], norm: int | str) -> Features:
    width = given.values.shape[-1]
    if norm == 1 and width > MOST_FACETED:
        return SplitFeatures(given.values, radii, given.precision)
    balls = {
        r: Box(width, -r, r) if norm == "inf" else (Ball if norm == 2 else Diamond)(width, r)
        for r in radii
    }
    return Features(given.values, [balls[r] for r in radii], given.precision)
