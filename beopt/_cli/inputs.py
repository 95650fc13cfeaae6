"""The options that say how to read a MODEL. One that does not apply to it is an error."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import beopt
from beopt._cli.common import given
from beopt._errors import InputError

Horizon = Annotated[int | None, Option(help="The steps of a model that does not state them.")]
Start = Annotated[
    str | None, Option(help="A transition list's start state. Default: its first state.")
]
Unavailable = Annotated[
    str | None,
    Option(help="A missing action is an error, or with copy repeats its state's first action."),
]
Decimal = Annotated[str | None, Option(help="The decimal mark of a table or a transition list.")]
Header = Annotated[
    bool | None,
    Option(help="Whether a table has a header, if that is unclear.", show_default=False),
]
RowLabels = Annotated[
    bool | None, Option(help="Whether a table's first column is labels.", show_default=False)
]
Comments = Annotated[
    bool | None,
    Option(help="Whether a table's lines that begin with # are comments.", show_default=False),
]


def model_options(
    horizon: int | None, start: str | None, unavailable: str | None, decimal: str | None
) -> dict[str, Any]:
    """The arguments of `beopt.load` that were given."""
    return given(horizon=horizon, start=start, unavailable=unavailable, decimal=decimal)


def refuse(subject: str, **options: Any) -> None:
    """Fail if any of these options was given, since it would change nothing."""
    for name, value in given(**options).items():
        flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        raise InputError(f"{flag} does not apply to {subject}")


def table_or_model(path: str, options: dict[str, Any], **table_options: bool | None) -> Any:
    """`options` come from `model_options`. Of those, a table takes only the decimal mark."""
    from beopt._formats.tables import SUFFIXES
    from beopt._formats.transition_columns import is_transition_list

    if Path(path).suffix.lower() not in SUFFIXES or is_transition_list(path):
        refuse(f"a model, which {path} is", **table_options)
        return beopt.load(path, **options)
    refuse(f"a table of functions, which {path} is", **options | {"decimal": None})
    return beopt.load_table(path, **options, **given(**table_options))
