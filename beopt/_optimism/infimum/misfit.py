"""The misfit of a step: how far the class is from the least-squares fit, as V_{h+1} varies.

Write the step's fit as ‖Aθ − t‖ ≤ r, with the target t = on_successors·V + offset. The misfit is
D(t) = min ‖Aθ − t‖² over the region. It is convex, and the class's own infimum turns the fit into
‖Aθ − t‖² ≤ r² + D(t).
"""

import itertools
import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._model.classes.parametric import Parametric
from beopt._optimism.domain import domain_of
from beopt._optimism.fit import Fit
from beopt._optimism.intervals import balanced_inverse
from beopt._runtime.budget import Budget
from beopt._solvers.program import Program, ball_cone

_MOST_CORNER_COORDINATES = 4
_ROUNDING = 1e-14  # of a distance, beside the terms in it


class Cell(NamedTuple):
    """A box of coordinates z, which are linear in V and determine the target."""

    low: Floats
    high: Floats

    def split(self, coordinate: int, at: float) -> tuple["Cell", "Cell"]:
        own = np.arange(len(self.low)) == coordinate
        return Cell(self.low, np.where(own, at, self.high)), Cell(
            np.where(own, at, self.low), self.high
        )


class Plane(NamedTuple):
    """In a cell, D ≤ slope·(z − cell.low) + height, and D ≤ greatest."""

    slope: Floats
    height: float
    greatest: float


class Nearest(NamedTuple):
    """Parameters that fit a target nearly best, and bounds on the root of its misfit."""

    theta: Floats
    least: float
    most: float


class Misfit(ABC):
    """z = on_values·V, and t = on_z·z + offset."""

    def __init__(self, functions: Parametric, fit: Fit) -> None:
        self.fit, self.domain = fit, domain_of(functions.region_on(fit.step, fit.pairs))
        self.design = fit.on_pairs @ functions.design_on(fit.step, fit.pairs)
        self.on_values, self.on_z = fit.on_successors, np.eye(len(fit.offset))

    @abstractmethod
    def nearest(self, target: Floats, budget: Budget) -> Nearest: ...

    @abstractmethod
    def plane(self, cell: Cell, budget: Budget) -> Plane:
        """Its error shrinks as the square of the cell's width."""

    @abstractmethod
    def where_to_split(self, cell: Cell, z: Floats) -> tuple[int, float]: ...

    def cell(self, least: Floats, most: Floats) -> Cell:
        """The cell of all V between two bounds."""
        ends = self.on_values * least, self.on_values * most
        room = _ROUNDING * (np.abs(self.on_values) @ np.maximum(-least, most))
        return Cell(np.minimum(*ends).sum(axis=1) - room, np.maximum(*ends).sum(axis=1) + room)

    def target(self, z: Floats) -> Floats:
        return self.on_z @ z + self.fit.offset


class BoxMisfit(Misfit):
    """Each row is one pair, so D is a sum of squared distances to intervals."""

    def __init__(self, functions: Parametric, fit: Fit) -> None:
        super().__init__(functions, fit)
        self._low, self._high = fit.weights * self.domain.low, fit.weights * self.domain.high

    def nearest(self, target: Floats, budget: Budget) -> Nearest:
        distance = math.hypot(*(target - np.clip(target, self._low, self._high)))
        return Nearest(self.domain.pulled_in(target / self.fit.weights), distance, distance)

    def _squares(self, z: Floats) -> Floats:
        target = z + self.fit.offset
        outside = np.maximum(self._low - target, target - self._high)
        return np.maximum(outside + _ROUNDING * (np.abs(z) + np.abs(target)), 0) ** 2

    def plane(self, cell: Cell, budget: Budget) -> Plane:
        return _chords(cell, self._squares(cell.low), self._squares(cell.high))

    def where_to_split(self, cell: Cell, z: Floats) -> tuple[int, float]:
        at_low = self._squares(cell.low)
        slope = _chords(cell, at_low, self._squares(cell.high)).slope
        worst = int((at_low + slope * (z - cell.low) - self._squares(z)).argmax())
        low, width = cell.low[worst], cell.high[worst] - cell.low[worst]
        return worst, float(np.clip(z[worst], low + width / 8, low + width * 7 / 8))


class FeatureMisfit(Misfit):
    """The coordinates are the next values themselves, if there are fewer of them than rows."""

    def __init__(self, functions: Parametric, fit: Fit) -> None:
        super().__init__(functions, fit)
        if len(fit.successors) <= min(len(fit.offset), _MOST_CORNER_COORDINATES):
            self.on_values, self.on_z = np.eye(len(fit.successors)), fit.on_successors
        self.inverse = balanced_inverse(self.design)
        self._inverts = np.abs(self.design @ self.inverse - np.eye(len(fit.offset))).max() < 1e-12
        self._known: dict[bytes, Nearest] = {}

    def vanishes_on(self, cell: Cell) -> bool:
        """Whether a least-squares fit is known to lie in the region for every z in the cell."""
        middle = self.inverse @ self.target((cell.low + cell.high) / 2)
        reach = np.abs(self.inverse @ self.on_z) @ ((cell.high - cell.low) / 2)
        reach += 1e-9 * (reach + np.abs(middle))
        return bool(self._inverts) and self.domain.holds_box(middle - reach, middle + reach)

    def nearest(self, target: Floats, budget: Budget) -> Nearest:
        from beopt._solvers import conic

        theta = self.domain.pulled_in(self.inverse @ target)
        least, most = 0.0, math.hypot(*(self.design @ theta - target))
        if most > 100 * self._rounding(theta, target):
            solution = conic.solve(self._distance_program(target, most), budget)
            if solution.x is not None:
                closer = self.domain.pulled_in(solution.x[:-1])
                if (distance := math.hypot(*(self.design @ closer - target))) < most:
                    theta, most = closer, distance
                least = min(max(-solution.bound, 0.0), most)
        return Nearest(theta, least, most + self._rounding(theta, target))

    def _rounding(self, theta: Floats, target: Floats) -> float:
        return _ROUNDING * math.hypot(*(np.abs(self.design) @ np.abs(theta) + np.abs(target)))

    def _distance_program(self, target: Floats, most: float) -> Program:
        """The last variable is at least the distance, and is minimised."""
        domain, padding = self.domain, ((0, 0), (0, 1))
        last = np.eye(len(domain.low) + 1)[-1]
        distance = np.vstack([last, np.pad(self.design, padding)]), np.append(0, -target)
        balls = [ball_cone(np.pad(b.matrix, padding), b.offset, b.radius) for b in domain.balls]
        return Program(
            -last,
            np.append(domain.low, 0),
            np.append(domain.high, 2 * most + 1),
            np.pad(domain.rows, padding),
            np.full(len(domain.rows), -np.inf),
            domain.limits,
            [distance, *balls],
        )

    def plane(self, cell: Cell, budget: Budget) -> Plane:
        count = len(cell.low)
        if self.vanishes_on(cell):
            return Plane(np.zeros(count), 0.0, 0.0)
        if count > _MOST_CORNER_COORDINATES:  # D is at most the squared distance to any one fit
            theta = self.nearest(self.target((cell.low + cell.high) / 2), budget).theta
            fitted = self.design @ theta - self.fit.offset
            room = self._rounding(theta, np.abs(self.fit.offset) + np.abs(cell).sum(axis=0))
            return _chords(cell, *((np.abs(end - fitted) + room) ** 2 for end in cell))
        # A plane that is above a convex function at the corners is above it in between.
        far = np.array(list(itertools.product([False, True], repeat=count)), dtype=bool)
        misfits = np.array([self._at(z, budget) for z in np.where(far, cell.high, cell.low)])
        rises = (2 * far - 1).T @ misfits * (2 / len(far))
        height = (misfits - far @ rises).max() + _ROUNDING * misfits.max()
        return Plane(_slopes(cell, rises), height, misfits.max())

    def _at(self, corner: Floats, budget: Budget) -> float:
        if (key := corner.tobytes()) not in self._known:
            self._known[key] = self.nearest(self.target(corner), budget)
        return self._known[key].most ** 2

    def where_to_split(self, cell: Cell, z: Floats) -> tuple[int, float]:
        widest = int(((cell.high - cell.low) * np.linalg.norm(self.on_z, axis=0)).argmax())
        return widest, (cell.low[widest] + cell.high[widest]) / 2


def misfit_of(functions: Parametric, fit: Fit) -> Misfit:
    kind = FeatureMisfit if functions.entry_box(fit.step) is None else BoxMisfit
    return kind(functions, fit)


def _slopes(cell: Cell, rises: Floats) -> Floats:
    return rises / np.maximum(cell.high - cell.low, 1e-300)


def _chords(cell: Cell, at_low: Floats, at_high: Floats) -> Plane:
    """For a sum of convex functions of one coordinate each, from their values at the two ends."""
    greatest = float(np.maximum(at_low, at_high).sum())
    return Plane(_slopes(cell, at_high - at_low), at_low.sum() + _ROUNDING * greatest, greatest)
