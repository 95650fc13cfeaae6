"""The search of the outline: the game without loads. `state` defines its terms."""

from typing import Any

from beopt._sequences.search.forward.state import OUTLINE_DEPTH, OUTLINE_ENTERED, SCALE, State
from beopt._sequences.search.protocol import RULES
from beopt._sequences.search.rules import DOMINANCE, FREE_MOVE, MEMORY
from beopt._solvers.compiler import inlined
from beopt._solvers.lanes import bit_count

UNDECIDED, POSSIBLE, IMPOSSIBLE = range(3)


@inlined
def hash_of(sets: Any, index: int, slots: int) -> int:
    """A slot for one set of rows. `slots` is a power of two, and no product passes 63 bits."""
    mixed = 0
    for word in range(sets.shape[1]):
        bits = int(sets[index, word])
        mixed = (mixed + (bits & 0xFFFFFFFF) * 0x2545F491 + (bits >> 32) * 0x5851F42D) >> 9
        mixed = (mixed ^ mixed >> 22) & 0xFFFFFFFF
    return mixed & (slots - 1)


@inlined
def start_outline(state: State, depth: int, need: int) -> None:
    """Ask whether `need` more moves can follow the position at `depth`, if loads are ignored."""
    for word in range(state.live.shape[1]):
        state.outline_live[0, word] = state.live[depth, word]
    state.outline_need[0] = need
    state.status[OUTLINE_DEPTH] = state.status[OUTLINE_ENTERED] = 0


@inlined
def outline_step(state: State) -> int:
    status, level = state.status, state.status[OUTLINE_DEPTH]
    if not status[OUTLINE_ENTERED]:
        status[OUTLINE_ENTERED] = 1
        _list_usable(state, level)
        if state.outline_need[level] <= 0:
            return POSSIBLE
        if _is_hopeless(state, level):
            status[OUTLINE_DEPTH] -= 1
            return IMPOSSIBLE if level == 0 else UNDECIDED
    if _play_next(state, level):
        status[OUTLINE_DEPTH], status[OUTLINE_ENTERED] = level + 1, 0
        return UNDECIDED
    _remember_failure(state, level)
    status[OUTLINE_DEPTH] -= 1
    return IMPOSSIBLE if level == 0 else UNDECIDED


@inlined
def _list_usable(state: State, level: int) -> None:
    """List the usable columns, after playing every one that kills a single row."""
    live, words = state.outline_live, state.outline_live.shape[1]
    count = state.usable_count[level - 1] if level else len(state.witnessed_by)
    for i in range(count):
        state.usable[level, i] = state.usable[level - 1, i] if level else i
    free_moves, changed = state.status[RULES] & FREE_MOVE, True
    while changed:
        changed, kept = False, 0
        for i in range(count):
            column, kills = state.usable[level, i], 0
            for word in range(words):
                kills += bit_count(live[level, word] & state.witnessed_by[column, word])
            state.usable[level, kept], state.kills[level, kept] = column, kills
            kept += int(kills > 0)
            if kills == 1 and free_moves:
                for word in range(words):
                    live[level, word] &= ~state.witnessed_by[column, word]
                state.outline_need[level] -= 1
                changed = True
        count = kept
    state.usable_count[level] = count


@inlined
def _is_hopeless(state: State, level: int) -> bool:
    """Each move takes a column and a row. Moves that would leave too few rows are struck out."""
    need, words, rows = state.outline_need[level], state.outline_live.shape[1], 0
    for word in range(words):
        rows += bit_count(state.outline_live[level, word])
    if min(rows, state.usable_count[level]) < need:
        return True
    for i in range(state.usable_count[level]):
        state.kills[level, i] *= int(rows - state.kills[level, i] >= need - 1)
    failed = state.failed_outlines
    slot = hash_of(state.outline_live, level, len(failed))
    known = failed[slot, words] == state.status[SCALE] + 1 and failed[slot, words + 1] <= need
    for word in range(words):
        known &= failed[slot, word] == state.outline_live[level, word]
    return known


@inlined
def _play_next(state: State, level: int) -> bool:
    """Play the untried move that kills least, and strike out those that kill all that it does."""
    live, words = state.outline_live, state.outline_live.shape[1]
    best, fewest = -1, 1 << 62
    for i in range(state.usable_count[level]):
        if (state.kills[level, i] > 0) & (state.kills[level, i] < fewest):
            best, fewest = i, state.kills[level, i]
    if best < 0:
        return False
    column = state.usable[level, best]
    state.kills[level, best] = 0
    for word in range(words):
        live[level + 1, word] = live[level, word] & ~state.witnessed_by[column, word]
    state.outline_need[level + 1] = state.outline_need[level] - 1
    for i in range(state.usable_count[level] if state.status[RULES] & DOMINANCE else 0):
        other, spared = state.usable[level, i], 0
        for word in range(words):
            killed = live[level, word] ^ live[level + 1, word]
            spared |= killed & ~state.witnessed_by[other, word]
        state.kills[level, i] *= int(spared != 0)
    return True


@inlined
def _remember_failure(state: State, level: int) -> None:
    if state.status[RULES] & MEMORY:
        failed, words = state.failed_outlines, state.outline_live.shape[1]
        slot = hash_of(state.outline_live, level, len(failed))
        for word in range(words):
            failed[slot, word] = state.outline_live[level, word]
        failed[slot, words] = state.status[SCALE] + 1
        failed[slot, words + 1] = state.outline_need[level]
