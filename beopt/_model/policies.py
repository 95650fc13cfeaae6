"""Policies as users give them, and the laws that they induce."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError
from beopt._exact import arrays
from beopt._exact.arrays import Indices
from beopt._exact.intake import labelled_array, place
from beopt._exact.labels import require_order
from beopt._exact.numbers import ONE, ZERO, index, whole
from beopt._exact.pacing import paced
from beopt._model.dynamics import Dynamics, Law, probability_row, rounded_rows
from beopt._model.readers.states import Names

Mixtures = list[list[Law]]  # by step and state, the law of the action


def checked_policy(
    policy: Any, shape: tuple[int, int, int], least: int = 0, name: str = "policy"
) -> Indices:
    """An (H, S) array of action indices, none below `least`."""
    actions = arrays.raw_array(policy, name)
    if actions.shape != shape[:2]:
        raise InputError(f"{name} must have shape (H, S) = {shape[:2]}, got {actions.shape}")
    if actions.dtype.kind not in "iu" or actions.min() < least or actions.max() >= shape[2]:
        for position, action in np.ndenumerate(actions):
            where = place(name, position)
            index(max(0, whole(action, where, least)), shape[2], where)
    return actions.astype(np.int64)


def any_policy(
    policy: Any, shape: tuple[int, int, int], names: Sequence[Names], name: str = "policy"
) -> Indices | Mixtures:
    """A deterministic policy as its actions, and a stochastic one as its mixtures.

    `names` are those of the MDP's states and actions, which the labels of frames must follow.
    """
    given = labelled_array(policy, name)
    if given.array.shape == shape[:2]:
        return checked_policy(given.array, shape, name=name)
    if given.array.shape != shape:
        raise InputError(
            f"{name} must have shape (H, S) = {shape[:2]} for actions, or (H, S, A) = {shape} "
            f"for their probabilities; got {given.array.shape}"
        )
    for labels, wanted in zip(given.along(1, 2), names):
        require_order(labels, wanted, name)
    laws = checked_laws(given.array, 2, name, "action")
    return [laws[h * shape[1] : (h + 1) * shape[1]] for h in range(shape[0])]


def checked_laws(array: np.ndarray, leading_axes: int, name: str, noun: str) -> list[Law]:
    """The law at each position of the first axes, over the others, which count `noun`s.

    A sum that misses 1 is treated as it is in a row of transitions.
    """
    masses = arrays.rational_array(array, name)
    precision = np.float32 if array.dtype == np.float32 else np.float64
    laws = []
    with rounded_rows():
        for position in np.ndindex(masses.shape[:leading_axes]):
            outcomes = ((point, mass, ZERO) for point, mass in enumerate(masses[position].flat))
            row = probability_row(outcomes, place(name, position), precision, noun)
            laws.append({point: mass for point, mass, _ in row})
    return laws


def induced_laws(
    steps: Sequence[Dynamics], start: Law, policy: Indices | Mixtures
) -> Iterator[Law]:
    """The law of the pair s·A + a at each step."""
    states, count = start, len(steps[0].rows) // steps[0].states
    for step, choices in zip(steps, policy):
        if isinstance(choices, np.ndarray):
            actions = choices.tolist()
            pairs = {s * count + actions[s]: mass for s, mass in states.items()}
        else:
            pairs = {
                s * count + a: mass if share == ONE else mass * share
                for s, mass in states.items()
                for a, share in choices[s].items()
            }
        yield pairs
        states = step.advance(pairs)


def expectation(law: Law, values: Any) -> Fraction:
    """The mean of `values`, which are indexed as the law's points are."""
    return sum((mass * values[point] for point, mass in paced(law.items())), ZERO)
