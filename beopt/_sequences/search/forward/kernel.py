"""The main loop of the forward search. `state` defines its terms."""

from beopt._sequences.search import band as band_module
from beopt._sequences.search import protocol, rules
from beopt._sequences.search.band import Band
from beopt._sequences.search.forward.outline import POSSIBLE, UNDECIDED, outline_step, start_outline
from beopt._sequences.search.forward.positions import (
    list_moves,
    mark_live_rows,
    play_next,
    remember_failure,
    set_scale,
)
from beopt._sequences.search.forward.state import (
    ARRIVED,
    IN_OUTLINE,
    MOVING,
    NEW_SCALE,
    PHASE,
    SCALE,
    State,
)
from beopt._sequences.search.protocol import DEPTH, EXHAUSTED, FOUND, LENGTH, PAUSED, RULES, STEPS
from beopt._sequences.search.rules import OUTLINE
from beopt._solvers.compiler import Kernel, by_reference, inlined

_POSITION_STEPS = 16  # what work on a position counts for, beside a step of the outline


def _search(band_arrays: Band, state_arrays: State, steps: int) -> int:
    band, state = by_reference(band_arrays), by_reference(state_arrays)
    status = state.status
    end = status[STEPS] + steps
    while status[STEPS] < end:
        status[STEPS] += 1
        if status[SCALE] >= len(state.scales):
            return EXHAUSTED
        depth, scale = status[DEPTH], state.scales[status[SCALE]]
        need = status[LENGTH] - depth
        if status[PHASE] == IN_OUTLINE:
            verdict = outline_step(state) if status[RULES] & OUTLINE else POSSIBLE
            if verdict == UNDECIDED:
                continue
            status[STEPS] += _POSITION_STEPS * int(verdict == POSSIBLE)
            if verdict == POSSIBLE and list_moves(state, depth, need, scale):
                status[PHASE] = MOVING
            else:
                _go_back(state)
        elif status[PHASE] == NEW_SCALE:
            status[STEPS] += _POSITION_STEPS
            set_scale(band, state, scale)
            status[PHASE] = ARRIVED
        elif need == 0:
            _go_back(state)
            return FOUND
        elif status[PHASE] == ARRIVED:
            mark_live_rows(state, depth, scale)
            start_outline(state, depth, need)
            status[PHASE] = IN_OUTLINE
        elif play_next(band, state, depth, scale):
            status[DEPTH], status[PHASE] = depth + 1, ARRIVED
        else:
            remember_failure(state, depth, need)
            _go_back(state)
    return PAUSED


@inlined
def _go_back(state: State) -> None:
    """To the position before, or from the first position to the next scale."""
    status = state.status
    if status[DEPTH]:
        status[DEPTH], status[PHASE] = status[DEPTH] - 1, MOVING
    else:
        status[SCALE], status[PHASE] = status[SCALE] + 1, NEW_SCALE


search = Kernel(_search, reads=(band_module, protocol, rules), vectorise=False)
