"""Crews: one search for one length in one band, shared among workers that a thread each can run."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from beopt._sequences.search.backward import kernel as backward_kernel
from beopt._sequences.search.backward import state as backward_state
from beopt._sequences.search.band import Band
from beopt._sequences.search.forward import kernel as forward_kernel
from beopt._sequences.search.forward import state as forward_state
from beopt._sequences.search.protocol import EXHAUSTED, FOUND, STEPS, Task
from beopt._sequences.sequence import Chain
from beopt._solvers.compiler import Kernel

Recheck = Callable[[Sequence[int], Sequence[int]], Chain | None]

_RECHECK_STEPS = 1_000  # about what a recheck in rationals costs
_BACKWARD_BYTES = 2**28  # over all workers
_BRIEF_ROOM, _FULL_ROOM = 2**8, 2**13  # endings of each depth
_BRIEF_MEMORY, _FULL_MEMORY = 2**13, 2**20  # numbers for each memory of the forward search
_MOST_FORWARD_WORKERS = 16


class Means(NamedTuple):
    """What a crew may use. `peers` crews that run side by side share the memory of one.

    A `brief` crew has little memory, so that an easy question does not pay for clearing much.
    """

    threads: int
    brief: bool
    peers: int = 1


@dataclass
class Worker:
    state: Any
    goal: int = 0  # the count of steps at which its slice ends
    done: bool = False
    chain: Chain | None = None
    rejected: bool = False  # whether it has offered a sequence that failed in rationals

    @property
    def steps_left(self) -> int:
        return 0 if self.done or self.chain else max(0, self.goal - int(self.state.status[STEPS]))


class Crew:
    """`step_effort` is the cost of a step in nominal seconds, and `effort` the work so far."""

    kernel: Kernel
    step_effort: float
    workers: list[Worker]

    def __init__(self, band: Band, task: Task, recheck: Recheck) -> None:
        self.band, self.task, self._recheck, self.effort = band, task, recheck, 0.0

    @property
    def busy(self) -> list[Worker]:
        """The workers that have not finished the current slice."""
        return [worker for worker in self.workers if worker.steps_left]

    def begin_slice(self, steps: int) -> None:
        self.effort += steps * self.step_effort
        for worker in self.workers:
            worker.goal = int(worker.state.status[STEPS]) + steps

    def finish_slice(self, worker: Worker) -> None:
        while steps := worker.steps_left:
            self._advance(worker, steps)

    def interpret(self, seconds: float) -> None:
        """Go on with the slice for a while, a step at a time. The clock changes no outcome."""
        end = time.monotonic() + seconds
        while (busy := self.busy) and time.monotonic() < end:
            self._advance(busy[0], 1)

    def _advance(self, worker: Worker, steps: int) -> None:
        outcome = self.kernel(self.band, worker.state, steps)
        worker.done = outcome == EXHAUSTED
        if outcome == FOUND:
            worker.chain = self._recheck(*self._sequence(worker.state))
            worker.rejected |= worker.chain is None
            worker.goal -= _RECHECK_STEPS

    def _sequence(self, state: Any) -> tuple[list[int], list[int]]:
        raise NotImplementedError


class BackwardCrew(Crew):
    """One worker starts. Between slices, an idle one takes over a part of another's work."""

    kernel = backward_kernel.search

    def __init__(self, band: Band, task: Task, recheck: Recheck, means: Means) -> None:
        super().__init__(band, task, recheck)
        threads, brief, peers = means
        self.step_effort = 5e-7 + 8e-11 * band.cost.size
        endings = max(1, _BACKWARD_BYTES // peers // backward_state.ending_bytes(band, task.length))
        self._most_workers = min(threads, endings)
        self._room = min(_BRIEF_ROOM if brief else _FULL_ROOM, endings // self._most_workers)
        self.workers = [Worker(backward_state.new_state(band, task, self._room))]
        backward_state.place_roots(band, self.workers[0].state)

    def begin_slice(self, steps: int) -> None:
        if self.effort and len(self.workers) < self._most_workers:
            state = backward_state.new_state(self.band, self.task, self._room)
            self.workers.append(Worker(state, done=True))
        for idle in self.workers:
            for giver in self.workers:
                if idle.done and not giver.done:
                    idle.done = not backward_state.hand_over(giver.state, idle.state)
        super().begin_slice(steps)

    def _sequence(self, state: Any) -> tuple[list[int], list[int]]:
        return backward_state.found_sequence(state)


class ForwardCrew(Crew):
    """The workers take the scales in turn. Neighbouring scales are about equally hard."""

    kernel = forward_kernel.search

    def __init__(self, band: Band, task: Task, recheck: Recheck, means: Means) -> None:
        super().__init__(band, task, recheck)
        threads, brief, _ = means
        self.step_effort = 6e-8 + 6e-11 * band.cost.size
        scales = np.unique(band.cost[band.cost > band.low])
        memory = _BRIEF_MEMORY if brief else _FULL_MEMORY
        count = max(1, min(threads, len(scales), _MOST_FORWARD_WORKERS))
        self.workers = [
            Worker(forward_state.new_state(band, task, scales[first::count].copy(), memory))
            for first in range(count)
        ]

    def _sequence(self, state: Any) -> tuple[list[int], list[int]]:
        return forward_state.found_sequence(state)
