"""The ball of the 1-norm in many dimensions, where its 2^d facets are too many to list.

Write θ = θ⁺ − θ⁻. Then ‖θ‖₁ ≤ radius says that (θ⁺, θ⁻) lies in a simplex, which has one facet
beside its bounds. Solvers see the features (φ, −φ) and that simplex, and users see θ.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ZERO
from beopt._exact.precision import Precision
from beopt._model.classes.parametric import Features
from beopt._model.classes.patterns import linear_patterns
from beopt._model.classes.structure import Pattern
from beopt._model.regions.box import Box
from beopt._model.regions.simplex import Simplex
from beopt._runtime.budget import Budget

MOST_FACETED = 6  # up to this d, the ball is a `Diamond`


class SplitFeatures(Features):
    """`features` are the user's own, and `radii` has the radius of each step."""

    def __init__(self, features: Exact, radii: Sequence[Fraction], precision: Precision) -> None:
        simplices = {radius: Simplex(2 * features.shape[-1], radius) for radius in radii}
        both = np.concatenate([features, -features], axis=-1)
        super().__init__(both, [simplices[radius] for radius in radii], precision)
        self.dimension, self._radii = features.shape[-1], radii

    def greedy_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        return self._patterns(h, states, budget, solid=False)

    def covering_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        return self._patterns(h, states, budget, solid=True)

    def _patterns(
        self, h: int, states: Sequence[int], budget: Budget, solid: bool
    ) -> Iterator[Pattern]:
        """A small cube inside the ball plays the same patterns, in half as many dimensions."""
        half = self._radii[h] / self.dimension
        features = self._by_state(h, states)[..., : self.dimension]
        for pattern, theta in linear_patterns(
            features, Box(self.dimension, -half, half), budget, solid
        ):
            both = arrays.objects([*theta, *(-x for x in theta)])
            yield pattern, tuple(np.maximum(both, np.array(ZERO)))
