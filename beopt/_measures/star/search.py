"""The largest star over several tables and bases. Every star is rechecked in rationals."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import table as tables
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.pacing import paced
from beopt._exact.table import Magnitudes, Table
from beopt._measures.star import kernel
from beopt._measures.star.kernel import DEPTH, FLOOR, ROOT, State
from beopt._runtime.budget import Budget

_COMPILED_WORK, _INTERPRETED_WORK = 10_000_000, 10_000  # between two looks at the clock
_DIVE_WORK = 3_000_000  # cells times roots; a larger table dives from only some of its roots
_MOST_INTERPRETED_CELLS = 20_000
_EXACT_IN_FLOATS = 2**20  # sums of the squares of integers below this are not rounded
_MOST_KEPT_BYTES = 100_000_000
_SEARCH_SHARE = 0.8  # of a time limit; the rest goes to lowering the upper bound


class Star(NamedTuple):
    """`values[i][j]` is witness i minus the base at point j, and `scale_squared` the least ε′²."""

    step: int
    base: Any
    points: tuple[int, ...]
    witnesses: tuple[Any, ...]
    values: tuple[tuple[Fraction, ...], ...]
    scale_squared: Fraction


def checked_scale(values: Exact, eps: Fraction) -> Fraction:
    """The least ε′² at which a square matrix of differences is a star, by the definition."""
    loads = [_load(row, i) for i, row in enumerate(paced(values))]
    scale_squared = max([eps**2, *loads])
    assert all(value**2 > scale_squared for value in values.diagonal()), "not a star"
    return scale_squared


def _load(row: Exact, own: int) -> Fraction:
    return sum((value**2 for j, value in enumerate(row) if value and j != own), Fraction(0))


@dataclass
class Centre:
    """One base in one step's table, with a bound on the stars about it."""

    step: int
    table: Table
    base: int
    upper: int
    sizes: "_Sizes | None" = None  # kept between passes while there is room


class StarSearch:
    """`best` and `upper` are true whenever `run` is stopped."""

    def __init__(self, eps: Fraction) -> None:
        self._eps, self._room = eps, _MOST_KEPT_BYTES
        self.centres: list[Centre] = []
        self.best: Star | None = None

    @property
    def lower(self) -> int:
        return len(self.best.points) if self.best else 0

    @property
    def upper(self) -> int:
        return max([self.lower, *(centre.upper for centre in self.centres)])

    def run(self, budget: Budget) -> None:
        """A quick dive about every base, and then the whole search.

        If that is about to run out of time, ever smaller sizes are ruled out in its place.
        """
        with budget.guard():
            with (first := budget.part(budget.remaining * _SEARCH_SHARE)).guard():
                self.dive(self.centres, first)
                self._pass(self.centres, 0, first)
            while self.lower < self.upper:
                floor = self.upper - max(1, (self.upper - self.lower) // 2)
                self._pass(self.centres, floor, budget)

    def dive(self, centres: Sequence[Centre], budget: Budget) -> None:
        """Look for large stars without ever going back."""
        self._pass(centres, 0, budget, dive=True)

    def _pass(
        self, centres: Sequence[Centre], floor: int, budget: Budget, dive: bool = False
    ) -> None:
        """Find the stars of more than `floor` points, or show that there are none."""
        least = max(floor, self.lower)
        for centre in centres:
            if centre.upper <= least:
                continue
            budget.check()
            sizes = self._sizes(centre)
            centre.upper = min(centre.upper, *sizes.ranks.shape)
            if centre.upper <= least:
                continue
            state = sizes.state(least, dive)
            for _ in _stars(state, budget):
                if star := sizes.star(state):
                    self.best = star
                    state.counters[FLOOR] = least = self.lower
                    if least >= centre.upper:
                        break
            if not dive:
                centre.upper = min(centre.upper, least)

    def _sizes(self, centre: Centre) -> "_Sizes":
        if centre.sizes:
            return centre.sizes
        sizes = _Sizes(centre, self._eps)
        self._room -= math.prod(centre.table.shape) * (16 + tables.cell_bytes(centre.table))
        centre.sizes = sizes if self._room > 0 else None
        return sizes


def _stars(state: State, budget: Budget) -> Iterator[None]:
    """Run the kernel, and yield whenever `state` holds a star above its floor."""
    small = state.ranks.size <= _MOST_INTERPRETED_CELLS
    while True:
        budget.check()
        # A dive goes on while the kernel is compiled, so that even a short limit finds a star.
        if kernel.advance.ready((state, 0), small) or (small and state.counters[kernel.DIVE]):
            work = _COMPILED_WORK if kernel.advance.compiled else _INTERPRETED_WORK
            status = kernel.advance(state, work)
            if status == kernel.DONE:
                return
            if status == kernel.FOUND:
                yield


class _Sizes:
    """The sizes |f − base| by point and function, less repeats and all that is within ε."""

    def __init__(self, centre: Centre, eps: Fraction) -> None:
        self._centre, self._eps = centre, eps
        everyone = np.arange(centre.table.shape[0])
        self._differences = tables.row_differences(
            centre.table, everyone, np.full_like(everyone, centre.base)
        )
        self._sizes = Magnitudes(self._differences)
        self._first = bisect.bisect_right(range(len(self._sizes)), eps, key=self._sizes.__getitem__)
        ranks = self._sizes.ranks
        self._points = _distinct_large(ranks.T, self._first)
        self._functions = _distinct_large(ranks[:, self._points], self._first)
        self.ranks = np.ascontiguousarray(ranks[np.ix_(self._functions, self._points)].T)

    @cached_property
    def _roots(self) -> Indices:
        """Each as rank·points + point, in increasing order."""
        large = self.ranks >= self._first
        return np.unique(self.ranks[large].astype(np.int64) * len(large) + np.nonzero(large)[0])

    def state(self, floor: int, dive: bool) -> State:
        points, functions = self.ranks.shape
        keys = _spread(self._roots, max(1, _DIVE_WORK // self.ranks.size)) if dive else self._roots
        root_ranks, root_points = np.divmod(keys, points)
        squares, limits = self._squares
        levels = min(points, functions) + 1
        return State(
            ranks=self.ranks,
            squares=squares[self.ranks],
            root_ranks=root_ranks,
            root_points=root_points,
            root_limits=limits[root_ranks],
            counters=np.array([-1, 0, floor, dive, 0], dtype=np.int64),
            points=np.zeros(levels, np.int64),
            marks=np.zeros(levels, np.int64),
            functions=np.empty((levels, functions), np.int32),
            owners=np.empty((levels, functions), np.int32),
            loads=np.empty((levels, functions)),
            function_counts=np.zeros(levels, np.int64),
            free_counts=np.zeros(levels, np.int64),
            candidates=np.empty((levels, points), np.int32),
            candidate_counts=np.zeros(levels, np.int64),
        )

    @cached_property
    def _squares(self) -> tuple[Floats, Floats]:
        """By rank: the square, and a limit that no float sum reaches unless its true sum does."""
        integers = self._sizes.small_integers(len(self._sizes), _EXACT_IN_FLOATS)
        if integers is not None:
            return integers**2, integers**2
        floats = self._sizes.floats
        # Floats that have underflowed say nothing, and the check in rationals does all the work.
        squares = np.where(floats > 1e-300, floats / max(floats[-1], 1e-300), 0) ** 2
        return squares, squares * (1 + 1e-9) + 1e-290

    def star(self, state: State) -> Star | None:
        """The star that the kernel reports, unless it fails by a tie that floats could not see."""
        size, least = state.counters[DEPTH] + 1, self._sizes[state.root_ranks[state.counters[ROOT]]]
        points, count = self._points[state.points[:size]], state.function_counts[size]
        functions, owners = (
            self._functions[state.functions[size, :count]],
            state.owners[size, :count],
        )
        witnesses, rows = [], []
        for position in range(size):
            for function in functions[owners == position].tolist():
                row = tables.entries(tables.select(self._differences, function, points))
                if _load(row, position) < least**2:
                    witnesses.append(function)
                    rows.append(row)
                    break
            else:
                return None
        scale_squared = checked_scale(np.stack(rows), self._eps)
        step, base, values = self._centre.step, self._centre.base, tuple(map(tuple, rows))
        return Star(step, base, tuple(points.tolist()), tuple(witnesses), values, scale_squared)


def _distinct_large(ranks: Any, first: int) -> Any:
    """The first of each set of equal rows that has an entry above ε."""
    found: dict[bytes, int] = {}
    for row in np.flatnonzero((ranks >= first).any(axis=1)).tolist():
        found.setdefault(ranks[row].tobytes(), row)
    return np.array(list(found.values()), dtype=np.int64)


def _spread(items: Indices, most: int) -> Indices:
    """At most `most` items: the middle one of each of that many equal parts."""
    if len(items) <= most:
        return items
    return items[(2 * np.arange(most) + 1) * len(items) // (2 * most)]


def compile_star_search() -> None:
    """Compile the kernel now, and wait for it."""
    state = _Sizes(Centre(0, Table([[0], [2]]), 0, 1), Fraction(1)).state(0, dive=False)
    while not kernel.advance.ready((state, 0), small=False):
        pass
