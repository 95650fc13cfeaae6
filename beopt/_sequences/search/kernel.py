"""The depth-first search for a sequence of a given length, from its last element backward.

It never misses a valid sequence. It may offer one that fails by a near-tie, so the caller
rechecks each in rationals and resumes the search if it fails.
"""

from beopt._sequences.search import state
from beopt._sequences.search.prices import (
    ABOVE,
    affordable,
    new_weight,
    price_columns,
    priced_with,
    screen_rows,
)
from beopt._sequences.search.pruning import (
    deadlines_met,
    dominated,
    is_free,
    least_load,
    remember,
    remembered,
)
from beopt._sequences.search.state import (
    EXPLORED,
    HIGH,
    LOW,
    NEXT_ROW,
    NEXT_WITNESS,
    OPEN,
    ROWS,
    WITNESSES,
    Band,
    Stack,
)
from beopt._solvers.compiler import Kernel, inlined

_KEY, _LEAST_LOAD, _LEAST_PRICE = range(3)


def _search(band: Band, stack: Stack, steps: int) -> int:
    """Go on for at most `steps`. With a CLAIM, search only that child of the root."""
    status = stack.status
    for _ in range(steps):
        status[state.STEPS] += 1
        depth = status[state.DEPTH]
        need = status[state.TARGET] - depth
        if status[state.ENTERING]:
            status[state.ENTERING] = 0
            status[state.NODES] += 1
            for field in (ROWS, NEXT_ROW, WITNESSES, NEXT_WITNESS, EXPLORED):
                stack.counts[depth, field] = 0
            stack.counts[depth, state.MEMORY_SLOT] = -1
            if need == 0:
                status[state.REJECTED] += 1  # true by the time that the search is resumed
                return state.FOUND
            if _admit(band, stack, depth, need):
                _list_rows(band, stack, depth, need)
        elif depth == 0 and 0 <= status[state.CLAIM] < status[state.ROOT_CHILDREN]:
            return state.UNCLAIMED
        elif stack.counts[depth, NEXT_WITNESS] < stack.counts[depth, WITNESSES]:
            if _prepare_child(band, stack, depth):
                status[state.ROOT_CHILDREN] += int(depth == 0)
                if depth > 0 or status[state.CLAIM] < status[state.ROOT_CHILDREN]:
                    status[state.DEPTH] += 1
                    status[state.ENTERING] = 1
        elif stack.counts[depth, NEXT_ROW] < stack.counts[depth, ROWS]:
            _list_witnesses(band, stack, depth)
        elif depth == 0:
            return state.EXHAUSTED
        else:
            remember(stack, depth, need)
            status[state.DEPTH] -= 1
    return state.PAUSED


search = Kernel(_search)


@inlined
def _admit(band: Band, stack: Stack, depth: int, need: int) -> bool:
    """Find the node's open columns, and apply the bounds."""
    count = 0
    if depth == 0:
        for column in range(band.cost.shape[1]):
            strongest = band.cost[0, column]
            for row in range(len(band.cost)):
                strongest = max(strongest, band.cost[row, column])
            stack.columns[0, count] = column
            count += int(strongest > band.low)
    else:
        last = stack.row[depth - 1]
        for i in range(stack.counts[depth - 1, OPEN]):
            stack.columns[depth, count] = stack.columns[depth - 1, i]
            count += int(band.cost[last, stack.columns[depth, count]] < stack.levels[depth, HIGH])
    stack.counts[depth, OPEN] = count
    if count < need:
        return False
    if depth > 0 and band.rules & state.MEMORY and remembered(band, stack, depth, need):
        stack.counts[depth, state.MEMORY_SLOT] = -1
        return False
    if depth > 0 and band.rules & state.PRICES:
        if not price_columns(band, stack, depth, need):
            return False
    else:
        stack.levels[depth, state.PRICED_LOAD] = stack.levels[depth, state.THRESHOLD] = 0
        for i in range(count):
            stack.price[depth, i] = 0
    screen_rows(band, stack, depth, need)
    for column in range(len(stack.is_open)):
        stack.is_open[column] = 0
    for i in range(stack.counts[depth, OPEN]):
        stack.is_open[stack.columns[depth, i]] = 1
    return not band.rules & state.DEADLINES or deadlines_met(band, stack, depth, need)


@inlined
def _list_rows(band: Band, stack: Stack, depth: int, need: int) -> None:
    """List the rows that may come next, lightest first, so that one that dominates is early."""
    priced, listed = band.rules & state.PRICES, 0
    for row in range(len(band.cost)):
        high = min(stack.levels[depth, HIGH], stack.scratch[state.STRONGEST, row] * ABOVE)
        if high <= stack.levels[depth, LOW]:
            continue
        if priced and not affordable(band, stack, depth, stack.scratch[state.SCREEN, row], high):
            continue
        price = priced_with(band, stack, depth, row, need - 1) if priced else 0.0
        if priced and not affordable(band, stack, depth, price, high):
            continue
        taken, load = least_load(band, stack, row, need - 1, high)
        if taken < need - 1:
            continue
        key = 0.0
        for i in range(stack.counts[depth, OPEN]):
            key += min(stack.levels[depth, HIGH], band.cost[row, stack.columns[depth, i]])
        stack.rows[depth, listed] = row
        stack.row_bounds[depth, listed, _KEY] = key
        stack.row_bounds[depth, listed, _LEAST_LOAD] = load
        stack.row_bounds[depth, listed, _LEAST_PRICE] = price
        listed += 1
    stack.counts[depth, ROWS] = listed
    _sort_rows(stack, depth, listed)


@inlined
def _first_gap(count: int) -> int:
    """For Shell's sort, which needs no memory and ends soon on a million items too."""
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    return gap


@inlined
def _sort_rows(stack: Stack, depth: int, count: int) -> None:
    rows, bounds, gap = stack.rows, stack.row_bounds, _first_gap(count)
    while gap:
        for i in range(gap, count):
            row, key = rows[depth, i], bounds[depth, i, _KEY]
            load, price = bounds[depth, i, _LEAST_LOAD], bounds[depth, i, _LEAST_PRICE]
            place = i
            while place >= gap and (
                bounds[depth, place - gap, _KEY] > key
                or (bounds[depth, place - gap, _KEY] == key and rows[depth, place - gap] > row)
            ):
                rows[depth, place] = rows[depth, place - gap]
                for field in range(3):
                    bounds[depth, place, field] = bounds[depth, place - gap, field]
                place -= gap
            rows[depth, place], bounds[depth, place, _KEY] = row, key
            bounds[depth, place, _LEAST_LOAD], bounds[depth, place, _LEAST_PRICE] = load, price
        gap //= 3


@inlined
def _list_witnesses(band: Band, stack: Stack, depth: int) -> None:
    """Move to the next row, and list the columns that it may witness, cheapest first."""
    current = stack.counts[depth, NEXT_ROW]
    row, listed = stack.rows[depth, current], 0
    low = max(stack.levels[depth, LOW], stack.row_bounds[depth, current, _LEAST_LOAD])
    for i in range(stack.counts[depth, OPEN]):
        high = min(stack.levels[depth, HIGH], band.cost[row, stack.columns[depth, i]])
        if high <= low:
            continue
        price = stack.row_bounds[depth, current, _LEAST_PRICE] + stack.price[depth, i]
        if not affordable(band, stack, depth, price, high):
            continue
        stack.witnesses[depth, listed] = i
        listed += 1
    _sort_witnesses(band, stack, depth, row, listed)
    stack.counts[depth, NEXT_ROW] += 1
    stack.counts[depth, NEXT_WITNESS] = 0
    stack.counts[depth, WITNESSES] = listed


@inlined
def _sort_witnesses(band: Band, stack: Stack, depth: int, row: int, count: int) -> None:
    gap = _first_gap(count)
    while gap:
        for i in range(gap, count):
            own, place = stack.witnesses[depth, i], i
            high = min(stack.levels[depth, HIGH], band.cost[row, stack.columns[depth, own]])
            while place >= gap:
                before = stack.witnesses[depth, place - gap]
                if stack.price[depth, before] < stack.price[depth, own] or (
                    stack.price[depth, before] == stack.price[depth, own]
                    and band.cost[row, stack.columns[depth, before]] >= high
                ):
                    break
                stack.witnesses[depth, place] = before
                place -= gap
            stack.witnesses[depth, place] = own
        gap //= 3


@inlined
def _prepare_child(band: Band, stack: Stack, depth: int) -> bool:
    """Set up the node of the next (row, column) pair, unless the pair is ruled out."""
    current = stack.counts[depth, NEXT_ROW] - 1
    row = stack.rows[depth, current]
    column = stack.columns[depth, stack.witnesses[depth, stack.counts[depth, NEXT_WITNESS]]]
    stack.counts[depth, NEXT_WITNESS] += 1
    high = min(stack.levels[depth, HIGH], band.cost[row, column])
    low = max(stack.levels[depth, LOW], stack.row_bounds[depth, current, _LEAST_LOAD])
    for r in range(depth):
        cost = band.cost[stack.row[r], column]
        stack.load[depth + 1, r] = stack.load[depth, r] + band.least[stack.row[r], column]
        stack.weight[depth + 1, r] = stack.weight[depth, r]
        low = max(low, cost, stack.load[depth + 1, r])
    if low >= high:
        return False
    if band.rules & state.DOMINANCE:
        if dominated(band, stack, depth, row, column):
            return False
        sibling = min(stack.counts[depth, EXPLORED], stack.explored.shape[1] - 1)
        stack.explored[depth, sibling, 0] = row
        stack.explored[depth, sibling, 1] = column
        stack.counts[depth, EXPLORED] = sibling + 1
    if band.rules & state.FREE_MOVE and is_free(band, stack, depth, row, column):
        stack.counts[depth, ROWS] = stack.counts[depth, WITNESSES] = 0
    stack.row[depth], stack.column[depth] = row, column
    stack.load[depth + 1, depth], stack.weight[depth + 1, depth] = 0, new_weight(depth)
    stack.levels[depth + 1, LOW], stack.levels[depth + 1, HIGH] = low, high
    return True
