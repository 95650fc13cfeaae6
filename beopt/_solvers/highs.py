"""HiGHS: linear programs that are solved again and again, and Pyomo's mixed-integer models."""

import math
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from beopt._exact.arrays import Floats
from beopt._exact.pacing import OutOfTime
from beopt._runtime.budget import Budget
from beopt._solvers import background
from beopt._solvers.program import FAILED, INFEASIBLE, DualCheck, Program, Solution, row_factors

_STATUS = highspy.HighsModelStatus
_DUAL, _PRIMAL = 1, 4  # simplex strategies
_LARGEST_ENTRY = 1e9  # HiGHS refuses 1e15, and is unreliable well before that


class _Refused(Exception):
    """HiGHS did not take part of a model, so whatever it solved would be another model."""


def _accepted(status: Any) -> None:
    if status == highspy.HighsStatus.kError:
        raise _Refused


def _set(highs: Any, name: str, value: Any) -> None:
    if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
        raise RuntimeError(f"HiGHS does not accept {name} = {value}")


def _load(cost: Floats, bounds: Any, matrix: Any, row_bounds: Any, **options: Any) -> Any:
    highs = highspy.Highs()
    # Presolve has called small feasible models infeasible. `threads` is left alone, since
    # changing it after any solve in the process makes the next one fail.
    for name, value in {"output_flag": False, "presolve": "off", **options}.items():
        _set(highs, name, value)
    rows = sparse.csr_array(matrix)
    _accepted(highs.addVars(len(cost), *bounds))
    _accepted(highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost))
    entries = rows.nnz, rows.indptr[:-1], rows.indices, rows.data
    _accepted(highs.addRows(rows.shape[0], *row_bounds, *entries))
    _accepted(highs.changeObjectiveSense(highspy.ObjSense.kMaximize))
    return highs


class LinearSolver:
    """One LP under changing upper bounds and objectives. Each solve starts from the last basis.

    HiGHS gets a rescaled copy, and may drop its tiny entries. Duals are checked on the original.
    """

    def __init__(self, program: Program) -> None:
        self._program, self._sizes = program, program.variable_sizes
        self._check = DualCheck(sparse.csr_array(program.matrix))
        self._columns = np.arange(len(program.objective), dtype=np.int32)
        matrix = program.matrix * self._sizes
        self._factors = row_factors(np.abs(matrix).max(axis=1, initial=0), _LARGEST_ENTRY)
        self._highs = None
        with suppress(_Refused):
            self._highs = _load(
                program.objective * self._sizes,
                (program.lower / self._sizes, program.upper / self._sizes),
                matrix * self._factors[:, None],
                (program.row_lower * self._factors, program.row_upper * self._factors),
                primal_feasibility_tolerance=1e-9,
                dual_feasibility_tolerance=1e-9,
                small_matrix_value=1e-12,
            )
        self._aimed = True

    def aim(self, objective: Floats) -> None:
        self._program, self._aimed = replace(self._program, objective=objective), False

    def solve(self, upper: Floats, budget: Budget) -> Solution:
        highs, program, sizes = self._highs, self._program, self._sizes
        if highs is None:
            return FAILED
        with suppress(_Refused):
            columns = len(upper), self._columns
            # The last basis stays feasible under a new objective, and dual feasible otherwise.
            _set(highs, "simplex_strategy", _DUAL if self._aimed else _PRIMAL)
            if not self._aimed:
                _accepted(highs.changeColsCost(*columns, program.objective * sizes))
                self._aimed = True
            _accepted(highs.changeColsBounds(*columns, program.lower / sizes, upper / sizes))
            for _ in range(2):
                budget.check()
                _set(highs, "time_limit", highs.getRunTime() + budget.solver_seconds)
                ran = highs.run() != highspy.HighsStatus.kError
                if ran and (solution := self._read(highs, upper)) is not FAILED:
                    return solution
                _accepted(highs.clearSolver())
                _set(highs, "simplex_strategy", _DUAL)  # only this one gives a ray
        return FAILED

    def _read(self, highs: Any, upper: Floats) -> Solution:
        status = highs.getModelStatus()
        if status == _STATUS.kOptimal:
            solution = highs.getSolution()
            if solution.value_valid and solution.dual_valid:
                duals = np.array(solution.row_dual) * self._factors
                bound = self._bound(self._program.objective, duals, upper)
                return Solution(bound, np.array(solution.col_value) * self._sizes, duals)
        elif status == _STATUS.kInfeasible:
            asked, found, ray = highs.getDualRay()
            if asked != highspy.HighsStatus.kError and found:
                duals = np.array(ray) * self._factors
                if any(self._bound(0, sign * duals, upper) < 0 for sign in (-1, 1)):
                    return INFEASIBLE
        return FAILED

    def _bound(self, objective: Any, duals: Floats, upper: Floats) -> float:
        program = self._program
        limits = np.where(duals > 0, program.row_upper, program.row_lower)
        usable = np.isfinite(limits)
        limits = np.where(usable, limits, 0)
        return self._check.bound(objective, duals * usable, limits, program.lower, upper)


@dataclass(frozen=True)
class MilpAnswer:
    """`bound` is −inf if the model is infeasible. If `loaded`, its variables hold a solution."""

    bound: float
    loaded: bool
    finished: bool


def solve_milp(model: Any, budget: Budget, **options: Any) -> MilpAnswer:
    """Maximise a Pyomo model. The bound is HiGHS's own word: it has no dual to check."""
    try:
        return _solve_milp(model, budget, options)
    except _Refused:
        return MilpAnswer(math.inf, loaded=False, finished=False)


def _solve_milp(model: Any, budget: Budget, options: dict[str, Any]) -> MilpAnswer:
    from pyomo.common.errors import InfeasibleConstraintException
    from pyomo.environ import maximize
    from pyomo.repn.plugins.standard_form import LinearStandardFormCompiler

    budget.check()
    try:
        form = LinearStandardFormCompiler().write(
            model, format="MIXED_STANDARD_FORM", set_sense=maximize
        )
    except InfeasibleConstraintException:
        return MilpAnswer(-math.inf, loaded=False, finished=True)
    budget.check()
    sense, limits = np.array([row.bound_type for row in form.rows]), np.array(form.rhs, dtype=float)
    highs = _load(
        form.c.toarray()[0].astype(float),
        np.array([variable.bounds for variable in form.columns], dtype=float).T.copy(),
        form.A.astype(float),
        (np.where(sense <= 0, limits, -np.inf), np.where(sense >= 0, limits, np.inf)),
        mip_rel_gap=0.0,
        time_limit=budget.solver_seconds,
        **options,
    )
    integer = np.array([variable.is_integer() for variable in form.columns], dtype=np.uint8)
    columns = np.arange(len(integer), dtype=np.int32)
    _accepted(highs.changeColsIntegrality(len(integer), columns, integer))
    _accepted(_run_stoppably(highs, budget))
    status, info = highs.getModelStatus(), highs.getInfo()
    if status == _STATUS.kInfeasible:
        return MilpAnswer(-math.inf, loaded=False, finished=True)
    loaded = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
    if loaded:
        for variable, value in zip(form.columns, highs.getSolution().col_value):
            variable.set_value(value, skip_validation=True)
    finished, bound = status == _STATUS.kOptimal, math.inf
    if integer.any() and info.valid and (finished or status == _STATUS.kTimeLimit):
        bound = info.mip_dual_bound
    elif finished:
        bound = info.objective_function_value
    bound = bound + float(form.c_offset[0]) if math.isfinite(bound) else math.inf
    return MilpAnswer(bound, loaded, finished)


def _run_stoppably(highs: Any, budget: Budget) -> Any:
    """HiGHS ignores Ctrl-C and can overrun its time limit, so it runs in a thread."""
    abandoned = threading.Event()
    highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    statuses = [highspy.HighsStatus.kError]
    thread = background.start(lambda: statuses.append(highs.run()))
    try:
        overdue = 0
        while thread.is_alive():
            thread.join(0.05)
            overdue += not budget.remaining
            if overdue > 5:
                raise OutOfTime
    finally:
        abandoned.set()
    return statuses[-1]
