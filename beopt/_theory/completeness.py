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

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO, sqrt_above
from beopt._model.classes.continuous import LinearClass
from beopt._model.legacy_patterns import linear_patterns
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.residuals import residual_sizes
from beopt._model.unit_regions import unit_region, unit_rows
from beopt._optimism.nearest import distance
from beopt._runtime.budget import Budget
from beopt._solvers import conic
from beopt._solvers.program import Program

_MOST_CELLS = 4_000_000  # of the dense transition matrix, in fractions
_MOST_PATTERNS = 300
_MOST_CORNER_STATES = 6
_TRIALS = 6
_LARGEST = 10**100  # of an entry of the maps whose square floats still hold


class Gap(NamedTuple):
    """Bounds on a distance, and where the lower one is reached."""

    lower: Fraction
    upper: Fraction
    step: int
    function: Any
    pair: int
    numerical: bool = False  # whether `upper` trusts a floating-point solver


class Allowance(NamedTuple):
    """Distances up to `tolerance` count as zero. A bracket below `accuracy` is narrow enough."""

    tolerance: Fraction
    accuracy: Fraction


def linear_gaps(
    mdp: MDP, functions: LinearClass, allowed: Allowance, budget: Budget
) -> Iterator[Gap]:
    last = mdp.shape[0] - 1
    lower, upper, pair = distance(functions, last, dynamics_of(mdp)[last].mean_reward, budget)
    yield Gap(lower, upper, last, None, pair)
    for h in reversed(range(last)):
        budget.check()
        if len(dynamics_of(mdp)[h].rows) * mdp.shape[1] <= _MOST_CELLS:
            yield _Step(mdp, functions, h, budget).gap(allowed)
        else:  # a residual bounds the distance of a backup
            yield Gap(ZERO, Fraction(residual_sizes(mdp, functions, h).max()), h, None, 0)


class _Step:
    """The maps are for radii of 1 and values in multiples of `_unit`. Distances are not."""

    def __init__(self, mdp: MDP, functions: LinearClass, h: int, budget: Budget) -> None:
        self._functions, self._h, self._budget = functions, h, budget
        self._step = step = dynamics_of(mdp)[h]
        self._successors = np.unique(step.successor).tolist()
        reach = functions._exact_value_range(h + 1)[1][self._successors]
        self._unit = unit = max(reach.max(), np.abs(step.mean_reward).max()) or ONE
        design = functions._design(h) * (functions.radius[h] / unit)
        target = np.column_stack([step.matrix()[:, self._successors], step.mean_reward / unit])
        # Each acts on (V, 1): the parameters of the fit, its values, and its error.
        theta = linalg.product(linalg.pseudo_inverse(design), target)
        fitted = linalg.product(design, theta)
        self._maps, self._width = np.vstack([theta, target - fitted]), len(theta)
        extent = np.append(reach / unit, 1)
        self._sizes = np.abs(self._maps).dot(extent)
        self._largest_value = np.abs(fitted).dot(extent).max()
        self._later = unit_region(functions, h + 1)
        self._exact_next = functions.features[h + 1][self._successors] * (self._later.half / unit)
        self._next = arrays.floats(self._exact_next)
        self._candidates: list[Floats] = []

    def gap(self, allowed: Allowance) -> Gap:
        tolerance, enough = allowed.tolerance, max(allowed)
        upper = self._upper(self._sizes)
        if upper <= tolerance:
            return Gap(ZERO, upper, self._h, None, 0)
        worst = self._worst(upper)
        if worst.lower <= tolerance and upper > enough:
            sharper = self._upper_by_pattern(enough)
            worst = self._worst(min(upper, sharper))._replace(numerical=sharper < upper)
        few = len(self._successors) <= _MOST_CORNER_STATES
        undecided = worst.lower <= tolerance and worst.upper > enough
        if few and undecided and (at_corners := self._upper_at_corners()) < worst.upper:
            worst = worst._replace(upper=at_corners, numerical=False)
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
        theta = sizes[: self._width]
        own = sqrt_above(Fraction(theta.dot(theta))) if self._functions.norm == 2 else theta.max()
        longest = max(ONE, min(own, norm or own))
        return self._unit * (sizes[self._width :].max() + (1 - 1 / longest) * self._largest_value)

    def _upper_by_pattern(self, enough: Fraction) -> Fraction:
        functions, h, sizes = self._functions, self._h, self._sizes
        found = linear_patterns(functions, h + 1, self._successors, self._budget, solid=True)
        patterns = [actions for actions, _ in itertools.islice(found, _MOST_PATTERNS + 1)]
        if len(patterns) > _MOST_PATTERNS or np.abs(self._maps).max() > _LARGEST:
            return self._upper(sizes)
        maps, uppers = arrays.floats(self._maps), []
        rounding = 1e-14 * arrays.floats(sizes)
        matters = sizes * self._unit > enough / 2
        matters[: self._width] = sizes[: self._width] > 0
        for actions in patterns:
            greedy = self._exact_next[np.arange(len(actions)), actions]
            linear, offset = maps[:, :-1] @ arrays.floats(greedy), maps[:, -1]
            cone = unit_rows((greedy[:, None] - self._exact_next).reshape(-1, self._width))
            sharper = sizes.copy()
            for row in np.flatnonzero(matters):
                extreme = max(
                    self._greatest(s * linear[row], cone) + s * offset[row] for s in (1, -1)
                )
                sharper[row] = Fraction(min(max(extreme + rounding[row], 0), sizes[row]))
            norm = None
            if functions.norm == 2:
                parts = (np.linalg.norm(x[: self._width], 2) for x in (linear, offset, rounding))
                norm = Fraction(float(sum(parts)) * (1 + 1e-13))
            uppers.append(self._upper(sharper, norm))
        return max(uppers)

    def _greatest(self, direction: Floats, cone: Floats) -> float:
        """A bound on direction·θ′ within the class and the cone. Keeps the maximiser."""
        ones, zeros, axes = np.ones(self._width), np.zeros(len(cone)), np.eye(self._width + 1)
        cones = [(axes[:, 1:], axes[0])] if self._later.ball else []
        size = float(np.abs(direction).max()) or 1.0
        program = Program(direction / size, -ones, ones, cone, zeros, zeros + np.inf, cones)
        solution = conic.solve(program, self._budget)
        if solution.x is not None:
            self._candidates.append(solution.x)
        return solution.bound * size

    def _worst(self, upper: Fraction) -> Gap:
        """The next layers that look worst in floats, measured exactly."""
        functions, h = self._functions, self._h
        directions = np.random.default_rng(0).normal(size=(200, self._width))
        axes = np.eye(self._width)
        points = [*(1e6 * np.vstack([directions, axes, -axes])), 0 * axes[0], *self._candidates]
        thetas = np.array([self._later.clipped(point) for point in points])
        values = np.column_stack([(self._next @ thetas.T).max(axis=1).T, np.ones(len(thetas))])
        images = np.abs(values @ arrays.floats(np.clip(self._maps, -_LARGEST, _LARGEST)).T)
        norms = np.linalg.norm(images[:, : self._width], float(functions.norm), axis=1)
        scores = (norms, images[:, self._width :].max(axis=1))
        gaps = []
        for trial in sorted({i for score in scores for i in np.argsort(-score)[: _TRIALS // 2]}):
            theta = self._later.parameters(self._later.rounded(thetas[trial]))
            following = functions._layer(h + 1, theta).reshape(functions.shape[1:]).max(axis=1)
            lower, _, pair = distance(functions, h, self._step.backup(following), self._budget)
            gaps.append(Gap(lower, max(lower, upper), h, theta, pair))
        return max(gaps, key=lambda gap: gap.lower)
