"""The answer to a question about a dimension."""

from dataclasses import dataclass, field
from fractions import Fraction
from os import PathLike
from typing import Any

from beopt._errors import OpenBracketError
from beopt._exact.numbers import show
from beopt._exact.reading import Reading
from beopt._measures.dimension.evidence_table import HEADER, EvidenceTable
from beopt._runtime.budget import Stop
from beopt._runtime.charts import Chart
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, present, with_decimal

_NAMES = {
    "de": "distributional eluder dimension",
    "eluder": "eluder dimension",
    "be": "BE dimension",
}


class Bracket:
    """Proven integer bounds."""

    lower: int
    upper: int
    stop: Stop | None

    @property
    def closed(self) -> bool:
        return self.lower == self.upper

    @property
    def value(self) -> int:
        """The answer. Raises `OpenBracketError` while `lower < upper`."""
        if not self.closed:
            raise OpenBracketError(
                f"the answer lies between {self.lower} and {self.upper}, "
                f"and is still open ({self.stop}); use .lower and .upper"
            )
        return self.lower

    def __json_fields__(self) -> dict[str, Any]:
        return {"value": self.lower if self.closed else None}


def bracket(result: Bracket) -> str:
    """For a table: "7", or "6..10" while the bracket is open."""
    return str(result.lower) if result.closed else f"{result.lower}..{result.upper}"


def stated(result: Bracket) -> str:
    """For a sentence: the value, or both ends and why they differ."""
    if result.closed:
        return str(result.lower)
    return f"between {result.lower} and {result.upper}, still open ({result.stop})"


def question_name(question: str, family: str | None, kind: str | None) -> str:
    """Such as "BE dimension (greedy, Q-type)"."""
    return _NAMES[question] + (f" ({family}, {kind.upper()}-type)" if kind else "")


@dataclass(frozen=True)
class DimensionResult(Bracket, Displayable):
    """A proven bracket, with the sequence that proves its lower end.

    `proof` is "exact", or "numerical" if `upper` trusts a floating-point solver, and
    `upper_source` names the argument. `stop` says why a bracket is open. `evidence[i][j]` is the
    mean of `witnesses[i]` under `sequence[j]`, at step `step`. docs/api.md gives the form that
    these take for each kind of class. `read` says how a table or a transition list was read.
    """

    lower: int
    upper: int
    proof: str
    upper_source: str
    stop: Stop | None
    question: str
    eps: Fraction
    family: str | None
    kind: str | None
    method: str
    step: int | None
    scale_squared: Fraction = field(repr=False)
    sequence: tuple[Any, ...] = field(repr=False)
    witnesses: tuple[Any, ...] = field(repr=False)
    sequence_labels: tuple[str, ...] = field(repr=False)
    witness_labels: tuple[str, ...] = field(repr=False)
    evidence: tuple[tuple[Fraction, ...], ...] = field(repr=False, metadata={"json": False})
    steps: tuple["DimensionResult", ...] = field(repr=False)
    seconds: float = field(repr=False, compare=False)
    _instance: Any = field(repr=False, compare=False)
    read: Reading | None = field(default=None, repr=False, compare=False)

    def save_certificate(self, path: str | PathLike[str]) -> None:
        """Write the instance and the evidence for `lower`, for `beopt check`."""
        from beopt._formats.certificates import save_certificate

        save_certificate(path, self)

    def __sections__(self) -> list[Section]:
        name = question_name(self.question, self.family, self.kind)
        where = "" if self.step is None else f" at step {self.step}"
        lines = present(
            f"upper bound: {self.proof}, by {self.upper_source}",
            f"read: {self.read}" if self.read else "",
            "by step: " + " ".join(map(bracket, self.steps)) if self.steps else "",
            f"lower bound: this sequence{where}, with ε′² = {with_decimal(self.scale_squared)}"
            if self.lower
            else "",
        )
        title = f"{name} at ε = {show(self.eps)}: {stated(self)}"
        rows = self._evidence().rows()
        return [Section(title, lines, HEADER, rows, "evidence", self.__chart__)]

    def __tables__(self) -> list[Section]:
        return [self._evidence().matrix()]

    def __chart__(self) -> Chart:
        return self._evidence().chart()

    def _evidence(self) -> EvidenceTable:
        labels = self.sequence_labels, self.witness_labels
        return EvidenceTable(*labels, self.evidence, self.eps, self.scale_squared)
