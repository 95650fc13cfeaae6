"""The leaves of one episode's search, carried over to the next.

More data only shrink the set of bonuses. So a policy gains at most what the targets of its pairs
have risen by, and a leaf is opened again only once those rises have used up its slack.
"""

import math

from beopt._optimism.monotone.bounds import target
from beopt._optimism.monotone.state import (
    INCUMBENT,
    LEAVES,
    NEVER,
    NEXT_LEAF,
    OLD_LEAVES,
    OVERFLOWED,
    SETTLED,
    VACANT,
    Graph,
    Work,
)
from beopt._solvers.compiler import inlined


@inlined
def raise_bounds(graph: Graph, work: Work) -> None:
    """Make the leaves' bounds valid for the new data. Every V lies between `least` and `most`."""
    least, most, reach, actions = work.value, work.worth, work.reach, graph.base.shape[1]
    for node in range(len(reach)):
        reach[node] = graph.start[node]
    for arc in range(len(graph.head)):
        reach[graph.head[arc]] = max(reach[graph.head[arc]], graph.earlier_probability[arc])
    for h in range(len(work.multiplier) - 1, -1, -1):
        for node in range(graph.first_node[h], graph.first_node[h + 1]):
            low, high = math.inf, -math.inf
            for action in range(actions):
                bonus = math.sqrt(graph.beta / graph.count[node, action])
                top = graph.high[node, action]
                low = min(low, top, target(graph, least, node, action))
                high = max(high, min(top, target(graph, most, node, action) + bonus))
                rise = graph.base[node, action] - graph.earlier_base[node, action]
                pair = node * actions + action
                for arc in range(graph.first_arc[pair], graph.first_arc[pair + 1]):
                    moved = graph.probability[arc] - graph.earlier_probability[arc]
                    rise += max(moved * least[graph.head[arc]], moved * most[graph.head[arc]])
                if rise > 0:
                    for leaf in range(work.status[LEAVES]):
                        allowed = work.leaf_allows[node, action, leaf]
                        work.leaf_bound[leaf] += allowed * rise * reach[node]
            least[node], most[node] = low, high


@inlined
def open_next_leaf(graph: Graph, work: Work) -> bool:
    """Make the next leaf that might beat the incumbent the root. False if there is none."""
    status = work.status
    while status[NEXT_LEAF] < status[OLD_LEAVES]:
        leaf = work.leaf_order[status[NEXT_LEAF]]
        status[NEXT_LEAF] += 1
        if work.leaf_bound[leaf] > work.bounds[INCUMBENT] + graph.gap:
            for node in range(len(graph.base)):
                for action in range(graph.base.shape[1]):
                    allowed = work.leaf_allows[node, action, leaf]
                    work.banned_at[node, action] = NEVER if allowed else -1
            status[VACANT] = leaf
            return True
        work.bounds[SETTLED] = max(work.bounds[SETTLED], work.leaf_bound[leaf])
    return False


@inlined
def keep_leaf(graph: Graph, work: Work, bound: float) -> None:
    status = work.status
    leaf, status[VACANT] = status[VACANT], -1
    if leaf < 0:
        if status[LEAVES] == len(work.leaf_bound):
            status[OVERFLOWED] = 1
            return
        leaf = status[LEAVES]
        status[LEAVES] += 1
    work.leaf_bound[leaf] = bound
    for node in range(len(graph.base)):
        for action in range(graph.base.shape[1]):
            work.leaf_allows[node, action, leaf] = work.banned_at[node, action] == NEVER
