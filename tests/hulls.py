"""Answers for a class whose F_h is the convex hull of `corners[h]`, from the definitions.

A member of a hull is a vector of weights on its corners, so nothing here knows of regions.
"""

import functools
import itertools

import clarabel
import numpy as np
import scipy.sparse

MARGIN = 1e-6


def _greatest(objective, equal, at_most, ball=None):
    """Of objective·x with equal·x = 1, at_most·x ≤ 0, and ‖M·x‖ ≤ r for `ball` = (M, r)."""
    size = len(objective)
    blocks, ends = [equal, at_most], [np.ones(len(equal)), np.zeros(len(at_most))]
    cones = [clarabel.ZeroConeT(len(equal)), clarabel.NonnegativeConeT(len(at_most))]
    if ball and len(ball[0]):
        blocks += [np.zeros((1, size)), ball[0]]
        ends += [[ball[1]], np.zeros(len(ball[0]))]
        cones.append(clarabel.SecondOrderConeT(1 + len(ball[0])))
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    matrix, nothing = scipy.sparse.csc_matrix(np.vstack(blocks)), _no_square(size)
    found = clarabel.DefaultSolver(
        nothing, -objective, matrix, np.concatenate(ends), cones, settings
    ).solve()
    return -found.obj_val if "Solved" in str(found.status) else -np.inf


@functools.cache
def _no_square(size):
    return scipy.sparse.csc_matrix((size, size))


def _leads(corners, pattern):
    """Entry (s, a, i) is by how much the pattern's action beats a in corner i."""
    layers = np.moveaxis(corners.astype(float), 0, -1)
    return layers[np.arange(len(pattern)), list(pattern)][:, None] - layers


def greedy_patterns(corners):
    """The choices of actions that some member plays, with ties going to the lowest."""
    count, states, actions = corners.shape
    found = []
    for pattern in itertools.product(range(actions), repeat=states):
        strict = (np.arange(actions) < np.array(pattern)[:, None]).reshape(-1, 1)
        leads = np.hstack([-_leads(corners, pattern).reshape(-1, count), strict])
        capped = np.append(-np.ones(count), 1)  # the margin is at most 1
        rows = np.vstack([leads, capped, -np.eye(count + 1)[:-1]])
        if _greatest(np.eye(count + 1)[-1], np.append(np.ones(count), 0)[None], rows) > MARGIN:
            found.append(pattern)
    return found


def distance(corners, layer):
    """The sup-norm distance from `layer` to the hull."""
    gaps = (corners - layer).astype(float).reshape(len(corners), -1).T
    rows = np.hstack([np.vstack([gaps, -gaps]), -np.ones((2 * len(gaps), 1))])
    axes = np.eye(len(corners) + 1)
    return -_greatest(-axes[-1], axes[:-1].sum(axis=0)[None], np.vstack([rows, -axes[:-1]]))


def _piece(first, second, cuts):
    """Witnesses first·x − second·y for two vectors of weights, with cuts·y ≥ 0."""
    m, n = first.shape[1], second.shape[1]
    sums = np.array([[1] * m + [0] * n, [0] * m + [1] * n], float)
    rows = np.vstack([-np.eye(m + n), np.hstack([np.zeros((len(cuts), m)), -cuts])])
    return np.hstack([first, -second]), sums, rows


def _columns(corners):
    return corners.astype(float).reshape(len(corners), -1).T


def difference_pieces(corners):
    return [_piece(_columns(corners), _columns(corners), np.zeros((0, len(corners))))]


def residual_pieces(mdp, corners, h):
    """One convex set of residuals for each greedy pattern of the next step."""
    here = _columns(corners[h]) - mdp.rewards[h].astype(float).reshape(-1, 1)
    if h + 1 == len(corners):
        return [_piece(here, np.zeros((len(here), 1)), np.zeros((0, 1)))]
    moves, following = mdp.transitions[h].astype(float).reshape(len(here), -1), corners[h + 1]
    return [
        _piece(
            here,
            moves @ following[:, np.arange(len(pattern)), pattern].astype(float).T,
            _leads(following, pattern).reshape(-1, len(following)),
        )
        for pattern in greedy_patterns(following)
    ]


def dimension_at(pieces, laws, scale):
    """The longest sequence of `laws` that is valid at this one ε′, with a margin to spare."""
    laws = np.unique(np.array(laws, float).reshape(len(laws), -1), axis=0)

    def independent(j, used):
        return any(
            _greatest(sign * laws[j] @ values, sums, rows, (laws[list(used)] @ values, scale))
            > scale + MARGIN
            for values, sums, rows in pieces
            for sign in (1, -1)
        )

    sets, length = {frozenset()}, -1
    while sets:
        length, longer = length + 1, set()
        for used, j in itertools.product(sets, range(len(laws))):
            if j not in used and used | {j} not in longer and independent(j, used):
                longer.add(used | {j})
        sets = longer
    return length
