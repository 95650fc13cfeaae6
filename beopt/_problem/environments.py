"""Dynamics from the objects of Gymnasium and QuantEcon."""

from typing import Any

import numpy as np

from beopt._errors import InputError, brief, import_extra
from beopt._problem import limits
from beopt._problem.dynamics import Dynamics, probability_row
from beopt._problem.layouts import UNAVAILABLE
from beopt._problem.numbers import ONE, ZERO, bounded, index, rational


def make_environment(name: str, **options: Any) -> Any:
    gymnasium = import_extra("gymnasium", "gym")
    try:
        return gymnasium.make(name, **options)
    except Exception as error:  # an environment's constructor may raise anything
        raise InputError(f"Gymnasium cannot make {brief(name)}: {error}") from error


def dynamics_from_gymnasium(env: Any) -> tuple[Dynamics, int, list[Any]]:
    """The dynamics, the number of actions and the start distribution of a toy-text environment."""
    env = make_environment(env) if isinstance(env, str) else env
    env = getattr(env, "unwrapped", env)
    if not hasattr(env, "P") or not hasattr(env, "initial_state_distrib"):
        raise InputError(
            f"env: {type(env).__name__} has no transition table P and initial_state_distrib; "
            "only tabular environments such as FrozenLake, CliffWalking and Taxi can be read"
        )
    if getattr(env, "fickle_passenger", False):
        raise InputError("env: a fickle passenger changes the dynamics outside the table P")
    states, actions = len(env.P), len(env.P[0])
    limits.check_shape(1, states, actions)
    table = [_outcomes(env.P, s, a, states) for s in range(states) for a in range(actions)]
    terminal = {t for row in table for t, _, _, done in row if done}
    needs_sink = any(
        t != s or reward
        for s in terminal
        for row in table[s * actions : (s + 1) * actions]
        for t, _, reward, _ in row
    )
    rows = [
        probability_row(
            ((states if done and needs_sink else t, p, reward) for t, p, reward, done in row),
            f"env.P[{pair // actions}][{pair % actions}]",
        )
        for pair, row in enumerate(table)
    ]
    rows += [((states, ONE, ZERO),)] * (actions * needs_sink)
    start = [*env.initial_state_distrib, *[0] * needs_sink]
    return Dynamics(rows, states + needs_sink), actions, start


def _outcomes(table: Any, s: int, a: int, states: int) -> list[tuple[int, Any, Any, bool]]:
    where = f"env.P[{s}][{a}]"
    try:
        listed = list(table[s][a])
    except LookupError:
        raise InputError(f"{where} is missing: {UNAVAILABLE}") from None
    return [
        (index(t, states, f"{where}: the next state"), rational(p, where), bounded(r, where), done)
        for p, t, r, done in listed
        if p != 0
    ]


def arrays_from_quantecon(model: Any) -> tuple[Any, Any]:
    """The transitions and rewards of a DiscreteDP, in either of its two forms."""
    if getattr(model, "s_indices", None) is None:
        return model.Q, model.R
    states, actions = model.Q.shape[1], int(np.max(model.a_indices)) + 1
    row = np.full((states, actions), -1)
    row[model.s_indices, model.a_indices] = np.arange(len(model.R))
    for s, a in np.argwhere(row < 0)[:1]:
        raise InputError(f"action {a} is unavailable in state {s}: {UNAVAILABLE}")
    if hasattr(model.Q, "toarray"):
        return model.Q.tocsr()[row.ravel()], model.R[row]
    return model.Q[row], model.R[row]
