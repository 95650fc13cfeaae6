"""Groups of flags, declared once and shared by several commands.

A command takes a group as one parameter, annotated `Annotated[Given, Group(...)]`. Typer sees each
flag of the group, and the command gets a dict of those that were given.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args

from typer import Option

Given = dict[str, Any]


class Group:
    """Maps the name of each flag to its Typer annotation."""

    def __init__(self, **flags: Any) -> None:
        self.flags = flags


def flag(kind: Any, help: str, *spellings: str) -> Any:
    """The annotation of a flag that may be left out."""
    return Annotated[kind | None, Option(*spellings, help=help, show_default=False)]


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command with each of its groups replaced by that group's flags."""
    groups: dict[str, Group] = {}
    parameters = []
    for name, parameter in inspect.signature(command).parameters.items():
        parameter = parameter.replace(kind=parameter.KEYWORD_ONLY)
        group = next((x for x in get_args(parameter.annotation) if isinstance(x, Group)), None)
        if group is None:
            parameters.append(parameter)
            continue
        groups[name] = group
        for flag_name, annotation in group.flags.items():
            parameters.append(
                parameter.replace(name=flag_name, annotation=annotation, default=None)
            )

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            taken = {flag_name: values.pop(flag_name) for flag_name in group.flags}
            values[name] = {key: value for key, value in taken.items() if value is not None}
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
