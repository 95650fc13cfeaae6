"""Exact refutations, for the ties that floats cannot decide.

A witness shows independence at the scale s if its mean under the target exceeds s, and its means m
under the earlier distributions have ‖m‖ ≤ s. That implies w·m ≤ ‖w‖·s for any vector w. With a few
such rows in place of the norm, and a few tangents in place of each ball, the question is a linear
program that can be solved in integers. If it has no solution, the target is dependent.

At a tie the program must be tight, so w must point exactly along m. The candidates for w come
from the simple fractions next to the solver's point. A poor candidate proves nothing false.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO, sqrt_above
from beopt._sequences.convex.pieces import Piece, identity
from beopt._sequences.convex.window import Window

_DENOMINATORS = (12, 200, 10_000)
_MOST_VARIABLES = 40  # beyond this the simplex method in integers is too slow


def snapped(values: Floats) -> Iterator[Exact]:
    """Simple fractions next to `values`, the simplest first."""
    for most in _DENOMINATORS:
        yield arrays.objects(Fraction(x).limit_denominator(most) for x in values.tolist())


def exactly_dependent(
    piece: Piece, earlier: Exact, target: Exact, window: Window, near: Floats
) -> bool:
    """Whether no witness in the piece has a mean under `target` that shows independence.

    `earlier` and `target` act on vectors. `near` is the point at which the solver found a tie.
    """
    rows = linalg.product(np.vstack([earlier, target]), piece.expand)
    if piece.support(rows[-1:])[0] <= window.low:
        return True
    rows = _with_fixed_variables_folded(piece, rows)
    earlier, target = rows[:-1], rows[-1]
    weights = target.dot(linalg.pseudo_inverse(earlier)) if len(earlier) else arrays.zeros(0)
    if weights.dot(weights) <= 1 and (weights.dot(earlier) == target).all():
        return True
    if len(target) > _MOST_VARIABLES:
        return False
    point = np.append(near[: len(target) - 1], 1)
    directions = [weights, *identity(len(earlier)), *_normals(earlier, point)]
    loads = [np.append(-w.dot(earlier), [_length(w)]) for w in directions if w.any()]
    return not _solvable(_walls(piece, point), loads, target, window)


def _with_fixed_variables_folded(piece: Piece, rows: Exact) -> Exact:
    low, high = piece.bounds
    fixed = np.flatnonzero(low == high)
    rows[:, -1] += rows[:, fixed].dot(low[fixed])
    rows[:, fixed] = ZERO
    return rows


def _length(vector: Exact) -> Fraction:
    return sqrt_above(Fraction(vector.dot(vector)))


def _normals(matrix: Exact, point: Floats) -> Iterator[Exact]:
    """Guesses at the exact direction of matrix·point."""
    image = arrays.floats(matrix) @ point
    if image.any():
        yield from (matrix.dot(guess) for guess in snapped(point))
        yield from snapped(image / np.abs(image).max())


def _walls(piece: Piece, point: Floats) -> Exact:
    """Rows that are non-negative at (x, 1) for every x in the piece."""
    low, high = piece.bounds
    axes, constant = identity(len(low)), identity(len(point))[-1]
    tangents = [
        _length(normal) * constant - normal.dot(ball)
        for ball in piece.balls
        for normal in _normals(ball, point)
    ]
    sides = np.column_stack([axes, -low]), np.column_stack([-axes, high])
    return np.vstack([*sides, -piece.rows, *tangents])


def _solvable(walls: Exact, loads: list[Exact], target: Exact, window: Window) -> bool:
    """The rows act on (x, 1, s). A positive multiple of that vector is as good, so it is a cone."""
    one, scale = identity(len(target) + 1)[-2:]
    strict = [one, np.append(target, [-ONE])]
    weak = [np.column_stack([walls, arrays.zeros(len(walls))]), *loads, scale - window.low * one]
    (strict if window.low < window.high else weak).append(window.high * one - scale)
    return linalg.cone_point(np.vstack(strict), np.vstack(weak)) is not None
