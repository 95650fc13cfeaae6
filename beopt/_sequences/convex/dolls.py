"""The exact search for a largest valid set, by Russian dolls.

Within one window a subset of a valid set is valid. The points are put in a fixed order, and the
search finds the largest valid set within the last point, then within the last two, and so on.
Each new point can add at most one, and the answers for the shorter suffixes bound the search in
the longer ones.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from beopt._exact.arrays import Indices
from beopt._runtime.budget import Budget
from beopt._sequences.convex import tester as testers
from beopt._sequences.convex.compiled import state
from beopt._sequences.convex.compiled.state import Rule, Scratch, Stack
from beopt._sequences.convex.oracle import Doubt
from beopt._sequences.convex.tester import SLICE, Tester

_MEMORY_WORDS = 2**19  # for each thread: a larger table would leave the processor's cache
_SPLIT_DEPTH = 5  # threads share out the sets of this size


class Dolls:
    """`longest` bounds the size of the valid sets that are of interest."""

    def __init__(self, tester: Tester, longest: int, threads: int, budget: Budget) -> None:
        self._tester, self._longest, self._threads = tester, longest, threads
        self._columns = _ordered(tester, budget)
        self._space = tester.space._replace(points=tester.space.points[self._columns])
        self._best = np.zeros(len(self._columns) + 1, np.int64)  # within each suffix
        self._next = len(self._columns) - 1
        self._crew: list[tuple[Scratch, Stack]] = []

    @property
    def upper(self) -> int:
        """A bound on the size of any valid set. It falls as the search goes on."""
        return int(self._best[self._next + 1]) + self._next + 1

    def search(self, budget: Budget) -> Iterator[list[int] | None]:
        """Valid sets of sizes 1, 2 and so on, up to the largest. None is a pause between slices."""
        while self._next >= 0:
            target = int(self._best[self._next + 1]) + 1
            if target > self._longest:
                self._best[0], self._next = self._longest, -1
                return
            found = yield from self._solve_suffix(target, budget)
            self._best[self._next] = target - (found is None)
            self._next -= 1
            yield found

    def _solve_suffix(self, target: int, budget: Budget) -> Iterator[None]:
        """One thread tries for a slice. If that is not enough, all start again and share."""
        workers, alone = self._started(1, target), 0
        with ThreadPoolExecutor(self._threads) as pool:
            while workers:
                effort = self._tester.ready(budget)
                outcomes = list(
                    (pool.map if len(workers) > 1 else map)(
                        lambda w, e=effort: testers.run(state.SEARCH, self._space, w[0], e, w[1]),
                        workers,
                    )
                )
                self._tester.effort += max(spent for _, spent in outcomes)
                for (_, stack), (outcome, _) in zip(workers, outcomes):
                    if stack.status[state.DOUBTED]:
                        self._tester.doubts.add(Doubt.RELAXATION)
                    if outcome == state.FOUND:
                        return self._columns[stack.members[:target]].tolist()
                    if outcome == state.ASKING:
                        self._answer(stack, budget)
                workers = [w for w, done in zip(workers, outcomes) if done[0] != state.EXHAUSTED]
                if workers and alone < SLICE <= (alone := alone + outcomes[0][1]):
                    workers = self._started(self._threads, target)
                yield None
        return None

    def _started(self, shares: int, target: int) -> list[tuple[Scratch, Stack]]:
        count, rank = self._space.points.shape
        while len(self._crew) < shares:
            words = min(_MEMORY_WORDS, 2 ** min(count + 2, 30)) // (count // state.WORD + 2)
            stack = state.new_stack(count, rank, self._longest, 2 ** (words.bit_length() - 1))
            self._crew.append((state.new_scratch(self._space), stack))
        size = count - self._next
        for share, (_, stack) in enumerate(self._crew[:shares]):
            stack.candidates[0, :size], stack.spans[0] = np.arange(self._next, count), (0, size)
            stack.room[0, : size + 1] = self._best[self._next :]
            if Rule.SUFFIXES not in self._tester.rules:
                stack.room[0, : size + 1] = np.arange(size, -1, -1)
            stack.room[0, 0], status = target, stack.status
            status[:] = 0
            status[state.TARGET], status[state.SCAN] = target, -1
            status[state.ANSWER], status[state.LENIENT] = state.UNSURE, self._tester.lenient
            status[state.SHARE], status[state.SHARES] = share, shares
            status[state.SPLIT_DEPTH] = min(_SPLIT_DEPTH, target // 2)
        return self._crew[:shares]

    def _answer(self, stack: Stack, budget: Budget) -> None:
        others = self._columns[stack.peeled[: stack.status[state.LEFT]]].tolist()
        column = others.pop(stack.status[state.PLACE])
        stack.status[state.ANSWER] = self._tester.ask(others, column, budget)


def _ordered(tester: Tester, budget: Budget) -> Indices:
    """The points that are valid alone, smallest first."""
    points = tester.space.points
    columns = np.argsort(np.linalg.norm(points, axis=1), kind="stable")
    nothing = np.zeros((1, 0), np.int64), np.zeros((1, points.shape[1], points.shape[1]))
    return columns[tester.independent(*nothing, 0 * columns, columns, budget)]
