"""The arrays of the backward search.

An *ending* of depth d is a choice of the last d elements, each a row and a column. It still
*needs* `length − d` earlier columns, and each of those will add to the load of every chosen row.
It allows the scales in (low, high]: above its loads, and up to its least witness.

Endings with the same rows, in any order, and with like loads face nearly one question. Up to 32
form a *group*, one in each lane of a vector, and are bounded together. A column is *open* for a
group while it may still be one of the earlier columns.

All groups of one depth are extended, until the next depth has no room left or they run out. Then
the search goes down, and comes back for the remaining ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import DEPTH, LENGTH, OWN_FIELDS, Task
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import LANES, padded

FOUND_ENDING = OWN_FIELDS  # one more field of `status`
# Rows of `scratch`.
TRIAL_PRICES, STRONGEST = range(2)

_ENDINGS_IN_A_GROUP = 4  # at the least, on average, or the groups run out before the endings
_MOST_SIBLINGS = 256
_ROOT_RATIO = 1.3  # endings whose scales are further apart than this share their bounds poorly


class State(NamedTuple):
    """Most arrays are indexed by depth first. A set of columns has one mask for each 32."""

    status: Any

    # The endings. Each is an ending of the depth before, its parent, and one more element.
    ending_count: Any
    parent: Any
    row: Any
    column: Any
    low: Any
    high: Any
    loads: Any  # flat: see `first_load`

    # The groups.
    group_count: Any
    next_group: Any
    chosen_rows: Any  # in increasing order, as the loads and the weights are
    weights: Any  # see `prices`
    open_masks: Any
    member_count: Any
    members: Any

    # The group that is being extended.
    alive: Any  # the mask of its members that no rule has refuted
    group_low: Any  # the least `low` among them, and the greatest `high`
    group_high: Any
    open_count: Any
    open_columns: Any
    prices: Any  # of each column
    threshold: Any  # the price that `need` open columns are below
    priced_loads: Any  # of each member: the weighted mean of its loads
    ceilings: Any  # of each member: the most that a load may reach, with room for rounding

    # Its moves: the rows that may come next, and the columns that the current row may witness.
    candidate_count: Any
    next_candidate: Any
    candidates: Any
    least_load: Any  # by row: a bound on its load
    least_price: Any  # by row: a bound on the price of the columns before it
    witness_count: Any
    next_witness: Any
    witnesses: Any
    sibling_count: Any
    siblings: Any  # the row and the column of each move so far

    # Working space, shared by all depths.
    member_loads: Any  # by chosen row, a lane for each member
    scratch: Any
    trial_weights: Any
    sort_keys: Any
    rows_due: Any
    move_rows: Any  # what the children of the current move share
    move_addends: Any
    move_masks: Any
    group_with_hash: Any  # the latest group of the next depth whose rows and loads have this hash
    seen_masks: Any  # the open columns of endings whose loads can no longer grow
    seen_facts: Any  # their low, high and need


@inlined
def first_load(state: State, depth: int, ending: int) -> int:
    """Where the `depth` loads of an ending begin in `state.loads`."""
    return state.parent.shape[1] * (depth * (depth - 1) >> 1) + depth * int(ending)


def ending_bytes(band: Band, length: int) -> int:
    """The memory that room for one more ending at every depth takes."""
    group = 8 * length + 4 * LANES + band.cost.shape[1] // 4
    return (length + 1) * (4 * length + 28 + group // _ENDINGS_IN_A_GROUP)


def new_state(band: Band, task: Task, room: int) -> State:
    """A search with nothing to do yet, which keeps at most `room` endings of each depth."""
    (rows, columns), length = band.cost.shape, task.length
    depths, masks = length + 1, padded(columns) // LANES
    groups = min(room, room // _ENDINGS_IN_A_GROUP + LANES)
    seen = min(2 ** min(rows, columns, 30), 32 * room // masks) | 1

    def by_depth(dtype: Any, *shape: int) -> np.ndarray:
        return np.zeros((depths, *shape), dtype)

    return State(
        status=task.new_status(FOUND_ENDING + 1),
        ending_count=by_depth(np.int64),
        parent=by_depth(np.uint32, room),
        row=by_depth(np.uint32, room),
        column=by_depth(np.uint32, room),
        low=by_depth(np.float64, room),
        high=by_depth(np.float64, room),
        loads=np.zeros(room * length * depths // 2),
        group_count=by_depth(np.int64),
        next_group=by_depth(np.int64),
        chosen_rows=by_depth(np.uint32, groups, length),
        weights=by_depth(np.float32, groups, length),
        open_masks=by_depth(np.int64, groups, masks),
        member_count=by_depth(np.int64, groups),
        members=by_depth(np.uint32, groups, LANES),
        alive=by_depth(np.int64),
        group_low=by_depth(np.float64),
        group_high=by_depth(np.float64),
        open_count=by_depth(np.int64),
        open_columns=by_depth(np.uint32, columns),
        prices=by_depth(np.float32, padded(columns)),
        threshold=by_depth(np.float64),
        priced_loads=by_depth(np.float32, LANES),
        ceilings=by_depth(np.float32, LANES),
        candidate_count=by_depth(np.int64),
        next_candidate=by_depth(np.int64),
        candidates=by_depth(np.uint32, rows),
        least_load=by_depth(np.float64, rows),
        least_price=by_depth(np.float32, rows),
        witness_count=by_depth(np.int64),
        next_witness=by_depth(np.int64),
        witnesses=by_depth(np.uint32, columns),
        sibling_count=by_depth(np.int64),
        siblings=by_depth(np.uint32, _MOST_SIBLINGS, 2),
        member_loads=by_depth(np.float32, LANES),
        scratch=np.zeros((2, padded(max(rows, columns))), np.float32),
        trial_weights=by_depth(np.float64),
        sort_keys=np.zeros(max(rows, columns)),
        rows_due=by_depth(np.int64),
        move_rows=by_depth(np.uint32),
        move_addends=by_depth(np.float64),
        move_masks=np.zeros(masks, np.int64),
        group_with_hash=np.zeros(4 << groups.bit_length(), np.int64),
        seen_masks=np.zeros((seen, masks), np.int64),
        seen_facts=np.zeros((seen, 3)),
    )


def place_roots(band: Band, state: State) -> None:
    """An empty ending for each narrow range of scales, each in a group of its own."""
    strongest = band.cost.max(axis=0)
    lowest = band.cost.min(where=band.cost > band.low, initial=band.high)
    count = 1 + int(math.log(band.high / lowest) / math.log(_ROOT_RATIO))
    count = min(count, state.members.shape[1])
    cuts = np.floor(lowest * (band.high / lowest) ** (np.arange(1, count) / count))
    state.low[0, :count], state.high[0, :count] = [band.low, *cuts], [*cuts, band.high]
    state.group_count[0], state.member_count[0, :count] = count, 1
    state.members[0, :count, 0] = np.arange(count)
    usable = np.zeros((count, padded(len(strongest))), bool)
    usable[:, : len(strongest)] = strongest > state.low[0, :count, None]
    state.open_masks[0, :count] = np.packbits(usable, axis=1, bitorder="little").view("<u4")


def found_sequence(state: State) -> tuple[list[int], list[int]]:
    """The rows and the columns of the ending that was found, first element first."""
    rows, columns, ending = [], [], state.status[FOUND_ENDING]
    for depth in range(state.status[LENGTH], 0, -1):
        rows.append(int(state.row[depth, ending]))
        columns.append(int(state.column[depth, ending]))
        ending = state.parent[depth, ending]
    return rows, columns


def hand_over(giver: State, taker: State) -> bool:
    """Give a finished search half of another's groups, at the least depth that can spare some."""
    waiting = (giver.group_count - giver.next_group)[: giver.status[DEPTH] + 1]
    if waiting.max() < 2:
        return False
    depth = int(np.argmax(waiting >= 2))
    for name in ("parent", "row", "column"):
        getattr(taker, name)[: depth + 1] = getattr(giver, name)[: depth + 1]
    for name in ("low", "high", "chosen_rows", "weights", "open_masks", "member_count", "members"):
        getattr(taker, name)[depth] = getattr(giver, name)[depth]
    loads = slice(first_load(giver, depth, 0), first_load(giver, depth + 1, 0))
    taker.loads[loads] = giver.loads[loads]
    taker.group_count[depth] = giver.group_count[depth]
    giver.group_count[depth] -= waiting[depth] // 2
    taker.next_group[depth] = giver.group_count[depth]
    taker.status[DEPTH] = depth
    return True
