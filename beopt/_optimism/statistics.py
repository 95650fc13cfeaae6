"""The sufficient statistics of one step's data, for a continuous class."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from beopt._optimism.fit import Fit
from beopt._problem.arrays import Floats, Indices
from beopt._problem.continuous import ContinuousClass, LinearClass

RANK_TOLERANCE = 1e-10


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
    """Counts and summed rewards, by pair and successor."""

    def __init__(self, last: bool) -> None:
        self._last = last  # nothing follows the last step, so its successors are not told apart
        self._counts: dict[tuple[int, int], float] = defaultdict(float)
        self._rewards: dict[tuple[int, int], float] = defaultdict(float)
        self._support = -1

    def add(self, pair: int, reward: float, successor: int, count: int) -> None:
        key = pair, 0 if self._last else successor
        self._counts[key] += count
        self._rewards[key] += count * reward

    def empirical(self) -> Empirical:
        if self._support != len(self._counts):
            keys = np.array(list(self._counts), dtype=np.int64).reshape(-1, 2)
            self._pairs, self._row = _numbered(keys[:, 0])
            self._successors, self._column = _numbered(keys[:, 1])
            self._support = len(keys)
        seen, size = np.fromiter(self._counts.values(), float), len(self._pairs)
        counts = np.bincount(self._row, seen, size).astype(float)
        rewards = np.bincount(self._row, np.fromiter(self._rewards.values(), float), size) / counts
        moves = np.zeros((size, len(self._successors)))
        moves[self._row, self._column] = seen / counts[self._row]
        kept = slice(0 if self._last else None)
        return Empirical(
            self._pairs, counts, rewards, self._successors[kept], moves[:, kept], self._support
        )


def _numbered(labels: Indices) -> tuple[Indices, Indices]:
    distinct = np.flatnonzero(np.bincount(labels))
    return distinct, np.searchsorted(distinct, labels)


def confidence_fit(functions: ContinuousClass, h: int, data: Empirical, beta: float) -> Fit | None:
    """‖Proj(Xθ − r − V(s′))‖² ≤ β, with Proj the projector onto the columns of the design X."""
    if not len(data.pairs):
        return None
    scale = float(np.sqrt(data.counts.max()))
    weights = np.sqrt(data.counts) / scale
    if isinstance(functions, LinearClass):
        # The design is singular in ordinary runs, so it is never inverted.
        design = functions._design_on(h, data.pairs)
        design = design / np.maximum(np.abs(functions._features(h)).max(axis=0), 1e-300)
        left, singular, _ = np.linalg.svd(design, full_matrices=False)
        span = left[:, singular > RANK_TOLERANCE * singular[0]]
        if not span.size:
            return None
        rows = np.linalg.qr(weights[:, None] * span)[0].T * weights
    else:
        rows = np.diag(weights)
    on_successors, offset = rows @ data.transitions, rows @ data.rewards
    return Fit(
        h, data.pairs, rows, data.successors, on_successors, offset, beta**0.5 / scale, scale
    )
