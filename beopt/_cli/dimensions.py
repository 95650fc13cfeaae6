"""The commands dim, eluder and profile."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs, questions
from beopt._cli.groups import Given, Group, flag
from beopt._cli.outputs import Exit, Save, check_outputs, finish
from beopt._model.measures import MEASURES, OPTIONS

_BE, _ELUDER = MEASURES["be"], MEASURES["eluder"]
_PROFILE_OPTIONS = [
    name for name in OPTIONS if name != "eps" and name in _BE.options + _ELUDER.options
]

# The files that `dim` and `eluder` can write. `_check_evidence` and `_finish` serve them.
_EVIDENCE = Group(
    certificate=flag(Path, "Write the evidence for the lower bound, for beopt check."),
    prove=flag(bool, "Prove the upper bound in the certificate too.", "--prove"),
    latex=flag(Path, "Write the evidence as a LaTeX table."),
    plot=cli.Plot,
)
Evidence = Annotated[Given, _EVIDENCE]


def _check_evidence(model: str, evidence: Given, more: dict[str, Path | None]) -> None:
    if "prove" in evidence and "certificate" not in evidence:
        raise beopt.InputError("--prove needs --certificate FILE, to write the proof to")
    paths = {f"--{name}": path for name, path in evidence.items() if isinstance(path, Path)}
    check_outputs([model], paths | more)


def _finish(
    result: Any, as_json: bool, evidence: Given, time_limit: float | None, *more: Save
) -> None:
    certify = result.save_certificate
    if "prove" in evidence:
        result, certify = _proven(result, evidence["certificate"], time_limit)
    saves: list[Save] = [
        (evidence.get("certificate"), certify),
        cli.latex_save(evidence.get("latex"), result),
        (evidence.get("plot"), lambda path: beopt.plot(result, path)),
    ]
    closed = all(part.closed for part in (result, *result.steps))
    closed = closed and ("prove" not in evidence or result.proven_upper == result.upper)
    finish(result, as_json, Exit.DONE if closed else Exit.OPEN, saves=[*saves, *more])


def _proven(result: Any, path: Path, time_limit: float | None) -> tuple[Any, Callable[..., None]]:
    """The result as its certificate proves it, and a save that reports a failure to write that.

    `finish` prints the result before it reports such a failure.
    """
    left = 0 if result.stop == beopt.Stop.INTERRUPTED else cli.time_left(time_limit)
    try:
        with cli.live("proof"):
            return result.save_certificate(path, upper=True, time_limit=left), lambda path: None
    except beopt.InputError as error:
        failure = error

    def report(path: Path) -> None:
        raise failure

    return result, report


def _solve(
    dimension: Callable[..., Any], options: Given, evidence: Given, time_limit: float | None
) -> Any:
    if time_limit is not None and time_limit > 0 and "prove" in evidence:
        time_limit /= 2  # the rest is for the proof
    with cli.live("dimension") as update:
        return dimension(
            **options,
            time_limit=cli.time_left(time_limit),
            progress=lambda lower, upper: update(f"between {lower} and {upper}"),
        )


def _program(subject: Any, options: Given) -> Callable[[int], Any]:
    """The MILP of a step. What can be refused without knowing the step is refused at once."""
    from beopt._model.classes.listed import Listed
    from beopt._model.classes.structure import structure

    rule = {name: options[name] for name in ("eps", "norm", "scale") if name in options}
    if isinstance(subject, beopt.Table):
        program = beopt.dimension_model(subject, **rule)
        return lambda step: program
    if not isinstance(structure(subject.functions), Listed):
        raise beopt.InputError(
            f"--write-model: a {subject.functions.kind} class has no finite table of witnesses"
        )
    variant = {name: options[name] for name in ("family", "kind") if name in options}

    @cache
    def program_of(step: int) -> Any:
        table = beopt.bellman_table(subject.mdp, subject.functions, step, **variant)
        return beopt.dimension_model(table, **rule)

    for step in range(1, subject.mdp.shape[0]):
        with suppress(beopt.InputError):
            program_of(step)
            return program_of
    program_of(0)  # if this is refused too, so is the deciding step
    return program_of


def dim(
    model: cli.Model,
    question: Annotated[Given, questions.measure_flags("be")],
    evidence: Evidence,
    reading: inputs.Reading,
    write_model: Annotated[
        Path | None, Option(help="Write the deciding step's MILP as .lp or .mps.")
    ] = None,
    time_limit: cli.TimeLimit = None,
    as_json: cli.Json = False,
) -> None:
    _check_evidence(model, evidence, {"--write-model": write_model})
    subject = inputs.table_or_model(model, **reading)
    options = questions.arguments(_BE, question, subject)
    if write_model:
        program = _program(subject, options)
    if isinstance(subject, beopt.Table):
        dimension = partial(beopt.de_dimension, subject)
    else:
        dimension = partial(beopt.be_dimension, subject.mdp, subject.functions)
    result = _solve(dimension, options, evidence, time_limit)
    export: Save = write_model, lambda path: beopt.write_model(program(result.step or 0), path)
    _finish(result, as_json, evidence, time_limit, export)


def eluder(
    model: cli.Model,
    question: Annotated[Given, questions.measure_flags("eluder")],
    evidence: Evidence,
    reading: inputs.Reading,
    time_limit: cli.TimeLimit = None,
    as_json: cli.Json = False,
) -> None:
    _check_evidence(model, evidence, {})
    subject = inputs.table_or_model(model, **reading)
    options = questions.arguments(_ELUDER, question, subject)
    result = _solve(partial(beopt.eluder_dimension, subject), options, evidence, time_limit)
    _finish(result, as_json, evidence, time_limit)


def profile(
    model: cli.Model,
    question: Annotated[Given, questions.option_flags(_PROFILE_OPTIONS)],
    reading: inputs.Reading,
    eluder: Annotated[
        bool, Option("--eluder", help="Profile the eluder dimension instead.")
    ] = False,
    smallest: Annotated[str | None, Option(help="The least ε of interest.")] = None,
    grid: Annotated[list[str] | None, Option(help="Only these ε, separated by commas.")] = None,
    time_limit: cli.TimeLimit = None,
    threads: cli.Threads = None,
    plot: cli.Plot = None,
    latex: cli.Latex = None,
    as_json: cli.Json = False,
) -> None:
    """The dimension against ε: the exact staircase, or brackets on a grid."""
    check_outputs([model], {"--plot": plot, "--latex": latex})
    measure = _ELUDER if eluder else _BE
    foreign = {name: text for name, text in question.items() if name not in measure.options}
    inputs.refuse(f"the {measure.title}", **foreign)
    subject = inputs.table_or_model(model, **reading)
    options: dict[str, Any] = questions.checked(question, subject) | {
        "smallest": cli.number(smallest),
        "grid": list(map(cli.number, cli.split(grid))) or None,
        "threads": threads,
        "time_limit": cli.time_left(time_limit),
    }
    with cli.live("profile"):
        if eluder:
            result = beopt.eluder_profile(subject, **options)
        elif isinstance(subject, beopt.Table):
            result = beopt.de_profile(subject, **options)
        else:
            result = beopt.be_profile(subject.mdp, subject.functions, **options)
    code = Exit.OPEN if result.stop else Exit.DONE
    finish(
        result,
        as_json,
        code,
        saves=[(plot, lambda path: beopt.plot(result, path)), cli.latex_save(latex, result)],
    )
