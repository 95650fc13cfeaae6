"""The exact search for a largest valid set, by Russian dolls.

Within one window a subset of a valid set is valid. The points are put in a fixed order, and the
search finds the largest valid set within the last point, then within the last two, and so on.
Each new point can add at most one, and the answers for the shorter suffixes bound the search in
the longer ones.
"""

import numpy as np

from beopt._exact.arrays import Indices
from beopt._runtime.budget import Budget
from beopt._sequences.convex.compiled import state
from beopt._sequences.convex.compiled.state import Rule, Stack
from beopt._sequences.convex.oracle import Doubt
from beopt._sequences.convex.tester import SLICE, Job, Tester

_MEMORY_WORDS = 2**18  # for each thread: a larger table would leave the processor's cache
_ALL_MEMORY_WORDS = 2**22
_SPLIT_DEPTH = 5  # threads share out the sets of this size


class Dolls:
    """It may be asked for sets of up to `longest` points."""

    def __init__(self, tester: Tester, longest: int, budget: Budget) -> None:
        self._tester, self._columns = tester, _ordered(tester, budget)
        self._space = tester.space._replace(points=tester.space.points[self._columns])
        self.unsolved = len(self._columns)  # the suffix from this place on is solved
        self._longest = min(longest, self.unsolved)
        self._best = np.zeros(self.unsolved + 1, np.int64)  # within each suffix
        self._jobs: list[Job] = []
        self._running: list[Job] = []
        self._alone = 0  # the effort that one thread has spent on this suffix

    @property
    def upper(self) -> int:
        """A bound on the size of any valid set. It falls as the search goes on."""
        return int(self._best[self.unsolved]) + self.unsolved

    def advance(self, budget: Budget) -> list[int] | None:
        """One slice of work, while a suffix is `unsolved`. Returns each set that is a record.

        One thread tries a suffix for a slice. If that is not enough, all start again and share.
        """
        tester, target = self._tester, int(self._best[self.unsolved]) + 1
        if not self._running:
            self._running, self._alone = self._started(1, target), 0
        elif self._alone >= SLICE and tester.crew.threads > 1:
            self._running, self._alone = self._started(tester.crew.threads, target), -1
        outcomes, found = tester.slice(self._running, budget), None
        if self._alone >= 0:
            self._alone += int(self._jobs[0].scratch.effort[0])
        for job, outcome in zip(self._running, outcomes):
            if job.stack.status[state.DOUBTED]:
                tester.doubts.add(Doubt.RELAXATION)
            if outcome == state.FOUND:
                found = self._columns[job.stack.members[:target]].tolist()
            elif outcome == state.ASKING:
                self._answer(job.stack, budget)
        unfinished = (
            j for j, outcome in zip(self._running, outcomes) if outcome != state.EXHAUSTED
        )
        self._running = [] if found else list(unfinished)
        if not self._running:
            self.unsolved -= 1
            self._best[self.unsolved] = target if found else target - 1
        return found

    def _started(self, shares: int, target: int) -> list[Job]:
        (count, rank), first = self._space.points.shape, self.unsolved - 1
        assert target <= self._longest
        while len(self._jobs) < shares:
            words = min(_MEMORY_WORDS, _ALL_MEMORY_WORDS // self._tester.crew.steps, 4 << count)
            slots = max(1, words // (count // state.WORD + 2))
            stack = state.new_stack(count, rank, self._longest, 1 << (slots.bit_length() - 1))
            self._jobs.append(Job(state.SEARCH, self._space, state.new_scratch(self._space), stack))
        room = self._best[first:].copy()
        if Rule.SUFFIXES not in self._tester.crew.rules:
            room = np.arange(len(room))[::-1]
        room[0] = target
        for share, job in enumerate(self._jobs[:shares]):
            stack, status = job.stack, job.stack.status
            stack.candidates[0, : count - first] = np.arange(first, count)
            stack.spans[0], stack.room[0, : len(room)] = (0, count - first), room
            status[:] = 0
            status[state.TARGET], status[state.SCAN] = target, -1
            status[state.LENIENT] = self._tester.lenient
            status[state.SHARE], status[state.SHARES] = share, shares
            status[state.SPLIT_DEPTH] = min(_SPLIT_DEPTH, target // 2)
        return self._jobs[:shares]

    def _answer(self, stack: Stack, budget: Budget) -> None:
        others = self._columns[stack.peeled[: stack.status[state.LEFT]]].tolist()
        column = others.pop(stack.status[state.PLACE])
        stack.status[state.ANSWER] = self._tester.ask(others, column, self._tester.window, budget)


def _ordered(tester: Tester, budget: Budget) -> Indices:
    """The points that are valid alone, smallest first."""
    points = tester.space.points
    columns = np.argsort(np.linalg.norm(points, axis=1), kind="stable")
    nothing = np.zeros((1, 0), np.int64), np.zeros((1, points.shape[1], points.shape[1]))
    return columns[tester.independent(*nothing, 0 * columns, columns, budget)]
