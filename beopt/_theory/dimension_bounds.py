"""The bounds that relate the dimensions and the rank. docs/constants.md derives them."""

import math
from dataclasses import replace
from fractions import Fraction

from beopt._exact.numbers import sqrt_above
from beopt._measures.dimension.result import DimensionResult, bracket
from beopt._model.classes.parametric import Parametric
from beopt._model.regions.ball import Ball
from beopt._runtime.sections import interval
from beopt._theory import hypotheses
from beopt._theory.checks import (
    Check,
    Interval,
    Verdict,
    at_most,
    excused,
    judged,
    resting_on,
    unmet,
)
from beopt._theory.evidence import Evidence


def _determinant(
    check: Check, n: DimensionResult, ranks: Interval, zeta_squared: Fraction
) -> Check:
    """The n that obey the inequality form an interval from 0, and it widens with d."""

    def growth(length: int, d: int) -> Fraction:
        return 1 + length * zeta_squared / (d * n.eps**2) if d else Fraction(1)

    def obeyed(length: int, d: int) -> bool:
        return not length or Fraction(3, 2) ** length < growth(length, d) ** d

    def log_right(length: int, d: int) -> float:
        return d * (math.log(growth(length, d).numerator) - math.log(growth(length, d).denominator))

    circular = n.upper_source == "determinant" and not n.closed  # that bound is this inequality
    sizes = f"n = {bracket(n)}, d = {interval(ranks)}, ζ = {float(sqrt_above(zeta_squared)):.4g}"
    result = judged(
        resting_on(check, n),
        (n.lower * math.log(1.5), n.upper * math.log(1.5)),
        (log_right(n.lower, ranks[0]), log_right(n.upper, ranks[1])),
        not circular and obeyed(n.upper, ranks[0]),
        not obeyed(n.lower, ranks[1]),
        sizes,
    )
    if circular and result.verdict is Verdict.UNDECIDED:
        return replace(result, note=f"{sizes}; n's upper bound comes from this very inequality")
    return result


_DETERMINANT = "is 0, or n·ln(3/2) < d·ln(1 + nζ²/(dε²))"


def be_vs_rank(e: Evidence) -> Check:
    check = Check("be-vs-rank", f"n = dim_BE(greedy, ε) {_DETERMINANT}, with d the Bellman rank")
    rank, n = e.rank(), e.dimension("greedy", e.eps)
    zeta_squared, most = Fraction(rank.zeta) ** 2, max(rank.upper, rank.exact_rank or 0)
    result = _determinant(resting_on(check, rank), n, (rank.lower, rank.lower), zeta_squared)
    if result.verdict is not Verdict.HOLDS:  # only the rank in rationals can refute it
        result = _determinant(check, n, (rank.exact_rank or rank.lower, most), zeta_squared)
    return result


def be_vs_eluder(e: Evidence) -> Check:
    check = Check(
        "be-vs-eluder",
        "dim_BE(dirac, ε) ≤ max_h dim_E(F_h, ε)",
        (hypotheses.COMPLETENESS, hypotheses.Q_TYPE),
    )
    if failed := unmet(check, e.assumptions.complete, e.kind == "q"):
        return failed
    be, eluder = e.dimension("dirac", e.eps), e.dimension("eluder", e.eps)
    result = at_most(
        resting_on(check, be, eluder), (be.lower, be.upper), (eluder.lower, eluder.upper)
    )
    return excused(result, e.assumptions.completeness)


def linear_eluder(e: Evidence) -> Check:
    statement = f"n = dim_E(ε) {_DETERMINANT}, with d features and ζ = 2·radius·max‖φ‖"
    check = Check("linear-eluder", statement, (hypotheses.BALL,))
    inner = e.structure
    ball = isinstance(inner, Parametric) and all(isinstance(r, Ball) for r in inner.regions)
    if failed := unmet(check, ball):
        return failed
    assert isinstance(inner, Parametric)
    d, reach = inner.width, max(inner.extremes(h).greatest for h in range(inner.shape[0]))
    return _determinant(check, e.dimension("eluder", e.eps), (d, d), 4 * reach**2)
