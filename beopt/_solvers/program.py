"""A cone program over a box, and what a solver says about it.

Every variable is bounded, so any dual vector gives a valid bound. The back ends compute their
bounds that way, and never from a solver's status alone.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from beopt._exact.arrays import Floats

Cone = tuple[Floats, Floats]


@dataclass(frozen=True)
class Program:
    """Maximise objective·x for lower ≤ x ≤ upper and row_lower ≤ matrix·x ≤ row_upper.

    For each cone (B, b), the vector y = Bx + b must have y[0] ≥ ‖y[1:]‖. `sizes` gives the
    natural size of each variable, if that is not 1. It helps the solvers and changes no answer.
    """

    objective: Floats
    lower: Floats
    upper: Floats
    matrix: Floats
    row_lower: Floats
    row_upper: Floats
    cones: list[Cone] = field(default_factory=list)
    sizes: Floats | None = None

    @property
    def variable_sizes(self) -> Floats:
        return np.ones(len(self.objective)) if self.sizes is None else self.sizes


def ball_cone(matrix: Floats, offset: Floats, radius: float) -> Cone:
    """‖matrix·x + offset‖₂ ≤ radius."""
    return np.vstack([np.zeros(matrix.shape[1]), matrix]), np.append(radius, offset)


@dataclass(frozen=True)
class Solution:
    """`bound` is −inf if the program is infeasible, and +inf if nothing was proven."""

    bound: float
    x: Floats | None = None
    row_duals: Floats | None = None

    def distance(self, bound: float, program: Program) -> float:
        """How far the point's objective is from a bound."""
        return math.inf if self.x is None else abs(bound - float(program.objective @ self.x))

    def settles(self, program: Program) -> bool:
        """Whether the bound is as good as a solver can make it, so that no retry is of use."""
        if self.x is None or self.bound == math.inf:
            return self.bound == -math.inf
        return self.distance(self.bound, program) <= max(1e-7, 1e-10 * abs(self.bound))


FAILED = Solution(math.inf)
INFEASIBLE = Solution(-math.inf)


class DualCheck:
    """The bounds that multipliers on the rows of one matrix prove, dense or sparse."""

    def __init__(self, matrix: Any) -> None:
        self._columns, self._sizes = matrix.T, abs(matrix.T)
        # One rounding for each term of a column's sum, and a few for the entries themselves.
        self._rounding = 1.2e-16 * ((matrix != 0).sum(axis=0) + 8)

    def bound(
        self, objective: Any, duals: Floats, limits: Floats, lower: Floats, upper: Floats
    ) -> float:
        """duals·limits + max (objective − duals·matrix)·x over the box, rounded up.

        With the objective 0, a negative bound proves that the program is infeasible.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            reduced = objective - self._columns @ duals
            noise = self._rounding * (np.abs(objective) + self._sizes @ np.abs(duals))
            gains = np.maximum(*(reduced * end + noise * np.abs(end) for end in (lower, upper)))
            terms = np.concatenate([duals * limits, gains])
            bound = terms.sum() + 1e-14 * np.abs(terms).sum()
        return float(bound) if np.isfinite(bound) else math.inf


def row_factors(largest: Floats, most: float) -> Floats:
    """Powers of two that bring each row's largest entry to between about 1 and `most`."""
    largest = np.where(largest > 1e-290, largest, 1)
    return np.exp2(np.round(np.log2(np.clip(largest, 1, most) / largest)))
