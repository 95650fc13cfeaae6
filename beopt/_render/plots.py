"""Charts as figures that fit a paper. They keep no state in matplotlib, and need no display."""

import io
import itertools
import textwrap
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from beopt._errors import InputError
from beopt._formats import files
from beopt._formats.files import FilePath
from beopt._render.text import printable
from beopt._runtime.charts import Chart, Panel, Series, Triangle

IMAGE_SUFFIXES = (".png", ".pdf", ".svg")

COLUMN_INCHES = 3.25  # one column of a two-column paper
_HEIGHT_INCHES = 2.4
_MOST_NAMES = 30

# Okabe and Ito's colours stay apart under colour blindness. Dashes and markers differ as well,
# so that curves can be told apart in grey.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_DASHES = "-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1, 1)), (0, (8, 2))
_MARKERS = "o", "s", "^", "D", "v", "P"
_SIZES = LinearSegmentedColormap.from_list(
    "sizes", [(0, "#ffffff"), (0.5, "#8db6e2"), (0.5 + 1e-9, "#f4ae68"), (1, "#a84300")], N=512
)
_STYLE: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.use_mathtext": True,
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "beopt",
}


def draw(chart: Chart) -> Figure:
    """The chart, with each panel one column wide."""
    with matplotlib.rc_context(_STYLE):
        size = COLUMN_INCHES * len(chart.panels), _HEIGHT_INCHES
        figure = Figure(figsize=size, layout="constrained", dpi=150)
        for axes, panel in zip(
            figure.subplots(1, len(chart.panels), squeeze=False)[0], chart.panels
        ):
            if isinstance(panel, Triangle):
                _draw_triangle(figure, axes, panel)
            else:
                _draw_curves(axes, panel)
            axes.set_xlabel(_label(panel.x_label), parse_math=False)
            axes.set_ylabel(_label(panel.y_label), parse_math=False)
        _add_legend(figure)
    return figure


def image_bytes(figure: Figure, suffix: str) -> bytes:
    """The figure as a png, pdf or svg file. It holds no date, so it is the same on every run."""
    image = io.BytesIO()
    undated: Any = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(suffix)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(image, format=suffix, dpi=300, metadata=undated)
    return image.getvalue()


def save_figure(path: FilePath, figure: Figure) -> None:
    with files.replacing(path) as temporary:
        if temporary.suffix.lower() not in IMAGE_SUFFIXES:
            raise InputError(f"a plot ends in {', '.join(IMAGE_SUFFIXES)}")
        temporary.write_bytes(image_bytes(figure, temporary.suffix.lower()[1:]))


def _label(text: str) -> str:
    return textwrap.fill(printable(text), 32)


def _draw_curves(axes: Axes, panel: Panel) -> None:
    looks = zip(*map(itertools.cycle, (_COLOURS, _DASHES, _MARKERS)))
    for series in panel.series:
        if series.style == "reference":
            axes.plot(series.x, series.y, "_--", color="0.35", linewidth=1, label=series.label)
        else:
            _draw_series(axes, series, *next(looks))
    for axis, kind in ((axes.xaxis, panel.x_axis), (axes.yaxis, panel.y_axis)):
        if kind == "log":
            axes.set(**{f"{axis.axis_name}scale": "log"})
        elif kind == "count":
            axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    if panel.y_axis != "log" and axes.dataLim.y0 >= 0:
        axes.set_ylim(0, 1.05 * axes.dataLim.y1 if axes.dataLim.y1 > 0 else 1)


def _draw_series(axes: Axes, series: Series, colour: str, dash: Any, marker: str) -> None:
    steps = series.style == "steps"
    axes.plot(
        series.x,
        series.y,
        color=colour,
        linestyle=dash,
        marker=marker if series.style == "points" else None,
        drawstyle="steps-post" if steps else "default",
        label=series.label,
    )
    if series.band is not None:
        shade: Any = {"color": colour, "alpha": 0.2, "linewidth": 0}
        axes.fill_between(series.x, *series.band, step="post" if steps else None, **shade)


def _add_legend(figure: Figure) -> None:
    lines = [line for axes in figure.axes for line in axes.lines]
    named = {str(x.get_label()): x for x in lines if not str(x.get_label()).startswith("_child")}
    if len(lines) > 1 and 0 < len(named) <= 12:
        figure.legend(named.values(), map(_label, named), loc="outside upper center", ncols=2)


def _draw_triangle(figure: Figure, axes: Axes, panel: Triangle) -> None:
    count = len(panel.sizes)
    if not count:
        axes.text(0.5, 0.5, "empty", ha="center")
        axes.set_axis_off()
        return
    figure.set_size_inches(2 * COLUMN_INCHES, 4.6)
    sizes = np.array(panel.sizes)
    sizes[np.tril_indices(count, -1)] *= 0.995  # so that a tie takes the colour of its side
    fade = np.where(np.tri(count), 1.0, 0.3)
    image = axes.imshow(sizes, cmap=_SIZES, vmin=0, vmax=2, alpha=fade, interpolation="nearest")
    edge = np.arange(count + 1) - 0.5
    axes.step(edge, edge, where="post", color="black", linewidth=0.8)
    if count <= _MOST_NAMES:
        columns = [printable(name)[:30] for name in panel.column_names]
        rows = [printable(name)[:30] for name in panel.row_names]
        axes.set_xticks(range(count), columns, rotation=90, parse_math=False)
        axes.set_yticks(range(count), rows, parse_math=False)
    bar = figure.colorbar(image, label=panel.size_label, extend="max", ticks=[0, 1, 2])
    bar.solids.set_alpha(1)  # type: ignore[union-attr]
