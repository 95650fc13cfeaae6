"""The excess loss of Q* along a run of GOLF, which is what β must cover.

Under Q* each target is Q*(s, a) plus a noise e. The noises are found in rationals, so no two
large losses are ever subtracted in floats.
"""

from collections.abc import Sequence

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.pacing import chunks
from beopt._learners.sampler import Transition
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import Structure
from beopt._optimism.span import span_of


def optimal_excess(rivals: Structure, optimal_q: Exact, data: Sequence[Transition]) -> Floats:
    """The greatest excess over the steps, after each episode. `data` has H transitions for each.

    The infimum is over the layers of `rivals` if it is listed, and else over its span.
    """
    horizon = len(optimal_q)
    worst = np.zeros(len(data) // horizon)
    for h in range(horizon if len(worst) else 0):
        pairs, noises = _noises(optimal_q, h, data[h::horizon])
        if isinstance(rivals, Listed):
            excess = _against_layers(rivals.layers[h] - optimal_q[h], pairs, noises)
        else:
            assert isinstance(rivals, Parametric)
            excess = _against_span(rivals, h, pairs, noises)
        worst = np.maximum(worst, excess)
    return worst


def _noises(q: Exact, h: int, seen: Sequence[Transition]) -> tuple[Indices, Floats]:
    _, states, actions = q.shape
    values = q[h + 1].max(axis=1) if h + 1 < len(q) else arrays.zeros(states)
    # The sampler hands out one object for each outcome, and an id is quicker than a hash.
    _, first, outcome = np.unique(list(map(id, seen)), return_index=True, return_inverse=True)
    outcomes = [seen[i] for i in first]
    pairs = np.array([s * actions + a for _, s, a, _, _ in outcomes])
    noises = arrays.floats([r + values[t] - q[h, s, a] for _, s, a, r, t in outcomes])
    return pairs[outcome], noises[outcome]


def _against_layers(offsets: Exact, pairs: Indices, noises: Floats) -> Floats:
    """The layer Q* + δ gains e² − (e − δ)² on a transition."""
    by_pair = arrays.floats(offsets).reshape(len(offsets), -1).T
    gained, best = np.zeros(len(offsets)), []
    for part in chunks(len(pairs), len(offsets)):
        delta = by_pair[pairs[part]]
        running = gained + np.cumsum(delta * (2 * noises[part, None] - delta), axis=0)
        gained = running[-1]
        best.append(running.max(axis=1))
    return np.concatenate(best)


def _against_span(functions: Parametric, h: int, pairs: Indices, noises: Floats) -> Floats:
    """The squared length of the mean noises' projection on the span, weighted by the counts."""
    size = functions.shape[1] * functions.shape[2]
    counts, sums, excess = np.zeros(size), np.zeros(size), np.zeros(len(pairs))
    tabular = functions.entry_box(h) is not None
    for k, (pair, noise) in enumerate(zip(pairs.tolist(), noises.tolist())):
        counts[pair] += 1
        sums[pair] += noise
        if counts[pair] == 1:
            visited = np.flatnonzero(counts)
            span = span_of(functions, h, visited)
        roots, means = np.sqrt(counts[visited]), sums[visited] / counts[visited]
        projection = roots * means if tabular else span.rows(roots) @ means
        excess[k] = projection @ projection
    return excess
