"""A policy's value by exact backward induction, in FLINT's integers while that pays."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpz

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Indices
from beopt._exact.pacing import paced
from beopt._model.dynamics import Dynamics, Law
from beopt._model.long_numbers import as_fraction, as_long, long_backups

_SHARED_BITS = 4_000  # of one denominator for all the pairs of a step
_SHARED_WORK = 2**31  # in bits, over the products of one step, which cannot be interrupted


def start_value(steps: Sequence[Dynamics], start: Law, policy: Indices | None) -> Fraction:
    """The value of `policy`, or with None the optimal value.

    While it pays, the values are integers over one growing denominator, which needs no gcd.
    """
    states = steps[0].states
    actions = len(steps[0].rows) // states
    values: Any = np.full(states, fmpz(), dtype=object)
    denominator: fmpz | None = fmpz(1)
    scaled: dict[Dynamics, _ScaledStep | None] = {}
    for h in paced(reversed(range(len(steps)))):
        step = steps[h]
        pairs = slice(None) if policy is None else np.arange(states) * actions + policy[h]
        if denominator is not None:
            if step not in scaled:
                scaled = {step: _scaled_step(step)}
            integers = scaled[step]
            if integers and len(step.pair) * denominator.bit_length() <= _SHARED_WORK:
                values = integers.backups(step, values, denominator, pairs)
                denominator *= integers.denominator
            else:
                values, denominator = [fmpq(value, denominator) for value in paced(values)], None
        if denominator is None:
            values = long_backups(step.rows, step.mean_reward, values, pairs)
        values = values.reshape(states, -1).max(axis=1)
    mean = sum((as_long(mass) * values[s] for s, mass in paced(start.items())), fmpq())
    return as_fraction(mean / (denominator or 1))


class _ScaledStep(NamedTuple):
    """A step's probabilities and mean rewards, times one denominator."""

    probabilities: Exact
    rewards: Exact
    denominator: int

    def backups(self, step: Dynamics, values: Exact, denominator: fmpz, pairs: Any) -> Exact:
        taken = np.zeros(len(step.rows), dtype=bool)
        taken[pairs] = True
        outcomes, lengths = taken[step.pair], np.diff(step.first)[pairs]
        terms = values[step.successor[outcomes]] * self.probabilities[outcomes]
        rewards = arrays.objects(denominator * reward for reward in self.rewards[pairs])
        return np.add.reduceat(terms, np.cumsum(lengths) - lengths) + rewards


def _scaled_step(step: Dynamics) -> _ScaledStep | None:
    sides = step.probability, step.mean_reward
    first, second = (arrays.common_denominator(side, _SHARED_BITS) for side in sides)
    if first is None or second is None:
        return None
    common = math.lcm(first, second)
    return _ScaledStep(
        arrays.numerators(sides[0], common), arrays.numerators(sides[1], common), common
    )
