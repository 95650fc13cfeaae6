"""What each result says, in a form that both text and HTML can show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

from beopt._exact.numbers import show
from beopt._measures.dimension.profile import Profile
from beopt._measures.dimension.result import Bracket, DimensionResult
from beopt._sequences.sequence import prefix_load

_NAMES = {
    "de": "distributional eluder dimension",
    "eluder": "eluder dimension",
    "be": "BE dimension",
}
_MOST_ROWS = 40


@dataclass
class Section:
    """`key` tells the HTML page which figure belongs here."""

    title: str
    lines: list[str] = field(default_factory=list)
    header: Sequence[str] = ()
    rows: list[Sequence[str]] = field(default_factory=list)
    key: str = ""


@singledispatch
def sections(result: Any) -> list[Section]:
    import beopt._render.other_sections  # noqa: F401  # only now, so that `beopt dim` starts fast

    return sections.dispatch(type(result))(result)


def shortened(rows: list[Sequence[str]]) -> list[Sequence[str]]:
    if len(rows) <= _MOST_ROWS:
        return rows
    gap = [f"… {len(rows) - _MOST_ROWS + 10} more", *[""] * (len(rows[0]) - 1)]
    return [*rows[: _MOST_ROWS - 20], gap, *rows[-10:]]


def bracket(result: Bracket) -> str:
    return str(result.lower) if result.closed else f"{result.lower}..{result.upper}"


def stated(result: Bracket) -> str:
    if result.closed:
        return str(result.lower)
    return f"between {result.lower} and {result.upper}, still open ({result.stop})"


def question_name(result: DimensionResult | Profile) -> str:
    variant = f" ({result.family}, {result.kind.upper()}-type)" if result.kind else ""
    return _NAMES[result.question] + variant


def _how_read(result: DimensionResult | Profile) -> list[str]:
    return [f"read: {result.read}"] if result.read else []


@sections.register
def _(result: DimensionResult) -> list[Section]:
    lines = [f"upper bound: {result.proof}, by {result.upper_source}"]
    lines += _how_read(result)
    if result.steps:
        lines.append("by step: " + " ".join(map(bracket, result.steps)))
    if result.lower:
        where = "" if result.step is None else f" at step {result.step}"
        lines.append(f"lower bound: this sequence{where}, with ε′² = {show(result.scale_squared)}")
    rows: list[Sequence[str]] = [
        (str(i), element, witness, show(row[i]), show(prefix_load(row, i)))
        for i, (element, witness, row) in enumerate(
            zip(result.sequence_labels, result.witness_labels, result.evidence)
        )
    ]
    title = f"{question_name(result)} at ε = {show(result.eps)}: {stated(result)}"
    header = "#", "element", "witness", "its value", "Σ earlier²"
    return [Section(title, lines, header, shortened(rows), "evidence")]


@sections.register
def _(result: Profile) -> list[Section]:
    note = "Each value holds from its ε up to the next." if result.exact else "Brackets at these ε."
    lines = [note + (f" Still open ({result.stop})." if result.stop else "")]
    lines += _how_read(result)
    rows: list[Sequence[str]] = [(show(p.eps), bracket(p), p.proof) for p in result.points]
    header = "ε", "dimension", "upper bound"
    return [Section(f"{question_name(result)} against ε", lines, header, rows, "profile")]
