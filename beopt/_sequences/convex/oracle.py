"""Independence over all the pieces of a class, with what earlier questions have shown."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats
from beopt._runtime.budget import Budget
from beopt._sequences.convex import programs
from beopt._sequences.convex.witnesses import Piece, Witnesses
from beopt._sequences.sequence import Chain, checked_chain
from beopt._solvers.program import Solution

_MOST_PIECES = 2_000
_POOL_CELLS = 100_000


class Doubt(Enum):
    """Why a question got neither a witness nor a refutation."""

    TIE = "tie"
    FAILURE = "failure"
    RELAXATION = "relaxation"


Verdict = np.ndarray | Doubt | None  # a witness, or None if the distribution is dependent


@dataclass
class Window:
    """A range of scales. What is refuted in it stays refuted in its parts, and for larger sets."""

    low: float
    high: float
    parent: "Window | None" = None
    refuted: dict[Any, list[int]] = field(default_factory=lambda: defaultdict(list))

    def refutes(self, key: Any, chosen: int) -> bool:
        if any(known & chosen == known for known in self.refuted.get(key, ())):
            return True
        return self.parent is not None and self.parent.refutes(key, chosen)

    def part(self, low: float, high: float) -> "Window":
        return Window(low, high, self)


class Oracle:
    def __init__(self, witnesses: Witnesses, lifted: Exact, eps: Fraction, budget: Budget) -> None:
        self._witnesses, self._exact, self._eps = witnesses, lifted, eps
        self._lifted = arrays.floats(lifted)
        self.symmetric = witnesses.symmetric
        self._more = witnesses.pieces(budget)
        self._pieces: list[Piece] = []
        self._complete = False
        self._hull = witnesses.hull()
        self.find_pieces(8)
        piece = self._hull or self._pieces[0]
        self._extent = np.abs(piece.float_expand) @ np.append(np.abs(piece.box).max(axis=0), 1)
        self.sizes: Floats = np.abs(self._lifted) @ self._extent  # bounds on |mean|, by column
        self._solve: Callable[..., Solution] = programs.margin_by_clarabel
        if self.symmetric and piece.blocks[0][3]:
            self._solve = programs.margin_in_ball
            self.sizes = np.linalg.norm(self._lifted, axis=1) * piece.box[1][0]
        room = min(1_000, max(20, _POOL_CELLS // len(lifted)))
        self._pool: list[Floats] = [np.zeros(0)] * room
        self._pool_means = np.zeros((len(lifted), room))
        self._found = 0

    def find_pieces(self, count: int = _MOST_PIECES) -> None:
        while not self._complete and len(self._pieces) < count:
            found = list(itertools.islice(self._more, 1))
            self._pieces += found
            self._complete = not found

    @property
    def relaxed(self) -> bool:
        """Whether refutations rest on the hull, because the pieces are too many to list."""
        return not self._complete

    def ask(self, earlier: Sequence[int], column: int, window: Window, budget: Budget) -> Verdict:
        """Is `column` independent of `earlier` at some scale of the window?"""
        budget.check()
        earlier = list(earlier)
        chosen = sum(1 << j for j in earlier)
        if window.refutes(column, chosen):
            return None
        noise = 1e-12 * float(self.sizes[[*earlier, column]].max())
        margins = _margins(self._pool_means, earlier, column, window)
        if margins.max() > 1e-3 * window.low + noise:
            return self._pool[margins.argmax()]
        rows, doubt = self._lifted[[*earlier, column]], None
        signs: tuple[int, ...] = (1,) if self.symmetric else (1, -1)
        if programs.clearly_dependent(rows[:-1], rows[-1], self._extent, window.low):
            signs = ()
        for sign in signs:
            question = earlier, column, sign, window, noise, budget
            if self._hull and (self.relaxed or len(self._pieces) > 3):
                verdict = self._ask_piece(self._hull, chosen, *question)
                if verdict is None:
                    continue
                if isinstance(verdict, np.ndarray):
                    return verdict
                doubt = Doubt.RELAXATION if self.relaxed else doubt
            for piece in self._pieces[:32] if self.relaxed else self._pieces:
                verdict = self._ask_piece(piece, chosen, *question)
                if isinstance(verdict, np.ndarray):
                    return verdict
                doubt = doubt or verdict
        if not doubt:
            window.refuted[column].append(chosen)
        return doubt

    def _ask_piece(
        self,
        piece: Piece,
        chosen: int,
        earlier: list[int],
        column: int,
        sign: int,
        window: Window,
        noise: float,
        budget: Budget,
    ) -> Verdict:
        if window.refutes((column, piece, sign), chosen):
            return None
        rows = self._lifted[[*earlier, column]] @ piece.float_expand
        for solve in (self._solve, programs.margin_by_cvxpy):
            solution = solve(piece, rows[:-1], sign * rows[-1], window.low, window.high, budget)
            if solution.x is not None:
                break
        else:
            return Doubt.FAILURE
        if solution.bound >= -noise:
            means = self._lifted @ self._witnesses.point(solution.x)
            if _margins(means[:, None], earlier, column, window)[0] > noise:
                slot = self._found % len(self._pool)
                self._pool[slot], self._pool_means[:, slot] = solution.x, means
                self._found += 1
                return solution.x
            if solution.bound > 1e-5 * window.low + 1e4 * noise or not programs.exactly_dependent(
                piece, self._exact[earlier], self._exact[column], self._eps
            ):
                return Doubt.TIE
        window.refuted[column, piece, sign].append(chosen)
        return None

    def exact_rows(self, points: Sequence[Floats], columns: Any) -> tuple[list[Any], Exact]:
        """Members of the class next to `points`, and their exact means under `columns`."""
        members, vectors = zip(*map(self._witnesses.member, points))
        return list(members), linalg.product(np.stack(vectors), self._exact[columns].T)

    def chain(self, points: Sequence[Floats], columns: Sequence[int]) -> Chain | None:
        members, values = self.exact_rows(points, list(columns))
        return checked_chain(members, columns, values, self._eps)


def _margins(means: Floats, earlier: list[int], column: int, window: Window) -> Floats:
    norm, value = np.sqrt((means[earlier] ** 2).sum(axis=0)), np.abs(means[column])
    return np.minimum(value - np.maximum(norm, window.low), window.high - norm)
