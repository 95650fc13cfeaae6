"""Linear inequalities in the parameters that hold for every member in a node.

In a node, each V(s) lies above any f(s, a) and below an affine function, its ceiling. For a unit
vector y, a fit gives y·on_theta·θ_h ≤ radius + y·offset + Σ_s (y·on_value[s])·V(s). Putting the
ceiling for each V with a positive weight, and one f(s, a) for each other, leaves a cut.
"""

import math

from beopt._optimism.cutting.state import Model, Work
from beopt._solvers.compiler import inlined

_BOUND, _ROW, _BALL, _LEAD, _FIT, _CUTOFF = range(6)
_SWEEPS = 3


@inlined
def set_ceiling(model: Model, work: Work, s: int) -> None:
    """For any shares p that sum to 1, V ≤ Σ_a p_a·f(a) + max_b Σ_a p_a·lead[b, a].

    An action that cannot lead some live action is dropped. The others are mixed in one by one,
    each time by the chord of the maximum of two.
    """
    _, actions, d = model.features.shape
    for a in range(actions):
        work.live[s, a], work.share[s, a] = 1, 0.0
    for b in range(actions - 1, -1, -1):
        for a in range(actions):
            if a != b and work.live[s, a] and work.lead[s, b, a] <= 0:
                work.live[s, b] = 0
    for b in range(actions):
        if work.live[s, b]:
            ahead = behind = 0.0
            for a in range(b):
                ahead += work.share[s, a] * work.lead[s, b, a]
                behind += work.share[s, a] * work.lead[s, a, b]
            work.share[s, b] = ahead / (ahead + behind) if ahead > 0 else 1.0
            for a in range(b):
                work.share[s, a] *= 1 - work.share[s, b]
    work.lift[s] = 0.0
    for j in range(d):
        work.slope[s, j] = 0.0
    for b in range(actions):
        if work.live[s, b]:
            lift = 0.0
            for a in range(actions):
                lift += work.share[s, a] * work.lead[s, b, a]
            work.lift[s] = max(work.lift[s], lift)
            for j in range(d):
                work.slope[s, j] += work.share[s, b] * model.features[s, b, j]


@inlined
def find_cut(model: Model, work: Work, step: int, cutoff: float, tolerance: float) -> bool:
    """Write the cut that x violates most, among those of `step` and later, if any does.

    Members that are worth less than `cutoff` at the start may be cut off too.
    """
    _, actions, d = model.features.shape
    worst, kind, which, where = tolerance, -1, 0, 0
    for i in range(step * d, len(work.x)):
        surplus = max(work.x[i] - model.high[i], model.low[i] - work.x[i])
        if surplus > worst:
            worst, kind, which = surplus, _BOUND, i
    for i in range(len(model.row_step)):
        if model.row_step[i] >= step:
            surplus = -model.row_limit[i]
            for j in range(d):
                surplus += model.row[i, j] * work.x[model.row_step[i] * d + j]
            if surplus > worst:
                worst, kind, which = surplus, _ROW, i
    for i in range(len(model.ball_step)):
        if model.ball_step[i] >= step:
            surplus = _ball_length(model, work, i) - model.ball_radius[i]
            if surplus > worst:
                worst, kind, which = surplus, _BALL, i
    for h in range(len(model.radius) - 1, step - 1, -1):
        for s in range(model.first_state[h], model.first_state[h + 1]):
            _evaluate(model, work, h, s)
            for b in range(actions):
                for a in range(actions):
                    surplus = work.f[s, b] - work.f[s, a] - work.lead[s, b, a]
                    if surplus > worst:
                        worst, kind, which, where = (
                            surplus,
                            _LEAD,
                            (s * actions + b) * actions + a,
                            h,
                        )
        surplus = _fit_surplus(model, work, h)
        if surplus > worst:
            worst, kind, where = surplus, _FIT, h
    if step == 0:
        surplus = cutoff
        for s in range(model.first_state[1]):
            surplus -= model.start[s] * work.ceiling[s]
        if surplus > worst:
            kind = _CUTOFF
    if kind >= 0:
        _write_cut(model, work, kind, which, where, cutoff)
    return kind >= 0


@inlined
def _evaluate(model: Model, work: Work, h: int, s: int) -> None:
    _, actions, d = model.features.shape
    greedy, greatest, ceiling = 0, -math.inf, work.lift[s]
    for a in range(actions):
        value = 0.0
        for j in range(d):
            value += model.features[s, a, j] * work.x[h * d + j]
        work.f[s, a] = value
        ceiling += work.share[s, a] * value
        if value > greatest and work.live[s, a]:
            greedy, greatest = a, value
    work.greedy[s], work.ceiling[s] = greedy, ceiling


@inlined
def _ball_length(model: Model, work: Work, i: int) -> float:
    d, square = model.features.shape[2], 0.0
    for k in range(len(work.image)):
        total = model.ball_offset[i, k]
        for j in range(d):
            total += model.ball[i, k, j] * work.x[model.ball_step[i] * d + j]
        work.image[k] = total
        square += total * total
    return math.sqrt(square)


@inlined
def _fit_surplus(model: Model, work: Work, h: int) -> float:
    """By how much x violates the cut of step h's fit, whose direction y is left in `normal`.

    The best y is the direction of the least error that any V between its two bounds can give.
    """
    d, first, end = model.features.shape[2], model.first_state[h + 1], model.first_state[h + 2]
    for k in range(d):
        error = -model.offset[h, k]
        for j in range(d):
            error += model.on_theta[h, k, j] * work.x[h * d + j]
        for s in range(first, end):
            error -= model.on_value[s, k] * work.ceiling[s]
        work.normal[h, k] = error
    for s in range(first, end):
        work.chosen[s] = work.ceiling[s]
    unused = 0.0  # what the last sweep would still have gained, in y·error
    for sweep in range(_SWEEPS + 1):
        moved, unused = False, 0.0
        for s in range(first, end):
            if work.lift[s] == 0:
                continue
            pull, square, floor = 0.0, 1e-300, work.f[s, work.greedy[s]]
            for k in range(d):
                pull += model.on_value[s, k] * work.normal[h, k]
                square += model.on_value[s, k] ** 2
            unused += pull * ((work.ceiling[s] if pull > 0 else floor) - work.chosen[s])
            move = min(max(work.chosen[s] + pull / square, floor), work.ceiling[s]) - work.chosen[s]
            if move != 0 and sweep < _SWEEPS:
                moved = True
                work.chosen[s] += move
                for k in range(d):
                    work.normal[h, k] -= model.on_value[s, k] * move
        if not moved:
            break
    length = 0.0
    for k in range(d):
        length += work.normal[h, k] ** 2
    length = math.sqrt(length)
    if length < 1e-100:
        return 0.0
    surplus, weight = length - unused / length - model.radius[h], 0.0
    for k in range(d):
        work.normal[h, k] /= length
        surplus += abs(work.normal[h, k]) * model.margin[h, k]
        weight += abs(work.normal[h, k]) * model.weight[h, k]
    return surplus / weight


@inlined
def _write_cut(model: Model, work: Work, kind: int, which: int, h: int, cutoff: float) -> None:
    _, actions, d = model.features.shape
    for j in range(len(work.cut)):
        work.cut[j] = 0.0
    noise = margin = 0.0
    if kind == _BOUND:
        above = work.x[which] > model.high[which]
        work.cut[which] = 1.0 if above else -1.0
        limit = model.high[which] if above else -model.low[which]
    elif kind == _ROW:
        h = model.row_step[which]
        for j in range(d):
            work.cut[h * d + j] = model.row[which, j]
        limit, noise = model.row_limit[which], model.value_noise[h]
    elif kind == _BALL:
        length = _ball_length(model, work, which)
        limit, noise = model.ball_radius[which], model.ball_noise[which]
        for k in range(len(work.image)):
            y = work.image[k] / length
            limit -= y * model.ball_offset[which, k]
            for j in range(d):
                work.cut[model.ball_step[which] * d + j] += y * model.ball[which, k, j]
    elif kind == _LEAD:
        s, b, a = which // actions**2, which // actions % actions, which % actions
        for j in range(d):
            work.cut[h * d + j] = model.features[s, b, j] - model.features[s, a, j]
        limit, noise = work.lead[s, b, a], model.value_noise[h]
    elif kind == _CUTOFF:
        limit, noise = -cutoff, model.value_noise[0]
        for s in range(model.first_state[1]):
            limit += model.start[s] * work.lift[s]
            for j in range(d):
                work.cut[j] -= model.start[s] * work.slope[s, j]
    else:
        limit = _write_fit_cut(model, work, h)
        for k in range(d):
            noise += abs(work.normal[h, k]) * model.noise[h, k]
            margin += abs(work.normal[h, k]) * model.margin[h, k]
    work.cut_ends[0], work.cut_ends[1] = limit + noise, limit - margin


@inlined
def _write_fit_cut(model: Model, work: Work, h: int) -> float:
    d, limit = model.features.shape[2], model.radius[h]
    for k in range(d):
        limit += work.normal[h, k] * model.offset[h, k]
        for j in range(d):
            work.cut[h * d + j] += work.normal[h, k] * model.on_theta[h, k, j]
    for s in range(model.first_state[h + 1], model.first_state[h + 2]):
        pull = 0.0
        for k in range(d):
            pull += work.normal[h, k] * model.on_value[s, k]
        limit += max(pull, 0.0) * work.lift[s]
        for j in range(d):
            slope = work.slope[s, j] if pull > 0 else model.features[s, work.greedy[s], j]
            work.cut[(h + 1) * d + j] -= pull * slope
    return limit
