"""The bounds on runs of GOLF and OLIVE. docs/constants.md derives them."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact.numbers import sqrt_above
from beopt._learners.golf_run import steps_of
from beopt._learners.olive import ALL_ELIMINATED, MAX_PHASES
from beopt._learners.tight_beta import exact_tight_beta
from beopt._measures.dimension.result import bracket
from beopt._model.classes.listed import Listed
from beopt._model.residuals import residual_range, target_range
from beopt._runtime.sections import counted, rounded
from beopt._runtime.tolerances import NOISE
from beopt._theory import hypotheses
from beopt._theory.checks import (
    Check,
    Interval,
    at_most,
    excused,
    judged,
    resting_on,
    unmet,
    worst,
)
from beopt._theory.evidence import Evidence

_DOWN, _UP = 1 - Fraction(NOISE), 1 + Fraction(NOISE)  # room for the rounding of sums over a run
_NO_RUN = "GOLF played no episode"


def policy_loss(e: Evidence) -> Check:
    check = Check("policy-loss", "V_f(start) − V^π_f = Σ_h 𝓔(f, π_f, h)")
    if not e.policy_losses:
        return replace(check, note=_NO_RUN)
    left, right = max(e.policy_losses, key=lambda sides: (abs(sides[0] - sides[1]), abs(sides[0])))
    note = f"in rationals, on {counted(len(e.policy_losses), 'function')}"
    return judged(check, (left, left), (right, right), left == right, left != right, note)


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
    check = Check("golf-optimism", "V* ≤ the optimistic value", (hypotheses.OPTIMUM_IN_SET,))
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
        if large[0] < large[1] and np.abs(residual_range(e.mdp, e.functions, h)).max() <= e.eps:
            large = 0, 0  # floats could not tell an error from ε, but no member's is above it
        by_step.append(
            at_most(check, large, right, f"step {h}: b = {float(load):.4g}, d = {bracket(d)}")
        )
    return resting_on(worst([x for x in by_step if x.left and x.left[1]] or by_step), *whole.steps)


def regret_bound(d: int, loads: Any, episodes: int, size: float) -> float:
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
    note = f"K = {episodes}, d = {bracket(d)}; from this run's errors, so not the √K theorem"
    return at_most(
        resting_on(check, d), (e.golf.exact_regret,) * 2, (low * _DOWN, high * _UP), note
    )


_REGRET = "Regret(K) ≤ Σ_h [2√(d·b_h·K) + min(K, d)·C + √K]"
_AZUMA = "C·H·√(2K·ln(1/δ))"
_FIT = "2β + 2ρ²·ln(Σ_h |F_h|·|F_h+1| / δ)"


def _deviation(e: Evidence) -> float:
    """Azuma's bound on the gap between the errors met and their means, over C."""
    return e.mdp.shape[0] * math.sqrt(2 * e.golf.episodes * math.log(1 / e.delta))


def golf_regret(e: Evidence) -> Check:
    statement = f"{_REGRET}, with d = dim_BE(greedy, 1/√K) and b_h measured in this run"
    return _regret(e, Check("golf-regret", statement, (hypotheses.OPTIMISM,)), "greedy", 0)


def golf_regret_dirac(e: Evidence) -> Check:
    statement = (
        f"{_REGRET} + {_AZUMA}, with the dirac dimension, "
        "and b_h measured on the pairs that this run visited"
    )
    check = Check("golf-regret-dirac", statement, (hypotheses.OPTIMISM,), 1 - e.delta)
    return _regret(e, check, "dirac", _deviation(e))


def _fit_bound(e: Evidence) -> Fraction:
    """The right side of `golf-fit`."""
    assert isinstance(e.structure, Listed)
    sizes = e.structure.distinct_counts
    pairs = sum(here * following for here, following in zip(sizes, [*sizes[1:], 1]))
    log_term = Fraction(math.log(pairs) - math.log(e.delta))
    return 2 * Fraction(e.golf.beta) + 2 * target_range(e.mdp, e.functions) ** 2 * log_term


def golf_fit(e: Evidence) -> Check:
    statement = f"Σ_{{t<k}} g_k(s_t, a_t)² ≤ {_FIT} for every k and h"
    check = Check("golf-fit", statement, (hypotheses.COMPLETENESS, hypotheses.LISTED), 1 - e.delta)
    if failed := unmet(check, e.assumptions.complete, isinstance(e.structure, Listed)):
        return failed
    if not e.golf.episodes:
        return replace(check, note=_NO_RUN)
    left, right = e.trace.fit_load.max(), _fit_bound(e)
    left = 0 if left <= e.golf.episodes * Fraction(e.trace.rounding) ** 2 else left
    result = at_most(check, (left * _DOWN, left * _UP), (right * _DOWN, right * _UP))
    return excused(result, e.assumptions.completeness)


def golf_theorem(e: Evidence) -> Check:
    """`golf-regret-dirac` with the bound of `golf-fit` for b_h: all is known before the run."""
    statement = f"{_REGRET} + {_AZUMA}, with d = dim_BE(dirac, 1/√K) and every b_h = {_FIT}"
    needs = {
        hypotheses.LISTED: isinstance(e.structure, Listed),
        hypotheses.Q_TYPE: e.kind == "q",
        hypotheses.REALIZABILITY: e.assumptions.realizable,
        hypotheses.COMPLETENESS: e.assumptions.complete,
    }
    chance = max(0.0, 1 - 3 * e.delta)
    check = Check("golf-theorem", statement, (*needs, hypotheses.PROVEN_BETA), chance)
    if failed := unmet(check, *needs.values(), _beta_is_proven(e) if all(needs.values()) else None):
        return failed
    if not e.golf.episodes:
        return replace(check, note=_NO_RUN)
    d, episodes, size = e.dimension("dirac", e.omega), e.golf.episodes, e.residual_bound
    loads = [_fit_bound(e)] * e.mdp.shape[0]
    low, high = (
        regret_bound(dimension, loads, episodes, size) + size * _deviation(e)
        for dimension in (d.lower, d.upper)
    )
    note = f"K = {episodes}, d = {bracket(d)}; the bound is known in advance, and grows as √(dK)"
    regret = (e.golf.exact_regret,) * 2
    result = at_most(resting_on(check, d), regret, (low * _DOWN, high * _UP), note)
    return excused(result, e.assumptions.realizability, e.assumptions.completeness)


def _beta_is_proven(e: Evidence) -> bool:
    least = exact_tight_beta(e.mdp, e.functions, e.episodes, e.delta, None)
    return e.golf.beta >= float(least)


def olive_phases(e: Evidence) -> Check:
    statement = "exact OLIVE ends within dH + 1 phases, with an ε-optimal policy"
    check = Check("olive-phases", statement, (hypotheses.REALIZABILITY,))
    if failed := unmet(check, e.assumptions.realizable):
        return failed
    run = e.exact_olive
    if run.stop not in (None, MAX_PHASES, ALL_ELIMINATED):
        return replace(check, note=run.message)
    phases, most = len(run.phases), run.dimension * e.mdp.shape[0] + 1
    accuracy = run.phases[-1].gap if run.phases else 0
    ended, loss = not run.stop and phases <= most, run.suboptimality or 0
    holds, violated = ended and loss <= e.eps, not ended or loss - e.eps > accuracy
    note = run.message or f"d = {run.dimension}, suboptimality {rounded(float(loss))}"
    result = judged(_with_run(check, e), (phases, phases), (most, most), holds, violated, note)
    return excused(result, e.assumptions.realizability)
