"""The command sequence."""

from typing import Annotated

from typer import Argument, Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs, questions
from beopt._cli.groups import Given
from beopt._cli.outputs import Exit, finish
from beopt._model.measures import MEASURES


def _index_or_label(text: str, labels: tuple[str, ...] | None) -> int | str:
    """A label wins over an index, since a table may be labelled with numbers."""
    return text if text in (labels or ()) or not isinstance(cli.value(text), int) else int(text)


def sequence(
    model: cli.Model,
    elements: Annotated[list[str], Argument(help="The columns in order, by label or by index.")],
    question: Annotated[Given, questions.option_flags(MEASURES["be"].options)],
    reading: inputs.Reading,
    witness: Annotated[
        list[str] | None, Option(help="The row for each element, in order. Default: any rows.")
    ] = None,
    step: Annotated[int | None, Option(help="For a model, the step. Default: 0.")] = None,
    as_json: cli.Json = False,
) -> None:
    """Check a sequence of your own, and say where it fails and by how much."""
    table = inputs.table_or_model(model, **reading)
    options = questions.arguments(MEASURES["be"], question, table)
    if isinstance(table, beopt.Table):
        inputs.refuse("a table of functions, only to a model", step=step)
    else:
        variant = {name: options.pop(name) for name in ("family", "kind") if name in options}
        table = beopt.bellman_table(table.mdp, table.functions, step or 0, **variant)
    columns = [_index_or_label(text, table.column_labels) for text in elements]
    rows = [_index_or_label(text, table.row_labels) for text in witness] if witness else None
    check = beopt.check_sequence(table, columns, witnesses=rows, **options)
    finish(check, as_json, Exit.DONE if check else Exit.FAILED)
