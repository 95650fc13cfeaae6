"""Arithmetic on long fractions, by FLINT.

With probabilities given as floats, each step lengthens the denominators by hundreds of bits.
Python's `Fraction` then spends nearly all its time on gcds, which are quadratic in that length.
"""

import numbers
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.pacing import paced

_Rows = Sequence[Sequence[tuple[int, Fraction, Fraction]]]  # as in `Dynamics.rows`


@numbers.Rational.register
class _LowestTerms(NamedTuple):
    """`Fraction` takes the terms of a `Rational` as they are, with no gcd."""

    numerator: int
    denominator: int


def as_long(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def as_fraction(value: fmpq) -> Fraction:
    terms: Any = _LowestTerms(int(value.p), int(value.q))
    return Fraction(terms)


def difference(left: Fraction, right: Fraction) -> Fraction:
    return as_fraction(as_long(left) - as_long(right))


def total(values: Iterable[Fraction]) -> Fraction:
    """The sum of values among which a few objects occur many times."""
    listed = list(values)
    distinct, counts = {id(value): value for value in listed}, Counter(map(id, listed))
    return as_fraction(sum((as_long(distinct[key]) * n for key, n in counts.items()), fmpq()))


def long_backups(rows: _Rows, rewards: Exact, values: Sequence[fmpq], pairs: Any) -> Exact:
    """For each of `pairs`, its mean reward plus the mean of the next state's value."""
    return arrays.objects(
        sum((as_long(mass) * values[successor] for successor, mass, _ in rows[pair]), fmpq())
        + as_long(rewards[pair])
        for pair in paced(np.arange(len(rows))[pairs].tolist())
    )


def fraction_backups(rows: _Rows, rewards: Exact, values: Exact, pairs: Any) -> Exact:
    """`long_backups`, from fractions and to fractions."""
    targets = long_backups(rows, rewards, [as_long(value) for value in paced(values)], pairs)
    return arrays.objects(map(as_fraction, paced(targets)))
