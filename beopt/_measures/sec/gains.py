"""What one round can gain at one step, given the laws that were played before it.

Residual g has the *reward* (E_μ g)² and the *cost* E_μ[g²] under law μ. Its *load* is the sum of
its costs so far, and playing μ *gains* the greatest reward / max(1, load) over g. Loads only grow,
so gains only fall. Floats guide the search, and every value that is reported is found in rationals.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact import table as tables
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import ONE, ZERO
from beopt._exact.pacing import chunks, paced
from beopt._exact.table import Magnitudes, Table

_GREATEST_COST = 10**280  # floats hold a higher one as this, which can only raise a gain
_NEGLIGIBLE = 1e-270  # beside the greatest reward; it covers that, and underflow
_MOST_COMPARISONS = 200_000_000
_EVERY_USE = 8  # bounds follow the first uses of a law one by one, and later ones in blocks


class Gains:
    """`residuals` and `laws` index the rows and the columns that can matter.

    Float rewards and gains are in multiples of `unit`, the greatest reward.
    """

    def __init__(self, means: Table, mean_squares: Table) -> None:
        better, worse = Magnitudes(means).ranks, Magnitudes(mean_squares).ranks
        self.residuals = _undominated(better, worse)
        self.laws = _undominated(better[self.residuals].T, worse[self.residuals].T)
        kept = self.residuals[:, None], self.laws
        self._exact_rewards = _by_rows(lambda x: x * x, tables.entries(tables.select(means, *kept)))
        self._exact_costs = tables.entries(tables.select(mean_squares, *kept))
        self.unit = self._exact_rewards.flat[better[kept].argmax()]
        unit = self.unit or ONE
        self.rewards = _by_rows(lambda x: arrays.floats(x / unit), self._exact_rewards)
        self.costs = _by_rows(
            lambda x: arrays.floats(np.minimum(x, _GREATEST_COST)), self._exact_costs
        )

    def of(self, loads: Floats) -> Floats:
        """The gain of each law, for each row of loads."""
        return (self.rewards / np.maximum(1, loads)[:, :, None]).max(axis=1)

    def ceilings(self, loads: Floats, rounds: int) -> Floats:
        """For each row of loads, the lesser of two bounds on what `rounds` more rounds gain."""
        if not rounds:
            return np.zeros(len(loads))
        starts = _block_starts(rounds)
        return np.minimum(
            self._by_law(loads, starts, rounds), self._by_round(loads, starts, rounds)
        )

    def _by_law(self, loads: Floats, starts: list[int], rounds: int) -> Floats:
        """The j-th further use of a law gains at most what it would if no other law were added.

        The bound is the sum of the `rounds` greatest of those numbers.
        """
        gains = np.hstack(
            [
                (self.rewards / np.maximum(1, loads[:, :, None] + used * self.costs)).max(axis=1)
                for used in paced(starts)
            ]
        )
        order = np.argsort(-gains, axis=1)
        lengths = np.repeat(np.diff([*starts, rounds]), len(self.laws))[order]
        taken = np.diff(np.minimum(lengths.cumsum(axis=1), rounds), axis=1, prepend=0)
        return (np.take_along_axis(gains, order, axis=1) * taken).sum(axis=1)

    def _by_round(self, loads: Floats, starts: list[int], rounds: int) -> Floats:
        """A round gives a residual at most its greatest reward, and at least its least cost."""
        greatest, least = self.rewards.max(axis=1), self.costs.min(axis=1)
        gains = [(greatest / np.maximum(1, loads + t * least)).max(axis=1) for t in starts]
        return np.diff([*starts, rounds]) @ np.array(gains)

    def exact(self, counts: Mapping[int, int], law: int) -> tuple[Fraction, int]:
        """The gain of `law` after each law was played `counts` times, and the row that gives it."""
        played, times = list(counts), list(counts.values())
        rough = self.rewards[:, law] / np.maximum(1, self.costs[:, played] @ np.array(times, float))
        rows = _near_the_top(rough)
        best = ZERO, rows[0]
        for row in paced(rows):
            if (reward := self._exact_rewards[row, law]) > best[0]:
                load = sum(cost * n for cost, n in zip(self._exact_costs[row, played], times))
                best = max(best, (reward / max(1, load), row), key=lambda found: found[0])
        return best

    def exact_ceiling(self, rounds: int) -> Fraction:
        """`ceilings` with no load, in rationals. It closes a bracket whose ends tie."""
        return min(self._exact_by_law(rounds), self._exact_by_round(rounds))

    def _exact_by_round(self, rounds: int) -> Fraction:
        greatest = [row.max() for row in paced(self._exact_rewards)]
        least = [row.min() for row in paced(self._exact_costs)]
        rough_rewards, rough_costs = self.rewards.max(axis=1), self.costs.min(axis=1)
        total = ZERO
        for t in paced(range(rounds)):
            rows = _near_the_top(rough_rewards / np.maximum(1, t * rough_costs))
            total += max(greatest[row] / max(1, t * least[row]) for row in rows)
        return total

    def _exact_by_law(self, rounds: int) -> Fraction:
        heap = [(-self.exact({}, law)[0], law) for law in paced(range(len(self.laws)))]
        heapq.heapify(heap)
        total, uses = ZERO, Counter[int]()
        for _ in paced(range(rounds)):
            gain, law = heap[0]
            total -= gain
            uses[law] += 1
            heapq.heapreplace(heap, (-self.exact({law: uses[law]}, law)[0], law))
        return total


def _near_the_top(rough: Floats) -> list[int]:
    """The places at which the exact maximum may be."""
    return np.flatnonzero(rough >= rough.max() * (1 - 1e-9) - _NEGLIGIBLE).tolist()


def _by_rows(convert: Callable[[Exact], Any], values: Exact) -> Any:
    return np.vstack([convert(values[rows]) for rows in chunks(*values.shape)])


def _block_starts(rounds: int) -> list[int]:
    starts = [0]
    while (following := starts[-1] + max(1, starts[-1] * 2 // _EVERY_USE)) < rounds:
        starts.append(following)
    return starts


def _undominated(better: np.ndarray, worse: np.ndarray) -> Indices:
    """The rows for which no other has every reward as high and every cost as low.

    Of equal rows the first is kept. In a large table only equal rows are compared.
    """
    merits = np.hstack([better, -worse])
    distinct = np.sort(np.unique(merits, axis=0, return_index=True)[1])
    if len(distinct) * merits.size > _MOST_COMPARISONS:
        return distinct
    merits = merits[distinct]
    return distinct[[(merits >= row).all(axis=1).sum() == 1 for row in paced(merits)]]
