"""Bellman residuals of whole classes, and the ranges that bounds are stated in."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays, table
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import float_above
from beopt._exact.pacing import paced
from beopt._exact.table import Table
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, Structure, structure
from beopt._model.dynamics import Dynamics
from beopt._model.mdp import MDP, dynamics_of
from beopt._runtime.budget import Budget

_MOST_TERMS = 2_000_000
_CLEAR = 1e6  # a float is trusted this many times above its rounding error
_LEAST_CLEAR = 1e-250  # and from this size

AnyClass = FunctionClass | Structure


def _listed(functions: AnyClass) -> Listed:
    inner = structure(functions)
    assert isinstance(inner, Listed)
    return inner


def backups(mdp: MDP, functions: AnyClass, h: int, budget: Budget) -> Exact:
    """T_h of every layer of step h + 1, (n, S·A)."""
    rows = []
    for values in _listed(functions).values[h + 1]:
        budget.check()
        rows.append(dynamics_of(mdp)[h].backup(values))
    return np.stack(rows)


def _in_machine_integers(mdp: MDP, functions: Listed, h: int) -> Table | None:
    """The layers of step h above the backups of step h + 1, unless 64 bits might overflow."""
    step, (_, states, actions) = dynamics_of(mdp)[h], mdp.shape
    if len(step.pair) * len(functions.values[h + 1]) > _MOST_TERMS:
        return None
    parts = functions.table(h), functions.table(h + 1), step.numbers
    here, following, numbers = map(table.machine_integers, parts)
    if not (here and following and numbers):
        return None
    product = following.denominator * numbers.denominator
    unit = math.lcm(here.denominator, product)
    target_size = numbers.largest * following.denominator + numbers.denominator * following.largest
    if max(unit, here.largest * unit // here.denominator, target_size * unit // product) >= 2**60:
        return None
    weights, rewards = np.split(numbers.cells[0], [len(step.pair)])
    values = following.cells.reshape(-1, states, actions).max(axis=2)
    means = np.add.reduceat(weights * values[:, step.successor], step.first[:-1], axis=1)
    targets = (rewards * following.denominator + means) * (unit // product)
    return table.from_integers(np.vstack([here.cells * (unit // here.denominator), targets]), unit)


def residual_table(
    mdp: MDP,
    functions: AnyClass,
    h: int,
    kind: str,
    budget: Budget,
    rows: slice | Indices = slice(None),
) -> Table:
    """The residual of each link of step h: on pairs for the Q-type, on states for the V-type."""
    functions = _listed(functions)
    layers = functions.layers[h].reshape(len(functions.layers[h]), -1)
    both = _in_machine_integers(mdp, functions, h) or table.from_fractions(
        np.vstack([layers, backups(mdp, functions, h, budget)])
    )
    here, following = (side[rows] for side in functions.links(h))
    residuals = table.row_differences(both, here, len(layers) + following)
    if kind == "q":
        return residuals
    _, states, actions = mdp.shape
    greedy_pairs = np.arange(states) * actions + functions.policies[h][here]
    return table.select(residuals, np.arange(len(here))[:, None], greedy_pairs)


def residual_range(mdp: MDP, functions: AnyClass, h: int) -> tuple[Exact, Exact]:
    """Bounds on the residual at each pair. They are attained by a tabular class."""
    functions = structure(functions)
    low, high = functions.exact_range(h)
    least, most = map(dynamics_of(mdp)[h].backup, functions.exact_value_range(h + 1))
    return low - most, high - least


def residual_sizes(mdp: MDP, functions: AnyClass, h: int) -> Floats:
    """A bound on |residual| at each pair, rounded up."""
    step, functions = dynamics_of(mdp)[h], structure(functions)
    low, high = functions.layer_range(h)
    least, most = (
        np.add.reduceat(
            step.float_probability * (step.float_reward + values[step.successor]), step.first[:-1]
        )
        for values in functions.value_range(h + 1)
    )
    rounding = 1e-12 * max(np.abs(x).max() for x in (low, high, step.float_reward, least, most))
    sizes = np.maximum(high - least, most - low)
    if sizes.max() > max(_CLEAR * rounding, _LEAST_CLEAR):
        return sizes + rounding
    # Large values cancel, or tiny ones underflow.
    exact = np.abs(residual_range(mdp, functions, h)).max(axis=0)
    return np.array([float_above(size) for size in paced(exact)])


def target_range(mdp: MDP, functions: AnyClass) -> Fraction:
    """ρ: the greatest length, over steps, of the range of the targets r + V(s′) that can occur."""
    functions = structure(functions)
    lengths: dict[Any, Fraction] = {}
    for h, step in paced(enumerate(dynamics_of(mdp))):
        key: Any = h
        if h + 1 < mdp.shape[0] and isinstance(functions, Parametric):
            box = functions.entry_box(h + 1)
            if box and box.uniform:
                lengths[h] = step.reward_range[1] - step.reward_range[0] + box.high[0] - box.low[0]
            else:
                key = step, functions.step_key(h + 1)
        if key not in lengths:
            least, most = functions.exact_value_range(h + 1)
            lengths[key] = _extreme_target(step, most, 1) - _extreme_target(step, least, -1)
    return max(lengths.values())


def _extreme_target(step: Dynamics, values: Exact, sign: int) -> Fraction:
    """The greatest r + V(s′), or for the sign −1 the least. Floats pick the candidates."""
    rewards, following = step.float_reward, arrays.floats(values)[step.successor]
    rough = sign * (rewards + following)
    near = rough >= rough.max() - 1e-15 * (np.abs(rewards) + np.abs(following)).max() - 1e-300
    candidates = set(zip(step.reward[near], step.successor[near].tolist()))
    return sign * max(sign * (reward + values[s]) for reward, s in candidates)
