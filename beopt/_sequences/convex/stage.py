"""The dimension of one step of a continuous class."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, NamedTuple

from beopt._exact import arrays
from beopt._exact.arrays import Floats
from beopt._exact.numbers import ONE
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.convex.beam import Beam
from beopt._sequences.convex.exhaustive import ExhaustiveSearch
from beopt._sequences.convex.oracle import Doubt, Oracle
from beopt._sequences.convex.pool import WitnessPool
from beopt._sequences.convex.question import ConvexQuestion
from beopt._sequences.convex.scales import Order, witnesses_at
from beopt._sequences.convex.seeker import Seeker
from beopt._sequences.convex.span import span_of
from beopt._sequences.convex.tester import SLICE, Crew, Tester
from beopt._sequences.convex.volume import best_volume_bound, long_point_discounts
from beopt._sequences.convex.window import Window
from beopt._sequences.sequence import Chain, Convention, checked_chain
from beopt._sequences.stage import GaveUp, Stage

_FIRST_LAWS, _MORE_LAWS = 256, 6
_MOST_CELLS = 3_000_000  # fractions in the rows of the laws, over all steps
_LAW_EFFORT = 200_000
_PATIENCE = 6  # fruitless beams of the greatest width, where no search can close the bracket
_GREEDY_RIDGE = 0.5
_FIRST_RECHECK = 16  # a long greedy pass is rechecked at each doubling, in case time runs out
_MILP_SECONDS = 3.0
_RESOLVED_RATIO = 1e9  # of the largest mean to a scale that the programs still resolve well
_STOPS = {
    Doubt.RELAXATION: Stop.SIZE_LIMIT,
    Doubt.FAILURE: Stop.SOLVER_FAILURE,
    Doubt.TIE: Stop.NEAR_TIE,
}


class Options(NamedTuple):
    """How to search. With `fixed_scale`, only ε′ = ε counts. `steps` stages share the memory."""

    method: str
    threads: int
    fixed_scale: bool
    steps: int


class _Step:
    """A question in floats: its oracle, its span and its window of scales."""

    def __init__(
        self, question: ConvexQuestion, options: Options, crew: Crew, budget: Budget
    ) -> None:
        self.question, self._crew = question, crew
        self.oracle = oracle = Oracle(
            question.witnesses, question.lifted, budget, options.method == "cvxpy"
        )
        # Every distribution is one of these rows, or a mixture of them.
        self._rows = oracle.lifted if question.cover is None else arrays.floats(question.cover)
        self._span = span_of(self._rows, oracle.extent, question.witnesses.ball_width)
        self.discounts = long_point_discounts(oracle.lifted @ self._span.to_points, budget)
        self.largest = float(oracle.sizes.max(initial=0))
        single = question.one_scale or options.fixed_scale
        self.window = Window(ONE, ONE if single else Fraction(int(1.01 * self.largest) + 2))
        self.pool = WitnessPool(oracle) if options.method == "milp" else None
        self.search: ExhaustiveSearch | None = None
        self.lenient, self.doubts = True, set[Doubt]()

    def tester(self, window: Window, lenient: bool = False, compiled: bool = True) -> Tester:
        return Tester(self.oracle, self._span, window, self._crew, lenient, compiled)

    @cached_property
    def seeker(self) -> Seeker:
        return Seeker(self.window, self.tester, self.discounts)

    def determinant_bound(self, budget: Budget) -> float:
        points = self._rows @ self._span.to_points
        return best_volume_bound(points, budget, mixed=not self.question.complete).length()


class ConvexStage(Stage):
    """`build(most, budget)` gives the question, on at most that many laws of a large family.

    `prepare` takes one greedy pass and a determinant bound, and compiles nothing. Each `advance`
    then lists more laws, or seeks long sequences, or goes on with the exhaustive search.
    """

    def __init__(
        self,
        build: Callable[[int, Budget], ConvexQuestion],
        eps: Fraction,
        options: Options,
        *start: Any,
    ) -> None:
        super().__init__(eps, *start)
        self._build, self._options = build, options
        self._crew = Crew(options.threads, steps=options.steps)
        self._seeking_effort, self._passed = 0, False
        self._most_laws, self._can_list_more = _FIRST_LAWS, False
        self._step: _Step | None = None

    def prepare(self, floor: int, budget: Budget) -> None:
        self._load(floor, budget)
        if not (step := self._step):
            return
        self._greedy_pass(step, step.window.part(ONE, ONE), floor, budget)
        if step.largest > _RESOLVED_RATIO and not self._options.fixed_scale:
            coarse = Fraction(step.largest / _RESOLVED_RATIO)  # valid there is valid at ε too
            self._greedy_pass(step, Window(coarse, coarse), floor, budget)
        if step.question.unit > self.eps:
            raise GaveUp(Stop.NEAR_TIE)
        if self.upper > max(floor, len(self.best)):
            self._cap_by_determinant(step, budget)

    def advance(self, floor: int, budget: Budget) -> None:
        step, floor = self._step, max(floor, len(self.best))
        share = 1.5 if self.upper > 1.7 * floor else 0.2  # a wide bracket will not close
        if step:
            step.oracle.find_pieces()
            if step.seeker.trails(floor):
                share = 0.1
            elif self._can_list_more:
                share = 0.4  # the seeker starts anew on each longer list
            elif step.question.complete and step.search is None:
                share = 0  # the first bounding beam takes much off the upper bound
        other_effort = self._crew.effort - self._seeking_effort
        if step and self._seeking_effort + 5 * SLICE < share * other_effort:
            self._seek(step, floor, budget)
        elif self._can_list_more:
            self._most_laws *= _MORE_LAWS
            self._load(floor, budget)
            if self._step and self._step is not step:
                self._cap_by_determinant(self._step, budget)
        elif step and step.question.complete and not (step.search and step.search.done):
            self._exhaust(step, floor, budget)
        elif step and step.seeker.stale < _PATIENCE:
            self._seek(step, floor, budget)
        else:
            raise GaveUp(Stop.SIZE_LIMIT)

    def urgency(self, floor: int) -> float:
        """Steps take turns, since the one with the widest bracket need not have the answer."""
        return (self.upper - floor) ** 3 / (1 + self._crew.effort / (10 * SLICE))

    def lower_is_nearer(self, lower: int) -> bool:
        """A beam usually finds the longest sequence, and a greedy pass four fifths of it."""
        far = self.upper > 1.7 * lower and self.bound.source == "determinant"
        undecided = self.stuck in (Stop.NEAR_TIE, Stop.SOLVER_FAILURE)
        return not undecided and (self._seeking_effort > SLICE or (far and self._passed))

    def rest(self, for_good: bool) -> None:
        if for_good:
            self._step = None

    def _load(self, floor: int, budget: Budget) -> None:
        question = self._build(self._most_laws, budget)
        count, width = question.lifted.shape
        self._crew.spend(count * _LAW_EFFORT)
        cells = self._most_laws * _MORE_LAWS * width * min(self._options.steps, 20)
        self._can_list_more = not question.complete and cells <= _MOST_CELLS
        self.cap(question.bound, "determinant")
        if question.complete:
            self.cap(count, "counting")
        if count and self.upper > floor:
            self._step = _Step(question, self._options, self._crew, budget)

    def _cap_by_determinant(self, step: _Step, budget: Budget) -> None:
        if (
            step.question.unit == self.eps
            and (length := step.determinant_bound(budget)) < self.upper
        ):
            self.cap(math.floor(length), "determinant", exact=False)

    def _greedy_pass(self, step: _Step, scale: Window, floor: int, budget: Budget) -> None:
        search = Beam(step.tester(scale, compiled=False), 1, _GREEDY_RIDGE, step.discounts)
        effort = self._crew.effort

        def recheck_at_doublings() -> None:
            if len(search.best) >= max(_FIRST_RECHECK, 2 * len(self.best)):
                self._confirm(step, floor, budget, search.best, scale)

        try:
            search.run(budget, on_layer=recheck_at_doublings)
            self._passed = True
        finally:
            self._confirm(step, floor, budget, search.best, scale)
            self._crew.effort = effort  # it says nothing about the cost of the compiled searches

    def _seek(self, step: _Step, floor: int, budget: Budget) -> None:
        before = self._crew.effort
        step.seeker.advance(partial(self._confirm, step, floor, budget), budget)
        self._seeking_effort += self._crew.effort - before

    def _exhaust(self, step: _Step, floor: int, budget: Budget) -> None:
        """Doubts first count as independence. If that leaves a gap, a second pass seeks without."""
        step.search = search = step.search or self._new_search(step, budget)
        until = self._crew.effort + 5 * SLICE
        while not search.done and self._crew.effort < until and self.upper > floor:
            search.advance(floor, budget)
            floor = max(floor, len(self.best))
            if step.lenient and search.upper < self.upper:
                relaxed = Doubt.RELAXATION in search.doubts
                source = "convex-relaxation" if relaxed else search.source
                self.cap(max(floor, search.upper), source, exact=False)
        if search.done and self.upper > floor:
            step.doubts |= search.doubts | ({Doubt.FAILURE} if step.oracle.has_failed else set())
            if step.doubts and step.lenient:
                step.lenient, step.search = False, None
            elif step.doubts:
                raise GaveUp(next(stop for doubt, stop in _STOPS.items() if doubt in step.doubts))

    def _new_search(self, step: _Step, budget: Budget) -> ExhaustiveSearch:
        tester_for = partial(step.tester, lenient=step.lenient)
        return ExhaustiveSearch(
            step.window, self.upper, tester_for, partial(self._accept, step, budget)
        )

    def _confirm(
        self, step: _Step, floor: int, budget: Budget, order: Order, scale: Window
    ) -> None:
        """Find witnesses for a record. That may run on into the grace after the time limit."""
        if len(order) > max(floor, len(self.best)) and (
            points := witnesses_at(step.oracle, order, scale, Budget())
        ):
            self._accept(step, budget, points, order)

    def _accept(
        self, step: _Step, budget: Budget, points: list[Floats], order: Sequence[int]
    ) -> bool:
        if step.pool and not self._options.fixed_scale:
            step.pool.add(points, order)
            with (part := budget.part(_MILP_SECONDS)).guard():
                for chain in step.pool.chains(len(order), self.upper, part):
                    self._offer(step.question, chain)
        if len(order) > len(self.best):
            self._offer(step.question, step.oracle.chain(points, order))
        return len(order) <= len(self.best)

    def _offer(self, question: ConvexQuestion, chain: Chain | None) -> None:
        """Name the distributions, and return to the problem's own units."""
        if chain:
            named = [question.distributions[j] for j in chain.distributions]
            values = ([x * question.unit for x in row] for row in chain.values)
            rule = Convention(scale="fixed" if self._options.fixed_scale else "common")
            self.offer(checked_chain(chain.witnesses, named, values, self.eps, rule))
