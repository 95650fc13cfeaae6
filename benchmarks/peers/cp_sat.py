"""The precedence model of the dimension, in CP-SAT with two workers."""

import itertools
import math
import operator
import time
from fractions import Fraction
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

from benchmarks.harness import Timing


def dimensions(tables: list[Any], eps: Fraction, cap: float, by_step: bool) -> Timing:
    """The sum over tables if `by_step`. Else the maximum, asking each for more than the best."""
    started, lower, upper = time.perf_counter(), 0, 0
    combine = operator.add if by_step else max
    for table in tables:
        values = np.array(table, dtype=object)
        unit = math.lcm(*(x.denominator for x in values.flat))
        squares = ((values * unit) ** 2).astype(np.int64)
        left = max(0.0, cap - (time.perf_counter() - started))
        known = 0 if by_step else lower
        found, bound = _longer_than(known, squares, math.floor((eps * unit) ** 2), left)
        lower, upper = combine(lower, found), combine(upper, bound)
    return Timing(lower, upper, time.perf_counter() - started)


def _longer_than(known: int, squares: np.ndarray, floor: int, seconds: float) -> tuple[int, int]:
    squares = np.unique(squares[(squares > floor).any(axis=1)], axis=0)
    squares = np.unique(squares[:, (squares > floor).any(axis=0)], axis=1)
    if min(squares.shape) <= known or not seconds:
        return known, max(known, min(squares.shape))
    model, columns = cp_model.CpModel(), range(squares.shape[1])
    scale = model.new_int_var(floor, int(squares.max()), "scale")
    used = [model.new_bool_var(f"used{j}") for j in columns]
    place = [model.new_int_var(0, len(columns) - 1, f"place{j}") for j in columns]
    before = {pair: model.new_bool_var("") for pair in itertools.permutations(columns, 2)}
    for (i, j), earlier in before.items():
        model.add(place[i] < place[j]).only_enforce_if(earlier)
        model.add_bool_and(used[i], used[j]).only_enforce_if(earlier)
        if i < j:
            model.add_bool_or(earlier, before[j, i], ~used[i], ~used[j])
    pick = {(g, j): model.new_bool_var("") for g, j in np.argwhere(squares > floor).tolist()}
    for (g, j), picked in pick.items():
        load = sum(int(squares[g, i]) * before[i, j] for i in columns if i != j)
        model.add(load <= scale).only_enforce_if(picked)
        model.add(scale < int(squares[g, j])).only_enforce_if(picked)
    for j in columns:
        model.add(sum(x for key, x in pick.items() if key[1] == j) == used[j])
    for g in range(len(squares)):
        model.add_at_most_one(x for key, x in pick.items() if key[0] == g)
    model.add_linear_constraint(sum(used), known + 1, min(squares.shape))
    model.maximize(sum(used))
    solver = cp_model.CpSolver()
    solver.parameters.num_workers, solver.parameters.max_time_in_seconds = 2, seconds
    status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return known, known
    if status == cp_model.UNKNOWN:
        return known, min(squares.shape)
    if status == cp_model.MODEL_INVALID:
        raise ValueError(model.validate())
    return round(solver.objective_value), min(int(solver.best_objective_bound), *squares.shape)
