"""The bracket of an optimistic step over a continuous class."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from beopt._errors import EmptyConfidenceSet
from beopt._exact.arrays import Floats
from beopt._model.classes.parametric import Parametric
from beopt._optimism.domain import domain_of
from beopt._optimism.fit import Fit, all_hold
from beopt._optimism.result import StepResult
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.tolerances import GAP, RELATIVE_GAP

PRUNING_GAP = GAP / 4


class Incumbent:
    """The best function found that satisfies the original constraints, and a bound on all."""

    def __init__(self, functions: Parametric, fits: Sequence[Fit], start: Floats) -> None:
        self.functions, self.fits, self.start = functions, fits, start
        self.q: Floats | None = None
        self.value = -math.inf
        self.upper = float(start @ _greatest_first_values(functions))
        self.nodes = 0
        self.shown = True  # the user sees the function, so it should be a member after rounding
        self.stuck: Stop | None = None

    @property
    def pruning_gap(self) -> float:
        return gap_at(self.value) / 4

    @property
    def closed(self) -> bool:
        return self.upper <= self.value + 2 * self.pruning_gap

    def worth(self, q: Floats) -> float:
        return float(self.start @ q[0].max(axis=1))

    def offer(self, q: Floats, discount: float = 0.0) -> bool:
        """Keep a member of the class that meets every fit and is better, but for `discount`."""
        value = self.worth(q)
        if kept := value > self.value - discount and all_hold(self.fits, q, gap_at(value) / 4):
            self.q, self.value = q, value
        return kept

    def cap(self, upper: float) -> None:
        self.upper = min(self.upper, upper)

    def result(self, budget: Budget) -> StepResult:
        if self.upper == -math.inf:  # proven, whatever passed the test in floats
            raise EmptyConfidenceSet("no member of the class satisfies the constraints")
        upper, gap = max(self.upper, self.value), gap_at(self.value)
        upper += 1e-14 * abs(upper)
        stop = None
        if upper - self.value > gap:
            stop = budget.stop or self.stuck or Stop.SOLVER_FAILURE
        policy = None if self.q is None else np.argmax(self.q, axis=2)
        return StepResult(
            self.value, upper, "numerical", stop, self.q, policy, nodes=self.nodes, tolerance=gap
        )


def gap_at(value: float) -> float:
    return max(GAP, RELATIVE_GAP * abs(value)) if value > -math.inf else GAP


@lru_cache(maxsize=1)
def _greatest_first_values(functions: Parametric) -> Floats:
    """A bound on V_0 in each state, which costs no program even for a polytope."""
    _, states, actions = functions.shape
    domain = domain_of(functions.regions[0])
    greatest = domain.high
    if functions.entry_box(0) is None:
        design = functions.design_on(0, np.arange(states * actions))
        greatest = domain.greatest(design, domain.low, domain.high, 1e-15 * functions.width)
    return greatest.reshape(states, actions).max(axis=1)
