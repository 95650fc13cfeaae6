"""The determinant bound on the dimension of a table of low rank. docs/constants.md derives it."""

import math
from fractions import Fraction
from functools import lru_cache

from beopt._model.mdp import MDP
from beopt._model.residuals import AnyClass, residual_sizes

_MANY_STEPS = 1_000


def determinant_bound(rank: int, zeta: Fraction | float, eps: Fraction, rough: bool = False) -> int:
    """The greatest n with (1 + 1/(1+c))ⁿ < (1 + nζ²/(c·rank·ε²))^rank, at the best of a few c."""
    if rank == 0 or zeta <= eps:
        return 0
    ratio = Fraction(zeta) / eps
    log_ratio = 2 * (math.log(ratio.numerator) - math.log(ratio.denominator))
    if rough:  # rounded up, so that the many steps of a long horizon share a few searches
        log_ratio = math.ceil(log_ratio * 64) / 64
    return min(_largest(rank, log_ratio, c) for c in (1.0, 0.5, 0.25, 0.1))


@lru_cache(maxsize=4_096)
def _largest(rank: int, log_ratio: float, c: float) -> int:
    def possible(n: int) -> bool:
        x = log_ratio + math.log(n / (c * rank))
        growth = max(x, 0) + math.log1p(math.exp(-abs(x)))
        return n * math.log(1 + 1 / (1 + c)) < rank * growth * (1 + 1e-9)

    # The right side is concave in n and zero at 0, so the possible n form an interval.
    low, high = 0, 1
    while possible(high):
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if possible(middle) else (low, middle)
    return low


def universal_bound(mdp: MDP, functions: AnyClass, h: int, eps: Fraction, kind: str) -> int:
    """A bound for any family of distributions: the rank is at most the number of points."""
    sizes = residual_sizes(mdp, functions, h)
    if kind == "v":
        sizes = sizes.reshape(mdp.shape[1], -1).max(axis=1)
    if sizes.max() <= eps:
        return 0
    return determinant_bound(
        len(sizes), math.hypot(*sizes) * (1 + 1e-12), eps, mdp.shape[0] > _MANY_STEPS
    )
