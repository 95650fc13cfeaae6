"""The dimension of one table, by the search or by the MILP."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from beopt._exact.pacing import OutOfTime
from beopt._exact.table import Table, cell_bytes
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.beam import Beam
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search.driver import Searcher
from beopt._sequences.search.state import ALL_RULES, Rule
from beopt._sequences.sequence import Chain
from beopt._sequences.stage import GaveUp, Stage

_BEAM_SHARE = 0.1
_BEAM_SHARE_WHEN_FAR = 0.4  # of the time, while the bracket is too wide to close soon
_BEAM_DELAY = 0.2  # in nominal seconds, as all effort is
_WAIT_SECONDS = 0.05  # between two pauses while the kernel compiles
_BUILD_EFFORT = 1e-6  # for each entry of a table
_RESTING_BYTES = 2**27  # over the tables of all steps
_MOST_SIZES = 5_000_000  # with more distinct sizes the search would pass 1 GiB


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
    """A table that is built only when it is needed, and a bound known before that.

    `preview` quickly builds a part of it, or all of a small one. `steps` tables share the memory.
    `determinant` computes a bound that is worth its cost when only a part has been built.
    """

    build: Callable[[Budget], NamedTable]
    upper: int
    preview: Callable[[Budget], NamedTable] | None = None
    steps: int = 1
    determinant: Callable[[], int] | None = None


class TableStage(Stage):
    """Refutes lengths from the top down, so that the upper bound falls as time passes."""

    def __init__(
        self, source: TableSource, eps: Fraction, method: str, threads: int, rules: Rule = ALL_RULES
    ) -> None:
        super().__init__(eps, source.upper)
        self._source, self._method, self._threads, self._rules = source, method, threads, rules
        self._searcher: Any = None
        self._work: tuple[NamedTable, RankedTable, Beam] | None = None
        self._tried: list[tuple[int, float]] = []
        self._target = source.upper
        self._beam_credit = -_BEAM_DELAY * _BEAM_SHARE

    def prepare(self, floor: int, budget: Budget) -> None:
        named = (self._source.preview or self._source.build)(budget)
        self._start(named, floor, budget)
        if self._source.preview and named.bound is not None:
            if self._source.determinant:
                self.cap(self._source.determinant(), "determinant")
            self._work, self._target = None, self.upper

    def _start(self, named: NamedTable, floor: int, budget: Budget) -> None:
        ranked = RankedTable(named.table, self.eps, merge=Rule.DUPLICATES in self._rules)
        beam = Beam(ranked, self._tried)
        self._work = named, ranked, beam
        if beam.tried:
            return
        self._lower_target(min(ranked.ranks.shape), "counting")
        if Rule.DEADLINES in self._rules:
            self._lower_target(ranked.deadline_bound(), "counting")
        try:
            if self._target > floor:
                beam.start(self._target, budget)
        finally:
            self.offer(named.translate(beam.best))

    def advance(self, floor: int, budget: Budget) -> None:
        if self._work:
            self._try_target(floor, budget)
            return
        named = self._source.build(budget)
        self._start(named, floor, budget)
        # Stay until the building has paid, since the table may be dropped again at the next rest.
        effort = _BUILD_EFFORT * named.table.shape[0] * named.table.shape[1]
        while effort > 0 and self.upper > (floor := max(floor, len(self.best))):
            budget.check()
            effort -= self._try_target(floor, budget)

    def _try_target(self, floor: int, budget: Budget) -> float:
        """Find or refute a sequence of the target's length. Returns the effort spent."""
        assert self._work
        named, ranked, beam = self._work
        if self._target <= floor or len(ranked.sizes) > _MOST_SIZES:
            raise GaveUp(Stop.SIZE_LIMIT)
        searcher = self._searcher = self._searcher or self._new_searcher(ranked, budget)
        began = credited = searcher.effort
        spare: Beam | None = None

        def pause() -> bool:
            nonlocal credited, spare
            far = self._target > max(floor, len(self.best)) + 3 and budget.limited
            share = _BEAM_SHARE_WHEN_FAR if far else _BEAM_SHARE
            self._beam_credit += (searcher.effort - credited) * share / (1 - share)
            credited = searcher.effort
            try:
                budget.check()
                if searcher.waiting and budget.limited:
                    # Its finds count only if time runs out, or the answer would depend on the wait.
                    spare = spare or Beam(ranked, beam.tried)
                    spare.effort -= share * _WAIT_SECONDS
                    if spare.effort < 0:
                        spare.widen(budget)
                while self._beam_credit > 0 and len(beam.best) < self._target:
                    self._beam_credit += beam.effort
                    beam.widen(budget)
                    self._beam_credit -= beam.effort
            finally:
                self.offer(named.translate(beam.best))
            return len(self.best) >= self._target

        try:
            found = searcher.find(self._target, pause)
        except (OutOfTime, KeyboardInterrupt):
            if spare:
                self.offer(named.translate(spare.best))
            raise
        if found:
            self.offer(named.translate(found))
        elif len(self.best) < self._target:
            self._lower_target(self._target - 1, self._method)
        return searcher.effort - began

    def rest(self, for_good: bool) -> None:
        self._searcher = None
        if self._work and not for_good:
            named, ranked, beam = self._work
            held = ranked.sizes.ranks.size * (2 * cell_bytes(named.table) + 20)
            if self._source.steps == 1 or held * self._source.steps <= _RESTING_BYTES:
                return
            self._tried = beam.tried
        self._work = None

    def _new_searcher(self, ranked: RankedTable, budget: Budget) -> Any:
        if self._method == "milp":
            from beopt._sequences.milp import MilpSearcher

            return MilpSearcher(ranked, budget)
        return Searcher(ranked, self._threads, self._rules)

    def _lower_target(self, target: int, source: str) -> None:
        assert self._work
        self._target = min(self._target, target)
        if self._work[0].bound is None:
            self.cap(target, source, exact=source != "milp")
