"""The structure of a continuous class: f_h = Φ_h·θ_h, with θ_h in a convex region.

The design Φ_h has a row for each pair. The steps vary independently, and all have one width.
"""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import ONE
from beopt._exact.precision import Precision
from beopt._model.classes.patterns import box_patterns, linear_patterns
from beopt._model.classes.structure import Extremes, Pattern, Shape, Structure
from beopt._model.regions.box import Box
from beopt._model.regions.region import Region
from beopt._runtime.budget import Budget


class Parametric(Structure):
    """A solver that handles only some pairs needs only the parameters that `coordinates` lists."""

    def __init__(self, shape: Shape, regions: Sequence[Region], precision: Precision) -> None:
        self.shape, self.regions, self.precision = shape, tuple(regions), precision
        self.width = regions[0].width
        self.dimension = self.width  # the d of the class as its user wrote it

    @abstractmethod
    def design(self, h: int) -> Exact:
        """Φ_h, of shape (S·A, width)."""

    @abstractmethod
    def layer(self, h: int, theta: Sequence[Fraction]) -> Exact:
        """The flat layer Φ_h·θ."""

    @abstractmethod
    def coordinates(self, pairs: Indices) -> Indices:
        """The parameters on which the values at distinct `pairs` depend."""

    @abstractmethod
    def design_on(self, h: int, pairs: Indices) -> Floats:
        """Φ_h on `pairs` and their `coordinates`."""

    @abstractmethod
    def region_on(self, h: int, pairs: Indices) -> Region:
        """The region of the `coordinates` of `pairs`."""

    @abstractmethod
    def float_layer(self, h: int, pairs: Indices, theta: Floats) -> Floats:
        """The flat layer with these `coordinates`. Any others are as high as they can be."""

    def entry_box(self, h: int) -> Box | None:
        """The bounds on the entries of f_h, if θ_h is the layer and each entry varies alone."""
        return None

    def covering_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        """Patterns, often far fewer, such that every layer has one made of maximisers."""
        return self.greedy_patterns(h, states, budget)

    def step_key(self, h: int) -> object:
        """Steps with equal keys have the same layers."""
        return h

    def exact_value_range(self, h: int) -> tuple[Exact, Exact]:
        horizon, states, _ = self.shape
        if h == horizon:
            return arrays.zeros(states), arrays.zeros(states)
        low, high = (bound.reshape(states, -1).max(axis=1) for bound in self.exact_range(h))
        return low, high

    def value_range(self, h: int) -> tuple[Floats, Floats]:
        horizon, states, _ = self.shape
        if h == horizon:
            return np.zeros(states), np.zeros(states)
        low, high = (bound.reshape(states, -1).max(axis=1) for bound in self.layer_range(h))
        return low, high

    def numbers(self) -> Iterator[Exact]:
        for region in self.regions:
            limits = region.constraints
            yield from (limits.low, limits.high, *(limits.inequalities or ()))


class Entries(Parametric):
    """Φ_h is the identity, which is never stored, and each region is a box."""

    def __init__(self, shape: Shape, boxes: Sequence[Box], precision: Precision = None) -> None:
        super().__init__(shape, boxes, precision)
        self._boxes = tuple(boxes)

    def design(self, h: int) -> Exact:
        identity = arrays.zeros((self.width, self.width))
        np.fill_diagonal(identity, ONE)
        return identity

    def layer(self, h: int, theta: Sequence[Fraction]) -> Exact:
        return arrays.objects(theta)

    def coordinates(self, pairs: Indices) -> Indices:
        return pairs

    def design_on(self, h: int, pairs: Indices) -> Floats:
        return np.eye(len(pairs))

    def region_on(self, h: int, pairs: Indices) -> Box:
        return self._boxes[h].on(pairs)

    def float_layer(self, h: int, pairs: Indices, theta: Floats) -> Floats:
        layer = self._boxes[h].float_bounds[1].copy()
        layer[pairs] = theta
        return layer

    def entry_box(self, h: int) -> Box:
        return self._boxes[h]

    def exact_range(self, h: int) -> tuple[Exact, Exact]:
        limits = self._boxes[h].constraints
        return limits.low, limits.high

    def layer_range(self, h: int) -> tuple[Floats, Floats]:
        return self._boxes[h].float_bounds

    def extremes(self, h: int) -> Extremes:
        low, high = self._boxes[h].low, self._boxes[h].high
        by_state = low.reshape(-1, self.shape[2]).max(axis=1) if len(low) > 1 else low
        return Extremes(low.min(), by_state.min(), high.max())

    def greedy_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        return box_patterns(self._boxes[h], self.shape[2], states)


class _Reach(NamedTuple):
    """The range of f_h, divided by a factor. The floats are shares of `size`, which is not 0."""

    low: Exact
    high: Exact
    extremes: Extremes
    size: Fraction
    shares: tuple[Floats, Floats]


class Features(Parametric):
    """`features` has shape (H, S, A, d), or (S, A, d) if every step has the same."""

    def __init__(
        self, features: Exact, regions: Sequence[Region], precision: Precision = None
    ) -> None:
        shape = len(regions), features.shape[-3], features.shape[-2]
        super().__init__(shape, regions, precision)
        self.shared = features.ndim == 3
        self._designs = features.reshape(-1, self.shape[1] * self.shape[2], self.width)
        self._floats: dict[int, Floats] = {}
        self._reaches: dict[tuple[int, Region], _Reach] = {}

    def _stored(self, h: int) -> int:
        return 0 if self.shared else h

    def design(self, h: int) -> Exact:
        return self._designs[self._stored(h)]

    def float_design(self, h: int) -> Floats:
        if (key := self._stored(h)) not in self._floats:
            self._floats[key] = arrays.floats(self._designs[key])
        return self._floats[key]

    def layer(self, h: int, theta: Sequence[Fraction]) -> Exact:
        return self.design(h).dot(arrays.objects(theta))

    def coordinates(self, pairs: Indices) -> Indices:
        return np.arange(self.width)

    def design_on(self, h: int, pairs: Indices) -> Floats:
        return self.float_design(h)[pairs]

    def region_on(self, h: int, pairs: Indices) -> Region:
        return self.regions[h]

    def float_layer(self, h: int, pairs: Indices, theta: Floats) -> Floats:
        return self.float_design(h) @ theta

    def step_key(self, h: int) -> object:
        return self._stored(h), self.regions[h]

    def exact_range(self, h: int) -> tuple[Exact, Exact]:
        factor, reach = self._reach(h)
        return reach.low * factor, reach.high * factor

    def layer_range(self, h: int) -> tuple[Floats, Floats]:
        factor, reach = self._reach(h)
        size = float(reach.size * factor)
        return reach.shares[0] * size, reach.shares[1] * size

    def extremes(self, h: int) -> Extremes:
        factor, reach = self._reach(h)
        return Extremes(*(bound * factor for bound in reach.extremes))

    def _reach(self, h: int) -> tuple[Fraction, _Reach]:
        """Steps that differ only in their radius share the work in fractions."""
        factor, region = self.regions[h].factored()
        if (key := (self._stored(h), region)) not in self._reaches:
            high = region.support(self.design(h))
            mirrored = region.symmetric and not region.centre.any()
            low = -high if mirrored else -region.support(-self.design(h))
            least_value = low.reshape(self.shape[1], -1).max(axis=1).min()
            extremes = Extremes(low.min(), least_value, high.max())
            size = max(-extremes.least, extremes.greatest) or ONE
            shares = arrays.floats(low / size), arrays.floats(high / size)
            self._reaches[key] = _Reach(low, high, extremes, size, shares)
        return factor, self._reaches[key]

    def greedy_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        return linear_patterns(self._by_state(h, states), self.regions[h], budget)

    def _by_state(self, h: int, states: Sequence[int]) -> Exact:
        return self.design(h).reshape(*self.shape[1:], -1)[list(states)]

    def covering_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        return linear_patterns(self._by_state(h, states), self.regions[h], budget, solid=True)

    def numbers(self) -> Iterator[Exact]:
        yield self._designs
        yield from super().numbers()
