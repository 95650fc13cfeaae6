"""OLIVE's survivors in a continuous class, held as a list of constraints."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import EmptyConfidenceSet, InputError, SolverError
from beopt._exact import arrays
from beopt._exact.arrays import Floats, Indices
from beopt._exact.numbers import float_above, sqrt_above
from beopt._model.dynamics import Law
from beopt._model.mdp import dense_law
from beopt._optimism.branching import PatternSearch, maximise
from beopt._optimism.data import Batch, Slab
from beopt._optimism.domain import central_member
from beopt._optimism.exact_survivors import ExactSurvivors, Undecided
from beopt._optimism.fit import Fit, all_hold, is_borderline
from beopt._optimism.incumbent import PRUNING_GAP, Incumbent
from beopt._optimism.listed_survivors import mean_errors
from beopt._optimism.relaxation import Relaxation, TooLarge, solve_sharply
from beopt._optimism.result import StepResult
from beopt._optimism.units import Units
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.tolerances import GAP
from beopt._solvers.program import Program

_AMPLE_LEAD = 1e-2  # in units; asking for more would only push the function to the edge


class ContinuousSurvivors:
    """It takes and returns the user's units. Its fits and its searches are in `units`.

    Every batch has the same threshold.
    """

    def __init__(self, units: Units, start: Law, method: str = "auto") -> None:
        self._units, self._functions, self._method = units, units.functions, method
        self._start_law = start
        self._start = arrays.floats(dense_law(start, self._functions.shape[1]))
        self._fits: list[Fit] = []
        self._batches: list[Batch] = []
        self._zeta = Fraction(0)
        self._previous: StepResult | None = None
        self._relaxed: Relaxation | None = None

    def _fit(self, batch: Batch, reward: float, radius: float) -> Fit:
        pairs, row = np.unique(batch.pairs, return_inverse=True)
        successors, column = np.unique(batch.successors, return_inverse=True)
        kept = slice(0 if batch.step + 1 == self._functions.shape[0] else None)
        on_pairs, on_successors = (
            arrays.floats([np.bincount(at, batch.shares)]) for at in (row, column)
        )
        offset = np.array([reward])
        return Fit(
            batch.step, pairs, on_pairs, successors[kept], on_successors[:, kept], offset, radius
        )

    def eliminate(self, batch: Batch, zeta_squared: Fraction) -> None:
        reward = self._units.reward(batch.step, batch.mean(batch.rewards))
        self._fits.append(self._fit(batch, reward, self._units.radius(zeta_squared)))
        self._batches.append(batch)
        self._zeta = sqrt_above(zeta_squared)

    def optimum(self, budget: Budget, shown: bool = False) -> StepResult:
        """A run keeps only the policy, and need not have the function polished to be `shown`."""
        best, previous = Incumbent(self._functions, self._fits, self._start), self._previous
        best.shown = shown
        if previous:
            best.cap(previous.upper)  # the sets are nested
        best.offer(central_member(self._functions))
        with budget.guard():
            if self._method == "milp":
                PatternSearch(self._without_cones(), best, budget, None).try_milp()
            if not best.closed:
                hint = previous.q if previous else best.q
                self._relaxed = maximise(best, budget, hint, earlier=self._relaxed)
        self._previous = best.result(budget)
        return self._units.result(self._previous, self._start_law)

    def checked_optimum(self, budget: Budget) -> StepResult:
        """`optimum` with its miss. If floats found no true member, rationals may prove it empty."""
        step = self.optimum(budget, shown=True)
        with budget.guard():
            if (q := step.q) is not None:
                step = replace(step, miss=math.inf)  # until it is known
                step = replace(step, miss=self.miss(q))
            if (step.q is None or step.miss) and not budget.stop:
                try:
                    if self._exact().any_survivor(step.q, budget) is None:
                        raise EmptyConfidenceSet("no member of the class satisfies the constraints")
                except Undecided:
                    assert self._previous
                    if is_borderline(self._fits, self._previous.q):
                        step = replace(step, stop=step.stop or Stop.NEAR_TIE)
        return replace(step, stop=step.stop or budget.stop)

    def miss(self, q: Floats) -> float:
        """The most by which a mean error is above ζ in size."""
        errors = mean_errors(arrays.rational_array(q, "q", model=False), self._batches)
        return float_above(max([self._zeta, *map(abs, errors)]) - self._zeta)

    def _exact(self) -> ExactSurvivors:
        slabs = [Slab(batch, self._zeta * batch.masses.sum()) for batch in self._batches]
        return ExactSurvivors(self._units.given, slabs)

    def _relaxation(self, pinned: np.ndarray | None = None) -> Relaxation:
        try:
            return Relaxation(self._functions, self._fits, self._start, pinned)
        except TooLarge:
            raise InputError("functions: the program is too large to be held in memory") from None

    def _without_cones(self) -> Relaxation:
        if any(region.constraints.ellipsoids for region in self._functions.regions):
            raise InputError(
                "functions: a 2-norm ball adds a cone, which a MILP cannot hold; "
                'use method="auto", or norm="inf"'
            )
        return self._relaxation()

    def model(self) -> Any:
        from beopt._optimism.milp import pattern_model

        return pattern_model(self._without_cones())

    def errors(self, step: StepResult, batches: list[Batch]) -> list[Fraction]:
        """The mean errors of the latest optimum, which is `step`."""
        assert self._previous and self._previous.q is not None
        errors = []
        for batch in batches:
            rewards = [self._units.reward(batch.step, reward) for reward in batch.rewards]
            fit = self._fit(batch, float(batch.shares @ rewards), 0)
            errors.append(self._units.unit * Fraction(fit.error(self._previous.q)[0]))
        return errors

    def remaining(self) -> tuple[None, None]:
        return None, None

    def with_actions(self, actions: Indices | None, strict: bool, budget: Budget) -> Floats | None:
        """A survivor for which the actions, if any are given, are greedy. None if there is none."""
        try:
            q = (
                self.optimum(budget, shown=True).q
                if actions is None
                else self._leading(actions, strict, budget)
            )
        except EmptyConfidenceSet:
            return None
        if q is not None and not self.miss(q):
            return q
        try:
            if actions is None:
                exact = self._exact().any_survivor(q, budget)
            else:
                exact = self._exact().with_actions(actions, strict, q)
        except Undecided:
            if q is None:
                raise SolverError(
                    "the feasibility check is too near its boundary to be decided"
                ) from None
            return q
        return None if exact is None else arrays.floats(exact)

    def _leading(self, actions: Indices, strict: bool, budget: Budget) -> Floats | None:
        """One LP, which maximises the lead of each chosen action over the lower ones.

        Returns None if floats can neither find a function nor prove that there is none.
        """
        count = self._functions.shape[2]
        relaxation = self._relaxation(pinned=np.ones(actions.shape, dtype=bool))
        relaxation.root = np.eye(count, dtype=bool)[actions.ravel()]
        relaxation.rebuild()
        lower_actions = strict & (np.arange(count) < actions[..., None])
        for ease in (-PRUNING_GAP / 10, 0):  # a point well inside survives its own rounding
            program = _with_lead(relaxation.eased(ease), lower_actions)
            solution = solve_sharply(program, budget)
            if solution.x is not None:
                g = relaxation.function(solution.x)
                g = np.minimum(g, np.take_along_axis(g, actions[..., None], axis=2))  # rounding
                q = self._units.restored(g)
                leads = not strict or (solution.x[-1] > GAP and (g.argmax(axis=2) == actions).all())
                if leads and all_hold(self._fits, g, PRUNING_GAP):
                    return q
        if solution.bound < 0:
            raise EmptyConfidenceSet
        return None


def _with_lead(base: Program, lower_actions: np.ndarray) -> Program:
    """The program with one more variable, its objective: the lead of V over the lower actions."""
    lead = np.zeros((len(base.matrix), 1))
    lead[: lower_actions.size, 0] -= lower_actions.ravel()
    return Program(
        np.append(0 * base.objective, 1),
        np.append(base.lower, 0),
        np.append(base.upper, _AMPLE_LEAD),
        np.hstack([base.matrix, lead]),
        base.row_lower,
        base.row_upper,
        [(np.pad(matrix, ((0, 0), (0, 1))), offset) for matrix, offset in base.cones],
        np.append(base.variable_sizes, 1),
    )
