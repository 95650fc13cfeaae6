"""The arrays of the cutting-plane search.

Its only variables are the parameters, x = (θ_0, …, θ_{H−1}). The states whose value matters are
numbered step by step. The fit of step h is ‖on_theta[h]·θ_h − Σ_s V(s)·on_value[s] − offset[h]‖
≤ radius[h], over the states s of step h + 1. It is padded with zeros to d rows.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._model.classes.parametric import Parametric
from beopt._optimism.domain import Domain
from beopt._optimism.fit import Fit

# How far inside a fit to aim, in units, so that a point that nearly meets the aim is a member.
_MARGIN = 4e-9


class Model(NamedTuple):
    first_state: Any  # by step, for steps 0..H + 1
    features: Any  # (states, A, d)
    start: Any  # the law of the states of step 0
    on_theta: Any
    on_value: Any
    offset: Any
    radius: Any
    weight: Any  # (H, d): how far a row of a fit moves when every value moves by 1
    margin: Any  # (H, d): how far inside each row to aim
    noise: Any  # (H, d): a bound on the rounding in a cut, for each unit of a row in it
    value_noise: Any  # by step: the same for a value, or for a difference of two
    low: Any  # the box of x
    high: Any
    row_step: Any  # the regions' inequalities, row·θ ≤ limit
    row: Any
    row_limit: Any
    ball_step: Any  # the regions' balls, ‖ball·θ + ball_offset‖ ≤ ball_radius
    ball: Any
    ball_offset: Any
    ball_radius: Any
    ball_noise: Any


class Work(NamedTuple):
    # The node. Everything below it is derived from `lead`.
    lead: Any  # (states, A, A): lead[s, b, a] ≥ f(s, b) − f(s, a) for every member in the node
    live: Any  # (states, A): V(s) is the maximum over the actions marked 1
    share: Any  # (states, A): the ceiling of V(s) is Σ_a share·f(s, a) + lift
    lift: Any
    slope: Any  # (states, d): the ceiling's gradient
    # The linear program: its objective, and the n rows of its basis, basis·x ≤ limit.
    objective: Any
    basis: Any
    limit: Any
    aim: Any  # the limit that x is made to meet, which may be a little lower
    inverse: Any  # row i is column i of the inverse of the basis
    dual: Any
    x: Any
    # The next cut, and the same written as a combination of the basis
    cut: Any
    cut_ends: Any  # its limit and its aim
    combination: Any
    # The functions at x
    f: Any
    greedy: Any
    ceiling: Any
    chosen: Any  # a value between V and its ceiling
    normal: Any  # (H, d): the direction of each fit's error
    image: Any
    pivots: Any
    seen: Any  # like `lead`: the greatest differences at the optima of earlier programs


def states_that_matter(fits: Sequence[Fit], start: Floats, horizon: int) -> list[Indices]:
    states = [np.flatnonzero(start), *[np.zeros(0, dtype=np.int64)] * horizon]
    for fit in fits:
        states[fit.step + 1] = fit.successors
    return states


def new_model(
    functions: Parametric,
    fits: Sequence[Fit],
    start: Floats,
    domains: Sequence[Domain],
    box: tuple[Floats, Floats],
) -> Model:
    """There is at most one fit for each step. `box` bounds θ, with shape (H, d)."""
    (horizon, _, actions), d = functions.shape, functions.width
    states = states_that_matter(fits, start, horizon)
    first = np.cumsum([0, *map(len, states)])
    features, on_value = np.empty((first[-1], actions, d)), np.zeros((first[-1], d))
    for h in range(horizon):
        pairs = states[h][:, None] * actions + np.arange(actions)
        features[first[h] : first[h + 1]] = functions.design_on(h, pairs)
    extent = np.maximum(-box[0], box[1])
    # No feature is above 1. A ceiling adds a lead, which is a difference of two values.
    largest = np.append(3 * extent.sum(axis=1), 0)
    on_theta, radius = np.zeros((horizon, d, d)), np.ones(horizon)
    offset, weight, terms = np.zeros((3, horizon, d))
    for fit in fits:
        h, rows = fit.step, slice(len(fit.offset))
        on_theta[h, rows] = fit.on_pairs @ functions.design_on(h, fit.pairs)
        on_value[first[h + 1] : first[h + 2], rows] = fit.on_successors.T
        offset[h, rows], weight[h, rows], radius[h] = fit.offset, fit.weights, fit.radius
        terms[h] = weight[h] * (largest[h] + largest[h + 1]) + np.abs(offset[h]) + fit.radius
    rounding = 2.3e-16 * (max(map(len, states)) + actions + 2 * d + 8)
    return Model(
        first,
        features,
        start[states[0]],
        on_theta,
        on_value,
        offset,
        radius,
        weight,
        _MARGIN * weight,
        rounding * terms,
        rounding * largest,
        box[0].ravel(),
        box[1].ravel(),
        *_rows(domains),
        *_balls(domains, extent, rounding),
    )


def _rows(domains: Sequence[Domain]) -> tuple[Indices, Floats, Floats]:
    steps = np.repeat(np.arange(len(domains)), [len(domain.rows) for domain in domains])
    rows = np.concatenate([domain.rows for domain in domains])
    return steps, rows, np.concatenate([domain.limits for domain in domains])


def _balls(domains: Sequence[Domain], extent: Floats, rounding: float) -> tuple[Any, ...]:
    balls = [(h, ball) for h, domain in enumerate(domains) for ball in domain.balls]
    height = max((len(ball.offset) for _, ball in balls), default=0)
    matrices = np.zeros((len(balls), height, extent.shape[1]))
    offsets, (radii, noise) = np.zeros(matrices.shape[:2]), np.zeros((2, len(balls)))
    for i, (h, (matrix, offset, radius)) in enumerate(balls):
        matrices[i, : len(offset)], offsets[i, : len(offset)], radii[i] = matrix, offset, radius
        terms = (np.abs(matrix) @ extent[h] + np.abs(offset)).sum() + radius
        noise[i] = (rounding + 2.3e-16 * height) * terms
    return np.array([h for h, _ in balls], dtype=np.int64), matrices, offsets, radii, noise


def new_work(model: Model) -> Work:
    """The root node, whose leads come from the box alone."""
    (states, actions, d), n = model.features.shape, len(model.low)
    steps = np.repeat(np.arange(len(model.radius) + 1), np.diff(model.first_state))
    low, high = (end.reshape(-1, 1, 1, d)[steps] for end in (model.low, model.high))
    differences = model.features[:, :, None] - model.features[:, None]
    lead = np.maximum(differences * low, differences * high).sum(axis=3)
    lead += model.value_noise[steps, None, None] * differences.any(axis=3)
    return Work(
        lead=np.ascontiguousarray(lead),
        live=np.ones((states, actions), dtype=np.int64),
        share=np.zeros((states, actions)),
        lift=np.zeros(states),
        slope=np.zeros((states, d)),
        objective=np.zeros(n),
        basis=np.zeros((n, n)),
        limit=np.zeros(n),
        aim=np.zeros(n),
        inverse=np.zeros((n, n)),
        dual=np.zeros(n),
        x=np.zeros(n),
        cut=np.zeros(n),
        cut_ends=np.zeros(2),
        combination=np.zeros(n),
        f=np.zeros((states, actions)),
        greedy=np.zeros(states, dtype=np.int64),
        ceiling=np.zeros(states),
        chosen=np.zeros(states),
        normal=np.zeros(model.offset.shape),
        image=np.zeros(model.ball.shape[1]),
        seen=np.zeros(lead.shape),
        pivots=np.zeros(1, dtype=np.int64),
    )
