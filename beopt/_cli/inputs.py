"""The flags that say how to read a MODEL. One that does not apply to it is an error."""

from pathlib import Path
from typing import Annotated, Any

import beopt
from beopt._cli.common import given
from beopt._cli.groups import Given, Group, flag
from beopt._errors import InputError

# The arguments of `beopt.load`.
MODEL = Group(
    horizon=flag(int, "The steps of a model that does not state them."),
    start=flag(str, "A transition list's start state. Default: its first state."),
    unavailable=flag(
        str, "A missing action is an error, or with copy repeats its state's first action."
    ),
    decimal=flag(str, "The decimal mark of a table or a transition list."),
)
# The arguments of `beopt.load_table`, which also takes the decimal mark.
_TABLE = Group(
    header=flag(bool, "Whether a table has a header, if that is unclear."),
    row_labels=flag(bool, "Whether a table's first column is labels."),
    comments=flag(bool, "Whether a table's lines that begin with # are comments."),
)
TABLE_OR_MODEL = Group(**MODEL.flags, **_TABLE.flags)

ModelReading = Annotated[Given, MODEL]
Reading = Annotated[Given, TABLE_OR_MODEL]


def refuse(subject: str, **options: Any) -> None:
    """Fail if any of these options was given, since it would change nothing."""
    for name, value in given(**options).items():
        spelling = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
        raise InputError(f"{spelling} does not apply to {subject}")


def table_or_model(path: str, **reading: Any) -> Any:
    """The `Table` or the `Problem` that `path` names, given the flags of `Reading`."""
    from beopt._formats.tables import SUFFIXES
    from beopt._formats.transition_columns import is_transition_list

    if Path(path).suffix.lower() not in SUFFIXES or is_transition_list(path):
        refuse(f"a model, which {path} is", **{name: reading.get(name) for name in _TABLE.flags})
        return beopt.load(path, **reading)
    model_only = {name: reading.get(name) for name in MODEL.flags if name != "decimal"}
    refuse(f"a table of functions, which {path} is", **model_only)
    return beopt.load_table(path, **reading)
