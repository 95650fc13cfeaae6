"""Time limits and Ctrl-C, as one mechanism.

Solvers call `Budget.check` between units of work. The exact arithmetic beneath them has no budget
in hand, and calls `pacing.checkpoint`, which asks the budget of the enclosing `Budget.guard`.
"""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import Any

from beopt._exact.numbers import non_negative, whole
from beopt._exact.pacing import OutOfTime, is_overdue

_GRACE_SECONDS = 1.0  # past the limit, to finish a first bound or to recheck the last one

clock = time.monotonic  # tests put a count of work in its place


class Stop(StrEnum):
    """Why a bracket is still open."""

    TIME_LIMIT = "time-limit"
    INTERRUPTED = "interrupted"
    SOLVER_FAILURE = "solver-failure"
    NEAR_TIE = "near-tie"
    SIZE_LIMIT = "size-limit"


class Budget:
    """The time left for one question, and the reason if it was cut short."""

    def __init__(self, time_limit: Any = None) -> None:
        self.started = clock()
        unlimited = time_limit is None or (isinstance(time_limit, float) and time_limit == math.inf)
        seconds = math.inf if unlimited else float(non_negative(time_limit, "time_limit"))
        self.deadline = self.started + seconds
        self.cutoff = self.deadline + _GRACE_SECONDS
        self.stop: Stop | None = None
        self.checks = 0  # a measure of work that does not depend on the machine
        self.most_checks = math.inf
        self._parent: Budget | None = None

    @property
    def limited(self) -> bool:
        return self.deadline < math.inf

    @property
    def interrupted(self) -> bool:
        return self.stop is Stop.INTERRUPTED

    @property
    def elapsed(self) -> float:
        return clock() - self.started

    @property
    def remaining(self) -> float:
        return max(0.0, self.deadline - clock())

    @property
    def solver_seconds(self) -> float:
        """The limit for a native solver, which reads a clock of its own."""
        return self.remaining

    @property
    def overdue(self) -> bool:
        """Whether the grace after the limit has passed too."""
        return self.cutoff < math.inf and clock() >= self.cutoff

    def check(self) -> None:
        self.checks += 1
        if clock() >= self.deadline or self.checks > self.most_checks:
            raise OutOfTime

    def part(self, seconds: float | None) -> "Budget":
        """A budget of at most `seconds` out of this one. Ctrl-C in it ends this one too."""
        part = Budget(min(self.remaining, math.inf if seconds is None else seconds))
        part._parent, part.cutoff = self, min(part.cutoff, self.cutoff)
        if self.interrupted:
            part.stop = Stop.INTERRUPTED
        return part

    def interrupt(self) -> None:
        self.stop, self.deadline = Stop.INTERRUPTED, -math.inf
        self.cutoff = min(self.cutoff, clock() + _GRACE_SECONDS)
        if self._parent:
            self._parent.interrupt()

    @contextmanager
    def guard(self) -> Iterator[None]:
        """End the block early, and record why, when time runs out or the user interrupts."""
        outer = is_overdue.set(lambda: self.overdue)
        try:
            yield
        except OutOfTime:
            self.stop = self.stop or Stop.TIME_LIMIT
        except KeyboardInterrupt:
            self.interrupt()
        finally:
            is_overdue.reset(outer)


def thread_count(threads: Any) -> int:
    if threads is not None:
        return min(whole(threads, "threads"), 256)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)
