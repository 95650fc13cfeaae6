"""The two programs of a node: its bound at the start, and the greatest lead of an action."""

import math

from beopt._optimism.cutting.cuts import find_cut, set_ceiling
from beopt._optimism.cutting.simplex import pivot, proven_bound, refine, start_at_corner, take_ray
from beopt._optimism.cutting.state import Model, Work
from beopt._solvers.compiler import Kernel, by_reference, inlined

_PIVOTS_EACH = 1_000  # for each variable; the bound holds wherever the pivots stop
_NEARLY = 0.75  # a lead is left alone if an earlier optimum had this share of it
_CLEAR = 1e-7  # more than the margins can add to a proven bound, as a rule


def _solve(
    model: Model, work: Work, first: int, end: int, step: int, cutoff: float, tolerance: float
) -> float:
    """Bound the value at the start, or if first < end, lower the leads of those states.

    Returns the bound, or else inf. Either way, −inf proves that no member in the node is worth
    `cutoff`. Only the constraints of `step` and later are used, and each is met to `tolerance`.
    """
    model, work = by_reference(model), by_reference(work)
    states, actions, d = model.features.shape
    for s in range(states):
        set_ceiling(model, work, s)
    for j in range(len(work.x)):
        work.objective[j] = 0.0
    if first == end:
        lift = model.value_noise[0]
        for s in range(model.first_state[1]):
            lift += model.start[s] * work.lift[s]
            for j in range(d):
                work.objective[j] += model.start[s] * work.slope[s, j]
        return lift + _maximise(model, work, 0, -math.inf, cutoff - lift, tolerance)
    h = len(model.radius) - 1
    for s in range(end - 1, first - 1, -1):
        while s < model.first_state[h]:
            h -= 1
        favourite = work.greedy[s]  # the others are likeliest to be dropped against this one
        for turn in range(actions * actions):
            a, b = (favourite + turn // actions) % actions, turn % actions
            if a == b or not work.live[s, a] or not work.live[s, b]:
                continue
            if work.seen[s, b, a] > _NEARLY * work.lead[s, b, a]:
                continue
            for j in range(len(work.x)):
                work.objective[j] = 0.0
            for j in range(d):
                work.objective[h * d + j] = model.features[s, b, j] - model.features[s, a, j]
            lead = _maximise(model, work, step, cutoff, 0.0, tolerance) + model.value_noise[h]
            if lead == -math.inf:
                return lead
            work.lead[s, b, a] = min(work.lead[s, b, a], lead)
            set_ceiling(model, work, s)
            _note_differences(work, model.first_state[step], s + 1)
    return math.inf


@inlined
def _note_differences(work: Work, first: int, end: int) -> None:
    for s in range(first, end):
        for b in range(work.f.shape[1]):
            for a in range(work.f.shape[1]):
                work.seen[s, b, a] = max(work.seen[s, b, a], work.f[s, b] - work.f[s, a])


@inlined
def _maximise(
    model: Model, work: Work, step: int, cutoff: float, enough: float, tolerance: float
) -> float:
    """A proven bound on the objective. The pivots stop early once it is below `enough`."""
    first, n = step * model.features.shape[2], len(work.x)
    start_at_corner(model, work, first)
    empty = False
    for _ in range(_PIVOTS_EACH * (n - first)):
        if not find_cut(model, work, step, cutoff, tolerance):
            break
        value = 0.0
        for j in range(first, n):
            value += work.objective[j] * work.x[j]
        if value < enough - _CLEAR:
            break
        if not pivot(work, first):
            empty = True
            break
    if not empty:
        refine(work, first)
    bound = proven_bound(model, work, first)
    if empty:
        take_ray(work, first)
        if proven_bound(model, work, first) < -work.cut_ends[0]:
            return -math.inf
    return bound


solve = Kernel(_solve, vectorise=False)
