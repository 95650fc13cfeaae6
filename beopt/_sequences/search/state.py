"""The arrays that the search kernel works on.

The search builds a sequence from its last element backward. The node at depth d has chosen d
(row, column) pairs, and still needs `target − d` earlier columns. Each of those adds its cost to
the load of every chosen row. The scale T, the least cost of a witness, lies in (low, high], and
every load must stay below it.
"""

from enum import IntFlag
from typing import Any, NamedTuple

import numpy as np

from beopt._solvers.lanes import padded


class Rule(IntFlag):
    """The pruning rules. Each can be switched off, so that tests can compare."""

    PRICES = 1  # a weighted mean of loads is below T if every load is
    DEADLINES = 2  # the k last places need k rows, and k columns, that can stand so late
    DOMINANCE = 4  # a pair no better than a sibling that failed fails too
    FREE_MOVE = 8  # a pair that costs nothing and bars nothing can always come last
    MEMORY = 16  # when no load can grow, only the open columns matter
    DUPLICATES = 32  # equal rows, or equal columns, never both occur in a sequence


ALL_RULES = ~Rule(0)
PRICES, DEADLINES, DOMINANCE, FREE_MOVE, MEMORY, _ = map(int, Rule)

CLOSED = 1e30  # the price of a column that cannot be used

# Fields of Stack.status, and what the kernel returns.
DEPTH, TARGET, ENTERING, REJECTED, CLAIM, ROOT_CHILDREN, NODES, STEPS = range(8)
EXHAUSTED, FOUND, PAUSED, UNCLAIMED = range(4)
# Fields of Stack.counts and Stack.levels, by depth.
OPEN, ROWS, NEXT_ROW, WITNESSES, NEXT_WITNESS, EXPLORED, REJECTED_BEFORE, MEMORY_SLOT = range(8)
LOW, HIGH, ENTRY_LOW, PRICED_LOAD, THRESHOLD = range(5)
# Rows of Stack.scratch.
BARRED, TRIAL, PRICE, STRONGEST, SCREEN = range(5)


class Band(NamedTuple):
    """The squared table, for scales in one range."""

    cost: Any  # doubles that compare exactly as the entries do
    least: Any  # integers at most `cost`, for loads: their sums are exact, so a tie is seen
    order: Any  # each row's columns, cheapest first
    rough: Any  # `cost` in single precision, for bounds that allow for its rounding
    rough_by_column: Any
    low: float
    high: float
    shrink: float  # a sum of costs times this is at most the true sum; 1 if `least` is `cost`
    unit: float  # a load below T is at most T − unit
    rules: int


class Stack(NamedTuple):
    status: Any
    counts: Any
    levels: Any
    row: Any
    column: Any
    columns: Any  # the open columns of each depth
    price: Any  # their cost, as a weighted mean over the chosen rows
    load: Any
    weight: Any
    rows: Any  # the rows that may come next
    row_bounds: Any  # for each of them: sort key, least load, least priced load
    witnesses: Any  # the places in `columns` to try with the current row
    explored: Any  # (row, column) of the children so far
    gathered: Any
    scratch: Any
    trial_weight: Any
    is_open: Any
    deadlines: Any
    memory_key: Any
    memory_sets: Any
    memory_facts: Any  # low, high and the length that failed


def new_stack(rows: int, columns: int, depth: int, memory_words: int) -> Stack:
    depth += 1
    words = columns // 62 + 1
    slots = min(2 ** min(rows, columns, 30), memory_words // (words + 3)) | 1
    return Stack(
        status=np.zeros(8, np.int64),
        counts=np.zeros((depth, 8), np.int64),
        levels=np.zeros((depth, 5)),
        row=np.zeros(depth, np.uint32),
        column=np.zeros(depth, np.uint32),
        columns=np.zeros((depth, columns), np.uint32),
        price=np.zeros((depth, padded(columns)), np.float32),
        load=np.zeros((depth, depth)),
        weight=np.zeros((depth, depth)),
        rows=np.zeros((depth, rows), np.uint32),
        row_bounds=np.zeros((depth, rows, 3)),
        witnesses=np.zeros((depth, columns), np.uint32),
        explored=np.zeros((depth, 256, 2), np.uint32),
        gathered=np.zeros((depth, padded(columns)), np.float32),
        scratch=np.zeros((5, padded(max(rows, columns))), np.float32),
        trial_weight=np.zeros(depth),
        is_open=np.zeros(columns, np.int64),
        deadlines=np.zeros((3, max(depth, columns) + 1), np.int64),
        memory_key=np.zeros((depth, words), np.int64),
        memory_sets=np.zeros((slots, words), np.int64),
        memory_facts=np.zeros((slots, 3)),
    )


def restart(band: Band, stack: Stack, target: int) -> None:
    stack.status[:] = 0
    stack.status[[TARGET, ENTERING, CLAIM]] = target, 1, -1
    stack.levels[0, [LOW, HIGH]] = band.low, band.high
