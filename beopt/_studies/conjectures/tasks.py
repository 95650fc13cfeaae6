"""The pieces of a search. Each depends on its own fields alone, so it can run anywhere.

`refute` and `maximise` both look for the instance of highest score. A counterexample scores
`REFUTES`, which nothing beats.
"""

import math
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from beopt._exact.pacing import OutOfTime
from beopt._runtime.budget import Budget
from beopt._studies.conjectures.space import Code, Size, Space, Walk

Score = Callable[[Any], Any]  # a real number, or None for an instance that does not count

REFUTES = math.inf
KEPT_ERRORS = 5
_MEMORIES = (1, 1, 4, 16)  # how many steps back a climb compares with; 1 never descends


class Scored(NamedTuple):
    code: Code
    score: Any

    @property
    def cells(self) -> int:
        return math.prod(self.code.size)

    def beats(self, other: "Scored | None") -> bool:
        """A higher score wins, then fewer cells, and then simpler values."""
        return other is None or (self.score, other.cells, other.code.complexity) > (
            other.score,
            self.cells,
            self.code.complexity,
        )


@dataclass
class Tally:
    """What one task saw."""

    tried: Counter[Size] = field(default_factory=Counter)
    best: Scored | None = None
    errors: list[tuple[Code, str]] = field(default_factory=list)
    error_count: int = 0
    finished: bool = False
    out_of_time: bool = False
    interrupted: bool = False

    @property
    def refuted(self) -> bool:
        return self.best is not None and self.best.score == REFUTES


class Judge:
    """Scores codes, and keeps the tally."""

    def __init__(self, space: Space, score: Score, budget: Budget) -> None:
        self.walk, self.tally = Walk(space), Tally()
        self._score, self._budget = score, budget

    def __call__(self, code: Code) -> Scored | None:
        self._budget.check()
        instance, tally, scored = self.walk.build(code), self.tally, None
        if instance is None:
            return None
        try:
            if (score := self._score(instance)) is not None:
                scored = Scored(code, score)
        except Exception as error:
            self._raise_if_interrupted()
            tally.error_count += 1
            if len(tally.errors) < KEPT_ERRORS:
                tally.errors.append((code, f"{type(error).__name__}: {error}"))
        self._raise_if_interrupted()
        tally.tried[code.size] += 1
        if scored and scored.beats(tally.best):
            tally.best = scored
        return scored

    def _raise_if_interrupted(self) -> None:
        """A solver inside the claim takes Ctrl-C for itself, and the claim's answer is void."""
        if self._budget.stop:
            raise OutOfTime


class Task(ABC):
    def run(self, space: Space, score: Score, budget: Budget) -> Tally:
        judge = Judge(space, score, budget)
        try:
            judge.tally.finished = self.visit(judge)
        except OutOfTime:
            judge.tally.out_of_time = True
        except KeyboardInterrupt:
            judge.tally.interrupted = True
        return judge.tally

    @abstractmethod
    def visit(self, judge: Judge) -> bool:
        """Judge this task's codes. False if a counterexample ended that early."""


@dataclass(frozen=True)
class Listing(Task):
    """A run of consecutive codes of one size."""

    size: Size
    start: int
    length: int

    def visit(self, judge: Judge) -> bool:
        for code in judge.walk.block(self.size, self.start, self.length):
            judge(code)
            if judge.tally.refuted:
                return False
        return True


@dataclass(frozen=True)
class Sampling(Task):
    """Random codes. Larger sizes are drawn more often, as they hold more kinds of instance."""

    sizes: list[Size]
    seed: tuple[int, ...]
    count: int

    def draw(self, judge: Judge, rng: np.random.Generator) -> Code:
        position = int(len(self.sizes) * math.sqrt(rng.random()))
        return judge.walk.drawn(self.sizes[position], rng)

    def visit(self, judge: Judge) -> bool:
        rng = np.random.default_rng(self.seed)
        for _ in range(self.count):
            judge(self.draw(judge, rng))
            if judge.tally.refuted:
                return False
        return True


@dataclass(frozen=True)
class Climbing(Sampling):
    """A walk from `start`, or from a random code, that prefers higher scores.

    A step is taken if its score is no lower than the present one, or than that of a few steps
    ago. Only the order of scores matters, so their units do not.
    """

    start: Scored | None = None

    def visit(self, judge: Judge) -> bool:
        rng, here = np.random.default_rng(self.seed), self.start
        past: deque[Any] = deque(maxlen=int(rng.choice(_MEMORIES)))
        for _ in range(self.count):
            step = judge(judge.walk.neighbour(here.code, rng) if here else self.draw(judge, rng))
            if judge.tally.refuted:
                return False
            if step and (not here or step.score >= here.score or (past and step.score >= past[0])):
                here = step
            if here:
                past.append(here.score)
        return True


@dataclass(frozen=True)
class Shrinking(Task):
    """Simplify an instance while its score holds.

    Where no simplification holds, it tries up to `detours` changes at the same size, since a
    slice can often be dropped after one.
    """

    start: Scored
    seed: tuple[int, ...]
    detours: int

    def visit(self, judge: Judge) -> bool:
        rng, walk = np.random.default_rng(self.seed), judge.walk
        here = self._lowest(judge, self.start)
        for _ in range(self.detours):
            code = walk.neighbour(here.code, rng)
            if code.size == here.code.size and (step := self._first(judge, [code], here)):
                smaller = self._first(judge, walk.smaller(step.code), step)
                here = self._lowest(judge, smaller) if smaller else step
        return True

    def _first(self, judge: Judge, codes: Any, here: Scored) -> Scored | None:
        return next((step for step in map(judge, codes) if step and step.score >= here.score), None)

    def _lowest(self, judge: Judge, here: Scored) -> Scored:
        while True:
            before = here
            while step := self._first(judge, judge.walk.smaller(here.code), here):
                here = step
            for slot in judge.walk.slots(here.code.size):
                here = self._first(judge, slot.lowered(here.code), here) or here
            if here is before:
                return here
