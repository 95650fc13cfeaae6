"""Long sequences by beam search, for lower bounds. It proves nothing about upper bounds."""

import numpy as np

from beopt._exact.pacing import checkpoint
from beopt._runtime.budget import Budget
from beopt._sequences.ranked import RankedTable
from beopt._sequences.sequence import Chain, empty_chain

_ALIVE = 1 - 1e-4  # single-precision loads below this are below the scale for certain
_MOST_CELLS = 4_000_000
_SERIAL_PRODUCT = 2**18  # multiplications: OpenBLAS gives no more than this to one thread alone


class Beam:
    """Tries scale after scale, with a beam that widens around the scales that did best.

    `tried` has the length and the quantile of each earlier attempt on this table. `effort` is in
    nominal seconds, counted from sizes and not by a clock, so that what is found repeats.
    """

    def __init__(self, table: RankedTable, tried: list[tuple[int, float]] | None = None) -> None:
        self._table = table
        self._rng = np.random.default_rng(len(tried or ()))
        self._keys = np.asarray(self._rng.integers(2**62, size=table.ranks.shape[1]))
        self._scales = np.sort(table.ranks[table.ranks >= table.first])
        self.tried = list(tried or ())
        self.best = empty_chain(table.eps)
        self.effort = 0.0

    def start(self, enough: int, budget: Budget) -> None:
        """One greedy pass at each of a few scales. The first is not skipped for lack of time."""
        ranks = set()
        for quantile in (0.6, 0.0, 0.85, 0.3, 0.95):
            if len(self.best) < enough and self._rank(quantile) not in ranks:
                ranks.add(self._rank(quantile))
                self._attempt(quantile, 1, budget)

    def widen(self, budget: Budget) -> None:
        _, centre = max(reversed(self.tried[-12:]), key=lambda attempt: attempt[0])
        spread = 0.3 * max(0.1, min(centre, 1 - centre))
        widest = max(1, _MOST_CELLS // sum(self._table.ranks.shape) // 4)
        width = min(widest, int(1.25 ** min(len(self.tried), 60)))
        self._attempt(float(np.clip(self._rng.normal(centre, spread), 0, 1)), width, budget)

    @property
    def best_rank(self) -> int:
        """The scale of the longest attempt so far."""
        return self._rank(max(self.tried, default=(0, 0.0))[1])

    def length_at(self, rank: int, width: int, budget: Budget) -> int:
        """How long a sequence seems to be possible at one scale. It is not rechecked."""
        witness = self._table.ranks >= rank
        return len(self._columns(self._table.relative_costs(rank), witness, width, budget))

    def _rank(self, quantile: float) -> int:
        return int(self._scales[int(quantile * (len(self._scales) - 1))])

    def _attempt(self, quantile: float, width: int, budget: Budget) -> None:
        checkpoint()
        rank = self._rank(quantile)
        witness = self._table.ranks >= rank
        cost = self._table.relative_costs(rank)
        columns = self._columns(cost, witness, width, budget)
        self.tried.append((len(columns), quantile))
        if len(columns) > len(self.best):
            self.best = self._with_witnesses(cost, witness, columns) or self.best
        budget.check()

    def _columns(
        self, cost: np.ndarray, witness: np.ndarray, width: int, budget: Budget
    ) -> list[int]:
        """Grow sets of columns forward, and keep those that leave the rows the most room."""
        useful = witness.any(axis=1)
        by_column = np.ascontiguousarray(cost[useful].T)
        sees = witness[useful].astype(np.float32)
        mild = np.exp(-by_column.T) * (1 - sees)
        loads = np.zeros((1, len(sees)), np.float32)
        keys: np.ndarray = np.zeros(1, np.int64)
        paths = np.zeros((1, 0), np.int64)
        self.effort += 2e-4 + 2e-8 * cost.size
        while budget.remaining or not paths.size:
            room = (loads < _ALIVE) * (1.3 - loads)
            playable = _product(room, sees) > 0
            if not (count := min(int(np.count_nonzero(playable)), 8 * width + 8)):
                break
            self.effort += 5e-5 + len(loads) * (6e-11 * sees.size + 4e-8 * sum(sees.shape))
            promise = (_product(room, mild) + 1) * playable
            shortlist = np.argpartition(-promise, count - 1, axis=None)[:count]
            parent, column = np.divmod(shortlist, promise.shape[1])
            keys, fresh = np.unique(keys[parent] ^ self._keys[column], return_index=True)
            parent, column = parent[fresh], column[fresh]
            loads = loads[parent] + by_column[column]
            kept = np.argsort(-np.sqrt(np.maximum(1 - loads, 0)).sum(axis=1))[:width]
            loads, keys = loads[kept], keys[kept]
            paths = np.column_stack([paths[parent[kept]], column[kept]])
        return paths[0].tolist()

    def _with_witnesses(
        self, cost: np.ndarray, witness: np.ndarray, columns: list[int]
    ) -> Chain | None:
        chosen = cost[:, columns].astype(np.float64)
        before = np.cumsum(chosen, axis=1) - chosen
        rows = np.where(witness[:, columns], before, np.inf).argmin(axis=0)
        return self._table.chain(rows, columns)


def _product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`left @ right` in small blocks. BLAS's own threads are far slower on a busy machine."""
    block = _SERIAL_PRODUCT // right.size
    if block < 4 or len(left) <= block:
        return left @ right
    whole = len(left) // block * block
    blocks = left[:whole].reshape(-1, block, left.shape[1]) @ right
    return np.concatenate([blocks.reshape(whole, -1), left[whole:] @ right])
