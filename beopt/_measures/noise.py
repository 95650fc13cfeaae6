"""The default tolerances of the rank and the assumptions, from how a model's numbers were made.

A model that came in floats gets room for its rounding errors, in proportion to its size. An exact
model gets none. Exact numbers that look like doubles may once have been, as in a file that does not
record its precision, so they get a little. docs/measures.md has the formulas.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from beopt._exact.arrays import Exact
from beopt._exact.numbers import non_negative
from beopt._exact.pacing import paced
from beopt._exact.precision import Precision, coarsest, spacing
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.mdp import MDP, dynamics_of, mdp_precision
from beopt._model.residuals import residual_sizes
from beopt._runtime.tolerances import NOISE, ROUNDINGS

_LONG_NUMERATOR, _LONG_DENOMINATOR = 10**12, 10**8  # a double of ordinary size has both
_SAMPLE = 2_000  # the entries that are read from each array


class _Adaptive(float):
    """The default of `tolerance=`: about 1e-9 for a model of size 1 in doubles."""


ADAPTIVE = _Adaptive(NOISE)


def given_tolerance(tolerance: Any) -> Fraction | None:
    """The caller's absolute tolerance, or None if it is left to `Noise`."""
    if tolerance is None or isinstance(tolerance, _Adaptive):
        return None
    return non_negative(tolerance, "tolerance")


class Noise:
    """How far rounding may have moved each quantity. A `given` tolerance replaces them all."""

    def __init__(self, mdp: MDP, functions: FunctionClass, given: Fraction | None) -> None:
        self._mdp, self._functions, self._given = mdp, functions, given
        self._class = structure(functions)
        self._precision = coarsest([mdp_precision(mdp), self._class.precision])

    def realizability(self) -> Fraction:
        """Q* carries the errors of H backups."""
        if self._given is not None:
            return self._given
        rounding = _rounding(self._precision, self._optimal_size) * (self._mdp.shape[0] + 1)
        return Fraction(max(self._floor, rounding))

    def completeness(self) -> Fraction:
        """A wide class adds errors only if its own numbers were rounded."""
        if self._given is not None:
            return self._given
        own = 2 * _rounding(self._class.precision, self._class_size)
        return max(self.realizability(), Fraction(own))

    def singular_value(self, rows: int, columns: int) -> Fraction:
        """A matrix of independent errors of size 1 has a norm of about √rows + √columns."""
        if self._given is not None:
            return self._given
        entry = _rounding(self._precision, max(self._optimal_size, self._class_size))
        return Fraction(max(self._floor, entry * (math.sqrt(rows) + math.sqrt(columns))))

    def solver_accuracy(self) -> Fraction:
        """A distance that a cone program bounds by this, and that nothing shows to be positive."""
        if self._given is not None:
            return self._given
        return Fraction(NOISE * (self._optimal_size or self._class_size))

    @cached_property
    def _floor(self) -> float:
        """Room for errors other than one rounding, such as an iteration that was stopped."""
        if self._precision:
            size, spread = self._optimal_sizes
            return NOISE * max(spread, min(1.0, size or self._class_size))
        if not self._may_have_been_floats():
            return 0.0
        mdp, spread = self._mdp, 0.0
        for h, step in enumerate(paced(dynamics_of(mdp))):
            sizes = residual_sizes(mdp, self._functions, h)
            spread = max(spread, sizes.max(), float(np.ptp(step.mean_reward)))
            if spread >= 1:
                return NOISE
        return NOISE * spread

    @cached_property
    def _optimal_sizes(self) -> tuple[float, float]:
        """The largest size of a reward or of Q*, and the largest spread of Q* within one step."""
        states = self._mdp.shape[1]
        values, size, spread = np.zeros(states), 0.0, 0.0
        for step in paced(dynamics_of(self._mdp)[::-1]):
            terms = step.float_probability * (step.float_reward + values[step.successor])
            q = np.add.reduceat(terms, step.first[:-1])
            values = q.reshape(states, -1).max(axis=1)
            size = max(size, np.abs(q).max(), np.abs(step.float_reward).max())
            spread = max(spread, np.ptp(q))
        return float(size), float(spread)

    @property
    def _optimal_size(self) -> float:
        return self._optimal_sizes[0]

    @cached_property
    def _class_size(self) -> float:
        ranges = map(self._class.layer_range, paced(range(self._mdp.shape[0])))
        return float(max(np.abs(bounds).max() for bounds in ranges))

    def _may_have_been_floats(self) -> bool:
        """A row of probabilities was divided by its sum, so only its length gives it away."""
        steps = dict.fromkeys(dynamics_of(self._mdp))
        values = itertools.chain((step.reward for step in steps), self._class.numbers())
        return any(map(_is_long, _samples(step.probability for step in steps))) or any(
            map(_is_a_long_double, _samples(values))
        )


def _rounding(precision: Precision, size: float) -> float:
    return ROUNDINGS * spacing(precision) * size


def _samples(blocks: Iterable[Exact]) -> Iterator[Fraction]:
    for block in paced(blocks):
        yield from block.flat[:: 1 + block.size // _SAMPLE]


def _is_long(x: Fraction) -> bool:
    return abs(x.numerator) >= _LONG_NUMERATOR and x.denominator >= _LONG_DENOMINATOR


def _is_a_long_double(x: Fraction) -> bool:
    """Whether `x` is a double, or the decimal of 15 digits or more that one prints as."""
    if not _is_long(x):
        return False
    printed = Decimal(repr(float(x)))
    return x == float(x) or (x == printed and len(printed.as_tuple().digits) >= 15)
