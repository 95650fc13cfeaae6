"""An upper bound from two searches on a part of the columns each.

The elements of a valid sequence that lie in some of the columns form a valid sequence, at the same
scale. So within one range of scales, the longest sequences of two halves add up to a bound. It is
good if like columns share a half, as the actions of one state do in a table of differences.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from beopt._exact.arrays import Indices
from beopt._runtime.budget import Budget
from beopt._sequences.beam import Beam
from beopt._sequences.ranked import RankedTable, Span
from beopt._sequences.search.driver import Searcher
from beopt._sequences.search.rules import Rule

_RANGE_RATIO = 1.14  # of sizes. In a wider range the halves would each use a scale of their own.
_MOST_RANGES, _MOST_COLUMNS, _MOST_CELLS = 200, 128, 200_000
_CUTS = 2  # for each range
_BEAM_WIDTH = 32
_SETUP_EFFORT = 0.01  # of one range, in nominal seconds, as all effort is
_WINNER_SHARE = 4  # for the cut that refuted the last length, where each other has 1


class _Part:
    """Some columns, and a bracket on their longest sequence at the scales of `span`.

    Only `upper` must be true. `lower` tells when a search is not worth trying.
    """

    def __init__(self, table: RankedTable, span: Span, budget: Budget) -> None:
        self.table, self.span, self.last_effort = table, span, 0.0
        self.upper = table.deadline_bound(span)
        scale = min(span[1], table.last)
        self.lower = Beam(table).length_at(scale, _BEAM_WIDTH, budget) if self.upper else 0


class _Cut:
    """The columns in two parts, or in one."""

    def __init__(self, parts: list[_Part], searcher_for: Callable[[RankedTable], Searcher]) -> None:
        self.parts, self._searcher_for = parts, searcher_for

    @property
    def lower(self) -> int:
        return sum(part.lower for part in self.parts)

    @property
    def upper(self) -> int:
        return sum(part.upper for part in self.parts)

    def slices(self, length: int) -> Iterator[float]:
        """Search the cheaper part, until `length` is outside the bracket. Yields the effort."""
        while self.lower < length <= self.upper:
            undecided = [part for part in self.parts if part.lower < part.upper]
            part = min(undecided, key=lambda part: part.last_effort)
            stride = self.upper - length
            if len(undecided) > 1:
                stride = min(stride, (part.upper - part.lower) // 3)
            searcher, target = self._searcher_for(part.table), part.upper - stride
            part.last_effort = 0.0
            for chain in searcher.slices(target, part.span):
                spent, part.last_effort = searcher.effort - part.last_effort, searcher.effort
                yield spent
                if chain:
                    part.lower = target
                    break
            else:
                part.upper = target - 1


class Halves:
    """Refutes lengths range by range, and keeps what it learns for shorter ones.

    In each range a few cuts take turns with a search of the uncut table. The range of the rank
    `hardest` comes first. If no cut can help there, nothing more is tried.
    """

    def __init__(self, table: RankedTable, hardest: int, threads: int, rules: Rule) -> None:
        self._table = table
        self._searcher_for = partial(Searcher, threads=threads, rules=rules, peers=_CUTS + 1)
        self._spans = sorted(_spans(table), key=lambda span: abs(sum(span) - 2 * hardest))
        self._cuts: dict[Span, list[_Cut]] = {}
        self._uppers = dict.fromkeys(self._spans, min(table.ranks.shape))
        self.effort = 0.0

    @staticmethod
    def suits(table: RankedTable) -> bool:
        small = table.ranks.shape[1] <= _MOST_COLUMNS and table.ranks.size <= _MOST_CELLS
        return small and len(_spans(table)) <= _MOST_RANGES

    @property
    def upper(self) -> int:
        return max(self._uppers.values(), default=0)

    def slices(self, length: int, budget: Budget) -> Iterator[None]:
        """Work until `upper` is below `length`, or there is no hope of that."""
        for span in self._spans:
            if span not in self._cuts:
                self._cuts[span] = [
                    _Cut([_Part(part, span, budget) for part in parts], self._searcher_for)
                    for parts in _divisions(self._table, span)
                ]
                self.effort += _SETUP_EFFORT
            cuts = self._cuts[span]
            if span == self._spans[0] and all(c.lower >= length for c in cuts if len(c.parts) > 1):
                return
            yield from self._race(cuts, length)
            self._uppers[span] = min(cut.upper for cut in cuts)
            if self._uppers[span] >= length:
                return

    def _race(self, cuts: list[_Cut], length: int) -> Iterator[None]:
        """The cuts take turns, until one refutes `length` and moves to the front, or all fail."""
        runs = {cut: cut.slices(length) for cut in cuts}
        used = dict.fromkeys(cuts, 0.0)
        while runs and all(cut.upper >= length for cut in cuts):
            cut = min(runs, key=used.__getitem__)
            if (effort := next(runs[cut], None)) is None:
                del runs[cut]
                continue
            used[cut] += effort / (_WINNER_SHARE if cut is cuts[0] else 1)
            self.effort += effort
            yield
        cuts.sort(key=lambda cut: cut.upper >= length)


def _spans(table: RankedTable) -> list[Span]:
    return list(table.bands(table.first, table.last, _RANGE_RATIO))


def _divisions(table: RankedTable, span: Span) -> Iterator[list[RankedTable]]:
    """The whole table, and then the most even ways to cut a cluster off its usable columns."""
    yield [table]
    usable = np.flatnonzero((table.ranks >= span[0]).any(axis=0))
    clusters = _clusters(table.relative_costs(span[0]).T[usable])
    smaller = [cluster for cluster in clusters if 2 * len(cluster) <= len(usable)]
    for cluster in sorted(smaller, key=len, reverse=True)[:_CUTS]:
        yield [table.with_columns(usable[cluster]), table.with_columns(np.delete(usable, cluster))]


def _clusters(points: np.ndarray) -> Iterator[Indices]:
    """Every cluster of Ward's method. Importing SciPy's would take longer than most searches."""
    members, sizes = [np.array([i]) for i in range(len(points))], np.ones(len(points))
    yield from members
    spread = np.array([np.square(points - point).sum(axis=1) for point in points], float)
    spread[np.diag_indices(len(points))] = np.inf
    for _ in range(len(points) - 1):
        i, j = divmod(int(spread.argmin()), len(points))
        merged = (sizes + sizes[i]) * spread[i] + (sizes + sizes[j]) * spread[j]
        merged = (merged - sizes * spread[i, j]) / (sizes + sizes[i] + sizes[j])
        spread[i] = spread[:, i] = merged
        spread[j] = spread[:, j] = np.inf
        members[i], sizes[i] = np.concatenate([members[i], members[j]]), sizes[i] + sizes[j]
        yield members[i]
