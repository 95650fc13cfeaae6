"""Saving an MDP as a transition list."""

import csv
import io
import warnings
from decimal import Decimal
from fractions import Fraction

from beopt._errors import InputWarning
from beopt._exact import limits
from beopt._exact.numbers import ONE, exact_text, rational, written_number
from beopt._formats import files
from beopt._formats.files import FilePath
from beopt._formats.transition_columns import REQUIRED
from beopt._formats.transition_names import written_names
from beopt._model.classes.continuous import TabularClass
from beopt._model.mdp import MDP, dynamics_of, start_of
from beopt._model.problem import Problem


def save_transitions(path: FilePath, problem: Problem) -> None:
    with files.named(path):
        text = _formatted(problem.mdp)
        limits.at_most(len(text.encode()), limits.FILE_BYTES, "the size of the model")
    files.write_text(path, text)
    if lost := _left_out(problem):
        warnings.warn(
            f"{path}: a transition list cannot hold {' or '.join(lost)}. It is read with the "
            "default box, from its first state unless start= (--start) is given; "
            ".json and .toml hold everything",
            InputWarning,
            stacklevel=3,
        )


def _formatted(mdp: MDP) -> str:
    """CSV that reads back as `mdp`. There is a step column only if the steps differ."""
    _, states, actions = mdp.shape
    state = written_names(mdp.state_names, states, "state")
    action = written_names(mdp.action_names, actions, "action")
    first = dynamics_of(mdp)[0]
    timed = any(step is not first and step.rows != first.rows for step in dynamics_of(mdp))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["step"] * timed + list(REQUIRED))
    for h, step in enumerate(dynamics_of(mdp) if timed else [first]):
        writer.writerows(
            [h] * timed
            + [state[pair // actions], action[pair % actions], state[t], _written(p), _written(r)]
            for pair, row in enumerate(step.rows)
            for t, p, r in row
        )
        limits.at_most(text.tell(), limits.FILE_BYTES, "the size of the model")
    return text.getvalue()


def _written(number: Fraction) -> str:
    """A short decimal where that is exact, since spreadsheets take 1/4 for a date."""
    decimal = f"{Decimal(repr(float(number))).normalize():f}"
    if len(decimal) <= 25 and Fraction(decimal) == number == rational(written_number(decimal)):
        return decimal
    text = exact_text(number)
    limits.at_most(len(text), limits.NUMBER_LENGTH, "the length of a number to be saved")
    return text if "/" in text or rational(written_number(text)) == number else f"{text}/1"


def _left_out(problem: Problem) -> list[str]:
    """What a transition list cannot hold of `problem`, and reading it would not restore."""
    box = TabularClass.for_mdp(problem.mdp)
    lost = {
        "the class": problem.functions != box,
        "the distributions": problem.distributions is not None,
        "the start": start_of(problem.mdp) != {0: ONE},
        "eps": problem.eps is not None,
        "the known answers": bool(problem.known),
    }
    return [part for part, is_lost in lost.items() if is_lost]
