"""Lower and upper bounds for a set of policies in the tabular step.

A policy with flows d is worth its empirical value plus Σ_h √(β Σ d²/n). Bound √(βx) by λβ + x/(4λ),
and d² by u·d with u the greatest reach. What is left is linear in d: one backward induction. Flow
may also stop at any pair and collect the top of the box, and every such choice gives a valid bound.
"""

import math
from typing import Any

from beopt._optimism.monotone.state import INCUMBENT, NEVER, Graph, Work
from beopt._solvers.compiler import inlined

_LEAST_PASSING = 1e-10  # not 0, so that the flows behind a full box keep their proportions


@inlined
def target(graph: Graph, values: Any, node: int, action: int) -> float:
    pair, total = node * graph.base.shape[1] + action, graph.base[node, action]
    for arc in range(graph.first_arc[pair], graph.first_arc[pair + 1]):
        total += graph.probability[arc] * values[graph.head[arc]]
    return total


@inlined
def send(graph: Graph, flows: Any, node: int, action: int, amount: float) -> None:
    pair = node * graph.base.shape[1] + action
    for arc in range(graph.first_arc[pair], graph.first_arc[pair + 1]):
        flows[graph.head[arc]] += amount * graph.probability[arc]


@inlined
def follow_policy(graph: Graph, work: Work) -> None:
    for node in range(len(work.flow)):
        work.flow[node] = graph.start[node]
    for node in range(len(work.flow)):
        action = work.policy[node]
        send(graph, work.flow, node, action, work.flow[node] * work.passing[node, action])


@inlined
def greatest_reach(graph: Graph, work: Work, frontier: int) -> None:
    """Flows are known up to step `frontier`. After it, each node gets its own best policy."""
    nodes, actions = graph.base.shape
    for node in range(nodes):
        work.reach[node] = work.flow[node] * (node < graph.first_node[frontier + 1])
    for h in range(len(work.multiplier) - 2, frontier - 1, -1):
        near, far = graph.first_node[h + 1], graph.first_node[h + 2]
        row = work.row[far:]
        for node in range(graph.first_node[h], near):
            best = work.reach_from[node, near:]
            best[:] = 0
            further = best[far - near :]
            for action in range(actions):
                if work.banned_at[node, action] < NEVER:
                    continue
                row[:] = 0
                pair = node * actions + action
                for arc in range(graph.first_arc[pair], graph.first_arc[pair + 1]):
                    head = graph.head[arc]
                    share = graph.probability[arc] * work.passing[node, action]
                    best[head - near] = max(best[head - near], share)
                    onward = work.reach_from[head, far:]
                    for i in range(len(row)):
                        row[i] += share * onward[i]
                for i in range(len(row)):
                    further[i] = row[i] if row[i] > further[i] else further[i]
            if h == frontier:
                later = work.reach[near:]
                for i in range(len(best)):
                    later[i] += work.flow[node] * best[i]


@inlined
def fit_multipliers(graph: Graph, work: Work, damped: bool) -> None:
    """The best λ for the current policy."""
    for h in range(len(work.multiplier)):
        spread = 0.0
        for node in range(graph.first_node[h], graph.first_node[h + 1]):
            action = work.policy[node]
            share = work.passing[node, action]
            spread += work.flow[node] * work.reach[node] * share**2 / graph.count[node, action]
        best = max(math.sqrt(spread / graph.beta) / 2, 1e-150)
        near = 0.25 < best / work.multiplier[h] < 4
        work.multiplier[h] = math.sqrt(best * work.multiplier[h]) if damped and near else best


@inlined
def induct(graph: Graph, work: Work) -> float:
    """The upper bound. Leaves the policy that attains it."""
    bound = graph.start_base
    for h in range(len(work.multiplier) - 1, -1, -1):
        rate = 0.25 / work.multiplier[h]
        bound += graph.beta * work.multiplier[h]
        for node in range(graph.first_node[h], graph.first_node[h + 1]):
            best = worth = -math.inf
            for action in range(graph.base.shape[1]):
                if work.banned_at[node, action] == NEVER:
                    share, high = work.passing[node, action], graph.high[node, action]
                    bonus = share * work.reach[node] * rate / graph.count[node, action]
                    unit = high + share * (target(graph, work.worth, node, action) + bonus - high)
                    work.unit[node, action] = unit
                    capped = min(unit, high)
                    if capped > worth or (capped == worth and unit > best):
                        best, worth, work.policy[node] = unit, capped, action
            work.worth[node] = worth
            bound += graph.start[node] * work.worth[node]
    return bound


@inlined
def spend(graph: Graph, work: Work, inertia: float) -> bool:
    """Spend each step's β on the policy, which gives a lower bound and new passing shares.

    Returns whether any share changed.
    """
    changed, total = False, graph.start_base
    for h in range(len(work.multiplier) - 1, -1, -1):
        first, end = graph.first_node[h], graph.first_node[h + 1]
        exact, relaxed = 0.0, 0.0
        for node in range(first, end):
            action = work.policy[node]
            work.value[node] = min(
                graph.high[node, action], target(graph, work.value, node, action)
            )
            exact += work.flow[node] ** 2 / graph.count[node, action]
            relaxed += work.flow[node] * work.reach[node] / graph.count[node, action]
        level = _water_level(graph, work, h) if exact > 0 else 0.0
        relaxed_level = level * math.sqrt(exact / relaxed) if exact > 0 and relaxed > 0 else 0.0
        for node in range(first, end):
            wanted = level * work.flow[node] / graph.count[node, work.policy[node]]
            work.bonus[node] = min(graph.high[node, work.policy[node]] - work.value[node], wanted)
            work.value[node] += work.bonus[node]
            total += graph.start[node] * work.value[node]
            for action in range(graph.base.shape[1]):
                if work.banned_at[node, action] < NEVER:
                    continue
                room = graph.high[node, action] - target(graph, work.value, node, action)
                wanted = relaxed_level * work.reach[node] / graph.count[node, action]
                share = 1.0 if room > wanted else _LEAST_PASSING
                if 0 < room <= wanted:
                    share = max(share, room / wanted)
                before = work.passing[node, action]
                if share != before:
                    work.passing[node, action] = inertia * before + (1 - inertia) * share
                    changed = True
    if total > work.bounds[INCUMBENT]:
        work.bounds[INCUMBENT] = total
        for node in range(len(work.policy)):
            work.best_policy[node], work.best_bonus[node] = work.policy[node], work.bonus[node]
    return changed


@inlined
def _water_level(graph: Graph, work: Work, h: int) -> float:
    """The μ at which the bonuses min(room, μ·d/n) use up β. Huge if the box is filled first."""
    level = 0.0
    while True:
        left, spread = graph.beta, 0.0
        for node in range(graph.first_node[h], graph.first_node[h + 1]):
            action = work.policy[node]
            count, room = graph.count[node, action], graph.high[node, action] - work.value[node]
            if level * work.flow[node] >= room * count:
                left -= count * room**2
            else:
                spread += work.flow[node] ** 2 / count
        if spread == 0:
            return 1e200
        higher = math.sqrt(max(left, 0.0) / spread)
        if higher <= level:
            return level
        level = higher
