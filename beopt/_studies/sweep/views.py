"""A sweep's records as tables and as a chart.

A record's settings are its parameters, its model, and the parameters in that model's name, such
as the m of "separation:m=30".
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError, choice
from beopt._exact.numbers import rational, show
from beopt._learners.curves import BANDS, mean_and_band
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.sections import Numeral, Section, counted, present, rounded

Record = dict[str, Any]

_SYMBOLS = {"eps": "ε", "beta": "β", "zeta": "ζ", "played": "episodes played"}
_TASK_NAMES = {"dim": "BE dimension", "eluder": "eluder dimension", "rank": "Bellman rank"}
_RUN_FIELDS = {"golf": "regret", "olive": "played"}
_SEEDS = "seed", "model seed"
_LOG_RATIO = 30  # values that span this factor get a logarithmic axis


class _Entry(NamedTuple):
    task: str
    settings: dict[str, Any]
    result: Record
    status: str


def _entry(record: Record) -> _Entry:
    settings = dict(record["parameters"])
    name, _, listed = record["model"].partition(":")
    items = [item.partition("=") for item in listed.split(",")]
    if not all(equals for _, equals, _ in items):  # a file, and not a name with parameters
        name, items = record["model"], []
    own = {f"model {key}" if key in settings else key: value for key, _, value in items}
    settings = {"model": name} | own | settings
    return _Entry(record["task"], settings, record["result"] or {}, record["status"])


def _by_task(records: Iterable[Record]) -> dict[str, list[_Entry]]:
    groups = defaultdict(list)
    for entry in map(_entry, records):
        groups[entry.task].append(entry)
    return groups


def _varying(entries: Sequence[_Entry]) -> list[str]:
    names = dict.fromkeys(name for entry in entries for name in entry.settings)
    return [name for name in names if len({str(x.settings.get(name)) for x in entries}) > 1]


def _number(value: Any) -> Fraction | None:
    try:
        return None if isinstance(value, bool) else rational(value)
    except InputError:
        return None


def _heading(name: str) -> str:
    return _SYMBOLS.get(name, name.replace("_", " "))


def _cell(value: Any) -> str:
    if value is None or value == []:
        return "-"
    if isinstance(value, list):
        return ", ".join(map(str, value))
    if isinstance(value, float):
        return rounded(value)
    number = _number(value)
    return str(value) if number is None else Numeral(show(number))


def _assignment(name: str, value: Any) -> str:
    if name == "kind" and value in ("q", "v"):
        return f"{value.upper()}-type"
    return str(value) if name in ("model", "family") else f"{_heading(name)} = {_cell(value)}"


def _assignments(entry: _Entry, names: Iterable[str]) -> list[str]:
    return [
        _assignment(name, value)
        for name in names
        if (value := entry.settings.get(name)) is not None
    ]


def _outcome(entry: _Entry) -> dict[str, str]:
    """The cells of a result, with the two ends of a bracket in one."""
    if entry.status == "failed":
        return {"stop": "failed"}
    cells = {name: _cell(value) for name, value in entry.result.items() if value not in (None, [])}
    if "lower" not in cells:
        return cells
    lower, upper = cells.pop("lower"), cells.pop("upper", "∞")
    return {"value": lower if lower == upper else f"{lower}..{upper}"} | cells


def sweep_tables(records: Iterable[Record]) -> list[Section]:
    """A table for each task. Settings that its rows share are given once, below it."""
    tables = []
    for task, entries in _by_task(records).items():
        varying, outcomes = _varying(entries), list(map(_outcome, entries))
        fields = list(dict.fromkeys(name for outcome in outcomes for name in outcome))
        rows = [
            [*(_cell(x.settings.get(name)) for name in varying), *(own.get(f, "-") for f in fields)]
            for x, own in zip(entries, outcomes)
        ]
        shared = _assignments(entries[0], (x for x in entries[0].settings if x not in varying))
        header = list(map(_heading, [*varying, *fields]))
        tables.append(
            Section(_TASK_NAMES.get(task, task), present(", ".join(shared)), header, rows)
        )
    return tables


def sweep_chart(
    records: Iterable[Record], x: str | None = None, y: str | None = None, band: str = "range"
) -> Chart:
    """Field `y` against setting `x`, with a curve for each choice of the other settings.

    By default `x` is the setting with the most values, and `y` is each task's main answer.
    """
    choice(band, "band", BANDS)
    groups = _by_task(records)
    everything = [entry for entries in groups.values() for entry in entries]
    x = _axis(everything, x)
    if y is not None:
        fields = (f for e in everything for f, v in e.result.items() if _number(v) is not None)
        choice(y, "y", dict.fromkeys(fields))
    by_field: dict[str, list[Any]] = defaultdict(list)
    for task, entries in groups.items():
        field = y or _RUN_FIELDS.get(task, "lower")
        if any(field in e.result and _number(e.settings.get(x)) is not None for e in entries):
            by_field[field] += entries
    if not by_field:
        raise InputError(f"the sweep has no number to draw against {x}")
    panels = [_panel(entries, x, field, band) for field, entries in by_field.items()]
    return Chart(f"The sweep's results against {_heading(x)}", panels)


def _axis(entries: Sequence[_Entry], wanted: str | None) -> str:
    values = defaultdict(set)
    for entry in entries:
        for name, value in entry.settings.items():
            if name != "model" and (number := _number(value)) is not None:
                values[name].add(number)
    if wanted is not None:
        return choice(wanted, "x", values)
    varied = [name for name in values if name not in _SEEDS and len(values[name]) > 1]
    if not varied:
        raise InputError("no numeric setting varies in the sweep, so there is nothing to plot")
    return max(varied, key=lambda name: len(values[name]))


def _panel(entries: Sequence[_Entry], x: str, field: str, band: str) -> Panel:
    tasks = {task: [e for e in entries if e.task == task] for task in {e.task for e in entries}}
    others = {task: _varying(own) for task, own in tasks.items()}
    curves: dict[str, dict[Any, list[_Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        names = [name for name in others[entry.task] if name not in (x, *_SEEDS)]
        task = [_TASK_NAMES.get(entry.task, entry.task)] if len(tasks) > 1 else []
        label = ", ".join(task + _assignments(entry, names)) or "default"
        curves[label][_number(entry.settings.get(x))].append(entry)
    series, left_out, most_seeds = [], 0, 1
    for label, points in curves.items():
        # A point goes whole if one seed lacks it: the mean of the others would be biased.
        kept = {
            place: own
            for place, own in points.items()
            if place is not None and all(_is_usable(entry, field) for entry in own)
        }
        left_out += len(points) - len(kept)
        if kept:
            most_seeds = max(most_seeds, *map(len, kept.values()))
            series.append(_series(label, dict(sorted(kept.items())), field, band))
    notes = present(
        f"mean over seeds; shaded: {BANDS[band]}" if most_seeds > 1 else "",
        "shaded: up to the upper bound" if field == "lower" and _any_open(entries) else "",
        f"left out: {counted(left_out, 'point')} with no full result" if left_out else "",
        "upper bounds are numerical" if field == "lower" and _any_numerical(entries) else "",
    )
    y_label = _heading(field)
    if field == "lower":
        y_label = _TASK_NAMES.get(entries[0].task, entries[0].task) if len(tasks) == 1 else "value"
    places, heights = ([v for curve in series for v in getattr(curve, axis)] for axis in "xy")
    y_axis = _axis_kind(heights) if field != "lower" else _axis_kind(heights, log=False)
    return Panel(_heading(x), y_label, series, _axis_kind(places), y_axis, "\n".join(notes))


def _any_open(entries: Sequence[_Entry]) -> bool:
    return any(entry.result.get("lower") != entry.result.get("upper") for entry in entries)


def _any_numerical(entries: Sequence[_Entry]) -> bool:
    return any(entry.result.get("proof") == "numerical" for entry in entries)


def _is_usable(entry: _Entry, field: str) -> bool:
    """A bracket is true whenever it stopped. A run's total is not that of the whole run."""
    stopped_run = entry.task in _RUN_FIELDS and entry.result.get("stop")
    return _number(entry.result.get(field)) is not None and not stopped_run


def _series(label: str, points: dict[Fraction, list[_Entry]], field: str, band: str) -> Series:
    def spread(entries: list[_Entry], name: str) -> tuple[Any, Any, Any]:
        values = np.array([float(rational(entry.result[name])) for entry in entries])
        mean, edges = mean_and_band(values, band)
        return mean, *(edges or (mean, mean))

    means, lows, highs = zip(*(spread(entries, field) for entries in points.values()))
    if field == "lower":
        highs = tuple(spread(entries, "upper")[2] for entries in points.values())
    edges = None if lows == highs else (lows, highs)
    return Series(list(map(float, points)), means, label, "points", edges)


def _axis_kind(values: Sequence[float], log: bool = True) -> Any:
    if log and values and 0 < _LOG_RATIO * min(values) <= max(values):
        return "log"
    return "count" if all(float(value).is_integer() for value in values) else "linear"
