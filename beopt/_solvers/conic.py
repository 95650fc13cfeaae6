"""Cone programs by Clarabel, called directly for speed or through cvxpy.

The solver gets a rescaled copy of the program, and its dual vector is checked on the original. So
a copy that is badly chosen can weaken the bound, but never make it wrong.
"""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from beopt._exact.arrays import Floats
from beopt._runtime.budget import Budget
from beopt._solvers.program import FAILED, INFEASIBLE, DualCheck, Program, Solution, row_factors

_ACCURACY = {"tol_gap_abs": 1e-10, "tol_gap_rel": 1e-10, "tol_feas": 1e-10}
_WELL_SCALED = 1e3  # the ratio of sizes that an interior-point method takes in its stride


class _Form(NamedTuple):
    """Maximise objective·x, where limits − rows·x is 0, then ≥ 0, then in each cone.

    The blocks end at `ends`: equal rows, rows from above and from below, the box from above and
    from below, and then the cones.
    """

    objective: Floats
    rows: Floats
    limits: Floats
    ends: list[int]

    @property
    def cones(self) -> list[slice]:
        return list(map(slice, self.ends[4:], self.ends[5:]))


class _View(NamedTuple):
    """The solver's variables y, with x = origin + sizes·y. Limits are cut down to `reach`."""

    origin: Floats
    sizes: Floats
    reach: float = math.inf


_Answer = tuple[Floats | None, Floats]  # the point, if there is one, and the dual vector or ray
_BackEnd = Callable[[_Form, Budget], _Answer | None]


def solve(program: Program, budget: Budget, through_cvxpy: bool = False) -> Solution:
    """A point, and a bound from a checked dual. "Infeasible" comes from a checked ray."""
    lifted, best = _with_thin_cones_lifted(program), FAILED
    for view in _views(lifted):
        budget.check()
        found = _solve_in(view, lifted, budget, _by_cvxpy if through_cvxpy else _by_clarabel)
        bound = min(best.bound, found.bound)
        if bound == -math.inf:
            return INFEASIBLE
        best = replace(min(found, best, key=lambda s: s.distance(bound, lifted)), bound=bound)
        if best.settles(lifted):
            break
    if best.x is None or best.row_duals is None:
        return best
    return Solution(best.bound, best.x[: len(program.lower)], best.row_duals[: len(program.matrix)])


def _views(program: Program) -> Iterator[_View]:
    """In a very wide box the optimum may lie near the origin, far out, or partly in each."""
    origin, sizes = np.clip(0, program.lower, program.upper), program.variable_sizes
    widths = np.maximum(program.upper - origin, origin - program.lower)
    wide = (widths > _WELL_SCALED * sizes).any()
    if wide:
        yield _View(origin, sizes, _WELL_SCALED)
    yield _View(origin, sizes)
    if wide:
        yield _View(origin, np.maximum(widths, sizes))


def _with_thin_cones_lifted(program: Program) -> Program:
    """‖Bx + b‖ ≤ r becomes Bx + b = r·e with ‖e‖ ≤ 1, if r is tiny beside some row of B.

    The rows of a cone must share one scale, while equations can each have their own.
    """
    sizes = program.variable_sizes
    thin = [
        not matrix[0].any() and 0 < offset[0] * _WELL_SCALED < np.abs(matrix * sizes).max()
        for matrix, offset in program.cones
    ]
    if not any(thin):
        return program
    extra = sum(len(offset) - 1 for (_, offset), lift in zip(program.cones, thin) if lift)
    column, padding = len(sizes), ((0, 0), (0, extra))
    rows, limits, cones = [np.pad(program.matrix, padding)], [], []
    for (matrix, offset), lift in zip(program.cones, thin):
        matrix = np.pad(matrix, padding)
        if lift:
            errors = np.eye(len(offset) - 1, len(sizes) + extra, column)
            column += len(errors)
            rows.append(matrix[1:] - offset[0] * errors)
            limits.append(-offset[1:])
            matrix, offset = np.vstack([matrix[0], errors]), np.eye(len(offset))[0]
        cones.append((matrix, offset))
    ones = np.ones(extra)
    return Program(
        np.append(program.objective, 0 * ones),
        np.append(program.lower, -ones),
        np.append(program.upper, ones),
        np.vstack(rows),
        np.concatenate([program.row_lower, *limits]),
        np.concatenate([program.row_upper, *limits]),
        cones,
        np.append(sizes, ones),
    )


def _solve_in(view: _View, program: Program, budget: Budget, back_end: _BackEnd) -> Solution:
    equal = program.row_lower == program.row_upper
    above = np.isfinite(program.row_upper) & ~equal
    below = np.isfinite(program.row_lower) & ~equal
    identity = np.eye(len(program.objective))
    blocks = [
        (program.matrix[equal], program.row_upper[equal]),
        (program.matrix[above], program.row_upper[above]),
        (-program.matrix[below], -program.row_lower[below]),
        (identity, program.upper),
        (-identity, -program.lower),
        *((-matrix, offset) for matrix, offset in program.cones),
    ]
    rows, limits = (np.concatenate(parts) for parts in zip(*blocks))
    ends = np.cumsum([len(offset) for _, offset in blocks]).tolist()
    form = _Form(program.objective, rows, limits, ends)
    rescaled, dual_factors = _rescaled(form, view)
    answer = back_end(rescaled, budget)
    if answer is None:
        return FAILED
    y, dual = answer[0], np.nan_to_num(answer[1]) * dual_factors
    dual[ends[0] : ends[2]] = np.maximum(dual[ends[0] : ends[2]], 0)
    dual[ends[2] : ends[4]] = 0  # the check prices the box exactly
    for cone in form.cones:
        dual[cone.start] = max(dual[cone.start], math.hypot(*dual[cone][1:]) * (1 + 1e-15))
    check, box = DualCheck(rows), (program.lower, program.upper)
    if check.bound(0, dual, limits, *box) < 0:
        return INFEASIBLE
    bound = check.bound(program.objective, dual, limits, *box)
    if y is None or not np.isfinite(y).all():
        return Solution(bound)
    row_duals = np.zeros(len(program.matrix))
    row_duals[equal] = dual[: ends[0]]
    row_duals[above] += dual[ends[0] : ends[1]]
    row_duals[below] -= dual[ends[1] : ends[2]]
    return Solution(bound, view.origin + view.sizes * y, row_duals)


def _rescaled(form: _Form, view: _View) -> tuple[_Form, Floats]:
    """The form in the view's variables, and the factors that take its dual back."""
    rows, objective = form.rows * view.sizes, form.objective * view.sizes
    largest = np.abs(rows).max(axis=1)
    for cone in form.cones:
        largest[cone] = largest[cone].max()
    factors = row_factors(largest, 1)
    limits = (form.limits - form.rows @ view.origin) * factors
    weight = float(row_factors(np.abs(objective).max(), _WELL_SCALED))
    # A limit that was cut down is not the program's, so its multiplier is left out of the bound.
    cut = np.zeros(len(limits), dtype=bool)
    cut[form.ends[0] : form.ends[4]] = limits[form.ends[0] : form.ends[4]] > view.reach
    limits[cut] = view.reach
    for cone in form.cones:
        if limits[cone.start] > (enough := view.reach + 2 * math.hypot(*limits[cone][1:])):
            cut[cone], limits[cone.start] = True, enough
    rescaled = _Form(objective * weight, rows * factors[:, None], limits, form.ends)
    return rescaled, ~cut * factors / weight


def _by_clarabel(form: _Form, budget: Budget) -> _Answer | None:
    objective, rows, limits, ends = form
    cones = [
        clarabel.ZeroConeT(ends[0]),
        clarabel.NonnegativeConeT(ends[4] - ends[0]),
        *(clarabel.SecondOrderConeT(cone.stop - cone.start) for cone in form.cones),
    ]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.time_limit = budget.solver_seconds
    for name, value in _ACCURACY.items():
        setattr(settings, name, value)
    column, row = np.nonzero(rows.T)
    starts = np.searchsorted(column, np.arange(len(objective) + 1))
    matrix = sparse.csc_array((rows[row, column], row, starts), shape=rows.shape)
    quadratic = _zero_matrix(len(objective))
    try:
        solver = clarabel.DefaultSolver(quadratic, -objective, matrix, limits, cones, settings)
        answer = solver.solve()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # a Rust panic is not an Exception
        return None
    return None if "Infeasible" in str(answer.status) else np.array(answer.x), np.array(answer.z)


@cache
def _zero_matrix(size: int) -> Any:
    return sparse.csc_array((size, size))


def _by_cvxpy(form: _Form, budget: Budget) -> _Answer | None:
    import cvxpy as cp

    x, ends = cp.Variable(len(form.objective)), form.ends

    def slack(rows: slice) -> Any:
        return form.limits[rows] - form.rows[rows] @ x

    flat = [-slack(slice(ends[0])) == 0] if ends[0] else []
    flat.append(slack(slice(ends[0], ends[4])) >= 0)
    cones = [cp.SOC(slack(cone)[0], slack(cone)[1:]) for cone in form.cones]
    problem = cp.Problem(cp.Maximize(form.objective @ x), flat + cones)
    for accuracy in (_ACCURACY, {}):
        budget.check()
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # With a warm start, cvxpy would keep the accuracy that has just failed.
                problem.solve(
                    solver=cp.CLARABEL,
                    warm_start=False,
                    time_limit=budget.solver_seconds,
                    **accuracy,
                )
        except cp.SolverError:
            continue
        if x.value is None:
            break
        duals = [c.dual_value for c in flat] + [part for c in cones for part in c.dual_value]
        return x.value, np.concatenate([np.ravel(part) for part in duals])
    return _by_clarabel(form, budget)  # cvxpy need not hand back the ray of an infeasible program
