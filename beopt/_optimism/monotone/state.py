"""The arrays of the tabular search.

A node of the graph is a (step, state) in which every action with the state's highest top has
been tried. Any other state is worth that top, which is folded into `base`. An untried pair of a
node has its own top as its reward. Nodes are numbered step by step.
"""

from typing import Any, NamedTuple

import numpy as np

DEPTH, ENTERING, NODES, LEAVES, OLD_LEAVES, NEXT_LEAF, VACANT, OVERFLOWED, FRESH_LEAVES = range(9)
INCUMBENT, SETTLED, ROOT_BOUND = range(3)
DONE, PAUSED = range(2)
NEVER = 2**30


class Graph(NamedTuple):
    first_node: Any  # by step
    first_arc: Any  # by node·A + action
    head: Any
    probability: Any
    base: Any  # (nodes, A): the mean reward, plus what successors outside the graph are worth
    count: Any
    earlier_probability: Any  # as they were in the last search
    earlier_base: Any
    high: Any  # (nodes, A): the top of the box
    start: Any
    start_base: float
    beta: float
    gap: float


class Work(NamedTuple):
    status: Any
    bounds: Any
    banned_at: Any  # the depth at which an action was ruled out
    branch: Any  # by depth: the node, and the actions left to try
    pending: Any
    policy: Any
    passing: Any  # the share of a pair's flow that the top of the box does not absorb
    multiplier: Any  # λ, by step
    reach: Any  # the greatest flow into each node
    reach_from: Any
    row: Any
    flow: Any
    unit: Any  # the bound on what one unit of flow through a pair is worth
    worth: Any
    value: Any
    bonus: Any
    best_policy: Any
    best_bonus: Any
    undominated: Any  # the actions that the leaves cover between them
    leaf_allows: Any  # (nodes, A, leaves)
    leaf_bound: Any
    leaf_order: Any


def new_work(graph: Graph, leaves: int) -> Work:
    nodes, actions = graph.base.shape
    return Work(
        status=np.zeros(9, np.int64),
        bounds=np.zeros(3),
        banned_at=np.full((nodes, actions), NEVER),
        branch=np.zeros(nodes + 1, np.int64),
        pending=np.zeros((nodes + 1, actions)),
        policy=np.zeros(nodes, np.int64),
        passing=np.ones((nodes, actions)),
        multiplier=np.ones(len(graph.first_node) - 1),
        reach=np.zeros(nodes),
        reach_from=np.zeros((nodes, nodes)),
        row=np.zeros(nodes),
        flow=np.zeros(nodes),
        unit=np.zeros((nodes, actions)),
        worth=np.zeros(nodes),
        value=np.zeros(nodes),
        bonus=np.zeros(nodes),
        best_policy=np.zeros(nodes, np.int64),
        best_bonus=np.zeros(nodes),
        undominated=np.zeros((nodes, actions), np.bool_),
        leaf_allows=np.zeros((nodes, actions, leaves), np.uint8),
        leaf_bound=np.zeros(leaves),
        leaf_order=np.zeros(leaves, np.int64),
    )


def restart(work: Work) -> None:
    work.status[DEPTH], work.status[ENTERING], work.status[NODES] = -1, 0, 0
    work.bounds[:] = -np.inf, -np.inf, np.inf
    work.best_bonus[:] = 0
    count = work.status[LEAVES]
    work.leaf_order[:count] = np.argsort(-work.leaf_bound[:count])
