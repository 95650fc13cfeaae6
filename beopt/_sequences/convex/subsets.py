"""The search over sets of distributions, and over the common scale.

Within a window of scales, let each element use a scale of its own. The sets that can then be
ordered are closed under taking subsets, and one can be ordered exactly when some element is
independent of the rest and the rest can be ordered. A window is split only when it holds a long
sequence that has no common scale.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from beopt._exact.arrays import Floats
from beopt._runtime.budget import Budget
from beopt._sequences.convex.oracle import Doubt, Oracle, Window

Order = tuple[int, ...]

_NARROWEST = 1 + 1e-7


class SubsetSearch:
    """Finds sequences longer than `floor()`. If `lenient`, a doubt counts as independence."""

    def __init__(
        self, oracle: Oracle, floor: Callable[[], int], lenient: bool, budget: Budget
    ) -> None:
        self._oracle, self._floor, self._lenient, self._budget = oracle, floor, lenient, budget
        self.doubts: set[Doubt] = set()

    def sequences(
        self, window: Window, pause: Callable[[], None]
    ) -> Iterator[tuple[Order, list[Floats] | None]]:
        """Long sequences, each with its witnesses, or with None if it is too near a tie to tell.

        When this ends, no sequence longer than `floor()` is left but those that it gave.
        """
        windows = [window]
        while windows:
            window = windows.pop()
            for order in self._long_orders(window, pause):
                cuts: list[float] = []
                found = self._witnesses(order, window.low, window) or self._bisect(
                    order, window, cuts
                )
                if found is True and cuts:  # a tie at one scale must not hide the other scales
                    edges = [window.low, *sorted(cuts), window.high]
                    windows += reversed([window.part(a, b) for a, b in zip(edges, edges[1:])])
                    break
                if found is False:
                    windows += reversed(self._coarse_parts(order, window, cuts))
                    break
                yield order, None if found is True else found

    def _independent(self, earlier: Sequence[int], column: int, window: Window) -> bool:
        verdict = self._oracle.ask(earlier, column, window, self._budget)
        if isinstance(verdict, Doubt):
            self.doubts.add(verdict)
            return self._lenient
        return verdict is not None

    def _long_orders(self, window: Window, pause: Callable[[], None]) -> Iterator[Order]:
        known: dict[frozenset[int], Order | None] = {}
        columns = np.argsort(self._oracle.sizes, kind="stable").tolist()
        stack: list[tuple[Order, list[int]]] = [((), columns)]
        while stack:
            order, candidates = stack.pop()
            if len(order) > self._floor():
                yield order
            children, spare = [], len(order) + len(candidates) - self._floor()
            for column in candidates:
                if spare <= 0:
                    break
                pause()
                if longer := self._extended(order, column, window, known):
                    children.append((longer, column))
                else:
                    spare -= 1
            if spare > 0:
                later = [column for _, column in children]
                stack += reversed(
                    [(o, later[i + 1 :]) for i, (o, _) in enumerate(children[:spare])]
                )
            if len(known) > 500_000:
                known.clear()

    def _extended(
        self, order: Order, column: int, window: Window, known: dict[frozenset[int], Order | None]
    ) -> Order | None:
        """An order for the set with `column` added, found by peeling off last elements."""
        rest, tail = list(order), []
        whole = frozenset((*order, column))
        while (key := frozenset((*rest, column))) not in known:
            if self._independent(rest, column, window):
                known[key] = (*rest, column)
                break
            others = ((j, [i for i in rest if i != j]) for j in reversed(rest))
            last = next(
                (j for j, left in others if self._independent([*left, column], j, window)), None
            )
            if last is None:
                known[key] = None
                break
            rest.remove(last)
            tail.append(last)
        head = known[key]
        known[whole] = head and (*head, *reversed(tail))
        return known[whole]

    def _holds(self, order: Order, window: Window) -> bool:
        return all(
            self._independent(order[:i], order[i], window) for i in reversed(range(len(order)))
        )

    def _witnesses(self, order: Order, scale: float, window: Window) -> list[Floats] | None:
        point, found = window.part(scale, scale), []
        for i in reversed(range(len(order))):
            verdict = self._oracle.ask(order[:i], order[i], point, self._budget)
            if not isinstance(verdict, np.ndarray):
                return None
            found.append(verdict)
        return found[::-1]

    def _bisect(self, order: Order, window: Window, cuts: list[float]) -> list[Floats] | bool:
        """Witnesses at a common scale; True if that cannot be told; False if `cuts` refute it."""
        if window.high <= window.low * _NARROWEST:
            return True
        middle = math.sqrt(window.low) * math.sqrt(window.high)
        if found := self._witnesses(order, middle, window):
            return found
        cuts.append(middle)
        for part in (window.part(window.low, middle), window.part(middle, window.high)):
            if self._holds(order, part) and (outcome := self._bisect(order, part, cuts)):
                return outcome
        return False

    def _coarse_parts(self, order: Order, window: Window, cuts: list[float]) -> list[Window]:
        """As few parts as `cuts` allow, in none of which the order holds."""
        edges, parts, low = [*sorted(cuts), window.high], [], window.low
        for cut, following in zip(edges, edges[1:]):
            whole = low == window.low and following == window.high
            if whole or self._holds(order, window.part(low, following)):
                parts.append(window.part(low, cut))
                low = cut
        return [*parts, window.part(low, window.high)]
