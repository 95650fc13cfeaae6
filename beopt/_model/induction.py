"""Exact backward induction once the numbers are long, by FLINT.

With probabilities given as floats, each step lengthens the denominators by hundreds of bits.
Python's `Fraction` then spends nearly all its time on gcds, which are quadratic in that length.
"""

import math
import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpz

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Indices
from beopt._exact.pacing import paced
from beopt._model.dynamics import Dynamics, Law

_SHARED_BITS = 4_000  # of one denominator for all the pairs of a step
_SHARED_WORK = 2**31  # in bits, over the products of one step, which cannot be interrupted


@numbers.Rational.register
class _LowestTerms(NamedTuple):
    """`Fraction` takes the terms of a `Rational` as they are, with no gcd."""

    numerator: int
    denominator: int


def _long(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _fraction(value: fmpq) -> Fraction:
    terms: Any = _LowestTerms(int(value.p), int(value.q))
    return Fraction(terms)


def difference(left: Fraction, right: Fraction) -> Fraction:
    return _fraction(_long(left) - _long(right))


def total(values: Iterable[Fraction]) -> Fraction:
    """The sum of values among which a few objects occur many times."""
    listed = list(values)
    distinct, counts = {id(value): value for value in listed}, Counter(map(id, listed))
    return _fraction(sum((_long(distinct[key]) * n for key, n in counts.items()), fmpq()))


def _backups(step: Dynamics, values: Sequence[fmpq], pairs: Any) -> Exact:
    return arrays.objects(
        sum((_long(mass) * values[successor] for successor, mass, _ in step.rows[pair]), fmpq())
        + _long(step.mean_reward[pair])
        for pair in paced(np.arange(len(step.rows))[pairs].tolist())
    )


def long_backup(step: Dynamics, values: Exact, pairs: Any) -> Exact:
    """`Dynamics.backup`, for values with no short common denominator."""
    targets = _backups(step, [_long(value) for value in paced(values)], pairs)
    return arrays.objects(map(_fraction, paced(targets)))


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
            values = _backups(step, values, pairs)
        values = values.reshape(states, -1).max(axis=1)
    mean = sum((_long(mass) * values[s] for s, mass in paced(start.items())), fmpq())
    return _fraction(mean / (denominator or 1))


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
