"""Steps that refute a goal from its first element on.

They suit the sparse tables of real MDPs, whose dimension is near their number of rows. There, most
goals fail even in their *outline*, in which loads are forgotten: a column only removes the rows
whose entry alone is above the scale.
"""

from collections.abc import Hashable

from beopt._checker.checker import Goal, Table
from beopt._proofs.backward import free_last
from beopt._proofs.refutation import Hints, Step

_EFFORT = 20_000  # sets of rows that one question to an outline may visit
_MOST_SPARE = 100  # rows beyond those needed; with more, an outline seldom fails


def forward(table: Table, goal: Goal, hints: Hints) -> Step:
    """Follow the outline where it fails. Elsewhere narrow the scale, and then count the loads."""
    outline = hints.get("outline") or _Outline(table, goal)
    if outline.fails(live := sum(1 << row for row in goal.rows), goal.need):
        hints["outline"] = outline
        row = outline.forced(live)
        return ("skim", []) if row is None else ("row", [row])
    entries = {table.cost[row][j]: [row, j] for row in goal.rows for j in goal.columns}
    if undecided := sorted(cost for cost in entries if goal.low < cost <= goal.high):
        return "split", entries[undecided[len(undecided) // 2]]
    hints["outline"] = outline
    return _free_first(table, goal) or free_last(table, goal) or ("first", [])


def forward_key(goal: Goal) -> Hashable:
    return tuple(goal.rows)


def _free_first(table: Table, goal: Goal) -> Step | None:
    """A column that loads no row but its witness can always come first."""
    for j in goal.columns:
        loaded = [row for row in goal.rows if table.cost[row][j]]
        if len(loaded) == 1:
            return "row", loaded
    return None


class _Outline:
    """Sets of rows are the bits of an integer."""

    def __init__(self, table: Table, goal: Goal) -> None:
        def above(column: int, level: int) -> int:
            return sum(1 << row for row in goal.rows if table.cost[row][column] > level)

        # For each column: the rows that might witness it, and those that it surely removes.
        self._columns = sorted({(above(j, goal.low), above(j, goal.high)) for j in goal.columns})
        self._known: dict[tuple[int, int], bool] = {}
        self._effort, self._pace = 0, table.pace

    def forced(self, live: int) -> int | None:
        """A row that some column removes alone. Nothing is lost by playing that column at once."""
        for witnesses, removed in self._columns:
            if witnesses & live and (removed & live).bit_count() <= 1:
                return (removed & live or witnesses & live).bit_length() - 1
        return None

    def fails(self, live: int, need: int) -> bool:
        """Whether `need` more columns are seen to be impossible with these rows."""
        self._effort = _EFFORT
        return live.bit_count() - need <= _MOST_SPARE and self._fails(live, need)

    def _fails(self, live: int, need: int) -> bool:
        while need and (row := self.forced(live)) is not None:
            live, need = live & ~(1 << row), need - 1
        if live.bit_count() < need:
            return True
        if (live, need) not in self._known:
            self._pace()
            self._effort -= 1
            if need == 0 or self._effort < 0:
                return False
            rests = {live & ~removed for witnesses, removed in self._columns if witnesses & live}
            large = [rest for rest in rests if rest.bit_count() >= need - 1]
            large.sort(key=int.bit_count, reverse=True)
            self._known[live, need] = all(self._fails(rest, need - 1) for rest in large)
        return self._known[live, need]
