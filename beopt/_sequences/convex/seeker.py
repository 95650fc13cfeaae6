"""The search for long sequences, which proves no upper bound."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from beopt._exact.arrays import Floats
from beopt._runtime.budget import Budget
from beopt._sequences.convex import beam
from beopt._sequences.convex.scales import Order
from beopt._sequences.convex.tester import Tester
from beopt._sequences.convex.window import Window

_RIDGES = (0.5, 1.0, 0.25)
_FIRST_WIDTH, _WIDENING = 4, 1.6


class Seeker:
    """Beams of growing width. Where the scale matters, each is at one scale of `window`.

    Every other beam is a local search: it keeps a random prefix of the best sequence, and ranks
    the points with some noise.
    """

    def __init__(
        self, window: Window, tester_for: Callable[[Window], Tester], discounts: Floats
    ) -> None:
        self._window, self._tester_for, self._discounts = window, tester_for, discounts
        self._rng = np.random.default_rng(0)
        self._tester = tester_for(window.part(window.low, window.low))  # of the best sequence
        self._best: Order = ()
        self._width, self._rounds = float(_FIRST_WIDTH), 0
        self._widest = beam.widest(*self._tester.space.points.shape)
        self.stale = 0  # rounds at the greatest width since the last gain

    def trails(self, floor: int) -> bool:
        """Whether its beams end so far below `floor` that wider ones are unlikely to pass it."""
        return self._rounds >= 3 and len(self._best) + 1 < 0.88 * floor

    def advance(self, accept: Callable[[Order, Window], None], budget: Budget) -> None:
        """One beam. `accept` gets its sequence and its scale, even if time runs out."""
        self._rounds += 1
        tester, start = self._tester, self._best[:0]
        discounts = self._discounts * self._rng.uniform(0.4, 1.3)
        if self._rounds % 2:
            self._width = min(self._width * _WIDENING, self._widest)
            tester = self._at_some_scale()
        else:
            start = self._best[: self._rng.integers(len(self._best) * 2 // 3 + 1)]
        if start or self._width == self._widest:
            discounts += self._rng.normal(0, 0.01, len(discounts))
        ridge = _RIDGES[self._rounds % len(_RIDGES)]
        search = beam.Beam(tester, int(self._width), ridge, discounts)
        try:
            search.run(budget, start)
        finally:
            accept(search.best, tester.window)
        self.stale = (
            0 if len(search.best) > len(self._best) else self.stale + (self._width == self._widest)
        )
        if len(search.best) >= len(self._best):
            self._best, self._tester = search.best, tester

    def _at_some_scale(self) -> Tester:
        low, high = self._window.ends
        if low == high or self._rounds == 1 or self._rng.random() < 0.3:
            return self._tester
        scale = Fraction(low * (high / low) ** self._rng.random() ** 2)
        return self._tester_for(self._window.part(scale, scale))
