"""The record of a run of GOLF."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import whole
from beopt._learners.curves import regret_chart, regret_rows
from beopt._learners.explanation import Explanation, explanation
from beopt._learners.least_beta import optimal_excess
from beopt._learners.parameters import CALIBRATED
from beopt._learners.sampler import Transition
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.problem import FunctionClass
from beopt._optimism.continuous_confidence import ContinuousConfidence
from beopt._optimism.golf import check_auxiliary, confidence_set
from beopt._optimism.result import StepResult, infimum_note
from beopt._runtime.charts import Chart
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, counted, present, rounded

EMPTY_SET = "empty-set"

_ROUNDING = 1e-9  # the share by which the least β, a sum in floats, is raised
_FAR_TOO_WIDE = 20  # times the least β


class SetRecipe(NamedTuple):
    """With a run's data, this rebuilds its sets. `optimal_q` is Q*, for scoring them."""

    functions: FunctionClass
    beta: Fraction
    auxiliary: FunctionClass | None
    optimal_q: Exact | None


@dataclass(frozen=True, eq=False)
class GolfRun(Displayable):
    """The record of a run. Each array has one entry for each episode played.

    `optimism` is the optimistic value, and `gaps` how far above it the step's bound was. `regret`
    is cumulative, from exact policy values, and `exact_regret` is its last entry as a fraction.
    `optimal_in_set` says whether Q* was in the set. `exact` is true if every step was closed.
    `stop` and `message` say why a run ended early. `policy` is drawn from those played.
    `beta_source` says where β came from: "given", or the name that was asked for.
    For a continuous class, `infimum` is "span" or "class", and `infima_agree` is true if the other
    one is known to give the same value in every episode.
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
    _set: SetRecipe | None = field(default=None, repr=False)
    beta_source: str = "given"
    infimum: str | None = None
    infima_agree: bool | None = None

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
        if self._set is None or self.infimum is None:
            return np.zeros(self.episodes)
        return np.array([own.miss(q) for q, own in zip(self.q, self._sets())])

    def _sets(self) -> Iterator[ContinuousConfidence]:
        """The set of each episode in turn, for a continuous class. It is one object, that grows."""
        assert self._set and self.infimum
        horizon, _, actions = self._shape
        confidence = confidence_set(self._set.functions, [], self._set.beta, infimum=self.infimum)
        assert isinstance(confidence, ContinuousConfidence)
        for k in range(self.episodes):
            yield confidence
            for h, s, a, reward, successor in self.data[k * horizon : (k + 1) * horizon]:
                confidence.add(h, s * actions + a, reward, successor)

    @property
    def members(self) -> list[Any]:
        """For a listed class, which member each episode played."""
        return [step.member for step in self._steps]

    @cached_property
    def least_beta(self) -> float | None:
        """The least β with which these data would have kept Q* in every set, rounded up.

        It is None if Q* is not in the class. A run with another β gathers other data.
        """
        recipe = self._set
        if recipe is None or recipe.optimal_q is None or not self.optimal_in_set[:1].any():
            return None
        sets = self.episodes + (self.stop == EMPTY_SET)
        rivals = structure(recipe.functions if recipe.auxiliary is None else recipe.auxiliary)
        excess = optimal_excess(rivals, recipe.optimal_q, self._data_before(sets - 1))
        least = float(excess.max(initial=0))
        if self.infimum == "class":
            least = 0.0  # the span's excess is never lower, so it rules most sets out
            for over_span, own in zip([0.0, *excess], self._sets()):
                if over_span > least:
                    least = max(least, float(own.greatest_excess(recipe.optimal_q)))
        return least * (1 + _ROUNDING)

    @property
    def never_bound(self) -> bool:
        """Whether the data never lowered the optimism, nor put out a listed first choice."""
        if len(self._steps) < 2:
            return False
        first, *later = self._steps
        if first.member is not None:
            return all(step.member == first.member for step in later)
        return all(step.value >= first.value - step.tolerance for step in later)

    def explain(self, episode: int, function: Any) -> Explanation:
        """Why a function of a listed class was in the set of `episode`, or out of it.

        Episodes count from 0, and the number `episodes` stands for the set after the last.
        `function` is an index or a name, or for a product class a layer's index for each step.

        >>> import beopt
        >>> bandit = beopt.MDP([[[1], [1]]], [[0, 1]], horizon=1)
        >>> run = beopt.golf(bandit, beopt.FiniteClass([[[[2, 0]]], [[[0, 1]]]]), 3, beta=1)
        >>> why = run.explain(1, 0)
        >>> why.inside, why.step, why.loss, why.best_layer
        (False, 0, Fraction(4, 1), 1)
        """
        recipe = self._set
        if recipe is None or not isinstance(own := structure(recipe.functions), Listed):
            raise InputError("explain is for listed classes; use golf_membership with run.data")
        if (count := whole(episode, "episode", least=0)) > self.episodes:
            raise InputError(f"episode must be at most {self.episodes}, got {count}")
        rivals = check_auxiliary(recipe.functions, recipe.auxiliary) or own
        return explanation(own, rivals, recipe.beta, self._data_before(count), function)

    def _data_before(self, episode: int) -> list[Transition]:
        return self.data[: episode * self._shape[0]]

    def __json_fields__(self) -> dict[str, Any]:
        return {"least_beta": self.least_beta, "never_bound": self.never_bound}

    def __sections__(self) -> list[Section]:
        inexact = f"not exact: worst gap {self.worst_gap:.3g}"
        accuracy = "every step solved exactly" if self.exact else inexact
        lines = present(
            self.message,
            f"β = {self.beta:.4g}, seed {self.seed}; {accuracy}",
            f"Q* was in the set in {counted(int(self.optimal_in_set.sum()), 'episode')}",
            infimum_note(self.infimum, self.infima_agree),
            *remarks_on_beta(self),
        )
        rows = [(*row, rounded(self.optimism[last])) for last, row in regret_rows(self._losses)]
        outcome = f"regret {float(self.exact_regret):.6g} in {counted(self.episodes, 'episode')}"
        title = f"GOLF ({self.kind.upper()}-type): {outcome}"
        header = "episodes", "regret each", "total", "optimism"
        return [Section(title, lines, header, rows, "golf", self.__chart__)]

    def __chart__(self) -> Chart:
        return regret_chart({f"seed {self.seed}": self.regret})


def remarks_on_beta(run: GolfRun) -> list[str]:
    """What a reader of the regret should know about β."""
    least, late = run.least_beta, run.regret[-2 - run.episodes // 10 :]
    remarks = []
    if run.beta_source == CALIBRATED:
        remarks.append("β was calibrated on pilot runs, and carries no guarantee")
    if least is not None:
        remarks.append(f"the least β that would have kept Q* in every set is {least:.4g}")
    if len(late) and late[-1] > late[0]:
        if run.never_bound:
            remarks.append("the confidence set never bound: the data never lowered the optimism")
        if least is not None and run.beta > _FAR_TOO_WIDE * least and run.beta_source != CALIBRATED:
            remarks.append('so wide a β is slow to learn; try beta="calibrated"')
    return remarks


def steps_of(run: GolfRun) -> list[StepResult]:
    """The optimistic step of each episode."""
    return run._steps


def losses_of(run: GolfRun) -> list[Fraction]:
    """The regret of each episode, exactly."""
    return run._losses
