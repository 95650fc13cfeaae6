"""Solves the tabular step as if fitting too low were free, and then fills in the function.

That is a relaxation, so its bound always holds. When the box contains every target, as the default
box does, the filled-in function is in the set and attains the bound. With the infimum over the
class that is so whenever no target falls below the box.
"""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from beopt._exact.arrays import Floats
from beopt._model.classes.parametric import Parametric
from beopt._optimism.incumbent import PRUNING_GAP
from beopt._optimism.monotone import state
from beopt._optimism.monotone.kernel import search
from beopt._optimism.monotone.layout import Layout
from beopt._optimism.statistics import Empirical
from beopt._runtime.budget import Budget

_SMALL_NODES = 12
_MOST_NODES = 4_000  # the reach of every node from every other is stored
_LEAF_BYTES = 2**22


class MonotoneSearch:
    """One for a whole run: data may be added between solves, but not taken away."""

    def __init__(self, functions: Parametric, radius: float, start: Floats, infimum: str) -> None:
        """`radius` is √β."""
        self._shape, self._start = functions.shape, start
        self._ranges = [functions.layer_range(h) for h in range(functions.shape[0])]
        self._high = np.array([high for _, high in self._ranges]).reshape(self._shape)
        lows = np.array([(low.min(), low.max()) for low, _ in self._ranges])
        # No target falls below the box if no reward falls below these, but for rounding.
        self._safe_rewards = lows[:, 1] - np.append(lows[1:, 0], 0) - 4e-16 * np.abs(lows).max()
        self._over_class = infimum == "class"
        # A slightly smaller radius keeps the function inside the set when it is rounded. It lowers
        # each step's values by no more than the difference.
        margin = min(radius, PRUNING_GAP / 8 / len(self._high))
        self._beta, self._forgone = (radius - margin) ** 2, margin * len(self._high)
        self._support = -1
        self._earlier: tuple[state.Graph, state.Work] | None = None
        self._stride = 4

    def function(self) -> Floats:
        """Every pair at its target plus its bonus, and untried pairs at the top of the box."""
        q, values = self._bonus.copy(), np.zeros(self._shape[1])
        for h, step in reversed(list(enumerate(self._steps))):
            low, high = self._ranges[h]
            layer = high.copy()
            layer[step.pairs] = step.rewards + step.transitions @ values[step.successors]
            layer += q[h].ravel()
            q[h].flat = np.minimum(np.maximum(layer, low), high)
            values = q[h].max(axis=1)
        return q

    def load(self, steps: Sequence[Empirical]) -> None:
        """Take new data, and forget the bound and the function of the old."""
        self._steps, self._bonus, self.upper, self.nodes = steps, np.zeros(self._shape), np.inf, 0
        shortfalls = self._shortfalls()
        self.bounds_the_class = shortfalls is None
        # Raised by its shortfall, no target falls below the box, so the bound holds for the class.
        self._raised = steps
        if shortfalls and self._over_class:
            self._raised = [replace(x, rewards=x.rewards + up) for x, up in zip(steps, shortfalls)]

    def _shortfalls(self) -> list[Floats] | None:
        """How far below the box each target is when no bonus is spent. None if none is."""
        steps, safe = self._steps, self._safe_rewards.tolist()
        if all(step.rewards.min(initial=np.inf) >= least for step, least in zip(steps, safe)):
            return None
        values = np.vstack([self.function().max(axis=2), np.zeros(self._shape[1])])
        shortfalls = [
            np.maximum(low[x.pairs] - x.rewards - x.transitions @ following[x.successors], 0)
            for x, (low, _), following in zip(steps, self._ranges, values[1:])
        ]
        return shortfalls if any(map(np.any, shortfalls)) else None

    def run(self, budget: Budget, hint: Floats | None) -> None:
        """`upper` and `function` are valid for the loaded data, even if this is cut short."""
        steps, earlier, self._earlier = self._raised, self._earlier, None
        if (support := sum(step.support for step in steps)) != self._support:
            self._layout = Layout(steps, self._start, self._high)
            self._support, earlier = support, None
        layout = self._layout
        if not self._beta or not layout.inside[0].any():
            values = self.function().max(axis=2)
            rounding = self._rounding(np.abs(values).max()) if layout.inside[0].any() else 0
            self.upper = float(self._start @ values[0]) + self._forgone + rounding
        elif len(layout.places[0]) <= _MOST_NODES:
            graph = layout.graph(steps, self._beta, earlier and earlier[0])
            size = max(np.abs(self._high).max(), np.abs(graph.base).max())
            graph = graph._replace(gap=max(graph.gap, self._rounding(size)))
            if earlier:
                work = earlier[1]
            else:
                room = 1 if hint is None else 2 + _LEAF_BYTES // (graph.base.size + 16)
                work, self._stride = state.new_work(graph, room), 4
            state.restart(work)
            if hint is not None:
                work.policy[:] = hint[layout.places].argmax(axis=1)
            self._search(graph, work, budget, self._forgone + self._rounding(size))
            self._earlier = (graph, work) if hint is not None else None

    def _rounding(self, size: float) -> float:
        """The error of a backward induction whose terms have this size."""
        horizon, states, _ = self._shape
        return float(size) * max(1e-13, 2.3e-16 * horizon * (min(states, self._support) + 8))

    def _search(self, graph: state.Graph, work: state.Work, budget: Budget, slack: float) -> None:
        done = False
        try:
            while not done:
                budget.check()
                if search.ready((graph, work, 1), len(graph.base) <= _SMALL_NODES):
                    before = time.monotonic()
                    done = search(graph, work, self._stride) == state.DONE
                    if time.monotonic() - before > 0.005:
                        self._stride = self._stride // 2 + 1
                    elif not done:
                        self._stride *= 4
        finally:
            value, settled, root = work.bounds.tolist()
            self.upper = max(value, settled if done else root) + slack
            self.nodes = int(work.status[state.NODES])
            self._bonus[*self._layout.places, work.best_policy] = work.best_bonus
