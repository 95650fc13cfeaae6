"""Branch and bound over greedy patterns, shared by GOLF and OLIVE."""

import heapq
import itertools
import math
from collections.abc import Callable

import numpy as np

from beopt._optimism.incumbent import PRUNING_GAP, Incumbent
from beopt._optimism.relaxation import Relaxation, TooLarge
from beopt._optimism.tightening import tighten
from beopt._problem.arrays import Floats, Indices
from beopt._problem.budget import Budget, Stop
from beopt._solvers.program import Solution

# Solves the program of one full pattern (H, S): a bound, and the function if there is one.
LeafSolver = Callable[[Indices, Budget], tuple[float, Floats | None]]

_FIRST_TIGHTENING, _TIGHTENING_GROWTH = 15, 5  # in nodes
_MILP_AFTER = 400  # nodes; on the few steps that need more, HiGHS's cuts repay their cost
_WELL_SCALED = 1e4
_DELAY_DISCOUNT = 0.1
_EASES = (1e-10, -2e-9, -1e-8, -3e-8, -1e-7)
_MOST_QUEUED_BYTES = 2**28


def maximise(
    best: Incumbent,
    budget: Budget,
    hint: Floats | None = None,
    leaves: LeafSolver | None = None,
    earlier: Relaxation | None = None,
) -> Relaxation | None:
    """Close the bracket. `hint` is a function whose greedy pattern is tried first.

    The relaxation returned can be the `earlier` of a later call with more fits.
    """
    try:
        relaxation = Relaxation(best.functions, best.fits, best.start, earlier=earlier)
    except TooLarge:
        best.stuck = Stop.SIZE_LIMIT
        return None
    search = PatternSearch(relaxation, best, budget, leaves)
    if hint is not None:
        search.try_leaf(relaxation.leaf(relaxation.root, hint[relaxation.steps, relaxation.states]))
    search.run()
    return relaxation


class PatternSearch:
    """Best bound first, and deepest first among equals."""

    def __init__(
        self, relaxation: Relaxation, best: Incumbent, budget: Budget, leaves: LeafSolver | None
    ) -> None:
        self._relaxation, self._best, self._budget, self._leaves = relaxation, best, budget, leaves
        self._tried: dict[bytes, float] = {}
        self._queue: list[tuple[int, int, float, np.ndarray]] = []
        self._order = itertools.count()
        self._settled = -math.inf  # bounds every node that has left the queue

    def run(self) -> None:
        best, expanded, due = self._best, 0, _FIRST_TIGHTENING
        self._push(best.upper, self._relaxation.root)
        while self._queue and not best.closed:
            _, _, bound, node = heapq.heappop(self._queue)
            expanded += 1
            if expanded == due:
                due *= _TIGHTENING_GROWTH
                tighten(self._relaxation, self._budget)
            if expanded == _MILP_AFTER and not (self._relaxation.program.cones or self._leaves):
                best.cap(self.solve_as_milp())
            self._expand(bound, node & self._relaxation.root, expanded)
            top = self._queue[0][2] + PRUNING_GAP / 4 if self._queue else -math.inf
            best.cap(max(top, self._settled))
            if len(self._queue) * (node.size + 250) > _MOST_QUEUED_BYTES:
                best.stuck = Stop.SIZE_LIMIT
                return

    def _push(self, bound: float, node: np.ndarray) -> None:
        rank = -math.floor(bound / (PRUNING_GAP / 4))
        heapq.heappush(self._queue, (rank, -next(self._order), bound, node))

    def _hopeless(self, bound: float) -> bool:
        if bound <= self._best.value + PRUNING_GAP or bound == -math.inf:
            self._settled = max(self._settled, bound)
            return True
        return False

    def _expand(self, bound: float, node: np.ndarray, expanded: int) -> None:
        relaxation, undecided = self._relaxation, node.sum(axis=1) > 1
        if self._hopeless(bound):
            return
        if not undecided.any():
            self._settled = max(self._settled, min(bound, self.try_leaf(node)))
            return
        solution = self._solve(node, offer=not self._leaves)
        bound = min(bound, solution.bound)
        if self._hopeless(bound):
            return
        state, scores = int(undecided.argmax()), np.zeros(node.shape)
        if solution.x is not None:
            scores = relaxation.action_values @ solution.x
            if expanded < 4 or expanded % 12 == 0:
                self.try_leaf(relaxation.leaf(node, scores))
                if self._hopeless(bound):
                    return
            too_high = solution.x[relaxation.values] - np.where(node, scores, -np.inf).max(axis=1)
            state = self._most_urgent(undecided, too_high, relaxation.pressure(solution))
        for action in sorted(np.flatnonzero(node[state]), key=lambda a: scores[state, a]):
            child = node.copy()
            child[state] = np.arange(node.shape[1]) == action
            self._push(bound, child)

    def _most_urgent(self, undecided: np.ndarray, too_high: Floats, pressure: Floats) -> int:
        """Early steps come first, since their actions decide which later states matter."""
        steps = self._relaxation.steps
        delay = np.clip(steps - steps[undecided].min(), 0, 100)
        urgency = too_high * (too_high > 1e-9) * (pressure + 1e-3 * pressure.max() + 1e-9)
        return int(np.where(undecided, urgency * _DELAY_DISCOUNT**delay, -np.inf).argmax())

    def solve_as_milp(self) -> float:
        """Offer the best pattern that HiGHS finds, and return its bound. There must be no cone."""
        from beopt._optimism.milp import pattern_model
        from beopt._solvers.highs import solve_milp

        relaxation = self._relaxation
        model = pattern_model(relaxation)
        tolerances = {"mip_abs_gap": PRUNING_GAP / 2, "mip_feasibility_tolerance": 1e-9}
        answer = solve_milp(model, self._budget, small_matrix_value=1e-12, **tolerances)
        self._best.nodes += 1
        if answer.loaded:  # a big-M row can leak, so the pattern is solved again as an LP
            scores = np.zeros(relaxation.root.shape)
            scores[relaxation.open] = [z.value for z in model.greedy.values()]
            self.try_leaf(relaxation.leaf(relaxation.root, scores))
        program = relaxation.program
        size = max(np.abs(x).max() for x in (program.lower, program.upper, program.matrix))
        attained = abs(answer.bound - self._best.value) <= 2 * PRUNING_GAP
        # This bound has no dual check. Where it is in any doubt, the search over LPs decides.
        trusted = attained or (not answer.finished and answer.bound > self._best.value)
        return answer.bound if trusted and size <= _WELL_SCALED else math.inf

    def _solve(self, node: np.ndarray, offer: bool) -> Solution:
        self._best.nodes += 1
        solution = self._relaxation.solve(node, self._budget)
        if offer and solution.x is not None and solution.bound > self._best.value:
            self._best.offer(self._relaxation.function(solution.x))
        return solution

    def try_leaf(self, node: np.ndarray) -> float:
        """Solve one full pattern, and return its bound."""
        key = np.packbits(node).tobytes()
        if key not in self._tried:
            self._tried[key] = self._solve_leaf(node) if node.any(axis=1).all() else -math.inf
        return self._tried[key]

    def _solve_leaf(self, node: np.ndarray) -> float:
        relaxation, best = self._relaxation, self._best
        if self._leaves:
            pattern = np.full(relaxation.functions.shape[:2], -1)
            pattern[relaxation.steps, relaxation.states] = node.argmax(axis=1)
            best.nodes += 1
            bound, q = self._leaves(pattern, self._budget)
            if q is not None:
                best.offer(q)
        else:
            bound = self._solve(node, offer=True).bound
        # A barely feasible leaf needs more room. A point just outside a cone needs less.
        for ease in _EASES:
            if bound <= best.value + PRUNING_GAP:
                break
            size = max(1.0, abs(bound)) if ease < 0 and bound < math.inf else 1.0
            again = relaxation.solve_restricted(relaxation.eased(ease * size), node, self._budget)
            if again.x is not None:
                best.offer(relaxation.function(again.x))
            bound = min(bound, again.bound) if ease > 0 else bound
        return bound
