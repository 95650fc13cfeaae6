"""The arrays of the tabular search.

A node of the graph is a (step, state) in which every action has been tried. Any other state is
worth the top of the box, and that is folded into `base`. Nodes are numbered step by step.
"""

from typing import Any, NamedTuple

import numpy as np

DEPTH, ENTERING, NODES = range(3)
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
    high: Any  # by step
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


def new_work(graph: Graph) -> Work:
    nodes, actions = graph.base.shape
    return Work(
        status=np.array([0, 1, 0]),
        bounds=np.array([-np.inf, -np.inf, np.inf]),
        banned_at=np.full((nodes, actions), NEVER),
        branch=np.zeros(nodes + 1, np.int64),
        pending=np.zeros((nodes + 1, actions)),
        policy=np.zeros(nodes, np.int64),
        passing=np.ones((nodes, actions)),
        multiplier=np.ones(len(graph.high)),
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
    )
