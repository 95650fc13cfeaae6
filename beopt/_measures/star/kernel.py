"""The search for a large star about one base, as a kernel that can pause.

The table holds the sizes |f − base|, by point and function. Call an entry *large* if it is at least
v, the least diagonal entry of the star. A function *serves* a point of the star if it is large
there and nowhere else in the star, and its squares on the other points sum to less than v². A set
of points is a star if each is served. The functions are independent of one another, and a subset of
a star is a star, so the search adds points one at a time and only tracks which functions are left.

A *root* is a value v and a point. Its search covers the stars whose first least diagonal entry is
that value at that point, so that each star is met under one root only.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from beopt._exact.arrays import Floats, Indices
from beopt._solvers.compiler import Kernel, inlined

PAUSED, FOUND, DONE = range(3)
ROOT, DEPTH, FLOOR, DIVE, STAMP = range(5)  # the places in `State.counters`
FREE = -1  # the owner of a function that is large at no point of the star so far


class State(NamedTuple):
    """Row d of each array from `functions` on describes the star of the first d `points`.

    The search reports stars of more than counters[FLOOR] points. With counters[DIVE], it leaves
    each root as soon as it would have to go back.
    """

    ranks: NDArray[np.int32]  # of the entries among all sizes, so that comparing them is exact
    squares: Floats
    root_ranks: Indices
    root_points: Indices
    root_limits: Floats  # v², rounded up unless floats are exact here
    counters: Indices
    points: Indices
    marks: Indices
    functions: NDArray[np.int32]  # those that serve a point, or may yet
    owners: NDArray[np.int32]  # the position of the point that each serves, or FREE
    loads: Floats
    function_counts: Indices
    free_counts: Indices
    candidates: NDArray[np.int32]  # the points that can be added and are still to be tried
    candidate_counts: Indices


@inlined
def _may_serve(s: State, point: int, function: int) -> bool:
    """Whether the entry is large, and does not come before the root."""
    root = s.counters[ROOT]
    rank, least = s.ranks[point, function], s.root_ranks[root]
    return rank > least or (rank == least and point >= s.root_points[root])


@inlined
def _start_root(s: State) -> None:
    """The empty star. The root's point is last among the candidates, and so is tried first."""
    points, functions = s.ranks.shape
    for i in range(functions):
        s.functions[0, i], s.owners[0, i], s.loads[0, i] = i, FREE, 0.0
    for point in range(points):
        s.candidates[0, point] = point
    s.candidates[0, s.root_points[s.counters[ROOT]]] = points - 1
    s.candidates[0, points - 1] = s.root_points[s.counters[ROOT]]
    s.function_counts[0], s.candidate_counts[0] = functions, points


@inlined
def _keep_functions(s: State, depth: int, point: int) -> None:
    """Fill level depth + 1 with the functions that survive `point`."""
    root, kept = s.counters[ROOT], 0
    for i in range(s.function_counts[depth]):
        function, owner, load = s.functions[depth, i], s.owners[depth, i], s.loads[depth, i]
        rank = s.ranks[point, function]
        if rank < s.root_ranks[root]:
            load += s.squares[point, function]
            if load >= s.root_limits[root]:
                continue
        elif (
            owner != FREE
            or not _may_serve(s, point, function)
            or (depth == 0 and rank > s.root_ranks[root])
        ):
            continue
        else:
            owner = depth
        s.functions[depth + 1, kept], s.owners[depth + 1, kept] = function, owner
        s.loads[depth + 1, kept] = load
        kept += 1
    s.function_counts[depth + 1] = kept


@inlined
def _can_add(s: State, depth: int, point: int) -> bool:
    """Whether a free function serves `point`, and every point of the star stays served."""
    root, served, own = s.counters[ROOT], 0, False
    s.counters[STAMP] += 1
    for i in range(s.function_counts[depth]):
        function, owner = s.functions[depth, i], s.owners[depth, i]
        if owner == FREE:
            own = own or _may_serve(s, point, function)
        elif (
            s.marks[owner] != s.counters[STAMP]
            and s.ranks[point, function] < s.root_ranks[root]
            and s.loads[depth, i] + s.squares[point, function] < s.root_limits[root]
        ):
            s.marks[owner] = s.counters[STAMP]
            served += 1
        if own and served == depth:
            return True
    return False


@inlined
def _drop_idle_functions(s: State, depth: int) -> None:
    """A free function that can serve no candidate is of no use. The others are counted."""
    kept = free = 0
    for i in range(s.function_counts[depth]):
        function, owner = s.functions[depth, i], s.owners[depth, i]
        useful, position = owner != FREE, 0
        while not useful and position < s.candidate_counts[depth]:
            useful = _may_serve(s, s.candidates[depth, position], function)
            position += 1
        if useful:
            s.functions[depth, kept], s.owners[depth, kept] = function, owner
            s.loads[depth, kept] = s.loads[depth, i]
            kept += 1
            if owner == FREE:
                free += 1
    s.function_counts[depth], s.free_counts[depth] = kept, free


@inlined
def _add_next_candidate(s: State, depth: int) -> None:
    s.candidate_counts[depth] -= 1
    s.points[depth] = point = s.candidates[depth, s.candidate_counts[depth]]
    _keep_functions(s, depth, point)
    kept = 0
    for position in range(s.candidate_counts[depth]):
        if _can_add(s, depth + 1, s.candidates[depth, position]):
            s.candidates[depth + 1, kept] = s.candidates[depth, position]
            kept += 1
    s.candidate_counts[depth + 1] = kept
    _drop_idle_functions(s, depth + 1)


def _advance(s: State, work: int) -> int:
    """Search for about `work` steps. After FOUND, the star has counters[DEPTH] + 1 points.

    A star is reported as the search leaves it, so after all of its extensions. If the caller
    rejects one of those for a near tie, the smaller star is still reported.
    """
    while work > 0:
        depth = s.counters[DEPTH]
        if depth == 0:
            s.counters[ROOT] += 1
            if s.counters[ROOT] == len(s.root_ranks):
                return DONE
            _start_root(s)
        elif depth + min(s.candidate_counts[depth], s.free_counts[depth]) <= max(
            depth, s.counters[FLOOR]
        ):
            s.counters[DEPTH] -= 1
            if s.counters[DIVE]:
                s.free_counts[:depth] = 0
            if depth > s.counters[FLOOR]:
                return FOUND
            continue
        work -= s.function_counts[depth] * s.candidate_counts[depth]
        _add_next_candidate(s, depth)
        s.counters[DEPTH] += 1
    return PAUSED


advance = Kernel(_advance)
