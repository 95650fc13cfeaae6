"""Which tasks a search runs, in rounds, and what they add up to.

The plan depends on the seed and on the results of earlier rounds, and results are taken in the
order of the plan. So the number of workers changes only how far a search gets in its time.
"""

import itertools
import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from beopt._runtime.budget import Budget, Stop
from beopt._studies.conjectures.space import Code, Size, Space, Walk
from beopt._studies.conjectures.tasks import (
    KEPT_ERRORS,
    REFUTES,
    Climbing,
    Listing,
    Sampling,
    Scored,
    Shrinking,
    Tally,
    Task,
)

_FIRST_BATCH, _LARGEST_BATCH = 2, 512  # instances in a task, which double with each round
_SHARES = 12  # the tasks of a round, shared between listing, sampling and climbing
_QUICK_TO_LIST, _POSSIBLE_TO_LIST = 2_000, 1_000_000  # instances
_DETOURS = 100
_PATIENCE_SECONDS = 60  # for proving a counterexample smallest, if there is no time limit


@dataclass
class _Coverage:
    """How far the listing of one size has got."""

    codes: int
    planned: int = 0
    listed: int = 0
    instances: int = 0
    errors: int = 0

    @property
    def complete(self) -> bool:
        return self.listed == self.codes


class Search:
    def __init__(
        self, space: Space, seed: int, budget: Budget, guided: bool, most_calls: float
    ) -> None:
        self._most_calls = most_calls
        self.walk = Walk(space)
        self.best: Scored | None = None
        self.errors: list[tuple[Code, str]] = []
        self.error_count = self.calls = 0
        self._seed, self._budget, self._guided = seed, budget, guided
        self._coverage = {size: _Coverage(self.walk.count(size)) for size in self.walk.sizes}
        self._unlisted_calls: Counter[Size] = Counter()
        self._shrunk: Scored | None = None

    @property
    def refuted(self) -> bool:
        return self.best is not None and self.best.score == REFUTES

    @property
    def exhausted_sizes(self) -> list[Size]:
        return [size for size, got in self._coverage.items() if got.complete and not got.errors]

    @property
    def smallest(self) -> bool:
        """Whether every instance with fewer cells than the best was scored."""
        return self.best is not None and {*self._below(self.best.cells)} <= {*self.exhausted_sizes}

    @property
    def checked(self) -> int:
        """A size that is listed whole counts each instance once, however often it was drawn."""
        return sum(
            got.instances + (0 if got.complete else self._unlisted_calls[size])
            for size, got in self._coverage.items()
        )

    def record(self, task: Task, tally: Tally) -> None:
        self.calls += tally.tried.total()
        self.error_count += tally.error_count
        self.errors = sorted(self.errors + tally.errors, key=lambda e: math.prod(e[0].size))
        del self.errors[KEPT_ERRORS:]
        if tally.best and tally.best.beats(self.best):
            self.best = tally.best
        if isinstance(task, Shrinking) and self.best in (task.start, tally.best):
            self._shrunk = self.best
        if isinstance(task, Listing):
            got = self._coverage[task.size]
            got.instances += tally.tried.total()
            got.errors += tally.error_count
            got.listed += task.length * tally.finished
        else:
            self._unlisted_calls += tally.tried

    def rounds(self) -> Iterator[list[Task]]:
        """A round may be cut short once a result refutes the claim."""
        for number in itertools.count():
            left = min(self._most_calls - self.calls, sys.maxsize)
            batch = int(min(_FIRST_BATCH << min(number, 20), _LARGEST_BATCH, 1 + left // _SHARES))
            if not (tasks := self._round(number, max(1, batch))):
                return
            if left <= 0 and not (self.refuted and isinstance(tasks[0], Shrinking)):
                self._budget.stop = Stop.SIZE_LIMIT
                return
            yield tasks[: math.ceil(left / batch)] if left > 0 else tasks

    def _round(self, number: int, batch: int) -> list[Task]:
        width = 1 + number // 6  # wider rounds keep more workers busy
        for got in self._coverage.values():
            got.planned = got.listed
        shrinking: list[Task] = []
        if self.best and self.best is not self._shrunk and (self.refuted or self._guided):
            shrinking = [Shrinking(self.best, (self._seed, number), _DETOURS * self.refuted)]
        if self.best and self.refuted:
            smaller = self._open(self._below(self.best.cells))
            if shrinking or not self._can_list(smaller):
                return shrinking
            return self._listings(smaller, _SHARES * width, batch)
        if not (sizes := self._open(self.walk.sizes)):
            return []
        left = self._instances_in(sizes)
        listings = (
            _SHARES
            if left <= _QUICK_TO_LIST
            else _SHARES - 2
            if left <= _POSSIBLE_TO_LIST
            else _SHARES // 3
            if self._instances_in(sizes[:1]) <= _POSSIBLE_TO_LIST
            else 1
        )
        others = [
            self._exploring(sizes, (self._seed, number, position), batch)
            for position in range((_SHARES - listings) * width)
        ]
        return [*self._listings(sizes, listings * width, batch), *shrinking, *others]

    def _exploring(self, sizes: list[Size], seed: tuple[int, int, int], batch: int) -> Task:
        """With a score to follow, most tasks climb, and half of those from the best so far."""
        turn = (seed[1] + seed[2]) % 5
        if turn < (1 if self._guided else 4):
            return Sampling(sizes, seed, batch)
        return Climbing(sizes, seed, batch, self.best if self._guided and turn % 2 else None)

    def _listings(self, sizes: list[Size], count: int, batch: int) -> list[Task]:
        tasks: list[Task] = []
        for size in sizes:
            got = self._coverage[size]
            while got.planned < got.codes and len(tasks) < count:
                length = min(math.ceil(batch / self.walk.density(size)), got.codes - got.planned)
                tasks.append(Listing(size, got.planned, length))
                got.planned += length
        return tasks

    def _below(self, cells: int) -> list[Size]:
        return [size for size in self.walk.sizes if math.prod(size) < cells]

    def _open(self, sizes: list[Size]) -> list[Size]:
        return [size for size in sizes if not self._coverage[size].complete]

    def _instances_in(self, sizes: list[Size]) -> float:
        """About how many are still to be listed. Infinite where that is plainly too many."""
        left = [self._coverage[size].codes - self._coverage[size].listed for size in sizes]
        if sum(left) > 10**12:
            return math.inf
        return sum(codes * self.walk.density(size) for codes, size in zip(left, sizes))

    def _can_list(self, sizes: list[Size]) -> bool:
        """Whether these sizes would be finished in the time that is left, at the pace so far."""
        seconds = self._budget.remaining if self._budget.limited else _PATIENCE_SECONDS
        left = self._instances_in(sizes)
        return left <= _QUICK_TO_LIST or left * self._budget.elapsed <= seconds * self.calls
