"""What a notebook shows of an MDP and of a class. Each view is of step 0, and is cut to size."""

import itertools
from collections.abc import Callable, Sequence
from fractions import Fraction

from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import show
from beopt._model.dynamics import Dynamics, Law
from beopt._runtime.grid import MOST_ROWS, corner
from beopt._runtime.sections import Section

Namer = Callable[[int], str]

_MOST_OUTCOMES = 6


def _law(masses: Law, state: Namer) -> str:
    shown = itertools.islice(masses.items(), _MOST_OUTCOMES)
    more = ", …" if len(masses) > _MOST_OUTCOMES else ""
    return ", ".join(f"{state(s)}: {show(mass)}" for s, mass in shown) + more


def mdp_view(
    title: str, steps: Sequence[Dynamics], start: Law, state: Namer, pair: Namer
) -> Section:
    """The mean reward and the law of the next state, for each pair."""
    rows = []
    for place, outcomes in enumerate(steps[0].rows[: 2 * MOST_ROWS]):
        following: Law = {}
        for successor, mass, _ in outcomes:
            following[successor] = following.get(successor, Fraction(0)) + mass
        reward = sum((mass * reward for _, mass, reward in outcomes), Fraction(0))
        rows.append((pair(place), show(reward), _law(following, state)))
    same = all(step is steps[0] or step.rows == steps[0].rows for step in steps)
    lines = [
        f"The start is {state(*start) if len(start) == 1 else _law(start, state)}.",
        "Every step is the same." if same else "This is step 0. The steps differ.",
    ]
    if len(rows) < len(steps[0].rows):
        lines.append(f"Showing the first {len(rows)} of {len(steps[0].rows):,} pairs.")
    return Section(title, lines, ("(state, action)", "mean reward", "next state"), rows)


def _pair_names(actions: int) -> Namer:
    return lambda place: "(s{}, a{})".format(*divmod(place, actions))


def layers_view(title: str, layers: Exact, name: Namer) -> Section:
    """A listed class. `layers` is (n, S, A)."""
    flat, pairs = layers.reshape(len(layers), -1), _pair_names(layers.shape[2])
    shape = len(flat), flat.shape[1]
    return corner(title, shape, lambda i, j: flat[i, j], name, pairs, "The values at step 0.")


def laws_view(title: str, laws: Sequence[Law], shape: tuple[int, int], name: Namer) -> Section:
    """A user's own family, whose laws are on `shape`, (S, A)."""
    size, pairs = (len(laws), shape[0] * shape[1]), _pair_names(shape[1])
    return corner(title, size, lambda i, j: laws[i].get(j, 0), name, pairs, "The laws at step 0.")


def features_view(title: str, features: Exact) -> Section:
    """A class that is linear in `features`, (S, A, d)."""
    flat, pairs = features.reshape(-1, features.shape[2]), _pair_names(features.shape[1])
    shape, caption = (len(flat), flat.shape[1]), "The features at step 0."
    return corner(title, shape, lambda i, j: flat[i, j], pairs, "φ{}".format, caption)


def ranges_view(title: str, ends: tuple[Floats, Floats], actions: int) -> Section:
    """Any class, by the least and the greatest value that it has at each pair."""
    names, caption = ("least", "greatest"), "The range of values at step 0."
    shape, pairs = (len(ends[0]), 2), _pair_names(actions)
    return corner(title, shape, lambda i, j: ends[j][i], pairs, names.__getitem__, caption)
