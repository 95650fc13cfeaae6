"""A command for each measure that needs no flags beyond those of its record."""

from collections.abc import Callable
from typing import Annotated

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs, questions
from beopt._cli.groups import Given
from beopt._cli.outputs import Exit, finish
from beopt._model.measures import Measure


def command_for(measure: Measure) -> Callable[..., None]:
    """`beopt COMMAND MODEL`, which prints the measure."""
    reading_flags = inputs.TABLE_OR_MODEL if measure.of_values else inputs.MODEL

    def command(
        model: cli.Model,
        question: Annotated[Given, questions.measure_flags(measure.name)],
        reading: Annotated[Given, reading_flags],
        time_limit: cli.TimeLimit = None,
        as_json: cli.Json = False,
    ) -> None:
        from beopt._measures.compute import compute

        load = inputs.table_or_model if measure.of_values else beopt.load
        subject = load(model, **reading)
        options = questions.arguments(measure, question, subject)
        with cli.live(measure.title):
            result = compute(measure, subject, **options, time_limit=cli.time_left(time_limit))
        finish(result, as_json, Exit.DONE if result.closed else Exit.OPEN)

    return command
