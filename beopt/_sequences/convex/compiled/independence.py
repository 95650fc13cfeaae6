"""Whether a point x is independent of a set with the Gram matrix Λ.

It is if some witness has gᵀΛg ≤ 1 < |x·g|. The cheap reasons are tried first.
"""

import math
from typing import Any

from beopt._runtime.tolerances import CLEAR_MARGIN, GRAM_NOISE, LEAST_SLACK
from beopt._sequences.convex.compiled.active_set import verdict_in_piece
from beopt._sequences.convex.compiled.algebra import (
    cholesky,
    dot,
    quadratic,
    solve_lower,
    solve_upper,
)
from beopt._sequences.convex.compiled.state import (
    BALL,
    DEPENDENT,
    ELLIPSOID,
    FACTOR,
    INDEPENDENT,
    KEPT_WITNESSES,
    PARTIAL,
    POINT,
    SCREENED,
    UNKNOWN,
    UNLISTED,
    UNSURE,
    WITNESS,
    WITNESSES,
    Scratch,
    Space,
)
from beopt._solvers.compiler import inlined

_MOST_SLACK = 0.05  # with more rounding than this in Λ, a test is not worth trying
_BISECTIONS = 50


@inlined
def verdict_on(space: Space, scratch: Scratch, gram: Any, mass: float, column: int) -> int:
    """`mass` is Σ‖x‖² over all points that were ever summed into `gram`, and this one."""
    x, kept = space.points[column], scratch.witnesses[column]
    rank, slack = len(x), LEAST_SLACK + GRAM_NOISE * mass
    scratch.effort[0] += 20 + 2 * rank * rank
    if space.shape == UNKNOWN or slack > _MOST_SLACK:
        return UNSURE
    if space.rules & WITNESSES:
        for k in range(KEPT_WITNESSES):
            if quadratic(gram, kept[k], rank) < 1 - CLEAR_MARGIN - slack:
                return INDEPENDENT
    verdict = UNSURE
    if space.shape == BALL or space.rules & ELLIPSOID:
        verdict = _in_ball(scratch, gram, x, column, slack, space.shape == BALL)
    if space.shape != BALL and verdict != DEPENDENT:
        verdict = _in_pieces(space, scratch, gram, x, slack)
    if verdict == INDEPENDENT:
        for i in range(rank):
            for k in range(KEPT_WITNESSES - 1, 0, -1):
                kept[k, i] = kept[k - 1, i]
            kept[0, i] = scratch.vectors[WITNESS, i]
    return verdict


@inlined
def _in_ball(scratch: Scratch, gram: Any, x: Any, column: int, slack: float, whole: bool) -> int:
    """For any c > 0, a witness has gᵀ(Λ + cI)g ≤ 1 + c, and so (x·g)² ≤ (1 + c)·xᵀ(Λ + cI)⁻¹x.

    The direction (Λ + cI)⁻¹x attains this at the c where its load equals its squared length. That
    c is found by bisection, if the witnesses are the `whole` ball. Otherwise one c is tried.
    """
    rank, factor = len(x), scratch.matrices[FACTOR]
    half, direction = scratch.vectors[POINT], scratch.vectors[WITNESS]
    ridge, low, high = max(scratch.ridges[column], 4 * slack), 0.0, math.inf
    for _ in range(_BISECTIONS):
        scratch.effort[0] += 30 + rank * rank * (rank // 4 + 4)
        if ridge < slack or not cholesky(factor, gram, ridge, rank):
            break
        solve_lower(factor, x, half, rank)
        value = dot(half, half, rank)
        if (1 + ridge + slack) * value < 1 - slack:
            return DEPENDENT
        if not whole:
            break
        solve_upper(factor, half, direction, rank)
        square = dot(direction, direction, rank)
        load, stretch = value - ridge * square, (1 + CLEAR_MARGIN + slack) / value
        if stretch * stretch * max(square, load + slack * square) < 1 - CLEAR_MARGIN:
            for i in range(rank):
                direction[i] *= stretch
            return INDEPENDENT
        if square > load:
            low, ridge = ridge, min(ridge * 6, math.sqrt(ridge * high))
        else:
            high, ridge = ridge, max(ridge / 6, math.sqrt(ridge * low))
        scratch.ridges[column] = min(max(ridge, 0.01), 100.0)
    return UNSURE


@inlined
def _in_pieces(space: Space, scratch: Scratch, gram: Any, x: Any, slack: float) -> int:
    verdict = DEPENDENT
    for piece in range(len(space.layout)):
        found = verdict_in_piece(space, scratch, piece, gram, x, slack)
        if piece == 0 and space.shape >= SCREENED:  # the hull can refute, but holds no witness
            if found == DEPENDENT:
                return DEPENDENT
        elif found == INDEPENDENT:
            return INDEPENDENT
        else:
            verdict = max(verdict, found)
    return UNLISTED if space.shape == PARTIAL else verdict
