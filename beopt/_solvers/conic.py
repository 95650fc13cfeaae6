"""Clarabel, called directly for speed or through cvxpy."""

import math
import warnings
from functools import cache
from typing import Any

import clarabel
import numpy as np
from scipy import sparse

from beopt._problem.arrays import Floats
from beopt._problem.budget import Budget
from beopt._solvers.program import FAILED, INFEASIBLE, Program, Solution, box_bound

_ACCURACY = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}


def solve(program: Program, budget: Budget) -> Solution:
    budget.check()
    equal = program.row_lower == program.row_upper
    above = np.isfinite(program.row_upper) & ~equal
    below = np.isfinite(program.row_lower) & ~equal
    identity = np.eye(len(program.objective))
    # Clarabel's form: limits − rows·x lies in the cones.
    blocks = [
        (program.matrix[equal], program.row_upper[equal]),
        (program.matrix[above], program.row_upper[above]),
        (-program.matrix[below], -program.row_lower[below]),
        (identity, program.upper),
        (-identity, -program.lower),
        *((-matrix, offset) for matrix, offset in program.cones),
    ]
    rows, limits = (np.concatenate(parts) for parts in zip(*blocks))
    ends = np.cumsum([len(offset) for _, offset in blocks])
    cones = [
        clarabel.ZeroConeT(int(ends[0])),
        clarabel.NonnegativeConeT(int(ends[4] - ends[0])),
        *(clarabel.SecondOrderConeT(len(offset)) for _, offset in program.cones),
    ]
    answer = _run(program.objective, rows, limits, cones, budget)
    if answer is None:
        return FAILED
    dual = np.nan_to_num(np.array(answer.z))
    dual[ends[0] : ends[2]] = np.maximum(dual[ends[0] : ends[2]], 0)
    dual[ends[2] : ends[4]] = 0  # the box is priced exactly below
    for start, end in zip(ends[4:], ends[5:]):
        dual[start] = max(dual[start], np.linalg.norm(dual[start + 1 : end]))
    pull, terms = dual @ rows, dual * limits
    if box_bound(-pull, program.lower, program.upper, terms) < -1e-12 * np.abs(dual).sum():
        return INFEASIBLE
    bound = box_bound(program.objective - pull, program.lower, program.upper, terms)
    x = np.array(answer.x)
    if "Infeasible" in str(answer.status) or not np.isfinite(x).all():
        return Solution(bound)
    row_duals = np.zeros(len(program.matrix))
    row_duals[equal] = dual[: ends[0]]
    row_duals[above] += dual[ends[0] : ends[1]]
    row_duals[below] -= dual[ends[1] : ends[2]]
    return Solution(bound, x, row_duals)


def _run(objective: Floats, rows: Floats, limits: Floats, cones: list[Any], budget: Budget) -> Any:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads, settings.time_limit = False, 1, budget.remaining
    for name, value in _ACCURACY.items():
        setattr(settings, name, value)
    column, row = np.nonzero(rows.T)
    starts = np.searchsorted(column, np.arange(len(objective) + 1))
    matrix = sparse.csc_array((rows[row, column], row, starts), shape=rows.shape)
    quadratic = _zero_matrix(len(objective))
    try:
        return clarabel.DefaultSolver(
            quadratic, -objective, matrix, limits, cones, settings
        ).solve()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a Rust panic is not an Exception
        return None


@cache
def _zero_matrix(size: int) -> Any:
    return sparse.csc_array((size, size))


def solve_cvxpy(problem: Any, budget: Budget) -> float:
    """The maximum of a cvxpy problem: −inf if it is infeasible, +inf if the solver failed."""
    import cvxpy

    for accuracy in (_ACCURACY, {}):
        budget.check()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                problem.solve(solver=cvxpy.CLARABEL, time_limit=budget.remaining, **accuracy)
        except cvxpy.SolverError:
            continue
        if problem.status in (cvxpy.OPTIMAL, cvxpy.INFEASIBLE):
            return float(problem.value)
    return math.inf
