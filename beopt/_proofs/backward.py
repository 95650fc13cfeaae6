"""Steps that refute a goal from its last element back. They suit dense tables.

Floats only suggest the weights of a step. The step itself is exact.
"""

from collections import Counter
from collections.abc import Hashable

import numpy as np

from beopt._checker.checker import Goal, Table
from beopt._proofs.refutation import Hints, Step

_ROUNDS = 12
_RESOLUTION = 200  # the weights of a step add up to about this


def free_last(table: Table, goal: Goal) -> Step | None:
    """An element whose row accepts all other columns, and that loads no later row, can be last."""
    for row, load in goal.rows.items():
        costs = [table.cost[row][j] for j in goal.columns]
        own = max(costs)
        rest = load + sum(costs) - own
        if (rest < own) if table.each else (rest <= goal.low and own > goal.high):
            column = goal.columns[costs.index(own)]
            if not any(table.cost[other][column] for other, _ in goal.later):
                return "column", [column]
    return None


def backward(table: Table, goal: Goal, weights: Hints) -> Step:
    """From the last element back. `weights`, by row, come from the parent and are improved."""
    whole: list[int] = []
    if goal.later:
        whole = _weights(table, goal, weights)
        outcome = table.weigh(goal, whole)
        if not outcome or len(outcome[0].columns) < len(goal.columns):
            return "weigh", whole
    step = free_last(table, goal) or _past_deadline(table, goal)
    return step or ("last", [*whole, _RESOLUTION // max(1, len(whole))])


def backward_key(goal: Goal) -> Hashable:
    return None if goal.later else tuple(goal.columns)


def _weights(table: Table, goal: Goal, weights: Hints) -> list[int]:
    """Move weight toward the later rows that the cheapest columns load most."""
    top, count = goal.high + 1, len(goal.later)
    if count == 1:
        return [_RESOLUTION]
    costs = np.array([[table.cost[row][j] / top for j in goal.columns] for row, _ in goal.later])
    loads = np.array([load / top for _, load in goal.later])
    trial = np.array([weights.get(row, 1 / (count - 1)) for row, _ in goal.later])
    best, chosen = -1.0, trial
    each_row, each_needed = np.ones(count), np.ones(goal.need)  # `dot` is quicker than `sum`
    for _ in range(_ROUNDS):
        trial = trial / trial.dot(each_row)
        cheapest = trial.dot(costs).argsort()[: goal.need]
        totals = loads + costs.take(cheapest, axis=1).dot(each_needed)
        bound = float(trial.dot(totals))
        if bound > best:
            best, chosen = bound, trial
        if bound > 1.01 or bound == 0:
            break
        step = np.maximum(np.minimum(totals + (1 - bound), 2), 0.3)
        trial = trial * step * step + 1e-3
    weights.update(zip((row for row, _ in goal.later), chosen.tolist()))
    return [
        int(weight * _RESOLUTION + 0.5) or int(count > _RESOLUTION) for weight in chosen.tolist()
    ]


def _past_deadline(table: Table, goal: Goal) -> Step | None:
    """If fewer than k rows, or columns, can fill the k last places, set those aside one by one."""
    if len(goal.rows) >= 2 * goal.need and len(goal.later) > 1:
        return None
    of_rows: dict[int, int] = {}
    of_columns: dict[int, int] = {}
    for row, load in goal.rows.items():
        cost = table.cost[row]
        costs = sorted([cost[j] for j in goal.columns])
        ceiling, place = min(goal.high, costs[-1] - 1), 1
        while place < goal.need and (load := load + costs[place - 1]) <= ceiling:
            place += 1
        of_rows[row] = place
    for row in sorted(of_rows, key=of_rows.__getitem__):
        cost = table.cost[row]
        of_columns.update({j: of_rows[row] for j in goal.columns if cost[j] > goal.low})
    for rule, deadlines in [("column", of_columns), ("row", of_rows)][: 1 if table.each else 2]:
        due, available = Counter(deadlines.values()), 0
        for place in range(goal.need, 0, -1):
            available += due[place]
            if available <= goal.need - place:
                latest = max(deadlines, key=deadlines.__getitem__)
                return (rule, [latest]) if available else None
    return None
