"""Long sequences by a beam search, which also gives an upper bound.

What may come next depends only on the Gram matrix Λ of what came before, and a small Λ leaves the
most room. So at each length the beam keeps the sequences of least volume, ln det(I + Λ/c). With
the width 1 it always takes the independent point of least leverage xᵀ(Λ + cI)⁻¹x.

A sequence that the beam did not follow starts with a prefix that it dropped. That prefix has used
up volume, and the determinant bound limits what can follow it. A wider beam drops only prefixes of
greater volume, so its bound is sharper. One that drops nothing of use is an exact search.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._runtime.budget import Budget
from beopt._runtime.tolerances import CLEAR_MARGIN, GRAM_NOISE
from beopt._sequences.convex.compiled.state import Rule
from beopt._sequences.convex.tester import Tester
from beopt._sequences.convex.volume import VolumeBound

_CHUNK_CELLS = 200_000
_MOST_CELLS = 5_000_000  # of any one array
_FEW_RIVALS = 200
_MANY_RIVALS = 2_000  # only in the plane does it pay to compare all pairs
_SORTED_AHEAD = 8
_THINNING_PAYS = 0.1  # the share of dominated sequences from which each gets many rivals


class _Layer(NamedTuple):
    """Sequences of one length. `live` marks the points not yet known to be dependent."""

    orders: Indices
    grams: Floats
    scores: Floats
    keys: Indices
    live: np.ndarray


class _Ranking:
    """Positions by rising score. Most are never asked for, so they are sorted on demand."""

    def __init__(self, scores: Floats) -> None:
        self._scores, self._sorted, self._limit = scores, np.zeros(0, np.int64), -math.inf

    def part(self, start: int, stop: int) -> Indices:
        scores = self._scores
        if len(self._sorted) < min(stop, len(scores)):
            limit = math.inf
            if (count := _SORTED_AHEAD * stop) < len(scores) // 2:
                limit = float(np.partition(scores, count)[count])
            more = np.flatnonzero((self._limit < scores) & (scores <= limit))
            self._sorted = np.append(self._sorted, more[np.argsort(scores[more])])
            self._limit = limit
        return self._sorted[start:stop]


class _QuadraticForms:
    """xᵀMx for each of many matrices M and each point x, as one product where memory allows."""

    def __init__(self, points: Floats, matrices: int) -> None:
        self._points, self._squares = points, None
        if matrices > 1 and points.size * points.shape[1] <= _MOST_CELLS:
            self._squares = (points.T[:, None] * points.T).reshape(points.shape[1] ** 2, -1)

    def __call__(self, matrices: Floats) -> Floats:
        if self._squares is None:
            return np.stack([((self._points @ m) * self._points).sum(axis=1) for m in matrices])
        return matrices.reshape(len(matrices), -1) @ self._squares


def widest(count: int, rank: int) -> int:
    """The greatest width that memory allows."""
    return max(1, _MOST_CELLS // max(count, 4 * rank * rank, 50))


class Beam:
    """`best` is the longest sequence so far, whatever interrupts the search.

    A sequence's score is its volume less the `discounts` of its points. With a `bound`, whose
    terms are the discounts, `run` ends with an `upper` bound, and skips what cannot pass `floor`.
    """

    def __init__(
        self,
        tester: Tester,
        width: int,
        ridge: float,
        discounts: Floats | None = None,
        bound: VolumeBound | None = None,
        floor: int = 0,
    ) -> None:
        self._tester, self._width, self._ridge = tester, width, ridge
        self._points, self._bound, self._floor = tester.space.points, bound, floor
        self._discounts = np.zeros(len(self._points)) if discounts is None else discounts
        self._keys = np.random.default_rng(0).integers(2**62, size=len(self._points))
        self._rivals = _FEW_RIVALS
        self._many = width if self._points.shape[1] <= 2 else min(width, _MANY_RIVALS)
        self.best: tuple[int, ...] = ()
        self.upper = math.inf

    def run(
        self,
        budget: Budget,
        start: tuple[int, ...] = (),
        on_layer: Callable[[], None] = lambda: None,
    ) -> None:
        """Search the sequences that begin with `start`, which must be valid."""
        order, live = np.array([start], np.int64), np.ones((1, len(self._points)), bool)
        live[0, order[0]], chosen = False, self._points[order[0]]
        layer = _Layer(order, (chosen.T @ chosen)[None], np.zeros(1), np.zeros(1, np.int64), live)
        upper = float(self._floor)
        while len(layer.orders):
            self.best = tuple(layer.orders[0].tolist())
            on_layer()
            layer, dropped = self._next_layer(layer, budget)
            if dropped < math.inf:
                following = self._bound.length(dropped) if self._bound else math.inf
                upper = max(upper, len(self.best) + 1 + following)
        self.upper = max(upper, len(self.best))

    def _next_layer(self, layer: _Layer, budget: Budget) -> tuple[_Layer, float]:
        """The best sequences that are one longer, and the least score among those left out.

        Extensions are tested lazily, best first, until there are enough.
        """
        parents, columns, scores = self._extensions(layer, budget)

        def keys(chosen: Indices) -> Indices:
            return layer.keys[parents[chosen]] ^ self._keys[columns[chosen]]

        ranking, tried, chunk = _Ranking(scores), 0, self._width
        seen, kept, grams = parents[:0], parents[:0], layer.grams[:0]
        while tried < len(scores) and len(kept) < self._width:
            part, tried = ranking.part(tried, tried + chunk), tried + chunk
            part = part[~np.isin(keys(part), seen)]
            valid = self._tester.independent(
                layer.orders, layer.grams, parents[part], columns[part], budget
            )
            layer.live[parents[part], columns[part]] = valid
            part = part[valid][np.sort(np.unique(keys(part[valid]), return_index=True)[1])]
            seen, added = np.append(seen, keys(part)), self._points[columns[part]]
            new = layer.grams[parents[part]] + added[:, :, None] * added[:, None, :]
            grams, kept = np.concatenate([grams, new]), np.append(kept, part)
            if Rule.DOMINANCE in self._tester.crew.rules and self._width > 1:
                useful = self._tester.undominated(
                    grams, len(kept) - len(part), self._rivals, budget
                )
                grams, kept = grams[useful], kept[useful]
            chunk += (chunk + 3) // 4 if self._tester.compiled else 0
        self._rivals = _FEW_RIVALS if len(kept) > (1 - _THINNING_PAYS) * len(seen) else self._many
        dropped = scores[np.append(ranking.part(tried, tried + 1), kept[self._width :])]
        grams, kept = grams[: self._width], kept[: self._width]
        live = layer.live[parents[kept]]
        live[np.arange(len(kept)), columns[kept]] = False
        orders = np.column_stack([layer.orders[parents[kept]], columns[kept]])
        return _Layer(orders, grams, scores[kept], keys(kept), live), dropped.min(initial=math.inf)

    def _extensions(self, layer: _Layer, budget: Budget) -> tuple[Indices, Indices, Floats]:
        """Each sequence with each point whose leverage is enough, and the score that results."""
        used = np.flatnonzero(layer.live.any(axis=0))
        points, rank = self._points[used], self._points.shape[1]
        missing = self._floor + 1 - layer.orders.shape[1]
        ceiling = self._bound.room(missing - 1) if self._bound and missing > 1 else math.inf
        size, found = max(1, _CHUNK_CELLS // (1 + len(used) + rank * rank)), []
        forms, discounts = _QuadraticForms(points, len(layer.grams)), self._discounts[used]
        for first in range(0, len(layer.grams), size):
            budget.check()
            grams, live = layer.grams[first : first + size], layer.live[first : first + size]
            noise = 10 * GRAM_NOISE * np.trace(grams, axis1=1, axis2=2)[:, None]
            inverses = np.linalg.inv(grams + (self._ridge + noise[..., None]) * np.eye(rank))
            leverages, least = forms(inverses), (1 - CLEAR_MARGIN) / (1 + self._ridge + 4 * noise)
            possible = live.take(used, axis=1) & (leverages > least)
            if self._bound:
                possible[possible.sum(axis=1) < missing] = False
            live[:, used] = possible
            scores = np.log1p(np.maximum(leverages, 0)) - discounts
            scores += layer.scores[first : first + size, None]
            cells = np.flatnonzero(possible & (scores < ceiling))
            parents, places = np.divmod(cells, max(1, len(used)))
            found.append((parents + first, used[places], scores.take(cells)))
            each = 1_000 + len(used) * (30 + rank * rank // 10)
            self._tester.crew.spend(300_000 + len(grams) * each)
        parents, columns, scores = map(np.concatenate, zip(*found))
        return parents, columns, scores
