"""The inequalities among the neighbouring measures. docs/measures.md derives them."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from beopt._exact.numbers import ONE
from beopt._measures.coverability import CoverabilityResult, coverability_within
from beopt._measures.dimension.api import eluder_question
from beopt._measures.dimension.result import DimensionResult, bracket
from beopt._measures.dimension.solving import solve
from beopt._measures.sec.coefficient import sec_within
from beopt._measures.star.number import star_within
from beopt._model.classes.listed import Listed
from beopt._model.residuals import backups, residual_sizes
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.sections import interval
from beopt._theory import hypotheses
from beopt._theory.checks import Check, Verdict, at_most, judged, resting_on, unmet, worst
from beopt._theory.evidence import Evidence

_SHARE = 0.1  # of the time limit of one quantity
_LOG_ROUNDS = 4  # T = 16, so that log₂T is exact
_FIRST_WIDTH = 8  # a search for the SEC that is this narrow nearly always decides the check


def _eluder(
    e: Evidence, task: str, values: Any, eps: Fraction, base: int | str, share: float = _SHARE
) -> DimensionResult:
    question = eluder_question(values, base=base)
    return e.once(task, partial(solve, question, eps, "auto", threads=e.threads), share)


def _coverability(e: Evidence, family: str) -> CoverabilityResult:
    find = partial(coverability_within, e.mdp, e.functions, family)
    return e.once(f"coverability ({family})", find, _SHARE)


def star_vs_eluder(e: Evidence) -> Check:
    """The best base can only raise the right side, and would take one search for each function.

    A larger star than the one found could have another step and base, so the left side is the size
    of this star, and not the bracket on the star number.
    """
    statement = "star(ε) ≤ dim_E(ε), for the largest star found, with its step and its base"
    check = Check("star-vs-eluder", statement, (hypotheses.LISTED,))
    if failed := unmet(check, isinstance(e.structure, Listed)):
        return failed
    star = e.once("star number", partial(star_within, e.functions, e.eps, "any"), _SHARE)
    if not star.lower and not star.closed:
        return replace(check, note=f"no star was found ({star.stop})")
    assert isinstance(e.structure, Listed)
    values = e.structure.table(star.step or 0)
    note = "" if star.closed else f"the star number itself is {bracket(star)}"
    for task, share in (("eluder sequence", _SHARE / 10), ("eluder dimension", _SHARE)):
        eluder = _eluder(e, f"{task} about the star's base", values, e.eps, star.base or 0, share)
        sides = (star.lower, star.lower), (eluder.lower, eluder.upper)
        result = at_most(resting_on(check, eluder), *sides, note)
        if result.verdict is not Verdict.UNDECIDED:
            break
    return result


def eluder_vs_size(e: Evidence) -> Check:
    statement = "log₂N ≤ dim_E(1/2) ≤ N − 1, with the best base and N = max_h |F_h|"
    check, inner = Check("eluder-vs-size", statement, (hypotheses.BINARY,)), e.structure
    binary = isinstance(inner, Listed) and all(
        x in (0, 1) for layers in inner.layers for x in layers.flat
    )
    if failed := unmet(check, binary):
        return failed
    assert isinstance(inner, Listed)
    size = max(inner.distinct_counts)
    n = _eluder(e, "eluder dimension with the best base", e.functions, ONE / 2, "any")
    return judged(
        resting_on(check, n),
        (n.lower, n.upper),
        (size - 1, size - 1),
        holds=size <= 2**n.lower and n.upper < size,
        violated=size > 2**n.upper or n.lower >= size,
        note=f"N = {size}, log₂N = {np.log2(size):.4g}, dimension {bracket(n)}",
    )


def coverability_range(e: Evidence) -> Check:
    statement = "1 ≤ C ≤ SA, with C the coverability of all policies"
    check, pairs = Check("coverability-range", statement), e.mdp.shape[1] * e.mdp.shape[2]
    found = _coverability(e, "policies")
    ends = found.lower, found.upper
    above = at_most(check, ends, (pairs, pairs))
    below = at_most(check, (1, 1), ends)
    return above if below.verdict is Verdict.HOLDS else worst([above, below])


def _residuals_within_one(e: Evidence, inner: Listed, budget: Budget) -> bool | None:
    """On pairs, which covers both types. None if time runs out."""
    with budget.guard():
        for h in range(e.mdp.shape[0]):
            budget.check()
            if residual_sizes(e.mdp, inner, h).max() <= 1:
                continue
            layers = inner.layers[h].reshape(len(inner.layers[h]), -1)
            targets = backups(e.mdp, inner, h, budget)
            if inner.free_steps:  # the extremes of each pair meet in some member
                layers = np.stack([layers.max(axis=0), layers.min(axis=0)])
                targets = np.stack([targets.min(axis=0), targets.max(axis=0)])
            if np.abs(layers - targets).max() > 1:
                return False
        return True
    return None


def sec_vs_coverability(e: Evidence) -> Check:
    rounds = 2**_LOG_ROUNDS
    statement = f"SEC(T) ≤ 2C·(2 + log₂T) for the greedy policies, at T = {rounds}"
    check = Check("sec-vs-coverability", statement, (hypotheses.LISTED, hypotheses.SMALL_RESIDUALS))
    inner, small = e.structure, None
    if isinstance(inner, Listed):
        small = e.once("sizes of the residuals", partial(_residuals_within_one, e, inner), _SHARE)
    if failed := unmet(check, isinstance(inner, Listed), small):
        return failed
    cover = _coverability(e, "greedy")
    factor = 2 * (2 + _LOG_ROUNDS)
    right = factor * cover.lower, factor * cover.upper
    note = f"C = {interval((float(cover.lower), float(cover.upper)))}"
    for widest in (_FIRST_WIDTH, math.inf):
        find = partial(sec_within, e.mdp, e.functions, rounds, "greedy", e.kind, widest=widest)
        sec = e.once(f"SEC, keeping {widest} states", find, _SHARE)
        result = at_most(check, (sec.lower, sec.upper), right, note)
        if result.verdict is not Verdict.UNDECIDED or sec.stop is not Stop.SIZE_LIMIT:
            break
    return result
