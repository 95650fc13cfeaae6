"""Figures. They use no global state of matplotlib, so they need no display."""

import io
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from beopt._errors import InputError
from beopt._formats import files
from beopt._formats.files import FilePath
from beopt._learners.golf import GolfRun
from beopt._learners.olive import OliveRun
from beopt._measures.dimension.profile import Profile
from beopt._measures.dimension.result import DimensionResult
from beopt._render.sections import question_name
from beopt._render.text import printable

IMAGE_SUFFIXES = (".png", ".pdf", ".svg")

_BLUE, _ORANGE, _GREY = "#2563a8", "#c8600f", "#767676"
_SIZES = LinearSegmentedColormap.from_list(
    "sizes", [(0, "#ffffff"), (0.5, "#8db6e2"), (0.5 + 1e-9, "#f4ae68"), (1, "#a84300")], N=512
)


def plot(result: Any, path: FilePath | None = None) -> Figure:
    """Draw a dimension's evidence, a profile, an OLIVE run, or one or more GOLF runs.

    `path` ends in .png, .pdf or .svg.
    """
    runs = list(result) if isinstance(result, list | tuple) else [result]
    if runs and all(isinstance(run, GolfRun) for run in runs):
        figure = regret_figure(runs)
    elif type(result) in _FIGURES:
        figure = _FIGURES[type(result)](result)
    else:
        raise InputError(f"there is no plot of a {type(result).__name__}")
    if path is not None:
        with files.replacing(path) as temporary:
            if temporary.suffix.lower() not in IMAGE_SUFFIXES:
                raise InputError(f"a plot ends in {', '.join(IMAGE_SUFFIXES)}")
            image = io.BytesIO()  # matplotlib's writers do not all survive a failed write
            figure.savefig(image, format=temporary.suffix.lower()[1:], dpi=150)
            temporary.write_bytes(image.getvalue())
    return figure


def _panels(count: int, height: float = 3.0) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(4.2 * count + 1.6 * (count == 1), height), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _whole_ticks(*axes: Any) -> None:
    for axis in axes:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))


def evidence_figure(result: DimensionResult) -> Figure:
    """Below the diagonal every entry is at most ε′, and on it every entry is above ε′."""
    figure, (axes,) = _panels(1, height=4.6)
    if not result.lower:
        axes.text(0.5, 0.5, "no independent element", ha="center")
        axes.set_axis_off()
        return figure
    shown = [row[:300] for row in result.evidence[:300]]
    sizes = np.array(
        [
            [float(min(x * x / result.scale_squared, Fraction(4))) ** 0.5 for x in row]
            for row in shown
        ]
    )
    sizes[np.tril_indices(len(sizes), -1)] *= 0.995  # so that a tie takes the colour of its side
    fade = np.where(np.tri(len(sizes)), 1.0, 0.3)
    image = axes.imshow(sizes, cmap=_SIZES, vmin=0, vmax=2, alpha=fade, interpolation="nearest")
    edge = np.arange(len(sizes) + 1) - 0.5
    axes.step(edge, edge, where="post", color="black", linewidth=0.8)
    if result.lower <= 30:
        for ticks, labels, turn in (
            (axes.set_xticks, result.sequence_labels, 90),
            (axes.set_yticks, result.witness_labels, 0),
        ):
            names = [printable(label)[:30] for label in labels]
            ticks(range(result.lower), names, rotation=turn, fontsize=8, parse_math=False)
    axes.set(xlabel="element", ylabel="witness")
    bar = figure.colorbar(image, label="|mean of the witness| / ε′", extend="max", ticks=[0, 1, 2])
    bar.solids.set_alpha(1)  # type: ignore[union-attr]
    return figure


def steps_figure(results: dict[str, DimensionResult]) -> Figure:
    figure, (axes,) = _panels(1)
    for name, result in results.items():
        lower, upper = ([getattr(step, end) for step in result.steps] for end in ("lower", "upper"))
        colour, style = (
            _BLUE if "greedy" in name else _ORANGE,
            "o-" if name.endswith("q") else "s--",
        )
        axes.plot(lower, style, color=colour, markersize=4, label=name.replace("-", ", "))
        axes.vlines(range(len(lower)), lower, upper, color=colour, alpha=0.25, linewidth=5)
    axes.set(xlabel="step", ylabel="BE dimension", ylim=(0, None))
    _whole_ticks(axes.xaxis, axes.yaxis)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def profile_figure(result: Profile) -> Figure:
    figure, (axes,) = _panels(1)
    first = result.points[0].eps or min(result.breakpoints, default=1) / 2
    marks = {first, *(point.eps for point in result.points), *result.breakpoints}
    scales = sorted(mark for mark in marks if mark >= first)
    scales.append(2 * scales[-1])
    lower, upper = zip(*((point.lower, point.upper) for point in map(result.at, scales)))
    places = list(map(float, scales))
    axes.step(places, lower, where="post", color=_BLUE)
    if not result.exact:
        axes.fill_between(
            places, lower, upper, step="post", color=_BLUE, alpha=0.2, label="bracket"
        )
        axes.legend(frameon=False)
    axes.set(
        xscale="log", xlabel="ε", ylabel=question_name(result).replace(" (", "\n("), ylim=(0, None)
    )
    _whole_ticks(axes.yaxis)
    return figure


def regret_figure(runs: Sequence[GolfRun], bound: Sequence[tuple[int, float]] = ()) -> Figure:
    figure, (total, second) = _panels(2)
    for run in runs:
        episodes = np.arange(1, run.episodes + 1)
        label = f"seed {run.seed}" + (f", stopped at {run.episodes}" if run.stop else "")
        total.plot(episodes, run.regret, color=_BLUE if len(runs) == 1 else None, label=label)
        if bound:
            second.plot(
                episodes, np.where(run.regret > 0, run.regret, np.nan), color=_BLUE, label="regret"
            )
        else:
            second.plot(episodes, run.regret / episodes, color=_BLUE if len(runs) == 1 else None)
    total.set(xlabel="episode", ylabel="cumulative regret", ylim=(0, None))
    second.set(xlabel="episode", ylabel="cumulative regret" if bound else "regret per episode")
    if bound:
        second.plot(*zip(*bound), "--", color=_ORANGE, label="golf-regret bound")
        second.set(xscale="log", yscale="log")
        second.legend(frameon=False)
    if 1 < len(runs) <= 10:
        total.legend(frameon=False, fontsize=8)
    return figure


def phases_figure(run: OliveRun) -> Figure:
    figure, (optimism, errors) = _panels(2)
    style: Any = {"color": _BLUE, "marker": "o", "markersize": 4}
    optimism.plot([phase.optimism for phase in run.phases], **style)
    errors.plot([phase.errors.sum() for phase in run.phases], **style)
    if run.phases:
        threshold = len(run.phases[0].errors) * run.zeta_act
        errors.axhline(threshold, linestyle="--", color=_GREY, label="accepted below H·ζ_act")
        errors.legend(frameon=False)
    optimism.set(xlabel="phase", ylabel="optimistic value")
    errors.set(xlabel="phase", ylabel="sum of Bellman errors")
    _whole_ticks(optimism.xaxis, errors.xaxis)
    return figure


_FIGURES: dict[type, Any] = {
    DimensionResult: evidence_figure,
    Profile: profile_figure,
    OliveRun: phases_figure,
}
