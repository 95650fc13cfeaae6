"""The kernel's three tasks. They share one entry, so that the test is compiled once."""

from typing import Any

from beopt._runtime.tolerances import GRAM_NOISE
from beopt._sequences.convex.compiled.algebra import add_outer, cholesky
from beopt._sequences.convex.compiled.independence import verdict_on
from beopt._sequences.convex.compiled.peeling import peel
from beopt._sequences.convex.compiled.state import (
    ANSWER,
    ASKING,
    DEPENDENT,
    DEPTH,
    EXHAUSTED,
    FACTOR,
    FOUND,
    HESSIAN,
    INDEPENDENT,
    OTHERS,
    PAUSED,
    PLACE,
    SCAN,
    SEARCH,
    SHARE,
    SHARES,
    SPLIT_DEPTH,
    SUFFIXES,
    TARGET,
    THIN,
    UNSURE,
    Scratch,
    Space,
    Stack,
)
from beopt._solvers.compiler import Kernel, inlined

_RIVALS = 300  # a Gram matrix is compared with at most this many that were kept before it


def _run(
    task: int,
    space: Space,
    scratch: Scratch,
    stack: Stack,
    grams: Any,
    queries: Any,
    first: int,
    effort: int,
) -> int:
    """Work until the effort so far reaches `effort`. A list of queries returns how far it got.

    A query is a row (index in `grams`, column, verdict), and the kernel fills in the verdict.
    """
    while scratch.effort[0] < effort:
        if task == SEARCH:
            outcome = _search(space, stack)
            if outcome != ASKING:
                return outcome
            gram, column = stack.grams[OTHERS], stack.peeled[stack.status[PLACE]]
            summed, added = stack.grams[stack.status[DEPTH]], stack.members[stack.status[DEPTH]]
        elif first < len(queries):
            gram, column = grams[queries[first, 0]], queries[first, 1]
            summed, added = gram, column
        else:
            break
        mass = 0.0
        for i in range(len(gram)):
            mass += summed[i, i] + space.points[added, i] * space.points[added, i]
        if task == THIN:
            dominated = _dominated(scratch, grams, queries, first, GRAM_NOISE * mass)
            verdict = DEPENDENT if dominated else INDEPENDENT
        else:
            verdict = verdict_on(space, scratch, gram, mass, column)
        if task == SEARCH:
            stack.status[ANSWER] = verdict
            if verdict == UNSURE:
                return ASKING
        else:
            queries[first, 2] = verdict
            first += 1
    return PAUSED if task == SEARCH else first


@inlined
def _dominated(scratch: Scratch, grams: Any, queries: Any, own: int, noise: float) -> bool:
    """Whether one of the first Gram matrices is below this one, in every direction."""
    rank, difference, rivals = grams.shape[1], scratch.matrices[HESSIAN], 0
    for other in range(own):
        if queries[other, 2] == DEPENDENT:
            continue
        scratch.effort[0] += 5 + rank * rank
        for i in range(rank):
            for j in range(i + 1):
                difference[i, j] = grams[own, i, j] - grams[other, i, j]
        if cholesky(scratch.matrices[FACTOR], difference, -noise, rank):
            return True
        rivals += 1
        if rivals == _RIVALS:
            break
    return False


@inlined
def _search(space: Space, stack: Stack) -> int:
    """Depth-first search for a valid set of TARGET points that holds the root's first candidate.

    While SCAN is not negative, the node's candidates are being picked from its parent's. The
    search returns for every test of independence that it needs, and is then called again.
    """
    status, candidates, room, spans = stack.status, stack.candidates, stack.room, stack.spans
    while True:
        depth, scan = status[DEPTH], status[SCAN]
        needed, count = status[TARGET] - depth, spans[depth, 1]
        if scan < 0:
            if room[depth, spans[depth, 0]] < needed or (depth == 0 and spans[0, 0] > 0):
                if depth == 0:
                    return EXHAUSTED
                status[DEPTH] -= 1
            elif _descend(space, stack) and needed == 1:
                return FOUND
        elif count + room[depth - 1, scan] < needed:
            status[DEPTH], status[SCAN] = depth - 1, -1
        elif scan == spans[depth - 1, 1]:
            room[depth, count], status[SCAN] = 0, -1
            for k in range(count - 1, -1, -1):
                own = room[depth, k + 1] + 1
                room[depth, k] = min(own, room[depth, k]) if space.rules & SUFFIXES else own
        else:
            verdict = peel(space, stack, candidates[depth - 1, scan])
            if verdict == UNSURE:
                return ASKING
            if verdict == INDEPENDENT:
                candidates[depth, count] = candidates[depth - 1, scan]
                room[depth, count], spans[depth, 1] = room[depth - 1, scan], count + 1
            status[SCAN] += 1


@inlined
def _descend(space: Space, stack: Stack) -> bool:
    """Add the next candidate, unless that makes a set that is another thread's."""
    status, spans, depth = stack.status, stack.spans, stack.status[DEPTH]
    stack.members[depth] = column = stack.candidates[depth, spans[depth, 0]]
    spans[depth, 0] += 1
    if depth == status[SPLIT_DEPTH]:
        key = 0
        for place in range(depth + 1):
            key ^= stack.keys[stack.members[place]]
        if (key >> 30) % status[SHARES] != status[SHARE]:
            return False
    add_outer(stack.grams[depth + 1], stack.grams[depth], space.points[column], 1.0)
    spans[depth + 1, 0] = spans[depth + 1, 1] = 0
    status[DEPTH], status[SCAN] = depth + 1, spans[depth, 0]
    return True


run = Kernel(_run)
