"""The arrays of the forward search.

It takes one scale T at a time. A row is *live* while it has a witness and its load is below T.
A column is *usable* if a live row witnesses it, and playing it *kills* every row whose load then
reaches T, its witnesses included. So a *position* is just the loads, with T for a dead row.

The *outline* is the same game with every entry below T set to 0. Its positions are sets of live
rows, held as bits, so it is far cheaper to search.
"""

from typing import Any, NamedTuple

import numpy as np

from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import LENGTH, OWN_FIELDS, Task

WORD = 63  # rows to an integer, which then stays positive
WAYS = 8  # how many failed positions are kept for one hash

# More fields of `status`. SCALE is an index into `scales`.
SCALE, PHASE, OUTLINE_DEPTH, OUTLINE_ENTERED = range(OWN_FIELDS, OWN_FIELDS + 4)
# What is next for the current position.
NEW_SCALE, ARRIVED, IN_OUTLINE, MOVING = range(4)


class State(NamedTuple):
    status: Any
    scales: Any  # the costs to try as T

    # The table at the current scale, by column.
    witnessed_by: Any  # a set of rows
    added: Any  # to the load of each row: T for a witness

    # The positions on the current path, by depth.
    loads: Any
    live: Any
    move_order: Any  # by column: the least is tried first, and infinity never
    row: Any
    column: Any
    exposed: Any  # by row, for the latest position: 1 if the usable columns could overload it

    # The path of the outline, which starts from the latest position.
    outline_live: Any
    outline_need: Any
    usable_count: Any
    usable: Any
    kills: Any  # for each usable column: how many rows it kills, or 0 once it need not be tried

    # What has failed. Each entry ends with its scale, counted from 1, and its need.
    failed_outlines: Any
    failed_positions: Any
    failures: Any  # by hash: how many positions have been stored


def new_state(band: Band, task: Task, scales: np.ndarray, memory: int) -> State:
    """The start of a search. Failed positions and outlines get about `memory` numbers each."""
    rows, columns = band.cost.shape
    depths, words, sets = task.length + 1, -(-rows // WORD), 2 ** min(rows, 30)
    outlines = min(sets, 1 << (memory // (words + 2) + 1).bit_length() - 1)
    hashes = min(sets, 1 << (memory // (WAYS * (rows + 2)) + 1).bit_length() - 1)
    return State(
        status=task.new_status(OUTLINE_ENTERED + 1),
        scales=scales,
        witnessed_by=np.zeros((columns, words), np.int64),
        added=np.zeros((columns, rows)),
        loads=np.zeros((depths, rows)),
        live=np.zeros((depths, words), np.int64),
        move_order=np.zeros((depths, columns)),
        row=np.zeros(depths, np.int64),
        column=np.zeros(depths, np.int64),
        exposed=np.zeros(rows),
        outline_live=np.zeros((depths, words), np.int64),
        outline_need=np.zeros(depths, np.int64),
        usable_count=np.zeros(depths, np.int64),
        usable=np.zeros((depths, columns), np.int64),
        kills=np.zeros((depths, columns), np.int64),
        failed_outlines=np.zeros((outlines, words + 2), np.int64),
        failed_positions=np.zeros((hashes, WAYS, rows + 2)),
        failures=np.zeros(hashes, np.int64),
    )


def found_sequence(state: State) -> tuple[list[int], list[int]]:
    length = state.status[LENGTH]
    return state.row[:length].tolist(), state.column[:length].tolist()
