"""Every breakpoint of the dimension of some tables, for the conventions that are monotone in ε.

A sequence is valid for every ε below its least witness. So the dimension is at least k exactly when
ε is below the k-th breakpoint, the greatest least witness of any sequence of length k.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

from beopt._runtime.budget import Budget, Stop
from beopt._sequences.knowledge import Knowledge
from beopt._sequences.outcome import Found, Outcome, Refuted, Unknown, bound
from beopt._sequences.ranked import RankedTable, Span
from beopt._sequences.sequence import Chain, Convention
from beopt._sequences.stage import GaveUp
from beopt._sequences.table_search import TableSearch
from beopt._sequences.table_stage import NamedTable

_FIRST_STRIDE = 4  # in ranks


def find_breakpoints(
    tables: Sequence[NamedTable],
    floor: Fraction,
    convention: Convention,
    known: Knowledge,
    budget: Budget,
    threads: int,
) -> None:
    """Tell `known` each breakpoint above `floor` in turn, and the bound that it settles.

    Raises `GaveUp` if a table is too large to search.
    """
    descents = [
        _Descent(named, floor, convention, partial(known.learn, stage), threads)
        for stage, named in enumerate(tables)
    ]
    most = max(descent.most for descent in descents)
    known.learn_bound(floor, bound(most, "counting"))
    for descent in descents:
        descent.start(budget)
    for length in range(1, most + 1):
        for descent in descents:
            descent.settle(length, known, budget)
        exists = length <= len(known.breakpoints)
        at = max(floor, known.breakpoints[length - 1]) if exists else floor
        known.learn_bound(at, bound(length - 1, "search"))
        if at == floor:
            return


class _Descent:
    """One table's part. No sequence still of interest has its least witness above rank `_top`."""

    def __init__(
        self,
        named: NamedTable,
        floor: Fraction,
        convention: Convention,
        learn: Callable[[Chain], None],
        threads: int,
    ) -> None:
        self._convention, self._threads = convention, threads
        self._learn = lambda chain: learn(named.translate(chain))
        self._table = RankedTable(named.table, floor, convention=Convention(convention.norm))
        self._top = self._table.last
        self._own_scales = convention.scale == "each"
        self.most = len(self._table.columns) if self._own_scales else self._table.deadline_bound()
        self._search = TableSearch(self._table, self._learn, threads=threads)

    def start(self, budget: Budget) -> None:
        if self.most:
            self._search.start(self.most, budget)

    def settle(self, length: int, known: Knowledge, budget: Budget) -> None:
        """Raise the breakpoint of `length` as far as this table can.

        It is sought downward from the one before, in strides that double.
        """
        table, stride = self._table, _FIRST_STRIDE
        while True:
            reached = known.breakpoints[length - 1 : length]
            low = table.rank_above(max([table.eps, *reached]))
            if low > self._top or length > self._most_within((low, self._top)):
                break
            start = max(self._top + 1 - stride, (low + self._top + 1) // 2)
            match self._find(length, (start, self._top), budget):
                case Found(chain):
                    self._learn(chain)
                case Refuted():
                    self._top, stride = start - 1, 2 * stride
                case Unknown(stop):
                    assert stop
                    raise GaveUp(stop)
        self._top = min(self._top, low - 1)
        self._search.release()

    def _most_within(self, ranks: Span) -> int:
        return self.most if self._own_scales else self._table.deadline_bound(ranks)

    def _find(self, length: int, ranks: Span, budget: Budget) -> Outcome:
        budget.check()
        if not self._own_scales:
            return self._search.find(length, length - 1, budget, ranks)
        # With a scale for each element, the table that is searched depends on ε.
        plain, first = self._table, ranks[0]
        eps = plain.eps if first == plain.first else plain.sizes[first - 1]
        table = RankedTable(plain.table, eps, convention=self._convention)
        if table.complete and length > table.deadline_bound():
            return Refuted("counting")
        search = TableSearch(table, self._learn, threads=self._threads)
        outcome = search.find(length, length - 1, budget)
        return outcome if table.complete or isinstance(outcome, Found) else Unknown(Stop.SIZE_LIMIT)
