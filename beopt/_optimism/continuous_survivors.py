"""OLIVE's survivors in a tabular or linear class, held as a list of constraints."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, SolverError
from beopt._optimism.branching import PatternSearch, maximise
from beopt._optimism.data import Batch
from beopt._optimism.fit import Fit, all_hold
from beopt._optimism.incumbent import Incumbent
from beopt._optimism.nearest import belongs
from beopt._optimism.relaxation import Relaxation, TooLarge
from beopt._optimism.result import StepResult
from beopt._problem import arrays
from beopt._problem.arrays import Exact, Floats, Indices
from beopt._problem.budget import Budget
from beopt._problem.continuous import ContinuousClass
from beopt._problem.dynamics import Law
from beopt._problem.mdp import dense_law
from beopt._solvers import conic, highs
from beopt._solvers.program import Program

_LEAST_LEAD = 1e-8  # relative to the class's range: a smaller lead over a lower action is a tie


class ContinuousSurvivors:
    def __init__(self, functions: ContinuousClass, start: Law, method: str = "auto") -> None:
        self._functions, self._method = functions, method
        self._start = arrays.floats(dense_law(start, functions.shape[1]))
        self._fits: list[Fit] = []
        self._previous: StepResult | None = None
        self._relaxed: Relaxation | None = None

    def _fit(self, batch: Batch, zeta: float) -> Fit:
        pairs, row = np.unique(batch.pairs, return_inverse=True)
        successors, column = np.unique(batch.successors, return_inverse=True)
        kept = slice(0 if batch.step + 1 == self._functions.shape[0] else None)
        on_pairs, on_successors = (
            arrays.floats([np.bincount(at, batch.shares)]) for at in (row, column)
        )
        offset = np.array([batch.shares @ batch.float_rewards])
        return Fit(
            batch.step, pairs, on_pairs, successors[kept], on_successors[:, kept], offset, zeta
        )

    def eliminate(self, batch: Batch, zeta_squared: Fraction) -> None:
        self._fits.append(self._fit(batch, math.sqrt(zeta_squared)))

    def optimum(self, budget: Budget) -> StepResult:
        best, previous = Incumbent(self._functions, self._fits, self._start), self._previous
        if previous:
            best.cap(previous.upper)  # the sets are nested
        best.offer(self._functions._float_centre())
        with budget.guard():
            if self._method == "milp":
                best.cap(PatternSearch(self._without_cones(), best, budget, None).solve_as_milp())
            if not best.closed:
                hint = previous.q if previous else best.q
                self._relaxed = maximise(best, budget, hint, earlier=self._relaxed)
        self._previous = best.result(budget)
        return self._previous

    def _relaxation(self, pinned: np.ndarray | None = None) -> Relaxation:
        try:
            return Relaxation(self._functions, self._fits, self._start, pinned)
        except TooLarge:
            raise InputError("functions: the program is too large to be held in memory") from None

    def _without_cones(self) -> Relaxation:
        if self._functions._ball(0):
            raise InputError(
                "functions: a 2-norm ball adds a cone, which a MILP cannot hold; "
                'use method="auto", or norm="inf"'
            )
        return self._relaxation()

    def model(self) -> Any:
        from beopt._optimism.milp import pattern_model

        return pattern_model(self._without_cones())

    def errors(self, step: StepResult, batches: list[Batch]) -> list[float]:
        assert step.q is not None
        return [float(self._fit(batch, 0).error(step.q)[0]) for batch in batches]

    def remaining(self) -> tuple[None, None]:
        return None, None

    def with_actions(self, actions: Indices, strict: bool, budget: Budget) -> Floats | None:
        """One LP, which maximises the lead of each chosen action over the lower ones."""
        count = self._functions.shape[2]
        relaxation = self._relaxation(pinned=np.ones(actions.shape, dtype=bool))
        relaxation.root = np.eye(count, dtype=bool)[actions.ravel()]
        relaxation.rebuild()
        base = relaxation.program
        lead = np.zeros((len(base.matrix), 1))
        lead[: relaxation.root.size, 0] -= (
            strict & (np.arange(count) < actions[..., None])
        ).ravel()
        size = max(np.abs(base.upper).max(), np.abs(base.lower).max(), 1e-9)
        program = Program(
            np.append(0 * base.objective, 1),
            np.append(base.lower, 0),
            np.append(base.upper, size),
            np.hstack([base.matrix, lead]),
            base.row_lower,
            base.row_upper,
            [(np.pad(matrix, ((0, 0), (0, 1))), offset) for matrix, offset in base.cones],
        )
        if program.cones:
            solution = conic.solve(program, budget)
        else:
            solution = highs.LinearSolver(program).solve(program.upper, budget)
        if solution.bound <= _LEAST_LEAD * size:
            return None
        if solution.x is not None:
            q = relaxation.function(solution.x)
            q = np.minimum(q, np.take_along_axis(q, actions[..., None], axis=2))  # undoes rounding
            if all_hold(self._fits, q) and not (strict and (q.argmax(axis=2) != actions).any()):
                return q
        raise SolverError("the feasibility check is too near its boundary to be decided")

    def test(self, q: Exact, batches: list[Batch], zeta: Fraction) -> tuple[bool, list[bool]]:
        f = arrays.floats(q)
        return belongs(self._functions, q), [self._fit(b, float(zeta)).holds(f) for b in batches]
