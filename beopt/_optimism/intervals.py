"""Bounds on one step's values, passed backward through its constraints.

They give the big-M values of the pattern search, and rule actions out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beopt._optimism.fit import Fit
from beopt._problem.arrays import Floats, Indices
from beopt._problem.continuous import ContinuousClass, TabularClass


@dataclass(eq=False)
class Layer:
    """One step, cut down to the pairs and states on which the objective or a fit depends.

    The fits are stacked: on_theta·θ − on_values·V − offset, with V over the next layer's states.
    `lead[s, b, a]` bounds f(s, b) − f(s, a), and `allowed[s, a]` says whether a may be greedy.
    """

    pairs: Indices
    states: Indices
    features: Floats  # (states, A, parameters)
    fits: list[Fit]
    on_theta: Floats
    on_values: Floats
    offset: Floats
    high: Floats
    value_low: Floats
    lead: Floats
    allowed: np.ndarray

    @property
    def value_high(self) -> Floats:
        return np.maximum(self.high.max(axis=1), self.value_low)

    def inherit(self, earlier: "Layer") -> None:
        own = np.searchsorted(self.states, earlier.states)
        self.lead[own] = np.minimum(self.lead[own], earlier.lead)
        self.high[own] = np.minimum(self.high[own], earlier.high)
        self.allowed &= (self.lead >= 0).all(axis=2)


def layers_of(
    functions: ContinuousClass, fits: Sequence[Fit], firsts: Sequence[Indices]
) -> list[Layer]:
    """`firsts[h]` are states that must be kept at step h, such as those of the start."""
    horizon, _, actions = functions.shape
    by_step: list[list[Fit]] = [[] for _ in range(horizon + 1)]
    for fit in fits:
        by_step[fit.step].append(fit)
    layers: list[Layer] = []
    for h in reversed(range(horizon)):
        states = np.unique(np.concatenate([firsts[h], *(f.successors for f in by_step[h - 1])]))
        own = states[:, None] * actions + np.arange(actions)
        pairs = np.unique(np.concatenate([own.ravel(), *(fit.pairs for fit in by_step[h])]))
        following = layers[-1] if layers else None
        layers.append(_layer(functions, h, by_step[h], pairs, states, following))
    return layers[::-1]


def _layer(
    functions: ContinuousClass,
    h: int,
    fits: list[Fit],
    pairs: Indices,
    states: Indices,
    following: Layer | None,
) -> Layer:
    actions = functions.shape[2]
    design = functions._design_on(h, pairs)
    features = design[np.searchsorted(pairs, states[:, None] * actions + np.arange(actions))]
    successors = following.states if following else np.zeros(0, dtype=np.int64)
    ends = np.cumsum([0, *(len(fit.offset) for fit in fits)])
    on_pairs, on_values = np.zeros((ends[-1], len(pairs))), np.zeros((ends[-1], len(successors)))
    for fit, start, end in zip(fits, ends, ends[1:]):
        on_pairs[start:end, np.searchsorted(pairs, fit.pairs)] = fit.on_pairs
        on_values[start:end, np.searchsorted(successors, fit.successors)] = fit.on_successors
    on_theta = on_pairs @ design
    offset = np.concatenate([np.zeros(0), *(fit.offset for fit in fits)])
    inverse = np.linalg.pinv(on_theta, rcond=1e-6) if on_theta.size else None
    size = np.abs(offset).max(initial=0) + float(max(map(abs, functions._box(h))))
    if following:
        size += np.abs([following.value_low, following.value_high]).max(initial=0)

    def greatest(directions: Floats) -> Floats:
        bound = functions._support(h, directions)
        if inverse is not None:
            # w = y·on_theta + rest, for any y: the fits bound one part and the class the other.
            y = directions @ inverse
            through = functions._support(h, directions - y @ on_theta) + y @ offset
            norms = np.sqrt(np.add.reduceat(y * y, ends[:-1], axis=-1))
            through += norms @ np.array([fit.radius for fit in fits])
            if following:
                pull = y @ on_values
                through += np.maximum(pull * following.value_low, pull * following.value_high).sum(
                    -1
                )
            rounding = 1e-13 * (np.abs(bound) + np.abs(through) + np.abs(y).sum(axis=-1) * size)
            bound = np.minimum(bound, through + rounding)
        return bound

    lead = greatest(features[:, :, None] - features[:, None])
    allowed = (lead >= 0).all(axis=2) & ~_repeats(features)
    if isinstance(functions, TabularClass):
        # An entry that no fit mentions can be raised to V, so it is greedy at no loss.
        free = ~(features @ on_theta.any(axis=0)).astype(bool)
        spare = free.any(axis=1)
        allowed[spare] = np.eye(actions, dtype=bool)[free[spare].argmax(axis=1)]
    low = (-greatest(-features)).max(axis=1)
    return Layer(
        pairs,
        states,
        features,
        fits,
        on_theta,
        on_values,
        offset,
        greatest(features),
        low,
        lead,
        allowed,
    )


def _repeats(features: Floats) -> np.ndarray:
    """The actions whose features equal those of a lower action."""
    equal = (features[:, :, None] == features[:, None]).all(axis=3)
    return np.tril(equal, -1).any(axis=2)
