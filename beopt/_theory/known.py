"""Rechecks the answers that a model says are known."""

from dataclasses import replace

from beopt._exact.numbers import show
from beopt._measures.dimension.result import Bracket
from beopt._model.problem import Known, Problem
from beopt._theory.checks import Check, Verdict, judged, resting_on
from beopt._theory.evidence import Evidence
from beopt._theory.verify import Verification


def verify_known(
    problem: Problem, *, time_limit: float | None = None, threads: int | None = None
) -> Verification:
    """One check for each of `problem.known`, with the computed answer on the left."""
    evidence = Evidence(problem.mdp, problem.functions, 1, time_limit=time_limit, threads=threads)
    checks = tuple(_recheck(evidence, known) for known in problem.known)
    return Verification(checks, stop=evidence.stop(checks))


def _recheck(e: Evidence, known: Known) -> Check:
    name, value = known.quantity, known.value
    if name in ("realizable", "complete"):
        check = Check(name, f"{name} is {str(value).lower()}", note=known.reason)
        details = (
            e.assumptions.realizability if name == "realizable" else e.assumptions.completeness
        )
        check = resting_on(check, details)
        if (found := details.holds) is None:
            return check
        return replace(check, verdict=Verdict.HOLDS if found == value else Verdict.VIOLATED)
    used: list[Bracket] = []
    if name == "optimal-value":
        low = high = e.mdp.optimal_value
    else:
        result: Bracket
        if name == "rank":
            name, result = f"rank ({known.kind})", e.rank(known.kind)
        elif name == "eluder":
            name, result = f"eluder at {show(known.eps)}", e.dimension("eluder", known.eps)
        else:
            name = f"be ({known.family}, {known.kind}) at {show(known.eps)}"
            result = e.dimension(known.family, known.eps, known.kind)
        low, high = result.lower, result.upper  # type: ignore[assignment]
        used.append(result)
    check = resting_on(Check(name, f"{name} = {show(value)}"), *used)
    return judged(
        check,
        (low, high),
        (value, value),
        low == value == high,
        not low <= value <= high,
        known.reason,
    )
