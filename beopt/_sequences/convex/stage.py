"""The dimension of one step of a continuous class, by the convex oracle."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import table as tables
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.convex.oracle import Doubt, Oracle, Window
from beopt._sequences.convex.subsets import SubsetSearch
from beopt._sequences.convex.witnesses import Witnesses
from beopt._sequences.outcome import Found
from beopt._sequences.ranked import RankedTable
from beopt._sequences.sequence import Chain, checked_chain
from beopt._sequences.stage import GaveUp, Stage

_GREEDY_SHARE = 0.1
_MILP_SECONDS = 3.0
_MILP_POOL = 30
_RESOLVED_RATIO = 1e9  # of the largest mean to a scale that the programs still resolve well
_WIDEST_RATIO = 10**40  # of the largest mean to the unit, so that squares never overflow
_REASONS = {
    Doubt.RELAXATION: Stop.SIZE_LIMIT,
    Doubt.FAILURE: Stop.SOLVER_FAILURE,
    Doubt.TIE: Stop.NEAR_TIE,
}


@dataclass(frozen=True)
class ConvexQuestion:
    """`lifted` has a row for each distribution, and gives means as multiples of `unit`.

    `unit` is ε, unless ε is too small for floats. If not `complete`, some rows were left out.
    """

    witnesses: Witnesses
    lifted: Exact
    unit: Fraction
    distributions: Sequence[Any]
    bound: int
    complete: bool = True


def normalised_question(
    witnesses: Witnesses,
    lifted: Exact,
    eps: Fraction,
    distributions: Sequence[Any],
    bound: int,
    complete: bool = True,
) -> ConvexQuestion:
    """The same question at ε = 1, which is the only one that floats ever see."""
    entries = np.nonzero(lifted)
    unit = max(eps, max(map(abs, lifted[entries]), default=eps) / _WIDEST_RATIO)
    scaled = lifted.copy()
    scaled[entries] /= unit
    return ConvexQuestion(witnesses, scaled, unit, distributions, bound, complete)


class ConvexStage(Stage):
    def __init__(
        self, build: Callable[[Budget], ConvexQuestion], eps: Fraction, method: str, *start: Any
    ) -> None:
        super().__init__(eps, *start)
        self._build, self._method = build, method
        self._rng = np.random.default_rng(0)
        self._greedy_checks = 0
        self._pool: list[Floats] = []
        self._pool_columns: list[int] = []

    def prepare(self, floor: int, budget: Budget) -> None:
        self._question = question = self._build(budget)
        self.cap(question.bound, "determinant")
        if question.complete:
            self.cap(len(question.lifted), "counting")
        if not len(question.lifted):
            raise GaveUp(Stop.SIZE_LIMIT)
        if self.upper > floor:
            self._oracle = Oracle(question.witnesses, question.lifted, ONE, budget)
            largest = float(self._oracle.sizes.max())
            self._window = Window(1.0, 1.0 if self._oracle.symmetric else max(1.0, 1.01 * largest))
            self._greedy(0.0, budget)
            if largest > _RESOLVED_RATIO:  # a sequence at a larger scale is valid at ε too
                coarse = largest / _RESOLVED_RATIO
                self._greedy(0.0, budget, Window(coarse, coarse))
            if question.unit > self.eps:
                raise GaveUp(Stop.NEAR_TIE)

    def advance(self, floor: int, budget: Budget) -> None:
        oracle, began, unsure = self._oracle, budget.checks, 0
        oracle.find_pieces()

        def enough() -> int:
            reached = max(floor, len(self.best), unsure)
            return reached if reached < self.upper else len(oracle.sizes)

        def pause() -> None:
            if self._greedy_checks < _GREEDY_SHARE * min(budget.checks - began - 1_000, 300_000):
                self._greedy(self._rng.uniform(0.02, 0.5), budget)

        doubts: set[Doubt] = set()
        for lenient in (False, True):
            search = SubsetSearch(oracle, enough, lenient, budget)
            for order, points in search.sequences(self._window, pause):
                if points:
                    self._accept(points, order, budget)
                if len(order) > len(self.best):
                    doubts.add(Doubt.TIE)
                    unsure = max(unsure, len(order) * lenient)
            doubts |= search.doubts
            if not doubts:
                break
        if self._question.complete:
            source = "convex-relaxation" if oracle.relaxed else "search"
            self.cap(max(floor, len(self.best), unsure), source, exact=False)
        if self.upper > max(floor, len(self.best)):
            reasons = [stop for doubt, stop in _REASONS.items() if doubt in doubts]
            raise GaveUp(reasons[0] if self._question.complete else Stop.SIZE_LIMIT)

    def rest(self, for_good: bool) -> None:
        if for_good:
            for name in ("_oracle", "_window", "_question"):
                vars(self).pop(name, None)

    def _greedy(self, noise: float, budget: Budget, window: Window | None = None) -> None:
        """Take each distribution that is still independent, smallest first, at one scale."""
        started, window, sizes = budget.checks, window or self._window, self._oracle.sizes
        scale = window.low
        if noise and self._rng.random() < 0.6:
            scale *= (window.high / window.low) ** self._rng.random()
        point = window.part(scale, scale)
        order: list[int] = []
        points = []
        try:
            for column in np.argsort(sizes * self._rng.lognormal(0, noise, len(sizes))).tolist():
                verdict = self._oracle.ask(order, column, point, budget)
                if isinstance(verdict, np.ndarray):
                    order.append(column)
                    points.append(verdict)
        finally:
            if len(order) > len(self.best):
                self._accept(points, order, budget)
            self._greedy_checks += budget.checks - started

    def _accept(self, points: list[Floats], order: Sequence[int], budget: Budget) -> None:
        if self._method == "milp":
            self._pool = [*points, *self._pool][: max(_MILP_POOL, len(points))]
            self._pool_columns = list(dict.fromkeys([*order, *self._pool_columns]))
            with (part := budget.part(_MILP_SECONDS)).guard():
                self._improve_by_milp(len(order), part)
        if len(order) > len(self.best):
            self._offer(self._oracle.chain(points, order))

    def _improve_by_milp(self, length: int, budget: Budget) -> None:
        """The pool's witnesses may combine into a longer sequence than any that they came from."""
        from beopt._sequences.milp import MilpSearcher

        members, values = self._oracle.exact_rows(self._pool, self._pool_columns)
        ranked = RankedTable(tables.from_fractions(values), ONE)
        searcher = MilpSearcher(ranked, budget)
        try:
            for target in range(length, min(self.upper, ranked.deadline_bound()) + 1):
                if not isinstance(outcome := searcher.find(target, lambda: False), Found):
                    return
                chain = outcome.chain
                witnesses = tuple(members[row] for row in chain.witnesses)
                columns = tuple(self._pool_columns[j] for j in chain.distributions)
                self._offer(replace(chain, witnesses=witnesses, distributions=columns))
        except GaveUp:
            return  # the pool only serves the lower bound

    def _offer(self, chain: Chain | None) -> None:
        """Name the distributions, and return to the problem's own units."""
        if chain:
            named = [self._question.distributions[j] for j in chain.distributions]
            values = ([x * self._question.unit for x in row] for row in chain.values)
            self.offer(checked_chain(chain.witnesses, named, values, self.eps))
