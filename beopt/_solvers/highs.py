"""HiGHS: linear programs that are solved again and again, and Pyomo's mixed-integer models."""

import math
import threading
from dataclasses import dataclass, replace
from typing import Any

import highspy
import numpy as np
from scipy import sparse

from beopt._problem.arrays import Floats
from beopt._problem.budget import Budget, OutOfTime
from beopt._solvers import background
from beopt._solvers.program import FAILED, INFEASIBLE, Program, Solution, box_bound

_STATUS = highspy.HighsModelStatus


def _load(cost: Floats, bounds: Any, matrix: Any, row_bounds: Any, **options: Any) -> Any:
    highs = highspy.Highs()
    # Presolve has called small feasible models infeasible. `threads` is left alone, since
    # changing it after any solve in the process makes the next one fail.
    for name, value in {"output_flag": False, "presolve": "off", **options}.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise RuntimeError(f"HiGHS does not accept {name} = {value}")
    rows = sparse.csr_array(matrix)
    highs.addVars(len(cost), *bounds)
    highs.changeColsCost(len(cost), np.arange(len(cost), dtype=np.int32), cost)
    highs.addRows(rows.shape[0], *row_bounds, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
    highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
    return highs


class LinearSolver:
    """One LP under changing upper bounds and objectives. Each solve starts from the last basis."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._transposed = sparse.csr_array(program.matrix).T
        self._columns = np.arange(len(program.objective), dtype=np.int32)
        self._highs = _load(
            program.objective,
            (program.lower, program.upper),
            self._transposed.T,
            (program.row_lower, program.row_upper),
            primal_feasibility_tolerance=1e-9,
            dual_feasibility_tolerance=1e-9,
            small_matrix_value=1e-12,
        )

    def aim(self, objective: Floats) -> None:
        self._program = replace(self._program, objective=objective)
        self._highs.changeColsCost(len(objective), self._columns, objective)

    def solve(self, upper: Floats, budget: Budget) -> Solution:
        highs = self._highs
        highs.changeColsBounds(len(upper), self._columns, self._program.lower, upper)
        for _ in range(2):
            budget.check()
            highs.setOptionValue("time_limit", highs.getRunTime() + budget.remaining)
            highs.run()
            if (solution := self._read(upper)) is not FAILED:
                return solution
            highs.clearSolver()
        return FAILED

    def _read(self, upper: Floats) -> Solution:
        status = self._highs.getModelStatus()
        if status == _STATUS.kOptimal:
            solution = self._highs.getSolution()
            duals = np.array(solution.row_dual)
            bound = self._bound(self._program.objective, duals, upper)
            return Solution(bound, np.array(solution.col_value), duals)
        if status == _STATUS.kInfeasible:
            _, found, ray = self._highs.getDualRay()
            if found and any(self._bound(0, sign * np.array(ray), upper) < 0 for sign in (-1, 1)):
                return INFEASIBLE
        return FAILED

    def _bound(self, objective: Any, duals: Floats, upper: Floats) -> float:
        program = self._program
        limits = np.where(duals > 0, program.row_upper, program.row_lower)
        usable = np.isfinite(limits)
        duals = duals * usable
        terms = duals[usable] * limits[usable]
        return box_bound(objective - self._transposed @ duals, program.lower, upper, terms)


@dataclass(frozen=True)
class MilpAnswer:
    """`bound` is −inf if the model is infeasible. If `loaded`, its variables hold a solution."""

    bound: float
    loaded: bool
    finished: bool


def solve_milp(model: Any, budget: Budget, **options: Any) -> MilpAnswer:
    """Maximise a Pyomo model."""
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
        time_limit=budget.remaining,
        **options,
    )
    integer = np.array([variable.is_integer() for variable in form.columns], dtype=np.uint8)
    highs.changeColsIntegrality(len(integer), np.arange(len(integer), dtype=np.int32), integer)
    _run_stoppably(highs, budget)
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


def _run_stoppably(highs: Any, budget: Budget) -> None:
    """HiGHS ignores Ctrl-C and can overrun its time limit, so it runs in a thread."""
    abandoned = threading.Event()
    highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    thread = background.start(highs.run)
    try:
        overdue = 0
        while thread.is_alive():
            thread.join(0.05)
            overdue += not budget.remaining
            if overdue > 5:
                raise OutOfTime
    finally:
        abandoned.set()
