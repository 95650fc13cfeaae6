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

RIDGES = (0.05, 0.1, 0.2, 0.4, 1.0)
_ROUNDING = 1e-13  # of a point's squared length, beside the longest


def least_gain(ridge: float) -> float:
    """What each element adds to the volume, at the least."""
    return math.log1p(1 / (1 + ridge))


class VolumeBound(NamedTuple):
    """n points have a volume of at most `constant` plus the first n `terms`, which fall.

    If the points may be `mixed`, every one of the n can have the first term.
    """

    ridge: float
    constant: float
    terms: Floats
    mixed: bool

    def length(self, excess: float = 0.0) -> float:
        """A bound on the length of a sequence whose gains exceed the least by `excess` in all."""
        gain, spare = least_gain(self.ridge), self.constant - excess
        if self.mixed:
            return max(spare, 0) / (gain - self.terms[0]) if gain > self.terms[0] else math.inf
        spares = spare + np.append(0, np.cumsum(self.terms - gain))
        last = int(np.flatnonzero(spares > 0).max(initial=0))
        if last == len(self.terms) or spares[last] <= 0:
            return last
        return last + spares[last] / (spares[last] - spares[last + 1])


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
        terms = ((scaled @ root.T) ** 2).sum(axis=1) * (1 + 1e-7) + 1e-7
        constant = (root**2).sum() - 2 * np.log(np.diag(root)).sum() - rank + 1e-7 * rank
        order = np.argsort(-terms)
        found.append(VolumeBound(ridge, float(constant), terms[order], mixed))
        found = [min(found, key=VolumeBound.length)]
        length = max(1.0, min(found[0].length(), 4 * length))
        best = order[: 1 if mixed else math.ceil(length)]
        share = 1 / (step + 2) if not mixed else 1 / (step + rank + 1)
        weights *= 1 - share
        weights[best] += share / len(best)
    return found[0]
