"""The greedy patterns that a continuous class can produce at one step.

A pattern gives an action to each of some states. A layer plays it if each of those actions beats
all lower ones, and is no worse than the higher ones.
"""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._model.classes.structure import Pattern
from beopt._model.regions.box import Box
from beopt._model.regions.region import Region, Theta
from beopt._runtime.budget import Budget


def box_patterns(box: Box, actions: int, states: Sequence[int]) -> Iterator[Pattern]:
    """An action can be greedy if it is when it alone is at the top of the box."""
    low, high = (x.reshape(-1, actions) for x in (box.constraints.low, box.constraints.high))
    usual = [int(low[s].argmax()) for s in states]
    others = [
        [a for a in range(actions) if a != first and (high[s, a], -a) > (low[s, first], -first)]
        for s, first in zip(states, usual)
    ]
    for pattern in nearest_first(usual, others):
        layer = low.copy()
        for s, action, first in zip(states, pattern, usual):
            if action != first:
                layer[s, action] = high[s, action]
        yield pattern, tuple(layer.flat)


def nearest_first(
    usual: Sequence[int], others: Sequence[Sequence[int]]
) -> Iterator[tuple[int, ...]]:
    """Every way to replace some `usual` actions by `others`, with the fewest changes first.

    Those with at most one change already span what all of them span.

    >>> list(nearest_first([0, 0], [[1], [1]]))
    [(0, 0), (1, 0), (0, 1), (1, 1)]
    """
    changeable = [position for position, options in enumerate(others) if options]
    for changes in range(len(changeable) + 1):
        for changed in itertools.combinations(changeable, changes):
            for new_actions in itertools.product(*(others[position] for position in changed)):
                pattern = list(usual)
                for position, action in zip(changed, new_actions):
                    pattern[position] = action
                yield tuple(pattern)


def linear_patterns(
    features: Exact, region: Region, budget: Budget, solid: bool = False
) -> Iterator[Pattern]:
    """A search over the states' actions, by exact LPs. `features` has shape (states, A, d).

    With `solid`, a region that surrounds 0 gives only the patterns whose cone of θ has an interior.
    The closures of those cones cover every θ.
    """
    from beopt._exact.linalg import cone_point

    cone = _Directions(region) if _surrounds_zero(region) else _Homogenised(region)
    solid = solid and isinstance(cone, _Directions)
    phi = cone.lifted(arrays.as_integers(features)[0])
    stack: list[tuple[tuple[int, ...], Exact, Exact, Exact]] = [
        ((), cone.strict, cone.weak, np.zeros(phi.shape[-1], dtype=object))
    ]
    while stack:
        budget.check()
        actions, strict, weak, point = stack.pop()
        if (strict.dot(point) <= 0).any() or (weak.dot(point) < 0).any():
            if (found := cone_point(strict, weak)) is None:
                continue
            point = arrays.as_integers(found)[0]
        if len(actions) == len(phi):
            yield actions, cone.parameters(point)
            continue
        options = phi[len(actions)]
        for action in reversed(range(len(options))):
            earlier, later = options[action] - options[:action], options[action] - options[action:]
            later = later[later.astype(bool).any(axis=1)]
            beaten = np.vstack([strict, earlier, later] if solid else [strict, earlier])
            stack.append(
                ((*actions, action), beaten, weak if solid else np.vstack([weak, later]), point)
            )


def _surrounds_zero(region: Region) -> bool:
    limits = region.constraints
    rows = limits.inequalities
    return bool(
        (limits.low < 0).all()
        and (limits.high > 0).all()
        and (rows is None or (rows.limits > 0).all())
        and all(offset.dot(offset) < 1 for _, offset in limits.ellipsoids)
    )


class _Directions:
    """A region that surrounds 0 holds a multiple of every θ, and the multiple plays the same."""

    def __init__(self, region: Region) -> None:
        self._region = region
        self.strict = self.weak = np.zeros((0, region.width), dtype=object)

    def lifted(self, features: Exact) -> Exact:
        return features

    def parameters(self, direction: Exact) -> Theta:
        limits = self._region.constraints
        reach = min(limits.high.min(), -limits.low.max())
        theta = direction * (reach / (np.abs(direction).sum() or 1))
        while not self._region.contains(theta):
            theta = theta / 2
        return tuple(theta)


class _Homogenised:
    """A polytope Aθ ≤ b is the cone of the (t·θ, t) with t > 0."""

    def __init__(self, region: Region) -> None:
        limits, identity = region.constraints, np.eye(region.width, dtype=int).astype(object)
        if limits.ellipsoids:
            raise NotImplementedError("a curved region must have 0 in its interior")
        sides = [(identity, limits.high), (-identity, -limits.low)]
        sides += [limits.inequalities] if limits.inequalities else []
        self.weak = np.vstack([np.column_stack([-matrix, ends]) for matrix, ends in sides])
        self.strict = np.eye(region.width + 1, dtype=int)[-1:].astype(object)

    def lifted(self, features: Exact) -> Exact:
        return np.concatenate([features, 0 * features[..., :1]], axis=-1)

    def parameters(self, point: Exact) -> Theta:
        return tuple(Fraction(x, point[-1]) for x in point[:-1])
