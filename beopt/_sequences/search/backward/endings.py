"""Making endings, sorting them into groups, and dropping those that others make needless."""

from beopt._sequences.search.backward.prices import affordable, new_weight, price_group, slack
from beopt._sequences.search.backward.state import State
from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import RULES, TRUSTS_LOADS
from beopt._sequences.search.rules import MEMORY
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import LANES, bit_count, double, less, load, lowest_bit, splat

_PRIME = 1_000_000_007  # for hashes


@inlined
def first_load(state: State, depth: int, ending: int) -> int:
    """Where the `depth` loads of an ending begin in `state.loads`."""
    return state.parent.shape[1] * (depth * (depth - 1) >> 1) + depth * int(ending)


@inlined
def admit_group(band: Band, state: State, depth: int, need: int) -> bool:
    """Take up the next group, and bound it. Returns whether any member is worth extending."""
    group = state.next_group[depth] - 1
    _add_up_loads(band, state, depth, group)
    if need == 0 or not state.alive[depth] or not price_group(band, state, depth, group, need):
        return False
    count = 0
    for block in range(state.open_masks.shape[2]):
        mask = state.open_masks[depth, group, block]
        while mask:
            state.open_columns[depth, count] = LANES * block + lowest_bit(mask)
            count += 1
            mask &= mask - 1
    state.open_count[depth] = count
    if count < need:
        return False
    remembers = state.status[RULES] & MEMORY != 0 and state.status[TRUSTS_LOADS] != 0
    if remembers:
        _drop_dominated_members(state, depth, group)
    low, high, alive = band.high, band.low, state.alive[depth]
    while alive:
        ending = state.members[depth, group, lowest_bit(alive)]
        low, high = min(low, state.low[depth, ending]), max(high, state.high[depth, ending])
        alive &= alive - 1
    state.group_low[depth], state.group_high[depth] = low, high
    return not (remembers and _seen_before(band, state, depth, group, need))


@inlined
def _add_up_loads(band: Band, state: State, depth: int, group: int) -> None:
    """A member's loads are its parent's plus its own column, and 0 on its own row."""
    alive, widened = 0, 1 + slack(depth)
    for lane in range(state.member_count[depth, group]):
        ending = state.members[depth, group, lane]
        own_row, column = state.row[depth, ending], state.column[depth, ending]
        low, high = state.low[depth, ending], state.high[depth, ending]
        source = first_load(state, depth - 1, state.parent[depth, ending])
        target = first_load(state, depth, ending)
        for place in range(depth):
            row, total = state.chosen_rows[depth, group, place], 0.0
            if row != own_row:
                total = state.loads[source] + band.addend[row, column]
                source += 1
            state.loads[target + place] = state.member_loads[place, lane] = total
            low = max(low, total)
        state.low[depth, ending] = low
        state.ceilings[depth, lane] = high * widened - band.gap
        alive |= int(low < high) << lane
    state.alive[depth] = alive


@inlined
def _drop_dominated_members(state: State, depth: int, group: int) -> None:
    """Drop each member that allows no more scales than another, and has no smaller load."""
    ceilings, waiting = load(state.ceilings, depth, 0), state.alive[depth]
    while waiting:
        lane = lowest_bit(waiting)
        # Rounding keeps the order of numbers, so single precision misses no such member.
        rivals = state.alive[depth] & ~(1 << lane)
        rivals &= ~less(splat(state.ceilings[depth, lane]), ceilings)
        for place in range(depth):
            own = splat(state.member_loads[place, lane])
            rivals &= ~less(load(state.member_loads, place, 0), own)
        ending = state.members[depth, group, lane]
        while rivals:
            rival = lowest_bit(rivals)
            if _dominates(state, depth, ending, state.members[depth, group, rival]):
                state.alive[depth] ^= 1 << rival
            rivals &= rivals - 1
        waiting &= (waiting - 1) & state.alive[depth]


@inlined
def _dominates(state: State, depth: int, ending: int, rival: int) -> bool:
    own, other = first_load(state, depth, ending), first_load(state, depth, rival)
    dominates = state.low[depth, ending] <= state.low[depth, rival]
    dominates &= state.high[depth, ending] >= state.high[depth, rival]
    for place in range(depth):
        dominates &= state.loads[own + place] <= state.loads[other + place]
    return dominates


@inlined
def _seen_before(band: Band, state: State, depth: int, group: int, need: int) -> bool:
    """For a lone ending whose loads cannot grow: has one with these open columns been taken up?"""
    if bit_count(state.alive[depth]) > 1:
        return False
    for place in range(depth):
        row = state.chosen_rows[depth, group, place]
        for i in range(state.open_count[depth]):
            if band.cost[row, state.open_columns[depth, i]] > 0:
                return False
    slot = 0
    for block in range(state.open_masks.shape[2]):
        slot = (slot * 1_000_003 + state.open_masks[depth, group, block]) % _PRIME
    slot %= len(state.seen_masks)
    low, high, facts = state.group_low[depth], state.group_high[depth], state.seen_facts
    seen = facts[slot, 0] <= low and facts[slot, 1] >= high and facts[slot, 2] <= need
    for block in range(state.open_masks.shape[2]):
        seen &= state.seen_masks[slot, block] == state.open_masks[depth, group, block]
        state.seen_masks[slot, block] = state.open_masks[depth, group, block]
    if not seen:
        facts[slot, 0], facts[slot, 1], facts[slot, 2] = low, high, need
    return seen


@inlined
def add_children(band: Band, state: State, depth: int, row: int, column: int) -> None:
    """Put the element (row, column) before each member that can afford it."""
    group, below = state.next_group[depth] - 1, depth + 1
    witness = band.cost[row, column]
    price = double(state.least_price[depth, row]) + double(state.prices[depth, column])
    lanes = affordable(band, state, depth, price, witness)
    low = state.least_load[depth, row]
    for place in range(depth):
        low = max(low, band.cost[state.chosen_rows[depth, group, place], column])
    high = min(witness, state.group_high[depth])
    for block in range(len(state.child_masks)):
        state.child_masks[block] = 0
    for i in range(state.open_count[depth]):
        other = int(state.open_columns[depth, i])
        state.child_masks[other // LANES] |= int(band.cost[row, other] < high) << other % LANES
    target = -1
    while lanes:
        parent = state.members[depth, group, lowest_bit(lanes)]
        lanes &= lanes - 1
        child = state.ending_count[below]
        state.low[below, child] = max(low, state.low[depth, parent])
        state.high[below, child] = min(high, state.high[depth, parent])
        if state.low[below, child] >= state.high[below, child]:
            continue
        if target < 0 or state.member_count[below, target] == LANES:
            target = _group_for(state, depth, group, row)
        state.parent[below, child] = parent
        state.row[below, child], state.column[below, child] = row, column
        state.members[below, target, state.member_count[below, target]] = child
        state.member_count[below, target] += 1
        state.ending_count[below] += 1


@inlined
def _group_for(state: State, depth: int, group: int, row: int) -> int:
    """A group of the next depth that has this group's rows and `row`, and a lane to spare."""
    below, fresh = depth + 1, state.group_count[depth + 1]
    position = 0
    for place in range(depth):
        other = state.chosen_rows[depth, group, place]
        shifted = place + int(other > row)
        position += int(other < row)
        state.chosen_rows[below, fresh, shifted] = other
        state.weights[below, fresh, shifted] = state.weights[depth, group, place]
    state.chosen_rows[below, fresh, position] = row
    state.weights[below, fresh, position] = new_weight(depth)
    slot = 0
    for place in range(below):
        slot = (slot * 1_000_003 + int(state.chosen_rows[below, fresh, place])) & 0xFFFFFFFF
    slot = (slot ^ slot >> 15) & (len(state.group_with_hash) - 1)
    target = state.group_with_hash[slot]
    suitable = target < fresh and state.member_count[below, target] < LANES
    for place in range(below if suitable else 0):
        suitable &= (
            state.chosen_rows[below, target, place] == state.chosen_rows[below, fresh, place]
        )
    if not suitable:
        target = state.group_with_hash[slot] = fresh
        state.group_count[below] += 1
        state.member_count[below, target] = 0
    for block in range(len(state.child_masks)):
        before = state.open_masks[below, target, block] if suitable else 0
        state.open_masks[below, target, block] = before | state.child_masks[block]
    return target
