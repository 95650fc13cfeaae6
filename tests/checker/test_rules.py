"""Each rule for tables, on arbitrary goals and with arbitrary arguments, against brute force."""

import itertools

import certifying
import numpy as np
import pytest

from beopt._checker.checker import Claim, Goal, Invalid, Table


def solvable(table, goal):
    """Straight from the docstring of `Goal`."""
    for columns in itertools.permutations(goal.columns, goal.need):
        for t in [goal.high] if table.each else range(goal.low, goal.high + 1):

            def witnesses(row, place, t=t, columns=columns):
                load = goal.rows[row] + sum(table.cost[row][j] for j in columns[:place])
                own = table.cost[row][columns[place]]
                return max(load, goal.low) <= min(t, own - 1) if table.each else load <= t < own

            later = (load + sum(table.cost[r][j] for j in columns) for r, load in goal.later)
            if all(load <= t for load in later) and all(
                any(witnesses(row, place) for row in goal.rows) for place in range(goal.need)
            ):
                return True
    return False


def small_table(rng, scale):
    costs = rng.choice([0, 0, 0, 1, 1, 2, 3, 4, 5, 6], (6, 4))
    return Table(Claim(certifying.for_table(costs.tolist(), 1, norm=1, scale=scale)), 0, None)


def some(rng, count):
    return [i for i in range(count) if rng.random() < 0.85]


def random_goal(rng, table):
    low, high = (1, 5) if table.each else sorted(rng.integers(0, 6, 2).tolist())
    rows = {row: int(rng.choice([0, 0, 1, 2])) for row in some(rng, 6)}
    later = [(int(rng.integers(6)), int(rng.integers(2))) for _ in range(rng.integers(3))]
    return Goal(int(rng.integers(1, 4)), low, high, some(rng, 4), rows, later)


@pytest.mark.parametrize("scale", ["common", "each"])
def test_no_rule_loses_the_last_solution(scale):
    rng, applied = np.random.default_rng(0), set()
    for _ in range(400):
        table = small_table(rng, scale)
        goal = random_goal(rng, table)
        if not solvable(table, goal):
            continue
        tidied = table.tidy(goal)
        assert tidied and solvable(table, tidied)
        steps = [("first", []), ("skim", []), ("count", [])]
        steps += [(rule, [int(rng.integers(5))]) for rule in ("row", "column", "like")]
        steps.append(("split", rng.integers(4, size=2).tolist()))
        for rule, extra in [("weigh", 0), ("last", 1)] * 2:
            steps.append((rule, rng.integers(4, size=len(tidied.later) + extra).tolist()))
        for rule, arguments in steps:
            try:
                children = list(table.apply(goal, rule, arguments))
            except Invalid:
                continue
            applied.add(rule)
            assert any(solvable(table, child) for child in children), (table.cost, goal, rule)
    only_common = {"split", "row"} if scale == "common" else set()
    assert applied == {"first", "skim", "column", "weigh", "last"} | only_common


@pytest.mark.parametrize("scale", ["common", "each"])
def test_an_easier_goal_has_a_solution_if_the_harder_one_has(scale):
    rng, compared = np.random.default_rng(1), 0
    for _ in range(1000):
        table = small_table(rng, scale)
        hard, other = random_goal(rng, table), random_goal(rng, table)
        fields = rng.choice(Goal._fields, 2)
        easy = hard._replace(**{field: getattr(other, field) for field in fields})
        if table.easier(easy, hard) and solvable(table, hard):
            compared += 1
            assert solvable(table, easy), (table.cost, easy, hard)
    assert compared > 50
