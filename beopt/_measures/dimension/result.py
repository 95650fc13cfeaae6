"""The answer to a question about a dimension."""

from dataclasses import dataclass, field
from fractions import Fraction
from os import PathLike
from typing import Any

from beopt._errors import OpenBracketError
from beopt._exact.reading import Reading
from beopt._runtime.budget import Stop
from beopt._runtime.display import Displayable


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

    def to_latex(self) -> str:
        """The evidence as a LaTeX table that needs no package."""
        from beopt._render.latex import evidence_table

        return evidence_table(self)
