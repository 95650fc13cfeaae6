"""Taking up a group: bounding it, and dropping the endings that others make needless."""

from beopt._sequences.search.backward.prices import price_group, slack
from beopt._sequences.search.backward.state import State, first_load
from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import RULES, TRUSTS_LOADS
from beopt._sequences.search.rules import MEMORY
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import LANES, bit_count, less, load, lowest_bit, splat

_PRIME = 1_000_000_007  # for hashes


@inlined
def admit_group(band: Band, state: State, depth: int, need: int) -> bool:
    """Take up the next group, and bound it. Returns whether any member is worth extending."""
    group = state.next_group[depth] - 1
    _fill_lanes(band, state, depth, group)
    if need == 0 or not price_group(band, state, depth, group, need):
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
def _fill_lanes(band: Band, state: State, depth: int, group: int) -> None:
    count, widened = state.member_count[depth, group], 1 + slack(depth)
    for lane in range(count):
        ending = state.members[depth, group, lane]
        first = first_load(state, depth, ending)
        for place in range(depth):
            state.member_loads[place, lane] = state.loads[first + place]
        state.ceilings[depth, lane] = state.high[depth, ending] * widened - band.gap
    state.alive[depth] = (1 << count) - 1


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
