"""The dimension of one step of a continuous class, by the convex oracle."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import table as tables
from beopt._exact.arrays import Floats
from beopt._exact.numbers import ONE
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.convex.oracle import Doubt, Oracle
from beopt._sequences.convex.question import ConvexQuestion
from beopt._sequences.convex.subsets import SubsetSearch
from beopt._sequences.convex.window import Window
from beopt._sequences.outcome import Found
from beopt._sequences.ranked import RankedTable
from beopt._sequences.sequence import Chain, Convention, checked_chain
from beopt._sequences.stage import GaveUp, Stage

_GREEDY_SHARE = 0.1
_MILP_SECONDS = 3.0
_MILP_POOL = 30
_MOST_LAWS = 256
_RESOLVED_RATIO = 1e9  # of the largest mean to a scale that the programs still resolve well
_REASONS = {
    Doubt.RELAXATION: Stop.SIZE_LIMIT,
    Doubt.FAILURE: Stop.SOLVER_FAILURE,
    Doubt.TIE: Stop.NEAR_TIE,
}


class Options(NamedTuple):
    """How to search. With `fixed_scale`, only ε′ = ε counts."""

    method: str
    threads: int
    fixed_scale: bool


class ConvexStage(Stage):
    def __init__(
        self,
        build: Callable[[int, Budget], ConvexQuestion],
        eps: Fraction,
        options: Options,
        *start: Any,
    ) -> None:
        super().__init__(eps, *start)
        self._build, self._method, self._fixed = build, options.method, options.fixed_scale
        self._rng = np.random.default_rng(0)
        self._greedy_checks = 0
        self._pool: list[Floats] = []
        self._pool_columns: list[int] = []

    def prepare(self, floor: int, budget: Budget) -> None:
        self._question = question = self._build(_MOST_LAWS, budget)
        self.cap(question.bound, "determinant")
        if question.complete:
            self.cap(len(question.lifted), "counting")
        if not len(question.lifted):
            raise GaveUp(Stop.SIZE_LIMIT)
        if self.upper > floor:
            self._oracle = Oracle(question.witnesses, question.lifted, budget)
            largest = float(self._oracle.sizes.max())
            single = question.one_scale or self._fixed
            self._window = Window(ONE, ONE if single else Fraction(int(1.01 * largest) + 2))
            self._greedy(0.0, budget)
            if largest > _RESOLVED_RATIO and not self._fixed:
                coarse = Fraction(largest / _RESOLVED_RATIO)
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
            scale *= Fraction((window.high / window.low) ** self._rng.random())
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
            rule = Convention(scale="fixed" if self._fixed else "common")
            self.offer(checked_chain(chain.witnesses, named, values, self.eps, rule))
