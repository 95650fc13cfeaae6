"""The record of a run of GOLF."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._learners.curves import regret_chart, regret_rows
from beopt._learners.sampler import Transition
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.problem import FunctionClass
from beopt._optimism.continuous_confidence import ContinuousConfidence
from beopt._optimism.golf import confidence_set
from beopt._optimism.result import StepResult
from beopt._runtime.charts import Chart
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, present, rounded


@dataclass(frozen=True, eq=False)
class GolfRun(Displayable):
    """The record of a run. Each array has one entry for each episode played.

    `optimism` is the optimistic value, and `gaps` how far above it the step's bound was. `regret`
    is cumulative, from exact policy values, and `exact_regret` is its last entry as a fraction.
    `optimal_in_set` says whether Q* was in the set. `exact` is true if every step was closed.
    `stop` and `message` say why a run ended early. `policy` is drawn from those played.
    """

    episodes: int
    beta: float
    kind: str
    seed: int
    exact: bool
    worst_gap: float
    stop: str | None
    message: str
    exact_regret: Fraction = field(repr=False)
    regret: Floats = field(repr=False)
    optimism: Floats = field(repr=False)
    gaps: Floats = field(repr=False)
    optimal_in_set: np.ndarray = field(repr=False)
    policy: Indices | None = field(repr=False)
    data: list[Transition] = field(repr=False, metadata={"json": False})
    _steps: list[StepResult] = field(repr=False)
    _losses: list[Fraction] = field(repr=False)
    _shape: tuple[int, int, int] = field(repr=False)
    _set: tuple[FunctionClass, Any] | None = field(default=None, repr=False)  # the class and β

    @cached_property
    def policies(self) -> Indices:
        """The policy of each episode, (K, H, S)."""
        return np.array([s.policy for s in self._steps], dtype=np.int64).reshape(
            -1, *self._shape[:2]
        )

    @cached_property
    def q(self) -> Floats:
        """The function of each episode, (K, H, S, A)."""
        return np.array([step.q for step in self._steps]).reshape(-1, *self._shape)

    @cached_property
    def misses(self) -> Floats:
        """The `miss` of each episode's function, in rationals: 0 where it is in its set."""
        misses, (horizon, _, actions) = np.zeros(self.episodes), self._shape
        if self._set is None or isinstance(structure(self._set[0]), Listed):
            return misses
        confidence = confidence_set(self._set[0], [], self._set[1])
        assert isinstance(confidence, ContinuousConfidence)
        for k, q in enumerate(self.q):
            misses[k] = confidence.miss(q)
            for h, s, a, reward, successor in self.data[k * horizon : (k + 1) * horizon]:
                confidence.add(h, s * actions + a, reward, successor)
        return misses

    @property
    def members(self) -> list[Any]:
        """For a listed class, which member each episode played."""
        return [step.member for step in self._steps]

    def __sections__(self) -> list[Section]:
        inexact = f"not exact: worst gap {self.worst_gap:.3g}"
        accuracy = "every step solved exactly" if self.exact else inexact
        lines = present(
            self.message,
            f"β = {self.beta:.4g}, seed {self.seed}; {accuracy}",
            f"Q* was in the set in {self.optimal_in_set.sum()} episodes",
        )
        rows = [(*row, rounded(self.optimism[last])) for last, row in regret_rows(self._losses)]
        outcome = f"regret {float(self.exact_regret):.6g} in {self.episodes} episodes"
        title = f"GOLF ({self.kind.upper()}-type): {outcome}"
        header = "episodes", "regret each", "total", "optimism"
        return [Section(title, lines, header, rows, "golf", self.__chart__)]

    def __chart__(self) -> Chart:
        return regret_chart({f"seed {self.seed}": self.regret})


def steps_of(run: GolfRun) -> list[StepResult]:
    """The optimistic step of each episode."""
    return run._steps  # noqa: SLF001
