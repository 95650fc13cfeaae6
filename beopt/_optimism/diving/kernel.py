"""The depth-first search, as one kernel that can be paused between nodes."""

import math

from beopt._optimism.diving.simplex import TOLERANCE, maximise, surplus
from beopt._optimism.diving.state import ANY, DEPTH, FOUND, NODES, SETTLED, VALUE, Model, Work
from beopt._solvers.compiler import Kernel, by_reference, inlined


def _dive(model: Model, work: Work, nodes: int, gap: float) -> int:
    """Solve up to `nodes` nodes, and return the depth of the next, or −1 if none is left.

    A node is left once its bound is within `gap` of the best value seen.
    """
    model, work = by_reference(model), by_reference(work)
    for _ in range(nodes):
        depth, cutoff = work.counts[DEPTH], work.bounds[VALUE] + gap
        work.counts[NODES] += 1
        work.bound[depth] = min(work.bound[depth], maximise(model, work, depth, cutoff))
        state = _most_urgent(model, work, depth) if work.bound[depth] > cutoff else -1
        if state >= 0:
            work.branch[depth] = state
            for a in range(model.root.shape[1]):
                if model.root[state, a]:
                    # A score must be finite, even after a breakdown, or its child would be lost.
                    score = surplus(model, work, depth, model.floor[state, a])
                    work.waiting[depth, a] = score if abs(score) < math.inf else 0.0
        else:
            work.bounds[SETTLED] = max(work.bounds[SETTLED], work.bound[depth])
            if work.bound[depth] > cutoff:
                _keep_point(model, work, depth)
            depth -= 1
        while depth >= 0 and not _enter_child(work, depth):
            work.chosen[work.branch[depth]] = ANY
            depth -= 1
        work.counts[DEPTH] = depth + 1 if depth >= 0 else -1
        if depth < 0:
            break
    return work.counts[DEPTH]


@inlined
def _most_urgent(model: Model, work: Work, depth: int) -> int:
    """The state whose V adds most to the bound by being above its maximum. −1 if none is above."""
    states, actions = model.root.shape
    for s in range(states + 1):
        work.pressure[s] = 1e-3
    for i in range(len(model.low)):
        work.pressure[model.state[work.basis[depth, i]]] += work.dual[depth, i]
    state, greatest = -1, -1.0
    for s in range(states):
        if work.chosen[s] == ANY:
            too_high = math.inf
            for a in range(actions):
                too_high = min(too_high, -surplus(model, work, depth, model.floor[s, a]))
            urgency = too_high * work.pressure[s] * model.earliness[s]
            if too_high > TOLERANCE and urgency > greatest:
                state, greatest = s, urgency
    return state


@inlined
def _keep_point(model: Model, work: Work, depth: int) -> None:
    value = 0.0
    for j in range(len(model.low)):
        value += model.objective[j] * work.x[depth, j]
    if value > work.bounds[VALUE]:
        work.bounds[VALUE], work.counts[FOUND] = value, 1
        for j in range(len(model.low)):
            work.best_x[j] = work.x[depth, j]


@inlined
def _enter_child(work: Work, depth: int) -> bool:
    """Start the next child of a node from that node's basis. False if none is waiting."""
    action, n = 0, len(work.best_x)
    for a in range(work.waiting.shape[1]):
        if work.waiting[depth, a] > work.waiting[depth, action]:
            action = a
    if work.waiting[depth, action] == -math.inf:
        return False
    work.waiting[depth, action], work.chosen[work.branch[depth]] = -math.inf, action
    work.bound[depth + 1] = work.bound[depth]
    for i in range(n):
        work.basis[depth + 1, i] = work.basis[depth, i]
        work.dual[depth + 1, i], work.x[depth + 1, i] = work.dual[depth, i], work.x[depth, i]
        for j in range(n):
            work.inverse[depth + 1, i, j] = work.inverse[depth, i, j]
    return True


dive = Kernel(_dive)
