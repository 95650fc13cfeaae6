"""One step of an MDP: sparse outcomes for each state-action pair."""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from beopt._errors import InputError
from beopt._problem import arrays
from beopt._problem.arrays import Exact, Floats
from beopt._problem.numbers import ZERO, show
from beopt._problem.table import Table, from_fractions

Outcome = tuple[int, Fraction, Fraction]  # next state, probability, reward
Row = tuple[Outcome, ...]
Law = dict[int, Fraction]  # positive masses on states, or on pairs s·A + a

_ROW_SUM_TOLERANCE = Fraction(1, 10**6)


def probability_row(outcomes: Iterable[Outcome], where: str) -> Row:
    """Check, merge and normalise the outcomes of one pair."""
    masses: dict[tuple[int, Fraction], Fraction] = {}
    for successor, probability, reward in outcomes:
        if probability < 0:
            raise InputError(
                f"{where}: the probability of state {successor} is negative "
                f"({show(float(probability))})"
            )
        if probability:
            key = (successor, reward)
            masses[key] = masses[key] + probability if key in masses else probability
    total = sum(masses.values(), ZERO)
    if abs(total - 1) > _ROW_SUM_TOLERANCE:
        raise InputError(f"{where}: the probabilities sum to {float(total):.10g}, not 1")
    return tuple(
        (successor, mass if total == 1 else mass / total, reward)
        for (successor, reward), mass in sorted(masses.items())
    )


class Dynamics:
    """The transitions and rewards of one step. Pair p is state p // A with action p % A."""

    def __init__(self, rows: Iterable[Row], states: int) -> None:
        self.rows = tuple(rows)
        self.states = states
        self.first = np.cumsum([0] + [len(row) for row in self.rows])
        self.pair = np.repeat(np.arange(len(self.rows)), np.diff(self.first))
        self.successor = np.array([outcome[0] for row in self.rows for outcome in row])
        self.probability = arrays.objects(outcome[1] for row in self.rows for outcome in row)
        self.reward = arrays.objects(outcome[2] for row in self.rows for outcome in row)

    @cached_property
    def mean_reward(self) -> Exact:
        return arrays.objects(
            row[0][2]
            if all(reward is row[0][2] for _, _, reward in row)
            else sum((mass * reward for _, mass, reward in row if reward), ZERO)
            for row in self.rows
        )

    @cached_property
    def _weights(self) -> tuple[Exact, Exact]:
        scaled = [arrays.as_integers(row) for row in np.split(self.probability, self.first[1:-1])]
        return np.concatenate([w for w, _ in scaled]), arrays.objects(t for _, t in scaled)

    @cached_property
    def numbers(self) -> Table:
        """One row: the probability of each outcome, and then the mean reward of each pair."""
        return from_fractions(np.concatenate([self.probability, self.mean_reward])[None])

    def backup(self, values: Exact, pairs: Any = slice(None)) -> Exact:
        """r + E values(s′) at each of `pairs`."""
        scaled, denominator = arrays.as_integers(values)
        weights, totals = self._weights
        sums = np.add.reduceat(weights * scaled[self.successor], self.first[:-1])
        return arrays.objects(
            Fraction(
                total_value * reward.denominator + reward.numerator * total * denominator,
                total * denominator * reward.denominator,
            )
            for total_value, total, reward in zip(
                sums[pairs], totals[pairs], self.mean_reward[pairs]
            )
        )

    def advance(self, law: Mapping[int, Fraction]) -> Law:
        """The law of the next state, from a law on pairs."""
        following: Law = {}
        for pair, mass in law.items():
            for successor, probability, _ in self.rows[pair]:
                flow = mass * probability
                following[successor] = (
                    following[successor] + flow if successor in following else flow
                )
        return dict(sorted(following.items()))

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

    def float_matrix(self) -> Floats:
        dense = np.zeros((len(self.rows), self.states))
        np.add.at(dense, (self.pair, self.successor), self.float_probability)
        return dense
