"""The dimension of a tiny table in one go, without NumPy, whose calls would cost the most.

The *threshold* of a sequence is the cost of its least witness: every load must stay below it. A
depth-first search follows all thresholds at once, as the bits of one integer.
"""

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from operator import add, mul
from typing import NamedTuple

from beopt._exact import table as tables
from beopt._exact.table import Table
from beopt._sequences.counting import Census, census
from beopt._sequences.sequence import Chain, Convention, checked_chain

_MOST_CELLS = 600
_LONGEST = 10  # the search is not tried where counting allows more
_MOST_WORK = 200_000  # cells read; by then the general search would have been as quick

_fraction = lru_cache(maxsize=1_024)(Fraction)  # a search over many tables meets few numbers


class TinyAnswer(NamedTuple):
    """No sequence is longer than `most`, and `chain` is that long, unless it is of no interest."""

    most: int
    chain: Chain | None
    rows: Census
    columns: Census


def solve_tiny(
    table: Table, eps: Fraction, convention: Convention, floor: int
) -> TinyAnswer | None:
    """None if the table is not tiny. Sequences no longer than `floor` are of no interest."""
    height, width = table.shape
    if height * width > _MOST_CELLS or not (whole := tables.integer_cells(table)):
        return None
    cells, denominator = whole
    norm, scale = convention
    # Costs are whole numbers, so those up to `small` belong to sizes of at most ε.
    small = (eps.numerator * denominator) ** norm // eps.denominator**norm
    flat = tuple(map(mul, cells, cells) if norm == 2 else map(abs, cells))
    usable = [j for j in range(width) if max(flat[j::width]) > small]
    by_row = list(zip(*[flat[j::width] for j in usable]))
    rows = census(height, [(g, row) for g, row in enumerate(by_row) if max(row) > small])
    kept_rows = rows.kept
    by_column = dict(zip(usable, zip(*[by_row[g] for g in kept_rows])))
    columns = census(width, by_column.items())
    # Light columns first, since they leave the most room.
    kept_columns = sorted(columns.kept, key=lambda j: sum(by_column[j]))
    counted = len(kept_columns) if scale == "each" else min(len(kept_rows), len(kept_columns))
    if counted <= floor:
        return TinyAnswer(counted, None, rows, columns)
    if counted > _LONGEST:
        return None
    thresholds = [small + 1] if scale == "fixed" else sorted({x for x in flat if x > small})
    search = _Search([by_column[j] for j in kept_columns], thresholds, scale != "each", floor)
    if not search.run():
        return None
    if search.longest == floor:
        return TinyAnswer(floor, None, rows, columns)
    witnesses = [kept_rows[g] for g in search.witnesses()]
    elements = [kept_columns[j] for j in search.order]
    values = [[_fraction(cells[g * width + j], denominator) for j in elements] for g in witnesses]
    chain = checked_chain(witnesses, elements, values, eps, convention)
    assert chain
    return TinyAnswer(len(chain), chain, rows, columns)


class _Search:
    """`costs[j][g]` is the cost of row g at column j, and `thresholds` increase.

    Unless the threshold is `shared`, each place may take its own. `longest` is the length to beat,
    and `order` has the columns of the last sequence that did.
    """

    def __init__(
        self, costs: Sequence[Sequence[int]], thresholds: list[int], shared: bool, floor: int
    ) -> None:
        self._costs, self._thresholds, self._shared = costs, thresholds, shared
        self.longest = floor
        self.order: tuple[int, ...] = ()
        self._threshold = 0
        self._all = (1 << len(thresholds)) - 1
        # For each column, the rows that can be its witness, and the thresholds at which they can.
        self._witnesses = [
            [(g, (1 << k) - 1) for g, x in enumerate(column) if (k := bisect_right(thresholds, x))]
            for column in costs
        ]
        self._seen: dict[int, int] = {}  # for a set of columns, the thresholds already explored
        self._nodes_left = _MOST_WORK // (len(costs) * len(costs[0]))

    def run(self) -> bool:
        """Whether the search came to its end within the work allowed."""
        self._extend((), 0, [0] * len(self._costs[0]), self._all, range(len(self._costs)))
        return self._nodes_left >= 0

    def witnesses(self) -> list[int]:
        """A row for each column of `order`."""
        rows, loads = [], [0] * len(self._costs[0])
        for column in self.order:
            costs = self._costs[column]
            for row, _ in self._witnesses[column]:
                threshold = self._threshold if self._shared else costs[row]
                if loads[row] < threshold <= costs[row]:
                    rows.append(row)
                    break
            loads = list(map(add, loads, costs))
        return rows

    def _extend(
        self,
        order: tuple[int, ...],
        chosen: int,
        loads: list[int],
        allowed: int,
        candidates: Sequence[int],
    ) -> None:
        """Try all that can follow `order`, whose set is `chosen`, at the thresholds `allowed`."""
        thresholds = self._thresholds
        if len(order) > self.longest:
            self.longest, self.order = len(order), order
            self._threshold = thresholds[allowed.bit_length() - 1]
        self._nodes_left -= 1
        above_load = [allowed & -1 << bisect_right(thresholds, load) for load in loads]
        moves, live_rows = {}, 0
        for column in candidates:
            reached = 0
            for row, up_to_value in self._witnesses[column]:
                if both := above_load[row] & up_to_value:
                    reached |= both
                    live_rows |= 1 << row
            if reached:
                moves[column] = reached if self._shared else self._all
        # Loads only grow, so a column or a row that cannot come next can never come later.
        more = min(len(moves), live_rows.bit_count()) if self._shared else len(moves)
        for column, reached in moves.items():
            if len(order) + more <= self.longest or self._nodes_left < 0:
                return
            grown = chosen | 1 << column
            if fresh := reached & ~(seen := self._seen.get(grown, 0)):
                self._seen[grown] = seen | fresh
                heavier = list(map(add, loads, self._costs[column]))
                self._extend((*order, column), grown, heavier, fresh, list(moves))
