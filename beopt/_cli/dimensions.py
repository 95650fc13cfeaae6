"""The commands dim, eluder, profile, rank and check."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import beopt
from beopt._cli import common as cli
from beopt._cli.common import Exit
from beopt._errors import choice

Method = Annotated[str, Option(help="auto, search or milp.")]
ByStep = Annotated[bool, Option("--by-step", help="Solve every step in full.")]
Certificate = Annotated[
    Path | None, Option(help="Write the evidence for the lower bound, for beopt check.")
]
Latex = Annotated[Path | None, Option(help="Write the evidence as a LaTeX table.")]
WriteModel = Annotated[Path | None, Option(help="Write the deciding step's MILP as .lp or .mps.")]


def _solve(
    question: Callable[..., Any],
    as_json: bool,
    certificate: Path | None,
    latex: Path | None,
    plot: Path | None,
) -> None:
    cli.check_output(certificate)
    cli.check_output(latex)
    cli.check_plot(plot)
    with cli.live("dimension") as update:
        result = question(progress=lambda lower, upper: update(f"between {lower} and {upper}"))
    if certificate:
        result.save_certificate(certificate)
    if latex:
        from beopt._formats.files import write_text

        write_text(latex, result.to_latex())
    if plot:
        beopt.plot(result, plot)
    closed = all(part.closed for part in (result, *result.steps))
    cli.finish(result, as_json, Exit.DONE if closed else Exit.OPEN)


def dim(
    model: cli.Model,
    eps: cli.Eps = None,
    family: cli.Family = "greedy",
    kind: cli.Kind = "q",
    method: Method = "auto",
    time_limit: cli.TimeLimit = None,
    threads: cli.Threads = None,
    by_step: ByStep = False,
    certificate: Certificate = None,
    latex: Latex = None,
    plot: cli.Plot = None,
    write_model: WriteModel = None,
    horizon: cli.Horizon = None,
    header: cli.Header = None,
    row_labels: cli.RowLabels = None,
    decimal: cli.Decimal = None,
    as_json: cli.Json = False,
) -> None:
    """The BE dimension of a model, or the distributional eluder dimension of a table."""
    subject = cli.table_or_model(
        model, horizon, header=header, row_labels=row_labels, decimal=decimal
    )
    scale, is_table = cli.scale(eps, subject), isinstance(subject, beopt.Table)
    variant = choice(family, "--family", ("greedy", "dirac")), choice(kind, "--kind", ("q", "v"))
    cli.check_output(write_model, ".lp", ".mps")

    def question(**options: Any) -> Any:
        options |= {"method": method, "time_limit": cli.time_left(time_limit), "threads": threads}
        if is_table:
            result = beopt.de_dimension(subject, scale, **options)
        else:
            result = beopt.be_dimension(
                subject.mdp, subject.functions, scale, *variant, by_step=by_step, **options
            )
        if write_model:
            table = (
                subject
                if is_table
                else beopt.bellman_table(subject.mdp, subject.functions, result.step or 0, *variant)
            )
            beopt.write_model(beopt.dimension_model(table, scale), write_model)
        return result

    _solve(question, as_json, certificate, latex, plot)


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
    horizon: cli.Horizon = None,
    header: cli.Header = None,
    row_labels: cli.RowLabels = None,
    decimal: cli.Decimal = None,
    as_json: cli.Json = False,
) -> None:
    """The eluder dimension of a model's class, or of a table of values."""
    subject = cli.table_or_model(
        model, horizon, header=header, row_labels=row_labels, decimal=decimal
    )
    scale = cli.scale(eps, subject)

    def question(**options: Any) -> Any:
        limit = cli.time_left(time_limit)
        return beopt.eluder_dimension(
            subject, scale, method, limit, by_step=by_step, threads=threads, **options
        )

    _solve(question, as_json, certificate, latex, plot)


def profile(
    model: cli.Model,
    eluder: Annotated[
        bool, Option("--eluder", help="Profile the eluder dimension instead.")
    ] = False,
    family: cli.Family = "greedy",
    kind: cli.Kind = "q",
    smallest: Annotated[str | None, Option(help="The least ε of interest.")] = None,
    grid: Annotated[list[str] | None, Option(help="Only these ε, separated by commas.")] = None,
    time_limit: cli.TimeLimit = None,
    threads: cli.Threads = None,
    plot: cli.Plot = None,
    horizon: cli.Horizon = None,
    header: cli.Header = None,
    row_labels: cli.RowLabels = None,
    decimal: cli.Decimal = None,
    as_json: cli.Json = False,
) -> None:
    """The dimension against ε: the exact staircase, or brackets on a grid."""
    subject = cli.table_or_model(
        model, horizon, header=header, row_labels=row_labels, decimal=decimal
    )
    cli.check_plot(plot)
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
            result = beopt.be_profile(subject.mdp, subject.functions, family, kind, **options)
    if plot:
        beopt.plot(result, plot)
    cli.finish(result, as_json, Exit.OPEN if result.stop else Exit.DONE)


def rank(
    model: cli.Model,
    kind: cli.Kind = "q",
    tolerance: Annotated[str, Option(help="Singular values up to this count as 0.")] = "1e-9",
    time_limit: cli.TimeLimit = None,
    horizon: cli.Horizon = None,
    as_json: cli.Json = False,
) -> None:
    """The Bellman rank, with a normaliser ζ."""
    problem = beopt.load(model, horizon=horizon)
    result = beopt.bellman_rank(
        problem.mdp, problem.functions, kind, tolerance, cli.time_left(time_limit)
    )
    cli.finish(result, as_json, Exit.DONE if result.closed else Exit.OPEN)


def check(
    certificate: Annotated[Path, Argument(help="A file written by --certificate.")],
    as_json: cli.Json = False,
) -> None:
    """Recheck a certificate's lower bound from the definition, in fractions."""
    result = beopt.check_certificate(certificate)
    cli.finish(result, as_json, Exit.DONE if result else Exit.FAILED, lambda: vars(result))
