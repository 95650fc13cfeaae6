"""Bounds on one step's values, passed backward through its constraints.

They give the big-M values of the pattern search, and rule actions out.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._exact.pacing import paced
from beopt._model.classes.parametric import Parametric
from beopt._optimism.domain import Domain, domain_of
from beopt._optimism.fit import Fit

_FAR_NARROWER = 100


@dataclass(eq=False)
class Layer:
    """One step, cut down to the pairs and states on which the objective or a fit depends.

    The fits are stacked: on_theta·θ − on_values·V − offset, with V over the next layer's states.
    `low[s, a]` and `high[s, a]` bound f(s, a), `lead[s, b, a]` bounds f(s, b) − f(s, a), and
    `allowed[s, a]` says whether a may be greedy.
    Fit i has the rows from `ends[i]` to `ends[i + 1]`. `theta_low` and `theta_high` bound θ.
    """

    pairs: Indices
    states: Indices
    domain: Domain
    features: Floats  # (states, A, parameters)
    fits: list[Fit]
    on_theta: Floats
    on_values: Floats
    offset: Floats
    ends: Indices
    radii: Floats
    theta_sizes: Floats  # how far each parameter must move to move some value by about 1
    theta_low: Floats
    theta_high: Floats
    low: Floats = field(init=False)
    high: Floats = field(init=False)
    lead: Floats = field(init=False)
    allowed: np.ndarray = field(init=False)
    empty: bool = False  # proven: some value's upper bound is below its lower bound

    @cached_property
    def weights(self) -> Floats:
        return np.concatenate([np.zeros(0), *(fit.weights for fit in self.fits)])

    def norms(self, rows: Floats) -> Floats:
        """The 2-norm of each fit's rows, along the last axis."""
        return np.hypot.reduceat(np.abs(rows), self.ends[:-1], axis=-1)

    def by_row(self, by_fit: np.ndarray) -> np.ndarray:
        return np.repeat(by_fit, np.diff(self.ends))

    @property
    def value_low(self) -> Floats:
        return self.low.max(axis=1)

    @property
    def value_high(self) -> Floats:
        return np.maximum(self.high.max(axis=1), self.value_low)

    def inherit(self, earlier: "Layer") -> None:
        own = np.searchsorted(self.states, earlier.states)
        self.lead[own] = np.minimum(self.lead[own], earlier.lead)
        self.low[own] = np.maximum(self.low[own], earlier.low)
        self.high[own] = np.minimum(self.high[own], earlier.high)
        self.allowed &= (self.lead >= 0).all(axis=2)


def layers_of(functions: Parametric, fits: Sequence[Fit], firsts: Sequence[Indices]) -> list[Layer]:
    """`firsts[h]` are states that must be kept at step h, such as those of the start."""
    horizon, _, actions = functions.shape
    by_step: list[list[Fit]] = [[] for _ in range(horizon + 1)]
    for fit in fits:
        by_step[fit.step].append(fit)
    layers: list[Layer] = []
    for h in paced(reversed(range(horizon))):
        states = np.unique(np.concatenate([firsts[h], *(f.successors for f in by_step[h - 1])]))
        own = states[:, None] * actions + np.arange(actions)
        pairs = np.unique(np.concatenate([own.ravel(), *(fit.pairs for fit in by_step[h])]))
        following = layers[-1] if layers else None
        layers.append(_layer(functions, h, by_step[h], pairs, states, following))
    return layers[::-1]


def _layer(
    functions: Parametric,
    h: int,
    fits: list[Fit],
    pairs: Indices,
    states: Indices,
    following: Layer | None,
) -> Layer:
    actions = functions.shape[2]
    design = functions.design_on(h, pairs)
    features = design[np.searchsorted(pairs, states[:, None] * actions + np.arange(actions))]
    successors = following.states if following else np.zeros(0, dtype=np.int64)
    ends = np.cumsum([0, *(len(fit.offset) for fit in fits)])
    on_pairs, on_values = np.zeros((ends[-1], len(pairs))), np.zeros((ends[-1], len(successors)))
    for fit, start, end in zip(fits, ends, ends[1:]):
        on_pairs[start:end, np.searchsorted(pairs, fit.pairs)] = fit.on_pairs
        on_values[start:end, np.searchsorted(successors, fit.successors)] = fit.on_successors
    on_theta = on_pairs @ design
    offset = np.concatenate([np.zeros(0), *(fit.offset for fit in fits)])
    radii, largest = np.array([fit.radius for fit in fits]), np.abs(design).max(axis=0, initial=0)
    sizes = 2.0 ** np.floor(-np.log2(np.where(largest > 1e-200, largest, 1)))
    domain = domain_of(functions.region_on(h, pairs))
    low, high = domain.low.copy(), domain.high.copy()
    sizes = np.minimum(sizes, np.maximum(high - low, 1))
    layer = Layer(
        pairs,
        states,
        domain,
        features,
        fits,
        on_theta,
        on_values,
        offset,
        ends,
        radii,
        sizes,
        low,
        high,
    )
    greatest = _bounder(layer, following)
    _narrow_parameters(layer, greatest)
    layer.lead = greatest(features[:, :, None] - features[:, None])
    layer.allowed = (layer.lead >= 0).all(axis=2) & ~_repeats(features)
    if functions.entry_box(h) is not None:
        # An entry that no fit mentions can be raised to V, if no other entry of its state has a
        # higher bound. So it is greedy at no loss.
        tops = features @ domain.high
        free = ~(features @ on_theta.any(axis=0)).astype(bool)
        free &= tops == tops.max(axis=1, keepdims=True)
        spare = free.any(axis=1)
        layer.allowed[spare] = np.eye(actions, dtype=bool)[free[spare].argmax(axis=1)]
    layer.low, layer.high = -greatest(-features), greatest(features)
    layer.empty = bool((greatest(design) + greatest(-design) < 0).any())
    return layer


def _bounder(layer: Layer, following: Layer | None) -> Callable[[Floats], Floats]:
    """A function that bounds w·θ over the members, for each w along the last axis."""
    inverse = balanced_inverse(layer.on_theta)
    least, most = (following.value_low, following.value_high) if following else np.zeros((2, 0))
    targets = np.abs(layer.offset) + np.abs(layer.on_values) @ np.maximum(-least, most)
    rounding = 2e-16 * (sum(layer.on_theta.shape) + len(most) + 8)

    def greatest(directions: Floats) -> Floats:
        low, high = layer.theta_low, layer.theta_high
        extent = np.maximum(-low, high)

        def in_class(w: Floats) -> Floats:
            return layer.domain.greatest(w, low, high, rounding)

        if not layer.fits:
            return in_class(directions)
        # w = y·on_theta + rest, for any y: the fits bound one part and the class the other.
        y = directions @ inverse
        pull, spent = y @ layer.on_values, layer.norms(y) @ layer.radii
        through = in_class(directions - y @ layer.on_theta) + y @ layer.offset + spent
        through += np.maximum(pull * least, pull * most).sum(axis=-1)
        terms = np.abs(y) @ (targets + np.abs(layer.on_theta) @ extent) + spent
        return np.fmin(in_class(directions), through + rounding * terms)

    return greatest


def _narrow_parameters(layer: Layer, greatest: Callable[[Floats], Floats]) -> None:
    """Replace a box far wider than the fits allow, since rounding errors grow with its width."""
    sizes = layer.theta_sizes
    while (layer.theta_high - layer.theta_low > _FAR_NARROWER**2 * sizes).any():
        axes = np.eye(len(sizes))
        low = np.clip(-greatest(-axes) - sizes, layer.theta_low, layer.theta_high)
        high = np.clip(greatest(axes) + sizes, low, layer.theta_high)
        gain = (high - low) * _FAR_NARROWER < layer.theta_high - layer.theta_low
        if not gain.any():
            return
        layer.theta_low[gain], layer.theta_high[gain] = low[gain], high[gain]


def balanced_inverse(matrix: Floats) -> Floats:
    """A pseudo-inverse, taken after the rows and columns are brought to one size."""
    if not matrix.size:
        return matrix.T
    rows = np.abs(matrix).max(axis=1, keepdims=True)
    rows[rows < 1e-150] = np.inf
    columns = np.abs(matrix / rows).max(axis=0, keepdims=True)
    columns[columns < 1e-150] = np.inf
    return np.linalg.pinv(matrix / rows / columns, rcond=1e-9) / columns.T / rows.T


def _repeats(features: Floats) -> np.ndarray:
    """The actions whose features equal those of a lower action."""
    equal = (features[:, :, None] == features[:, None]).all(axis=3)
    return np.tril(equal, -1).any(axis=2)
