"""The arrays of the depth-first search.

Its variables are the relaxation's θ and V. The weights z are replaced by ceilings on each V.
"""

from typing import Any, NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.relaxation import Relaxation

ANY = -1  # as an action: the state is undecided, or the row holds whichever action is greedy
DEPTH, NODES, FOUND = range(3)  # in `Work.counts`
VALUE, SETTLED = range(2)  # in `Work.bounds`


class Model(NamedTuple):
    """Maximise objective·x subject to sparse rows, row·x ≤ limit. The box's 2n rows come first."""

    objective: Any
    low: Any
    high: Any
    ends: Any  # row i has the entries from ends[i] to ends[i + 1]
    column: Any
    entry: Any
    limit: Any
    state: Any  # the state whose V a row bounds from above, or else the number of states
    action: Any  # the row holds only where this action is greedy in that state
    floor: Any  # (states, A): the row f(s, a) − V(s) ≤ 0
    root: Any  # (states, A): the actions that may be greedy
    earliness: Any  # by state: how much it is preferred for branching


class Work(NamedTuple):
    # By depth: the basis of each node on the path, and the state that it branches on
    basis: Any  # n rows, by number
    inverse: Any  # row i is column i of the inverse of the basis
    dual: Any
    x: Any
    bound: Any
    branch: Any
    waiting: Any  # (depth, A): f − V for the children that are still to come, and else −inf
    # The deepest node
    chosen: Any  # an action for each state, and one more entry
    combination: Any
    left: Any
    size: Any
    pressure: Any
    # The whole search
    counts: Any
    bounds: Any  # the best value seen, which is not proven, and a bound on every node that was left
    best_x: Any


class _Rows(NamedTuple):
    matrix: Floats
    limit: Floats
    state: Any
    action: Any


def new_model(relaxation: Relaxation, discount: float) -> Model:
    """A state is preferred for branching by the factor `discount` to one a step earlier."""
    program, root, n = relaxation.program, relaxation.root, relaxation.values[-1] + 1
    count, low, high = len(root), program.lower[:n], program.upper[:n]
    axes, owner = np.eye(n), np.full(n, count)
    owner[relaxation.values] = np.arange(count)
    f, v = relaxation.action_values[..., :n], axes[relaxation.values]
    shared = slice(relaxation.blocks.fits.start, None)
    matrix, (states, actions) = program.matrix[shared, :n], np.nonzero(root)
    two_sided = np.isfinite(program.row_lower[shared])
    blocks = [
        _Rows(axes, high, owner, ANY),
        _Rows(-axes, -low, count, ANY),
        _Rows((f - v[:, None]).reshape(-1, n), np.zeros(root.size), count, ANY),
        _Rows((v[:, None] - f)[root], np.zeros(len(states)), states, actions),
        _Rows(matrix, program.row_upper[shared], count, ANY),
        _Rows(-matrix[two_sided], -program.row_lower[shared][two_sided], count, ANY),
        _ceilings(relaxation, f, v, np.maximum(-low, high)),
    ]
    matrix = np.concatenate([block.matrix for block in blocks])
    rows, columns = np.nonzero(matrix)
    return Model(
        program.objective[:n].copy(),
        low.copy(),
        high.copy(),
        np.searchsorted(rows, np.arange(len(matrix) + 1)),
        np.ascontiguousarray(columns),
        matrix[rows, columns],
        np.concatenate([block.limit for block in blocks]),
        np.concatenate([np.full(len(block.limit), block.state) for block in blocks]),
        np.concatenate([np.full(len(block.limit), block.action) for block in blocks]),
        2 * n + np.arange(root.size).reshape(root.shape),
        root.astype(np.int64),
        discount ** np.minimum(relaxation.steps, 100.0),
    )


def _ceilings(relaxation: Relaxation, f: Floats, v: Floats, extent: Floats) -> _Rows:
    """V ≤ Σ_a p_a·f(a) + lift, for a few p in each state. The lift covers any greedy action b."""
    states = np.flatnonzero(relaxation.open.any(axis=1))
    live, layers = relaxation.open[states], relaxation.layers
    low = np.concatenate([layer.low for layer in layers])[states]
    high = np.concatenate([layer.high for layer in layers])[states]
    lead = np.concatenate([layer.lead for layer in layers])[states]
    # For a level t, V ≤ t + Σ_a max(f(a) − t, 0), and p_a is the slope of the chord of term a.
    least = low.max(axis=1, keepdims=True)
    levels = np.maximum(np.hstack([least, np.sort(high * live + least * ~live)[:, :-1]]), least)
    slopes = (high[:, None] - levels[..., None]) / np.maximum(high - low, 1e-100)[:, None]
    slopes = np.clip(slopes, 0, 1) * live[:, None]
    at_low = slopes * low[:, None]
    lifts = (1 - slopes) * high[:, None] + at_low - at_low.sum(axis=2, keepdims=True)
    # If p is a law, the leads give the lift.
    law = (np.maximum(lead * live[:, None], 0).max(axis=2) + 1e-100) * live
    law /= law.sum(axis=1, keepdims=True)
    slopes = np.concatenate([slopes, law[:, None]], axis=1)
    lifts = np.concatenate([lifts, np.einsum("sba,sa->sb", lead, law)[:, None]], axis=1)
    terms = (np.abs(f[states]) @ extent + np.abs(low) + np.abs(high)).sum(axis=1)
    rounding = 1e-15 * (live.shape[1] + 8) * terms
    limits = np.where(live[:, None], lifts, -np.inf).max(axis=2) + rounding[:, None]
    matrix = (v[states, None] - slopes @ f[states]).reshape(-1, len(extent))
    return _Rows(matrix, limits.ravel(), np.repeat(states, slopes.shape[1]), ANY)


def new_work(model: Model, value: float, bound: float) -> Work:
    """The root, at the best corner of the box. The optimum lies between `value` and `bound`."""
    n, (states, actions) = len(model.low), model.root.shape
    undecided = model.root.sum(axis=1) > 1
    depths = int(undecided.sum()) + 1
    work = Work(
        basis=np.zeros((depths, n), dtype=np.int64),
        inverse=np.empty((depths, n, n)),
        dual=np.zeros((depths, n)),
        x=np.zeros((depths, n)),
        bound=np.full(depths, bound),
        branch=np.zeros(depths, dtype=np.int64),
        waiting=np.full((depths, actions), -np.inf),
        chosen=np.append(np.where(undecided, ANY, model.root.argmax(axis=1)), ANY),
        combination=np.zeros(n),
        left=np.zeros(n),
        size=np.zeros(n),
        pressure=np.zeros(states + 1),
        counts=np.zeros(3, dtype=np.int64),
        bounds=np.array([value, -np.inf]),
        best_x=np.zeros(n),
    )
    up = model.objective >= 0
    work.basis[0], work.x[0] = np.arange(n) + n * ~up, np.where(up, model.high, model.low)
    work.inverse[0] = np.diag(np.where(up, 1.0, -1.0))
    # Each price is nudged by a different amount, or variables without one could cycle.
    nudges = 1e-10 * (1 + 0.618 * np.arange(n) % 1) / (1 + model.high - model.low)
    work.dual[0] = np.abs(model.objective) + nudges
    return work
