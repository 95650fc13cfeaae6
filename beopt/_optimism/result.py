"""What the optimistic steps and the membership tests return."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from beopt._problem.arrays import Floats, Indices
from beopt._problem.budget import Stop
from beopt._problem.display import Displayable

GAP = 1e-6


@dataclass(frozen=True, eq=False)
class StepResult(Displayable):
    """The most optimistic member of a set, and a proven bound on all members.

    `q` attains `value`, and `upper` is within 1e-6 of it unless `stop` says why not. If the search
    stopped before it found any member, `q` and `policy` are None and `value` is −inf. For a listed
    class `member` is the index of the function, or of each layer, and `exact_value` is rational.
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

    @property
    def gap(self) -> float:
        return self.upper - self.value


@dataclass(frozen=True, eq=False)
class Membership(Displayable):
    """Whether one function is in a set. It is true if it is.

    `excess` is what the threshold applies to: each step's excess loss for GOLF, and each batch's
    mean Bellman error for OLIVE. `violated` lists the steps or batches that are above it.
    """

    inside: bool
    in_class: bool
    excess: Floats
    violated: tuple[int, ...]

    def __bool__(self) -> bool:
        return self.inside


@dataclass(frozen=True, eq=False)
class Survival(Displayable):
    """A function with given greedy actions that survives, or else the phases that rule all out.

    No phase can be left out of `phases`. It is empty if the class has no such function at all.
    """

    survives: bool
    q: Floats | None = field(repr=False)
    phases: tuple[int, ...]

    def __bool__(self) -> bool:
        return self.survives
