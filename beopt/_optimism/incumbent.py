"""The bracket of an optimistic step over a continuous class."""

import math
from collections.abc import Sequence

import numpy as np

from beopt._errors import EmptyConfidenceSet
from beopt._optimism.fit import Fit, all_hold
from beopt._optimism.result import GAP, StepResult
from beopt._problem.arrays import Floats
from beopt._problem.budget import Budget, Stop
from beopt._problem.continuous import ContinuousClass

PRUNING_GAP = GAP / 4


class Incumbent:
    """The best function found that satisfies the original constraints, and a bound on all."""

    def __init__(self, functions: ContinuousClass, fits: Sequence[Fit], start: Floats) -> None:
        self.functions, self.fits, self.start = functions, fits, start
        self.q: Floats | None = None
        self.value = -math.inf
        self.upper = float(start @ functions._greatest_first_values)
        self.nodes = 0
        self.stuck: Stop | None = None

    @property
    def closed(self) -> bool:
        return self.upper <= self.value + 2 * PRUNING_GAP

    def offer(self, q: Floats) -> None:
        """Keep a member of the class if it is better and satisfies every fit."""
        value = float(self.start @ q[0].max(axis=1))
        if value > self.value and all_hold(self.fits, q):
            self.q, self.value = q, value

    def cap(self, upper: float) -> None:
        self.upper = min(self.upper, upper)

    def result(self, budget: Budget) -> StepResult:
        if self.upper == -math.inf and self.q is None:
            raise EmptyConfidenceSet("no member of the class satisfies the constraints")
        upper = max(self.upper, self.value)
        stop = (
            None if upper - self.value <= GAP else budget.stop or self.stuck or Stop.SOLVER_FAILURE
        )
        policy = None if self.q is None else np.argmax(self.q, axis=2)
        return StepResult(self.value, upper, "numerical", stop, self.q, policy, nodes=self.nodes)
