"""The commands verify and assumptions."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.outputs import Exit, finish, say
from beopt._errors import choice

Seed = Annotated[int, Option(help="The seed of the runs.")]


def arguments_of(problem: Any, eps: str | None, rescale: bool) -> tuple[Any, Any, Any]:
    scale = cli.scale(eps, problem, cli.DEFAULT_EPS)
    if not rescale:
        return problem.mdp, problem.functions, scale
    mdp, functions, factor = beopt.rescale(problem.mdp, problem.functions)
    say(f"Rewards, functions and ε are scaled by {float(factor):.6g}.")
    return mdp, functions, scale * factor


def _models_in(source: str) -> list[str]:
    from beopt._formats.models import SUFFIXES

    if not Path(source).is_dir():
        return [source]
    found = sorted(str(path) for path in Path(source).rglob("*") if path.suffix.lower() in SUFFIXES)
    if not found:
        raise beopt.InputError(f"{source}: the folder holds no model file")
    return found


def _check_run(
    problem: Any, runs: bool, kind: str, episodes: int, beta: Any, delta: str, seed: int
) -> None:
    """Refuse now what a run would refuse only after the known answers have been solved."""
    from beopt._learners.parameters import check_golf_options
    from beopt._model.measures import KINDS
    from beopt._model.problem import check_problem

    choice(kind, "--kind", KINDS)
    check_golf_options(problem.mdp.shape[0] if runs else 1, episodes, beta, delta, seed)
    if runs:
        check_problem(problem.mdp, problem.functions, kind)


def verify(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Models, or folders of them.")],
    reading: inputs.ModelReading,
    bounds: Annotated[
        bool | None,
        Option(help="Check the bounds too. Default: yes, but not in a folder.", show_default=False),
    ] = None,
    prove: Annotated[
        bool, Option("--prove", help="Also write and check a proof of each known dimension.")
    ] = False,
    only: Annotated[
        list[str] | None, Option(help="Make only these checks of bounds, separated by commas.")
    ] = None,
    eps: cli.Eps = None,
    kind: cli.Kind = "q",
    episodes: Annotated[int, Option(help="The length of the GOLF run.")] = 100,
    beta: cli.Beta = None,
    delta: cli.Delta = "0.01",
    seed: Seed = 0,
    rescale: cli.Rescale = False,
    time_limit: cli.EachLimit = 30,
    threads: cli.Threads = None,
    as_json: cli.Json = False,
) -> None:
    """Recheck known answers, and check the theory's bounds."""
    from beopt._render.text import printable
    from beopt._theory.verify import checked_names

    chosen = checked_names(cli.split(only), "--only") if only else None
    if chosen:
        inputs.refuse("a run without bounds", only=True if bounds is False else None)
        bounds = True
    sources = {
        model: model == source if bounds is None else bounds
        for source in models
        for model in _models_in(source)
    }
    problems = {model: beopt.load(model, **reading) for model in sources}
    limits: dict[str, Any] = {"time_limit": time_limit, "threads": threads}
    options: dict[str, Any] = {"kind": kind, "episodes": episodes, "beta": cli.number(beta)}
    options |= {"delta": delta, "seed": seed}
    questions = {}
    for model, problem in problems.items():
        _check_run(problem, sources[model], **options)
        questions[model] = arguments_of(problem, eps, rescale and sources[model])
    results: dict[str, Any] = {}
    with cli.live("verify") as update:
        for model, problem in problems.items():
            update(printable(model), len(results), len(problems))
            results[model] = known = beopt.verify_known(problem, prove=prove, **limits)
            if sources[model] and known.stop != beopt.Stop.INTERRUPTED:
                mdp, functions, scale = questions[model]
                checked = beopt.verify_bounds(
                    mdp, functions, scale, only=chosen, **options, **limits
                )
                results[model] = replace(
                    checked, checks=known.checks + checked.checks, stop=checked.stop or known.stop
                )
            if results[model].stop == beopt.Stop.INTERRUPTED:
                break
    violated, undecided = (
        sum(len(getattr(r, name)) for r in results.values()) for name in ("violated", "undecided")
    )
    text = "\n\n".join(f"== {printable(model)}\n{result}" for model, result in results.items())
    text += (
        f"\n\n{len(results)} of {len(problems)} models: {violated} violated, {undecided} undecided"
    )

    def fields() -> dict[str, Any]:
        totals = {"violated": violated, "undecided": undecided}
        if list(results) == models[:1] and len(models) == 1:
            return totals | results[models[0]].to_dict()
        return totals | {"models": {model: result.to_dict() for model, result in results.items()}}

    left_open = undecided or len(results) < len(problems)
    finish(
        text, as_json, Exit.FAILED if violated else Exit.OPEN if left_open else Exit.DONE, fields
    )


def assumptions(
    model: cli.Model,
    reading: inputs.ModelReading,
    tolerance: Annotated[str | None, Option(help="Distances up to this count as 0.")] = None,
    time_limit: cli.TimeLimit = None,
    as_json: cli.Json = False,
) -> None:
    """Realizability and completeness, and by how much each fails."""
    problem = beopt.load(model, **reading)
    options = cli.given(tolerance=tolerance, time_limit=cli.time_left(time_limit))
    result = beopt.assumptions(problem.mdp, problem.functions, **options)
    finish(
        result, as_json, Exit.OPEN if None in (result.realizable, result.complete) else Exit.DONE
    )
