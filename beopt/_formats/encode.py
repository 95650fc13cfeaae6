"""From a `Problem` to the document of a model file. Every number is an integer or exact text."""

from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import limits
from beopt._exact.numbers import exact_text
from beopt._model.classes.structure import FunctionClass, definition, structure
from beopt._model.distributions import Distributions
from beopt._model.dynamics import Row
from beopt._model.known import Known, format_version
from beopt._model.mdp import MDP, dynamics_of, mdp_precision, start_of
from beopt._model.measures import OPTIONS
from beopt._model.problem import Problem


def plain(value: Any) -> Any:
    """Nested fractions as nested lists of integers and strings."""
    if isinstance(value, Fraction):
        if value.denominator == 1 and abs(value.numerator) < 2**53:
            return value.numerator
        text = exact_text(value)
        limits.at_most(len(text), limits.NUMBER_LENGTH, "the length of a number to be saved")
        return text
    if isinstance(value, np.ndarray | list | tuple):
        return [plain(item) for item in value]
    return value


def encode(problem: Problem) -> dict[str, Any]:
    """The document, in the oldest version of the format that can hold it."""
    from beopt._formats.schema import FORMAT

    optional = {"name": problem.name, "description": problem.description, "eps": plain(problem.eps)}
    body = {key: value for key, value in optional.items() if value}
    body |= encode_mdp(problem.mdp) | {"functions": encode_functions(problem.functions)}
    if problem.distributions is not None:
        body["distributions"] = encode_distributions(problem.distributions)
    parts = {"mdp": mdp_precision(problem.mdp), "functions": structure(problem.functions).precision}
    if rounded := {part: precision for part, precision in parts.items() if precision}:
        body["precision"] = rounded
    if problem.known:
        body["known"] = list(map(_known, problem.known))
    new_keys = "distributions" in body or "precision" in body
    versions = 1 + new_keys, class_version(body["functions"]), *map(format_version, problem.known)
    return {"format": FORMAT, "version": max(versions), **body}


def class_version(encoded: dict[str, Any]) -> int:
    """The first version of the model format that has this class, as `encode_functions` gave it."""
    by_pair = any(isinstance(encoded[key][0], list) for key in ("low", "high") if key in encoded)
    is_old = encoded["kind"] in ("finite", "product", "tabular", "linear")
    return 1 if is_old and not by_pair and encoded.get("norm") != 1 else 2


def encode_mdp(mdp: MDP) -> dict[str, Any]:
    """The rows of step 0 hold at every step, and later steps list only what differs."""
    horizon, states, actions = mdp.shape
    state_names, action_names = mdp.state_names or range(states), mdp.action_names or range(actions)

    def entry(pair: int, row: Row) -> dict[str, Any]:
        where: dict[str, Any] = {
            "state": state_names[pair // actions],
            "action": action_names[pair % actions],
        }
        if len({t for t, _, _ in row}) < len(row):
            return where | {"outcomes": [[state_names[t], plain(p), plain(r)] for t, p, r in row]}
        where["next"] = {str(state_names[t]): plain(p) for t, p, _ in row}
        if len({r for _, _, r in row}) > 1:
            return where | {"reward": {str(state_names[t]): plain(r) for t, _, r in row if r}}
        return where | ({"reward": plain(row[0][2])} if row[0][2] else {})

    first = dynamics_of(mdp)[0]
    rows = [entry(pair, row) for pair, row in enumerate(first.rows)]
    for h, step in enumerate(dynamics_of(mdp)):
        if step is not first:
            rows += [
                {"step": h} | entry(p, row)
                for p, row in enumerate(step.rows)
                if row != first.rows[p]
            ]
    return {
        "horizon": horizon,
        "states": list(mdp.state_names or ()) or states,
        "actions": list(mdp.action_names or ()) or actions,
        "start": {str(state_names[s]): plain(mass) for s, mass in start_of(mdp).items()},
        "transitions": rows,
    }


def encode_functions(functions: FunctionClass) -> dict[str, Any]:
    """The kind of the class, and the numbers that define it."""
    return {"kind": functions.kind} | {k: plain(v) for k, v in definition(functions).items()}


def encode_distributions(family: Distributions) -> dict[str, Any]:
    """The laws of each step as (S, A) tables, with their names if they have any."""
    return ({"names": plain(family.names)} if family.names else {}) | {"laws": plain(family.laws)}


def _known(known: Known) -> dict[str, Any]:
    fields = {key: plain(value) for key, value in vars(known).items() if value is not None}
    stated = ("family", "kind") if known.quantity == "be" else ()
    defaults = {name: option.default for name, option in OPTIONS.items() if name not in stated}
    return {key: value for key, value in fields.items() if defaults.get(key) != value}
