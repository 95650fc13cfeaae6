"""Long sequences by a beam search, which also sharpens the determinant bound.

What may come next depends only on the Gram matrix Λ of what came before, and a small Λ leaves the
most room. So at each length the beam keeps the sequences of least volume, ln det(I + Λ/c). With
the width 1 it always takes the independent point of least leverage xᵀ(Λ + cI)⁻¹x.

A sequence that the beam did not follow starts with a prefix that it dropped. The least volume of
those prefixes is volume that such a sequence has already used up.
"""

import math
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._runtime.budget import Budget
from beopt._runtime.tolerances import CLEAR_MARGIN, GRAM_NOISE
from beopt._sequences.convex.compiled.state import Rule
from beopt._sequences.convex.tester import Tester
from beopt._sequences.convex.volume import least_gain

_CHUNK_CELLS = 200_000
_MOST_CELLS = 12_000_000  # of any one array


class _Layer(NamedTuple):
    """Sequences of one length. `live` marks the points not yet known to be dependent."""

    orders: Indices
    grams: Floats
    volumes: Floats
    keys: Indices
    live: np.ndarray


def widest(count: int, rank: int) -> int:
    """The greatest width that memory allows."""
    return max(1, _MOST_CELLS // max(count, 8 * rank * rank, 100))


class Beam:
    """`best` is the longest sequence so far, whatever interrupts the search.

    After `run`, any longer sequence has gained at least `excess` more volume than it had to.
    `tilts` multiply the gain of each point in the ranking. With them, `excess` stays 0.
    """

    def __init__(
        self, tester: Tester, width: int, ridge: float, tilts: Floats | None = None
    ) -> None:
        self._tester, self._width, self._ridge, self._tilts = tester, width, ridge, tilts
        self._points = tester.space.points
        self._keys = np.random.default_rng(0).integers(2**62, size=len(self._points))
        self.best: tuple[int, ...] = ()
        self.excess = 0.0

    def run(self, budget: Budget, start: tuple[int, ...] = ()) -> None:
        """Search the sequences that begin with `start`, which must be valid."""
        order, live = np.array([start], np.int64), np.ones((1, len(self._points)), bool)
        live[0, order[0]], chosen = False, self._points[order[0]]
        layer = _Layer(order, (chosen.T @ chosen)[None], np.zeros(1), np.zeros(1, np.int64), live)
        excess = math.inf
        while len(layer.orders):
            self.best = tuple(layer.orders[0].tolist())
            layer, dropped = self._next_layer(layer, budget)
            excess = min(excess, dropped - (len(self.best) + 1) * least_gain(self._ridge))
        if self._tilts is None and not start:
            self.excess = max(0.0, excess * (1 - 1e-4))

    def _next_layer(self, layer: _Layer, budget: Budget) -> tuple[_Layer, float]:
        """The best sequences that are one longer, and the least volume among those left out."""
        parents, columns, volumes = self._extensions(layer, budget)
        keys = layer.keys[parents] ^ self._keys[columns]
        ranked, tried = np.argsort(volumes), 0
        kept, chunk = ranked[:0], self._width
        # Extensions are tested lazily, best first. Some more than the width leave room to thin.
        while tried < len(ranked) and len(kept) < self._width * 3 // 2:
            part, tried = ranked[tried : tried + chunk], tried + chunk
            part = part[~np.isin(keys[part], keys[kept])]
            valid = self._tester.independent(
                layer.orders, layer.grams, parents[part], columns[part], budget
            )
            layer.live[parents[part], columns[part]] = valid
            kept = np.concatenate([kept, part[valid]])
            kept = kept[np.sort(np.unique(keys[kept], return_index=True)[1])]
            chunk += chunk // 2 if self._tester.compiled else 0
        dropped = [*ranked[tried : tried + 1], *kept[2 * self._width :][:1]]
        kept = kept[: 2 * self._width]
        added = self._points[columns[kept]]
        grams = layer.grams[parents[kept]] + added[:, :, None] * added[:, None, :]
        places = np.arange(len(kept))
        if Rule.DOMINANCE in self._tester.rules and self._width > 1:
            places = places[self._tester.undominated(grams, budget)]
        dropped += [*kept[places[self._width :][:1]]]
        grams, kept = grams[places[: self._width]], kept[places[: self._width]]
        live = layer.live[parents[kept]]
        live[np.arange(len(kept)), columns[kept]] = False
        orders = np.column_stack([layer.orders[parents[kept]], columns[kept]])
        following = _Layer(orders, grams, volumes[kept], keys[kept], live)
        return following, float(volumes[dropped].min(initial=math.inf))

    def _extensions(self, layer: _Layer, budget: Budget) -> tuple[Indices, Indices, Floats]:
        """Each sequence with each point whose leverage is enough, and the volume that results."""
        used = np.flatnonzero(layer.live.any(axis=0))
        points, rank = self._points[used], self._points.shape[1]
        size, found = max(1, _CHUNK_CELLS // (1 + points.size + rank * rank)), []
        for first in range(0, len(layer.grams), size):
            budget.check()
            grams, live = layer.grams[first : first + size], layer.live[first : first + size]
            noise = 10 * GRAM_NOISE * np.trace(grams, axis1=1, axis2=2)[:, None]
            inverses = np.linalg.inv(grams + (self._ridge + noise[..., None]) * np.eye(rank))
            leverages = np.einsum("bmi,mi->bm", points @ inverses, points)
            live[:, used] &= leverages * (1 + self._ridge + 4 * noise) > 1 - CLEAR_MARGIN
            parents, places = np.nonzero(live[:, used])
            gains = np.log1p(leverages[parents, places])
            if self._tilts is not None:
                gains *= self._tilts[used[places]]
            found.append((parents + first, used[places], layer.volumes[parents + first] + gains))
            self._tester.effort += 100_000 + len(grams) * (
                1_000 + len(used) * (60 + rank * rank // 2)
            )
        parents, columns, volumes = map(np.concatenate, zip(*found))
        return parents, columns, volumes
