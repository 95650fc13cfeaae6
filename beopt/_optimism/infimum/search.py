"""Branch and bound over greedy patterns and over cells of each step's target."""

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._optimism.fit import Fit
from beopt._optimism.incumbent import Incumbent
from beopt._optimism.infimum.members import member_near
from beopt._optimism.infimum.misfit import Cell, Misfit, Plane
from beopt._optimism.relaxation import Relaxation, Solver
from beopt._optimism.tightening import tighten
from beopt._runtime.budget import Budget, Stop
from beopt._solvers.program import Cone, Program, Solution, ball_cone

_NEGLIGIBLE = 1e-10  # in units: a violation that splitting a cell cannot cure
# On a plateau no V seems to add to the bound, and cells alone would be split without end. So a cell
# is split only for a violation of this share of the most by which a V is above its maximum.
_WORTH_A_CELL = 0.03
_MOST_NODES = 200_000  # in the queue; each also leaves a few corners in its misfit's memory


class _Node(NamedTuple):
    actions: np.ndarray  # a node of the relaxation
    cells: tuple[Cell, ...]  # one for each misfit


class SpatialSearch:
    """Best bound first. `outer` and `cells` are those of `enclosure`."""

    def __init__(
        self,
        best: Incumbent,
        misfits: Sequence[Misfit],
        outer: Sequence[Fit],
        budget: Budget,
        solver: Solver | None = None,
    ) -> None:
        self._best, self._misfits, self._budget, self._solver = best, misfits, budget, solver
        self._relaxation = Relaxation(best.functions, outer, best.start)
        self._queue: list[tuple[float, int, _Node]] = []
        self._order = itertools.count()
        self._settled = -math.inf  # bounds every node that has left the queue

    def run(self, cells: Sequence[Cell]) -> None:
        best = self._best
        tighten(self._relaxation, self._budget)
        self._push(best.upper, _Node(self._relaxation.root, tuple(cells)))
        while self._queue and not best.closed:
            bound, _, node = heapq.heappop(self._queue)
            self._expand(-bound, node)
            # The set is never empty, so a search that lost every node has proven nothing.
            upper = max(-self._queue[0][0] if self._queue else -math.inf, self._settled)
            best.cap(upper if upper > -math.inf else math.inf)
            if len(self._queue) > _MOST_NODES:
                best.stuck = Stop.SIZE_LIMIT
                return
            if self._settled >= best.upper and not best.closed:
                return  # no other node can lower the bound

    def _push(self, bound: float, node: _Node) -> None:
        heapq.heappush(self._queue, (-bound, -next(self._order), node))

    def _hopeless(self, bound: float) -> bool:
        if hopeless := bound <= self._best.value + self._best.pruning_gap:
            self._settled = max(self._settled, bound)
        return hopeless

    def _expand(self, bound: float, node: _Node) -> None:
        best, relaxation = self._best, self._relaxation
        if self._hopeless(bound) or not node.actions.any(axis=1).all():
            return
        best.nodes += 1
        program = self._program(node.cells)
        solution = relaxation.solve_restricted(program, node.actions, self._budget, self._solver)
        bound = min(bound, solution.bound)
        if self._hopeless(bound):
            return
        children: list[_Node] = []
        if solution.x is not None:
            function = relaxation.function(solution.x)
            member = member_near(best.functions, self._misfits, function, self._budget)
            best.offer(member)
            if self._hopeless(bound):
                return
            gain, too_high, children = self._split_actions(node, solution)
            if gain < (bound - best.worth(member)) / 5:
                least = max(_NEGLIGIBLE, _WORTH_A_CELL * too_high)
                children = self._split_cell(node, solution.x, least) or children
        if not children:
            self._settled = max(self._settled, bound)
            best.stuck = Stop.SOLVER_FAILURE if solution.x is None else Stop.NEAR_TIE
        for child in children:
            self._push(bound, child)

    def _split_actions(self, node: _Node, solution: Solution) -> tuple[float, float, list[_Node]]:
        """The bound's gain from values above their maximum, their greatest excess, and children."""
        relaxation, undecided = self._relaxation, node.actions.sum(axis=1) > 1
        if not undecided.any():
            return 0.0, 0.0, []
        assert solution.x is not None
        scores = np.where(node.actions, relaxation.action_values @ solution.x, -np.inf)
        too_high = solution.x[relaxation.values] - scores.max(axis=1)
        gains = np.where(undecided, too_high * (relaxation.pressure(solution) + 1e-3), -np.inf)
        state, children = int(gains.argmax()), []
        for action in np.flatnonzero(node.actions[state]):
            actions = node.actions.copy()
            actions[state] = np.arange(actions.shape[1]) == action
            children.append(node._replace(actions=actions))
        return float(gains[undecided].sum()), float(too_high[undecided].max()), children

    def _split_cell(self, node: _Node, x: Floats, least: float) -> list[_Node]:
        """Split the cell of the step whose true constraint x breaks most, if above `least`."""
        worst, choice = least, None
        for i, (misfit, cell) in enumerate(zip(self._misfits, node.cells)):
            fit, (errors, on_z) = misfit.fit, self._rows_of(misfit)
            if not len(fit.successors):
                continue
            z = np.clip(on_z @ x, *cell)
            distance = misfit.nearest(misfit.target(z), self._budget).most
            surplus = math.hypot(*(errors @ x - fit.offset)) - math.hypot(fit.radius, distance)
            coordinate, at = misfit.where_to_split(cell, z)
            wide = cell.high[coordinate] - cell.low[coordinate] > _NEGLIGIBLE * (1 + abs(at))
            if wide and surplus / fit.weights.max() > worst:
                worst, choice = surplus / fit.weights.max(), (i, cell.split(coordinate, at))
        if choice is None:
            return []
        i, halves = choice
        return [node._replace(cells=(*node.cells[:i], c, *node.cells[i + 1 :])) for c in halves]

    def _rows_of(self, misfit: Misfit) -> tuple[Floats, Floats]:
        """A step's errors before their offset, and its z, as matrices on all the variables."""
        relaxation, h = self._relaxation, misfit.fit.step
        layer, width = relaxation.layers[h], len(relaxation.program.objective)
        following = relaxation.values[relaxation.steps == h + 1]
        errors = relaxation.on_theta(h, layer.on_theta, width)
        errors[:, following] = -layer.on_values
        on_z = np.zeros((len(misfit.on_values), width))
        on_z[:, following] = misfit.on_values
        return errors, on_z

    def _program(self, cells: Sequence[Cell]) -> Program:
        """The relaxation, with each z in its cell and each misfit replaced by its plane."""
        base = self._relaxation.program
        rows, cones = [(base.matrix, base.row_lower, base.row_upper)], list(base.cones)
        for misfit, cell in zip(self._misfits, cells):
            if len(misfit.fit.successors):
                errors, on_z = self._rows_of(misfit)
                rows.append((on_z, *cell))
                plane = misfit.plane(cell, self._budget)
                cones.append(_below_plane(misfit.fit, errors, on_z, cell, plane))
        matrix, lower, upper = map(np.concatenate, zip(*rows))
        return replace(base, matrix=matrix, row_lower=lower, row_upper=upper, cones=cones)


def _below_plane(fit: Fit, errors: Floats, on_z: Floats, cell: Cell, plane: Plane) -> Cone:
    """‖e‖² ≤ ρ, with ρ = r² + the plane. For any k > 0 that is ‖(e, ρ/2k − k/2)‖ ≤ ρ/2k + k/2."""
    k = math.sqrt(fit.radius**2 + plane.greatest)
    if plane.greatest <= 1e-14 * fit.radius**2:
        return ball_cone(errors, -fit.offset, k)
    rounding = 1e-14 * (k**2 + np.abs(plane.slope) @ np.abs(cell).sum(axis=0))
    constant = (fit.radius**2 + plane.height - plane.slope @ cell.low + rounding) / (2 * k)
    row = plane.slope @ on_z / (2 * k)
    return np.vstack([row, row, errors]), np.r_[constant + k / 2, constant - k / 2, -fit.offset]
