"""The graph of the tabular search. Its shape changes only when a new transition is seen."""

from collections.abc import Sequence

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.incumbent import PRUNING_GAP
from beopt._optimism.monotone.state import Graph
from beopt._optimism.statistics import Empirical


class Layout:
    """Where the graph's numbers are found in the steps' statistics, laid end to end."""

    def __init__(
        self, shape: tuple[int, int, int], steps: Sequence[Empirical], start: Floats, high: Floats
    ) -> None:
        horizon, states, actions = shape
        tried = np.zeros((horizon, states * actions), dtype=bool)
        for h, step in enumerate(steps):
            tried[h, step.pairs] = True
        self.inside = inside = np.asarray(tried.reshape(shape).all(axis=2))
        inside[0] &= start > 0
        self.places = np.nonzero(inside)
        self._high, self._actions, self._start_base = high, actions, start @ ~inside[0] * high[0]
        self._start = np.where(self.places[0] == 0, start[self.places[1]], 0.0)
        self._first_node = np.append(0, np.cumsum(inside.sum(axis=1)))
        kept = [inside[h, step.pairs // actions] for h, step in enumerate(steps)]
        self._rows = np.flatnonzero(np.concatenate(kept))
        moves, cells = [], 0
        for h, step in enumerate(steps):
            row, column = np.nonzero(step.transitions * kept[h][:, None])
            pair = self._first_node[h] * actions + np.cumsum(kept[h])[row] - 1
            cell = cells + row * len(step.successors) + column
            moves.append((pair, cell, (h + 1) * states + step.successors[column]))
            cells += step.transitions.size
        pair, cell, successor = map(np.concatenate, zip(*moves))
        inner = inside.ravel()[successor]
        self._arcs, self._head = cell[inner], np.cumsum(inside)[successor[inner]] - 1
        self._first_arc = np.searchsorted(pair[inner], np.arange(len(self._rows) + 1))
        self._exits = pair[~inner], cell[~inner], high[successor[~inner] // states]

    def graph(self, steps: Sequence[Empirical], beta: float, earlier: Graph | None) -> Graph:
        shares = np.concatenate([step.transitions.ravel() for step in steps])
        pair, cell, worth = self._exits
        base = np.concatenate([step.rewards for step in steps])[self._rows]
        base += np.bincount(pair, shares[cell] * worth, len(base))
        count = np.concatenate([step.counts for step in steps])[self._rows]
        base, probability = base.reshape(-1, self._actions), shares[self._arcs]
        return Graph(
            first_node=self._first_node,
            first_arc=self._first_arc,
            head=self._head,
            probability=probability,
            base=base,
            count=count.reshape(base.shape),
            earlier_probability=earlier.probability if earlier else probability,
            earlier_base=earlier.base if earlier else base,
            high=self._high,
            start=self._start,
            start_base=float(self._start_base),
            beta=beta,
            gap=PRUNING_GAP,
        )
