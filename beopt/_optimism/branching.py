"""Branch and bound over greedy patterns, shared by GOLF and OLIVE."""

import heapq
import itertools
import math

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.diving import search as diving
from beopt._optimism.incumbent import PRUNING_GAP, Incumbent, gap_at
from beopt._optimism.relaxation import Relaxation, Solver, TooLarge, solve_sharply
from beopt._optimism.tightening import tighten
from beopt._runtime.budget import Budget, Stop
from beopt._solvers.program import Solution

_FIRST_TIGHTENING, _TIGHTENING_GROWTH = 15, 5  # in nodes
_BOX_PATIENCE = 6  # a box's relaxation starts tighter, so it is tightened this much later
_DIVE_AFTER = 8  # nodes, so that an easy step never waits for the compiler
_DIVES = (1_500, 20_000, 500_000)  # the nodes of each try of the compiled search
_MILP_AFTER = 10_000  # nodes; HiGHS supplies only a pattern, which is seldom worth its cost sooner
_DELAY_DISCOUNT = 0.3
_EASES = (1e-10, -2e-9, -1e-8, -3e-8, -1e-7, -1e-6)
_NEAR_MISS = 1e-6  # relative to a row's terms: a point this near the set is worth repairing
_MOST_QUEUED_BYTES = 2**28


def maximise(
    best: Incumbent,
    budget: Budget,
    hint: Floats | None = None,
    leaves: Solver | None = None,
    earlier: Relaxation | None = None,
) -> Relaxation | None:
    """Close the bracket. `hint` is a function whose greedy pattern is tried first.

    `leaves` solves the programs of full patterns, in place of the usual solvers.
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
    search.move_inside()
    return relaxation


class PatternSearch:
    """Best bound first, and deepest first among equals."""

    def __init__(
        self, relaxation: Relaxation, best: Incumbent, budget: Budget, leaves: Solver | None
    ) -> None:
        self._relaxation, self._best, self._budget, self._leaves = relaxation, best, budget, leaves
        self._tried: dict[bytes, float] = {}
        self._queue: list[tuple[int, int, float, np.ndarray]] = []
        self._order = itertools.count()
        self._settled = -math.inf  # bounds every node that has left the queue

    def _dive(self) -> None:
        """Try the compiled search, with tighter bounds each time that it runs out of nodes.

        It lowers the bound only as it ends, so it gets at most half of a limited time.
        """
        best, relaxation = self._best, self._relaxation
        part = self._budget.part(self._budget.remaining / 2)
        for turn, nodes in enumerate(_DIVES):
            if best.closed or part.stop or not diving.is_suited(relaxation):
                return
            if turn:
                tighten(relaxation, self._budget)
                if not diving.is_suited(relaxation):
                    return
            scores, finished = diving.dive(relaxation, best, part, nodes)
            if scores is not None:
                self.try_leaf(relaxation.leaf(relaxation.root, scores))
            if finished:
                return

    def run(self) -> None:
        best, expanded = self._best, 0
        due = _FIRST_TIGHTENING * (_BOX_PATIENCE if self._relaxation.is_box else 1)
        self._push(best.upper, self._relaxation.root)
        while self._queue and not best.closed:
            _, _, bound, node = heapq.heappop(self._queue)
            expanded += 1
            if expanded == _DIVE_AFTER and not self._leaves:
                self._dive()
                if best.closed:
                    return
            if expanded == due:
                due *= _TIGHTENING_GROWTH
                tighten(self._relaxation, self._budget)
            if expanded == _MILP_AFTER and not (self._relaxation.program.cones or self._leaves):
                self.try_milp()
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
        if bound <= self._best.value + self._best.pruning_gap or bound == -math.inf:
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
        solution = self._solve(node)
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

    def try_milp(self) -> None:
        """Try the best pattern that HiGHS finds. Its bound cannot be checked, so is not used."""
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
            if self._best.closed:
                self.move_inside()

    def _solve(self, node: np.ndarray) -> Solution:
        self._best.nodes += 1
        solution = self._relaxation.solve(node, self._budget)
        if self._leaves or solution.x is None:
            return solution
        is_leaf = node.sum() == len(node)
        if is_leaf or not self._relaxation.breaks_a_fit(solution.x, 10 * _NEAR_MISS):
            self._offer(solution)
        return solution

    def _offer(self, solution: Solution) -> None:
        best = self._best
        if solution.x is None:
            return
        q = self._relaxation.function(solution.x)
        slack = _NEAR_MISS * max(1.0, np.abs(q).max())
        if best.worth(q) <= best.value + best.pruning_gap / 4:
            return
        if not best.shown and best.offer(q):
            return
        if all(fit.within(q, slack * fit.weights) for fit in reversed(best.fits)):
            best.offer(self._relaxation.repaired(solution.x, gap_at(best.worth(q)) / 4))
            if best.worth(q) > best.value + best.pruning_gap / 2:
                best.offer(q)

    def move_inside(self) -> None:
        """Trade a function on the edge of the set for one just inside, if that keeps the gap."""
        best, relaxation = self._best, self._relaxation
        if best.q is None or not best.shown:
            return
        if not all(fit.radius for fit in best.fits) or self._inside(best.q):
            return
        node = relaxation.leaf(relaxation.root, best.q[relaxation.steps, relaxation.states])
        program = relaxation.eased(-best.pruning_gap / 25)
        x = relaxation.solve_restricted(program, node, self._budget, solve_sharply).x
        if x is not None and self._inside(q := relaxation.function(x)):
            best.offer(q, discount=best.value + 3 * best.pruning_gap - best.upper)

    def _inside(self, q: Floats) -> bool:
        return all(fit.within(q, -1e-14 * fit.sizes(q) - 1e-11) for fit in self._best.fits)

    def try_leaf(self, node: np.ndarray) -> float:
        """Solve one full pattern, and return its bound."""
        key = np.packbits(node).tobytes()
        if key not in self._tried:
            self._tried[key] = self._solve_leaf(node) if node.any(axis=1).all() else -math.inf
        return self._tried[key]

    def _solve_leaf(self, node: np.ndarray) -> float:
        relaxation, best = self._relaxation, self._best
        if self._leaves:
            best.nodes += 1
            solution = relaxation.solve_restricted(
                relaxation.program, node, self._budget, self._leaves
            )
            self._offer(solution)
            bound = solution.bound
        else:
            bound = self._solve(node).bound
        # A big-M row can leak, so the simplex method gets the leaf without them. Then a barely
        # feasible leaf needs more room, and a point just outside a cone needs less.
        attempts: list[tuple[float, Solver | None]] = [(ease, self._leaves) for ease in _EASES]
        if not relaxation.program.cones:
            attempts.insert(0, (0, solve_sharply))
        for ease, solver in attempts:
            if bound <= best.value + best.pruning_gap:
                break
            program = relaxation.eased(ease * (best.pruning_gap / PRUNING_GAP if ease < 0 else 1))
            again = relaxation.solve_restricted(program, node, self._budget, solver)
            self._offer(again)
            bound = min(bound, again.bound) if ease >= 0 else bound
        return bound
