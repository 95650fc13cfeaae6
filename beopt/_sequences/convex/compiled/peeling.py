"""Whether a set can be put in a valid order, by peeling.

A member that is independent of all the others can come last, and the set is valid exactly when the
rest is. If no member is, the set is not valid. The set here is a node's members and one candidate.
It is known to be valid without the candidate, and without the newest member, so peeling ends when
either of those two leaves.
"""

from beopt._sequences.convex.compiled.algebra import add_outer, dot
from beopt._sequences.convex.compiled.independence import verdict_on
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
    PLACE,
    SIZE,
    SUBSETS,
    UNLISTED,
    UNSURE,
    WORD,
    Scratch,
    Space,
    Stack,
)
from beopt._solvers.compiler import inlined


@inlined
def peel(space: Space, scratch: Scratch, stack: Stack, candidate: int) -> int:
    """INDEPENDENT if the set is valid. After UNSURE it goes on where it was, given the ANSWER."""
    status, peeled = stack.status, stack.peeled
    depth, newest = status[DEPTH], stack.members[status[DEPTH] - 1]
    gram, others = stack.grams[-1], stack.grams[-2]
    if status[LEFT] == 0:
        _begin(stack, candidate)
        add_outer(gram, stack.grams[depth], space.points[candidate], 1.0)
    mass = dot(space.points[candidate], space.points[candidate], len(gram))
    for i in range(len(gram)):
        mass += stack.grams[depth, i, i]
    while True:
        column = peeled[status[PLACE]]
        verdict, status[ANSWER] = status[ANSWER], UNSURE
        add_outer(others, gram, space.points[column], -1.0)
        if space.rules & SUBSETS and _known_dependent(stack, column):
            verdict = DEPENDENT
        else:
            if verdict == UNSURE:
                verdict = verdict_on(space, scratch, others, mass, column)
            if verdict == UNSURE:
                return UNSURE
            if verdict == UNLISTED:
                status[DOUBTED], verdict = 1, INDEPENDENT if status[LENIENT] else DEPENDENT
            if verdict == DEPENDENT:
                _note_dependent(stack, column)
        scratch.effort[0] += 20
        if verdict == DEPENDENT:
            status[MISSES] += 1
            if status[MISSES] == status[LEFT]:
                break
        elif column == candidate or column == newest:
            break
        else:
            _remove(stack)
            add_outer(gram, others, space.points[column], 0.0)
            verdict = _recalled(stack) if space.rules & MEMORY else UNSURE
            if verdict != UNSURE:
                break
        status[PLACE] = (status[PLACE] if status[PLACE] else status[LEFT]) - 1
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
def _known_dependent(stack: Stack, column: int) -> bool:
    for k in range(KEPT_SUBSETS):
        outside = 0
        for word in range(len(stack.bits)):
            outside |= stack.subsets[column, k, word] & ~stack.bits[word]
        if outside == 0:
            return True
    return False


@inlined
def _note_dependent(stack: Stack, column: int) -> None:
    kept = stack.subsets[column]
    for word in range(len(stack.bits)):
        for k in range(KEPT_SUBSETS - 1, 0, -1):
            kept[k, word] = kept[k - 1, word]
        kept[0, word] = stack.bits[word]


@inlined
def _recalled(stack: Stack) -> int:
    entry = stack.memory[stack.status[HASH] & (len(stack.memory) - 1)]
    for word in range(len(stack.bits)):
        if entry[word] != stack.bits[word]:
            return UNSURE
    return entry[-1]


@inlined
def _remember(stack: Stack, verdict: int) -> None:
    """Every set on the way back to the whole one has the same verdict."""
    for place in range(stack.status[LEFT], stack.status[SIZE] + 1):
        entry = stack.memory[stack.status[HASH] & (len(stack.memory) - 1)]
        for word in range(len(stack.bits)):
            entry[word] = stack.bits[word]
        entry[-1] = verdict
        if place < stack.status[SIZE]:
            _flip(stack, stack.peeled[place])
