"""Runs the two searches: in slices, so that they can be stopped, and on several threads.

Slices are counted in steps and not in seconds, and threads meet after each. So for a given number
of threads a search always takes one course, whether its kernel is compiled or interpreted.
"""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cached_property

import numpy as np

from beopt._exact.pacing import chunks
from beopt._exact.table import Table
from beopt._sequences.outcome import Found, Outcome, Refuted, Unknown
from beopt._sequences.ranked import RankedTable, Span
from beopt._sequences.search.band import Band, make_band
from beopt._sequences.search.crews import BackwardCrew, Crew, ForwardCrew, Means
from beopt._sequences.search.protocol import Task
from beopt._sequences.search.rules import ALL_RULES, Rule
from beopt._sequences.search.small import SmallSearch, is_small
from beopt._sequences.sequence import Chain

Shares = dict[type[BackwardCrew | ForwardCrew], float]

_BAND_RATIO = 1e4  # keeps the costs of one band well inside single precision
_BRIEF_EFFORT = 0.002  # in nominal seconds, as all effort is
_FIRST_SLICE, _LONGEST_SLICE = 0.0005, 0.02
_SLICE_CELLS = 10**8  # since a step may read the whole table
_MOST_FORWARD_CELLS = 250_000
_SMALL_CELLS = 400  # the interpreter has a good chance to finish before a kernel could be loaded
_MOST_INTERPRETED_CELLS = 20_000  # beyond that a single step would be long
_INTERPRETED_SECONDS = 0.025  # at a time, so as to leave the compiler most of the processor


class Searcher:
    """Answers, exactly, whether a table has a sequence of a given length.

    `effort` is the work so far in nominal seconds. `waiting` is true while a kernel is needed that
    is not compiled yet. `peers` searchers share the memory.
    """

    def __init__(
        self, table: RankedTable, threads: int, rules: Rule = ALL_RULES, peers: int = 1
    ) -> None:
        self._table, self._threads, self._rules, self._peers = table, threads, rules, peers
        self.effort, self.waiting = 0.0, False
        self._band: tuple[Span, Band] | None = None

    def find(self, length: int, pause: Callable[[], bool], ranks: Span | None = None) -> Outcome:
        """Whether a sequence of `length` exists that has its least witness within `ranks`.

        `pause` is called between slices. If it returns True the search ends without an answer.
        """
        ranks = ranks or (self._table.first, self._table.last)
        slices = self._sets.slices(length, *ranks) if self._sets else self.slices(length, ranks)
        for chain in slices:
            if chain:
                return Found(chain)
            if pause():
                return Unknown()
        return Refuted()

    def slices(self, length: int, ranks: Span) -> Iterator[Chain | None]:
        """After each slice, a sequence that was found or None. An easy band takes a brief try.

        It ends without a sequence only if none is valid at any scale within `ranks`, even one
        whose witnesses are all above them.
        """
        for span in self._table.bands(*ranks, _BAND_RATIO):
            band = self._band_of(span)
            shares, task = shares_of_time(band, length), Task(length, int(self._rules), True)
            favourite = max(shares, key=shares.__getitem__)
            if (yield from self._race(band, task, {favourite: 1}, brief=True)):
                continue
            if not (yield from self._race(band, task, shares)):
                yield from self._race(band, task._replace(trusts_loads=False), shares)

    def _race(
        self, band: Band, task: Task, shares: Shares, brief: bool = False
    ) -> Generator[Chain | None, None, bool]:
        """Let the searches take turns. Returns whether one of them exhausted the band.

        It gives up if it is `brief`, or if a near-tie shows that the loads cannot be trusted.
        """
        means = Means(1 if brief else self._threads, brief, self._peers)
        crews = {kind: kind(band, task, self._table.chain, means) for kind in shares}
        with ThreadPoolExecutor(means.threads) as pool:
            while True:
                crew = crews[min(crews, key=lambda kind: crews[kind].effort / shares[kind])]
                if brief and crew.effort >= _BRIEF_EFFORT:
                    return False
                yield from self._run_slice(crew, pool)
                yield next((worker.chain for worker in crew.workers if worker.chain), None)
                if task.trusts_loads and any(worker.rejected for worker in crew.workers):
                    return False
                if all(worker.done for worker in crew.workers):
                    return True

    def _run_slice(self, crew: Crew, pool: ThreadPoolExecutor) -> Iterator[None]:
        """Slices grow with the work so far. Yields while the kernel is not compiled."""
        cells = crew.band.cost.size
        effort = min(max(crew.effort / 2, _FIRST_SLICE), _LONGEST_SLICE)
        steps = int(min(effort / crew.step_effort, _SLICE_CELLS / cells)) + 1
        crew.begin_slice(steps)
        while (busy := crew.busy) and not crew.kernel.compiled:
            crew.kernel.ready((crew.band, busy[0].state, 1), cells <= _SMALL_CELLS)
            if not crew.kernel.compiled:
                crew.interpret(_INTERPRETED_SECONDS if cells <= _MOST_INTERPRETED_CELLS else 0)
                self.waiting = True
                yield None
        self.waiting = False
        others = [pool.submit(crew.finish_slice, worker) for worker in busy[1:]]
        if busy:
            crew.finish_slice(busy[0])
        for other in others:
            other.result()
        self._spend(steps * crew.step_effort)

    def _spend(self, effort: float) -> None:
        self.effort += effort

    def _band_of(self, span: Span) -> Band:
        if self._band is None or self._band[0] != span:
            self._band = None  # two large bands need not fit in memory
            self._band = span, make_band(self._table, self._cheapest_first, *span)
        return self._band[1]

    @cached_property
    def _sets(self) -> SmallSearch | None:
        return SmallSearch(self._table) if is_small(self._table) else None

    @cached_property
    def _cheapest_first(self) -> np.ndarray:
        ranks = self._table.ranks
        parts = (np.argsort(ranks[rows], axis=1) for rows in chunks(*ranks.shape))
        return np.concatenate([part.astype(np.uint32) for part in parts])


def shares_of_time(band: Band, length: int) -> Shares:
    """The forward search wins where loads matter little and the sequence needs most of the rows.

    Loads matter little if at least half of the entries are negligible beside a typical witness.
    """
    cost, rows = band.cost, len(band.cost)
    if cost.size > _MOST_FORWARD_CELLS or 4 * length < rows:
        return {BackwardCrew: 1}
    typical = np.median(cost[cost > band.low]) if cost.max() > band.low else 0
    if 2 * np.count_nonzero(cost <= typical / (4 * length)) < cost.size:
        return {BackwardCrew: 1}
    return {BackwardCrew: 1, ForwardCrew: 15 if 2 * length >= rows else 1}


def compile_searches() -> None:
    """Compile both kernels now, or load them from the cache."""
    table = RankedTable(Table([[2]]), Fraction(1))
    band = make_band(table, np.zeros((1, 1), np.uint32), table.first, table.last)
    for kind in (BackwardCrew, ForwardCrew):
        crew = kind(band, Task(1, 0, True), table.chain, Means(threads=1, brief=True))
        while not crew.kernel.ready((band, crew.workers[0].state, 1), small=False):
            pass
