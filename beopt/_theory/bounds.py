"""The bounds with explicit constants, one function each. docs/constants.md derives them."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

from beopt._exact.arrays import Exact
from beopt._exact.numbers import show, sqrt_above
from beopt._learners.golf_run import steps_of
from beopt._learners.olive import ALL_ELIMINATED, MAX_PHASES
from beopt._measures.dimension.result import DimensionResult
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.regions.ball import Ball
from beopt._model.residuals import target_range
from beopt._runtime.tolerances import NOISE
from beopt._theory.assumptions import Assumption
from beopt._theory.checks import Check, Interval, Verdict, at_most, judged, resting_on, unmet, worst
from beopt._theory.evidence import Evidence

_DOWN, _UP = 1 - Fraction(NOISE), 1 + Fraction(NOISE)  # room for the rounding of sums over a run
_NO_RUN = "GOLF played no episode"


def policy_loss(e: Evidence) -> Check:
    check = Check("policy-loss", "V_f(start) − V^π_f = Σ_h 𝓔(f, π_f, h)")
    if not e.policy_losses:
        return replace(check, note=_NO_RUN)
    left, right = max(e.policy_losses, key=lambda sides: (abs(sides[0] - sides[1]), abs(sides[0])))
    note = f"in rationals, on {len(e.policy_losses)} functions"
    return judged(check, (left, left), (right, right), left == right, left != right, note)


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
    return judged(
        resting_on(check, n),
        (n.lower * math.log(1.5), n.upper * math.log(1.5)),
        (log_right(n.lower, ranks[0]), log_right(n.upper, ranks[1])),
        not circular and obeyed(n.upper, ranks[0]),
        not obeyed(n.lower, ranks[1]),
        f"n = {_bracket(n)}, d = {ranks[0]}, ζ = {float(sqrt_above(zeta_squared)):.4g}",
    )


def _bracket(result: DimensionResult) -> str:
    return str(result.lower) if result.closed else f"{result.lower}..{result.upper}"


_DETERMINANT = "is 0, or n·ln(3/2) < d·ln(1 + nζ²/(dε²))"


def be_vs_rank(e: Evidence) -> Check:
    check = Check("be-vs-rank", f"n = dim_BE(greedy, ε) {_DETERMINANT}, with d the Bellman rank")
    rank, n = e.rank(), e.dimension("greedy", e.eps)
    zeta_squared, most = Fraction(rank.zeta) ** 2, max(rank.upper, rank.exact_rank or 0)
    result = _determinant(resting_on(check, rank), n, (rank.lower, rank.lower), zeta_squared)
    if result.verdict is not Verdict.HOLDS:  # only the rank in rationals can refute it
        result = _determinant(check, n, (rank.exact_rank or rank.lower, most), zeta_squared)
    return result


def _excused(check: Check, assumption: Assumption) -> Check:
    """A hypothesis that holds only within the tolerance cannot support a violation."""
    check = resting_on(check, assumption)
    if check.verdict is Verdict.VIOLATED and assumption.tolerance_decided:
        note = f"{assumption.name} holds only within the tolerance"
        return replace(check, verdict=Verdict.UNDECIDED, note=note)
    return check


def be_vs_eluder(e: Evidence) -> Check:
    check = Check(
        "be-vs-eluder", "dim_BE(dirac, ε) ≤ max_h dim_E(F_h, ε)", ("completeness", "the Q-type")
    )
    if failed := unmet(check, e.assumptions.complete, e.kind == "q"):
        return failed
    be, eluder = e.dimension("dirac", e.eps), e.dimension("eluder", e.eps)
    result = at_most(
        resting_on(check, be, eluder), (be.lower, be.upper), (eluder.lower, eluder.upper)
    )
    return _excused(result, e.assumptions.completeness)


def linear_eluder(e: Evidence) -> Check:
    statement = f"n = dim_E(ε) {_DETERMINANT}, with d features and ζ = 2·radius·max‖φ‖"
    check = Check("linear-eluder", statement, ("a linear class in the 2-norm",))
    inner = e.structure
    ball = isinstance(inner, Parametric) and all(isinstance(r, Ball) for r in inner.regions)
    if failed := unmet(check, ball):
        return failed
    assert isinstance(inner, Parametric)
    d, reach = inner.width, max(inner.extremes(h).greatest for h in range(inner.shape[0]))
    return _determinant(check, e.dimension("eluder", e.eps), (d, d), 4 * reach**2)


def _exact(value: float) -> Fraction | float:
    return Fraction(value) if math.isfinite(value) else value


def _optimistic_values(e: Evidence) -> list[Interval]:
    """A bracket on each episode's optimistic value. Floats get the accuracy of the step."""
    if isinstance(e.structure, Listed):
        return [(step.exact_value, step.exact_value) for step in steps_of(e.golf)]
    return [
        (_exact(s.value) + Fraction(s.tolerance), _exact(s.upper) + Fraction(s.tolerance))
        for s in steps_of(e.golf)
    ]


def _with_run(check: Check, e: Evidence) -> Check:
    """The learners' steps are numerical unless the class is listed."""
    return check if isinstance(e.structure, Listed) else replace(check, proof="numerical")


def golf_optimism(e: Evidence) -> Check:
    check = Check("golf-optimism", "V* ≤ the optimistic value", ("Q* in the confidence set",))
    if not e.golf.episodes:
        return replace(check, note=_NO_RUN)
    values = {
        value for value, inside in zip(_optimistic_values(e), e.golf.optimal_in_set) if inside
    }
    if failed := unmet(check, bool(values)):
        return failed
    note = f"in the {e.golf.optimal_in_set.sum()} of {e.golf.episodes} episodes with Q* in the set"
    least = min(low for low, _ in values), min(high for _, high in values)
    return at_most(_with_run(check, e), (e.mdp.optimal_value,) * 2, least, note)


def pigeonhole(e: Evidence) -> Check:
    check = Check("pigeonhole", "#{k : |E_μk g_k| > ε} ≤ (b/ε² + 1)·dim_BE(greedy, ε) at each step")
    if not e.golf.episodes:
        return replace(check, note=_NO_RUN)
    whole, by_step = e.dimension("greedy", e.eps, by_step=True), []
    for h, (large, load) in enumerate(zip(e.trace.large.tolist(), e.trace.mean_load)):
        d, ratio = whole.steps[h] if whole.steps else whole, Fraction(load) / e.eps**2
        right = (ratio * _DOWN + 1) * d.lower, (ratio * _UP + 1) * d.upper
        by_step.append(
            at_most(check, large, right, f"step {h}: b = {float(load):.4g}, d = {_bracket(d)}")
        )
    return resting_on(worst([x for x in by_step if x.left and x.left[1]] or by_step), *whole.steps)


def regret_bound(d: int, loads: Exact, episodes: int, size: float) -> float:
    """Σ_h [2√(d·b_h·K) + min(K, d)·C + Kω], with ω = 1/√K."""
    roots = sum(2 * float(sqrt_above(d * Fraction(load) * episodes)) for load in loads)
    return roots + len(loads) * (min(episodes, d) * size + episodes**0.5)


def _regret(e: Evidence, check: Check, family: str, deviation: float) -> Check:
    if not e.golf.episodes:
        return replace(check, note=_NO_RUN)
    check = _with_run(check, e)
    optimistic = all(low >= e.mdp.optimal_value for low, _ in set(_optimistic_values(e)))
    if failed := unmet(check, optimistic):
        return failed
    d, episodes = e.dimension(family, e.omega), e.golf.episodes
    loads = e.trace.mean_load if family == "greedy" else e.trace.visit_load
    low, high = (
        regret_bound(dimension, loads, episodes, size) + size * deviation
        for dimension, size in ((d.lower, e.trace.largest_residual), (d.upper, e.residual_bound))
    )
    note = f"K = {episodes}, d = {_bracket(d)}"
    return at_most(
        resting_on(check, d), (e.golf.exact_regret,) * 2, (low * _DOWN, high * _UP), note
    )


_REGRET = "Regret(K) ≤ Σ_h [2√(d·b_h·K) + min(K, d)·C + √K]"
_OPTIMISM = ("optimism in every episode",)


def golf_regret(e: Evidence) -> Check:
    check = Check("golf-regret", f"{_REGRET}, with d = dim_BE(greedy, 1/√K)", _OPTIMISM)
    return _regret(e, check, "greedy", 0)


def golf_regret_dirac(e: Evidence) -> Check:
    statement = (
        f"{_REGRET} + C·H·√(2K·ln(1/δ)), with the dirac dimension and b_h on the visited pairs"
    )
    check = Check("golf-regret-dirac", statement, _OPTIMISM, 1 - e.delta)
    deviation = e.mdp.shape[0] * math.sqrt(2 * e.golf.episodes * math.log(1 / e.delta))
    return _regret(e, check, "dirac", deviation)


def golf_fit(e: Evidence) -> Check:
    statement = "Σ_{t<k} g_k(s_t, a_t)² ≤ 2β + 2ρ²·ln(Σ_h |F_h|·|F_h+1| / δ) for every k and h"
    check = Check("golf-fit", statement, ("completeness", "a listed class"), 1 - e.delta)
    listed = isinstance(e.structure, Listed)
    if failed := unmet(check, e.assumptions.complete, listed):
        return failed
    if not e.golf.episodes:
        return replace(check, note=_NO_RUN)
    assert isinstance(e.structure, Listed)
    sizes = e.structure.distinct_counts
    pairs = sum(here * following for here, following in zip(sizes, [*sizes[1:], 1]))
    spread = Fraction(target_range(e.mdp, e.functions))
    right = 2 * Fraction(e.golf.beta) + 2 * spread**2 * Fraction(
        math.log(pairs) - math.log(e.delta)
    )
    left = e.trace.fit_load.max()
    left = 0 if left <= e.golf.episodes * Fraction(e.trace.rounding) ** 2 else left
    result = at_most(check, (left * _DOWN, left * _UP), (right * _DOWN, right * _UP))
    return _excused(result, e.assumptions.completeness)


def olive_phases(e: Evidence) -> Check:
    statement = "exact OLIVE ends within dH + 1 phases, with an ε-optimal policy"
    check = Check("olive-phases", statement, ("realizability",))
    if failed := unmet(check, e.assumptions.realizable):
        return failed
    run = e.exact_olive
    if run.stop not in (None, MAX_PHASES, ALL_ELIMINATED):
        return replace(check, note=run.message)
    phases, most = len(run.phases), run.dimension * e.mdp.shape[0] + 1
    accuracy = run.phases[-1].gap if run.phases else 0
    ended, loss = not run.stop and phases <= most, run.suboptimality or 0
    holds, violated = ended and loss <= e.eps, not ended or loss - e.eps > accuracy
    note = run.message or f"d = {run.dimension}, suboptimality {show(loss)}"
    result = judged(_with_run(check, e), (phases, phases), (most, most), holds, violated, note)
    return _excused(result, e.assumptions.realizability)


BOUNDS: tuple[Callable[[Evidence], Check], ...] = (
    policy_loss,
    be_vs_rank,
    be_vs_eluder,
    linear_eluder,
    golf_optimism,
    pigeonhole,
    golf_regret,
    golf_fit,
    golf_regret_dirac,
    olive_phases,
)
