"""The optimistic step as a mixed-integer cone program, with its continuous relaxation.

The variables are each step's θ, a value V for each state that matters, and a weight z on each of
its actions. V ≥ f(a) for every a, and V ≤ f(a) + Σ_b lead[b, a]·z_b. When z picks one action, V is
the maximum exactly, in both directions.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._model.classes.parametric import Parametric
from beopt._optimism.fit import Fit
from beopt._optimism.intervals import Layer, layers_of
from beopt._optimism.repair import repaired
from beopt._runtime.budget import Budget
from beopt._solvers import conic
from beopt._solvers.program import INFEASIBLE, Cone, Program, Solution, ball_cone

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


class _Rows(NamedTuple):
    """lower ≤ matrix·x ≤ upper."""

    matrix: Floats
    lower: Floats
    upper: Floats


class Blocks(NamedTuple):
    """Where each kind of row lies in the program."""

    floors: slice  # V ≥ f(a), for each state and action; an equation once a is the only action
    leads: slice  # V ≤ f(a) + Σ_b lead[b, a]·z_b, for each action that is open
    heights: slice  # V ≤ Σ_a high[a]·z_a, for each state with open actions
    sums: slice  # V ≤ Σ_a f(a) − Σ_a low[a]·(1 − z_a), for the same states if the class is a box
    choices: slice  # Σ_a z_a = 1, for the same states
    fits: slice  # the fits that need no cone
    region: slice  # the inequalities of the class


def _at_most(matrix: Floats, limits: Any) -> _Rows:
    return _Rows(matrix, np.full(len(matrix), -np.inf), np.zeros(len(matrix)) + limits)


def _stacked(blocks: Sequence[_Rows]) -> _Rows:
    return _Rows(*map(np.concatenate, zip(*blocks)))


def _region_height(layer: Layer) -> int:
    """The number of rows that the layer's region adds to the program."""
    bounds = layer.theta_low, layer.theta_high
    balls = layer.domain.binding_balls(*bounds)
    return len(layer.domain.binding_rows(*bounds)[0]) + sum(len(ball.matrix) for ball in balls)


class Relaxation:
    """A node is a Boolean array over (state, action), with the states of all steps in one list.

    It marks the actions that may still be greedy. An action is `open` if the `root` node marks it
    and another of its state. `values` and `weights` give the columns of V and of z.
    """

    def __init__(
        self,
        functions: Parametric,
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

    @property
    def is_box(self) -> bool:
        return self.functions.entry_box(0) is not None

    def rebuild(self) -> None:
        """Write the program for the current `root` and bounds."""
        layers, (count, actions) = self.layers, self.root.shape
        self.open = self.root & (self.root.sum(axis=1) > 1)[:, None]
        self.weights = self.values[-1] + np.cumsum(self.open).reshape(count, actions)
        width = self.values[-1] + 1 + int(self.open.sum())
        height = 2 * self.root.size + sum(len(x.offset) + _region_height(x) for x in layers)
        if width * height > _MOST_CELLS:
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
        fit_rows, fit_cones = self._fit_constraints(width)
        region_rows, region_cones = self._region_constraints(width)
        blocks = [*self._maximum_rows(width), fit_rows, region_rows]
        ends = np.cumsum([0, *(len(block.matrix) for block in blocks)]).tolist()
        self.blocks = Blocks(*map(slice, ends, ends[1:]))
        cones = fit_cones + region_cones
        self.program = Program(objective, lower, upper, *_stacked(blocks), cones, sizes)
        self._linear = None

    def _theta(self, h: int) -> slice:
        return slice(*self._theta_ends[h : h + 2])

    def on_theta(self, h: int, matrix: Floats, width: int) -> Floats:
        """A matrix that acts on θ_h, made to act on all `width` variables."""
        wide = np.zeros((len(matrix), width))
        wide[:, self._theta(h)] = matrix
        return wide

    def thetas(self, x: Floats) -> list[Floats]:
        return [x[self._theta(h)] for h in range(len(self.layers))]

    def _maximum_rows(self, width: int) -> list[_Rows]:
        """The floors, leads, heights, sums and choices of `Blocks`."""
        count, actions = self.root.shape
        state, action = np.nonzero(self.open)
        columns, undecided = self.weights[self.open], self.open.any(axis=1)
        self._lead_states, self._open_states = state, np.flatnonzero(undecided)

        surplus = -self.action_values  # V − f(a)
        surplus[np.arange(count), :, self.values] = 1
        most = np.where(self.root & ~self.open, 0, np.inf).ravel()
        floors = _Rows(surplus.reshape(-1, width), np.zeros(count * actions), most)

        lead = np.maximum(np.concatenate([layer.lead for layer in self.layers]), 0)
        leads = surplus.copy()
        leads[state, :, columns] = -lead[state, action]

        heights, choices = np.zeros((2, count, width))
        heights[state, columns] = -np.concatenate([layer.high for layer in self.layers])[self.open]
        heights[np.arange(count), self.values] = 1
        choices[state, columns], ones = 1, np.ones(undecided.sum())
        return [
            floors,
            _at_most(leads[self.open], 0),
            _at_most(heights[undecided], 0),
            self._sum_rows(),
            _Rows(choices[undecided], ones, ones),
        ]

    def _sum_rows(self) -> _Rows:
        """They keep V from rising when every f(a) is at the bottom of its range.

        Features seldom let all the actions be there at once, so they are left out for those.
        """
        self._sum_states = states = self._open_states[: None if self.is_box else 0]
        own = self.open[states]
        low = np.concatenate([layer.low for layer in self.layers])[states] * own
        sums = -(own[..., None] * self.action_values[states]).sum(axis=1)
        sums[np.nonzero(own)[0], self.weights[states][own]] = -low[own]
        sums[np.arange(len(states)), self.values[states]] = 1
        return _at_most(sums, -low.sum(axis=1))

    def _fit_constraints(self, width: int) -> tuple[_Rows, list[Cone]]:
        """A fit with one row, or with radius 0, is linear. Any other is a cone."""
        rows, cones = [], []
        for h, layer in enumerate(self.layers):
            matrix = self.on_theta(h, layer.on_theta, width)
            matrix[:, self.values[self.steps == h + 1]] = -layer.on_values
            linear = (np.diff(layer.ends) == 1) | (layer.radii == 0)
            chosen = layer.by_row(linear)
            weights, offset = layer.weights[chosen], layer.offset[chosen]
            radius = layer.by_row(layer.radii)[chosen]
            sides = (offset - radius) / weights, (offset + radius) / weights
            rows.append(_Rows(matrix[chosen] / weights[:, None], *sides))
            for i in np.flatnonzero(~linear):
                own = slice(*layer.ends[i : i + 2])
                cones.append(ball_cone(matrix[own], -layer.offset[own], layer.radii[i]))
        return _stacked(rows), cones

    def _region_constraints(self, width: int) -> tuple[_Rows, list[Cone]]:
        rows, cones = [], []
        for h, layer in enumerate(self.layers):
            matrix, limits = layer.domain.binding_rows(layer.theta_low, layer.theta_high)
            rows.append(_at_most(self.on_theta(h, matrix, width), limits))
            for ball in layer.domain.binding_balls(layer.theta_low, layer.theta_high):
                wide = self.on_theta(h, ball.matrix, width)
                cones.append(ball_cone(wide, ball.offset, ball.radius))
        return _stacked(rows), cones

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
        rows, columns = np.ones(len(whole.matrix), bool), np.ones(len(whole.lower), bool)
        columns[self.weights[self.open]] = rows[self.blocks.leads] = still_open
        rows[self.blocks.heights] = rows[self.blocks.choices] = undecided[self._open_states]
        rows[self.blocks.sums] = undecided[self._sum_states]
        row_upper = whole.row_upper.copy()
        row_upper[self.blocks.floors][(node & ~undecided[:, None]).ravel()] = 0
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
        fits, row_ease = self.blocks.fits, np.zeros(len(program.matrix))
        row_ease[fits] = np.maximum(ease, (program.row_lower[fits] - program.row_upper[fits]) / 2)
        return replace(
            program,
            row_lower=program.row_lower - row_ease,
            row_upper=program.row_upper + row_ease,
            cones=[(m, np.append(max(b[0] + ease, b[0] / 2), b[1:])) for m, b in program.cones],
        )

    def function(self, x: Floats) -> Floats:
        """The member of the class that a solution describes."""
        layers = [
            self.functions.float_layer(h, layer.pairs, layer.domain.pulled_in(theta))
            for h, (layer, theta) in enumerate(zip(self.layers, self.thetas(x)))
        ]
        return np.stack(layers).reshape(self.functions.shape)

    def breaks_a_fit(self, x: Floats, share: float) -> bool:
        """Whether a linear fit is off by this share of the values, once each V is a maximum."""
        program, fits, x = self.program, self.blocks.fits, x.copy()
        values = self.action_values @ x
        x[self.values] = values.max(axis=1)
        rows = program.matrix[fits] @ x
        surplus = np.maximum(rows - program.row_upper[fits], program.row_lower[fits] - rows)
        return bool(surplus.max(initial=0) > share * max(1.0, np.abs(values).max()))

    def repaired(self, x: Floats, most: float) -> Floats:
        """`function(x)`, moved a little so that rounding leaves it inside the fits."""
        return repaired(self.functions, self.layers, self.thetas(x), most)

    def leaf(self, node: np.ndarray, scores: Floats) -> np.ndarray:
        """The leaf below `node` that takes the action with the best score in each state."""
        return (
            np.eye(node.shape[1], dtype=bool)[np.where(node, scores, -np.inf).argmax(axis=1)] & node
        )

    def pressure(self, solution: Solution) -> Floats:
        """How much the objective gains from each state's V being too high, to first order."""
        assert solution.row_duals is not None
        duals = np.abs(solution.row_duals)
        pressure = np.zeros(len(self.states))
        np.add.at(pressure, self._lead_states, duals[self.blocks.leads])
        pressure[self._open_states] += duals[self.blocks.heights]
        pressure[self._sum_states] += duals[self.blocks.sums]
        return pressure
