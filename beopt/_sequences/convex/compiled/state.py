"""The arrays that the kernel works on."""

from enum import IntFlag
from typing import Any, NamedTuple

import numpy as np


class Rule(IntFlag):
    """The shortcuts of the search. Each can be switched off, so that tests can compare."""

    ELLIPSOID = 1  # what is dependent for the ball around the witnesses is dependent
    WITNESSES = 2  # a witness found for one set often serves for another
    SUBSETS = 4  # what is dependent on a set is dependent on its supersets
    MEMORY = 8  # a set is valid exactly when it is after peeling off an independent member
    SUFFIXES = 16  # a set holds no more of a suffix than the best set within that suffix
    DOMINANCE = 32  # whatever can follow a greater Gram matrix can follow a smaller one


ALL_RULES = ~Rule(0)
ELLIPSOID, WITNESSES, SUBSETS, MEMORY, SUFFIXES, _ = map(int, Rule)

# Verdicts. UNSURE is left to the oracle. UNLISTED: only a piece that is not listed could help.
DEPENDENT, INDEPENDENT, UNSURE, UNLISTED = range(4)
# Space.shape: the unit ball; the pieces; the pieces with their hull first; the same with some
# pieces missing; or nothing, so that every test is left to the oracle.
BALL, PIECES, SCREENED, PARTIAL, UNKNOWN = range(5)
# Columns of Space.layout.
WIDTH, FIRST_ROW, LAST_ROW, FIRST_CONE, LAST_CONE = range(5)
# What the kernel is asked to do, and what it returns.
TEST, THIN, SEARCH = range(3)
EXHAUSTED, FOUND, PAUSED, ASKING = range(4)
# Fields of Stack.status.
DEPTH, TARGET, SCAN, LEFT, SIZE, PLACE, MISSES, HASH, ANSWER, LENIENT, DOUBTED = range(11)
SHARE, SHARES, SPLIT_DEPTH = range(11, 14)
# Rows of Stack.peeled_grams.
WHOLE, OTHERS = range(2)
# Rows of Scratch.vectors and Scratch.matrices.
SOLUTION, WITNESS, GOAL, POINT, IMAGE, STEP, SHIFT, DUAL, LIMIT = range(9)
FACTOR, HESSIAN, NORMALS, BASIS, TRIANGLE = range(5)

WORD = 62  # bits of a set in one integer: the interpreter then never overflows
KEPT_WITNESSES, KEPT_SUBSETS = 2, 4


class Space(NamedTuple):
    """A piece is the set of g = y·map with y in a box, rows·(y, 1) ≤ 0, and y in some cones.

    A cone is a range of `rows` too. Its first row bounds the norm of the others.
    """

    points: Any
    maps: Any
    boxes: Any
    rows: Any
    cones: Any
    layout: Any
    shape: int
    signs: int
    rules: int


class Scratch(NamedTuple):
    """One thread's room for tests, and what it remembers about each point."""

    vectors: Any
    matrices: Any
    witnesses: Any  # the latest few, scaled to a mean just above 1
    ridges: Any  # the multiplier of the ball that was last used
    effort: Any  # the work done so far, in about nanoseconds


class Stack(NamedTuple):
    """The node at depth d is the valid set members[:d]. Its candidates each keep it valid."""

    status: Any
    members: Any
    candidates: Any
    room: Any  # a bound on how many candidates, from this one on, can join the set together
    spans: Any  # by depth: the next candidate to branch on, and the number of candidates
    grams: Any  # by depth
    peeled: Any  # the set that is being peeled, with the members that have left at its end
    peeled_grams: Any
    bits: Any  # its members that are left
    keys: Any  # a random integer for each point; a set's hash is their exclusive or
    subsets: Any  # for each point, the latest few sets that it was dependent on
    memory: Any  # sets by hash, each followed by its verdict


class Batch(NamedTuple):
    """A query is a row (index in `grams`, column, verdict), and the kernel fills in the verdict."""

    grams: Any
    queries: Any
    rivals: int = 0  # a Gram matrix is compared with at most this many earlier ones


def new_scratch(space: Space) -> Scratch:
    count, rank = space.points.shape
    size = max(rank, space.maps.shape[1]) + 1
    return Scratch(
        np.zeros((LIMIT + 1, size)),
        np.zeros((TRIANGLE + 1, size, size)),
        np.full((count, KEPT_WITNESSES, rank), np.nan),
        np.full(count, 0.2),
        np.zeros(1, np.int64),
    )


def new_stack(count: int, rank: int, longest: int, slots: int) -> Stack:
    """For sets of up to `longest` of `count` points. `slots` is a power of two."""
    words, depths = count // WORD + 1, longest + 2
    return Stack(
        np.zeros(SPLIT_DEPTH + 1, np.int64),
        np.zeros(depths, np.int64),
        np.zeros((depths, count), np.int64),
        np.zeros((depths, count + 1), np.int64),
        np.zeros((depths, 2), np.int64),
        np.zeros((depths, rank, rank)),
        np.zeros(depths, np.int64),
        np.zeros((2, rank, rank)),
        np.zeros(words, np.int64),
        np.random.default_rng(0).integers(2**WORD, size=count),
        np.full((count, KEPT_SUBSETS, words), -1, np.int64),
        np.full((slots, words + 1), -1, np.int64),
    )
