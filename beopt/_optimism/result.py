"""What the optimistic steps and the membership tests return."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from beopt._exact.arrays import Floats, Indices
from beopt._runtime.budget import Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, present, rounded, shortened


def infimum_note(infimum: str | None, agree: bool | None) -> str:
    if infimum is None:
        return ""
    other = "the class, as in the paper," if infimum == "span" else "the span"
    return f"infimum over the {infimum}; over {other} it {'is the same' if agree else 'may differ'}"


@dataclass(frozen=True, eq=False)
class StepResult(Displayable):
    """The most optimistic member of a set, and a proven bound on all members.

    `q` attains `value`, and `upper` is within `tolerance` of it unless `stop` says why not. If the
    search stopped before it found any member, `q` and `policy` are None and `value` is −inf. For a
    listed class `member` is the index of the function, or of each layer, and `exact_value` is
    rational. `miss` is 0 if `q` meets every constraint in rationals. Otherwise it is the most by
    which the root of an excess loss is above √β, or the size of a mean error is above ζ. It is
    inf if the time ran out before that was known.

    For GOLF on a continuous class, `infimum` is "span" or "class", and `infima_agree` is true if
    the other one is known to give the same value. Elsewhere both are None.
    """

    value: float
    upper: float
    proof: str
    stop: Stop | None
    q: Floats | None = field(repr=False)
    policy: Indices | None = field(repr=False)
    member: Any = None
    exact_value: Fraction | None = None
    nodes: int = 0
    tolerance: float = 0.0
    miss: float = 0.0
    infimum: str | None = None
    infima_agree: bool | None = None

    @property
    def gap(self) -> float:
        return self.upper - self.value

    def __sections__(self) -> list[Section]:
        lines = present(
            f"upper bound {self.upper:.9g} ({self.proof})",
            "" if self.member is None else f"member {self.member}",
            f"still open ({self.stop})" if self.stop else "",
            f"the function misses a constraint by {self.miss:.3g}" if self.miss else "",
            infimum_note(self.infimum, self.infima_agree),
        )
        return [Section(f"optimistic value {self.value:.9g}", lines)]


@dataclass(frozen=True, eq=False)
class Membership(Displayable):
    """Whether one function is in a set. It is true if it is.

    `excess` is what the threshold applies to: each step's excess loss for GOLF, and each batch's
    mean Bellman error for OLIVE. `violated` lists the steps or batches that are above it.
    For GOLF on a continuous class, `infima_agree` is true if the `infimum` that was not asked for
    is known to give the same verdict.
    """

    inside: bool
    in_class: bool
    excess: Floats
    violated: tuple[int, ...]
    infimum: str | None = None
    infima_agree: bool | None = None

    def __bool__(self) -> bool:
        return self.inside

    def __sections__(self) -> list[Section]:
        rows = [
            (str(i), rounded(excess), "violated" if i in self.violated else "")
            for i, excess in enumerate(self.excess)
        ]
        outside = "not in the set" if self.in_class else "not in the class"
        title = "in the set" if self.inside else outside
        lines = present(infimum_note(self.infimum, self.infima_agree))
        return [Section(title, lines, ("#", "excess", ""), shortened(rows))]


@dataclass(frozen=True, eq=False)
class Survival(Displayable):
    """A function with given greedy actions that survives, or else the phases that rule all out.

    No phase can be left out of `phases`. It is empty if the class has no such function at all.
    `miss` is that of a step: it is 0 unless `q`, being floats, is just outside the set.
    """

    survives: bool
    q: Floats | None = field(repr=False)
    phases: tuple[int, ...]
    miss: float = 0.0

    def __bool__(self) -> bool:
        return self.survives

    def __sections__(self) -> list[Section]:
        if self.survives:
            return [Section("a function survives")]
        if not self.phases:
            return [Section("the class has no such function")]
        return [Section(f"nothing survives phases {', '.join(map(str, self.phases))}")]
