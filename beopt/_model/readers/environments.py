"""Dynamics from the objects of Gymnasium, rlberry and QuantEcon."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError, InputWarning
from beopt._exact import arrays, limits
from beopt._exact.intake import listed_names
from beopt._exact.numbers import ONE, index
from beopt._exact.precision import Precision
from beopt._model.dynamics import Dynamics
from beopt._model.readers.gaps import filled_step
from beopt._model.readers.layouts import ModelArrays
from beopt._model.readers.outcomes import OutcomeTable, key_names
from beopt._model.readers.sparse import Sparse, sparse_array
from beopt._model.readers.states import Names, start_law, warn_if_over_at_once
from beopt._model.readers.wrappers import (
    layers_of,
    make_environment,
    own_attribute,
    table_owner,
    warn_past_time_limit,
)

_STARTS = ("initial_state_distrib", "isd", "initial_state_distribution")


class Environment(NamedTuple):
    dynamics: Dynamics
    actions: int
    start: Any
    precision: Precision
    state_names: Names = None
    action_names: Names = None


def read_gymnasium(
    env: Any, horizon: int, start: Any, unavailable: str, state_names: Any
) -> Environment:
    """A toy-text environment, its id, or a bare table P."""
    env = make_environment(env) if isinstance(env, str) else env
    layers = [] if isinstance(env, Mapping | list | tuple) else layers_of(env)
    given = table_owner(layers).P if layers else env
    if isinstance(given, np.ndarray) and given.dtype != object and given.ndim == 3:
        raise InputError("env.P is an array of probabilities; use MDP or MDP.from_rlberry")
    table = OutcomeTable(given)
    dynamics = table.dynamics(unavailable)
    names = key_names(table.states, "env.P")
    if state_names is not None:
        names = listed_names(state_names, "state_names")
    if names and table.needs_sink and len(names) == len(table.states):
        names = (*names, _sink_name(names))
    if start is None and layers:
        start = _own_start(layers)
    if isinstance(start, str) and start not in table.states and names:
        law = start_law(start, dynamics.states, names if len(names) == dynamics.states else None)
    else:
        law = start_law(0 if start is None else table.start(start), dynamics.states)
    warn_if_over_at_once(law, table.empty, key_names(table.states, "env.P"))
    warn_past_time_limit(layers, horizon)
    action_names = key_names(table.actions, "env.P")
    return Environment(dynamics, len(table.actions), law, table.precision, names, action_names)


def _sink_name(names: Collection[str]) -> str:
    name = "end"
    while name in names:
        name += "'"
    return name


def _own_start(layers: list[Any]) -> Any:
    found = (own_attribute(layer, name) for layer in layers for name in _STARTS)
    start = next((start for start in found if start is not None), None)
    if start is None:
        warnings.warn(
            f"env: {type(layers[-1]).__name__} has no initial_state_distrib or isd, so episodes "
            "start in its first state; pass start= to choose",
            InputWarning,
            stacklevel=2,
        )
    return start


def read_rlberry(env: Any, horizon: int) -> Environment:
    """A FiniteMDP. Its episodes end after the action taken in a terminal state, not before it."""
    layers = layers_of(env)
    _require(layers[-1], "env", "an rlberry FiniteMDP", "P", "R", "initial_state_distribution")
    env = table_owner(layers)
    _require(env, "env", "an rlberry FiniteMDP", "R", "initial_state_distribution", "is_terminal")
    if not callable(env.is_terminal):
        raise InputError("env.is_terminal must be a function of the state")
    model = ModelArrays(env.P, env.R, 1, "rlberry")
    states, actions = model.states, model.actions
    step = model.steps((), "error")[0]
    ending = [pair for pair in range(states * actions) if env.is_terminal(pair // actions)]
    needs_sink = any(step.mean_reward[ending])
    rows = dict(enumerate(step.rows))
    for pair in ending:
        rows[pair] = ((states if needs_sink else pair // actions, ONE, step.mean_reward[pair]),)
    dynamics = filled_step(rows, states + needs_sink, actions, "error", "{} {}".format, {states})
    warn_past_time_limit(layers, horizon)
    start = start_law(env.initial_state_distribution, states)
    return Environment(dynamics, actions, start, model.precision)


def _require(model: Any, where: str, what: str, *attributes: str) -> None:
    for attribute in attributes:
        if getattr(model, attribute, None) is None:
            raise InputError(
                f"{where}: expected {what}, but {type(model).__name__} has no {attribute}"
            )


def arrays_from_quantecon(model: Any) -> tuple[Any, Any]:
    """The transitions and rewards of a DiscreteDP. A pair that it does not list gets no entries."""
    _require(model, "model", "a QuantEcon DiscreteDP", "Q", "R")
    if getattr(model, "s_indices", None) is None:
        return model.Q, model.R
    _require(model, "model", "a QuantEcon DiscreteDP", "a_indices")
    q = sparse_array(model.Q, "Q")
    r, s, a = (arrays.raw_array(getattr(model, n), n) for n in ("R", "s_indices", "a_indices"))
    if q.ndim != 2 or not q.size or not r.shape == s.shape == a.shape == q.shape[:1]:
        raise InputError("model: Q, R, s_indices and a_indices must have one row for each pair")
    states = q.shape[1]
    s = np.array([index(key, states, "s_indices: a state") for key in s])
    a = np.array([index(key, limits.ACTIONS, "a_indices: an action") for key in a])
    actions = int(a.max()) + 1
    limits.check_shape(1, states, actions)
    pairs = s * actions + a
    if len(np.unique(pairs)) < len(pairs):
        raise InputError("model: s_indices and a_indices list a pair twice")
    row, successor = q.nonzero()
    return (
        Sparse((states, actions, states), pairs[row] * states + successor, q.values),
        Sparse((states, actions), pairs, r),
    )
