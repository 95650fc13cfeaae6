"""Options, input and progress that the commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from beopt._cli.outputs import Save
from beopt._errors import InputError, brief
from beopt._render.progress import live as live
from beopt._runtime import budget

_clock = {"started": budget.clock()}


DEFAULT_EPS = "1/10"  # for the commands that survey a model which suggests no scale

Model = Annotated[
    str,
    Argument(
        metavar="MODEL",
        help="A model file, a transition list, a built-in name such as separation:m=30, "
        "or a Gymnasium id.",
    ),
]
Eps = Annotated[str | None, Option(help="The scale, such as 0.1 or 1/3. Default: the model's own.")]
Kind = Annotated[str, Option(help="The type: q or v.")]
TimeLimit = Annotated[
    float | None, Option(help="Seconds, after which the bracket reached is given.")
]
EachLimit = Annotated[float, Option(help="Seconds for each dimension and each run.")]
Threads = Annotated[int | None, Option(help="Cores for the search. Default: all, up to 8.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Delta = Annotated[str, Option(help="The probability with which a guarantee may fail.")]
Beta = Annotated[
    str | None, Option(help="GOLF's width: a number, default, tight, paper or calibrated.")
]
Plot = Annotated[Path | None, Option(help="Draw the result in a .png, .pdf or .svg file.")]
Latex = Annotated[Path | None, Option(help="Write the result as LaTeX tables.")]
Seeds = Annotated[
    list[str] | None, Option("--seed", "--seeds", help="Seeds, such as 3, or 0,1,2, or 0-9.")
]
Rescale = Annotated[
    bool, Option("--rescale", help="First map returns and functions into [0, 1], and ε with them.")
]


def number(text: str | None) -> Any:
    """Digits on the command line are read as they are in a file."""
    from beopt._exact.numbers import written_number

    return None if text is None else written_number(text)


def value(text: str) -> Any:
    """A flag's text as a whole number, as another number, or as the word that it is."""
    return int(text) if text.isascii() and text.isdigit() and len(text) < 20 else number(text)


def scale(eps: str | None, subject: Any, fallback: str | None = None) -> Any:
    from beopt._exact.numbers import positive

    chosen = number(eps) if eps is not None else getattr(subject, "eps", None) or fallback
    if chosen is None:
        raise InputError("--eps is needed, since the input suggests no scale")
    return positive(chosen, "--eps")


def given(**options: Any) -> dict[str, Any]:
    """The options that were set, so that the others keep the defaults of the Python call."""
    return {name: value for name, value in options.items() if value is not None}


def latex_save(path: Path | None, result: Any) -> Save:
    """For `finish`."""
    from beopt._formats.files import write_text

    return path, lambda target: write_text(target, result.to_latex())


def start_clock() -> None:
    _clock["started"] = budget.clock()


def time_left(limit: float | None) -> float | None:
    """A command's time limit covers reading its input too."""
    return (
        limit
        if limit is None or not limit > 0
        else max(0.0, limit - (budget.clock() - _clock["started"]))
    )


def split(values: Iterable[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",")]


def seed_list(values: Iterable[str] | None) -> list[int]:
    """Seeds such as 3, or 0,1,2, or the range 0-9."""
    seeds: list[int] = []
    for part in split(values):
        first, dash, last = part.partition("-")
        ends = [first, last if dash else first]
        if not all(end.isascii() and end.isdigit() and len(end) < 20 for end in ends):
            raise InputError(f"--seed: expected a number or a range such as 0-9, got {brief(part)}")
        if not 0 <= int(ends[1]) - int(ends[0]) < 1_000_000:
            raise InputError(f"--seed: the range {part} must rise, by less than a million")
        seeds += range(int(ends[0]), int(ends[1]) + 1)
    return seeds
