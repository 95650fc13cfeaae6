"""Independence over all the pieces of a class, by cone programs and exact arithmetic.

This is the reference for the compiled test. It also gives every witness that a result shows, and
settles what the compiled test finds too near a tie.
"""

import itertools
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE
from beopt._exact.pacing import paced
from beopt._runtime import tolerances
from beopt._runtime.budget import Budget
from beopt._sequences.convex import programs, ties
from beopt._sequences.convex.pieces import Piece
from beopt._sequences.convex.window import Window
from beopt._sequences.convex.witnesses import Witnesses
from beopt._sequences.sequence import Chain, checked_chain
from beopt._solvers.program import Solution

_FIRST_PIECES, _MOST_PIECES = 8, 2_000
_FEW_PIECES = 3  # with more, the hull is asked first
_PIECES_OF_A_PARTIAL_LIST = 32  # they can only find witnesses, so few are worth their time
_POOL = 200


class Doubt(Enum):
    """Why a question got neither a witness nor a refutation."""

    TIE = "tie"
    FAILURE = "failure"
    RELAXATION = "relaxation"


Answer = np.ndarray | Doubt | None  # a witness, or None if the distribution is dependent


class _Query(NamedTuple):
    """`rows` are the earlier distributions and then the target. `chosen` has the earlier's bits."""

    columns: list[int]
    chosen: int
    rows: Floats
    window: Window
    noise: float
    budget: Budget

    def margins(self, vectors: Floats) -> Floats:
        """How clearly each witness shows independence. It does if this is positive."""
        # A product by BLAS would start threads, which costs more than it saves at this size.
        means, (low, high) = np.einsum("...i,ki->...k", vectors, self.rows), self.window.ends
        norm, value = np.linalg.norm(means[..., :-1], axis=-1), np.abs(means[..., -1])
        return np.minimum(value - np.maximum(norm, low), high - norm)


class Oracle:
    """`lifted` has a row for each distribution, and gives its means as multiples of ε."""

    def __init__(
        self, witnesses: Witnesses, lifted: Exact, budget: Budget, through_cvxpy: bool = False
    ) -> None:
        self._witnesses, self._exact = witnesses, lifted
        self.lifted, self.through_cvxpy = arrays.floats(lifted), through_cvxpy
        self.symmetric, self.hull = witnesses.symmetric, witnesses.hull()
        self._more = witnesses.pieces(budget)
        self._pieces: list[Piece] = []
        self._complete = False
        self.find_pieces(_FIRST_PIECES)
        self.whole = self.hull or self._pieces[0]  # a convex set that holds every witness
        body = self.whole.body
        self.extent = np.abs(body.expand) @ np.append(np.maximum(-body.low, body.high), 1)
        self.sizes: Floats = np.abs(self.lifted) @ self.extent  # bounds on |mean|, by column
        self.is_ball = self.symmetric and self.whole.is_unit_ball
        if self.is_ball:
            self.sizes = np.linalg.norm(self.lifted, axis=1)
        direct = programs.margin_in_ball if self.is_ball else programs.margin_by_clarabel
        solvers: list[Callable[..., Solution]] = [direct, programs.margin_by_cvxpy]
        self._solvers = solvers[1:] if through_cvxpy else solvers
        self._pool: list[Floats] = [np.zeros(0)] * _POOL
        self._pool_vectors = np.zeros((_POOL, lifted.shape[1]))
        self._members: dict[bytes, tuple[Any, Exact]] = {}
        self._found, self.has_failed = 0, False

    def find_pieces(self, count: int = _MOST_PIECES) -> None:
        while not self._complete and len(self._pieces) < count:
            found = list(itertools.islice(self._more, 1))
            self._pieces += found
            self._complete = not found

    @property
    def relaxed(self) -> bool:
        """Whether refutations rest on the hull, because the pieces are too many to list."""
        return not self._complete

    @property
    def pieces(self) -> list[Piece]:
        """The pieces that a question is put to."""
        return self._pieces[:_PIECES_OF_A_PARTIAL_LIST] if self.relaxed else self._pieces

    @property
    def screen(self) -> Piece | None:
        """The hull, if it is asked before the pieces."""
        return self.hull if self.relaxed or len(self._pieces) > _FEW_PIECES else None

    def ask(self, earlier: Sequence[int], column: int, window: Window, budget: Budget) -> Answer:
        """Is `column` independent of `earlier` at some scale of the window?"""
        budget.check()
        columns, chosen = [*earlier, column], sum(1 << j for j in earlier)
        if window.refutes(column, chosen):
            return None
        noise = tolerances.MEAN_NOISE * float(self.sizes[columns].max())
        query = _Query(columns, chosen, self.lifted[columns], window, noise, budget)
        low = float(window.low)
        large = np.flatnonzero(np.abs(np.einsum("ki,i", self._pool_vectors, query.rows[-1])) > low)
        margins = query.margins(self._pool_vectors[large])
        if margins.max(initial=0) > 1e-3 * low + noise:
            return self._pool[large[margins.argmax()]]
        doubt = None
        if not programs.clearly_dependent(query.rows[:-1], query.rows[-1], self.extent, low):
            for sign in (1,) if self.symmetric else (1, -1):
                answer = self._ask_all_pieces(query, sign)
                if isinstance(answer, np.ndarray):
                    return answer
                doubt = doubt or answer
        if not doubt:
            window.refuted[column].append(chosen)
        return doubt

    def _ask_all_pieces(self, query: _Query, sign: int) -> Answer:
        if self.screen and not isinstance(answer := self._ask(self.screen, query, sign), Doubt):
            return answer
        doubt = Doubt.RELAXATION if self.relaxed else None
        for piece in self.pieces:
            answer = self._ask(piece, query, sign)
            if isinstance(answer, np.ndarray):
                return answer
            doubt = doubt or answer
        return doubt

    def _ask(self, piece: Piece, query: _Query, sign: int) -> Answer:
        window, key = query.window, (query.columns[-1], piece, sign)
        if window.refutes(key, query.chosen):
            return None
        rows = query.rows @ piece.body.expand
        for solve in self._solvers:
            solution = solve(piece, rows[:-1], sign * rows[-1], *window.ends, query.budget)
            if solution.x is not None:
                break
        else:
            self.has_failed = True
            return Doubt.FAILURE
        if solution.bound >= -query.noise:
            vector = self._witnesses.point(solution.x)
            if query.margins(vector) > query.noise:
                slot, self._found = self._found % _POOL, self._found + 1
                self._pool[slot], self._pool_vectors[slot] = solution.x, vector
                return solution.x
            if solution.bound > tolerances.TIE * window.low + 1e4 * query.noise:
                return Doubt.TIE
            if (answer := self._settle_tie(piece, query, sign, solution.x)) is not None:
                return answer
        window.refuted[key].append(query.chosen)
        return None

    def _settle_tie(self, piece: Piece, query: _Query, sign: int, x: Floats) -> Answer:
        rows, window = self._exact[query.columns], query.window
        if ties.exactly_dependent(piece, rows[:-1], sign * rows[-1], window, x):
            return None
        if window.low == window.high:  # a load may equal the scale, and then has no margin
            for guess in (x, *map(arrays.floats, ties.snapped(x))):
                *means, value = rows.dot(self._witnesses.member(guess)[1])
                if sum(mean * mean for mean in means) <= window.low**2 < value * value:
                    return guess
        return Doubt.TIE

    def _member(self, x: Floats) -> tuple[Any, Exact]:
        """Rounding is slow, and a longer sequence reuses the witnesses of its prefix."""
        if len(self._members) > 4 * _POOL:
            self._members.clear()
        if (key := x.tobytes()) not in self._members:
            self._members[key] = self._witnesses.member(x)
        return self._members[key]

    def exact_rows(self, points: Sequence[Floats], columns: Any) -> tuple[list[Any], Exact]:
        """Members of the class next to `points`, and their exact means under `columns`."""
        members, vectors = zip(*map(self._member, paced(points)))
        return list(members), linalg.product(np.stack(vectors), self._exact[columns].T)

    def chain(self, points: Sequence[Floats], columns: Sequence[int]) -> Chain | None:
        members, values = self.exact_rows(points, list(columns))
        return checked_chain(members, columns, values, ONE)

    def critical_scales(self, order: Sequence[int], window: Window, budget: Budget) -> set[Any]:
        """Guesses at the exact scales at which an element of `order` stops being independent."""
        rows = linalg.product(self._exact[list(order)], self.whole.expand)
        found = {*self.whole.support(rows), *self.whole.support(-rows)}
        for i, column in enumerate(order):
            if isinstance(x := self.ask(order[:i], column, window, budget), np.ndarray):
                for guess in ties.snapped(x):
                    vector = self._witnesses.member(arrays.floats(guess))[1]
                    found.add(abs(self._exact[column].dot(vector)))
        return found
