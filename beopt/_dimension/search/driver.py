"""Runs the kernel: in slices, so that it can be stopped, and on several threads when that pays."""

import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from beopt._dimension.ranked import RankedTable
from beopt._dimension.search import state
from beopt._dimension.search.kernel import search
from beopt._dimension.search.state import ALL_RULES, Band, Rule, Stack
from beopt._dimension.sequence import Chain
from beopt._solvers.lanes import padded

_BAND_RATIO = 1e4  # keeps the squares of one band well inside single precision
_SLICE_SECONDS = 0.05
_ALONE_SECONDS = 0.01
_SMALL_CELLS = 400
_STACK_BYTES = 2**28  # over all threads


class Searcher:
    """Answers, exactly, whether a table has a sequence of a given length."""

    def __init__(self, table: RankedTable, threads: int, rules: Rule = ALL_RULES) -> None:
        self._table, self._threads, self._rules = table, threads, rules
        self._order = np.argsort(table.ranks, axis=1).astype(np.uint32)
        self._workers: list[_Worker] = []
        self._band: tuple[tuple[int, int], Band] | None = None

    @property
    def nodes(self) -> int:
        return sum(int(worker.stack.status[state.NODES]) for worker in self._workers)

    def find(
        self, length: int, pause: Callable[[], bool], ranks: tuple[int, int] | None = None
    ) -> Chain | None:
        """A sequence of `length`, or None if none has its least witness within `ranks`.

        `pause` is called between slices. If it returns True the search ends, and None means nothing.
        """
        first, last = ranks or (self._table.first, self._table.last)
        for span in reversed(list(self._table.bands(first, last, _BAND_RATIO))):
            band = self._prepared(span, length)
            for found in self._slices(band, length):
                if found or pause():
                    return found
        return None

    def release(self) -> None:
        self._workers, self._band = [], None

    def _prepared(self, span: tuple[int, int], length: int) -> Band:
        if self._workers and len(self._workers[0].stack.row) <= length:
            self._workers.clear()
        if self._band is None or self._band[0] != span:
            self._band = span, _make_band(self._table, self._order, *span, self._rules)
            self._workers.clear()  # what they remember is in the old band's units
        return self._band[1]

    def _crew(self, size: int, length: int) -> list["_Worker"]:
        while len(self._workers) < size:
            depth = len(self._workers[0].stack.row) - 1 if self._workers else length
            self._workers.append(_Worker(self._table, depth))
        return self._workers[:size]

    def _slices(self, band: Band, length: int) -> Iterator[Chain | None]:
        (first,) = self._crew(1, length)
        first.begin(band, length, None)
        small = band.cost.size <= _SMALL_CELLS
        affordable = _STACK_BYTES // sum(array.nbytes for array in first.stack)
        threads = max(1, min(self._threads, affordable))
        while not first.done:
            if not search.ready((band, first.stack, 1), small):
                yield None
                continue
            yield first.run(_ALONE_SECONDS if threads > 1 else _SLICE_SECONDS)
            if threads > 1 and search.compiled and not first.done:
                break
        else:
            return
        # The first worker finishes the child of the root that it is in, and then all take turns.
        begun = max(1, int(first.stack.status[state.ROOT_CHILDREN]))
        tickets = itertools.count(begun)
        first.tickets, first.stack.status[state.CLAIM] = tickets, begun - 1
        crew = self._crew(threads, length)
        for worker in crew[1:]:
            worker.begin(band, length, tickets)
        with ThreadPoolExecutor(threads) as pool:
            while busy := [worker for worker in crew if not worker.done]:
                found = list(pool.map(lambda worker: worker.run(_SLICE_SECONDS), busy))
                yield next(filter(None, found), None)


class _Worker:
    def __init__(self, table: RankedTable, depth: int) -> None:
        self._table = table
        self.stack: Stack = state.new_stack(*table.ranks.shape, depth)
        self._steps = 8

    def begin(self, band: Band, length: int, tickets: Iterator[int] | None) -> None:
        self._band, self._length, self.tickets, self.done = band, length, tickets, False
        self._steps = max(4, min(self._steps, 2_000_000 // band.cost.size))
        state.restart(band, self.stack, length)
        if tickets:
            self.stack.status[state.CLAIM] = next(tickets)

    def run(self, seconds: float) -> Chain | None:
        stack, now = self.stack, time.monotonic()
        end = now + seconds
        while now < end:
            outcome = search(self._band, stack, self._steps)
            now, before = time.monotonic(), now
            if outcome == state.PAUSED:
                self._steps = self._steps * 2 if now - before < 0.001 else self._steps * 3 // 4 + 1
            elif outcome == state.UNCLAIMED and self.tickets:
                stack.status[state.CLAIM] = next(self.tickets)
            elif outcome == state.EXHAUSTED:
                self.done = True
                break
            else:
                rows, columns = (
                    chosen[: self._length][::-1] for chosen in (stack.row, stack.column)
                )
                if chain := self._table.chain(rows, columns):
                    return chain
        return None


def _make_band(table: RankedTable, order: np.ndarray, first: int, last: int, rules: Rule) -> Band:
    squares, exact = table.squares(last)
    high = float(squares[last])
    cost = squares[np.minimum(table.ranks, last)]
    # An entry at the top of the band can never be part of a load, and the bounds should see that.
    rough = np.where(cost < high, cost * (cost > 1e-20), 1e4 * high).astype(np.float32)
    by_column = np.zeros((cost.shape[1], padded(len(cost))), np.float32)
    by_column[:, : len(cost)] = rough.T
    return Band(
        cost=np.ascontiguousarray(cost),
        order=np.ascontiguousarray(order),
        rough=np.ascontiguousarray(rough),
        rough_by_column=by_column,
        low=float(squares[first] - 1 if exact else np.nextafter(squares[first], 0)),
        high=high,
        shrink=1.0 if exact else 1 - 1e-8,
        unit=float(exact),
        rules=int(rules),
    )
