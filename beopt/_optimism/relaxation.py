"""The optimistic step as a mixed-integer cone program, with its continuous relaxation.

The variables are each step's θ, a value V for each state that matters, and a weight z on each of
its actions. V ≥ f(a) for every a, and V ≤ f(a) + Σ_b lead[b, a]·z_b. When z picks one action, V is
the maximum exactly, in both directions.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from beopt._exact.arrays import Floats
from beopt._model.classes.continuous import ContinuousClass
from beopt._optimism.fit import Fit
from beopt._optimism.intervals import layers_of
from beopt._optimism.repair import repaired
from beopt._runtime.budget import Budget
from beopt._solvers import conic
from beopt._solvers.program import INFEASIBLE, Program, Solution

Solver = Callable[[Program, Budget], Solution]

_MOST_CELLS = 20_000_000


def solve_sharply(program: Program, budget: Budget) -> Solution:
    """By the simplex method if there is no cone, since a vertex is exact up to rounding."""
    if program.cones:
        return conic.solve(program, budget)
    from beopt._solvers.highs import LinearSolver

    return LinearSolver(program).solve(program.upper, budget)


class TooLarge(Exception):
    """The dense program would not fit in memory."""


class Relaxation:
    """A node is a Boolean array over (state, action), with the states of all steps in one list."""

    def __init__(
        self,
        functions: ContinuousClass,
        fits: Sequence[Fit],
        start: Floats,
        pinned: np.ndarray | None = None,
        earlier: "Relaxation | None" = None,
    ) -> None:
        """`pinned` (H, S) marks states to keep with all their actions, whatever depends on them.

        `earlier` is the relaxation of some of the same fits, whose bounds therefore still hold.
        """
        self.functions = functions
        horizon, states, actions = functions.shape
        keep = np.zeros((horizon, states), dtype=bool) if pinned is None else pinned.copy()
        keep[0] |= start > 0
        touched = (
            sum(len(fit.successors) for fit in {f.step: f for f in fits}.values()) + keep.sum()
        )
        if (touched * actions) ** 2 > _MOST_CELLS:
            raise TooLarge
        self.layers = layers = layers_of(functions, fits, [np.flatnonzero(row) for row in keep])
        for layer, known in zip(layers, earlier.layers if earlier else ()):
            layer.inherit(known)
        self.steps = np.concatenate([np.full(len(x.states), h) for h, x in enumerate(layers)])
        self.states = np.concatenate([layer.states for layer in layers])
        self.root = np.concatenate([layer.allowed for layer in layers])
        if pinned is not None:
            self.root[pinned[self.steps, self.states]] = True
        self.root &= not any(layer.empty for layer in layers)
        self._theta_ends = np.cumsum([0, *(layer.on_theta.shape[1] for layer in layers)])
        self._state_ends = np.cumsum([0, *(len(layer.states) for layer in layers)])
        self.values = self._theta_ends[-1] + np.arange(len(self.states))
        self._start = start
        self._linear: Any = None
        self.rebuild()

    def rebuild(self) -> None:
        """Write the program for the current `root` and bounds."""
        layers, (count, actions) = self.layers, self.root.shape
        self.open = self.root & (self.root.sum(axis=1) > 1)[:, None]
        self.weights = self.values[-1] + np.cumsum(self.open).reshape(count, actions)
        width = self.values[-1] + 1 + int(self.open.sum())
        if width * (2 * self.root.size + sum(len(layer.offset) for layer in layers)) > _MOST_CELLS:
            raise TooLarge
        self.action_values = np.zeros((count, actions, width))
        lower, upper, sizes = np.zeros(width), np.ones(width), np.ones(width)
        for h, layer in enumerate(layers):
            theta, own = self._theta(h), slice(*self._state_ends[h : h + 2])
            self.action_values[own, :, theta] = layer.features
            lower[theta], upper[theta] = layer.theta_low, layer.theta_high
            sizes[theta] = layer.theta_sizes
            lower[self.values[own]], upper[self.values[own]] = layer.value_low, layer.value_high
        objective = np.zeros(width)
        objective[self.values[self.steps == 0]] = self._start[layers[0].states]
        fit_rows, cones = self._fit_rows(width)
        matrix, least, most = map(np.concatenate, zip(*self._maximum_rows(width), *fit_rows))
        self.program = Program(objective, lower, upper, matrix, least, most, cones, sizes)
        self._linear = None

    def _theta(self, h: int) -> slice:
        return slice(*self._theta_ends[h : h + 2])

    def _maximum_rows(self, width: int) -> list[tuple[Floats, Floats, Floats]]:
        count, actions = self.root.shape
        above = -self.action_values
        above[np.arange(count), :, self.values] = 1
        state, action = np.nonzero(self.open)
        lead = np.maximum(np.concatenate([layer.lead for layer in self.layers]), 0)
        high = np.concatenate([layer.high for layer in self.layers])
        below, one, cap = above.copy(), np.zeros((count, width)), np.zeros((count, width))
        below[state, :, self.weights[self.open]] = -lead[state, action]
        one[state, self.weights[self.open]] = 1
        cap[state, self.weights[self.open]] = -high[self.open]
        cap[np.arange(count), self.values] = 1
        undecided = self.open.any(axis=1)
        self._row_states = np.concatenate([state, *[np.flatnonzero(undecided)] * 2])
        tight = np.where(self.root & ~self.open, 0, np.inf).ravel()
        ceilings = np.vstack([below[self.open], cap[undecided]])
        ones = np.ones(undecided.sum())
        return [
            (above.reshape(-1, width), np.zeros(count * actions), tight),
            (ceilings, np.full(len(ceilings), -np.inf), np.zeros(len(ceilings))),
            (one[undecided], ones, ones),
        ]

    def _fit_rows(
        self, width: int
    ) -> tuple[list[tuple[Floats, Floats, Floats]], list[tuple[Floats, Floats]]]:
        rows, cones = [], []
        for h, layer in enumerate(self.layers):
            matrix = np.zeros((len(layer.offset), width))
            matrix[:, self._theta(h)] = layer.on_theta
            matrix[:, self.values[self.steps == h + 1]] = -layer.on_values
            sizes, radii = np.diff(layer.ends), layer.radii
            flat = (sizes == 1) | (radii == 0)
            chosen, radius = np.repeat(flat, sizes), np.repeat(radii[flat], sizes[flat])
            weights, offset = layer.weights[chosen], layer.offset[chosen]
            sides = (offset - radius) / weights, (offset + radius) / weights
            rows.append((matrix[chosen] / weights[:, None], *sides))
            for i in np.flatnonzero(~flat):
                own = slice(sizes[:i].sum(), sizes[: i + 1].sum())
                cones.append(_ball(matrix[own], -layer.offset[own], radii[i]))
            bound = self.functions._ball(h)
            if bound and math.hypot(*np.maximum(-layer.theta_low, layer.theta_high)) > bound / 2:
                theta = np.zeros((layer.on_theta.shape[1], width))
                theta[:, self._theta(h)] = np.eye(len(theta))
                cones.append(_ball(theta, np.zeros(len(theta)), float(bound)))
        return rows, cones

    def solve(self, node: np.ndarray, budget: Budget) -> Solution:
        if not node.any(axis=1).all():
            return INFEASIBLE
        if not self.program.cones:
            from beopt._solvers.highs import LinearSolver

            self._linear = self._linear or LinearSolver(self.program)
            upper = self.program.upper.copy()
            upper[self.weights[self.open & ~node]] = 0
            solution = self._linear.solve(upper, budget)
            if solution.bound < np.inf:
                return solution
        return self.solve_restricted(self.program, node, budget)

    def solve_restricted(
        self, whole: Program, node: np.ndarray, budget: Budget, solver: Solver | None = None
    ) -> Solution:
        program, rows, columns = self.restricted(whole, node)
        solution = (solver or conic.solve)(program, budget)
        if solution.x is None or solution.row_duals is None:
            return solution
        x, duals = np.zeros(len(columns)), np.zeros(len(rows))
        x[columns], duals[rows] = solution.x, solution.row_duals
        return Solution(solution.bound, x, duals)

    def restricted(
        self, whole: Program, node: np.ndarray
    ) -> tuple[Program, np.ndarray, np.ndarray]:
        """The node's own program: an interior-point method dislikes weights that are fixed."""
        undecided = node.sum(axis=1) > 1
        still_open = (node & undecided[:, None])[self.open]
        rows, columns = (
            np.ones(len(whole.matrix), dtype=bool),
            np.ones(len(whole.lower), dtype=bool),
        )
        columns[self.weights[self.open]] = still_open
        own = rows[node.size : node.size + len(self._row_states)]
        own[:] = undecided[self._row_states]
        own[: len(still_open)] = still_open
        row_upper = whole.row_upper.copy()
        row_upper[: node.size][(node & ~undecided[:, None]).ravel()] = 0
        program = Program(
            whole.objective[columns],
            whole.lower[columns],
            whole.upper[columns],
            whole.matrix[rows][:, columns],
            whole.row_lower[rows],
            row_upper[rows],
            [(matrix[:, columns], offset) for matrix, offset in whole.cones],
            whole.variable_sizes[columns],
        )
        return program, rows, columns

    def eased(self, ease: float) -> Program:
        """The program with every fit and ball widened by `ease`, which may be negative."""
        program = self.program
        first = self.root.size + len(self._row_states)
        room = (program.row_upper - program.row_lower) / 2
        row_ease = np.maximum(ease, -room) * (np.arange(len(program.matrix)) >= first)
        return replace(
            program,
            row_lower=program.row_lower - row_ease,
            row_upper=program.row_upper + row_ease,
            cones=[(m, np.append(max(b[0] + ease, b[0] / 2), b[1:])) for m, b in program.cones],
        )

    def function(self, x: Floats) -> Floats:
        """The member of the class that a solution describes."""
        functions = self.functions
        layers = (
            functions._float_layer(h, layer.pairs, functions._clipped(h, x[self._theta(h)]))
            for h, layer in enumerate(self.layers)
        )
        return np.stack(list(layers)).reshape(functions.shape)

    def repaired(self, x: Floats, most: float) -> Floats:
        """`function(x)`, moved a little so that rounding leaves it inside the fits."""
        thetas = [x[self._theta(h)] for h in range(len(self.layers))]
        return repaired(self.functions, self.layers, thetas, most)

    def leaf(self, node: np.ndarray, scores: Floats) -> np.ndarray:
        """The leaf below `node` that takes the action with the best score in each state."""
        return (
            np.eye(node.shape[1], dtype=bool)[np.where(node, scores, -np.inf).argmax(axis=1)] & node
        )

    def pressure(self, solution: Solution) -> Floats:
        """How much the objective gains from each state's V being too high, to first order."""
        assert solution.row_duals is not None
        capping = len(self._row_states) - int(self.open.any(axis=1).sum())
        duals = np.abs(solution.row_duals[self.root.size : self.root.size + capping])
        return np.bincount(self._row_states[:capping], duals, len(self.states)).astype(float)


def _ball(matrix: Floats, offset: Floats, radius: float) -> tuple[Floats, Floats]:
    return np.vstack([np.zeros(matrix.shape[1]), matrix]), np.append(radius, offset)
