"""The kernel's three tasks. They share one entry, so that the test is compiled once."""

from beopt._runtime import tolerances
from beopt._runtime.tolerances import GRAM_NOISE, LEAST_SLACK
from beopt._sequences.convex.compiled.active_set import in_pieces
from beopt._sequences.convex.compiled.algebra import add_outer, cholesky
from beopt._sequences.convex.compiled.independence import keep_witness, quick_verdict
from beopt._sequences.convex.compiled.peeling import peel
from beopt._sequences.convex.compiled.state import (
    ANSWER,
    ASKING,
    BALL,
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
    UNKNOWN,
    UNSURE,
    Batch,
    Scratch,
    Space,
    Stack,
)
from beopt._solvers.compiler import Kernel, by_reference, inlined

_MOST_SLACK = 0.05  # with more rounding than this in a Gram matrix, a test is not worth trying


def _run(
    task: int, first: int, effort: int, given: Space, room: Scratch, nodes: Stack, asked: Batch
) -> int:
    """Work for up to `effort`. A batch starts at its query `first`, and says how far it got."""
    space, scratch = by_reference(given), by_reference(room)
    stack, batch = by_reference(nodes), by_reference(asked)
    grams, queries = batch.grams, batch.queries
    while scratch.effort[0] < effort:
        if task == SEARCH:
            outcome = _search(space, stack)
            if outcome != ASKING:
                return outcome
            gram, column = stack.peeled_grams[OTHERS], stack.peeled[stack.status[PLACE]]
            summed, added = stack.grams[stack.status[DEPTH]], stack.members[stack.status[DEPTH]]
        elif first < len(queries):
            gram, column = grams[queries[first, 0]], queries[first, 1]
            summed, added = gram, column
        else:
            break
        mass = 0.0  # Σ‖x‖² over the point and all that were summed into the Gram matrix
        for i in range(len(gram)):
            mass += summed[i, i] + space.points[added, i] * space.points[added, i]
        verdict, slack = UNSURE, LEAST_SLACK + GRAM_NOISE * mass
        scratch.effort[0] += 40 + 3 * len(gram) * len(gram)
        if task == THIN:
            verdict = DEPENDENT if _dominated(scratch, batch, first, slack) else INDEPENDENT
        elif space.shape != UNKNOWN and slack < _MOST_SLACK:
            verdict = quick_verdict(space, scratch, gram, column, slack)
            if verdict == UNSURE and space.shape != BALL:
                verdict = in_pieces(space, scratch, gram, space.points[column], slack)
                if verdict == INDEPENDENT:
                    keep_witness(scratch, column)
        if task == SEARCH:
            stack.status[ANSWER] = verdict
            if verdict == UNSURE:
                return ASKING
        else:
            queries[first, 2] = verdict
            first += 1
    return PAUSED if task == SEARCH else first


@inlined
def _dominated(scratch: Scratch, batch: Batch, own: int, noise: float) -> bool:
    """Whether one of the first Gram matrices is below this one, in every direction."""
    grams, difference, rank = batch.grams, scratch.matrices[HESSIAN], batch.grams.shape[1]
    for other in range(min(own, batch.rivals)):
        scratch.effort[0] += 2 + rank
        above = batch.queries[other, 2] != DEPENDENT
        for i in range(rank):
            above &= grams[own, i, i] > grams[other, i, i]
        if above:
            for i in range(rank):
                for j in range(i + 1):
                    difference[i, j] = grams[own, i, j] - grams[other, i, j]
            if cholesky(scratch.matrices[FACTOR], difference, -noise, rank):
                return True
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


run = Kernel(_run, reads=(tolerances,), vectorise=False)
