"""The determinant bound, sharpened by the actual points.

Witnesses have length at most 1. For any c > 0, a witness that shows x independent of Λ has
gᵀ(Λ + cI)g ≤ 1 + c, so xᵀ(Λ + cI)⁻¹x > 1/(1 + c). Each element of a valid sequence therefore adds
more than ln(1 + 1/(1 + c)) to its *volume*, ln det(I + Λ/c).

The volume of n points is at most tr Z + Σ xᵀZx/c − ln det Z − d for any positive definite Z, and
the sum is at most that over the n points with the greatest terms. Frank–Wolfe steps on the weights
of the points find a good Z. Any Z gives a true bound.
"""

import math
from typing import NamedTuple

import numpy as np

from beopt._exact.arrays import Floats
from beopt._runtime.budget import Budget

RIDGES = (0.05, 0.1, 0.15, 0.25, 0.4, 1.0)
_DISCOUNT, _DISCOUNT_RIDGE = 1.5, 0.5
_ROUNDING = 1e-13  # of a point's squared length, beside the longest
_PADDING = 1e-4  # far more than the rounding of a volume, and far less than a gain


def least_gain(ridge: float) -> float:
    """What each element adds to the volume, at the least."""
    return math.log1p(1 / (1 + ridge))


class VolumeBound(NamedTuple):
    """A set has a volume of at most `constant` plus the `terms` of its points.

    So the *score* of a sequence, its volume less its terms, is at most `constant`. `gains[k]` is
    the least that any k more elements add to the score. If the points may be `mixed`, each element
    adds gains[1], however many there are.
    """

    ridge: float
    constant: float
    terms: Floats
    gains: Floats
    mixed: bool

    def room(self, count: int) -> float:
        """The score from which `count` more elements cannot follow."""
        if self.mixed:
            return self.constant - count * self.gains[1]
        return self.constant - self.gains[count] if count < len(self.gains) else -math.inf

    def length(self, score: float = 0.0) -> float:
        """A bound on how many elements can follow a sequence with this score."""
        spare = self.constant - score
        if self.mixed:
            return max(spare, 0) / self.gains[1] if self.gains[1] > 0 else math.inf
        last = int(np.flatnonzero(self.gains < spare).max(initial=0))
        if last + 1 == len(self.gains) or spare <= self.gains[last]:
            return last
        return last + (spare - self.gains[last]) / (self.gains[last + 1] - self.gains[last])


def volume_bound(
    points: Floats, ridge: float, mixed: bool, steps: int, budget: Budget
) -> VolumeBound:
    """For sequences of distinct `points`, or with `mixed`, of any mixtures of them."""
    count, rank = points.shape
    scaled = points / math.sqrt(ridge)
    floor = 1 + _ROUNDING * rank * float((scaled**2).sum())  # keeps the factorisation accurate
    weights, length = np.full(count, 1 / count), float(count + 10 * rank)
    found = []
    for step in range(steps):
        budget.check()
        length = length if mixed else min(length, count)
        factor = np.linalg.cholesky((scaled.T * weights) @ scaled * length + floor * np.eye(rank))
        root = np.tril(np.linalg.inv(factor))  # Z = rootᵀ·root
        terms = ((scaled @ root.T) ** 2).sum(axis=1) * (1 + _PADDING) + _PADDING
        constant = (root**2).sum() - 2 * np.log(np.diag(root)).sum() - rank + _PADDING * rank
        order = np.argsort(-terms)
        gains = np.append(0, np.cumsum(least_gain(ridge) - terms[order]))
        found.append(VolumeBound(ridge, float(constant), terms, gains, mixed))
        found = [min(found, key=VolumeBound.length)]
        length = max(1.0, min(found[0].length(), 4 * length))
        best = order[: 1 if mixed else math.ceil(length)]
        share = 1 / (step + 2) if not mixed else 1 / (step + rank + 1)
        weights *= 1 - share
        weights[best] += share / len(best)
    return found[0]


def best_volume_bound(points: Floats, budget: Budget, mixed: bool = False) -> VolumeBound:
    """`volume_bound` at the best of a few c. Larger problems get fewer steps."""
    steps = int(np.clip(3e8 // (points.size * points.shape[1] + 1), 2, 30))
    rough = [volume_bound(points, ridge, mixed, 2, budget) for ridge in RIDGES]
    best = min(rough, key=lambda bound: (bound.length(), abs(bound.ridge - 0.15)))
    return min(volume_bound(points, best.ridge, mixed, steps, budget), best, key=VolumeBound.length)


def long_point_discounts(points: Floats, budget: Budget) -> Floats:
    """What a beam takes off the volume for each point: more for the long ones.

    By volume alone it would spend the short points first, which are scarce and needed later.
    """
    return _DISCOUNT * volume_bound(points, _DISCOUNT_RIDGE, False, 4, budget).terms
