"""The flags of the measures, made from their records."""

from collections.abc import Iterable
from typing import Annotated, Any

from typer import Option

import beopt
from beopt._cli import common as cli
from beopt._cli import inputs
from beopt._cli.groups import Given, Group, flag
from beopt._errors import InputError
from beopt._model.measures import MEASURES, OPTIONS, Measure

# Flags that change how an answer is found. A record lists those that its measure has.
CONTROLS = {
    "method": flag(str, "auto (the default), search, milp, or cvxpy for a continuous class."),
    "threads": cli.Threads,
    "by_step": flag(bool, "Solve every step in full.", "--by-step"),
    "tolerance": flag(str, "Singular values up to this count as 0."),
}
_MODEL_ONLY = ("family", "kind", "by_step")


def option_flags(names: Iterable[str]) -> Group:
    return Group(**{name: flag(str, OPTIONS[name].help) for name in names})


def measure_flags(name: str) -> Group:
    """The options and the controls of one measure."""
    measure = MEASURES[name]
    controls = {control: CONTROLS[control] for control in measure.controls}
    return Group(**option_flags(measure.options).flags, **controls)


def axis(text: str) -> Any:
    """The annotation of a flag that takes several values."""
    help = f"{text} Repeat the option, or separate values by commas."
    return Annotated[list[str] | None, Option(help=help)]


def checked(given: Given, subject: Any) -> Given:
    """The flags that were given, as arguments for a question about a table or a model."""
    if isinstance(subject, beopt.Table):
        inputs.refuse(
            "a table of functions, only to a model", **{key: given.get(key) for key in _MODEL_ONLY}
        )
    found = {
        name: OPTIONS[name].check(cli.value(text), f"--{name}") if name in OPTIONS else text
        for name, text in given.items()
    }
    if "family" in found:
        found["family"] = subject.family(found["family"])
    return found


def arguments(measure: Measure, given: Given, subject: Any) -> Given:
    """`checked`, with the model's own ε, and with no option missing that the measure needs."""
    found = checked(given, subject)
    if "eps" in measure.options:
        found["eps"] = cli.scale(given.get("eps"), subject)
    for name in measure.options:
        if OPTIONS[name].needed and name not in found:
            raise InputError(f"--{name} is needed")
    return found
