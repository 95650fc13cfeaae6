"""The search over sets of distributions, and over the common scale.

Within a window of scales, let each element use a scale of its own. The sets that can then be
ordered are closed under taking subsets, and one can be ordered exactly when some element is
independent of the rest and the rest can be ordered. A window is split only when it holds a long
sequence that has no common scale.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from beopt._exact.arrays import Floats
from beopt._runtime.budget import Budget
from beopt._sequences.convex.oracle import Doubt, Oracle
from beopt._sequences.convex.scales import Order, Scales
from beopt._sequences.convex.window import Window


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
        windows, scales = [window], Scales(self._oracle, self._independent, self._budget)
        while windows:
            window = windows.pop()
            for order in self._long_orders(window, pause):
                found, parts = scales.settle(order, window)
                if parts:
                    windows += reversed(parts)
                    break
                yield order, found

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
