"""Transition and reward arrays, in the axis orders that other libraries use."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError, choice
from beopt._problem import arrays, limits
from beopt._problem.dynamics import Dynamics, probability_row
from beopt._problem.numbers import bounded, rational, whole

LAYOUTS = {"SAS": "SAS", "ASS": "ASS", "quantecon": "SAS", "rlberry": "SAS", "pymdptoolbox": "ASS"}

UNAVAILABLE = (
    "beopt needs every action in every state, and padding would change the dimension. "
    "Give the action the transitions and reward that you mean it to have"
)


def dynamics_from_arrays(
    transitions: Any, rewards: Any, horizon: Any, layout: str
) -> tuple[list[Dynamics], int]:
    """The dynamics of each step, and the number of actions."""
    spelled = layout.replace(",", "").replace(" ", "") if isinstance(layout, str) else layout
    names = {name.lower(): order for name, order in LAYOUTS.items()}
    order = names.get(str(spelled).lower()) or LAYOUTS[choice(layout, "layout", LAYOUTS)]
    if horizon is not None:
        horizon = whole(horizon, "horizon")
        limits.at_most(horizon, limits.HORIZON, "the horizon")
    p, r = _dense(transitions, "transitions"), _dense(rewards, "rewards")
    if hasattr(transitions, "toarray") and order == "SAS" and p.ndim == 2:
        p, r = _unstack_pairs(p, r)
    stationary = _check_axes(p, horizon, order)
    given = p.shape
    if stationary:
        p, r = p[None], r[None]
    if order == "ASS":
        p = p.swapaxes(1, 2)
        r = r.swapaxes(1, 2) if r.ndim == 4 else r
        if r.shape == p.shape[:2]:
            r = np.broadcast_to(r[..., None], p.shape[:3])
    if r.shape not in (p.shape, p.shape[:3]):
        raise InputError(
            f"rewards must have shape {p.shape[stationary:3]}, or {given} if they depend on the "
            f"next state; got {_dense(rewards, 'rewards').shape}"
        )
    limits.check_shape(horizon or len(p), p.shape[1], p.shape[2])
    steps: list[Dynamics] = []
    for h in range(len(p)):
        if h and np.array_equal(p[h], p[h - 1]) and np.array_equal(r[h], r[h - 1]):
            steps.append(steps[-1])
        else:
            steps.append(_one_step(p[h], r[h], () if stationary else (h,), order))
    return steps * horizon if stationary else steps, p.shape[2]


def _dense(values: Any, name: str) -> NDArray[Any]:
    listed = isinstance(values, list | tuple) or getattr(values, "dtype", None) == np.dtype(object)
    if (
        listed
        and getattr(values, "ndim", 1)
        and len(values)
        and all(hasattr(m, "shape") for m in values)
    ):
        size = sum(int(np.prod(matrix.shape)) for matrix in values)
        limits.at_most(size, limits.DENSE_TRANSITIONS, f"the size of {name}")
        values = [arrays.raw_array(matrix, name, limits.DENSE_TRANSITIONS) for matrix in values]
        if len({(matrix.shape, matrix.dtype) for matrix in values}) == 1:
            values = np.stack(values)
    return arrays.raw_array(values, name, limits.DENSE_TRANSITIONS)


def _unstack_pairs(p: NDArray[Any], r: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A sparse (S·A, S) matrix has the row s·A + a for each pair."""
    pairs, states = p.shape
    if not states or pairs % states:
        raise InputError(f"transitions has {pairs} rows for {states} states: {UNAVAILABLE}")
    if r.shape in ((pairs,), (pairs, states)):
        r = r.reshape(states, -1, *r.shape[1:])
    return p.reshape(states, -1, states), r


def _check_axes(p: NDArray[Any], horizon: int | None, order: str) -> bool:
    axes = ", ".join(order)
    if p.ndim not in (3, 4) or not p.size:
        raise InputError(
            f"transitions must have shape (H, {axes}), or ({axes}) with horizon=; got {p.shape}"
        )
    if p.shape[-3 + order.index("S")] != p.shape[-1]:
        raise InputError(
            f"transitions has shape {p.shape}, but the two S axes of ({axes}) must agree; "
            "name another axis order with layout="
        )
    if p.ndim == 3 and horizon is None:
        raise InputError(f"transitions has shape ({axes}) = {p.shape}, so horizon is needed")
    if p.ndim == 4 and horizon not in (None, len(p)):
        raise InputError(f"horizon is {horizon}, but transitions has {len(p)} steps")
    return p.ndim == 3


def _one_step(p: NDArray[Any], r: NDArray[Any], step: tuple[int, ...], order: str) -> Dynamics:
    def where(name: str, s: int, a: int, *rest: int) -> str:
        swapped = order == "ASS" and (name == "transitions" or r.ndim == 3)
        return arrays.place(name, (*step, *((a, s) if swapped else (s, a)), *rest))

    if r.dtype.kind in "fO":
        for position in np.argwhere(r == -np.inf)[:1]:
            raise InputError(
                f"{where('rewards', *position)} is -inf, which marks an unavailable action: "
                + UNAVAILABLE
            )
        for position in np.argwhere((r != r) | (r == np.inf))[:1]:
            rational(r[tuple(position)], where("rewards", *position))
    rows = []
    for s, a in np.ndindex(p.shape[:2]):
        row, reward = where("transitions", s, a), where("rewards", s, a)
        shared = bounded(r[s, a], reward) if r.ndim == 2 else None
        outcomes = [
            (
                t,
                rational(p[s, a, t], f"{row}[{t}]"),
                bounded(r[s, a, t], f"{reward}[{t}]") if shared is None else shared,
            )
            for t in np.flatnonzero(p[s, a] != 0).tolist()
        ]
        rows.append(probability_row(outcomes, f"{row} (state {s}, action {a})"))
    return Dynamics(rows, len(p))
