"""The commands dim, eluder, profile, rank and check."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.outputs import Exit, Save, check_outputs, finish
from beopt._errors import choice

Family = Annotated[
    str | None, Option(help="A model's distributions: greedy (the default) or dirac.")
]
Kind = Annotated[str | None, Option(help="A model's type: q (the default) or v.")]
Method = Annotated[str, Option(help="auto, search or milp.")]
ByStep = Annotated[bool, Option("--by-step", help="Solve every step in full.")]
Certificate = Annotated[
    Path | None, Option(help="Write the evidence for the lower bound, for beopt check.")
]
Latex = Annotated[Path | None, Option(help="Write the evidence as a LaTeX table.")]
WriteModel = Annotated[Path | None, Option(help="Write the deciding step's MILP as .lp or .mps.")]


def _variant(subject: Any, family: str | None, kind: str | None) -> tuple[str, str]:
    from beopt._model.problem import FAMILIES, KINDS

    _refuse_for_table(subject, family=family, kind=kind)
    return (
        choice("greedy" if family is None else family, "--family", FAMILIES),
        choice("q" if kind is None else kind, "--kind", KINDS),
    )


def _refuse_for_table(subject: Any, **options: Any) -> None:
    if isinstance(subject, beopt.Table):
        inputs.refuse("a table of functions, only to a model", **options)


def _solve(question: Callable[..., Any]) -> Any:
    with cli.live("dimension") as update:
        return question(progress=lambda lower, upper: update(f"between {lower} and {upper}"))


def _finish(
    result: Any,
    as_json: bool,
    certificate: Path | None,
    latex: Path | None,
    plot: Path | None,
    *more: Save,
) -> None:
    from beopt._formats.files import write_text

    saves: list[Save] = [
        (certificate, result.save_certificate),
        (latex, lambda path: write_text(path, result.to_latex())),
        (plot, lambda path: beopt.plot(result, path)),
    ]
    closed = all(part.closed for part in (result, *result.steps))
    finish(result, as_json, Exit.DONE if closed else Exit.OPEN, saves=[*saves, *more])


def _program(subject: Any, scale: Any, variant: tuple[str, str]) -> Callable[[int], Any]:
    """The MILP of a step. What can be refused without knowing the step is refused at once."""
    if isinstance(subject, beopt.Table):
        program = beopt.dimension_model(subject, scale)
        return lambda step: program
    if not isinstance(subject.functions, beopt.FiniteClass | beopt.ProductClass):
        raise beopt.InputError(
            f"--write-model: a {subject.functions.kind} class has no finite table of witnesses"
        )
    table = partial(beopt.bellman_table, subject.mdp, subject.functions)
    return lambda step: beopt.dimension_model(table(step, *variant), scale)


def dim(
    model: cli.Model,
    eps: cli.Eps = None,
    family: Family = None,
    kind: Kind = None,
    method: Method = "auto",
    time_limit: cli.TimeLimit = None,
    threads: cli.Threads = None,
    by_step: ByStep = False,
    certificate: Certificate = None,
    latex: Latex = None,
    plot: cli.Plot = None,
    write_model: WriteModel = None,
    horizon: inputs.Horizon = None,
    start: inputs.Start = None,
    unavailable: inputs.Unavailable = None,
    decimal: inputs.Decimal = None,
    header: inputs.Header = None,
    row_labels: inputs.RowLabels = None,
    comments: inputs.Comments = None,
    as_json: cli.Json = False,
) -> None:
    """The BE dimension of a model, or the distributional eluder dimension of a table."""
    evidence = {"--certificate": certificate, "--latex": latex, "--plot": plot}
    check_outputs([model], evidence | {"--write-model": write_model})
    reading = inputs.model_options(horizon, start, unavailable, decimal)
    subject = inputs.table_or_model(
        model, reading, header=header, row_labels=row_labels, comments=comments
    )
    _refuse_for_table(subject, by_step=by_step or None)
    scale, variant = cli.scale(eps, subject), _variant(subject, family, kind)
    if write_model:
        program = _program(subject, scale, variant)

    def question(**options: Any) -> Any:
        options |= {"method": method, "time_limit": cli.time_left(time_limit), "threads": threads}
        if isinstance(subject, beopt.Table):
            return beopt.de_dimension(subject, scale, **options)
        return beopt.be_dimension(
            subject.mdp, subject.functions, scale, *variant, by_step=by_step, **options
        )

    result = _solve(question)
    export: Save = write_model, lambda path: beopt.write_model(program(result.step or 0), path)
    _finish(result, as_json, certificate, latex, plot, export)


def eluder(
    model: cli.Model,
    eps: cli.Eps = None,
    method: Method = "auto",
    time_limit: cli.TimeLimit = None,
    threads: cli.Threads = None,
    by_step: ByStep = False,
    certificate: Certificate = None,
    latex: Latex = None,
    plot: cli.Plot = None,
    horizon: inputs.Horizon = None,
    start: inputs.Start = None,
    unavailable: inputs.Unavailable = None,
    decimal: inputs.Decimal = None,
    header: inputs.Header = None,
    row_labels: inputs.RowLabels = None,
    comments: inputs.Comments = None,
    as_json: cli.Json = False,
) -> None:
    """The eluder dimension of a model's class, or of a table of values."""
    check_outputs([model], {"--certificate": certificate, "--latex": latex, "--plot": plot})
    reading = inputs.model_options(horizon, start, unavailable, decimal)
    subject = inputs.table_or_model(
        model, reading, header=header, row_labels=row_labels, comments=comments
    )
    _refuse_for_table(subject, by_step=by_step or None)
    scale = cli.scale(eps, subject)

    def question(**options: Any) -> Any:
        limit = cli.time_left(time_limit)
        return beopt.eluder_dimension(
            subject, scale, method, limit, by_step=by_step, threads=threads, **options
        )

    _finish(_solve(question), as_json, certificate, latex, plot)


def profile(
    model: cli.Model,
    eluder: Annotated[
        bool, Option("--eluder", help="Profile the eluder dimension instead.")
    ] = False,
    family: Family = None,
    kind: Kind = None,
    smallest: Annotated[str | None, Option(help="The least ε of interest.")] = None,
    grid: Annotated[list[str] | None, Option(help="Only these ε, separated by commas.")] = None,
    time_limit: cli.TimeLimit = None,
    threads: cli.Threads = None,
    plot: cli.Plot = None,
    horizon: inputs.Horizon = None,
    start: inputs.Start = None,
    unavailable: inputs.Unavailable = None,
    decimal: inputs.Decimal = None,
    header: inputs.Header = None,
    row_labels: inputs.RowLabels = None,
    comments: inputs.Comments = None,
    as_json: cli.Json = False,
) -> None:
    """The dimension against ε: the exact staircase, or brackets on a grid."""
    check_outputs([model], {"--plot": plot})
    if eluder:
        inputs.refuse("the eluder dimension", family=family, kind=kind)
    reading = inputs.model_options(horizon, start, unavailable, decimal)
    subject = inputs.table_or_model(
        model, reading, header=header, row_labels=row_labels, comments=comments
    )
    variant = _variant(subject, family, kind)
    options: dict[str, Any] = {"smallest": cli.number(smallest), "threads": threads}
    options |= {
        "grid": list(map(cli.number, cli.split(grid))) or None,
        "time_limit": cli.time_left(time_limit),
    }
    with cli.live("profile"):
        if eluder:
            result = beopt.eluder_profile(subject, **options)
        elif isinstance(subject, beopt.Table):
            result = beopt.de_profile(subject, **options)
        else:
            result = beopt.be_profile(subject.mdp, subject.functions, *variant, **options)
    code = Exit.OPEN if result.stop else Exit.DONE
    finish(result, as_json, code, saves=[(plot, lambda path: beopt.plot(result, path))])


def rank(
    model: cli.Model,
    kind: cli.Kind = "q",
    tolerance: Annotated[str | None, Option(help="Singular values up to this count as 0.")] = None,
    time_limit: cli.TimeLimit = None,
    horizon: inputs.Horizon = None,
    start: inputs.Start = None,
    unavailable: inputs.Unavailable = None,
    decimal: inputs.Decimal = None,
    as_json: cli.Json = False,
) -> None:
    """The Bellman rank, with a normaliser ζ."""
    problem = beopt.load(model, **inputs.model_options(horizon, start, unavailable, decimal))
    options = cli.given(tolerance=tolerance, time_limit=cli.time_left(time_limit))
    result = beopt.bellman_rank(problem.mdp, problem.functions, kind, **options)
    finish(result, as_json, Exit.DONE if result.closed else Exit.OPEN)


def check(
    certificate: Annotated[Path, Argument(help="A file written by --certificate.")],
    as_json: cli.Json = False,
) -> None:
    """Recheck a certificate's lower bound from the definition, in fractions."""
    result = beopt.check_certificate(certificate)
    finish(result, as_json, Exit.DONE if result else Exit.FAILED, lambda: vars(result))
