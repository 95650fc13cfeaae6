"""The search over scales, for a class where ε′ = ε need not be best.

A window relaxes the question: each element may choose its own scale in it. A long sequence that
is valid in this sense either has a common scale, or shows where to split the window.
"""

import math
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from beopt._exact.arrays import Floats
from beopt._exact.pacing import paced
from beopt._runtime.budget import Budget
from beopt._sequences.convex.oracle import Oracle
from beopt._sequences.convex.tester import Tester
from beopt._sequences.convex.window import Window

Order = tuple[int, ...]

_NARROWEST = 1 + 1e-7


def witnesses_at(
    oracle: Oracle, order: Order, scale: Window, budget: Budget
) -> list[Floats] | None:
    """A witness for each element, in a window of one scale."""
    found = []
    for i in paced(reversed(range(len(order)))):
        answer = oracle.ask(order[:i], order[i], scale, budget)
        if not isinstance(answer, np.ndarray):
            return None
        found.append(answer)
    return found[::-1]


class Scales:
    """Decides orders that are valid in the tester's window, as the tester decides doubts."""

    def __init__(self, tester: Tester, budget: Budget) -> None:
        self._tester, self._oracle, self._budget = tester, tester.oracle, budget

    def settle(self, order: Order, window: Window) -> tuple[list[Floats] | None, list[Window]]:
        """Witnesses at a common scale, or else the parts in which to search again.

        With neither, the order is too near a tie to tell.
        """
        cuts: list[Fraction] = []
        if found := self.witnesses(order, window.low, window):
            return found, []
        found, refuted = self._bisect(order, window, cuts)
        if refuted:
            return None, self._coarse_parts(order, window, cuts)
        if found or not cuts:
            return found, []
        # A tie at one scale must not hide the other scales.
        return None, list(_parts(window, cuts))

    def witnesses(self, order: Order, scale: Fraction, window: Window) -> list[Floats] | None:
        """A witness for each element, all at `scale`."""
        return witnesses_at(self._oracle, order, window.part(scale, scale), self._budget)

    def _holds(self, order: Order, window: Window) -> bool:
        places = reversed(range(len(order)))
        return all(self._tester.ask(order[:i], order[i], window, self._budget) for i in places)

    def _bisect(
        self, order: Order, window: Window, cuts: list[Fraction]
    ) -> tuple[list[Floats] | None, bool]:
        """Witnesses at a common scale, and whether the `cuts` that it adds show there is none."""
        if (middle := self._cut(order, window)) is None:
            return None, False
        if found := self.witnesses(order, middle, window):
            return found, False
        cuts.append(middle)
        for part in _parts(window, [middle]):
            if self._holds(order, part) and not (outcome := self._bisect(order, part, cuts))[1]:
                return outcome
        return None, True

    def _cut(self, order: Order, window: Window) -> Fraction | None:
        """A simple scale near the middle. In a narrow window, only the exact place of a tie."""
        low, high = window.ends
        if high > low * _NARROWEST:
            step = (high / low) ** 0.4
            return simplest_between(Fraction(low * step), Fraction(high / step))
        if window.low == window.high:
            return None
        guesses = self._oracle.critical_scales(order, window, self._budget)
        if (simple := simplest_between(window.low, window.high)).numerator < 1_000:
            guesses.add(simple)
        return min((s for s in guesses if window.low < s < window.high), default=None)

    def _coarse_parts(self, order: Order, window: Window, cuts: list[Fraction]) -> list[Window]:
        """As few parts as `cuts` allow, in none of which the order holds."""
        edges, parts, low = [*sorted(cuts), window.high], [], window.low
        for cut, following in zip(edges, edges[1:]):
            whole = low == window.low and following == window.high
            if whole or self._holds(order, window.part(low, following)):
                parts.append(window.part(low, cut))
                low = cut
        return [*parts, window.part(low, window.high)]


def _parts(window: Window, cuts: list[Fraction]) -> Iterator[Window]:
    edges = [window.low, *sorted(cuts), window.high]
    return map(window.part, edges, edges[1:])


def simplest_between(low: Fraction, high: Fraction) -> Fraction:
    """The fraction of least denominator in [low, high], by continued fractions.

    >>> simplest_between(Fraction(13, 10), Fraction(14, 10))
    Fraction(4, 3)
    """
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    whole = math.floor(low)
    return whole + 1 / simplest_between(1 / (high - whole), 1 / (low - whole))
