"""Rechecks the answers that a model says are known."""

import math
from dataclasses import replace

from beopt._exact.numbers import show
from beopt._measures.dimension.result import DimensionResult
from beopt._model.known import ASSUMPTIONS, Known, options_of
from beopt._model.measures import MEASURES
from beopt._model.problem import Problem
from beopt._runtime.sections import present
from beopt._theory.checks import Check, Verdict, judged, resting_on
from beopt._theory.evidence import Evidence
from beopt._theory.verify import Verification

_PROVABLE = ("be", "eluder")


def verify_known(
    problem: Problem,
    *,
    time_limit: float | None = None,
    threads: int | None = None,
    prove: bool = False,
) -> Verification:
    """One check for each of `problem.known`, with the computed answer on the left.

    With `prove`, a BE or eluder dimension holds only once a certificate of both its bounds has
    been written and checked. `time_limit` applies to each answer, and to each proof.

    >>> import beopt
    >>> print(*(check.verdict for check in verify_known(beopt.catalogue.get("float-tie"))))
    holds
    """
    evidence = Evidence(problem.mdp, problem.functions, 1, time_limit=time_limit, threads=threads)
    checks = tuple(_recheck(evidence, problem, known, prove) for known in problem.known)
    return Verification(checks, stop=evidence.stop(checks))


def _recheck(e: Evidence, problem: Problem, known: Known, prove: bool) -> Check:
    if known.quantity in ASSUMPTIONS:
        return _recheck_assumption(e, known)
    measure, value = MEASURES.get(known.quantity), known.value
    name = measure.label(options_of(known)) if measure else known.quantity
    check = Check(name, f"{name} = {show(value)}")
    if measure is None:
        low = high = e.mdp.optimal_value
    elif result := e.measure(measure, problem, **options_of(known)):
        if prove and measure.name in _PROVABLE:
            return _proven(e, check, result, known)
        check, low, high = resting_on(check, result), result.lower, result.upper
    else:
        return replace(check, note="interrupted")
    holds, violated = low == value == high, not low <= value <= high
    return judged(check, (low, high), (value, value), holds, violated, known.reason)


def _proven(e: Evidence, check: Check, result: DimensionResult, known: Known) -> Check:
    """The left side is the bracket that the checker has accepted."""
    budget = e.budget("proof")
    with budget.guard():
        result = result.prove(time_limit=budget.remaining)
    low, value = result.lower, known.value
    high = math.inf if result.proven_upper is None else result.proven_upper
    holds, violated = low == value == high, not low <= value <= result.upper
    note = "; ".join(present(known.reason, "proof checked" if low == high else "no full proof"))
    return judged(resting_on(check, result), (low, high), (value, value), holds, violated, note)


def _recheck_assumption(e: Evidence, known: Known) -> Check:
    name, both = known.quantity, e.assumptions
    found = both.realizability if name == "realizable" else both.completeness
    check = Check(name, f"{name} is {str(known.value).lower()}", note=known.reason)
    check = resting_on(check, found)
    if found.holds is None:
        return check
    return replace(check, verdict=Verdict.HOLDS if found.holds == known.value else Verdict.VIOLATED)
