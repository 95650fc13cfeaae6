"""Solves the tabular step as if fitting too low were free, and then fills in the function.

That is a relaxation, so its bound always holds. When the box contains every target, as the default
box does, the filled-in function is in the set and attains the bound.
"""

import time
from collections.abc import Sequence

import numpy as np

from beopt._optimism.incumbent import PRUNING_GAP
from beopt._optimism.monotone import state
from beopt._optimism.monotone.kernel import search
from beopt._optimism.statistics import Empirical
from beopt._problem.arrays import Floats
from beopt._problem.budget import Budget
from beopt._problem.continuous import TabularClass

_SMALL_NODES = 12
_MOST_NODES = 4_000  # the reach of every node from every other is stored


class MonotoneSearch:
    def __init__(
        self, functions: TabularClass, steps: Sequence[Empirical], beta: float, start: Floats
    ) -> None:
        self._steps, self._shape, self._start, self._beta = steps, functions.shape, start, beta
        self._low, self._high = (np.array(x, dtype=float) for x in (functions.low, functions.high))
        self._bonus = np.zeros(self._shape)
        self.upper, self.nodes = np.inf, 0

    def function(self) -> Floats:
        """Every pair at its target plus its bonus, and untried pairs at the top of the box."""
        q, values = np.zeros(self._shape), np.zeros(self._shape[1])
        for h, step in reversed(list(enumerate(self._steps))):
            layer = q[h].ravel()
            layer[:] = self._high[h]
            layer[step.pairs] = step.rewards + step.transitions @ values[step.successors]
            q[h] = np.clip(q[h] + self._bonus[h], self._low[h], self._high[h])
            values = q[h].max(axis=1)
        return q

    def run(self, budget: Budget, hint: Floats | None) -> None:
        horizon, states, actions = self._shape
        tried = np.zeros((horizon, states * actions), dtype=bool)
        for h, step in enumerate(self._steps):
            tried[h, step.pairs] = True
        inside = np.asarray(tried.reshape(self._shape).all(axis=2))
        inside[0] &= self._start > 0
        if not self._beta or not inside[0].any():
            self.upper = float(self._start @ self.function()[0].max(axis=1))
            return
        if inside.sum() > _MOST_NODES:
            return
        graph, banned = self._graph(inside)
        work = state.new_work(graph)
        work.banned_at[banned] = -1
        if hint is not None:
            work.policy[:] = hint[inside].argmax(axis=1)
        done, steps = False, 4
        try:
            while not done:
                budget.check()
                if search.ready((graph, work, 1), len(graph.base) <= _SMALL_NODES):
                    before = time.monotonic()
                    done = search(graph, work, steps) == state.DONE
                    steps = steps * 4 if time.monotonic() - before < 0.005 else steps // 2 + 1
        finally:
            value, settled, root = work.bounds
            self.upper = max(value, settled if done else root) + 1e-12 * np.abs(self._high).max()
            self.nodes = int(work.status[state.NODES])
            self._bonus[*np.nonzero(inside), work.best_policy] = work.best_bonus

    def _graph(self, inside: np.ndarray) -> tuple[state.Graph, np.ndarray]:
        actions = self._shape[2]
        number = np.cumsum(inside).reshape(inside.shape) - 1
        bases, counts, degrees, heads, shares, banned = [], [], [], [], [], []
        for h, step in enumerate(self._steps):
            rows = inside[h, step.pairs // actions]
            moves, base = step.transitions[rows], step.rewards[rows]
            if len(step.successors):
                inner = inside[h + 1, step.successors]
                base = base + moves[:, ~inner].sum(axis=1) * self._high[h + 1]
                moves = moves[:, inner]
                heads.append(number[h + 1, step.successors[inner]][np.nonzero(moves)[1]])
            bases.append(base.reshape(-1, actions))
            counts.append(step.counts[rows].reshape(-1, actions))
            degrees.append(np.count_nonzero(moves, axis=1))
            shares.append(moves[moves != 0])
            by_node = moves.reshape(len(bases[-1]), actions, moves.shape[1])
            banned.append(_dominated(bases[-1], counts[-1], by_node))
        start = np.zeros(inside.sum())
        start[: inside[0].sum()] = self._start[inside[0]]
        graph = state.Graph(
            first_node=np.append(0, np.cumsum(inside.sum(axis=1))),
            first_arc=np.append(0, np.cumsum(np.concatenate(degrees))),
            head=np.concatenate([np.zeros(0, np.int64), *heads]),
            probability=np.concatenate(shares),
            base=np.concatenate(bases),
            count=np.concatenate(counts),
            high=self._high,
            start=start,
            start_base=float(self._start[~inside[0]].sum() * self._high[0]),
            beta=self._beta,
            gap=PRUNING_GAP,
        )
        return graph, np.concatenate(banned)


def _dominated(base: Floats, count: Floats, moves: Floats) -> np.ndarray:
    """An action is no better than one with the same successors, no less reward and no more data."""
    same = (moves[:, :, None] == moves[:, None]).all(axis=3)
    no_better = same & (base[:, :, None] <= base[:, None]) & (count[:, :, None] >= count[:, None])
    later = np.tri(base.shape[1], k=-1, dtype=bool)
    return (no_better & (later | ~no_better.swapaxes(1, 2))).any(axis=2)
