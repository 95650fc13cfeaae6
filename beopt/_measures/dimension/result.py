"""The answer to a question about a dimension."""

from dataclasses import dataclass, field
from fractions import Fraction
from os import PathLike
from typing import Any

from beopt._errors import OpenBracketError
from beopt._exact.numbers import show
from beopt._exact.reading import Reading
from beopt._measures.dimension.evidence_table import EvidenceTable
from beopt._model.distributions import Distributions
from beopt._runtime.budget import Stop
from beopt._runtime.charts import Chart
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, equals, present
from beopt._sequences.sequence import Convention

_NAMES = {
    "de": "distributional eluder dimension",
    "eluder": "eluder dimension",
    "be": "BE dimension",
}
_SCALES = {"common": "", "fixed": "ε′ = ε", "each": "an ε′ for each element"}
_NEARER = (
    "likely nearer: the lower end. Where such brackets close, the beam search's sequence is "
    "usually the longest, while the upper bound starts at about twice that."
)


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


def question_name(result: Any) -> str:
    """Such as "BE dimension (greedy, Q-type, 1-norm)", for a dimension's result or its profile."""
    base = {None: "", "any": "any base"}.get(result.base, f"base {result.base}")
    words = present(
        f"{result.family}, {result.kind.upper()}-type" if result.kind else "",
        "1-norm" if result.norm == 1 else "",
        _SCALES[result.scale],
        base,
    )
    return _NAMES[result.question] + (f" ({', '.join(words)})" if words else "")


@dataclass(frozen=True)
class DimensionResult(Bracket, Displayable):
    """A proven bracket, with the sequence that proves its lower end.

    `proof` is "exact", or "numerical" if `upper` trusts a floating-point solver, and
    `upper_source` names the argument, which `reason` gives in words. `stop` says why a bracket is
    open. `evidence[i][j]` is the mean of `witnesses[i]` under `sequence[j]`, at step `step`.
    docs/api.md gives the form that these take for each kind of class. `scale_squared` is ε′², or
    the greatest of them if each element has its own. `base_index` is the base of the witnesses.
    `distributions` are those of the family "custom". `read` says how a table or a transition list
    was read. `nearer` is "lower" if an open bracket's answer is likely near that end, and None
    if there is no telling. It is experience, and no proof.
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
    reason: str = field(default="", repr=False, compare=False)
    norm: int = field(default=2, repr=False)
    scale: str = field(default="common", repr=False)
    base: int | str | None = field(default=None, repr=False)
    base_index: int | None = field(default=None, repr=False)
    distributions: Distributions | None = field(default=None, repr=False, metadata={"json": False})
    proven_upper: int | None = field(default=None, repr=False, compare=False)
    nearer: str | None = field(default=None, repr=False, compare=False)

    def save_certificate(
        self, path: str | PathLike[str], *, upper: bool = False, time_limit: float | None = None
    ) -> "DimensionResult":
        """Write the instance and the evidence for `lower`, for `beopt check`.

        With `upper`, a second pass proves the upper bound too, over every step and scale. If
        `time_limit` or the limit on files stops it, the best bound proven is written, with a
        warning. Returns this result with that bound as `proven_upper`, and as "exact" if it is
        `upper`.
        """
        from beopt._formats.certificates import save_certificate

        return save_certificate(path, self, self._instance, upper, time_limit)

    def prove(self, *, time_limit: float | None = None) -> "DimensionResult":
        """Prove both bounds and run the checker on them, with no file.

        Returns this result with `proven_upper`, which is None or above `upper` if time ran out.
        The limit is for the proof: stating the instance and checking it are never cut short.

        >>> import beopt
        >>> beopt.de_dimension([[2, 1, 1], [1, 2, 1], [1, 1, 1]], "1/2").prove().proven_upper
        2
        """
        from beopt._formats.certificates import prove

        return prove(self, self._instance, time_limit)

    def __sections__(self) -> list[Section]:
        lines = present(
            self._upper_line(),
            _NEARER if self.nearer else "",
            "" if self.proven_upper is None else f"certificate: proves at most {self.proven_upper}",
            f"read: {self.read}" if self.read else "",
            "by step: " + " ".join(map(bracket, self.steps)) if self.steps else "",
            self._lower_line() if self.lower else "",
            self._legend() if self.lower else "",
        )
        title = f"{question_name(self)} at ε = {show(self.eps)}: {stated(self)}"
        table = self._evidence()
        return [Section(title, lines, table.header, table.rows(), "evidence", self.__chart__)]

    def _upper_line(self) -> str:
        if self.method == "milp" and self.upper_source in ("counting", "determinant"):
            return f"upper bound: {self.reason} Every answer by MILP is labelled numerical."
        trust = "exact" if self.proof == "exact" else "numerical, as it trusts floating point"
        return f"upper bound ({trust}): {self.reason}"

    def _lower_line(self) -> str:
        where = "" if self.step is None else f" at step {self.step}"
        scales = "the greatest ε′²" if self.scale == "each" else "ε′²"
        return f"lower bound: this sequence{where}, with {scales} {equals(self.scale_squared)}"

    def _legend(self) -> str:
        """What the labels of a class's sequence stand for."""
        if self.step is None:
            return ""
        if self.witness_labels[0] in ("residual 0", "difference 0"):
            witness = "The parameters of each witness are in .witnesses, and in the JSON."
        else:
            witness = "A witness is the Bellman residual of the function named." * bool(self.kind)
        policy = {"greedy": "a greedy", "policies": "a deterministic"}.get(self.family or "")
        element = f"An element is the distribution that {policy} policy induces." if policy else ""
        return " ".join(present(element, witness))

    def __tables__(self) -> list[Section]:
        return [self._evidence().matrix()]

    def __chart__(self) -> Chart:
        return self._evidence().chart()

    def _evidence(self) -> EvidenceTable:
        labels = self.sequence_labels, self.witness_labels
        convention = Convention(self.norm, self.scale)
        return EvidenceTable(*labels, self.evidence, self.eps, self.scale_squared, convention)
