"""The compiled test of independence for one window, with the oracle behind it."""

from collections.abc import Sequence

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._runtime.budget import Budget
from beopt._sequences.convex.compiled import kernel, state
from beopt._sequences.convex.compiled.state import ALL_RULES, Rule, Scratch, Space, Stack
from beopt._sequences.convex.oracle import Doubt, Oracle
from beopt._sequences.convex.packing import packed
from beopt._sequences.convex.span import Span
from beopt._sequences.convex.window import Window

# Effort is counted in about nanoseconds of compiled work, and never read from a clock.
SLICE = 20_000_000
ASK_EFFORT = 1_000_000
_INTERPRETED_SLICE = 50_000
_SMALL = 30  # variables, beyond which one test takes the interpreter too long
_NO_STACK = state.new_stack(1, 1, 1, 1)
_NO_GRAMS, _NO_QUERIES = np.zeros((0, 1, 1)), np.zeros((0, 3), np.int64)


class Tester:
    """A doubt of the oracle counts as independence if `lenient`, and is noted in `doubts`.

    If not `compiled`, every test goes to the oracle.
    """

    __test__ = False

    def __init__(
        self,
        oracle: Oracle,
        span: Span,
        window: Window,
        lenient: bool = False,
        rules: Rule = ALL_RULES,
        compiled: bool = True,
    ) -> None:
        self.oracle, self.window, self.lenient, self.rules = oracle, window, lenient, rules
        self.doubts: set[Doubt] = set()
        self.effort = 0
        self.compiled = compiled and not oracle.through_cvxpy
        self.space = _space(oracle, span, window, rules, self.compiled)
        self._scratch = state.new_scratch(self.space)

    def ask(
        self, earlier: Sequence[int], column: int, budget: Budget, window: Window | None = None
    ) -> bool:
        """The oracle's answer, in this window or a part of it."""
        self.effort += ASK_EFFORT
        answer = self.oracle.ask(earlier, column, window or self.window, budget)
        if isinstance(answer, Doubt):
            self.doubts.add(answer)
            return self.lenient
        return answer is not None

    def independent(
        self, sets: Indices, grams: Floats, parents: Indices, columns: Indices, budget: Budget
    ) -> np.ndarray:
        """For each k, whether columns[k] is independent of the row parents[k] of `sets`."""
        verdicts = np.full(len(columns), state.UNSURE)
        if self.compiled:
            verdicts = self._answer(state.TEST, grams, parents, columns, budget)
        for k in np.flatnonzero(verdicts == state.UNSURE).tolist():
            verdicts[k] = self.ask(sets[parents[k]].tolist(), int(columns[k]), budget)
        if (unlisted := verdicts == state.UNLISTED).any():
            self.doubts.add(Doubt.RELAXATION)
            verdicts[unlisted] = self.lenient
        return verdicts == state.INDEPENDENT

    def undominated(self, grams: Floats, budget: Budget) -> np.ndarray:
        """False for Gram matrices that are found to exceed an earlier one in every direction."""
        every = np.arange(len(grams))
        return self._answer(state.THIN, grams, every, 0 * every, budget) == state.INDEPENDENT

    def order(self, members: Sequence[int], budget: Budget) -> tuple[int, ...] | None:
        """A valid order of a set, by peeling off elements that can come last, or None."""
        left, tail = np.array(members, np.int64), []
        while len(left):
            sets = np.stack([np.delete(left, k) for k in range(len(left))])
            points = self.space.points[sets]
            grams = points.transpose(0, 2, 1) @ points
            last = self.independent(sets, grams, np.arange(len(left)), left, budget)
            if not last.any():
                return None
            left, tail = left[~last], [*left[last].tolist(), *tail]
        return tuple(tail)

    def _answer(
        self, task: int, grams: Floats, parents: Indices, columns: Indices, budget: Budget
    ) -> Indices:
        queries = np.ascontiguousarray(np.column_stack([parents, columns, columns]), np.int64)
        grams, done = np.ascontiguousarray(grams), 0
        while done < len(queries):
            effort = self.ready(budget)
            done, spent = run(
                task, self.space, self._scratch, effort, _NO_STACK, grams, queries, done
            )
            self.effort += spent
        return queries[:, 2]

    def ready(self, budget: Budget) -> int:
        """The effort of the next slice. Once the work is not small, this waits for the compiler."""
        example = 0, self.space, self._scratch, _NO_STACK, _NO_GRAMS, _NO_QUERIES, 0, 0
        small = not self.compiled or sum(self.space.maps.shape[1:]) <= _SMALL
        budget.check()
        while not kernel.run.ready(example, small):
            budget.check()
        return SLICE if kernel.run.compiled else _INTERPRETED_SLICE


def run(
    task: int,
    space: Space,
    scratch: Scratch,
    effort: int,
    stack: Stack,
    grams: Floats = _NO_GRAMS,
    queries: Indices = _NO_QUERIES,
    first: int = 0,
) -> tuple[int, int]:
    """One slice of the kernel's work: what it returned, and the effort that it took."""
    scratch.effort[0] = 0
    with np.errstate(all="ignore"):
        outcome = kernel.run(task, space, scratch, stack, grams, queries, first, effort)
    return outcome, int(scratch.effort[0])


def _space(oracle: Oracle, span: Span, window: Window, rules: Rule, compiled: bool) -> Space:
    pieces, shape = oracle.pieces, state.PIECES
    if oracle.is_ball or not compiled:
        pieces, shape = [], state.BALL if compiled else state.UNKNOWN
    elif oracle.screen:
        pieces = [oracle.screen, *pieces]
        shape = state.PARTIAL if oracle.relaxed else state.SCREENED
    low, high = window.ends
    points, bodies = oracle.lifted @ span.to_points / low, [piece.body for piece in pieces]
    signs = 1 if oracle.symmetric else 2
    return packed(points, span.to_witness, bodies, low / high, shape, signs, rules)
