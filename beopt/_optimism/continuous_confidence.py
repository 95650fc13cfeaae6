"""GOLF's confidence set for a tabular or linear class."""

from fractions import Fraction
from functools import partial

import numpy as np

from beopt._optimism.fit import Fit, all_hold
from beopt._optimism.incumbent import Incumbent
from beopt._optimism.monotone.driver import MonotoneSearch
from beopt._optimism.nearest import belongs
from beopt._optimism.result import StepResult
from beopt._optimism.statistics import Empirical, Tally, confidence_fit
from beopt._problem import arrays
from beopt._problem.arrays import Exact, Floats
from beopt._problem.budget import Budget
from beopt._problem.continuous import ContinuousClass, TabularClass
from beopt._problem.dynamics import Law
from beopt._problem.mdp import dense_law


class ContinuousConfidence:
    def __init__(self, functions: ContinuousClass, beta: Fraction, start: Law, method: str) -> None:
        self._functions, self._beta, self._method = functions, float(beta), method
        horizon, states, _ = functions.shape
        self.start = arrays.floats(dense_law(start, states))
        self._tallies = [Tally(last=h + 1 == horizon) for h in range(horizon)]
        self._current: tuple[list[Empirical], list[Fit]] | None = None
        self._previous: Floats | None = None
        self._search = None
        if isinstance(functions, TabularClass):
            self._search = MonotoneSearch(functions, self._beta, self.start)
        self._tracked: tuple[Exact, Floats, bool] | None = None

    def add(self, h: int, pair: int, reward: Fraction, successor: int, count: int = 1) -> None:
        self._tallies[h].add(pair, float(reward), successor, count)
        self._current = None

    def _summary(self) -> tuple[list[Empirical], list[Fit]]:
        if self._current is None:
            steps = [tally.empirical() for tally in self._tallies]
            fits = (confidence_fit(self._functions, h, x, self._beta) for h, x in enumerate(steps))
            self._current = steps, [fit for fit in fits if fit]
        return self._current

    @property
    def fits(self) -> list[Fit]:
        return self._summary()[1]

    def optimum(self, budget: Budget) -> StepResult:
        best = Incumbent(self._functions, self.fits, self.start)
        with budget.guard():
            hint = self._previous
            if self._search:
                hint = self._monotone(self._search, best, budget)
            else:
                best.offer(self._least_squares())
            if not best.closed:
                self._branch(best, hint, budget)
        self._previous = best.q
        return best.result(budget)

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

        leaves = None
        if self._method == "cvxpy":
            from beopt._optimism.qcqp import solve_pattern

            leaves = partial(solve_pattern, self._functions, self.fits, self.start)
        maximise(best, budget, hint, leaves)

    def _least_squares(self) -> Floats:
        """The plain backward fit, which is in the set unless the class's bound cuts it."""
        functions = self._functions
        q, every = np.zeros(functions.shape), np.arange(functions.shape[1] * functions.shape[2])
        for fit in reversed(self.fits):
            design = fit.on_pairs @ functions._design_on(fit.step, fit.pairs)
            theta = functions._clipped(
                fit.step, arrays.floats(np.linalg.lstsq(design, -fit.error(q))[0])
            )
            q[fit.step].flat = functions._float_layer(fit.step, every, theta)
        return q

    def contains(self, q: Exact) -> bool:
        """Quick when it is asked about the same array again and again."""
        if self._tracked is None or self._tracked[0] is not q:
            self._tracked = q, arrays.floats(q), self.in_class(q)
        return self._tracked[2] and all_hold(self.fits, self._tracked[1])

    def in_class(self, q: Exact) -> bool:
        return belongs(self._functions, q)

    def excess(self, q: Exact) -> tuple[Floats, list[int]]:
        f, excess = arrays.floats(q), np.zeros(len(q))
        for fit in self.fits:
            excess[fit.step] = np.sum((fit.scale * fit.error(f)) ** 2)
        return excess, [fit.step for fit in self.fits if not fit.holds(f)]
