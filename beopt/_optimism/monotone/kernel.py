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
from beopt._optimism.monotone.state import (
    DEPTH,
    DONE,
    ENTERING,
    INCUMBENT,
    NEVER,
    NODES,
    PAUSED,
    ROOT_BOUND,
    SETTLED,
    Graph,
    Work,
)
from beopt._solvers.compiler import Kernel, inlined

_ROUNDS, _ROOT_ROUNDS, _LEAF_ROUNDS = 2, 8, 2_000


def _search(graph: Graph, work: Work, steps: int) -> int:
    status = work.status
    nodes, actions = graph.base.shape
    for _ in range(steps):
        depth = status[DEPTH]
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
            if depth == 0:
                return DONE
            status[DEPTH] -= 1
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
        if depth == 0:
            work.bounds[ROOT_BOUND] = least
        if least <= work.bounds[INCUMBENT] + graph.gap:
            break
        stale = _ban_by_regret(graph, work, depth, frontier, bound)
        follow_policy(graph, work)
        stale |= spend(graph, work, done / (done + 12) if done > 3 else 0.0)
    work.bounds[SETTLED] = max(work.bounds[SETTLED], least)


@inlined
def _first_choice(graph: Graph, work: Work) -> tuple[int, int]:
    """Follow an allowed policy. Returns the first step with a choice, and its busiest such node."""
    for node in range(len(work.policy)):
        while work.banned_at[node, work.policy[node]] < NEVER:
            work.policy[node] = (work.policy[node] + 1) % graph.base.shape[1]
    follow_policy(graph, work)
    for h in range(len(graph.high)):
        busiest, most = -1, 0.0
        for node in range(graph.first_node[h], graph.first_node[h + 1]):
            options = 0
            for action in range(graph.base.shape[1]):
                options += int(work.banned_at[node, action] == NEVER)
            if options > 1 and work.flow[node] > most:
                busiest, most = node, work.flow[node]
        if busiest >= 0:
            return h, busiest
    return len(graph.high) - 1, -1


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
