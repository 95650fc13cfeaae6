"""The graph of the tabular search. Its shape changes only when a new transition is seen."""

from collections.abc import Sequence

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.incumbent import PRUNING_GAP
from beopt._optimism.monotone.state import Graph
from beopt._optimism.statistics import Empirical


class Layout:
    """Where the graph's numbers are found in the steps' statistics, laid end to end."""

    def __init__(self, steps: Sequence[Empirical], start: Floats, high: Floats) -> None:
        """`high` is the top of the box, (H, S, A)."""
        horizon, states, actions = high.shape
        tried, tops = np.zeros((horizon, states * actions), dtype=bool), high.max(axis=2)
        for h, step in enumerate(steps):
            tried[h, step.pairs] = True
        settled = tried.reshape(high.shape) | (high < tops[..., None])
        self.inside = inside = np.asarray(settled.all(axis=2))
        inside[0] &= start > 0
        self.places = np.nonzero(inside)
        self._high, self._start_base = high[self.places], start @ (~inside[0] * tops[0])
        self._start = np.where(self.places[0] == 0, start[self.places[1]], 0.0)
        self._first_node = np.append(0, np.cumsum(inside.sum(axis=1)))
        kept = [inside[h, step.pairs // actions] for h, step in enumerate(steps)]
        self._rows = np.flatnonzero(np.concatenate(kept))
        self._tried = tried.reshape(high.shape)[self.places]
        node_of = (np.cumsum(inside) - 1).reshape(horizon, states)
        moves, cells = [], 0
        for h, step in enumerate(steps):
            row, column = np.nonzero(step.transitions * kept[h][:, None])
            state, action = np.divmod(step.pairs[row], actions)
            pair = node_of[h, state] * actions + action
            cell = cells + row * len(step.successors) + column
            moves.append((pair, cell, (h + 1) * states + step.successors[column]))
            cells += step.transitions.size
        pair, cell, successor = map(np.concatenate, zip(*moves))
        inner = inside.ravel()[successor]
        self._arcs, self._head = cell[inner], node_of.ravel()[successor[inner]]
        self._first_arc = np.searchsorted(pair[inner], np.arange(self._high.size + 1))
        self._exits = pair[~inner], cell[~inner], tops.ravel()[successor[~inner]]

    def graph(self, steps: Sequence[Empirical], beta: float, earlier: Graph | None) -> Graph:
        shares = np.concatenate([step.transitions.ravel() for step in steps])
        pair, cell, worth = self._exits
        base, count, probability = self._high.copy(), np.ones(self._high.shape), shares[self._arcs]
        base[self._tried] = np.concatenate([step.rewards for step in steps])[self._rows]
        count[self._tried] = np.concatenate([step.counts for step in steps])[self._rows]
        base += np.bincount(pair, shares[cell] * worth, base.size).reshape(base.shape)
        return Graph(
            first_node=self._first_node,
            first_arc=self._first_arc,
            head=self._head,
            probability=probability,
            base=base,
            count=count,
            earlier_probability=earlier.probability if earlier else probability,
            earlier_base=earlier.base if earlier else base,
            high=self._high,
            start=self._start,
            start_base=float(self._start_base),
            beta=beta,
            gap=PRUNING_GAP,
        )
