"""What a search answers, and the upper bounds that follow from its answers."""

from dataclasses import dataclass

from beopt._runtime.budget import Stop
from beopt._sequences.sequence import Chain


@dataclass(frozen=True)
class Found:
    """A sequence of the length asked for, already rechecked in rationals."""

    chain: Chain


@dataclass(frozen=True)
class Refuted:
    """No sequence of the length asked for exists.

    `source` names the argument. It is not `exact` if it trusts a floating-point solver.
    """

    source: str = "search"
    exact: bool = True
    all_stages: bool = False


@dataclass(frozen=True)
class Unknown:
    """The search ended early and shows nothing. `stop` is None if its caller asked it to pause."""

    stop: Stop | None = None


Outcome = Found | Refuted | Unknown

_USUAL_REASONS = {
    "counting": "No element can occur twice, and at most {value} can occur at all.",
    "search": "An exhaustive search found no valid sequence of length {longer}.",
    "milp": "HiGHS found the integer program for a sequence of length {longer} infeasible.",
    "determinant": (
        "Each element multiplies a determinant by a fixed factor, and the sizes of the "
        "witnesses and distributions leave room for at most {value} such factors."
    ),
    "convex-relaxation": (
        "An exhaustive search found no valid sequence of length {longer}, "
        "even with witnesses from a convex set that holds the true ones."
    ),
}


@dataclass(frozen=True)
class Bound:
    """No valid sequence is longer than `value`.

    `source` names the argument in a word, and `reason` gives it to people in a sentence or two.
    With `all_stages`, that reason already speaks for every stage of the question.
    """

    value: int
    source: str
    reason: str
    exact: bool = True
    all_stages: bool = False


def bound(value: int, source: str, exact: bool = True, reason: str | None = None) -> Bound:
    """A bound with the usual reason for its source, unless a more telling one is given."""
    reason = reason or _USUAL_REASONS[source].format(value=value, longer=value + 1)
    return Bound(value, source, reason, exact)
