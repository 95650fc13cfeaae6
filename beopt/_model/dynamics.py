"""One step of an MDP: sparse outcomes for each state-action pair."""

import math
import operator
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from beopt._errors import InputError, InputWarning
from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ZERO, show
from beopt._exact.pacing import checkpoint, paced
from beopt._exact.table import Table, from_fractions

Outcome = tuple[int, Fraction, Fraction]  # next state, probability, reward
Row = tuple[Outcome, ...]
Law = dict[int, Fraction]  # positive masses on states, or on pairs s·A + a

_SILENT_MISS, _GREATEST_MISS = Fraction(1, 10**6), Fraction(1, 10**4)
_NOISE = {np.float64: Fraction(1, 10**14), np.float32: Fraction(1, 2**22)}
_SHORT_BITS = 1_000  # of a denominator; past this, FLINT is much the faster
_FEW_OUTCOMES = 1_000
_rounded: ContextVar[list[str] | None] = ContextVar("rounded", default=None)


@contextmanager
def rounded_rows() -> Iterator[None]:
    """Give one warning for all the rows that `probability_row` has to scale inside the block."""
    found: list[str] = []
    token = _rounded.set(found)
    try:
        yield
    finally:
        _rounded.reset(token)
    if found:
        _report_rounding(found[0] + (f" ({len(found)} rows in all)" if len(found) > 1 else ""))


def _report_rounding(message: str) -> None:
    if (found := _rounded.get()) is None:
        warnings.warn(message, InputWarning, stacklevel=2)
    else:
        found.append(message)


def probability_row(
    outcomes: Iterable[Outcome], where: str, precision: Any = np.float64, noun: str = "state"
) -> Row:
    """Check, merge and normalise the outcomes of one pair, computed in floats of `precision`."""
    listed = [outcome for outcome in outcomes if outcome[1]]
    if row := plain_row(listed, precision):
        return row
    total = sum((probability for _, probability, _ in listed), ZERO)
    if total != 1 or any(probability < 0 for _, probability, _ in listed):
        listed, total = _without_noise(listed, total, precision)
    masses: dict[tuple[int, Fraction], Fraction] = {}
    for successor, probability, reward in listed:
        if probability < 0:
            raise InputError(
                f"{where}: the probability of {noun} {successor} is negative "
                f"({show(float(probability))})"
            )
        key = (successor, reward)
        masses[key] = masses[key] + probability if key in masses else probability
    if abs(total - 1) > _SILENT_MISS:
        miss = f"{where}: the probabilities sum to {float(total):.10g}, not 1"
        if abs(total - 1) > _GREATEST_MISS:
            raise InputError(miss)
        _report_rounding(f"{miss}, and were normalised")
    return tuple(
        (successor, mass if total == 1 else mass / total, reward)
        for (successor, reward), mass in sorted(masses.items())
    )


def plain_row(outcomes: list[Outcome], precision: Any) -> Row | None:
    """`probability_row` in integers for the usual case, and None for any other.

    Usually the successors increase, no mass is negative or as small as noise, and the masses sum
    to 1 but for the rounding of floats.
    """
    successors = [outcome[0] for outcome in outcomes]
    if not all(map(operator.lt, successors, successors[1:])):
        return None
    terms = [outcome[1].as_integer_ratio() for outcome in outcomes]
    unit = math.lcm(*{denominator for _, denominator in terms})
    weights = [numerator * (unit // denominator) for numerator, denominator in terms]
    total, least = sum(weights), min(weights, default=0)
    if total == unit and least > 0:
        return tuple(outcomes)
    if least * _NOISE[precision].denominator <= unit:
        return None
    if abs(total - unit) * _SILENT_MISS.denominator > unit:
        return None
    return tuple((s, Fraction(w, total), reward) for (s, _, reward), w in zip(outcomes, weights))


def _without_noise(
    outcomes: list[Outcome], total: Fraction, precision: Any
) -> tuple[list[Outcome], Fraction]:
    """Drop what is left of 1 − 0.9 − 0.1, but keep a true tail such as e⁻⁴⁰. Also the new total."""
    tiny = [p for _, p, _ in outcomes if abs(p) <= _NOISE[precision]]
    no_room = total - sum(tiny) == 1
    # A difference of floats near 1 has only a few bits, so it lies on a coarse binary grid.
    grid = float(np.finfo(precision).eps) / 2**10
    noise = {p for p in tiny if no_room or p < 0 or (p > grid and float(precision(p)) % grid == 0)}
    kept = [outcome for outcome in outcomes if outcome[1] not in noise] if noise else outcomes
    return kept, total - sum(p for p in tiny if p in noise)


class Dynamics:
    """The transitions and rewards of one step. Pair p is state p // A with action p % A."""

    def __init__(self, rows: Iterable[Row], states: int) -> None:
        self.rows = tuple(rows)
        self.states = states
        lengths = [len(row) for row in self.rows]
        self.first = np.array([0, *accumulate(lengths)])
        self.pair = np.arange(len(lengths)).repeat(lengths)
        self.successor = np.array([outcome[0] for row in self.rows for outcome in row])
        self.probability = arrays.objects(outcome[1] for row in self.rows for outcome in row)
        self.reward = arrays.objects(outcome[2] for row in self.rows for outcome in row)

    @cached_property
    def mean_reward(self) -> Exact:
        return arrays.objects(
            row[0][2]
            if all(reward is row[0][2] for _, _, reward in row)
            else sum((mass * reward for _, mass, reward in row if reward), ZERO)
            for row in paced(self.rows)
        )

    @cached_property
    def weights(self) -> tuple[Exact, Exact]:
        """The probabilities as integers, and the total of each pair."""
        weights, totals = [], []
        for row in paced(self.rows):
            terms = [mass.as_integer_ratio() for _, mass, _ in row]
            totals.append(total := math.lcm(*{denominator for _, denominator in terms}))
            weights += [numerator * (total // denominator) for numerator, denominator in terms]
        return arrays.objects(weights), arrays.objects(totals)

    @cached_property
    def numbers(self) -> Table:
        """One row: the probability of each outcome, and then the mean reward of each pair."""
        return from_fractions(np.concatenate([self.probability, self.mean_reward])[None])

    @cached_property
    def mean_reward_range(self) -> tuple[Fraction, Fraction]:
        return self.mean_reward.min(), self.mean_reward.max()

    def backup(self, values: Exact, pairs: Any = slice(None)) -> Exact:
        """r + E values(s′) at each of `pairs`."""
        checkpoint()
        if not any(values):  # as at the last step
            return self.mean_reward[pairs].copy()
        denominator = arrays.common_denominator(values, _SHORT_BITS)
        if denominator is None:
            from beopt._model.long_numbers import fraction_backups

            return fraction_backups(self.rows, self.mean_reward, values, pairs)
        scaled, (weights, totals) = arrays.numerators(values, denominator), self.weights
        sums = np.add.reduceat(weights * scaled[self.successor], self.first[:-1])
        return arrays.objects(
            Fraction(
                total_value * reward.denominator + reward.numerator * total * denominator,
                total * denominator * reward.denominator,
            )
            for total_value, total, reward in paced(
                zip(sums[pairs], totals[pairs], self.mean_reward[pairs])
            )
        )

    def advance(self, law: Mapping[int, Fraction]) -> Law:
        """The law of the next state, from a law on pairs."""
        if (short := self._advance_in_integers(law)) is not None:
            return short
        following: Law = {}
        for pair, mass in paced(law.items()):
            for successor, probability, _ in self.rows[pair]:
                flow = mass * probability
                following[successor] = (
                    following[successor] + flow if successor in following else flow
                )
        return dict(sorted(following.items()))

    def _advance_in_integers(self, law: Mapping[int, Fraction]) -> Law | None:
        """`advance` with one gcd for each state, unless the outcomes are many or long."""
        if len(self.pair) > _FEW_OUTCOMES:
            return None
        flows = []
        for pair, mass in law.items():
            numerator, denominator = mass.as_integer_ratio()
            if denominator.bit_length() > _SHORT_BITS:
                return None
            for successor, probability, _ in self.rows[pair]:
                top, bottom = probability.as_integer_ratio()
                flows.append((successor, numerator * top, denominator * bottom))
        unit, sums = 1, dict.fromkeys(sorted([flow[0] for flow in flows]), 0)
        for denominator in {flow[2] for flow in flows}:
            if (unit := math.lcm(unit, denominator)).bit_length() > _SHORT_BITS:
                return None
        for successor, numerator, denominator in flows:
            sums[successor] += numerator * (unit // denominator)
        return {successor: Fraction(total, unit) for successor, total in sums.items()}

    def matrix(self) -> Exact:
        """The dense (S·A, S) transition matrix."""
        dense = arrays.zeros((len(self.rows), self.states))
        np.add.at(dense, (self.pair, self.successor), self.probability)
        return dense

    @cached_property
    def float_probability(self) -> Floats:
        return arrays.floats(self.probability)

    @cached_property
    def float_reward(self) -> Floats:
        return arrays.floats(self.reward)

    @cached_property
    def reward_range(self) -> tuple[Fraction, Fraction]:
        rough = self.float_reward  # rounding keeps order, so the extremes are among its extremes
        return self.reward[rough == rough.min()].min(), self.reward[rough == rough.max()].max()

    @cached_property
    def sparse_matrix(self) -> Any:
        """The (S·A, S) transition matrix in floats."""
        from scipy.sparse import csr_array

        places = self.pair, self.successor
        return csr_array((self.float_probability, places), (len(self.rows), self.states))
