"""The dimension of one table, by the search or by the MILP."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from beopt._dimension.beam import Beam
from beopt._dimension.ranked import RankedTable
from beopt._dimension.search.driver import Searcher
from beopt._dimension.search.state import ALL_RULES, Rule
from beopt._dimension.sequence import Chain
from beopt._dimension.stage import GaveUp, Stage
from beopt._problem.budget import Budget, Stop
from beopt._problem.table import Table

_BEAM_SHARE = 0.1
_BEAM_SHARE_WHEN_FAR = 0.4  # of the time, while the bracket is too wide to close soon


@dataclass(frozen=True)
class NamedTable:
    """A table, and what its rows and columns stand for.

    `bound` is set if some rows or columns were left out, and then bounds the whole table.
    """

    table: Table
    witness: Callable[[int], Any] = int
    distribution: Callable[[int], Any] = int
    bound: int | None = None

    def translate(self, chain: Chain) -> Chain:
        return replace(
            chain,
            witnesses=tuple(map(self.witness, chain.witnesses)),
            distributions=tuple(map(self.distribution, chain.distributions)),
        )


@dataclass(frozen=True)
class TableSource:
    """A table that is built only when it is needed, and a bound known before that."""

    build: Callable[[Budget], NamedTable]
    upper: int


class TableStage(Stage):
    """Refutes lengths from the top down, so that the upper bound falls as time passes."""

    def __init__(
        self, source: TableSource, eps: Fraction, method: str, threads: int, rules: Rule = ALL_RULES
    ) -> None:
        super().__init__(eps, source.upper)
        self._build, self._method, self._threads, self._rules = source.build, method, threads, rules
        self._searcher: Any = None
        self._work: tuple[NamedTable, RankedTable, Beam] | None = None
        self._target = source.upper
        self._seconds = 0.0

    def prepare(self, floor: int, budget: Budget) -> None:
        named = self._build(budget)
        ranked = RankedTable(named.table, self.eps, merge=Rule.DUPLICATES in self._rules)
        beam = Beam(ranked)
        self._work = named, ranked, beam
        if named.bound is not None:
            self.cap(named.bound, "determinant")
        self._lower_target(min(ranked.ranks.shape), "counting")
        if Rule.DEADLINES in self._rules:
            self._lower_target(ranked.deadline_bound(), "counting")
        try:
            if self._target > floor:
                beam.start(self._target, budget)
        finally:
            self.offer(named.translate(beam.best))

    def advance(self, floor: int, budget: Budget) -> None:
        assert self._work
        named, ranked, beam = self._work
        if self._target <= floor:
            raise GaveUp(Stop.SIZE_LIMIT)
        if self._searcher is None:
            self._searcher = self._new_searcher(ranked, budget)
        began = time.monotonic() - self._seconds

        def pause() -> bool:
            self._seconds = time.monotonic() - began
            far = self._target > max(floor, len(self.best)) + 3 and budget.limited
            try:
                budget.check()
                if beam.seconds < (self._seconds - 0.2) * (
                    _BEAM_SHARE_WHEN_FAR if far else _BEAM_SHARE
                ):
                    beam.widen(budget)
            finally:
                self.offer(named.translate(beam.best))
            return len(self.best) >= self._target

        if found := self._searcher.find(self._target, pause):
            self.offer(named.translate(found))
        elif len(self.best) < self._target:
            self._lower_target(self._target - 1, self._method)

    def rest(self, for_good: bool) -> None:
        self._searcher = None
        if for_good:
            self._work = None

    def _new_searcher(self, ranked: RankedTable, budget: Budget) -> Any:
        if self._method == "milp":
            from beopt._dimension.milp import MilpSearcher

            return MilpSearcher(ranked, budget)
        return Searcher(ranked, self._threads, self._rules)

    def _lower_target(self, target: int, source: str) -> None:
        assert self._work
        self._target = min(self._target, target)
        if self._work[0].bound is None:
            self.cap(target, source, exact=source != "milp")
