"""A check, and how brackets and hypotheses decide its verdict."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, interval, present, rounded
from beopt._theory.hypotheses import FAILURES

Interval = tuple[Any, Any]


class Verdict(StrEnum):
    """What a check found. An open bracket can leave it undecided."""

    HOLDS = "holds"
    VIOLATED = "violated"
    UNDECIDED = "undecided"
    NOT_APPLICABLE = "not-applicable"


@dataclass(frozen=True)
class Check(Displayable):
    """One statement on one instance.

    `left` and `right` are brackets (low, high) on its two sides, and `slack` is the least right
    side minus the greatest left side. `probability` is 1 − δ for a bound that may fail by chance.
    `proof` is "numerical" if the check uses a bound from a floating-point solver, and
    `tolerance_decided` is true if it uses a rank or a hypothesis that the tolerance decided.
    """

    name: str
    statement: str
    hypotheses: tuple[str, ...] = ()
    probability: float | None = None
    verdict: Verdict = Verdict.UNDECIDED
    left: tuple[float, float] | None = None
    right: tuple[float, float] | None = None
    slack: float | None = None
    note: str = ""
    proof: str = "exact"
    tolerance_decided: bool = False

    def __sections__(self) -> list[Section]:
        sides = f"left {interval(self.left)}, right {interval(self.right)}"
        sides += f", slack {rounded(self.slack)}"
        lines = present(full_claim(self), sides if self.left else "", full_note(self))
        return [Section(f"{self.name}: {self.verdict}", lines)]


def listing(items: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(present(", ".join(items[:-1]), items[-1]))


def full_claim(check: Check) -> str:
    """The statement, with its hypotheses and its probability."""
    needs = f"needs {listing(check.hypotheses)}" if check.hypotheses else ""
    chance = f"with probability {check.probability:g}" if check.probability else ""
    return "; ".join(present(check.statement, needs, chance))


def full_note(check: Check) -> str:
    """The note, with the labels of the results that the check rests on."""
    numerical = "numerical" if check.proof == "numerical" else ""
    decided = "the tolerance decided" if check.tolerance_decided else ""
    return "; ".join(present(check.note, numerical, decided))


def resting_on(check: Check, *results: Any) -> Check:
    """The check with the labels of the results that it uses: dimensions, steps and the like."""
    proofs = {getattr(result, "proof", "exact") for result in (check, *results)}
    return replace(
        check,
        proof="numerical" if "numerical" in proofs else "exact",
        tolerance_decided=any(getattr(x, "tolerance_decided", False) for x in (check, *results)),
    )


def excused(check: Check, *assumptions: Any) -> Check:
    """A hypothesis that holds only within the tolerance cannot support a violation."""
    check = resting_on(check, *assumptions)
    for assumption in assumptions:
        if check.verdict is Verdict.VIOLATED and assumption.tolerance_decided:
            note = f"{assumption.name} holds only within the tolerance"
            return replace(check, verdict=Verdict.UNDECIDED, note=note)
    return check


def _float(value: Any) -> float:
    return (
        float(value) if abs(value) <= sys.float_info.max else math.inf if value > 0 else -math.inf
    )


def judged(
    check: Check, left: Interval, right: Interval, holds: bool, violated: bool, note: str = ""
) -> Check:
    """The check with its two sides and its verdict. If it is neither, it is undecided."""
    verdict = Verdict.VIOLATED if violated else Verdict.HOLDS if holds else Verdict.UNDECIDED
    if verdict is Verdict.UNDECIDED:
        note = "; ".join(filter(None, [note, "the ranges of the two sides overlap"]))
    return replace(
        check,
        verdict=verdict,
        left=(_float(left[0]), _float(left[1])),
        right=(_float(right[0]), _float(right[1])),
        slack=_float(right[0] - left[1]),
        note=note,
    )


def at_most(check: Check, left: Interval, right: Interval, note: str = "") -> Check:
    """The verdict on left ≤ right, given a bracket on each."""
    return judged(check, left, right, left[1] <= right[0], left[0] > right[1], note)


def unmet(check: Check, *states: bool | None) -> Check | None:
    """The verdict that a failed or undecided hypothesis forces, if there is one.

    `states` say which of the check's hypotheses hold, in their order.
    """
    named = list(zip(check.hypotheses, states, strict=True))
    for name, holds in named:
        if holds is False:
            return replace(check, verdict=Verdict.NOT_APPLICABLE, note=FAILURES[name])
    for name, holds in named:
        if holds is None:
            return replace(check, note=f"needs {name}, which could not be decided")
    return None


def worst(checks: list[Check]) -> Check:
    """Of one statement at several places: a violation, else an open case, else the tightest."""
    order = [Verdict.VIOLATED, Verdict.UNDECIDED, Verdict.HOLDS]
    return min(checks, key=lambda check: (order.index(check.verdict), check.slack))
