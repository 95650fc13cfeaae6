"""GOLF's confidence set for a continuous class."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from beopt._errors import EmptyConfidenceSet, SolverError
from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import float_above, sqrt_above
from beopt._model.dynamics import Law
from beopt._model.mdp import dense_law
from beopt._optimism.cutting.search import CuttingSearch, is_suited
from beopt._optimism.domain import central_member, domain_of
from beopt._optimism.fit import Fit, all_hold, is_borderline
from beopt._optimism.incumbent import PRUNING_GAP, Incumbent, gap_at
from beopt._optimism.infimum.agreement import sets_are_equal
from beopt._optimism.intervals import balanced_inverse
from beopt._optimism.monotone.driver import MonotoneSearch
from beopt._optimism.nearest import belongs
from beopt._optimism.result import StepResult
from beopt._optimism.statistics import Empirical, Tally
from beopt._optimism.units import Units
from beopt._runtime.budget import Budget, Stop
from beopt._solvers.program import Program, Solution

ADVICE = 'With infimum="class", as in the paper, the set is never empty'

_EMPTY = f"no member of the class satisfies the constraints. {ADVICE}"
_LONG_RUN = 100  # steps, after which even tiny ones repay loading a kernel
_DOUBT = 1e-11  # bounds the relative rounding error of a fit's rows, with room to spare


class ContinuousConfidence:
    """It takes and returns the user's units. Its fits and its searches are in `units`.

    The infimum is over the span, so each step's constraint is one fit.
    """

    infimum = "span"

    def __init__(self, units: Units, beta: Fraction, start: Law, method: str) -> None:
        self._units, self._functions, self._method = units, units.functions, method
        self._beta, self._radius = beta, units.radius(beta)
        horizon, states, _ = self._functions.shape
        self._start_law, self.start = start, arrays.floats(dense_law(start, states))
        self._tallies = [Tally(units, h) for h in range(horizon)]
        self._current: tuple[list[Empirical], list[Fit]] | None = None
        self._previous: Floats | None = None
        self._solved, self._agree = 0, False
        self._search = None
        if self._functions.entry_box(0) is not None:
            self._search = MonotoneSearch(self._functions, self._radius, self.start, self.infimum)
        self._tracked: tuple[Exact, Floats, bool] | None = None

    def add(self, h: int, pair: int, reward: Fraction, successor: int, count: int = 1) -> None:
        self._tallies[h].add(pair, reward, successor, count)
        self._current = None

    def _summary(self) -> tuple[list[Empirical], list[Fit]]:
        if self._current is None:
            steps = [tally.empirical() for tally in self._tallies]
            fits = (tally.fit(step, self._radius) for tally, step in zip(self._tallies, steps))
            self._current = steps, [fit for fit in fits if fit]
        return self._current

    @property
    def fits(self) -> list[Fit]:
        return self._summary()[1]

    def optimum(self, budget: Budget) -> StepResult:
        best, self._agree = Incumbent(self._functions, [], self.start), False
        with budget.guard():
            best.fits = self._fits_to_meet()
            self._solve(best, budget)
        self._previous = best.q
        if best.upper == -math.inf:
            raise EmptyConfidenceSet(_EMPTY)
        step = best.result(budget)
        return self._units.result(step, self._start_law, self.infimum, self._agree)

    def checked(self, step: StepResult, budget: Budget) -> StepResult:
        """The latest optimum with its miss. If it does miss, rationals may prove the set empty."""
        q = step.q
        assert q is not None
        with budget.guard():
            step = replace(step, miss=math.inf)  # until it is known
            step = replace(step, miss=self.miss(q))
            if step.miss and not budget.stop and self.infimum == "span":
                self._raise_if_empty(q, budget)
                if is_borderline(self.fits, self._previous):
                    step = replace(step, stop=step.stop or Stop.NEAR_TIE)
        return replace(step, stop=step.stop or budget.stop)

    def _raise_if_empty(self, near: Floats, budget: Budget) -> None:
        from beopt._optimism.exact_survivors import ExactSurvivors, Undecided

        with suppress(Undecided):
            ExactSurvivors(self._units.given, [])  # refuses a large class before any slab is made
            slabs = [slab for tally in self._tallies for slab in tally.slabs(self._beta)]
            if ExactSurvivors(self._units.given, slabs).any_survivor(near, budget) is None:
                raise EmptyConfidenceSet(_EMPTY)

    def _fits_to_meet(self) -> list[Fit]:
        return self.fits

    def _solve(self, best: Incumbent, budget: Budget) -> None:
        if not self._search:
            self._agree = sets_are_equal(self._functions, best.fits)
            return self._solve_fits(best, budget)
        hint = self._monotone(self._search, best, budget)
        if not best.closed:
            self._branch(best, hint, budget)
        reached = self._search.upper <= best.value + gap_at(best.value)
        self._agree = reached and self._search.bounds_the_class
        return None

    def _solve_fits(self, best: Incumbent, budget: Budget) -> None:
        """For a class with features."""
        self._solved += 1
        try:
            if self._method != "cvxpy" and is_suited(best, self._solved > _LONG_RUN):
                CuttingSearch(best, budget).run()
        finally:
            if not best.closed:
                best.offer(self._least_squares())
        if not best.closed:
            self._branch(best, self._previous, budget)

    def _monotone(self, search: MonotoneSearch, best: Incumbent, budget: Budget) -> Floats:
        search.load(self._summary()[0])
        try:
            search.run(budget, self._previous)
        finally:
            q = search.function()
            best.cap(search.upper)
            best.nodes += search.nodes
            if self._method != "cvxpy" or not budget.remaining:
                best.offer(q)
        return q

    def _branch(self, best: Incumbent, hint: Floats | None, budget: Budget) -> None:
        from beopt._optimism.branching import maximise

        maximise(best, budget, hint, self._leaf_solver())

    def _leaf_solver(self) -> Callable[[Program, Budget], Solution] | None:
        from beopt._solvers import conic

        return partial(conic.solve, through_cvxpy=True) if self._method == "cvxpy" else None

    def _in_span_set(self, g: Floats) -> bool:
        return all_hold(self.fits, g, PRUNING_GAP)

    def _least_squares(self) -> Floats:
        """The plain backward fit, which is in the set unless the class's bound cuts it."""
        functions = self._functions
        q, every = central_member(functions), np.arange(functions.shape[1] * functions.shape[2])
        for fit in reversed(self.fits):
            design = fit.on_pairs @ functions.design_on(fit.step, fit.pairs)
            domain = domain_of(functions.regions[fit.step])
            q[fit.step] = 0
            theta = domain.pulled_in(balanced_inverse(design) @ -fit.error(q))
            q[fit.step].flat = functions.float_layer(fit.step, every, theta)
        return q

    def contains(self, q: Exact) -> bool:
        """Quick when it is asked about the same array again and again.

        That array is Q*, which may come from a model that was built in floats.
        """
        if self._tracked is None or self._tracked[0] is not q:
            self._tracked = q, self._units.function(q), belongs(self._units.given, q, "float64")
        _, g, in_class = self._tracked
        if not in_class:
            return False
        for step, clearance in self._clearances(g, np.abs(g).max()):
            if self._surely_outside(clearance):
                return False
            if not clearance > 1 and self._excess(step, q)[1] > self._beta:
                return False
        return True

    def _surely_outside(self, clearance: float) -> bool:
        return clearance < -1

    def _excess(self, h: int, q: Exact) -> tuple[Fraction, Fraction]:
        """Bounds on the excess loss of step h, in the user's units."""
        return (self._tallies[h].excess(q),) * 2

    def _clearances(self, g: Floats, size: float) -> Iterator[tuple[int, float]]:
        """How far inside each step's fit g lies, beside the rounding in values of this size."""
        steps, fits = self._summary()
        rewards = np.concatenate([step.rewards for step in steps])
        size = 2 * size + np.abs(rewards).max(initial=0) + 1e-100
        for fit in fits:
            error = fit.error(g)
            doubt = _DOUBT * (size * fit.weights.sum() + fit.radius)
            yield fit.step, (fit.radius - math.sqrt(error @ error)) / doubt

    def excess(self, q: Exact) -> tuple[Floats, list[int]]:
        """Each step's excess loss, and the steps at which it is above β."""
        bounds = [self._excess(h, q) for h in range(len(self._tallies))]
        if any(least <= self._beta < most for least, most in bounds):
            raise SolverError("an excess loss is too near β to be decided")
        violated = [h for h, (least, _) in enumerate(bounds) if least > self._beta]
        return arrays.floats([min(most, 10**308) for _, most in bounds]), violated

    def same_verdict(self, q: Exact) -> bool:
        """Whether a function is known to be within β under both infima, or under neither."""
        beyond = [tally for tally in self._tallies if tally.excess(q) > self._beta]
        return not beyond or any(tally.class_excess(q)[0] > self._beta for tally in beyond)

    def greatest_excess(self, q: Exact) -> Fraction:
        """An upper bound, which is exact unless a ball binds the class's infimum."""
        return max(self._excess(h, q)[1] for h in range(len(self._tallies)))

    def miss(self, q: Floats) -> float:
        """The most by which the root of an excess loss is above √β."""
        with np.errstate(all="ignore"):
            clearances = self._clearances(*self._units.float_function(q))
            unsure = [step for step, clearance in clearances if not clearance > 1]
        if not unsure:
            return 0.0
        f = arrays.rational_array(q, "q", model=False)
        worst = max(self._excess(step, f)[1] for step in unsure)
        if worst <= self._beta:
            return 0.0
        return float_above((worst - self._beta) / (sqrt_above(worst) + sqrt_above(self._beta)))
