"""From the document of a model file to a `Problem`."""

from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from beopt._errors import InputError, brief, suggestion
from beopt._exact import limits
from beopt._exact.numbers import ONE, bounded, index, rational, whole
from beopt._formats import schema
from beopt._formats.documents import check_header
from beopt._model.classes.continuous import TabularClass
from beopt._model.classes.structure import mark_class_rounded
from beopt._model.distributions import Distributions
from beopt._model.dynamics import Dynamics, Outcome, Row, probability_row, rounded_rows
from beopt._model.known import Known
from beopt._model.mdp import MDP, assemble, mark_mdp_rounded
from beopt._model.problem import Problem
from beopt._model.readers.gaps import checked_rule, filled_step
from beopt._model.readers.layouts import ModelArrays
from beopt._model.readers.states import checked_names, terminal_states


class _Axis:
    """The states or the actions: a count, or names."""

    def __init__(self, given: Any, noun: str) -> None:
        if given is None:
            raise InputError(f"{noun}s is missing: give their number or their names")
        self.noun, listed = noun, isinstance(given, list)
        self.count = len(given) if listed else whole(given, f"{noun}s")
        if not self.count or (listed and not all(isinstance(name, str) for name in given)):
            raise InputError(f"{noun}s: expected a number or a list of names, got {brief(given)}")
        self.names = checked_names(given, self.count, f"{noun}s") if listed else None
        self._positions = {name: i for i, name in enumerate(self.names or ())}

    def find(self, key: Any, where: str) -> int:
        if isinstance(key, str):
            if key in self._positions:
                return self._positions[key]
            if self.names or not (key.isascii() and key.isdigit() and len(key) < 10):
                hint = (
                    suggestion(key, self.names) if self.names else f"the {self.noun}s have no names"
                )
                raise InputError(f"{where}: unknown {self.noun} {brief(key)}; {hint}")
            key = int(key)
        return index(key, self.count, f"{where}: the {self.noun}")

    def label(self, position: int) -> str:
        return f"{self.noun} {repr(self.names[position]) if self.names else position}"


def decode(document: Any, unavailable: str = "error") -> Problem:
    """Missing actions are copied if either the document or `unavailable` says so."""
    if isinstance(document, dict) and not {"format", "version"} <= document.keys():
        schema.validated(schema.Model, document)
    check_header(document, schema.FORMAT, schema.VERSION)
    model = schema.validated(schema.Model, document)
    rows = model.transitions
    sparse = isinstance(rows, list) and any(isinstance(row, dict) for row in rows)
    rule = "copy" if checked_rule(unavailable) == "copy" else model.unavailable
    with rounded_rows():
        mdp = _sparse_mdp(model, rule) if sparse else _dense_mdp(model, rule)
    with _within("functions"):
        functions = model.functions.build(mdp) if model.functions else TabularClass.for_mdp(mdp)
    if model.precision:
        mark_mdp_rounded(mdp, model.precision.mdp)
        mark_class_rounded(functions, model.precision.functions)
    with _within("distributions"):
        family = model.distributions and _distributions(model.distributions, mdp)
    known = []
    for position, answer in enumerate(model.known):
        with _within(f"known[{position}]"):
            known.append(Known(**dict(answer)))
    name, description = model.name or "", model.description or ""
    return Problem(mdp, functions, name, description, model.eps, tuple(known), distributions=family)


def _start(start: Any, states: _Axis) -> Any:
    if isinstance(start, dict):
        return _by_state(start, states, "start")
    return start if isinstance(start, list | np.ndarray) else states.find(start, "start")


def _by_state(mapping: dict[str, Any], states: _Axis, where: str) -> dict[int, Any]:
    found = {states.find(key, where): value for key, value in mapping.items()}
    if len(found) < len(mapping):
        raise InputError(f"{where}: a state occurs twice")
    return found


def _terminal(given: Any, states: _Axis) -> frozenset[int]:
    if isinstance(given, list):
        given = [states.find(key, "terminal") if isinstance(key, str) else key for key in given]
    return terminal_states(given, states.count, states.names)


def _dense_mdp(model: Any, unavailable: str) -> MDP:
    if model.rewards is None:
        raise InputError("rewards is missing: a dense transitions array needs it")
    dense = ModelArrays(model.transitions, model.rewards, model.horizon, model.layout or "SAS")
    states = _Axis(dense.states if model.states is None else model.states, "state")
    actions = _Axis(dense.actions if model.actions is None else model.actions, "action")
    for axis, count in ((states, dense.states), (actions, dense.actions)):
        if axis.count != count:
            raise InputError(f"{axis.noun}s gives {axis.count}, but transitions has {count}")
    terminal = _terminal(model.terminal, states)
    steps, start = dense.steps(terminal, unavailable), _start(model.start, states)
    return assemble(
        steps, actions.count, start, states.names, actions.names, terminal, dense.precision
    )


def _sparse_mdp(model: Any, unavailable: str) -> MDP:
    if model.rewards is not None or model.layout is not None:
        raise InputError("rewards and layout go with a dense transitions array, not with rows")
    if model.horizon is None:
        raise InputError("horizon is missing")
    horizon = whole(model.horizon, "horizon")
    states, actions = _Axis(model.states, "state"), _Axis(model.actions, "action")
    limits.check_shape(horizon, states.count, actions.count)
    given: dict[int | None, dict[int, Row]] = {None: {}}
    for position, entry in enumerate(model.transitions):
        where = f"transitions[{position}]"
        row = schema.validated(schema.Row, entry, where)
        s, a = states.find(row.state, where), actions.find(row.action, where)
        step = None if row.step is None else index(row.step, horizon, f"{where}: the step")
        where += f" ({states.label(s)}, {actions.label(a)})"
        if s * actions.count + a in given.setdefault(step, {}):
            raise InputError(f"{where} repeats an earlier row")
        given[step][s * actions.count + a] = probability_row(_outcomes(row, states, where), where)

    def missing(h: int, s: int, a: int) -> str:
        return f"transitions has no row for {states.label(s)}, {actions.label(a)} at step {h}"

    terminal = _terminal(model.terminal, states)
    built: dict[int | None, Dynamics] = {}
    keys = [h if h in given else None for h in range(horizon)]
    for key in dict.fromkeys(keys):
        rows, reason = given[None] | given[key], partial(missing, keys.index(key))
        built[key] = filled_step(rows, states.count, actions.count, unavailable, reason, terminal)
    steps, start = [built[key] for key in keys], _start(model.start, states)
    return assemble(steps, actions.count, start, states.names, actions.names, terminal)


def _outcomes(row: Any, states: _Axis, where: str) -> list[Outcome]:
    if (row.next is None) == (row.outcomes is None) or (
        row.next is None and row.reward is not None
    ):
        raise InputError(f"{where}: give next with an optional reward, or else outcomes")
    if row.next is None:
        if not isinstance(row.outcomes, list) or any(
            not isinstance(triple, list) or len(triple) != 3 for triple in row.outcomes
        ):
            raise InputError(f"{where}: outcomes must be triples [next state, probability, reward]")
        return [
            (states.find(t, where), rational(p, where), bounded(r, where))
            for t, p, r in row.outcomes
        ]
    masses = {states.find(row.next, where): ONE} if not isinstance(row.next, dict) else None
    masses = masses or {
        t: rational(p, where) for t, p in _by_state(row.next, states, where).items()
    }
    rewards: dict[int, Fraction] = {}
    shared = Fraction(0)
    if isinstance(row.reward, dict):
        rewards = {
            t: bounded(r, f"{where}: reward")
            for t, r in _by_state(row.reward, states, where).items()
        }
        for t in rewards.keys() - masses.keys():
            raise InputError(f"{where}: reward names {states.label(t)}, which is not in next")
    elif row.reward is not None:
        shared = bounded(row.reward, f"{where}: reward")
    return [(t, mass, rewards.get(t, shared)) for t, mass in masses.items()]


def _distributions(given: Any, mdp: MDP) -> Distributions:
    if (given.laws is None) == (given.policies is None):
        raise InputError("give laws, or else policies")
    if given.policies is None:
        return Distributions(given.laws, names=given.names)
    return Distributions.from_policies(mdp, given.policies, names=given.names)


@contextmanager
def _within(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
