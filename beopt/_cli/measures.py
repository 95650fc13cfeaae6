"""The command measures, and one for each measure that needs no flags beyond its record's."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs, questions
from beopt._cli.groups import Given
from beopt._cli.outputs import Exit, check_outputs, finish
from beopt._model.measures import OPTIONS, Measure


def command_for(measure: Measure) -> Callable[..., None]:
    """`beopt COMMAND MODEL`, which prints the measure."""
    reading_flags = inputs.TABLE_OR_MODEL if measure.of_values else inputs.MODEL

    def command(
        model: cli.Model,
        question: Annotated[Given, questions.measure_flags(measure.name)],
        reading: Annotated[Given, reading_flags],
        time_limit: cli.TimeLimit = None,
        latex: cli.Latex = None,
        as_json: cli.Json = False,
    ) -> None:
        from beopt._measures.compute import compute

        check_outputs([model], {"--latex": latex})
        load = inputs.table_or_model if measure.of_values else beopt.load
        subject = load(model, **reading)
        options = questions.arguments(measure, question, subject)
        with cli.live(measure.title):
            result = compute(measure, subject, **options, time_limit=cli.time_left(time_limit))
        code = Exit.DONE if result.closed else Exit.OPEN
        finish(result, as_json, code, saves=[cli.latex_save(latex, result)])

    return command


def measures(
    model: cli.Model,
    reading: inputs.ModelReading,
    eps: cli.Eps = None,
    rounds: Annotated[int, Option(help=OPTIONS["rounds"].help)] = 10,
    time_limit: Annotated[float, Option(help="Seconds for each measure.")] = 15,
    threads: cli.Threads = None,
    latex: cli.Latex = None,
    as_json: cli.Json = False,
) -> None:
    """The dimensions, the star number, the rank, coverability and the SEC, in one table."""
    check_outputs([model], {"--latex": latex})
    problem = beopt.load(model, **reading)
    with cli.live("measures") as update:
        table = beopt.measures(
            problem.mdp,
            problem.functions,
            cli.scale(eps, problem, cli.DEFAULT_EPS),
            rounds=rounds,
            name=problem.name or Path(model).name,
            time_limit=time_limit,
            threads=threads,
            progress=update,
        )
    code = Exit.DONE if table.closed else Exit.OPEN
    finish(table, as_json, code, saves=[cli.latex_save(latex, table)])
