"""`plot`: one result's own chart, or several results on one pair of axes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from beopt._errors import InputError, brief
from beopt._exact import arrays
from beopt._exact.arrays import Floats
from beopt._exact.intake import is_collection, listed
from beopt._formats.files import FilePath
from beopt._learners.baselines.run import TITLES, BaselineRun
from beopt._learners.curves import learners_chart, regret_chart
from beopt._learners.golf_run import GolfRun
from beopt._measures.dimension.profile_result import Profile
from beopt._measures.dimension.result import question_name
from beopt._render.plots import draw, save_figure
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.display import Displayable
from beopt._studies.comparison import Comparison
from beopt._studies.sweep.run import SweepResult
from beopt._studies.sweep.views import sweep_chart

_Run = GolfRun | BaselineRun


def plot(
    result: Any,
    path: FilePath | None = None,
    *,
    band: str | None = None,
    x: str | None = None,
    y: str | None = None,
) -> Figure:
    """Draw a result, return the matplotlib figure, and save it if `path` is given.

    `result` is a dimension, a profile, a run, a comparison, a report or a sweep. It may also be a
    list of runs, a list of profiles, a dictionary from labels to profiles, or one from labels to a
    learner's runs over seeds. There a run may be the array that `regret` returns.

    `path` ends in .pdf, .svg or .png. `band` is the spread over seeds: "range" (the default),
    "stderr" or "std". For a sweep, `x` names a parameter and `y` a field of the results.

    >>> figure = plot({"mine": [[1, 2, 2], [1, 1, 2]]})
    >>> figure.axes[0].lines[0].get_ydata().tolist()
    [1.0, 1.5, 2.0]
    """
    if isinstance(result, SweepResult):
        chart = sweep_chart(result.records, x, y, band or "range")
    elif x is not None or y is not None:
        raise InputError("x and y apply only to a sweep")
    elif (regrets := _regrets_by_learner(result)) is not None:
        chart = learners_chart(regrets, band or "range")
    elif band is not None:
        raise InputError("band applies only to a comparison, a dictionary of runs or a sweep")
    else:
        chart = _chart(result)
    figure = draw(chart)
    if path is not None:
        save_figure(path, figure)
    return figure


def _all_are(values: Any, kind: Any) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _chart(result: Any) -> Chart:
    if isinstance(result, Displayable):
        return result.__chart__()
    if isinstance(result, Mapping):
        return _profiles_chart(list(map(str, result)), list(result.values()))
    if isinstance(result, list | tuple) and _all_are(result, Profile):
        names = list(map(question_name, result))
        return _profiles_chart(_distinct(names), result)
    if isinstance(result, list | tuple) and _all_are(result, _Run):
        return regret_chart(dict(zip(_run_labels(result), (run.regret for run in result))))
    raise InputError(f"there is no plot of a {type(result).__name__}")


def _distinct(names: list[str]) -> list[str]:
    return [f"{name} #{i}" if names.count(name) > 1 else name for i, name in enumerate(names)]


def _run_labels(runs: Sequence[_Run]) -> list[str]:
    learners = ["GOLF" if isinstance(run, GolfRun) else TITLES[run.learner] for run in runs]
    labels = [
        (f"{learner}, " if len(set(learners)) > 1 else "")
        + f"seed {run.seed}"
        + (f", stopped at {run.episodes}" if run.stop else "")
        for learner, run in zip(learners, runs)
    ]
    return _distinct(labels)


def _profiles_chart(labels: Sequence[str], profiles: Sequence[Profile]) -> Chart:
    panels = [x for one in profiles for x in one.__chart__().panels if isinstance(x, Panel)]
    stairs = [panel.series[0] for panel in panels]
    ends = min(curve.x[0] for curve in stairs), max(curve.x[-1] for curve in stairs)
    curves = [
        replace(_extended(curve, one, *ends), label=label)
        for curve, one, label in zip(stairs, profiles, labels)
    ]
    note = "\n".join(dict.fromkeys(line for panel in panels for line in panel.note.splitlines()))
    return Chart("Dimensions against ε", [Panel("ε", "dimension", curves, "log", "count", note)])


def _extended(curve: Series, profile: Profile, left: float, right: float) -> Series:
    """An exact profile's curve over the whole axis, as far as the profile reaches."""
    if not profile.exact:
        return curve
    first = left if profile.points[0].eps == 0 else curve.x[0]
    return replace(curve, x=[first, *curve.x[1:-1], right])


def _regrets_by_learner(result: Any) -> Mapping[str, Sequence[Floats]] | None:
    if isinstance(result, Comparison):
        return {name: standing.regrets for name, standing in result.learners.items()}
    if not isinstance(result, Mapping) or _all_are(result.values(), Profile):
        return None
    return {
        str(name): _regrets(runs, f"the runs of {brief(name)}") for name, runs in result.items()
    }


def _regrets(runs: Any, where: str) -> list[Floats]:
    """The cumulative regret of one run, or of each of several."""
    if isinstance(runs, _Run):
        return [runs.regret]
    items = listed(runs, where, "runs of GOLF or a baseline, or arrays of cumulative regret")
    if not items:
        raise InputError(f"{where}: there are none")
    if not any(isinstance(item, _Run) or is_collection(item) for item in items):
        items = [items]
    return [item.regret if isinstance(item, _Run) else _curve(item, where) for item in items]


def _curve(values: Any, where: str) -> Floats:
    try:
        curve = arrays.floats(values)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{where}: expected a run or its regret, got {brief(values)}") from None
    if curve.ndim != 1 or not np.isfinite(curve).all():
        raise InputError(f"{where}: a cumulative regret has one finite number for each episode")
    return curve
