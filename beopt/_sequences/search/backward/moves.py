"""The moves of a group: which row may come before its endings, and with which column."""

from typing import Any

from beopt._sequences.search.backward.prices import BLUR, affordable, price_before, screen_rows
from beopt._sequences.search.backward.state import LEAST_PRICE, STRONGEST, State
from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import RULES
from beopt._sequences.search.rules import DEADLINES, DOMINANCE, FREE_MOVE, PRICES
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import LANES, double, load, select, smaller, splat, total


@inlined
def list_candidates(band: Band, state: State, depth: int, need: int) -> None:
    """List the rows that may come next, lightest first, so that one that dominates is early."""
    rules, low, count = state.status[RULES], state.group_low[depth], 0
    group, live_rows = state.next_group[depth] - 1, 0
    screen_rows(band, state, depth, need)
    for row in range(len(band.cost)):
        witness = min(state.group_high[depth], double(state.scratch[STRONGEST, row]) * BLUR)
        if witness <= low:
            continue
        live_rows += 1
        price = 0.0
        if rules & PRICES:
            if not affordable(band, state, depth, double(state.scratch[LEAST_PRICE, row]), witness):
                continue
            price = price_before(band, state, depth, row, need - 1)
            if not affordable(band, state, depth, price, witness):
                continue
        fitting, least_load = _lightest_load(band, state, depth, row, need - 1, witness)
        if fitting < need - 1:
            continue
        state.least_load[depth, row], state.least_price[depth, row] = least_load, price
        weight = splat(0.0)
        for block in range(state.open_masks.shape[2]):
            costs = smaller(load(band.rough, row, LANES * block), splat(state.group_high[depth]))
            weight = select(state.open_masks[depth, group, block], weight + costs, weight)
        state.sort_keys[row], state.candidates[depth, count] = total(weight), row
        count += 1
    # With many rows to spare, the deadlines are almost always met.
    check = rules & DEADLINES and count and (depth < 2 or live_rows < 2 * need)
    if check and not _deadlines_met(band, state, depth, need):
        count = 0
    _sort(state.candidates, depth, count, state.sort_keys)
    state.candidate_count[depth], state.next_candidate[depth] = count, 0
    state.sibling_count[depth] = 0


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
        if cost[other_row, other_column] < high:
            continue
        place = 0
        while place < depth:
            chosen = state.chosen_rows[depth, group, place]
            if cost[chosen, other_column] > cost[chosen, column]:
                break
            place += 1
        if place < depth:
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
