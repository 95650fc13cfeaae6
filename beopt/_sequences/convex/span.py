"""Coordinates in the span of the distributions, in which every witness has length at most 1.

A linear MDP has a span of d dimensions, however many states it has. The unit ball stands for an
ellipsoid around the witnesses, and the tighter that is, the sharper are the bounds built on it.
"""

import itertools
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats

_RANK_NOISE = 1e-13  # a direction that no distribution has this share of is rounding
_NEGLIGIBLE = 1e-6  # of the scale: the most that such a direction may add to a mean
_ROUNDS = 30
_MOST_CORNER_BITS = 13


class Span(NamedTuple):
    """A distribution's point is row·`to_points`, and a witness is `to_witness`·vector."""

    to_points: Floats
    to_witness: Floats


def span_of(rows: Floats, extent: Floats, ball: int) -> Span:
    """`rows` act on vectors that lie within ±`extent`, and whose last entry is 1.

    The first `ball` entries of every vector have length at most 1.
    """
    sized = rows * extent
    used = np.count_nonzero(sized, axis=0) > 0
    lengths = np.linalg.norm(sized, axis=1, keepdims=True)
    if _RANK_NOISE * lengths.max() > _NEGLIGIBLE:
        basis = np.eye(len(extent))[used]
    else:
        directions = np.linalg.qr(sized / np.where(lengths > 0, lengths, 1), mode="r")
        _, singular, axes = np.linalg.svd(directions, full_matrices=False)
        basis = axes[: max(1, int((singular > _RANK_NOISE).sum()))] * used
    inside = np.divide(1, extent, out=np.zeros(len(extent)), where=used)
    # With weights w on the blocks that sum to 1, √w·(vector / extent) has length at most 1.
    roots = np.sqrt(_block_weights(basis, ball))
    outer = np.divide(1, roots, out=np.zeros(len(roots)), where=roots > 0)
    axes = np.linalg.qr((basis * outer).T)[0]
    span = Span((extent * outer)[:, None] * axes, axes.T * (roots * inside))
    if not ball and (moving := np.flatnonzero(used[:-1])).size <= _MOST_CORNER_BITS:
        corners = np.tile(extent, (2 ** len(moving), 1))
        corners[:, moving] *= list(itertools.product((-1, 1), repeat=len(moving)))
        return _tightened(span, corners @ span.to_witness.T)
    return span


def _block_weights(basis: Floats, ball: int) -> Floats:
    """Weights that make the ellipsoid's volume small, by a fixed-point iteration.

    The ball is one block, and every other entry is a block of its own.
    """
    blocks = np.maximum(np.arange(basis.shape[1]) - max(ball - 1, 0), 0)
    used = np.bincount(blocks, basis.any(axis=0)) > 0
    weights = used / max(1, used.sum())
    for _ in range(_ROUNDS if used.sum() > 1 and len(basis) < 100 else 0):
        axes = np.linalg.qr((basis / np.sqrt(np.where(used, weights, 1))[blocks]).T)[0]
        weights = used * (np.sqrt(weights * np.bincount(blocks, (axes**2).sum(axis=1))) + 1e-4)
        weights /= weights.sum()
    return weights[blocks]


def _tightened(span: Span, corners: Floats) -> Span:
    """Nearly the least ellipsoid about 0 around the corners, by Titterington's iteration."""
    weights, rank = np.full(len(corners), 1 / len(corners)), corners.shape[1]
    for _ in range(_ROUNDS):
        moments = (corners.T * weights) @ corners + 1e-6 * np.eye(rank)
        root = np.linalg.cholesky(moments)
        squares = ((corners @ np.linalg.inv(root).T) ** 2).sum(axis=1)
        weights *= squares**1.5 + 1e-300
        weights /= weights.sum()
    root *= np.sqrt(squares.max()) * (1 + 1e-10)
    if not 0 < np.linalg.det(root) < 1:
        return span
    return Span(span.to_points @ root, np.linalg.solve(root, span.to_witness).astype(float))
