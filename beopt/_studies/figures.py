"""`plot`: one result's own chart, or several results in one."""

from typing import Any

from matplotlib.figure import Figure

from beopt._errors import InputError
from beopt._formats.files import FilePath
from beopt._learners.curves import regret_chart
from beopt._learners.golf_run import GolfRun
from beopt._render.plots import draw, save_figure
from beopt._runtime.display import Displayable


def plot(result: Any, path: FilePath | None = None) -> Figure:
    """Draw a dimension's evidence, a profile, an OLIVE run, or one or more GOLF runs.

    `path` ends in .png, .pdf or .svg.
    """
    runs = list(result) if isinstance(result, list | tuple) else []
    if runs and all(isinstance(run, GolfRun) for run in runs):
        chart = regret_chart({f"seed {run.seed}": run.regret for run in runs})
    elif isinstance(result, Displayable):
        chart = result.__chart__()
    else:
        raise InputError(f"there is no plot of a {type(result).__name__}")
    figure = draw(chart)
    if path is not None:
        save_figure(path, figure)
    return figure
