"""How far the backups of a linear class are from the class.

The distance is convex in V and is maximised, so this is a hard problem in general. Concrete next
layers bound it from below. From above, every backup has the parameters Φ⁺(r + PV), whose error and
norm are bounded first for V in a box, and then for each greedy pattern.
"""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._optimism.nearest import distance
from beopt._problem import arrays, linalg
from beopt._problem.arrays import Exact, Floats
from beopt._problem.budget import Budget
from beopt._problem.continuous import LinearClass
from beopt._problem.mdp import MDP
from beopt._problem.numbers import ZERO, sqrt_above
from beopt._problem.patterns import linear_patterns
from beopt._solvers import conic
from beopt._solvers.program import Program

_MOST_PATTERNS = 300
_MOST_CORNER_STATES = 6
_TRIALS = 6


class Gap(NamedTuple):
    """Bounds on a distance, and where the lower one is reached."""

    lower: Fraction
    upper: Fraction
    step: int
    function: Any
    pair: int


def linear_gaps(
    mdp: MDP, functions: LinearClass, tolerance: Fraction, budget: Budget
) -> Iterator[Gap]:
    last = mdp.shape[0] - 1
    lower, upper, pair = distance(functions, last, mdp._steps[last].mean_reward, budget)
    yield Gap(lower, upper, last, None, pair)
    for h in reversed(range(last)):
        budget.check()
        yield _Step(mdp, functions, h, budget).gap(tolerance)


class _Step:
    def __init__(self, mdp: MDP, functions: LinearClass, h: int, budget: Budget) -> None:
        self._functions, self._h, self._budget = functions, h, budget
        self._step = step = mdp._steps[h]
        self._successors = np.unique(step.successor).tolist()
        design = functions._design(h)
        target = np.column_stack([step.matrix()[:, self._successors], step.mean_reward])
        # Each acts on (V, 1): the parameters of the fit, its values, and its error.
        theta = linalg.product(linalg.pseudo_inverse(design), target)
        fitted = linalg.product(design, theta)
        self._maps = np.vstack([theta, target - fitted])
        self._fitted, self._width = fitted, len(theta)
        self._next = arrays.floats(functions.features[h + 1][self._successors])
        self._candidates: list[Floats] = []

    def gap(self, tolerance: Fraction) -> Gap:
        reach = self._functions._exact_value_range(self._h + 1)[1][self._successors]
        sizes = np.abs(self._maps).dot(np.append(reach, 1))
        self._largest_value = np.abs(self._fitted).dot(np.append(reach, 1)).max()
        upper = self._upper(sizes)
        if upper <= tolerance:
            return Gap(ZERO, upper, self._h, None, 0)
        worst = self._worst(upper)
        if worst.lower <= tolerance:
            worst = self._worst(min(upper, self._upper_by_pattern(sizes, tolerance)))
        if worst.lower <= tolerance < worst.upper and len(self._successors) <= _MOST_CORNER_STATES:
            worst = worst._replace(upper=min(worst.upper, self._upper_at_corners()))
        return worst

    def _upper_at_corners(self) -> Fraction:
        """The distance is convex in V, so over a box of V it is greatest at a corner."""
        functions, h, uppers = self._functions, self._h, []
        values, high = functions._exact_value_range(h + 1)
        for corner in itertools.product(*({values[s], high[s]} for s in self._successors)):
            self._budget.check()
            values[self._successors] = corner
            uppers.append(distance(functions, h, self._step.backup(values), self._budget)[1])
        return max(uppers)

    def _upper(self, sizes: Exact, norm: Fraction | None = None) -> Fraction:
        """From bounds on the size of each row of the maps. A fit outside the class is scaled in."""
        theta, radius = sizes[: self._width], self._functions.radius[self._h]
        own = sqrt_above(Fraction(theta.dot(theta))) if self._functions.norm == 2 else theta.max()
        longest = max(radius, min(own, norm or own))
        return sizes[self._width :].max() + (1 - radius / longest) * self._largest_value

    def _upper_by_pattern(self, sizes: Exact, tolerance: Fraction) -> Fraction:
        functions, h = self._functions, self._h
        found = linear_patterns(functions, h + 1, self._successors, self._budget, solid=True)
        patterns = [actions for actions, _ in itertools.islice(found, _MOST_PATTERNS + 1)]
        if len(patterns) > _MOST_PATTERNS:
            return self._upper(sizes)
        maps, radius, uppers = arrays.floats(self._maps), float(functions.radius[h + 1]), []
        for actions in patterns:
            greedy = self._next[np.arange(len(actions)), actions]
            linear, offset = maps[:, :-1] @ greedy, maps[:, -1]
            cone = (greedy[:, None] - self._next).reshape(-1, self._width)
            sharper = sizes.copy()
            for row in np.flatnonzero(sizes > tolerance / 2):
                extreme = max(
                    self._greatest(s * linear[row], cone) + s * offset[row] for s in (1, -1)
                )
                sharper[row] = Fraction(min(max(extreme, 0), sizes[row]))
            norm = None
            if functions.norm == 2:
                stretch = np.linalg.norm(linear[: self._width], 2) * radius
                norm = Fraction((stretch + np.linalg.norm(offset[: self._width])) * (1 + 1e-13))
            uppers.append(self._upper(sharper, norm))
        return max(uppers)

    def _greatest(self, direction: Floats, cone: Floats) -> float:
        """A bound on direction·θ′ within the class and the cone. Keeps the maximiser."""
        radius, unit = float(self._functions.radius[self._h + 1]), np.eye(self._width + 1)
        ones, zeros = np.ones(self._width), np.zeros(len(cone))
        cones = [(unit[:, 1:], unit[0])] if self._functions.norm == 2 else []
        program = Program(direction * radius, -ones, ones, cone, zeros, zeros + np.inf, cones)
        solution = conic.solve(program, self._budget)
        if solution.x is not None:
            self._candidates.append(solution.x * radius)
        return solution.bound

    def _worst(self, upper: Fraction) -> Gap:
        """The next layers that look worst in floats, measured exactly."""
        functions, h = self._functions, self._h
        directions = np.random.default_rng(0).normal(size=(200, self._width))
        unit, far = np.eye(self._width), 1e6 * float(functions.radius[h + 1])
        points = [*(far * np.vstack([directions, unit, -unit])), 0 * unit[0], *self._candidates]
        thetas = np.array([functions._clipped(h + 1, point) for point in points])
        values = np.column_stack([(self._next @ thetas.T).max(axis=1).T, np.ones(len(thetas))])
        images = np.abs(values @ arrays.floats(self._maps).T)
        norms = np.linalg.norm(images[:, : self._width], float(functions.norm), axis=1)
        scores = (norms, images[:, self._width :].max(axis=1))
        gaps = []
        for trial in sorted({i for score in scores for i in np.argsort(-score)[: _TRIALS // 2]}):
            theta = functions._rounded(h + 1, thetas[trial])
            following = functions._layer(h + 1, theta).reshape(functions.shape[1:]).max(axis=1)
            lower, _, pair = distance(functions, h, self._step.backup(following), self._budget)
            gaps.append(Gap(lower, max(lower, upper), h, theta, pair))
        return max(gaps, key=lambda gap: gap.lower)
