"""A finished report, and how it is laid out."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact.numbers import show
from beopt._learners.golf_run import GolfRun
from beopt._learners.olive_run import OliveRun
from beopt._measures.dimension.profile_result import Profile
from beopt._measures.dimension.result import DimensionResult, bracket
from beopt._measures.rank import RankResult
from beopt._render.text import render
from beopt._runtime.budget import Stop
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Row, Section, equals, interval, present
from beopt._theory.assumptions import Assumptions
from beopt._theory.checks import Verdict
from beopt._theory.verify import Verification


@dataclass(frozen=True, eq=False)
class Report(Displayable):
    """`summary` has the opening sentences. `dimensions` is keyed as "greedy-q", and `ranks` as "q".

    `eluder` gets only a moment unless a check needs it, so it may be a wide bracket.
    `regret_bound` holds pairs (k, bound): the `golf-regret` bound with this run's b_h and d.
    `optimal_value` is None if the time did not suffice for it.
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
    summary: tuple[str, ...] = ()

    @property
    def closed(self) -> bool:
        """Whether the BE dimensions, the ranks and both runs were finished."""
        brackets: list[Any] = [*self.dimensions.values(), *self.ranks.values()]
        cut_short = any(isinstance(run.stop, Stop) for run in (self.golf, self.olive))
        return all(bracket.closed for bracket in brackets) and not cut_short

    def details(self) -> str:
        """The report as text, with the statement of each check and the paper's rates."""
        return render(self.__details__())

    def __sections__(self) -> list[Section]:
        golf = self.golf.__sections__()
        if self.regret_bound:
            golf[0] = replace(golf[0], chart=self._regret_chart)
        return [
            Section(self.name or "beopt report", self.summary, key="summary"),
            self._problem(),
            self._dimensions(),
            *self.dimensions["greedy-q"].__sections__(),
            *(self.profile.__sections__() if self.profile else ()),
            *golf,
            *self.olive.__sections__(),
            self.verification.__sections__()[0],
        ]

    def __details__(self) -> list[Section]:
        return [*self.__sections__(), *self.verification.__sections__()[1:]]

    def __tables__(self) -> list[Section]:
        dimensions = self._dimensions()
        checks = [
            (check.name, check.verdict, interval(check.left), interval(check.right))
            for check in self.verification
            if check.verdict is not Verdict.NOT_APPLICABLE
        ]
        numerical = [x.name for x in self.verification if x.proof == "numerical"]
        measured = self.verification["golf-regret"].verdict is Verdict.HOLDS
        notes = present(
            "golf-regret uses this run's errors. The √K theorem is golf-theorem." * measured,
            f"These trust a floating-point solver: {', '.join(numerical)}." if numerical else "",
        )
        title = f"{self.name}: {dimensions.title}" if self.name else dimensions.title
        return [
            Section(title, (), dimensions.header[:3], [x[:3] for x in dimensions.rows]),
            *(self.profile.__tables__() if self.profile else ()),
            Section("Checks", notes, ("check", "verdict", "left", "right"), checks),
        ]

    def __chart__(self) -> Chart:
        curves = []
        for key, result in self.dimensions.items():
            lower, upper = [x.lower for x in result.steps], [x.upper for x in result.steps]
            band = None if lower == upper else (lower, upper)
            curves.append(Series(range(len(lower)), lower, _variant(key), "points", band))
        note = "shaded: up to the upper bound" if any(curve.band for curve in curves) else ""
        panel = Panel("step", "BE dimension", curves, "count", "count", note)
        return Chart("The BE dimension of each step", [panel])

    def _problem(self) -> Section:
        sizes = "H = {}, S = {}, A = {}".format(*self.shape)
        value = (
            ", V* unknown" if self.optimal_value is None else f", V* {equals(self.optimal_value)}"
        )
        (assumptions,) = self.assumptions.__sections__()
        return Section("Assumptions", [sizes + value, self.functions, *assumptions.lines])

    def _dimensions(self) -> Section:
        rows = [_dimension_row(f"BE, {_variant(key)}", x) for key, x in self.dimensions.items()]
        lines = []
        if self.eluder.closed or self._needs_eluder():
            rows.append(_dimension_row("eluder", self.eluder))
        else:
            lines.append("No check needs the eluder dimension here; beopt eluder computes it.")
        rows += [_rank_row(rank) for rank in self.ranks.values()]
        header = "", "value", "proof", "by step"
        title = f"Dimensions at ε = {show(self.eps)}"
        return Section(title, lines, header, rows, "steps", self.__chart__)

    def _needs_eluder(self) -> bool:
        users = (self.verification[name] for name in ("be-vs-eluder", "linear-eluder"))
        return any(check.verdict is not Verdict.NOT_APPLICABLE for check in users)

    def _regret_chart(self) -> Chart:
        regret, episodes = self.golf.regret, np.arange(1, self.golf.episodes + 1)
        places, bounds = zip(*self.regret_bound)
        curves = [
            Series(episodes, np.where(regret > 0, regret, np.nan), "regret"),
            Series(places, bounds, "bound from this run's errors", "reference"),
        ]
        bounded = Panel("episode", "cumulative regret", curves, "log", "log")
        return Chart("GOLF's regret against its bound", [self.golf.__chart__().panels[0], bounded])


def _variant(key: str) -> str:
    family, kind = key.split("-")
    return f"{family}, {kind.upper()}-type"


def _dimension_row(name: str, result: DimensionResult) -> Row:
    proof: str = result.proof
    if not result.closed:
        proof = f"open ({result.stop})" + (", numerical" if proof == "numerical" else "")
    return name, bracket(result), proof, " ".join(map(bracket, result.steps))


def _rank_row(rank: RankResult) -> Row:
    proof = "within tolerance" if rank.tolerance_decided else "exact"
    return (
        f"Bellman rank, {rank.kind.upper()}-type",
        bracket(rank),
        proof if rank.closed else f"open ({rank.stop})",
        " ".join(map(str, rank.steps)),
    )
