"""The compiled test of independence for one window, with the oracle behind it."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._runtime.budget import Budget
from beopt._sequences.convex.compiled import kernel, state
from beopt._sequences.convex.compiled.state import ALL_RULES, Batch, Rule, Scratch, Space, Stack
from beopt._sequences.convex.oracle import Doubt, Oracle
from beopt._sequences.convex.packing import packed
from beopt._sequences.convex.span import Span
from beopt._sequences.convex.window import Window

SLICE = 20_000_000
_INTERPRETED_SLICE = 100_000
_ASK_EFFORT = 1_000_000
_SMALL = 30  # variables, beyond which one test takes the interpreter too long
_LOADED_BY, _INTERPRETED_UNTIL = 3.0, 7.0  # CPU seconds after the compiler was started
_SHARED_BATCH = 2_000  # queries, from which threads pay
_NO_STACK = state.new_stack(1, 1, 1, 1)
_NO_BATCH = Batch(np.zeros((0, 1, 1)), np.zeros((0, 3), np.int64))


@dataclass
class Crew:
    """The threads and rules of one stage, and its effort so far.

    Effort is counted in about nanoseconds of compiled work. It is never read from a clock, so a
    search always takes the same course.
    """

    threads: int = 1
    rules: Rule = ALL_RULES
    steps: int = 1  # stages that share the memory
    effort: int = 0

    def spend(self, effort: int) -> None:
        self.effort += effort


class Job(NamedTuple):
    """One thread's work. A batch goes on from its query `first`."""

    task: int
    space: Space
    scratch: Scratch
    stack: Stack = _NO_STACK
    batch: Batch = _NO_BATCH
    first: int = 0

    def run(self, effort: int) -> int:
        self.scratch.effort[0] = 0
        arrays = self.space, self.scratch, self.stack, self.batch
        with np.errstate(all="ignore"):
            return kernel.run(self.task, self.first, effort, *arrays)


class Tester:
    """A doubt of the oracle counts as independence if `lenient`, and is noted in `doubts`.

    If not `compiled`, every test goes to the oracle.
    """

    __test__ = False

    def __init__(
        self,
        oracle: Oracle,
        span: Span,
        window: Window,
        crew: Crew,
        lenient: bool = False,
        compiled: bool = True,
    ) -> None:
        self.oracle, self.window, self.crew, self.lenient = oracle, window, crew, lenient
        self.doubts: set[Doubt] = set()
        self.compiled = compiled and not oracle.through_cvxpy
        self.space = _space(oracle, span, window, crew.rules, self.compiled)
        self._scratches = [state.new_scratch(self.space) for _ in range(crew.threads)]

    def ask(self, earlier: Sequence[int], column: int, window: Window, budget: Budget) -> bool:
        """The oracle's answer, in this tester's window or a part of it."""
        self.crew.spend(_ASK_EFFORT)
        answer = self.oracle.ask(earlier, column, window, budget)
        if isinstance(answer, Doubt):
            self.doubts.add(answer)
            return self.lenient
        return answer is not None

    def independent(
        self, sets: Indices, grams: Floats, parents: Indices, columns: Indices, budget: Budget
    ) -> np.ndarray:
        """For each k, whether columns[k] is independent of the row parents[k] of `sets`."""
        queries = _queries(parents, columns, state.UNSURE)
        if self.compiled:
            parts = np.array_split(
                queries, self.crew.threads if len(queries) > _SHARED_BATCH else 1
            )
            jobs = [
                Job(state.TEST, self.space, scratch, batch=Batch(np.ascontiguousarray(grams), part))
                for scratch, part in zip(self._scratches, parts)
            ]
            self._finish(jobs, budget)
        verdicts = queries[:, 2]
        for k in np.flatnonzero(verdicts == state.UNSURE).tolist():
            verdicts[k] = self.ask(sets[parents[k]].tolist(), int(columns[k]), self.window, budget)
        if (unlisted := verdicts == state.UNLISTED).any():
            self.doubts.add(Doubt.RELAXATION)
            verdicts[unlisted] = self.lenient
        return verdicts == state.INDEPENDENT

    def undominated(self, grams: Floats, first: int, rivals: int, budget: Budget) -> np.ndarray:
        """False for each Gram matrix from `first` on that is above one of the first `rivals`."""
        every = np.arange(len(grams))
        queries, pairs = (
            _queries(every, 0 * every, state.INDEPENDENT),
            (len(grams) - first) * rivals,
        )
        shares = self.crew.threads if pairs > 200 * _SHARED_BATCH else 1
        ends = np.linspace(first, len(grams), shares + 1).astype(int).tolist()
        jobs = [
            Job(
                state.THIN,
                self.space,
                scratch,
                _NO_STACK,
                Batch(grams, queries[:end].copy(), rivals),
                start,
            )
            for scratch, start, end in zip(self._scratches, ends, ends[1:])
        ]
        self._finish(jobs, budget)
        verdicts = [queries[:first], *(job.batch.queries[job.first :] for job in jobs)]
        return np.concatenate(verdicts)[:, 2] == state.INDEPENDENT

    def order(self, members: Sequence[int], budget: Budget) -> tuple[int, ...] | None:
        """A valid order of a set, by peeling off elements that can come last, or None."""
        left, tail = np.array(members, np.int64), list[int]()
        while len(left):
            sets = np.stack([np.delete(left, k) for k in range(len(left))])
            points = self.space.points[sets]
            grams = points.transpose(0, 2, 1) @ points
            last = self.independent(sets, grams, np.arange(len(left)), left, budget)
            if not last.any():
                return None
            left, tail = left[~last], [*left[last].tolist(), *tail]
        return tuple(tail)

    def _finish(self, jobs: list[Job], budget: Budget) -> None:
        while jobs := [job for job in jobs if job.first < len(job.batch.queries)]:
            jobs = [job._replace(first=done) for job, done in zip(jobs, self.slice(jobs, budget))]

    def slice(self, jobs: list[Job], budget: Budget) -> list[int]:
        """One slice of each job, side by side. Once the work is not small, this compiles it."""
        small = not self.compiled or sum(self.space.maps.shape[1:]) <= _SMALL
        budget.check()
        while not is_ready(small):
            budget.check()
        effort = SLICE if kernel.run.compiled else _INTERPRETED_SLICE
        if len(jobs) == 1:
            outcomes = [jobs[0].run(effort)]
        else:
            with ThreadPoolExecutor(len(jobs)) as pool:
                outcomes = list(pool.map(lambda job: job.run(effort), jobs))
        self.crew.spend(max(int(job.scratch.effort[0]) for job in jobs))
        return outcomes


class _Readiness:
    """A cached kernel loads in a second or two, but its first compilation takes ten.

    Many small questions take the interpreter less than that, so it goes on for a part of the wait.
    """

    def __init__(self) -> None:
        self._waiting_since = math.inf

    def __call__(self, small: bool = False) -> bool:
        """Whether the kernel can be called. If not, it is being compiled."""
        if small and _LOADED_BY < time.process_time() - self._waiting_since < _INTERPRETED_UNTIL:
            return True
        if not (ready := kernel.run.ready(_EXAMPLE, small)):
            self._waiting_since = min(self._waiting_since, time.process_time())
        return ready


is_ready = _Readiness()


def compile_convex_search() -> None:
    """Wait until the kernel is compiled, and so in the cache."""
    while not is_ready():
        pass


def _queries(parents: Indices, columns: Indices, verdict: int) -> Indices:
    queries = np.full((len(columns), 3), verdict, np.int64)
    queries[:, 0], queries[:, 1] = parents, columns
    return queries


def _space(oracle: Oracle, span: Span, window: Window, rules: Rule, compiled: bool) -> Space:
    pieces, shape = oracle.pieces, state.PIECES
    if oracle.is_ball or not compiled:
        pieces, shape = [], state.BALL if compiled else state.UNKNOWN
    elif oracle.screen:
        pieces = [oracle.screen, *pieces]
        shape = state.PARTIAL if oracle.relaxed else state.SCREENED
    low, high = window.ends
    points, bodies = oracle.lifted @ span.to_points / low, [piece.body for piece in pieces]
    signs = 1 if oracle.symmetric else 2
    return packed(points, span.to_witness, bodies, low / high, shape, signs, rules)


_NO_SPACE = packed(np.ones((1, 1)), np.ones((1, 1)), [], 1, state.BALL, 1, ALL_RULES)
_EXAMPLE = 0, 0, 0, _NO_SPACE, state.new_scratch(_NO_SPACE), _NO_STACK, _NO_BATCH
