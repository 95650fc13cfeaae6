"""The positions of the forward search, with their loads. `state` defines its terms."""

import math

from beopt._sequences.search.band import Band
from beopt._sequences.search.forward.outline import hash_of
from beopt._sequences.search.forward.state import SCALE, WAYS, WORD, State
from beopt._sequences.search.protocol import RULES, TRUSTS_LOADS
from beopt._sequences.search.rules import DOMINANCE, FREE_MOVE, MEMORY
from beopt._solvers.compiler import inlined


@inlined
def _rules(state: State) -> int:
    """Every rule in this file compares loads."""
    return state.status[RULES] * state.status[TRUSTS_LOADS]


@inlined
def set_scale(band: Band, state: State, scale: float) -> None:
    """Mark the witnesses at this scale, and set up the first position."""
    rows, columns = band.cost.shape
    for column in range(columns):
        for word in range(state.live.shape[1]):
            state.witnessed_by[column, word] = 0
    for row in range(rows):
        word, bit, witnesses = row // WORD, row % WORD, 0
        for column in range(columns):
            is_witness = band.cost[row, column] >= scale
            state.added[column, row] = scale if is_witness else band.addend[row, column]
            state.witnessed_by[column, word] |= int(is_witness) << bit
            witnesses += int(is_witness)
        state.loads[0, row] = 0 if witnesses else scale


@inlined
def mark_live_rows(state: State, depth: int, scale: float) -> None:
    for word in range(state.live.shape[1]):
        first, bits = WORD * word, 0
        for bit in range(min(WORD, state.loads.shape[1] - first)):
            bits |= int(state.loads[depth, first + bit] < scale) << bit
        state.live[depth, word] = bits


@inlined
def list_moves(state: State, depth: int, need: int, scale: float) -> bool:
    """Rank the columns by the harm that they do. Returns False if the position is hopeless."""
    columns, rows = state.added.shape
    usable = 0
    for column in range(columns):
        witnesses = 0
        for word in range(state.live.shape[1]):
            witnesses |= state.live[depth, word] & state.witnessed_by[column, word]
        state.move_order[depth, column] = 0 if witnesses else math.inf
        usable += int(witnesses != 0)
    live = _mark_exposed_rows(state, depth, scale)
    if min(live, usable) < need or _failed_before(state, depth, need):
        return False
    for column in range(columns):
        if state.move_order[depth, column] == math.inf:
            continue
        kills, harm = 0, 0.0
        for row in range(rows):
            before, added = state.loads[depth, row], state.added[column, row]
            survives = before + added < scale
            kills += int(before < scale) - int(survives)
            harm += added * state.exposed[row] if survives else 0.0
        if kills == 1 and harm == 0 and _rules(state) & FREE_MOVE:
            for other in range(columns):
                state.move_order[depth, other] = 0 if other == column else math.inf
            break
        order = kills + harm / (scale * rows)
        state.move_order[depth, column] = order if live - kills >= need - 1 else math.inf
    return True


@inlined
def _mark_exposed_rows(state: State, depth: int, scale: float) -> int:
    """A live row that all usable columns together cannot overload is *safe*, and not exposed.

    Its load no longer matters, and is set to 0, so that more positions compare. Returns the number
    of live rows.
    """
    columns, rows = state.added.shape
    for row in range(rows):
        state.exposed[row] = state.loads[depth, row]  # at first, the most that it could reach
    for column in range(columns):
        for row in range(rows if state.move_order[depth, column] == 0 else 0):
            added = state.added[column, row]
            state.exposed[row] += added if added < scale else 0.0
    live = 0
    for row in range(rows):
        safe = state.exposed[row] < scale and _rules(state) & MEMORY != 0
        state.exposed[row] = 0 if safe else 1
        state.loads[depth, row] *= state.exposed[row]
        live += int(state.loads[depth, row] < scale)
    return live


@inlined
def play_next(band: Band, state: State, depth: int, scale: float) -> bool:
    """Play the untried move that does least harm. Returns False if there is none."""
    columns, rows = state.added.shape
    best = 0
    for column in range(columns):
        if state.move_order[depth, column] < state.move_order[depth, best]:
            best = column
    if state.move_order[depth, best] == math.inf:
        return False
    state.move_order[depth, best], state.column[depth] = math.inf, best
    for row in range(rows):
        before = state.loads[depth, row]
        state.loads[depth + 1, row] = min(scale, before + state.added[best, row])
        if before < scale <= band.cost[row, best]:
            state.row[depth] = row
    for column in range(columns if _rules(state) & DOMINANCE else 0):
        for row in range(rows if state.move_order[depth, column] < math.inf else 0):
            if state.loads[depth, row] + state.added[column, row] < state.loads[depth + 1, row]:
                break
        else:  # this column would leave no row a smaller load
            state.move_order[depth, column] = math.inf
    return True


@inlined
def _failed_before(state: State, depth: int, need: int) -> bool:
    """Whether a position with no greater loads, and no greater need, has failed."""
    failed, rows = state.failed_positions, state.loads.shape[1]
    slot = hash_of(state.live, depth, len(failed))
    for way in range(WAYS):
        if failed[slot, way, rows] != state.status[SCALE] + 1 or failed[slot, way, rows + 1] > need:
            continue
        for row in range(rows):
            if failed[slot, way, row] > state.loads[depth, row]:
                break
        else:
            return True
    return False


@inlined
def remember_failure(state: State, depth: int, need: int) -> None:
    if _rules(state) & MEMORY:
        failed, rows = state.failed_positions, state.loads.shape[1]
        slot = hash_of(state.live, depth, len(failed))
        way = state.failures[slot] % WAYS
        state.failures[slot] += 1
        for row in range(rows):
            failed[slot, way, row] = state.loads[depth, row]
        failed[slot, way, rows], failed[slot, way, rows + 1] = state.status[SCALE] + 1, need
