"""Independence within one piece, by the dual active-set method of Goldfarb and Idnani.

It minimises the load gᵀΛg over the piece, subject to x·g ≥ 1. It starts at y = 0 and adds one
violated constraint at a time, so the load only grows. If it passes 1, the multipliers certify
dependence. If no constraint is violated before that, g is a witness. A cone enters through its
tangent planes. Either outcome is checked afresh, so rounding on the way can only cause UNSURE.

With the Hessian LLᵀ, the method runs in the coordinates w = Lᵀy, where the load is ‖w‖².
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
    weighted,
)
from beopt._sequences.convex.compiled.state import (
    BASIS,
    DEPENDENT,
    DUAL,
    FACTOR,
    FIRST_CONE,
    FIRST_ROW,
    GOAL,
    HESSIAN,
    IMAGE,
    INDEPENDENT,
    LAST_CONE,
    LAST_ROW,
    LIMIT,
    NORMALS,
    PARTIAL,
    POINT,
    SCREENED,
    SHIFT,
    SOLUTION,
    STEP,
    TRIANGLE,
    UNLISTED,
    UNSURE,
    WIDTH,
    WITNESS,
    Scratch,
    Space,
)
from beopt._solvers.compiler import inlined

_SATISFIED = 1e-3 * CLEAR_MARGIN  # a constraint of unit size may be missed by this much
_RIDGE = 0.2 * CLEAR_MARGIN  # with less, rounding seems to break the equations of a flat polytope


@inlined
def in_pieces(space: Space, scratch: Scratch, gram: Any, x: Any, slack: float) -> int:
    """Each piece, with each sign of x. If it is independent, the witness is left in the scratch."""
    verdict, hull, goal = DEPENDENT, space.shape >= SCREENED, scratch.vectors[GOAL]
    for attempt in range(len(space.layout) * space.signs):
        piece, mirrored = attempt // space.signs, attempt % space.signs
        width, to_span = space.layout[piece, WIDTH], space.maps[piece]
        if hull and attempt == space.signs:  # the hull can refute, but holds no witness
            if verdict == DEPENDENT:
                return DEPENDENT
            verdict = DEPENDENT
        if not (mirrored or _factorise(scratch, to_span, gram, width, slack + _RIDGE)):
            return UNSURE
        for i in range(width):
            goal[i] = (1 - 2 * mirrored) * dot(x, to_span[i], len(x))
        found = _least_load(space, scratch, piece, slack)
        if found == INDEPENDENT and (piece > 0 or not hull):
            for a in range(len(x)):
                scratch.vectors[WITNESS, a] = weighted(scratch.vectors[SOLUTION], to_span, a, width)
            return INDEPENDENT
        if found != DEPENDENT:
            verdict = UNSURE
    return UNLISTED if space.shape == PARTIAL else verdict


@inlined
def _factorise(scratch: Scratch, to_span: Any, gram: Any, width: int, ridge: float) -> bool:
    """The load's Hessian in y. It may be flat in some directions, so a ridge picks a minimiser."""
    hessian, column, rank = scratch.matrices[HESSIAN], scratch.vectors[STEP], len(gram)
    scratch.effort[0] += width * (rank + width) * (rank + 4)
    for i in range(width):
        for a in range(rank):
            column[a] = dot(gram[a], to_span[i], rank)
        for j in range(i + 1):
            hessian[i, j] = hessian[j, i] = dot(column, to_span[j], rank)
    return cholesky(scratch.matrices[FACTOR], hessian, ridge, width)


@inlined
def _least_load(space: Space, scratch: Scratch, piece: int, slack: float) -> int:
    """Tangents that cut into a cone by `inset` reach its inside in few steps, if there is room.

    If there is not, the method starts again with a smaller inset.
    """
    layout, vectors = space.layout[piece], scratch.vectors
    width, y, w, active = layout[WIDTH], vectors[SOLUTION], vectors[POINT], 0
    inset = 1e-2 if layout[LAST_CONE] > layout[FIRST_CONE] else 0.0
    for _ in range(100 + 40 * width):
        scratch.effort[0] += 60 + 8 * width * width
        if active == 0:
            for i in range(width):
                y[i] = w[i] = 0.0
        violation = _most_violated(space, scratch, piece, active, slack, inset)
        if violation == 0:
            rounding = slack * (1 + dot(y, y, width))
            load = quadratic(scratch.matrices[HESSIAN], y, width)
            if load + rounding < 1 - CLEAR_MARGIN:
                return INDEPENDENT
            satisfied = False
        else:
            active, satisfied = _enforce(scratch, active, width, violation)
            solve_upper(scratch.matrices[FACTOR], w, y, width)
        overloaded = not satisfied or dot(w, w, width) > 1
        if overloaded and _refutes(space, scratch, piece, active, slack):
            return DEPENDENT
        if not satisfied:
            if inset < CLEAR_MARGIN:
                break
            active, inset = 0, inset * 3e-3
    return UNSURE


@inlined
def _most_violated(
    space: Space, scratch: Scratch, piece: int, active: int, slack: float, inset: float
) -> float:
    """Its violation, or 0. It is stored at place `active` as normal·y ≤ limit.

    The violation is of a slightly stricter constraint than the one stored, which must be true.
    """
    layout, rows, box = space.layout[piece], space.rows, space.boxes[piece]
    width, y, goal = layout[WIDTH], scratch.vectors[SOLUTION], scratch.vectors[GOAL]
    normal, limits = scratch.matrices[NORMALS, active], scratch.vectors[LIMIT]
    shortfall = 1 + 2 * (CLEAR_MARGIN + slack) - dot(goal, y, width)
    if shortfall > CLEAR_MARGIN:
        for i in range(width):
            normal[i] = -goal[i]
        limits[active] = slack - 1
        return shortfall
    worst, bound, row = _SATISFIED, -1, -1
    for i in range(width):
        excess = max(y[i] - box[1, i], box[0, i] - y[i])
        if excess > worst:
            worst, bound = excess, i
    for k in range(layout[FIRST_ROW], layout[LAST_ROW]):
        excess = dot(rows[k], y, width) + rows[k, width]
        if excess > worst:
            worst, row = excess, k
    if row >= 0:
        for i in range(width):
            normal[i] = rows[row, i]
        limits[active] = -rows[row, width]
        return worst
    if bound >= 0:
        for i in range(width):
            normal[i] = 0.0
        above = y[bound] > box[1, bound]
        normal[bound] = 1.0 if above else -1.0
        limits[active] = box[1, bound] if above else -box[0, bound]
        return worst
    for cone in range(layout[FIRST_CONE], layout[LAST_CONE]):
        first, square = space.cones[cone, 0], 0.0
        for i in range(width + 1):
            normal[i] = 0.0
        for k in range(first + 1, space.cones[cone, 1]):
            entry = dot(rows[k], y, width) + rows[k, width]
            square += entry * entry
            for i in range(width + 1):
                normal[i] += entry * rows[k, i]
        length, radius = math.sqrt(square), dot(rows[first], y, width) + rows[first, width]
        if length > max(radius, 0.0) + _SATISFIED:
            for i in range(width + 1):
                normal[i] = normal[i] / length - rows[first, i]
            limits[active] = -normal[width]
            return length - radius + inset * radius
    return 0.0


@inlined
def _enforce(scratch: Scratch, active: int, width: int, violation: float) -> tuple[int, bool]:
    """Move w until the constraint at place `active` holds, dropping those that stop binding.

    Returns the new count of active constraints, and whether it could be made to hold.
    """
    vectors, normals = scratch.vectors, scratch.matrices[NORMALS]
    w, duals, shift, step = vectors[POINT], vectors[DUAL], vectors[SHIFT], vectors[STEP]
    duals[active], first_stale = 0.0, active
    while True:
        square = 0.0
        for k in range(first_stale, active + 1):
            square = _orthogonalise(scratch, k, width)
        solve_upper(scratch.matrices[TRIANGLE], scratch.matrices[TRIANGLE, active], shift, active)
        # A step longer than 8 / violation would take the load far past 1.
        satisfied = active < width and 8 * square > violation * violation
        length, leaving = violation / square if satisfied else 8 / violation, -1
        for k in range(active):
            if duals[k] < length * shift[k]:
                length, leaving = duals[k] / shift[k], k
        for k in range(active):
            duals[k] = max(duals[k] - length * shift[k], 0.0)
        for i in range(width):
            w[i] -= length * step[i]
        duals[active] += length
        violation -= length * square
        if leaving < 0 or not violation > 0:
            return active + 1, satisfied and leaving < 0
        for k in range(leaving, active):
            duals[k], vectors[LIMIT, k] = duals[k + 1], vectors[LIMIT, k + 1]
            for i in range(width):
                normals[k, i] = normals[k + 1, i]
        active, first_stale = active - 1, leaving


@inlined
def _orthogonalise(scratch: Scratch, k: int, width: int) -> float:
    """Gram–Schmidt for normal k. Leaves its part outside the earlier ones, and returns ‖part‖²."""
    basis, triangle = scratch.matrices[BASIS], scratch.matrices[TRIANGLE]
    part = scratch.vectors[STEP]
    solve_lower(scratch.matrices[FACTOR], scratch.matrices[NORMALS, k], part, width)
    for j in range(k):
        triangle[k, j] = along = dot(basis[j], part, width)
        for i in range(width):
            part[i] -= along * basis[j, i]
    square = dot(part, part, width)
    triangle[k, k] = inverse = 1 / math.sqrt(square + 1e-300)
    for i in range(width):
        basis[k, i] = part[i] * inverse
    return square


@inlined
def _refutes(space: Space, scratch: Scratch, piece: int, active: int, slack: float) -> bool:
    """Whether the multipliers u and the point y rule out every witness y′, with H the Hessian.

    A witness has 0 ≤ Σ u·(limit − normal·y′). The sum of the normals is nearly −Hy, and
    yᵀHy′ ≤ √(yᵀHy) by Cauchy–Schwarz. What is left over is bounded on the box.
    """
    width, vectors, box = space.layout[piece, WIDTH], scratch.vectors, space.boxes[piece]
    hessian, y, duals = scratch.matrices[HESSIAN], vectors[SOLUTION], vectors[DUAL]
    image, total, weight = vectors[IMAGE], 0.0, 0.0
    for k in range(active):
        total += duals[k] * vectors[LIMIT, k]
        weight += duals[k]
    for i in range(width):
        image[i] = dot(hessian[i], y, width)
        rest = image[i] + weighted(duals, scratch.matrices[NORMALS], i, active)
        total += max(-rest * box[0, i], -rest * box[1, i])
    load = max(dot(image, y, width), 0.0) + slack * dot(y, y, width)
    return total + math.sqrt(load) * (1 + slack * width) + 1e-13 * width * weight < 0
