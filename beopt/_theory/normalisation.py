"""The paper assumes that returns and functions lie in [0, 1]. Others can be mapped there."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.numbers import ZERO, show
from beopt._model.classes.structure import FunctionClass, can_shift, mapped, structure
from beopt._model.dynamics import Dynamics
from beopt._model.mdp import MDP, assemble, dynamics_of, mark_mdp_rounded, mdp_precision, start_of
from beopt._model.problem import check_problem

_SHORT_BITS = 2_000  # of a denominator that all rewards share


def _greatest_return(mdp: MDP) -> Fraction:
    """The greatest sum of rewards along an episode that can occur."""
    _, states, actions = mdp.shape
    rewards = {step: step.reward for step in dynamics_of(mdp)}
    unit = arrays.common_denominator(np.concatenate(list(rewards.values())), _SHORT_BITS)
    if unit:  # integers add and compare far faster than fractions
        rewards = {step: arrays.numerators(values, unit) for step, values in rewards.items()}
    best = np.zeros(states, dtype=object)
    for step in reversed(dynamics_of(mdp)):
        best = np.maximum.reduceat(rewards[step] + best[step.successor], step.first[:-1:actions])
    return Fraction(best[list(start_of(mdp))].max(), unit or 1)


def _ranges(functions: FunctionClass) -> tuple[list[Fraction], list[Fraction]]:
    """The least and the greatest value of the class, by step."""
    extremes = list(map(structure(functions).extremes, range(functions.shape[0])))
    return [step.least for step in extremes], [step.greatest for step in extremes]


def normalisation_note(mdp: MDP, functions: FunctionClass) -> str:
    """How the problem leaves the paper's normalisation. Empty if it does not."""
    lows, highs = _ranges(functions)
    faults = []
    if any(step.reward.min() < 0 for step in set(dynamics_of(mdp))):
        faults.append("some rewards are negative")
    if (most := _greatest_return(mdp)) > 1:
        faults.append(f"an episode's rewards can sum to {show(most)}")
    if min(lows) < 0 or max(highs) > 1:
        faults.append(f"the class ranges over [{show(min(lows))}, {show(max(highs))}]")
    if not faults:
        return ""
    caveat = "" if can_shift(functions) else f", except that a {functions.kind} class only shrinks"
    return (
        f"The rates assume returns and functions in [0, 1], but {' and '.join(faults)}. "
        f"beopt.rescale, or --rescale, maps the problem there{caveat}."
    )


class Rescaled(NamedTuple):
    """The dimensions at ε·`factor` are those of the original problem at ε."""

    mdp: MDP
    functions: FunctionClass
    factor: Fraction


def rescale(mdp: MDP, functions: FunctionClass) -> Rescaled:
    """Shift and shrink rewards and functions into the paper's range, keeping every greedy policy.

    Each residual is multiplied by the `factor` of the result. A class with features, which need
    not hold the constants, can only be shrunk.

    >>> import beopt
    >>> bandit = beopt.MDP([[[1], [1]]], [[-2, 6]], horizon=1)
    >>> mdp, functions, factor = rescale(bandit, beopt.TabularClass.for_mdp(bandit))
    >>> print(factor, mdp.optimal_value)
    1/8 1
    """
    check_problem(mdp, functions)
    horizon, steps = mdp.shape[0], dynamics_of(mdp)
    lows, highs = _ranges(functions)
    floors = [ZERO] * (horizon + 1)  # subtracted from f_h
    if can_shift(functions):
        for h in reversed(range(horizon)):
            floors[h] = min(floors[h + 1] + min(ZERO, steps[h].reward.min()), lows[h])
    tops = [high - floor for high, floor in zip(highs, floors)]
    factor = 1 / max(Fraction(1), _greatest_return(mdp) - floors[0], *tops)
    shifts = [(step, floors[h] - floors[h + 1]) for h, step in enumerate(steps)]
    moved = {(step, shift): _with_rewards(step, shift, factor) for step, shift in set(shifts)}
    names = mdp.state_names, mdp.action_names
    scaled = assemble([moved[key] for key in shifts], mdp.shape[2], start_of(mdp), *names)
    mark_mdp_rounded(scaled, mdp_precision(mdp))
    return Rescaled(scaled, mapped(functions, floors, factor), factor)


def _with_rewards(step: Dynamics, shift: Fraction, factor: Fraction) -> Dynamics:
    rows = (
        tuple((successor, mass, (reward - shift) * factor) for successor, mass, reward in row)
        for row in step.rows
    )
    return Dynamics(rows, step.states)
