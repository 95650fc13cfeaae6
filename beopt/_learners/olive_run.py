"""The record of a run of OLIVE, and of its phases."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from beopt._exact.arrays import Floats, Indices
from beopt._exact.numbers import show
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Row, Section, counted, present, rounded, shortened, with_decimal

_PHASE_HEADER = "optimism", "Σ errors", "step", "its error", "episodes", "survivors"


@dataclass(frozen=True, eq=False)
class OlivePhase(Displayable):
    """One phase. `errors` are the estimates by step, and `step` is None if the function passed.

    For a listed class, `member` is the function tested. After the phase `survivor_count` functions
    are left, and `survivors` lists them, or for a product class the layers of each step.
    """

    optimism: float
    gap: float
    errors: Floats
    step: int | None
    episodes: int
    member: Any
    survivor_count: int | None
    survivors: tuple[Any, ...] | None
    policy: Indices = field(repr=False, metadata={"json": False})

    def __sections__(self) -> list[Section]:
        return [Section("OLIVE phase", (), _PHASE_HEADER, [_phase_row(self)])]


def _phase_row(phase: OlivePhase) -> Row:
    if phase.step is None:
        step, error = "accepted", "-"
    else:
        step, error = str(phase.step), rounded(phase.errors[phase.step])
    left = "-" if phase.survivor_count is None else show(phase.survivor_count)
    total = rounded(phase.errors.sum())
    return rounded(phase.optimism), total, step, error, f"{phase.episodes:,}", left


@dataclass(frozen=True, eq=False)
class OliveRun(Displayable):
    """The record of a run. `suboptimality` is V* minus the value of `policy`, exactly.

    If `stop` is set, `message` explains it, and `policy` is only the last one tested; its
    `suboptimality` is None if the time ran out before that was known.
    `dimension` is the d that the thresholds use. `calibrated` sample sizes carry no guarantee.
    """

    eps: Fraction
    exact: bool
    kind: str
    seed: int
    dimension: int
    max_phases: int
    zeta_act: float
    zeta_elim: float
    samples_act: int
    samples_elim: int
    episodes: int
    suboptimality: Fraction | None
    stop: str | None
    message: str
    policy: Indices | None = field(repr=False)
    phases: tuple[OlivePhase, ...] = field(repr=False)
    calibrated: bool = False

    def __sections__(self) -> list[Section]:
        mode = (
            "exact expectations" if self.exact else f"{self.episodes:,} episodes, seed {self.seed}"
        )
        thresholds = f"ζ_act = {self.zeta_act:.3g}, ζ_elim = {self.zeta_elim:.3g}"
        settings = f"ε = {show(self.eps)}, d = {self.dimension}, {thresholds}; {mode}"
        outcome = "no policy accepted"
        if not self.stop and self.suboptimality is not None:
            outcome = f"suboptimality {with_decimal(self.suboptimality)}"
        phases = counted(len(self.phases), "phase")
        title = f"OLIVE ({self.kind.upper()}-type): {outcome} after {phases}"
        rows = shortened([(str(i), *_phase_row(phase)) for i, phase in enumerate(self.phases)])
        caveat = "the sample sizes were calibrated on pilot runs, and carry no guarantee"
        lines = present(self.message, settings, caveat * self.calibrated)
        header = "phase", *_PHASE_HEADER
        return [Section(title, lines, header, rows, "olive", self.__chart__)]

    def __chart__(self) -> Chart:
        numbers = range(len(self.phases))
        optimism = Series(numbers, [phase.optimism for phase in self.phases], style="points")
        errors = Series(numbers, [phase.errors.sum() for phase in self.phases], style="points")
        levels = [len(phase.errors) * self.zeta_act for phase in self.phases]
        threshold = Series(numbers, levels, "accepted below H·ζ_act", "reference")
        panels = (
            Panel("phase", "optimistic value", [optimism], "count"),
            Panel("phase", "sum of Bellman errors", [errors, threshold], "count"),
        )
        return Chart("OLIVE's phases", panels)
