"""The dimension of one table, by the search or by the MILP."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from beopt._exact.table import Table, cell_bytes
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.counting import Census, Side, census_bound
from beopt._sequences.outcome import Bound, Found, Refuted, Unknown, bound
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search.rules import ALL_RULES, Rule
from beopt._sequences.sequence import STANDARD, Chain, Convention
from beopt._sequences.stage import GaveUp, Stage
from beopt._sequences.table_search import TableSearch
from beopt._sequences.tiny import solve_tiny

_BUILD_EFFORT = 1e-6  # in nominal seconds, for each entry of a table
_RESTING_BYTES = 2**27  # over the tables of all stages
_NO_ROOM = (
    "A sequence of length {} would need more witnesses with room for the load of its late places "
    "than there are, even if each met only its own smallest entries."
)


class NamedTable(NamedTuple):
    """A table, and what its rows and columns stand for. Unless `complete`, some are left out."""

    table: Table
    witness: Callable[[int], Any] = int
    distribution: Callable[[int], Any] = int
    complete: bool = True

    def translate(self, chain: Chain) -> Chain:
        """The chain with names in place of the table's indices."""
        witnesses = tuple(map(self.witness, chain.witnesses))
        distributions = tuple(map(self.distribution, chain.distributions))
        return Chain(witnesses, distributions, chain.values, chain.scale_squared)


class TableSource(NamedTuple):
    """A table of step `step` that is built only when it is needed, and a bound known before that.

    `preview` quickly builds a part of it, or all of a small one. `peers` tables share the memory.
    `fallback` computes a bound that is worth its cost when only a part has been built.
    """

    build: Callable[[Budget], NamedTable]
    upper: Bound
    preview: Callable[[Budget], NamedTable] | None = None
    step: int = 0
    peers: int = 1
    fallback: Callable[[], Bound] | None = None


class TableStage(Stage):
    """Refutes lengths from the top down, so that the upper bound falls as time passes.

    The target is the next length to decide. It equals the upper bound, unless only a part of the
    table could be built: a refutation in the part says nothing of the whole.
    `sides` gives the words for the rows and the columns, should a reason need them.
    """

    def __init__(
        self,
        source: TableSource,
        eps: Fraction,
        method: str,
        threads: int,
        sides: Callable[[], tuple[Side, Side]],
        convention: Convention = STANDARD,
        rules: Rule = ALL_RULES,
    ) -> None:
        super().__init__(eps, source.upper.value, source.upper.source, source.upper.reason)
        self._source, self._method, self._threads, self._rules = source, method, threads, rules
        self._sides, self._convention = sides, convention
        self._work: tuple[NamedTable, TableSearch] | None = None
        self._tried: list[tuple[int, float]] = []
        self._target = self.upper

    def prepare(self, floor: int, budget: Budget) -> None:
        named = (self._source.preview or self._source.build)(budget)
        if named.complete and self._method == "search" and self._solve_tiny(named, floor):
            return
        self._start(named, floor, budget)
        if self._source.preview and not named.complete:
            if self._source.fallback:
                self.tighten(self._source.fallback())
            self._work, self._target = None, self.upper

    def advance(self, floor: int, budget: Budget) -> None:
        if self._work:
            self._decide_target(floor, budget)
            return
        named = self._source.build(budget)
        search = self._start(named, floor, budget)
        # Stay until the building has paid, since the table may be dropped again at the next rest.
        paid = _BUILD_EFFORT * named.table.shape[0] * named.table.shape[1]
        while search.effort < paid and self.upper > (floor := max(floor, len(self.best))):
            budget.check()
            self._decide_target(floor, budget)

    def rest(self, for_good: bool) -> None:
        if self._work and not for_good:
            named, search = self._work
            search.release()
            held = search.table.sizes.ranks.size * (2 * cell_bytes(named.table) + 20)
            if self._source.peers == 1 or held * self._source.peers <= _RESTING_BYTES:
                return
            self._tried = search.beam.tried
        self._work = None

    def _solve_tiny(self, named: NamedTable, floor: int) -> bool:
        """Settle the stage at once, if the table is tiny."""
        if not (answer := solve_tiny(named.table, self.eps, self._convention, floor)):
            return False
        if answer.chain:
            self.offer(named.translate(answer.chain))
        counted = self._counted(named, answer.rows, answer.columns, answer.most)
        self._learn_counted(counted or bound(answer.most, "search"))
        return True

    def _counted(self, named: NamedTable, rows: Census, columns: Census, most: int) -> Bound | None:
        """The bound by counting rows or columns, if it is at most `most`."""
        repeats = self._convention.scale == "each"
        if len(rows.groups) <= min(most, len(columns.groups)) and not (repeats and rows.groups):
            return census_bound(rows, self._sides()[0], "witness", named.witness)
        if len(columns.groups) <= most:
            return census_bound(columns, self._sides()[1], "element", named.distribution)
        return None

    def _learn_counted(self, new: Bound) -> None:
        """A bound from the table itself has a more telling reason than an equal one from before."""
        self.tighten(new)
        if new.value == self.upper:
            self.bound = self.exact_bound = new

    def _start(self, named: NamedTable, floor: int, budget: Budget) -> TableSearch:
        ranked = RankedTable(
            named.table, self.eps, Rule.DUPLICATES in self._rules, self._convention
        )

        def learn(chain: Chain) -> None:
            if len(chain) > len(self.best):
                self.offer(named.translate(chain))

        search = TableSearch(ranked, learn, self._method, self._threads, self._rules, self._tried)
        self._work = named, search
        if not self._tried:
            self._target = min(self._target, *ranked.ranks.shape)
            counted = self._counted(named, ranked.row_census, ranked.column_census, self.upper)
            if counted and named.complete and ranked.complete:
                self._learn_counted(counted)
            if Rule.DEADLINES in self._rules:
                most = ranked.deadline_bound()
                self._lower_target(bound(most, "counting", reason=_NO_ROOM.format(most + 1)))
            if self._target > floor:
                search.start(self._target, budget)
        return search

    def _decide_target(self, floor: int, budget: Budget) -> None:
        assert self._work
        named, search = self._work
        target = min(self._target, self.upper)
        if target <= floor:
            raise GaveUp(Stop.SIZE_LIMIT)
        match search.find(target, floor, budget):
            case Found(chain):
                self.offer(named.translate(chain))
            case Refuted(source, exact):
                self._lower_target(bound(target - 1, source, exact))
            case Unknown(stop):
                assert stop
                raise GaveUp(stop)

    def _lower_target(self, new: Bound) -> None:
        assert self._work
        named, search = self._work
        self._target = min(self._target, new.value)
        if named.complete and search.table.complete:
            self.tighten(new)
