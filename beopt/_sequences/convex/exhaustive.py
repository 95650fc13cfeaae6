"""The search that closes a bracket: window by window, with two methods side by side.

Russian dolls are the better with few points, and ever wider beams in a span of few dimensions.
Both give an upper bound at any moment, so each gets a share of the effort by how near it is.
"""

import math
from collections.abc import Callable, Sequence

from beopt._exact.arrays import Floats
from beopt._runtime.budget import Budget
from beopt._sequences.convex import beam
from beopt._sequences.convex.dolls import Dolls
from beopt._sequences.convex.oracle import Doubt
from beopt._sequences.convex.scales import Order, Scales
from beopt._sequences.convex.tester import SLICE, Tester
from beopt._sequences.convex.volume import VolumeBound, best_volume_bound
from beopt._sequences.convex.window import Window

_MOST_POINTS = 2_000  # for Russian dolls, whose memory grows as the square
_FIRST_WIDTH, _WIDENING = 30, 3
_NEAR, _FAR = 8, 25  # unsolved suffixes


class _WindowSearch:
    """`upper` bounds the length of a sequence in the tester's window. `source` says how."""

    def __init__(self, tester: Tester, upper: int, budget: Budget) -> None:
        self.tester, self.upper, self.source = tester, upper, "search"
        count, rank = tester.space.points.shape
        self._dolls = Dolls(tester, upper, budget) if count <= _MOST_POINTS else None
        self._bound: VolumeBound | None = None
        self._width, self._widest = 0, beam.widest(count, rank)
        self._doll_effort = self._beam_effort = 0

    @property
    def spent(self) -> bool:
        """Whether there is nothing left to try."""
        return self._dolls is None and self._width == self._widest

    def advance(self, floor: int, budget: Budget) -> Order | None:
        """Some work. It may find a sequence longer than `floor` that is valid in the window."""
        crew, dolls = self.tester.crew, self._dolls
        before, order = crew.effort, None
        if dolls and (self._width == self._widest or self._dolls_turn(dolls, floor)):
            found = dolls.advance(budget) if dolls.unsolved else None
            self._cap(dolls.upper, "search")
            if found and len(found) > floor:
                order = self.tester.order(found, budget) or tuple(found)
            self._doll_effort += crew.effort - before
        else:
            order = self._wider_beam(floor, budget)
            self._beam_effort += crew.effort - before
        return order if order and len(order) > floor else None

    def _dolls_turn(self, dolls: Dolls, floor: int) -> bool:
        """Each suffix costs about half as much again as the last, so few left is what counts.

        The shares are of the beams so far. The next one, which cannot pause, costs several times
        as much as all of those.
        """
        share = 15 if dolls.unsolved <= _NEAR else 2 if dolls.unsolved <= _FAR else 0.05
        return self._doll_effort < SLICE + share * self._beam_effort or not self.tester.compiled

    def _wider_beam(self, floor: int, budget: Budget) -> Order:
        self._bound = bound = self._bound or best_volume_bound(self.tester.space.points, budget)
        self._width = min(self._widest, max(_FIRST_WIDTH, self._width * _WIDENING))
        search = beam.Beam(self.tester, self._width, bound.ridge, bound.terms, bound, floor)
        search.run(budget)
        closed = math.floor(search.upper) <= max(floor, len(search.best))
        self._cap(math.floor(search.upper), "search" if closed else "determinant")
        return search.best

    def _cap(self, upper: int, source: str) -> None:
        if upper < self.upper:
            self.upper, self.source = upper, source


class ExhaustiveSearch:
    """All the scales of `window`, for sequences of at most `upper` elements.

    `tester_for` makes a window's tester, and `accept` takes witnesses with their sequence. Only a
    lenient tester, which counts a doubt as independence, makes `upper` a true bound.
    """

    def __init__(
        self,
        window: Window,
        upper: int,
        tester_for: Callable[[Window], Tester],
        accept: Callable[[list[Floats], Sequence[int]], bool],
    ) -> None:
        self._tester_for, self._accept = tester_for, accept
        self._waiting = [(window, upper)]
        self._current: _WindowSearch | None = None
        self._settled = 0  # a bound for the windows that are done
        self._unsure = 0  # the longest sequence that was neither confirmed nor refuted
        self.doubts: set[Doubt] = set()

    @property
    def done(self) -> bool:
        return not (self._waiting or self._current)

    @property
    def upper(self) -> int:
        own = self._current.upper if self._current else 0
        return max(self._settled, own, *(upper for _, upper in self._waiting))

    @property
    def source(self) -> str:
        return self._current.source if self._current else "search"

    def advance(self, floor: int, budget: Budget) -> None:
        """Some work. Sequences no longer than `floor` are of no interest."""
        floor = max(floor, self._unsure)
        if not self._current:
            window, upper = self._waiting[-1]
            self._current = _WindowSearch(self._tester_for(window), upper, budget)
            self._waiting.pop()
        search, parts = self._current, []
        if search.upper > floor and (order := search.advance(floor, budget)):
            parts = self._settle(order, search.tester, budget)
            floor = floor if parts else len(order)
        self.doubts |= search.tester.doubts
        if parts:
            self._waiting += [(part, search.upper) for part in reversed(parts)]
            self._current = None
        elif search.upper <= floor or search.spent:
            self._settled, self._current = max(self._settled, search.upper), None

    def _settle(self, order: Order, tester: Tester, budget: Budget) -> list[Window]:
        """Accept a long order, or return the parts of its window in which to search again."""
        scales, window = Scales(tester, budget), tester.window
        if tester.doubts - {Doubt.TIE}:  # no narrower window would remove these
            points, parts = scales.witnesses(order, window.low, window), list[Window]()
        else:
            points, parts = scales.settle(order, window)
        if not (parts or (points and self._accept(points, order))):
            self.doubts.add(Doubt.TIE)
            self._unsure = len(order)
        return parts
