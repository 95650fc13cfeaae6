"""The dual simplex method on sparse rows, from the basis of the node's parent.

Nothing here has to be accurate but `proven_bound`.
"""

import math

from beopt._optimism.diving.state import ANY, Model, Work
from beopt._solvers.compiler import inlined

TOLERANCE = 1e-9  # by which a row may be violated
_PIVOTS_EACH = 10  # for each variable; the bound holds wherever the pivots stop
_LEAST_PIVOT = 1e-8  # beside the largest entry of the combination
_DUST = 1e-14  # the same: an entry this small is rounding, and its row is left alone
_CLEAR = 1e-7  # more than the nudges and rounding add to a proven bound, as a rule


@inlined
def surplus(model: Model, work: Work, depth: int, row: int) -> float:
    total = -model.limit[row]
    for k in range(model.ends[row], model.ends[row + 1]):
        total += model.entry[k] * work.x[depth, model.column[k]]
    return total


@inlined
def maximise(model: Model, work: Work, depth: int, enough: float) -> float:
    """A proven bound on the node. The pivots stop early once it is below `enough`."""
    n, stuck = len(model.low), -1
    for _ in range(_PIVOTS_EACH * n):
        value = 0.0
        for j in range(n):
            value += model.objective[j] * work.x[depth, j]
        if value < enough - _CLEAR:
            break
        worst, entering = TOLERANCE, -1
        for row in range(len(model.limit)):
            if model.action[row] == ANY or model.action[row] == work.chosen[model.state[row]]:
                excess = surplus(model, work, depth, row)
                if excess > worst:
                    worst, entering = excess, row
        if entering < 0:
            break
        if not _pivot(model, work, depth, entering, worst):
            stuck = entering
            break
    if stuck >= 0 and proven_bound(model, work, depth, stuck) < 0:
        return -math.inf
    return proven_bound(model, work, depth, -1)


@inlined
def _pivot(model: Model, work: Work, depth: int, row: int, excess: float) -> bool:
    """Bring the row into the basis. False if no row can leave: the rows contradict each other."""
    n, inverse, dual, largest = len(model.low), work.inverse[depth], work.dual[depth], 0.0
    for i in range(n):
        total = 0.0
        for k in range(model.ends[row], model.ends[row + 1]):
            total += model.entry[k] * inverse[i, model.column[k]]
        work.combination[i], largest = total, max(largest, abs(total))
    # Among the rows whose ratio is least but for rounding, the largest pivot leaves.
    ratio, leaving, pivot = math.inf, -1, _LEAST_PIVOT * largest
    for i in range(n):
        if work.combination[i] > pivot:
            ratio = min(ratio, (dual[i] + 1e-13) / work.combination[i])
    for i in range(n):
        if work.combination[i] > pivot and dual[i] <= ratio * work.combination[i]:
            leaving, pivot = i, work.combination[i]
    if leaving < 0:
        return False
    price, scale = dual[leaving] / pivot, 1 / pivot
    for j in range(n):
        work.left[j] = inverse[leaving, j] * scale
        work.x[depth, j] -= excess * work.left[j]
    for i in range(n):
        entry = work.combination[i]
        if abs(entry) > _DUST * largest:
            dual[i] = max(dual[i] - price * entry, 0.0)
            for j in range(n):
                inverse[i, j] -= entry * work.left[j]
    for j in range(n):
        inverse[leaving, j] = work.left[j]
    dual[leaving], work.basis[depth, leaving] = price, row
    return True


@inlined
def proven_bound(model: Model, work: Work, depth: int, stuck: int) -> float:
    """y·limit + max (objective − y·rows)·x over the box, rounded up. It holds for any y ≥ 0.

    If the row `stuck` could not enter, y is the ray that it gives and the objective is 0. A
    negative bound then proves that the node is empty.
    """
    n, bound, terms = len(model.low), 0.0, 0.0
    for j in range(n):
        work.left[j] = model.objective[j] if stuck < 0 else 0.0
        work.size[j] = abs(work.left[j])
    for i in range(n if stuck < 0 else n + 1):
        row, y = stuck, 1.0
        if i < n:
            row = work.basis[depth, i]
            y = work.dual[depth, i] if stuck < 0 else -work.combination[i]
        if y > 0:
            bound, terms = bound + y * model.limit[row], terms + y * abs(model.limit[row])
            for k in range(model.ends[row], model.ends[row + 1]):
                work.left[model.column[k]] -= y * model.entry[k]
                work.size[model.column[k]] += y * abs(model.entry[k])
    for j in range(n):
        bound += max(work.left[j] * model.low[j], work.left[j] * model.high[j])
        terms += work.size[j] * max(-model.low[j], model.high[j])
    bound += 2.3e-16 * (3 * n + 16) * terms
    return bound if abs(bound) < math.inf else math.inf
