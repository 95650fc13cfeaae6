"""The moves of a group: which row may come before its endings, and with which column."""

from typing import Any

from beopt._sequences.search.backward.prices import BLUR, affordable, price_before, screen_rows
from beopt._sequences.search.backward.state import STRONGEST, State
from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import RULES
from beopt._sequences.search.rules import DEADLINES, DOMINANCE, FREE_MOVE, PRICES
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import (
    LANES,
    bit_count,
    double,
    less,
    load,
    lowest_bit,
    select,
    smaller,
    splat,
    total,
)

_SPARE_ROWS = 3


@inlined
def list_candidates(band: Band, state: State, depth: int, need: int) -> None:
    """List the rows that may come next, lightest first, so that one that dominates is early."""
    count = witnessing = 0
    for start in range(0, len(band.cost), LANES):
        rows = screen_rows(band, state, depth, need, start)
        strongest = load(state.scratch, STRONGEST, start)
        witnessing += bit_count(less(splat(state.group_low[depth] / BLUR), strongest))
        while rows:
            row = start + lowest_bit(rows)
            rows &= rows - 1
            if _may_come_next(band, state, depth, need, row):
                state.sort_keys[row] = _total_cost(band, state, depth, row)
                state.candidates[depth, count] = row
                count += 1
    # With rows to spare, the deadlines are almost always met, and testing them costs more.
    tight = depth < 2 or witnessing <= need + _SPARE_ROWS
    if count and tight and state.status[RULES] & DEADLINES:
        count *= int(_deadlines_met(band, state, depth, need))
    _sort(state.candidates, depth, count, state.sort_keys)
    state.candidate_count[depth], state.next_candidate[depth] = count, 0
    state.sibling_count[depth] = 0


@inlined
def _may_come_next(band: Band, state: State, depth: int, need: int, row: int) -> bool:
    """Whether the row can bear the columns before it. Keeps its least price and its least load."""
    witness = min(state.group_high[depth], double(state.scratch[STRONGEST, row]) * BLUR)
    price = price_before(band, state, depth, row, need - 1) if state.status[RULES] & PRICES else 0.0
    if not affordable(band, state, depth, price, witness):
        return False
    fitting, least_load = _lightest_load(band, state, depth, row, need - 1, witness)
    state.least_load[depth, row], state.least_price[depth, row] = least_load, price
    return fitting == need - 1


@inlined
def _total_cost(band: Band, state: State, depth: int, row: int) -> float:
    group, costs = state.next_group[depth] - 1, splat(0.0)
    for block in range(state.open_masks.shape[2]):
        capped = smaller(load(band.rough, row, LANES * block), splat(state.group_high[depth]))
        costs = select(state.open_masks[depth, group, block], costs + capped, costs)
    return total(costs)


@inlined
def _lightest_load(
    band: Band, state: State, depth: int, row: int, most: int, high: float
) -> tuple[int, float]:
    """How many open columns, up to `most`, a row can bear below `high`, and their least load."""
    group, fitting, load_so_far, dearest = state.next_group[depth] - 1, 0, 0.0, 0.0
    for i in range(band.cost.shape[1]):
        if fitting == most:
            break
        column = int(band.cheapest_first[row, i])
        is_open = state.open_masks[depth, group, column // LANES] >> column % LANES & 1
        load_so_far += band.addend[row, column] * is_open
        if band.cost[row, column] >= high or load_so_far >= high:
            break
        dearest = band.cost[row, column]
        fitting += is_open
    return fitting, max(dearest, load_so_far)


@inlined
def _deadlines_met(band: Band, state: State, depth: int, need: int) -> bool:
    """A row's deadline is the last place where it can be a witness. Each place needs a row."""
    for place in range(need + 1):
        state.rows_due[place] = 0
    for row in range(len(band.cost)):
        if double(state.scratch[STRONGEST, row]) * BLUR <= state.group_low[depth]:
            continue
        strongest = 0.0
        for i in range(state.open_count[depth]):
            strongest = max(strongest, band.cost[row, state.open_columns[depth, i]])
        if strongest > state.group_low[depth]:
            high = min(strongest, state.group_high[depth])
            state.rows_due[1 + _lightest_load(band, state, depth, row, need - 1, high)[0]] += 1
    rows = 0
    for place in range(need, 0, -1):
        rows += state.rows_due[place]
        if rows <= need - place:
            return False
    return True


@inlined
def list_witnesses(band: Band, state: State, depth: int) -> None:
    """Move to the next candidate, and list the columns that it may witness, cheapest first."""
    row, count = state.candidates[depth, state.next_candidate[depth]], 0
    low = max(state.group_low[depth], state.least_load[depth, row])
    for i in range(state.open_count[depth]):
        column = state.open_columns[depth, i]
        witness = band.cost[row, column]
        if witness <= low:
            continue
        price = double(state.prices[depth, column])
        if affordable(band, state, depth, double(state.least_price[depth, row]) + price, witness):
            state.sort_keys[column] = price - 1e-9 * witness  # of equal prices, the strongest first
            state.witnesses[depth, count] = column
            count += 1
    _sort(state.witnesses, depth, count, state.sort_keys)
    state.next_candidate[depth] += 1
    state.witness_count[depth], state.next_witness[depth] = count, 0


@inlined
def _sort(lists: Any, depth: int, count: int, keys: Any) -> None:
    """Shell's sort, which needs no memory and ends soon on a million items too."""
    gap = 1
    while gap < count // 9:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            item, place = lists[depth, i], i
            while place >= gap and keys[lists[depth, place - gap]] > keys[item]:
                lists[depth, place] = lists[depth, place - gap]
                place -= gap
            lists[depth, place] = item
        gap //= 3


@inlined
def worth_playing(band: Band, state: State, depth: int, row: int, column: int) -> bool:
    """False if a sibling dominates the move. If the move is free, no sibling will follow it."""
    if state.status[RULES] & DOMINANCE:
        if _dominated(band, state, depth, row, column):
            return False
        sibling = min(state.sibling_count[depth], state.siblings.shape[1] - 1)
        state.siblings[depth, sibling, 0], state.siblings[depth, sibling, 1] = row, column
        state.sibling_count[depth] = sibling + 1
    if state.status[RULES] & FREE_MOVE and _is_free(band, state, depth, row, column):
        state.candidate_count[depth] = state.witness_count[depth] = 0
    return True


@inlined
def _dominated(band: Band, state: State, depth: int, row: int, column: int) -> bool:
    """Whether an earlier move has as strong a witness, as light a column and as light a row."""
    cost, group = band.cost, state.next_group[depth] - 1
    high = min(state.group_high[depth], cost[row, column])
    for sibling in range(state.sibling_count[depth]):
        other_row = state.siblings[depth, sibling, 0]
        other_column = state.siblings[depth, sibling, 1]
        dearer = state.prices[depth, other_column] > state.prices[depth, column]
        if dearer | (cost[other_row, other_column] < high):
            continue
        heavier = False
        for place in range(depth):
            chosen = state.chosen_rows[depth, group, place]
            heavier |= cost[chosen, other_column] > cost[chosen, column]
        if heavier:
            continue
        for i in range(state.open_count[depth] if other_row != row else 0):
            own = cost[row, state.open_columns[depth, i]]
            if (own < high) & (own < cost[other_row, state.open_columns[depth, i]]):
                break
        else:
            return True
    return False


@inlined
def _is_free(band: Band, state: State, depth: int, row: int, column: int) -> bool:
    """Whether the move loses no scale, loads no chosen row, and can follow all other columns."""
    if band.cost[row, column] < state.group_high[depth]:
        return False
    for place in range(depth):
        if band.cost[state.chosen_rows[depth, state.next_group[depth] - 1, place], column] > 0:
            return False
    others = 0.0
    for i in range(state.open_count[depth]):
        if state.open_columns[depth, i] != column:
            others += band.cost[row, state.open_columns[depth, i]]
    return others * band.rounding <= state.group_low[depth]
