"""Constraints that give a table of values a shape: shared, monotone or Lipschitz over states.

Each function here turns a user's description into comparisons θ_i − θ_j ≤ gap, or into groups.
"""

from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays
from beopt._exact.arrays import Exact, Indices
from beopt._exact.intake import is_collection, listed, raw_array
from beopt._exact.numbers import ZERO, index, label_text, show
from beopt._model.classes.structure import Shape

Comparison = tuple[int, int, Fraction]  # states s and t, and a gap: f(s, a) − f(t, a) ≤ gap


def group_indices(groups: Any, shape: Shape) -> Indices:
    """The parameter of every pair, (H, S, A), numbered in each step in the order of first use."""
    _, states, actions = shape
    given = raw_array(groups, "groups")
    if given.shape not in ((states,), shape[1:], shape):
        raise InputError(
            f"groups must have shape (S,) for groups of states, or (S, A) or (H, S, A) for groups "
            f"of pairs, with (H, S, A) = {shape}; got {given.shape}"
        )
    steps = []
    for labels in given.reshape(-1, states * actions if given.ndim > 1 else states).tolist():
        if any(label != label for label in labels):
            raise InputError("groups: NaN is not the label of a group")
        keys = labels if given.ndim > 1 else [(g, a) for g in labels for a in range(actions)]
        numbers: dict[Any, int] = {}
        steps.append([numbers.setdefault(key, len(numbers)) for key in keys])
    return np.broadcast_to(np.array(steps).reshape(-1, states, actions), shape)


def order_comparisons(order: Any, states: int, decreasing: bool) -> list[Comparison]:
    """`order` is a chain of states from the least up, or pairs (lesser, greater)."""
    if not isinstance(decreasing, bool | np.bool_):
        raise InputError(f"decreasing must be True or False, got {brief(decreasing)}")
    given = listed(range(states) if order is None else order, "order", "a list of states or pairs")
    if any(map(is_collection, given)):
        pairs = [_pair(item, states, f"order[{i}]") for i, item in enumerate(given)]
    else:
        chain = [index(s, states, f"order[{i}]") for i, s in enumerate(given)]
        if len(set(chain)) < len(chain):
            twice = next(s for s in chain if chain.count(s) > 1)
            raise InputError(f"order: state {label_text(twice)} occurs twice in the chain")
        pairs = list(zip(chain, chain[1:]))
    return [(t, s, ZERO) if decreasing else (s, t, ZERO) for s, t in pairs if s != t]


def _pair(item: Any, states: int, where: str) -> tuple[int, int]:
    ends = listed(item, where, "a pair of states")
    if len(ends) != 2:
        raise InputError(f"{where}: expected a pair of states, got {brief(item)}")
    return index(ends[0], states, where), index(ends[1], states, where)


def metric_comparisons(distances: Any, states: int) -> list[Comparison]:
    """With the distance as the gap, and without those that follow from two shorter ones.

    `distances` is (S,) for positions on a line, or (S, S).
    """
    given = arrays.rational_array(range(states) if distances is None else distances, "distances")
    if given.shape == (states,):
        ordered = sorted(range(states), key=given.__getitem__)
        gaps = [(s, t, given[t] - given[s]) for s, t in zip(ordered, ordered[1:])]
    elif given.shape == (states, states):
        _check_distances(given)
        gaps = [(s, t, given[s, t]) for s, t in _direct_pairs(arrays.as_integers(given)[0])]
    else:
        raise InputError(
            f"distances must have shape (S,) = ({states},) for positions on a line, "
            f"or (S, S); got {given.shape}"
        )
    return [*gaps, *((t, s, gap) for s, t, gap in gaps)]


def _check_distances(distances: Exact) -> None:
    faults = {
        "is negative": distances < 0,
        "is not 0": np.diag(distances.diagonal() != 0),
        "differs from its mirror image": distances != distances.T,
    }
    for fault, where in faults.items():
        for s, t in np.argwhere(where)[:1].tolist():
            raise InputError(f"distances[{s}][{t}] {fault}: it is {show(distances[s, t])}")


def _direct_pairs(distances: Exact) -> list[tuple[int, int]]:
    pairs = []
    for s, row in enumerate(distances):
        # Entry (k, t) is the route s → k → t. Both legs must be shorter, or two rows could each
        # be dropped for the other.
        legs_shorter = (row[:, None] < row) & (distances < row)
        implied = (legs_shorter & (row[:, None] + distances <= row)).any(axis=0)
        pairs += [(s, t) for t in range(s + 1, len(row)) if not implied[t]]
    return pairs


def comparison_rows(
    comparisons: list[Comparison], states: int, actions: int
) -> tuple[Exact, Exact]:
    """The rows and the gaps over the pairs s·A + a, with each action compared to itself."""
    matrix = arrays.zeros((len(comparisons), actions, states, actions))
    every = np.arange(actions)
    for rows, (s, t, _) in zip(matrix, comparisons):
        rows[every, s, every], rows[every, t, every] = Fraction(1), Fraction(-1)
    gaps = arrays.objects(gap for _, _, gap in comparisons)
    return matrix.reshape(-1, states * actions), np.repeat(gaps, actions)
