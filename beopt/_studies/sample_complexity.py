"""How many episodes GOLF and OLIVE need for an ε-optimal policy, on the same terms."""

import itertools
import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from beopt._exact.numbers import positive, show, whole
from beopt._learners.golf_run import GolfRun, losses_of
from beopt._learners.olive_run import OliveRun
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass, check_problem
from beopt._runtime.budget import Stop
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Numeral, Row, Section, counted, rounded
from beopt._studies.comparison import compare

Counts = tuple[int | None, ...]


@dataclass(frozen=True)
class SampleComplexity(Displayable):
    """The episodes that each seed needed. None means that its policy was not ε-optimal.

    For GOLF that is within `episodes`. `beta`, `samples_act` and `samples_elim` are the constants
    used, and `stop` is set if a time limit or Ctrl-C cut a run short.
    """

    eps: Fraction
    calibrated: bool
    episodes: int
    seeds: tuple[int, ...]
    golf: Counts
    olive: Counts
    beta: float | None
    samples_act: int | None
    samples_elim: int | None
    stop: Stop | None

    def __sections__(self) -> list[Section]:
        terms = (
            "Both learners' constants were calibrated on pilot runs, and carry no guarantee."
            if self.calibrated
            else "Both learners have the constants of their guarantees."
        )
        lines = [
            terms,
            f"GOLF, with β = {rounded(self.beta)}, outputs a policy drawn from those played. It "
            f"counts from when that stays ε-optimal, up to {counted(self.episodes, 'episode')}.",
            f"OLIVE, with samples of {self.samples_act} for a test and {self.samples_elim} for an "
            "elimination, counts when it accepts an ε-optimal policy.",
            *([f"Some run was cut short ({self.stop})."] if self.stop else []),
        ]
        header = "learner", "seeds that succeeded", "median", "least", "greatest"
        rows = [_row("GOLF", self.golf), _row("OLIVE", self.olive)]
        title = f"Episodes to a policy within ε = {show(self.eps)} of optimal"
        return [Section(title, lines, header, rows, "sample-complexity", self.__chart__)]

    def __chart__(self) -> Chart:
        series = [
            Series(self.seeds, [math.nan if n is None else n for n in counts], name, "points")
            for name, counts in (("GOLF", self.golf), ("OLIVE", self.olive))
        ]
        panel = Panel("seed", "episodes needed", series, "count", "log")
        return Chart("The episodes that each learner needed", [panel])


def _row(name: str, counts: Counts) -> Row:
    """A failure counts as infinitely many episodes, so that it cannot flatter the median."""
    needed = [math.inf if count is None else count for count in counts] or [math.inf]
    figures = statistics.median_high(needed), min(needed), max(needed)
    succeeded = sum(count is not None for count in counts)
    cells = ("-" if figure == math.inf else Numeral(figure) for figure in figures)
    return name, f"{succeeded} of {len(counts)}", *cells


def sample_complexity(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    episodes: int = 2_000,
    seeds: Any = range(5),
    *,
    calibrated: bool = True,
    delta: Any = 0.01,
    time_limit: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> SampleComplexity:
    """The episodes that GOLF and OLIVE need to output a policy within `eps` of optimal.

    GOLF plays `episodes`, and its count is the least K such that the mean regret per episode is
    at most ε from K on. OLIVE's count is what it used until it accepted. With `calibrated`, both
    take their constants from pilot runs by one rule, and otherwise both from their guarantees at
    `delta`. `seeds` are shared, and `time_limit` applies to each run.

    >>> import beopt
    >>> lock = beopt.load("combination-lock")
    >>> needed = sample_complexity(lock.mdp, lock.functions, 0.1, episodes=50, seeds=[0])
    >>> needed.golf, needed.olive
    ((20,), (5,))
    """
    check_problem(mdp, functions)
    accuracy = positive(eps, "eps")
    learners = {"GOLF": "golf", "OLIVE": "olive"}
    if calibrated:
        learners = {"GOLF": "golf:beta=calibrated", "OLIVE": "olive:samples=calibrated"}
    options: dict[str, Any] = {"delta": delta, "time_limit": time_limit, "progress": progress}
    played = compare(mdp, functions, learners, episodes, seeds, eps=accuracy, **options)
    golf, olive = (played.learners[name].runs if played.seeds else () for name in learners)
    return SampleComplexity(
        accuracy,
        bool(calibrated),
        whole(episodes, "episodes"),
        played.seeds,
        tuple(_golf_count(run, accuracy, played.episodes) for run in golf),
        tuple(map(_olive_count, olive)),
        next((run.beta for run in golf if run.episodes), None),
        next((run.samples_act for run in olive if run.phases), None),
        next((run.samples_elim for run in olive if run.phases), None),
        played.stop,
    )


def _golf_count(run: GolfRun, eps: Fraction, episodes: int) -> int | None:
    regrets = itertools.accumulate(losses_of(run))
    last_miss = max((k for k, regret in enumerate(regrets, 1) if regret > k * eps), default=0)
    return last_miss + 1 if last_miss < run.episodes == episodes else None


def _olive_count(run: OliveRun) -> int | None:
    good = not run.stop and run.suboptimality is not None and run.suboptimality <= run.eps
    return run.episodes if good else None
