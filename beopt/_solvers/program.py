"""A cone program over a box, and what a solver says about it.

Every variable is bounded, so any dual vector gives a valid bound. The back ends compute their
bounds that way, and never from a solver's status alone.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from beopt._problem.arrays import Floats


@dataclass(frozen=True)
class Program:
    """Maximise objective·x for lower ≤ x ≤ upper and row_lower ≤ matrix·x ≤ row_upper.

    For each cone (B, b), the vector y = Bx + b must have y[0] ≥ ‖y[1:]‖.
    """

    objective: Floats
    lower: Floats
    upper: Floats
    matrix: Floats
    row_lower: Floats
    row_upper: Floats
    cones: list[tuple[Floats, Floats]] = field(default_factory=list)


@dataclass(frozen=True)
class Solution:
    """`bound` is −inf if the program is infeasible, and +inf if nothing was proven."""

    bound: float
    x: Floats | None = None
    row_duals: Floats | None = None


FAILED = Solution(math.inf)
INFEASIBLE = Solution(-math.inf)


def box_bound(reduced: Floats, lower: Floats, upper: Floats, terms: Floats) -> float:
    """Σ terms + max reduced·x over the box, rounded up."""
    gains = np.maximum(reduced * lower, reduced * upper)
    bound = terms.sum() + gains.sum() + 1e-14 * (np.abs(terms).sum() + np.abs(gains).sum())
    return float(bound) if np.isfinite(bound) else math.inf
