"""The commands report and compare."""

from pathlib import Path
from typing import Annotated

from typer import Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.outputs import Exit, check_outputs, finish
from beopt._cli.theory import Seed, arguments_of
from beopt._errors import choice


def report(
    model: cli.Model,
    reading: inputs.ModelReading,
    html: Annotated[Path | None, Option(help="Also write one self-contained page.")] = None,
    latex: cli.Latex = None,
    details: Annotated[
        bool, Option("--details", help="Also print each check's statement, and the paper's rates.")
    ] = False,
    eps: cli.Eps = None,
    episodes: Annotated[
        int | None, Option(help="Default: 20,000 for a listed class, else 200.")
    ] = None,
    beta: cli.Beta = None,
    delta: cli.Delta = "0.01",
    seed: Seed = 0,
    rescale: cli.Rescale = False,
    budget: Annotated[float, Option(help="Seconds for the whole report.")] = 60,
    time_limit: cli.EachLimit = 15,
    threads: cli.Threads = None,
    as_json: cli.Json = False,
) -> None:
    """Assumptions, dimensions, the rank, both learners and the bounds."""
    check_outputs([model], {"--html": html, "--latex": latex})
    problem = beopt.load(model, **reading)
    with cli.live("report") as update:
        result = beopt.report(
            *arguments_of(problem, eps, rescale),
            name=problem.name or Path(model).name,
            episodes=episodes,
            beta=cli.number(beta),
            delta=delta,
            seed=seed,
            profile=html is not None or latex is not None,
            budget=cli.time_left(budget),
            time_limit=time_limit,
            threads=threads,
            progress=update,
        )
    code = (
        Exit.FAILED if result.verification.violated else Exit.DONE if result.closed else Exit.OPEN
    )
    saves = [(html, result.save_html), cli.latex_save(latex, result)]
    finish(result.details() if details else result, as_json, code, result.to_dict, saves)


def compare(
    model: cli.Model,
    reading: inputs.ModelReading,
    learners: Annotated[
        list[str] | None,
        Option(
            "--learner",
            help="golf, olive, ucbvi, lsvi-ucb or epsilon-greedy, with any options, as in "
            "golf:beta=calibrated or ucbvi:bonus=0.1. Repeat it for each learner. "
            "Default: golf, ucbvi and epsilon-greedy.",
        ),
    ] = None,
    episodes: Annotated[int, Option(help="The length of each run.")] = 1_000,
    seeds: cli.Seeds = None,
    beta: cli.Beta = None,
    eps: Annotated[str | None, Option(help="OLIVE's accuracy. Default: the model's own.")] = None,
    delta: cli.Delta = "0.01",
    time_limit: Annotated[float | None, Option(help="Seconds for each run.")] = None,
    plot: cli.Plot = None,
    band: Annotated[
        str, Option(help="The plot's spread over seeds: range, stderr or std.")
    ] = "range",
    latex: cli.Latex = None,
    as_json: cli.Json = False,
) -> None:
    """Run several learners over the same seeds, 0-4 by default, and compare their regret."""
    from beopt._learners.curves import BANDS

    choice(band, "--band", BANDS)
    check_outputs([model], {"--plot": plot, "--latex": latex})
    problem = beopt.load(model, **reading)
    with cli.live("compare") as update:
        result = beopt.compare(
            problem.mdp,
            problem.functions,
            **cli.given(learners=learners or None, seeds=cli.seed_list(seeds) or None),
            episodes=episodes,
            beta=cli.number(beta),
            eps=problem.eps if eps is None else cli.scale(eps, problem),
            delta=delta,
            time_limit=time_limit,
            progress=update,
        )
    saves = [
        (plot, lambda path: beopt.plot(result, path, band=band)),
        cli.latex_save(latex, result),
    ]
    finish(result, as_json, Exit.OPEN if result.stop else Exit.DONE, saves=saves)


def sample_complexity(
    model: cli.Model,
    reading: inputs.ModelReading,
    eps: cli.Eps = None,
    episodes: Annotated[int, Option(help="The length of each run of GOLF.")] = 2_000,
    seeds: cli.Seeds = None,
    calibrated: Annotated[
        bool,
        Option("--calibrated/--guaranteed", help="Take the constants from pilots, or from proofs."),
    ] = True,
    delta: cli.Delta = "0.01",
    time_limit: Annotated[float | None, Option(help="Seconds for each run.")] = None,
    plot: cli.Plot = None,
    latex: cli.Latex = None,
    as_json: cli.Json = False,
) -> None:
    """Count the episodes that GOLF and OLIVE need for an ε-optimal policy, on the same terms."""
    check_outputs([model], {"--plot": plot, "--latex": latex})
    problem = beopt.load(model, **reading)
    with cli.live("sample complexity") as update:
        result = beopt.sample_complexity(
            problem.mdp,
            problem.functions,
            cli.scale(eps, problem),
            episodes,
            **cli.given(seeds=cli.seed_list(seeds) or None),
            calibrated=calibrated,
            delta=delta,
            time_limit=time_limit,
            progress=update,
        )
    saves = [(plot, lambda path: beopt.plot(result, path)), cli.latex_save(latex, result)]
    finish(result, as_json, Exit.OPEN if result.stop else Exit.DONE, saves=saves)
