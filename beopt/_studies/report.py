"""The main job: everything that beopt can say of one problem."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from beopt._errors import InputError
from beopt._exact.numbers import show
from beopt._learners.golf import GolfRun
from beopt._learners.olive import OliveRun
from beopt._measures.dimension.api import bellman_question
from beopt._measures.dimension.profile import Profile
from beopt._measures.dimension.profile import profile as staircase
from beopt._measures.dimension.result import DimensionResult, bracket
from beopt._measures.rank import RankResult
from beopt._model.classes.finite import ListedClass
from beopt._model.mdp import MDP
from beopt._model.problem import FAMILIES, FunctionClass
from beopt._runtime.budget import Stop
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section
from beopt._theory.assumptions import Assumptions
from beopt._theory.bounds import regret_bound
from beopt._theory.evidence import Evidence
from beopt._theory.verify import Verification, verification

LISTED_EPISODES, CONTINUOUS_EPISODES = 20_000, 200


@dataclass(frozen=True, eq=False)
class Report(Displayable):
    """`dimensions` is keyed as "greedy-q", and `ranks` as "q".

    `regret_bound` holds pairs (k, bound): the `golf-regret` bound with this run's b_h and d.
    `optimal_value` is None if the time limit did not suffice for it.
    """

    name: str
    shape: tuple[int, int, int]
    functions: str
    eps: Fraction
    optimal_value: Fraction | None
    assumptions: Assumptions
    dimensions: dict[str, DimensionResult]
    eluder: DimensionResult
    ranks: dict[str, RankResult]
    golf: GolfRun
    olive: OliveRun
    verification: Verification
    profile: Profile | None
    regret_bound: tuple[tuple[int, float], ...] = field(metadata={"json": False})

    @property
    def closed(self) -> bool:
        """Whether the BE dimensions, the ranks and both runs were finished."""
        brackets: list[Any] = [*self.dimensions.values(), *self.ranks.values()]
        cut_short = any(isinstance(run.stop, Stop) for run in (self.golf, self.olive))
        return all(bracket.closed for bracket in brackets) and not cut_short

    def __sections__(self) -> list[Section]:
        value = "unknown" if self.optimal_value is None else show(self.optimal_value)
        head = (
            "H = {}, S = {}, A = {}".format(*self.shape) + f", V* = {value}, ε = {show(self.eps)}"
        )
        named = [(f"BE {key.replace('-', ', ')}", x) for key, x in self.dimensions.items()]
        rows = [
            (
                name,
                bracket(x),
                f"open ({x.stop})" if x.stop else x.proof,
                " ".join(map(bracket, x.steps)),
            )
            for name, x in [*named, ("eluder", self.eluder)]
        ]
        for kind, rank in self.ranks.items():
            proof = "within tolerance" if rank.tolerance_decided else "exact"
            proof = f"open ({rank.stop})" if rank.stop else proof
            rows.append(
                (f"Bellman rank, {kind}", bracket(rank), proof, " ".join(map(str, rank.steps)))
            )
        parts = self.dimensions["greedy-q"], self.profile, self.golf, self.olive, self.verification
        return [
            Section(self.name or "beopt report", [head, self.functions]),
            *self.assumptions.__sections__(),
            Section(
                "Dimensions", (), ("", "value", "proof", "by step"), rows, "steps", self.__chart__
            ),
            *(section for part in parts if part is not None for section in part.__sections__()),
        ]

    def __chart__(self) -> Chart:
        curves = []
        for key, result in self.dimensions.items():
            lower, upper = [x.lower for x in result.steps], [x.upper for x in result.steps]
            label = key.replace("-", ", ")
            curves.append(Series(range(len(lower)), lower, label, "points", (lower, upper)))
        panel = Panel("step", "BE dimension", curves, "count", "count")
        return Chart("The BE dimension of each step", [panel])


def report(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    *,
    name: str = "",
    episodes: int | None = None,
    beta: Any = None,
    delta: Any = 0.01,
    seed: int | None = 0,
    profile: bool = True,
    time_limit: float | None = 15,
    threads: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Assumptions, dimensions, ranks, both learners and the bounds, each within `time_limit`."""
    listed = isinstance(functions, ListedClass)
    if episodes is None:
        episodes = LISTED_EPISODES if listed else CONTINUOUS_EPISODES
    e = Evidence(
        mdp, functions, eps, "q", episodes, beta, delta, seed, time_limit, threads, progress
    )
    kinds = ("q", "v") if listed else ("q",)
    golf, found = e.golf, e.assumptions
    dimensions = {
        f"{family}-{kind}": e.dimension(family, e.eps, kind, by_step=True)
        for family in FAMILIES
        for kind in kinds
    }
    checks = verification(e, with_rates=True)
    try:
        olive = e.sampled_olive
    except InputError:  # more samples than can be drawn
        olive = e.exact_olive
    stairs = None
    if profile:
        question = bellman_question(mdp, functions, "greedy", "q")
        stairs = staircase(question, e.eps / 10, None, e.budget("profile"), threads)
    curve: list[tuple[int, float]] = []
    if checks["golf-regret"].right:
        d, count = e.dimension("greedy", e.omega).upper, golf.episodes
        for k in sorted({round(count ** (i / 60)) for i in range(61)}):
            curve.append((k, regret_bound(d, e.trace.mean_load, k, e.trace.largest_residual)))
    optimal_value = None
    with e.budget("optimal value").guard():
        optimal_value = mdp.optimal_value
    return Report(
        name=name,
        shape=mdp.shape,
        functions=repr(functions),
        eps=e.eps,
        optimal_value=optimal_value,
        assumptions=found,
        dimensions=dimensions,
        eluder=e.dimension("eluder", e.eps),
        ranks={kind: e.rank(kind) for kind in kinds},
        golf=golf,
        olive=olive,
        verification=checks,
        profile=stairs,
        regret_bound=tuple(curve),
    )
