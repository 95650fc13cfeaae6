"""Charts as figures that fit a paper. They keep no state in matplotlib, and need no display."""

import io
import itertools
import math
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from matplotlib.transforms import ScaledTranslation

from beopt._errors import InputError
from beopt._formats import files
from beopt._formats.files import FilePath
from beopt._render.labels import label, width
from beopt._runtime.charts import Chart, Panel, Series, Triangle

IMAGE_SUFFIXES = (".png", ".pdf", ".svg")

_COLUMN_INCHES = 3.25  # one column of a two-column paper
_HEIGHT_INCHES = 2.2
_LINE_INCHES = 0.15
_MOST_CURVES = 12
_AXIS_POINTS, _NAME_POINTS, _LEGEND_POINTS = 130, 110, 185  # the widest label of each kind
_KEY_POINTS = 24  # a legend's sample of a curve
_MOST_NAMES, _NAMES_IN_A_COLUMN = 30, 12

# Okabe and Ito's colours stay apart under colour blindness. Dashes and markers differ as well,
# so that curves can be told apart in grey.
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_DASHES = (
    "-",
    (0, (4, 1.5)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (1, 1)),
    (0, (8, 2)),
    (0, (3, 1, 1, 1, 1, 1)),
)
_MARKERS = "o", "s", "^", "D", "v", "P"
_SIZES = LinearSegmentedColormap.from_list(
    "sizes", [(0, "#ffffff"), (0.5, "#8db6e2"), (0.5 + 1e-9, "#f4ae68"), (1, "#a84300")], N=64
)
_STYLE: Any = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.use_mathtext": True,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "legend.columnspacing": 1,
    "legend.labelspacing": 0.3,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "text.usetex": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.hashsalt": "beopt",
}


class _Figure(Figure):
    """A figure that a notebook shows even if pyplot was never imported."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """In the figure's own style, also when the user has changed it and saves it again."""
        with matplotlib.rc_context(_STYLE):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return image_bytes(self, "png"), {"width": screen_width(self)}


def screen_width(figure: Figure) -> int:
    """In pixels. Figures are made for print, and a screen is further from the eye."""
    return round(130 * figure.get_figwidth())


def draw(chart: Chart) -> Figure:
    """The chart, with each panel one column wide."""
    count = len(chart.panels)
    with matplotlib.rc_context(_STYLE):
        size = _COLUMN_INCHES * count, _HEIGHT_INCHES
        figure = _Figure(figsize=size, layout="constrained", dpi=150)
        for axes, panel in zip(figure.subplots(1, count, squeeze=False)[0], chart.panels):
            if isinstance(panel, Triangle):
                _draw_triangle(figure, axes, panel)
            else:
                _draw_curves(axes, panel)
            axes.set_xlabel(label(panel.x_label, _AXIS_POINTS), parse_math=False)
            axes.set_ylabel(label(panel.y_label, _AXIS_POINTS), parse_math=False)
        panels = [panel for panel in chart.panels if isinstance(panel, Panel)]
        legends = map(_add_legend, figure.axes, panels)
        figure.set_figheight(figure.get_figheight() + max(legends, default=0))
    return figure


def image_bytes(figure: Figure, suffix: str) -> bytes:
    """The figure as a png, pdf or svg file. It holds no date, so it is the same on every run."""
    image = io.BytesIO()  # matplotlib's writers do not all survive a failed write
    undated: Any = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}.get(suffix)
    figure.savefig(image, format=suffix, dpi=300, metadata=undated)
    return image.getvalue()


def save_figure(path: FilePath, figure: Figure) -> None:
    with files.replacing(path) as temporary:
        if temporary.suffix.lower() not in IMAGE_SUFFIXES:
            raise InputError(f"a plot ends in {', '.join(IMAGE_SUFFIXES)}")
        temporary.write_bytes(image_bytes(figure, temporary.suffix.lower()[1:]))


def _draw_curves(axes: Axes, panel: Panel) -> None:
    looks = zip(*map(itertools.cycle, (_COLOURS, _DASHES, _MARKERS)))
    for series in panel.series:
        if series.style == "reference":
            marker = "_" if len(series.x) == 1 else None
            axes.plot(series.x, series.y, ":", color="0.2", marker=marker, markersize=20)
        else:
            _draw_series(axes, series, *next(looks))
    _scale_axis(axes, axes.xaxis, panel.x_axis, axes.dataLim.intervalx)
    _scale_axis(axes, axes.yaxis, panel.y_axis, axes.dataLim.intervaly)
    if panel.y_axis != "log" and axes.dataLim.y0 >= 0:
        top = axes.dataLim.y1 if axes.dataLim.y1 > 0 else 1
        axes.set_ylim(-0.02 * top, 1.05 * top)  # a curve at 0 must not hide behind the axis
    _add_note(axes, panel.note)


def _add_note(axes: Axes, note: str) -> None:
    if note:
        axes.set_title(note, loc="right", fontsize=7, color="0.3", pad=3, parse_math=False)


def _scale_axis(axes: Axes, axis: Any, kind: str, ends: Any) -> None:
    if kind == "count":
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    elif kind == "log" and ends[1] > 0:
        axes.set(**{f"{axis.axis_name}scale": "log"})
        if ends[1] < 20 * ends[0]:  # too few powers of ten to read the axis by
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())


def _draw_series(axes: Axes, series: Series, colour: str, dash: Any, marker: str) -> None:
    steps = series.style == "steps"
    axes.plot(
        series.x,
        series.y,
        color=colour,
        linestyle=dash,
        marker=marker if series.style == "points" else None,
        drawstyle="steps-post" if steps else "default",
        markerfacecolor="none",  # so that equal points show through each other
    )
    if series.band is not None:
        shade: Any = {"color": colour, "alpha": 0.2, "linewidth": 0}
        axes.fill_between(series.x, *series.band, step="post" if steps else None, **shade)


def _legend_columns(widths: list[float]) -> int:
    """The most columns that fit, when they are filled one after the other."""

    def fits(count: int) -> bool:
        widest = sum(column.max() for column in np.array_split(widths, count))
        return widest + (count - 1) * _KEY_POINTS <= _LEGEND_POINTS

    return max(filter(fits, range(1, len(widths) + 1)), default=1)


def _add_legend(axes: Axes, panel: Panel) -> float:
    """Name the curves below the axes, where that hides none. Returns the height that it takes."""
    named = [(line, x.label) for line, x in zip(axes.lines, panel.series) if x.label]
    if len(panel.series) < 2 or not 0 < len(named) <= _MOST_CURVES:
        return 0
    labels = [label(text, _LEGEND_POINTS) for _, text in named]
    columns = _legend_columns([max(map(width, text.split("\n"))) for text in labels])
    below = axes.transAxes + ScaledTranslation(0, -0.36, axes.figure.dpi_scale_trans)
    legend = axes.legend(
        [line for line, _ in named],
        labels,
        loc="upper center",
        bbox_to_anchor=(0.45, 0),
        bbox_transform=below,
        ncols=columns,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return _LINE_INCHES * math.ceil(sum(text.count("\n") + 1 for text in labels) / columns)


def _draw_triangle(figure: Figure, axes: Axes, panel: Triangle) -> None:
    count = len(panel.sizes)
    if not count:
        axes.text(0.5, 0.5, "empty", ha="center")
        axes.set_axis_off()
        return
    sizes = np.array(panel.sizes)
    sizes[np.tril_indices(count, -1)] *= 0.995  # so that a tie takes the colour of its side
    edge = np.arange(count + 1) - 0.5
    fade: Any = np.where(np.tri(count), 1.0, 0.3)
    image = axes.pcolormesh(edge, edge, sizes, cmap=_SIZES, vmin=0, vmax=2, alpha=fade)
    image.set_rasterized(count > 2 * _MOST_NAMES)  # too many cells for a file of shapes
    axes.set(aspect=1, ylim=(edge[-1], edge[0]))
    axes.step(edge, edge, where="post", color="black", linewidth=0.8)
    _add_note(axes, "faded: not constrained" if count > 1 else "")
    figure.set_figheight(_COLUMN_INCHES - 0.3)
    if count <= _MOST_NAMES:
        columns = [label(name, _NAME_POINTS, lines=1) for name in panel.column_names]
        rows = [label(name, _NAME_POINTS, lines=1) for name in panel.row_names]
        axes.set_xticks(range(count), columns, rotation=90, parse_math=False)
        axes.set_yticks(range(count), rows, parse_math=False)
        # The names take their room from one column, and each needs a line of its own.
        if count > _NAMES_IN_A_COLUMN or max(map(width, rows + columns)) > _NAME_POINTS / 2:
            figure.set_size_inches(2 * _COLUMN_INCHES, 5.4)
    bar = figure.colorbar(image, label=panel.size_label, extend="max", ticks=[0, 1, 2], shrink=0.8)
    assert bar.solids
    bar.solids.set(alpha=1, rasterized=False, edgecolor="face")
