"""The main loop of the backward search. `state` defines its terms."""

from beopt._sequences.search import band as band_module
from beopt._sequences.search import protocol, rules
from beopt._sequences.search.backward.endings import add_children
from beopt._sequences.search.backward.groups import admit_group
from beopt._sequences.search.backward.moves import list_candidates, list_witnesses, worth_playing
from beopt._sequences.search.backward.state import FOUND_ENDING, State
from beopt._sequences.search.band import Band
from beopt._sequences.search.protocol import DEPTH, EXHAUSTED, FOUND, LENGTH, PAUSED, STEPS
from beopt._solvers.compiler import Kernel, by_reference
from beopt._solvers.lanes import bit_count, lowest_bit


def _search(band_arrays: Band, state_arrays: State, steps: int) -> int:
    band, state = by_reference(band_arrays), by_reference(state_arrays)
    status, room, most_groups = state.status, state.parent.shape[1], state.members.shape[1]
    for _ in range(steps):
        status[STEPS] += 1
        depth = status[DEPTH]
        need = status[LENGTH] - depth
        if need == 0 and state.alive[depth]:
            lane = lowest_bit(state.alive[depth])
            state.alive[depth] ^= 1 << lane
            status[FOUND_ENDING] = state.members[depth, state.next_group[depth] - 1, lane]
            return FOUND
        if state.next_witness[depth] < state.witness_count[depth]:
            children = bit_count(state.alive[depth])  # at most, and each may need a new group
            full = state.group_count[depth + 1] + children > most_groups
            if full or state.ending_count[depth + 1] + children > room:
                status[DEPTH] += 1
                continue
            row = state.candidates[depth, state.next_candidate[depth] - 1]
            column = state.witnesses[depth, state.next_witness[depth]]
            state.next_witness[depth] += 1
            if worth_playing(band, state, depth, row, column):
                add_children(band, state, depth, row, column)
        elif state.next_candidate[depth] < state.candidate_count[depth]:
            list_witnesses(band, state, depth)
        elif depth == 0 and state.group_count[1]:  # the roots' endings are kept apart
            status[DEPTH] += 1
        elif state.next_group[depth] < state.group_count[depth]:
            state.next_group[depth] += 1
            if admit_group(band, state, depth, need):
                list_candidates(band, state, depth, need)
        elif need > 0 and state.group_count[depth + 1]:
            status[DEPTH] += 1
        elif depth == 0:
            return EXHAUSTED
        else:
            state.ending_count[depth] = state.group_count[depth] = state.next_group[depth] = 0
            status[DEPTH] -= 1
    return PAUSED


search = Kernel(_search, reads=(band_module, protocol, rules), vectorise=False)
