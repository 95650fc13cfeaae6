"""Rational evidence for the determinant bound, which `check_determinant` states.

The floats work with every box as [−1, 1] and with ε as the unit. For each length they seek the
laws that make det Λ greatest, by the method of Frank and Wolfe, and meanwhile move the weight of W
to the coordinates that those laws stretch most.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._checker.checker import (
    MOST_COORDINATES,
    ZERO,
    Invalid,
    Space,
    at_most,
    centred,
    check_determinant,
)
from beopt._exact.arrays import Floats
from beopt._proofs.effort import Proof
from beopt._proofs.regions import written
from beopt._runtime.budget import Budget

_TOTALS = (0.05, 0.15, 0.4, 1.0)  # the values of c that are tried
_ROUNDS = 30
_LONGEST = 100_000
_MOST_RATIO = 10**100


class _Evidence(NamedTuple):
    """`spare` is the logarithm of the factor by which the length is ruled out."""

    spare: float
    weights: Floats
    factor: Floats


def determinant_proof(space: Space, by_points: bool, budget: Budget) -> Proof | None:
    """The least bound found. With `by_points`, the vectors are point masses that laws may mix."""
    keys, vectors, regions = centred(space)
    at_most(len(keys), MOST_COORDINATES, "the number of coordinates")
    at_most(int(max(space.sizes) / space.claim.eps), _MOST_RATIO, "the ratio of a mean to ε")
    eps, halves = space.claim.eps, []
    for block, i in keys:  # a coordinate that cannot vary gets a half-width too small to matter
        largest = max(abs(x.get((block, i), ZERO)) for x in vectors) or eps
        halves.append((regions[block].high[i] - regions[block].low[i]) / 2 or eps / largest / 1000)
    points = np.array(
        [[float(x.get(k, 0) * h / eps) for k, h in zip(keys, halves)] for x in vectors]
    )
    # The coordinates of a ball share one weight.
    shared = [block if regions[block].norm else f"{block}{i}" for block, i in keys]
    groups = np.unique(shared, return_inverse=True)[1]

    def evidence(length: int) -> _Evidence:
        budget.check()
        found = (_sought(points, groups, length, total, by_points) for total in _TOTALS)
        return max(found, key=lambda candidate: candidate.spare)

    low, high, most = 0, 1, _LONGEST if by_points else len(vectors)
    while (best := evidence(high)).spare <= 0:
        if high >= most:
            return None
        low, high = high, min(2 * high, most)
    while high - low > 1:
        if (trial := evidence(middle := (low + high) // 2)).spare > 0:
            high, best = middle, trial
        else:
            low = middle
    rows = ([_short(x) * h for x in best.factor[i, : i + 1]] for i, h in enumerate(halves))
    proof = {"rule": "determinant", "bound": high - 1, "by_points": by_points}
    proof["weights"] = [written(_short(w) / h**2) for w, h in zip(best.weights, halves)]
    proof["factor"] = [list(map(written, row)) for row in rows]
    try:
        check_determinant(space, proof)
    except Invalid:  # the floats were too coarse
        return None
    return proof


def _short(value: float) -> Fraction:
    return Fraction(f"{value:.12g}")


def _sought(points: Floats, groups: np.ndarray, length: int, c: float, repeats: bool) -> _Evidence:
    count, size = points.shape
    shares = np.full(groups.max() + 1, 1 / (groups.max() + 1))
    usage = np.full(count, length / count)
    best = _Evidence(-math.inf, shares, points)
    for turn in range(_ROUNDS):
        weights = c * shares[groups]
        # Λ = UUᵀ with U upper triangular, by QR, since forming Λ would square its condition.
        root = np.vstack([np.diag(np.sqrt(weights)), np.sqrt(usage)[:, None] * points])
        factor = np.tril(np.linalg.inv(np.flip(np.linalg.qr(root[:, ::-1], mode="r"))))
        gains = ((points @ factor) ** 2).sum(axis=1)
        wanted = np.zeros(count)
        if repeats:
            wanted[gains.argmax()] = length
        else:
            wanted[np.argsort(-gains)[:length]] = 1
        unstretched = weights * (factor**2).sum(axis=1)
        start = np.log(weights * np.diag(factor) ** 2).sum()
        end = size * math.log((unstretched.sum() + wanted @ gains) / size)
        spare = start + length * math.log1p(1 / (1 + c)) - end - 1e-6 * (length + size)
        best = max(best, _Evidence(spare, weights, factor), key=lambda found: found.spare)
        if repeats:  # the multiplicative update of a D-optimal design
            usage = usage * gains + 1e-300
            usage *= length / usage.sum()
        else:
            usage += (wanted - usage) * 2 / (turn + 3)
        stretch = np.bincount(groups, np.maximum(1 - unstretched, 1e-3))
        shares = stretch / stretch.sum()
    return best
