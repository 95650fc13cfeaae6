"""Making the endings of the next depth, and sorting them into groups."""

from beopt._sequences.search.backward.prices import affordable, new_weight
from beopt._sequences.search.backward.state import State, first_load
from beopt._sequences.search.band import Band
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import LANES, double, lowest_bit

_HEAVY = 0.45  # of the highest scale: endings are grouped by which of their loads are above this
_HASH_BITS = 2**32 - 1


@inlined
def add_children(band: Band, state: State, depth: int, row: int, column: int) -> None:
    """Put the element (row, column) before each member of the current group that can afford it."""
    group, below = state.next_group[depth] - 1, depth + 1
    price = double(state.least_price[depth, row]) + double(state.prices[depth, column])
    lanes = affordable(band, state, depth, price, band.cost[row, column])
    high = min(band.cost[row, column], state.group_high[depth])
    low, position, rows_hash = _describe_move(band, state, depth, row, column, high)
    target = target_pattern = -1
    while lanes:
        parent = state.members[depth, group, lowest_bit(lanes)]
        lanes &= lanes - 1
        child = state.ending_count[below]
        own_low, own_high = max(low, state.low[depth, parent]), min(high, state.high[depth, parent])
        source, first = first_load(state, depth, parent), first_load(state, below, child)
        heavy, pattern = _HEAVY * own_high, 0
        for place in range(depth):
            load = state.loads[source + place] + state.move_addends[place]
            state.loads[first + place + int(place >= position)] = load
            own_low = max(own_low, load)
            pattern ^= int(load > heavy) << ((place + int(place >= position)) & 15)
        if own_low >= own_high:
            continue
        state.loads[first + position] = 0
        if pattern != target_pattern or state.member_count[below, target] == LANES:
            target = _group_for(state, depth, position, (rows_hash + 40_503 * pattern) & _HASH_BITS)
            target_pattern = pattern
        state.low[below, child], state.high[below, child] = own_low, own_high
        state.parent[below, child] = parent
        state.row[below, child], state.column[below, child] = row, column
        state.members[below, target, state.member_count[below, target]] = child
        state.member_count[below, target] += 1
        state.ending_count[below] += 1


@inlined
def _describe_move(
    band: Band, state: State, depth: int, row: int, column: int, high: float
) -> tuple[float, int, int]:
    """Write down what all children of a move share: their rows, added loads and open columns.

    Returns a `low` for them, the position of the new row among the chosen, and a hash of all those.
    """
    group, low = state.next_group[depth] - 1, state.least_load[depth, row]
    position = rows_hash = 0
    for place in range(depth):
        other = state.chosen_rows[depth, group, place]
        state.move_rows[place + int(other > row)] = other
        position += int(other < row)
        state.move_addends[place] = band.addend[other, column]
        low = max(low, band.cost[other, column])
    state.move_rows[position] = row
    for place in range(depth + 1):
        rows_hash = ((rows_hash + int(state.move_rows[place]) + 1) * 1_000_003) & _HASH_BITS
    for block in range(len(state.move_masks)):
        mask, still_open = state.open_masks[depth, group, block], 0
        while mask:
            bit = lowest_bit(mask)
            still_open |= int(band.cost[row, LANES * block + bit] < high) << bit
            mask &= mask - 1
        state.move_masks[block] = still_open
    return low, position, rows_hash


@inlined
def _group_for(state: State, depth: int, position: int, key: int) -> int:
    """A group of the next depth with the move's rows and a lane to spare, new if need be."""
    below, fresh = depth + 1, state.group_count[depth + 1]
    slot = (key ^ key >> 15) & (len(state.group_with_hash) - 1)
    target = state.group_with_hash[slot]
    suitable = target < fresh and state.member_count[below, target] < LANES
    for place in range(below if suitable else 0):
        suitable &= state.chosen_rows[below, target, place] == state.move_rows[place]
    if not suitable:
        target = state.group_with_hash[slot] = fresh
        state.group_count[below] += 1
        state.member_count[below, target] = 0
        for place in range(below):
            state.chosen_rows[below, target, place] = state.move_rows[place]
        for place in range(depth):
            weight = state.weights[depth, state.next_group[depth] - 1, place]
            state.weights[below, target, place + int(place >= position)] = weight
        state.weights[below, target, position] = new_weight(depth)
    for block in range(len(state.move_masks)):
        before = state.open_masks[below, target, block] if suitable else 0
        state.open_masks[below, target, block] = before | state.move_masks[block]
    return target
