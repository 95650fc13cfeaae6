"""A figure as data. It names no colour, font or size: those belong to the renderer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Style = Literal["line", "steps", "points", "reference"]


@dataclass(frozen=True)
class Series:
    """One curve. `band` holds its lower and upper edges: a bracket, or a spread over seeds.

    With "steps", each value holds up to the next x. A "reference" is a bound or a threshold.
    """

    x: Any
    y: Any
    label: str = ""
    style: Style = "line"
    band: tuple[Any, Any] | None = None


@dataclass(frozen=True)
class Panel:
    """Curves on one pair of axes. A "count" axis has whole ticks. `note` explains the bands."""

    x_label: str
    y_label: str
    series: Sequence[Series]
    x_axis: Literal["linear", "log", "count"] = "linear"
    y_axis: Literal["linear", "log", "count"] = "linear"
    note: str = ""


@dataclass(frozen=True)
class Triangle:
    """A square table whose lower triangle matters, coloured by whether each size is above 1."""

    x_label: str
    y_label: str
    size_label: str
    sizes: Any
    column_names: Sequence[str]
    row_names: Sequence[str]


@dataclass(frozen=True)
class Chart:
    """Panels side by side, and what to tell a reader who cannot see them."""

    description: str
    panels: Sequence[Panel | Triangle]
