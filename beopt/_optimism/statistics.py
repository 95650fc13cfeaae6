"""The sufficient statistics of one step's data, for a continuous class."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import ZERO, sqrt_above
from beopt._exact.pacing import paced
from beopt._optimism.data import Batch, Slab
from beopt._optimism.fit import Fit
from beopt._optimism.span import span_of
from beopt._optimism.units import Units


@dataclass(frozen=True, eq=False)
class Empirical:
    """The visited pairs, with their counts, mean rewards and mean transitions."""

    pairs: Indices
    counts: Floats
    rewards: Floats
    successors: Indices
    transitions: Floats
    support: int  # the number of distinct transitions


class Tally:
    """One step's counts and summed rewards, exactly. Floats are made from them in `units`."""

    def __init__(self, units: Units, h: int) -> None:
        self._units, self._step = units, h
        # Nothing follows the last step, so its successors are not told apart.
        self._last = h + 1 == units.functions.shape[0]
        self._counts: dict[tuple[int, int], int] = defaultdict(int)
        self._totals: dict[int, tuple[int, Fraction]] = {}  # by pair: the count and the rewards
        self._means: dict[int, float] = {}
        self._support = self._pair_count = -1

    def add(self, pair: int, reward: Fraction, successor: int, count: int) -> None:
        self._counts[pair, 0 if self._last else successor] += count
        seen, total = self._totals.get(pair, (0, ZERO))
        if reward:
            total += reward if count == 1 else reward * count
        self._totals[pair] = seen + count, total
        self._means[pair] = self._units.reward(self._step, total, seen + count)

    def _index(self) -> None:
        if self._support != len(self._counts):
            keys = np.array(list(self._counts), dtype=np.int64).reshape(-1, 2)
            self._pairs, self._row = _numbered(keys[:, 0])
            self._successors, self._column = _numbered(keys[:, 1])
            self._by_pair = np.argsort(list(self._means))
            if self._pair_count != len(self._pairs):
                self._span = span_of(self._units.functions, self._step, self._pairs)
            self._support, self._pair_count = len(keys), len(self._pairs)

    def empirical(self) -> Empirical:
        self._index()
        seen, size = np.fromiter(self._counts.values(), float), len(self._pairs)
        counts = np.bincount(self._row, seen, size).astype(float)
        rewards = np.fromiter(self._means.values(), float)[self._by_pair]
        moves = np.zeros((size, len(self._successors)))
        moves[self._row, self._column] = seen / counts[self._row]
        kept = slice(0 if self._last else None)
        return Empirical(
            self._pairs, counts, rewards, self._successors[kept], moves[:, kept], self._support
        )

    def fit(self, data: Empirical, radius: float) -> Fit | None:
        """The constraint that the excess loss is at most radius². `data` is `empirical()`."""
        if not len(data.pairs):
            return None
        weights = np.sqrt(data.counts)
        least = float(weights.min())
        rows = self._span.rows(weights / least)
        if not len(rows):
            return None
        on_successors, offset = rows @ data.transitions, rows @ data.rewards
        return Fit(
            self._step, data.pairs, rows, data.successors, on_successors, offset, radius / least
        )

    def excess(self, q: Exact) -> Fraction:
        """The excess loss of a function over the span, exactly, in the user's units."""
        counts, targets = self._targets(q)
        return self._span.excess(counts, q[self._step].ravel()[self._pairs] - targets)

    def class_excess(self, q: Exact) -> tuple[Fraction, Fraction]:
        """Bounds on the excess loss over the class. They are equal unless a ball binds."""
        from beopt._optimism.infimum.exact import least_loss

        counts, targets = self._targets(q)
        if not len(counts):
            return ZERO, ZERO
        errors = q[self._step].ravel()[self._pairs] - targets
        loss = Fraction((counts * errors).dot(errors))
        least, most = least_loss(self._units.given, self._step, self._pairs, counts, targets)
        return loss - most, loss - least

    def slabs(self, beta: Fraction) -> Iterator[Slab]:
        """Linear limits that the fit implies, by Cauchy–Schwarz: one for each basis function.

        They are the fit itself if β is 0 or the span is a line.
        """
        self._index()
        if not self._counts:
            return
        pairs, successors = np.array(list(self._counts), dtype=np.int64).T
        counts = arrays.objects(self._counts.values())
        rewards = arrays.objects(self._totals[p][1] / self._totals[p][0] for p in pairs.tolist())
        for function in paced(self._span.basis(len(self._pairs))):
            masses = counts * function[self._row]
            square = Fraction(masses.dot(function[self._row]))
            batch = Batch(self._step, pairs, rewards, successors, masses)
            yield Slab(batch, sqrt_above(beta * square))

    def _targets(self, q: Exact) -> tuple[Exact, Exact]:
        """The count of each visited pair, and its mean of r + V(s′)."""
        self._index()
        sums = {pair: total for pair, (_, total) in self._totals.items()}
        if not self._last:
            values = {s: q[self._step + 1, s].max() for s in paced(self._successors.tolist())}
            for (pair, successor), count in paced(self._counts.items()):
                sums[pair] += count * values[successor]
        pairs = self._pairs.tolist()
        counts = arrays.objects(self._totals[pair][0] for pair in pairs)
        return counts, arrays.objects(sums[pair] for pair in pairs) / counts


def _numbered(labels: Indices) -> tuple[Indices, Indices]:
    distinct = np.flatnonzero(np.bincount(labels))
    return distinct, np.searchsorted(distinct, labels)
