"""Whether a set can be put in a valid order, by peeling.

A member that is independent of all the others can come last, and the set is valid exactly when the
rest is. If no member is, the set is not valid. The set here is a node's members and one candidate.
It is known to be valid without the candidate, and without the newest member, so peeling ends when
either of those two leaves.
"""

from typing import Any

from beopt._sequences.convex.compiled.algebra import add_outer
from beopt._sequences.convex.compiled.state import (
    ANSWER,
    DEPENDENT,
    DEPTH,
    DOUBTED,
    HASH,
    INDEPENDENT,
    KEPT_SUBSETS,
    LEFT,
    LENIENT,
    MEMORY,
    MISSES,
    OTHERS,
    PLACE,
    SIZE,
    SUBSETS,
    UNLISTED,
    UNSURE,
    WHOLE,
    WORD,
    Space,
    Stack,
)
from beopt._solvers.compiler import inlined


@inlined
def peel(space: Space, stack: Stack, candidate: int) -> int:
    """INDEPENDENT if the set is valid, and DEPENDENT if not.

    UNSURE asks whether the member at PLACE is independent of the others, whose Gram matrix is left
    in grams[OTHERS]. The next call goes on from there, with the verdict in ANSWER.
    """
    status, peeled, grams = stack.status, stack.peeled, stack.peeled_grams
    newest, verdict = stack.members[status[DEPTH] - 1], status[ANSWER]
    if status[LEFT] == 0:
        _begin(stack, candidate)
        add_outer(grams[WHOLE], stack.grams[status[DEPTH]], space.points[candidate], 1.0)
        verdict = UNSURE
    elif verdict == UNLISTED:
        status[DOUBTED], verdict = 1, INDEPENDENT if status[LENIENT] else DEPENDENT
    if verdict == DEPENDENT:
        _note_dependent(stack.subsets[peeled[status[PLACE]]], stack.bits)
    while True:
        column = peeled[status[PLACE]]
        if verdict == UNSURE:
            if not (space.rules & SUBSETS and _has_subset(stack.subsets[column], stack.bits)):
                add_outer(grams[OTHERS], grams[WHOLE], space.points[column], -1.0)
                return UNSURE
            verdict = DEPENDENT
        if verdict == DEPENDENT:
            status[MISSES] += 1
            if status[MISSES] == status[LEFT]:
                break
        elif column == candidate or column == newest:  # noqa: SIM109 (`in` is slow to compile)
            break
        else:
            _remove(stack)
            add_outer(grams[WHOLE], grams[WHOLE], space.points[column], -1.0)
            verdict = _recalled(stack) if space.rules & MEMORY else UNSURE
            if verdict != UNSURE:
                break
        status[PLACE], verdict = (status[PLACE] if status[PLACE] else status[LEFT]) - 1, UNSURE
    _remember(stack, verdict)
    status[LEFT] = 0
    return verdict


@inlined
def _flip(stack: Stack, column: int) -> None:
    stack.bits[column // WORD] ^= 1 << (column % WORD)
    stack.status[HASH] ^= stack.keys[column]


@inlined
def _begin(stack: Stack, candidate: int) -> None:
    """Members are tried from the last place down, and then round again."""
    status, depth = stack.status, stack.status[DEPTH]
    for word in range(len(stack.bits)):
        stack.bits[word] = 0
    status[HASH], status[MISSES], status[PLACE] = 0, 0, depth
    status[LEFT] = status[SIZE] = depth + 1
    stack.members[depth] = candidate
    for place in range(depth + 1):
        stack.peeled[place] = stack.members[place]
        _flip(stack, stack.members[place])


@inlined
def _remove(stack: Stack) -> None:
    status, peeled = stack.status, stack.peeled
    column = peeled[status[PLACE]]
    status[LEFT] -= 1
    for place in range(status[PLACE], status[LEFT]):
        peeled[place] = peeled[place + 1]
    peeled[status[LEFT]], status[MISSES] = column, 0
    _flip(stack, column)


@inlined
def _has_subset(kept: Any, bits: Any) -> bool:
    for k in range(KEPT_SUBSETS):
        outside = 0
        for word in range(len(bits)):
            outside |= kept[k, word] & ~bits[word]
        if outside == 0:
            return True
    return False


@inlined
def _note_dependent(kept: Any, bits: Any) -> None:
    for word in range(len(bits)):
        for k in range(KEPT_SUBSETS - 1, 0, -1):
            kept[k, word] = kept[k - 1, word]
        kept[0, word] = bits[word]


@inlined
def _recalled(stack: Stack) -> int:
    entry = stack.memory[stack.status[HASH] & (len(stack.memory) - 1)]
    for word in range(len(stack.bits)):
        if entry[word] != stack.bits[word]:
            return UNSURE
    return entry[len(stack.bits)]


@inlined
def _remember(stack: Stack, verdict: int) -> None:
    """Every set on the way back to the whole one has the same verdict."""
    for place in range(stack.status[LEFT], stack.status[SIZE] + 1):
        entry = stack.memory[stack.status[HASH] & (len(stack.memory) - 1)]
        for word in range(len(stack.bits)):
            entry[word] = stack.bits[word]
        entry[len(stack.bits)] = verdict
        if place < stack.status[SIZE]:
            _flip(stack, stack.peeled[place])
