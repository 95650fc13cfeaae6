"""How far the backups of a class with features are from the class.

The distance is convex in the next values V and is maximised, so this is a hard problem in general.
Concrete next layers bound it from below. From above, we fit each backup r + PV by least squares and
shrink the fit until it lies in the region. The fit and its error are affine in V, so they are
bounded first for V in a box, and then for each greedy pattern of the next step.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO
from beopt._measures.hull import projector
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.residuals import residual_sizes
from beopt._optimism.nearest import distance
from beopt._runtime.budget import Budget
from beopt._solvers import conic
from beopt._solvers.program import Program
from beopt._theory.gauge import Gauge

_MOST_CELLS = 4_000_000  # of the dense transition matrix, in fractions
_MOST_PATTERNS = 300
_MOST_CORNER_STATES = 6
_TRIALS = 3  # next layers that are measured exactly, for each of two ways to look bad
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


def feature_gaps(
    mdp: MDP, functions: FunctionClass, allowed: Allowance, budget: Budget
) -> Iterator[Gap]:
    """For each step, bounds on the greatest distance from a backup to the class."""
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
    """The backups of one step. Values are in multiples of `_unit`, and distances are not.

    Each row of `_maps` acts on (V, 1). The first rows give what the region's constraints read of
    the fit, and the others the fit's error at each pair. A `range` has shape (2, rows): bounds on
    each row, and on its negative.
    """

    def __init__(self, mdp: MDP, functions: FunctionClass, h: int, budget: Budget) -> None:
        inner = structure(functions)
        assert isinstance(inner, Parametric)
        self._functions, self._class, self._h, self._budget = functions, inner, h, budget
        self._step = step = dynamics_of(mdp)[h]
        self._successors = successors = np.unique(step.successor).tolist()
        self._here, self._later = Gauge(inner.regions[h]), Gauge(inner.regions[h + 1])
        low, high = (side[successors] for side in inner.exact_value_range(h + 1))
        self._unit = unit = np.abs([*low, *high, *step.mean_reward]).max() or ONE

        design = inner.design(h) * (self._here.unit / unit)
        reward = (step.mean_reward - inner.layer(h, tuple(self._here.centre))) / unit
        target = np.column_stack([step.matrix()[:, successors], reward])
        within = linalg.product(design, projector(self._here.region))
        self._fit = linalg.product(linalg.pseudo_inverse(within), target)
        fitted = linalg.product(design, self._fit)
        self._maps = np.vstack([linalg.product(self._here.rows, self._fit), target - fitted])
        self._first_error = len(self._here.rows)
        self._box_range = _range_over_box(self._maps, low / unit, high / unit)
        self._largest_fit = _range_over_box(fitted, low / unit, high / unit).max()

        # The next layer at each successor and action, as a map of its coordinates (u, 1).
        features = inner.design(h + 1).reshape(*mdp.shape[1:], -1)[successors] / unit
        at_centre = features.dot(self._later.centre)[..., None]
        self._next = np.concatenate([features * self._later.unit, at_centre], axis=-1)
        self._candidates: list[Floats] = []

    def gap(self, allowed: Allowance) -> Gap:
        """Sharper and slower bounds in turn, until completeness is decided at this step."""
        upper = self._upper(self._box_range)
        if upper <= allowed.tolerance:
            return Gap(ZERO, upper, self._h, None, 0)

        def undecided(gap: Gap) -> bool:
            return gap.lower <= allowed.tolerance and gap.upper > max(allowed)

        worst = self._worst(upper)
        if undecided(worst):
            sharper = self._upper_by_pattern(max(allowed))
            worst = self._worst(min(upper, sharper))._replace(numerical=sharper < upper)
        few = len(self._successors) <= _MOST_CORNER_STATES
        if few and undecided(worst) and (at_corners := self._upper_at_corners()) < worst.upper:
            worst = worst._replace(upper=at_corners, numerical=False)
        return worst

    def _upper(self, reach: Exact, lengths: list[Fraction] | None = None) -> Fraction:
        """The fit's error, plus what the fit loses by shrinking into the region."""
        rises, falls = reach[:, : self._first_error]
        lost = (1 - self._here.share(rises, falls, lengths)) * self._largest_fit
        return self._unit * (reach[:, self._first_error :].max() + lost)

    def _upper_at_corners(self) -> Fraction:
        """The distance is convex in V, so over a box of V it is greatest at a corner."""
        low, high = self._class.exact_value_range(self._h + 1)
        values, uppers = low.copy(), []
        for corner in itertools.product(*({low[s], high[s]} for s in self._successors)):
            self._budget.check()
            values[self._successors] = corner
            backup = self._step.backup(values)
            uppers.append(distance(self._functions, self._h, backup, self._budget)[1])
        return max(uppers)

    def _upper_by_pattern(self, enough: Fraction) -> Fraction:
        """Once the greedy actions are fixed, V is affine in the next parameters."""
        found = self._class.covering_patterns(self._h + 1, self._successors, self._budget)
        patterns = [actions for actions, _ in itertools.islice(found, _MOST_PATTERNS + 1)]
        if len(patterns) > _MOST_PATTERNS or np.abs(self._maps).max() > _LARGEST:
            return self._upper(self._box_range)
        maps, sizes = arrays.floats(self._maps), self._box_range.max(axis=0)
        rounding = 1e-14 * arrays.floats(sizes)
        matters = self._box_range * self._unit > enough / 2
        matters[:, : self._first_error] = self._here.binding(*self._box_range)
        uppers = []
        for actions in patterns:
            greedy = self._next[np.arange(len(actions)), actions]
            affine = maps[:, :-1] @ arrays.floats(greedy)
            affine[:, -1] += maps[:, -1]
            margins = (greedy[:, None] - self._next).reshape(-1, greedy.shape[1])
            program, reach = self._program(margins), self._box_range.copy()
            for side, row in np.argwhere(matters):
                greatest = self._greatest(program, (1 - 2 * side) * affine[row]) + rounding[row]
                reach[side, row] = Fraction(min(max(greatest, 0), reach[side, row]))
            lengths = [self._longest(affine[b], rounding[b]) for b in self._here.ellipsoids]
            uppers.append(self._upper(reach, lengths))
        return max(uppers)

    def _longest(self, affine: Floats, rounding: Floats) -> Fraction:
        """A bound on ‖affine·(u, 1)‖₂ over the next region."""
        stretch = np.linalg.norm(affine[:, :-1], 2) * self._later.longest
        total = stretch + np.linalg.norm(affine[:, -1]) + np.linalg.norm(rounding)
        return Fraction(float(total) * (1 + 1e-13))

    def _program(self, margins: Exact) -> Program:
        """The next region, cut down to margins·(u, 1) ≥ 0. The objective is still to be set."""
        limits = self._later.region.constraints
        if limits.inequalities is not None:
            matrix, ends = limits.inequalities
            margins = np.vstack([margins, np.column_stack([-matrix, ends])])
        margins = margins[margins[:, :-1].astype(bool).any(axis=1)]
        rows = arrays.floats(margins / np.abs(margins).max(axis=1, keepdims=True))
        zeros = np.zeros(self._class.width)
        cones = [
            (np.vstack([zeros, arrays.floats(matrix)]), np.append(1, arrays.floats(offset)))
            for matrix, offset in limits.ellipsoids
        ]
        low, high = self._later.region.float_bounds
        unbounded = np.full(len(rows), np.inf)
        return Program(zeros, low, high, rows[:, :-1], -rows[:, -1], unbounded, cones)

    def _greatest(self, program: Program, affine: Floats) -> float:
        """A bound on affine·(u, 1) within the program. Keeps the maximiser as a candidate."""
        size = float(np.abs(affine[:-1]).max()) or 1.0
        solution = conic.solve(replace(program, objective=affine[:-1] / size), self._budget)
        if solution.x is not None:
            self._candidates.append(solution.x)
        return solution.bound * size + affine[-1]

    def _worst(self, upper: Fraction) -> Gap:
        """The next layers that look worst in floats, measured exactly."""
        points = np.vstack([self._boundary_points(), *self._candidates])
        layers = arrays.floats(self._next) @ np.column_stack([points, np.ones(len(points))]).T
        values = np.column_stack([layers.max(axis=1).T, np.ones(len(points))])
        images = values @ arrays.floats(np.clip(self._maps, -_LARGEST, _LARGEST)).T
        outside = self._here.of(images[:, : self._class.width])
        errors = np.abs(images[:, self._first_error :]).max(axis=1)
        gaps = []
        for trial in sorted({i for s in (outside, errors) for i in np.argsort(-s)[:_TRIALS]}):
            theta = self._later.parameters(points[trial])
            layer = self._class.layer(self._h + 1, theta).reshape(self._class.shape[1:])
            backup = self._step.backup(layer.max(axis=1))
            lower, _, pair = distance(self._functions, self._h, backup, self._budget)
            shown = self._class.regions[self._h + 1].stated(theta)
            gaps.append(Gap(lower, max(lower, upper), self._h, shown, pair))
        return max(gaps, key=lambda gap: gap.lower)

    def _boundary_points(self) -> Floats:
        """The next region's centre, and where the axes, diagonals and random rays leave it."""
        axes = np.eye(self._class.width)
        drawn = np.random.default_rng(0).normal(size=(200, len(axes)))
        rays = np.vstack([np.sign(drawn), drawn, axes, -axes])
        rays = rays @ arrays.floats(projector(self._later.region))
        return np.vstack([rays / np.maximum(self._later.of(rays), 1e-9)[:, None], 0 * axes[0]])


def _range_over_box(maps: Exact, low: Exact, high: Exact) -> Exact:
    """The greatest of each row·(V, 1) and of its negative, for low ≤ V ≤ high."""
    middle = maps.dot(np.append((low + high) / 2, 1))
    spread = np.abs(maps[:, :-1]).dot((high - low) / 2)
    return np.stack([spread + middle, spread - middle])
