"""Depth-first search over the policies of the tabular step, earliest step first."""

import math

from beopt._optimism.monotone.bounds import (
    fit_multipliers,
    follow_policy,
    greatest_reach,
    induct,
    send,
    spend,
)
from beopt._optimism.monotone.leaves import keep_leaf, open_next_leaf, raise_bounds
from beopt._optimism.monotone.state import (
    DEPTH,
    DONE,
    ENTERING,
    FRESH_LEAVES,
    INCUMBENT,
    LEAVES,
    NEVER,
    NEXT_LEAF,
    NODES,
    OLD_LEAVES,
    OVERFLOWED,
    PAUSED,
    ROOT_BOUND,
    SETTLED,
    VACANT,
    Graph,
    Work,
)
from beopt._solvers.compiler import Kernel, inlined

_ROUNDS, _ROOT_ROUNDS, _LEAF_ROUNDS = 2, 8, 2_000
_MOST_GROWTH = 4  # leaves only ever split, so they are rebuilt once they have multiplied by this


def _search(graph: Graph, work: Work, steps: int) -> int:
    status = work.status
    nodes, actions = graph.base.shape
    for _ in range(steps):
        depth = status[DEPTH]
        if depth < 0:
            _begin(graph, work)
            continue
        if status[ENTERING]:
            status[ENTERING] = 0
            status[NODES] += 1
            _visit(graph, work, depth)
            continue
        chosen = 0
        for action in range(actions):
            if work.pending[depth, action] > work.pending[depth, chosen]:
                chosen = action
        if work.pending[depth, chosen] == -math.inf:
            if depth > 0:
                status[DEPTH] -= 1
            elif open_next_leaf(graph, work):
                status[ENTERING] = 1
            else:
                status[FRESH_LEAVES] = status[FRESH_LEAVES] or status[LEAVES]
                return DONE
            continue
        work.pending[depth, chosen] = -math.inf
        for node in range(nodes):
            for action in range(actions):
                if work.banned_at[node, action] > depth:
                    work.banned_at[node, action] = NEVER
        node = work.branch[depth]
        for action in range(actions):
            if action != chosen:
                work.banned_at[node, action] = min(work.banned_at[node, action], depth + 1)
        status[DEPTH], status[ENTERING] = depth + 1, 1
    return PAUSED


search = Kernel(_search)


@inlined
def _begin(graph: Graph, work: Work) -> None:
    """Start from the last search's leaves if they still serve, and else from the root."""
    status = work.status
    reusable = 0 < status[LEAVES] <= _MOST_GROWTH * status[FRESH_LEAVES] and not status[OVERFLOWED]
    for node in range(len(graph.base)):
        for action in range(graph.base.shape[1]):
            needed = not _dominated(graph, node, action)
            work.banned_at[node, action] = NEVER if needed else -1
            reusable &= work.undominated[node, action] or not needed
    if reusable:
        raise_bounds(graph, work)
        greatest = -math.inf
        for leaf in range(status[LEAVES]):
            greatest = max(greatest, work.leaf_bound[leaf])
        work.bounds[ROOT_BOUND] = greatest
    else:
        status[LEAVES] = status[FRESH_LEAVES] = status[OVERFLOWED] = 0
        for node in range(len(graph.base)):
            for action in range(graph.base.shape[1]):
                work.undominated[node, action] = work.banned_at[node, action] == NEVER
    status[OLD_LEAVES], status[NEXT_LEAF], status[VACANT] = status[LEAVES], 0, -1
    status[DEPTH], status[ENTERING] = 0, int(not reusable)
    work.pending[0, :] = -math.inf


@inlined
def _dominated(graph: Graph, node: int, action: int) -> bool:
    """Whether another action has the same successors, no more data, and no less reward or top."""
    arcs, actions = graph.first_arc[node * graph.base.shape[1] :], graph.base.shape[1]
    for other in range(actions):
        gain = graph.base[node, other] - graph.base[node, action]
        fewer = graph.count[node, action] - graph.count[node, other]
        higher = graph.high[node, other] - graph.high[node, action]
        if min(gain, fewer, higher) < 0 or (gain == fewer == higher == 0 and other >= action):
            continue
        degree = arcs[action + 1] - arcs[action]
        same = degree == arcs[other + 1] - arcs[other]
        for i in range(degree * same):
            own, rival = arcs[action] + i, arcs[other] + i
            same &= graph.head[own] == graph.head[rival]
            same &= graph.probability[own] == graph.probability[rival]
        if same:
            return True
    return False


@inlined
def _visit(graph: Graph, work: Work, depth: int) -> None:
    """Bound the current set of policies, and unless that settles it, choose where to branch."""
    work.pending[depth, :] = -math.inf
    least, stale = math.inf, True
    for done in range(_LEAF_ROUNDS):
        frontier, node = _first_choice(graph, work)
        if node >= 0 and done >= (_ROUNDS if depth else _ROOT_ROUNDS):
            work.branch[depth] = node
            for action in range(graph.base.shape[1]):
                if work.banned_at[node, action] == NEVER:
                    work.pending[depth, action] = work.unit[node, action]
            return
        if stale:
            greatest_reach(graph, work, frontier)
        fit_multipliers(graph, work, done > 0 and node >= 0)
        bound = induct(graph, work)
        least = min(least, bound)
        if depth == 0 and not work.status[OLD_LEAVES]:
            work.bounds[ROOT_BOUND] = least
        if least <= work.bounds[INCUMBENT] + graph.gap:
            break
        # Leaves that are kept must cover every policy between them.
        keeping = len(work.leaf_bound) > 1 and not work.status[OVERFLOWED]
        stale = not keeping and _ban_by_regret(graph, work, depth, frontier, bound)
        follow_policy(graph, work)
        stale |= spend(graph, work, done / (done + 12) if done > 3 else 0.0)
    work.bounds[SETTLED] = max(work.bounds[SETTLED], least)
    keep_leaf(graph, work, least)


@inlined
def _first_choice(graph: Graph, work: Work) -> tuple[int, int]:
    """Follow an allowed policy. Returns the first step with a choice, and its busiest such node."""
    for node in range(len(work.policy)):
        while work.banned_at[node, work.policy[node]] < NEVER:
            work.policy[node] = (work.policy[node] + 1) % graph.base.shape[1]
    follow_policy(graph, work)
    for h in range(len(work.multiplier)):
        busiest, most = -1, 0.0
        for node in range(graph.first_node[h], graph.first_node[h + 1]):
            options = 0
            for action in range(graph.base.shape[1]):
                options += int(work.banned_at[node, action] == NEVER)
            if options > 1 and work.flow[node] > most:
                busiest, most = node, work.flow[node]
        if busiest >= 0:
            return h, busiest
    return len(work.multiplier) - 1, -1


@inlined
def _ban_by_regret(graph: Graph, work: Work, depth: int, frontier: int, bound: float) -> bool:
    """At the frontier flows are known, so the cost of each action to the bound is known too."""
    sure, banned = work.row, False
    for node in range(len(sure)):
        sure[node] = graph.start[node]
    for node in range(graph.first_node[frontier]):
        action = work.policy[node]
        if work.unit[node, action] <= work.worth[node]:
            send(graph, sure, node, action, sure[node] * work.passing[node, action])
    for node in range(graph.first_node[frontier], graph.first_node[frontier + 1]):
        for action in range(graph.base.shape[1]):
            if work.banned_at[node, action] == NEVER and action != work.policy[node]:
                forced = bound - sure[node] * (work.worth[node] - work.unit[node, action])
                if forced <= work.bounds[INCUMBENT]:
                    work.banned_at[node, action], banned = depth, True
    return banned
