"""The greedy patterns that a class can produce at one step, with the tie rule respected."""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import singledispatch
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._model.classes.continuous import LinearClass, TabularClass, Theta
from beopt._model.classes.finite import ListedClass
from beopt._runtime.budget import Budget

Pattern = tuple[tuple[int, ...], Any]  # an action for each state, and a layer that plays them


@singledispatch
def greedy_patterns(
    functions: Any, h: int, states: Sequence[int], budget: Budget
) -> Iterator[Pattern]:
    """Each distinct choice of greedy actions on `states`, lazily."""
    raise NotImplementedError


@greedy_patterns.register(ListedClass)
def _(functions: ListedClass, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
    first: dict[tuple[int, ...], int] = {}
    for layer, actions in enumerate(functions._policies[h][:, list(states)].tolist()):
        first.setdefault(tuple(actions), layer)
    yield from first.items()


@greedy_patterns.register(TabularClass)
def _(functions: TabularClass, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
    low, high = functions._box(h)
    count = functions.shape[2] if low < high else 1
    # Patterns near the first come first: they already span what all patterns span.
    for changes in range(len(states) + 1 if count > 1 else 1):
        for changed in itertools.combinations(range(len(states)), changes):
            for new_actions in itertools.product(range(1, count), repeat=changes):
                actions, layer = [0] * len(states), [low] * functions._width(h)
                for position, action in zip(changed, new_actions):
                    actions[position] = action
                    layer[states[position] * functions.shape[2] + action] = high
                yield tuple(actions), tuple(layer)


@greedy_patterns.register(LinearClass)
def linear_patterns(
    functions: LinearClass, h: int, states: Sequence[int], budget: Budget, solid: bool = False
) -> Iterator[Pattern]:
    """With `solid`, only patterns whose cone of θ has an interior. Their closures cover all θ."""
    from beopt._exact.linalg import cone_point

    phi = arrays.as_integers(functions.features[h])[0]
    nothing = np.zeros((0, functions._width(h)), dtype=object)
    stack: list[tuple[tuple[int, ...], Exact, Exact, Exact]] = [
        ((), nothing, nothing, np.zeros(functions._width(h), dtype=object))
    ]
    while stack:
        budget.check()
        actions, strict, weak, theta = stack.pop()
        if (strict.dot(theta) <= 0).any() or (weak.dot(theta) < 0).any():
            point = cone_point(strict, weak)
            if point is None:
                continue
            theta = arrays.as_integers(point)[0]
        if len(actions) == len(states):
            yield actions, _inside(theta, functions.radius[h])
            continue
        options = phi[states[len(actions)]]
        for action in reversed(range(len(options))):
            earlier, later = options[action] - options[:action], options[action] - options[action:]
            later = later[later.astype(bool).any(axis=1)]
            beaten = np.vstack([strict, earlier, later] if solid else [strict, earlier])
            stack.append(
                ((*actions, action), beaten, weak if solid else np.vstack([weak, later]), theta)
            )


def _inside(direction: Exact, radius: Fraction) -> Theta:
    length = np.abs(direction).sum() or 1
    return tuple(radius * Fraction(x, length) for x in direction)
