"""Whether a point x is independent of a set with the Gram matrix Λ.

It is if some witness has gᵀΛg ≤ 1 < |x·g|. The cheap reasons are tried first.
"""

import math
from typing import Any

from beopt._runtime.tolerances import CLEAR_MARGIN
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
    POINT,
    UNSURE,
    WITNESS,
    WITNESSES,
    Scratch,
    Space,
)
from beopt._solvers.compiler import inlined

_BISECTIONS = 50


@inlined
def quick_verdict(space: Space, scratch: Scratch, gram: Any, column: int, slack: float) -> int:
    """By the witnesses that are kept, and then by the ball. `slack` bounds the rounding in Λ."""
    x, kept = space.points[column], scratch.witnesses[column]
    if space.rules & WITNESSES:
        for k in range(KEPT_WITNESSES):
            if quadratic(gram, kept[k], len(x)) < 1 - CLEAR_MARGIN - slack:
                return INDEPENDENT
    if space.shape != BALL and not space.rules & ELLIPSOID:
        return UNSURE
    verdict = _in_ball(scratch, gram, x, column, slack, space.shape == BALL)
    if verdict == INDEPENDENT:
        keep_witness(scratch, column)
    return verdict


@inlined
def keep_witness(scratch: Scratch, column: int) -> None:
    """Put the witness that was just found in the place of the oldest."""
    kept = scratch.witnesses[column]
    for i in range(kept.shape[1]):
        for k in range(KEPT_WITNESSES - 1, 0, -1):
            kept[k, i] = kept[k - 1, i]
        kept[0, i] = scratch.vectors[WITNESS, i]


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
