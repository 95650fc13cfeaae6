"""Decides lengths on one table. A single dimension and a whole profile both ask here."""

from collections.abc import Callable, Generator
from typing import Protocol

from beopt._exact.pacing import OutOfTime
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.beam import Beam
from beopt._sequences.halves import Halves
from beopt._sequences.outcome import Found, Outcome, Refuted, Unknown
from beopt._sequences.ranked import RankedTable, Span
from beopt._sequences.search.driver import Searcher
from beopt._sequences.search.rules import ALL_RULES, Rule
from beopt._sequences.sequence import Chain

_BEAM_SHARE = 0.1
_BEAM_SHARE_WHEN_FAR = 0.4  # of the time, while the bracket is too wide to close soon
_FAR = 3  # a gap of more than this
_BEAM_DELAY = 0.2  # in nominal seconds, as all effort is
_HALVES_DELAY = 0.1  # an exhaustive search that ends sooner needs no help
_HALVES_RATE, _HALVES_RATE_AFTER_SUCCESS = 1, 8  # their effort for each unit of the search's
_WAIT_SECONDS = 0.05  # between two pauses while the kernel compiles
_MOST_SIZES = 5_000_000  # with more distinct sizes the search would pass 1 GiB


class Exhaustive(Protocol):
    """A search that can refute a length. It calls `pause` often, and ends if that returns True."""

    effort: float  # the work so far, in nominal seconds
    waiting: bool  # for the compiler

    def find(self, length: int, pause: Callable[[], bool], ranks: Span | None) -> Outcome: ...


class TableSearch:
    """An exhaustive search, which shares its time with a beam and with the bound from halves.

    Every sequence that the beam meets on the way goes to `learn`, so that none is lost when time
    runs out. `tried` is what the beam of an earlier search on the same table has tried.
    """

    def __init__(
        self,
        table: RankedTable,
        learn: Callable[[Chain], None],
        method: str = "search",
        threads: int = 1,
        rules: Rule = ALL_RULES,
        tried: list[tuple[int, float]] | None = None,
    ) -> None:
        self.table, self.beam, self._learn = table, Beam(table, tried), learn
        self._method, self._threads, self._rules = method, threads, rules
        self._exhaustive: Exhaustive | None = None
        self._beam_credit = -_BEAM_DELAY * _BEAM_SHARE
        self._halves: Halves | None = None
        self._halves_refuted = False
        self.effort = 0.0

    def start(self, enough: int, budget: Budget) -> None:
        """Look quickly for a first sequence, of length `enough` at best."""
        try:
            self.beam.start(enough, budget)
        finally:
            self._learn(self.beam.best)

    def find(self, length: int, known: int, budget: Budget, ranks: Span | None = None) -> Outcome:
        """Whether a sequence of `length` exists whose least witness has its size within `ranks`.

        `known` is the caller's lower bound. The further that is below, the more the beam works.
        """
        if len(self.table.sizes) > _MOST_SIZES:
            return Unknown(Stop.SIZE_LIMIT)
        search = self._exhaustive = self._exhaustive or self._new_exhaustive(budget)
        beam, began, credited = self.beam, search.effort, search.effort
        spare: Beam | None = None
        by_halves, refuted = self._by_halves(length, search, began, budget), False

        def pause() -> bool:
            nonlocal credited, spare, refuted
            far = length > max(known, len(beam.best)) + _FAR and budget.limited
            share = _BEAM_SHARE_WHEN_FAR if far else _BEAM_SHARE
            self._beam_credit += (search.effort - credited) * share / (1 - share)
            credited = search.effort
            budget.check()
            if search.waiting and budget.limited:
                # Its finds count only if time runs out, or the answer would depend on the wait.
                spare = spare or Beam(self.table, beam.tried)
                spare.effort -= share * _WAIT_SECONDS
                if spare.effort < 0:
                    spare.widen(budget)
            self._spend_on_beam(length, budget)
            refuted = ranks is None and next(by_halves, False)
            return refuted or self._beam_answers(length, ranks)

        try:
            outcome = search.find(length, pause, ranks)
        except (OutOfTime, KeyboardInterrupt):
            if spare:
                self._learn(spare.best)
            raise
        finally:
            self.effort += search.effort - began
            by_halves.close()
        if refuted:
            return Refuted()
        return Found(beam.best) if outcome == Unknown() else outcome

    def release(self) -> None:
        """Free the memory of the exhaustive search."""
        self._exhaustive = None

    def _by_halves(
        self, length: int, search: Exhaustive, began: float, budget: Budget
    ) -> Generator[bool, None, None]:
        """Keeps the halves in step with the effort of `search` since `began`.

        Yields whether they have refuted `length`.
        """
        if self._method == "milp" or Rule.HALVES not in self._rules:
            return
        began += 0 if self._halves_refuted else _HALVES_DELAY
        while search.effort <= began:
            yield False
        if not Halves.suits(self.table):
            return
        hardest = self.beam.best_rank
        halves = self._halves = self._halves or Halves(
            self.table, hardest, self._threads, self._rules
        )
        rate = _HALVES_RATE_AFTER_SUCCESS if self._halves_refuted else _HALVES_RATE
        spent = halves.effort
        for _ in halves.slices(length, budget):
            budget.check()
            while halves.effort - spent > rate * (search.effort - began):
                yield False
        if halves.upper < length:
            self._halves_refuted = True
            yield True

    def _spend_on_beam(self, length: int, budget: Budget) -> None:
        beam = self.beam
        while self._beam_credit > 0 and len(beam.best) < length:
            before = beam.effort
            try:
                beam.widen(budget)
            finally:
                self._beam_credit -= beam.effort - before
                self._learn(beam.best)

    def _beam_answers(self, length: int, ranks: Span | None) -> bool:
        best = self.beam.best
        if ranks is None or len(best) < length:
            return len(best) >= length
        return sum(size >= self.table.sizes[ranks[0]] for size in best.witnessed) >= length

    def _new_exhaustive(self, budget: Budget) -> Exhaustive:
        if self._method == "milp":
            from beopt._sequences.milp import MilpSearcher  # Pyomo is slow to import

            return MilpSearcher(self.table, budget)
        return Searcher(self.table, self._threads, self._rules)
