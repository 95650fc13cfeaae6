"""Runs the kernel: in slices, so that it can be stopped, and on several threads when that pays.

Slices are counted in steps and not in seconds, so on one thread a search always takes one course.
"""

import itertools
import math
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from beopt._exact.pacing import checkpoint, chunks
from beopt._sequences.outcome import Found, Outcome, Refuted, Unknown
from beopt._sequences.ranked import RankedTable, Span
from beopt._sequences.search import state
from beopt._sequences.search.costs import band_costs
from beopt._sequences.search.kernel import search
from beopt._sequences.search.small import SmallSearch, is_small
from beopt._sequences.search.state import ALL_RULES, Band, Rule, Stack
from beopt._sequences.sequence import Chain
from beopt._solvers.lanes import padded

_BAND_RATIO = 1e4  # keeps the squares of one band well inside single precision
_SLICE_EFFORT = 0.03  # in nominal seconds
_SLICE_CELLS = 10**8  # since a step may read the whole table
_REJECTION_STEPS = 1_000  # about what a recheck in rationals costs
_NARROW_RATIO = 1.25
_BRIEF_NODES = 2_000
_BRIEF_STEPS = 512
_BRIEF_MEMORY, _FULL_MEMORY = 2**14, 2**21  # in words; clearing the larger outlasts a brief try
_SMALL_CELLS = 400
_STACK_BYTES = 2**28  # over all threads


class Searcher:
    """Answers, exactly, whether a table has a sequence of a given length.

    `effort` is the work so far in nominal seconds. `waiting` is true while the kernel compiles.
    """

    def __init__(self, table: RankedTable, threads: int, rules: Rule = ALL_RULES) -> None:
        self._table, self._threads, self._rules = table, threads, rules
        self.effort, self.waiting = 0.0, False
        self._step_effort = 4e-7 + 5e-11 * table.ranks.size
        self._workers: list[_Worker] = []
        self._band: tuple[Span, Band] | None = None
        self._halved: set[Span] = set()
        self._sets = SmallSearch(table) if is_small(table) else None

    def find(self, length: int, pause: Callable[[], bool], ranks: Span | None = None) -> Outcome:
        """Whether a sequence of `length` exists that has its least witness within `ranks`.

        `pause` is called between slices. If it returns True the search ends without an answer.
        """
        ranks = ranks or (self._table.first, self._table.last)
        slices = self._sets.slices(length, *ranks) if self._sets else self._slices(length, ranks)
        for chain in slices:
            if chain:
                return Found(chain)
            if pause():
                return Unknown()
        return Refuted()

    def release(self) -> None:
        self._workers, self._band = [], None

    @cached_property
    def _order(self) -> np.ndarray:
        ranks = self._table.ranks
        parts = (np.argsort(ranks[rows], axis=1) for rows in chunks(*ranks.shape))
        return np.concatenate([part.astype(np.uint32) for part in parts])

    def _ready(self, band: Band, worker: "_Worker", small: bool) -> bool:
        self.waiting = not search.ready((band, worker.stack, 1), small)
        return not self.waiting

    def _slice_steps(self, most: float = math.inf) -> int:
        steps = (
            int(min(most, _SLICE_EFFORT / self._step_effort, _SLICE_CELLS / self._table.ranks.size))
            + 1
        )
        self.effort += steps * self._step_effort
        return steps

    def _slices(self, length: int, ranks: Span) -> Iterator[Chain | None]:
        """Ranges of scales that resist a short try are halved, while that promises to help."""
        sizes, hard = self._table.sizes.floats, []
        spans = list(self._table.bands(*ranks, _BAND_RATIO))[::-1]
        while spans:
            first, last = span = spans.pop()
            middle = int(np.searchsorted(sizes, sizes[first] ** 0.5 * sizes[last] ** 0.5))
            middle = min(max(middle, first), last - 1)
            if span not in self._halved:
                if (yield from self._briefly(span, length)):
                    continue
                wide = sizes[last] > _NARROW_RATIO * sizes[first]
                if first == last or not (
                    wide or (yield from self._briefly((middle, middle), length))
                ):
                    hard.append(span)
                    continue
                self._halved.add(span)
            spans += [(middle + 1, last), (first, middle)]
        for span in hard:
            yield from self._fully(span, length)

    def _crew(
        self, span: Span, length: int, size: int, memory: int
    ) -> tuple[Band, list["_Worker"]]:
        if self._band is None or self._band[0] != span:
            self.release()  # what the workers remember is in the old band's units
            self._band = span, _make_band(self._table, self._order, *span, self._rules)
        self._workers = [
            worker
            for worker in self._workers
            if len(worker.stack.row) > length and worker.memory >= memory
        ] or [_Worker(self._table, length, memory)]
        affordable = _STACK_BYTES // sum(array.nbytes for array in self._workers[0].stack)
        while len(self._workers) < min(size, affordable):
            self._workers.append(_Worker(self._table, length, memory))
        return self._band[1], self._workers[:size]

    def _briefly(self, span: Span, length: int) -> Generator[Chain | None, None, bool]:
        """Returns whether the range was exhausted."""
        band, (worker,) = self._crew(span, length, 1, _BRIEF_MEMORY)
        worker.begin(band, length, None)
        while not worker.done and worker.stack.status[state.NODES] < _BRIEF_NODES:
            ready = self._ready(band, worker, band.cost.size <= _SMALL_CELLS)
            yield worker.run(self._slice_steps(_BRIEF_STEPS)) if ready else None
        return worker.done

    def _fully(self, span: Span, length: int) -> Iterator[Chain | None]:
        """The workers take the children of the root in turn."""
        band, crew = self._crew(span, length, self._threads, _FULL_MEMORY)
        tickets = itertools.count()
        for worker in crew:
            worker.begin(band, length, tickets)
        while not self._ready(band, crew[0], small=False):
            yield None
        with ThreadPoolExecutor(len(crew)) as pool:
            while busy := [worker for worker in crew if not worker.done]:
                found = list(pool.map(_Worker.run, busy, itertools.repeat(self._slice_steps())))
                yield next(filter(None, found), None)


class _Worker:
    def __init__(self, table: RankedTable, depth: int, memory: int) -> None:
        self._table, self.memory = table, memory
        self.stack: Stack = state.new_stack(len(table.rows), len(table.columns), depth, memory)

    def begin(self, band: Band, length: int, tickets: Iterator[int] | None) -> None:
        self._band, self._length, self.tickets, self.done = band, length, tickets, False
        state.restart(band, self.stack, length)
        if tickets:
            self.stack.status[state.CLAIM] = next(tickets)

    def run(self, steps: int) -> Chain | None:
        stack = self.stack
        end = int(stack.status[state.STEPS]) + steps
        while (left := end - int(stack.status[state.STEPS])) > 0:
            outcome = search(self._band, stack, left)
            if outcome == state.UNCLAIMED and self.tickets:
                stack.status[state.CLAIM] = next(self.tickets)
            elif outcome == state.EXHAUSTED:
                self.done = True
                break
            elif outcome == state.FOUND:
                end -= _REJECTION_STEPS
                rows, columns = (
                    chosen[: self._length][::-1] for chosen in (stack.row, stack.column)
                )
                if chain := self._table.chain(rows, columns):
                    return chain
        return None


def _make_band(table: RankedTable, order: np.ndarray, first: int, last: int, rules: Rule) -> Band:
    squares, floors, exact = band_costs(table, first, last)
    high = float(squares[last])
    ranks = np.ascontiguousarray(np.minimum(table.ranks, last))
    cost = squares[ranks]
    checkpoint()
    # An entry at the top of the band can never be part of a load, and the bounds should see that.
    rough = np.where(squares < high, squares * (squares > 1e-20), 1e4 * high).astype(np.float32)
    rough = rough[ranks]
    by_column = np.zeros((cost.shape[1], padded(len(cost))), np.float32)
    by_column[:, : len(cost)] = rough.T
    return Band(
        cost=cost,
        least=cost if exact else floors[ranks],
        order=np.ascontiguousarray(order),
        rough=rough,
        rough_by_column=by_column,
        low=float(squares[first] - 1 if exact else np.nextafter(squares[first], 0)),
        high=high,
        shrink=1.0 if exact else 1 - 1e-8,
        unit=float(exact),
        rules=int(rules),
    )
