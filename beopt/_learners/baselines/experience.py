"""What a baseline knows: the ranges of the rewards, and counts of what it has seen."""

import itertools
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from beopt._exact.arrays import Floats
from beopt._learners.sampler import Transition


class Experience:
    """Counts for each step, with the pairs in the order s·A + a.

    A reward r of step h is kept as (r − floor_h)/unit, which lies in [0, 1]. That is worked out in
    rationals, so a run does not depend on the problem's units. `caps[h]` is the greatest return
    from step h on, in the same terms.
    """

    def __init__(
        self, shape: tuple[int, int, int], ranges: Sequence[tuple[Fraction, Fraction]]
    ) -> None:
        self.shape = horizon, states, actions = shape
        spans = [high - low for low, high in ranges]
        self._floors, self._unit = [low for low, _ in ranges], max(spans) or Fraction(1)
        self.caps = [float(cap / self._unit) for cap in itertools.accumulate(spans[::-1])][::-1]
        self.visits = np.zeros((horizon, states * actions))
        self._rewards = np.zeros((horizon, states * actions))
        # Only the moves that were seen are kept, since S·A·S counts may not fit in memory.
        self._slots: list[dict[tuple[int, int], int]] = [{} for _ in range(horizon)]
        self._moves = [np.zeros((3, 0), dtype=np.int64) for _ in range(horizon)]

    def add(self, transitions: Iterable[Transition]) -> None:
        for h, s, a, reward, successor in transitions:
            pair, slots = s * self.shape[2] + a, self._slots[h]
            self.visits[h, pair] += 1
            self._rewards[h, pair] += float((reward - self._floors[h]) / self._unit)
            if (pair, successor) not in slots:
                slots[pair, successor] = len(slots)
                self._moves[h] = np.column_stack([self._moves[h], (pair, successor, 0)])
            self._moves[h][2, slots[pair, successor]] += 1

    def target_sums(self, h: int, values: Floats) -> Floats:
        """For each pair, the sum of r + values[s′] over its visits at step h."""
        pairs, successors, counts = self._moves[h]
        following = np.bincount(pairs, counts * values[successors], self.visits.shape[1])
        return self._rewards[h] + following

    def mean_targets(self, h: int, values: Floats) -> Floats:
        """The empirical backup of `values`, and 0 at a pair that was never tried."""
        return self.target_sums(h, values) / np.maximum(self.visits[h], 1)
