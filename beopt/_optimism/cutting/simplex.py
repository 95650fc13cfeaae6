"""A dense dual simplex method that keeps no row but the n of its basis.

It starts at the best corner of the box, and each pivot brings in one violated row. Only the
variables from `first` on take part. Nothing here has to be accurate but `proven_bound`.
"""

import math

from beopt._optimism.cutting.state import Model, Work
from beopt._solvers.compiler import inlined

_NUDGE = 1e-10  # the most that one variable's tie-breaking price can add to a bound
_LEAST_PIVOT = 1e-9  # beside the largest entry of the combination


@inlined
def start_at_corner(model: Model, work: Work, first: int) -> None:
    """Each price is nudged by a different amount, or variables without one could cycle."""
    n = len(work.x)
    for i in range(first, n):
        for j in range(first, n):
            work.basis[i, j] = work.inverse[i, j] = 0.0
        sign = 1.0 if work.objective[i] >= 0 else -1.0
        work.x[i] = model.high[i] if sign > 0 else model.low[i]
        work.basis[i, i] = work.inverse[i, i] = sign
        work.limit[i] = work.aim[i] = sign * work.x[i]
        nudge = _NUDGE * (0.5 + 0.5 * (0.618 * i % 1)) / (1 + model.high[i] - model.low[i])
        work.dual[i] = abs(work.objective[i]) + nudge


@inlined
def pivot(work: Work, first: int) -> bool:
    """Bring the cut into the basis. False if no row can leave: the rows contradict each other."""
    n, largest, surplus = len(work.x), 0.0, -work.cut_ends[1]
    for i in range(first, n):
        total = 0.0
        for j in range(first, n):
            total += work.cut[j] * work.inverse[i, j]
        work.combination[i], largest = total, max(largest, abs(total))
        surplus += work.cut[i] * work.x[i]
    leaving, price = -1, math.inf
    for i in range(first, n):
        entry = work.combination[i]
        if entry > _LEAST_PIVOT * largest and work.dual[i] < price * entry:
            leaving, price = i, work.dual[i] / entry
    if leaving < 0:
        return False
    scale = 1 / work.combination[leaving]
    for j in range(first, n):
        work.inverse[leaving, j] *= scale
        work.basis[leaving, j] = work.cut[j]
        work.x[j] -= surplus * work.inverse[leaving, j]
    for i in range(first, n):
        entry = work.combination[i]
        if i != leaving and entry != 0:
            work.dual[i] = max(work.dual[i] - price * entry, 0.0)
            for j in range(first, n):
                work.inverse[i, j] -= entry * work.inverse[leaving, j]
    work.dual[leaving] = price
    work.limit[leaving], work.aim[leaving] = work.cut_ends[0], work.cut_ends[1]
    work.pivots[0] += 1
    return True


@inlined
def refine(work: Work, first: int) -> None:
    """Take out of the duals what rounding has added to them over many pivots."""
    n = len(work.x)
    for j in range(first, n):
        left = work.objective[j]
        for i in range(first, n):
            left -= work.dual[i] * work.basis[i, j]
        work.combination[j] = left
    for i in range(first, n):
        for j in range(first, n):
            work.dual[i] += work.combination[j] * work.inverse[i, j]
        work.dual[i] = max(work.dual[i], 0.0)


@inlined
def take_ray(work: Work, first: int) -> None:
    """After a pivot has failed, make the program: minimise the cut's left side over the basis."""
    for i in range(first, len(work.x)):
        work.objective[i], work.dual[i] = -work.cut[i], max(-work.combination[i], 0.0)


@inlined
def proven_bound(model: Model, work: Work, first: int) -> float:
    """dual·limit + max (objective − dual·basis)·x over the box, rounded up.

    This bounds the objective for any duals that are not negative.
    """
    n, bound, terms = len(work.x), 0.0, 0.0
    for j in range(first, n):
        left, size = work.objective[j], abs(work.objective[j])
        for i in range(first, n):
            part = work.dual[i] * work.basis[i, j]
            left, size = left - part, size + abs(part)
        bound += max(left * model.low[j], left * model.high[j]) + work.dual[j] * work.limit[j]
        terms += size * max(-model.low[j], model.high[j]) + abs(work.dual[j] * work.limit[j])
    bound += 2.3e-16 * (2 * n + 8) * terms
    return bound if abs(bound) < math.inf else math.inf
