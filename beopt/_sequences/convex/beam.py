"""Long sequences by a beam search, which also gives an upper bound.

What may come next depends only on the Gram matrix Λ of what came before, and a small Λ leaves the
most room. So at each length the beam keeps the sequences of least volume, ln det(I + Λ/c). With
the width 1 it always takes the independent point of least leverage xᵀ(Λ + cI)⁻¹x.

A sequence that the beam did not follow starts with a prefix that it dropped. That prefix has used
up volume, and the determinant bound limits what can follow it. A wider beam drops only prefixes of
greater volume, so its bound is sharper. One that drops nothing of use is an exact search.
"""

import math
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
_THINNING_PAYS = 0.1  # the share of dominated sequences from which each is compared with all


class _Layer(NamedTuple):
    """Sequences of one length. `live` marks the points not yet known to be dependent."""

    orders: Indices
    grams: Floats
    scores: Floats
    keys: Indices
    live: np.ndarray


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
        self.best: tuple[int, ...] = ()
        self.upper = math.inf

    def run(self, budget: Budget, start: tuple[int, ...] = ()) -> None:
        """Search the sequences that begin with `start`, which must be valid."""
        order, live = np.array([start], np.int64), np.ones((1, len(self._points)), bool)
        live[0, order[0]], chosen = False, self._points[order[0]]
        layer = _Layer(order, (chosen.T @ chosen)[None], np.zeros(1), np.zeros(1, np.int64), live)
        upper = float(self._floor)
        while len(layer.orders):
            self.best = tuple(layer.orders[0].tolist())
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
        keys = layer.keys[parents] ^ self._keys[columns]
        ranked, tried, chunk = np.argsort(scores), 0, self._width
        seen, kept, grams = keys[:0], ranked[:0], layer.grams[:0]
        while tried < len(ranked) and len(kept) < self._width:
            part, tried = ranked[tried : tried + chunk], tried + chunk
            part = part[~np.isin(keys[part], seen)]
            valid = self._tester.independent(
                layer.orders, layer.grams, parents[part], columns[part], budget
            )
            layer.live[parents[part], columns[part]] = valid
            part = part[valid][np.sort(np.unique(keys[part[valid]], return_index=True)[1])]
            seen, added = np.append(seen, keys[part]), self._points[columns[part]]
            new = layer.grams[parents[part]] + added[:, :, None] * added[:, None, :]
            grams, kept = np.concatenate([grams, new]), np.append(kept, part)
            if Rule.DOMINANCE in self._tester.crew.rules and self._width > 1:
                useful = self._tester.undominated(
                    grams, len(kept) - len(part), self._rivals, budget
                )
                grams, kept = grams[useful], kept[useful]
            chunk += (chunk + 3) // 4 if self._tester.compiled else 0
        self._rivals = _FEW_RIVALS if len(kept) > (1 - _THINNING_PAYS) * len(seen) else self._width
        dropped = scores[np.append(ranked[tried : tried + 1], kept[self._width :])]
        grams, kept = grams[: self._width], kept[: self._width]
        live = layer.live[parents[kept]]
        live[np.arange(len(kept)), columns[kept]] = False
        orders = np.column_stack([layer.orders[parents[kept]], columns[kept]])
        return _Layer(orders, grams, scores[kept], keys[kept], live), dropped.min(initial=math.inf)

    def _extensions(self, layer: _Layer, budget: Budget) -> tuple[Indices, Indices, Floats]:
        """Each sequence with each point whose leverage is enough, and the score that results."""
        used = np.flatnonzero(layer.live.any(axis=0))
        points, rank = self._points[used], self._points.shape[1]
        missing = self._floor + 1 - layer.orders.shape[1]
        ceiling = self._bound.room(missing - 1) if self._bound and missing > 1 else math.inf
        size, found = max(1, _CHUNK_CELLS // (1 + points.size + rank * rank)), []
        for first in range(0, len(layer.grams), size):
            budget.check()
            grams, live = layer.grams[first : first + size], layer.live[first : first + size]
            noise = 10 * GRAM_NOISE * np.trace(grams, axis1=1, axis2=2)[:, None]
            inverses = np.linalg.inv(grams + (self._ridge + noise[..., None]) * np.eye(rank))
            leverages = np.einsum("bmi,mi->bm", points @ inverses, points)
            live[:, used] &= leverages * (1 + self._ridge + 4 * noise) > 1 - CLEAR_MARGIN
            if self._bound:
                live[live.sum(axis=1) < missing] = False
            parents, places = np.nonzero(live[:, used])
            gains = np.log1p(leverages[parents, places]) - self._discounts[used[places]]
            scores = layer.scores[parents + first] + gains
            found.append([x[scores < ceiling] for x in (parents + first, used[places], scores)])
            each = 1_000 + len(used) * (60 + rank * rank // 2)
            self._tester.crew.spend(300_000 + len(grams) * each)
        parents, columns, scores = map(np.concatenate, zip(*found))
        return parents, columns, scores
