"""Every bound, on one instance."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from beopt._errors import InputError, choice
from beopt._exact.intake import listed
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass
from beopt._runtime.budget import Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, interval, present, rounded
from beopt._theory import rates as paper
from beopt._theory.bounds import BOUNDS
from beopt._theory.checks import Check, Verdict, full_claim, full_note
from beopt._theory.evidence import Evidence
from beopt._theory.normalisation import normalisation_note
from beopt._theory.rates import Rate


@dataclass(frozen=True)
class Verification(Displayable, Sequence[Check]):
    """A sequence of checks, which can also be indexed by name.

    `rates` has the paper's rates beside the runs. `normalisation` says how the problem is outside
    the range that they assume, and is empty if it is not. `stop` is set if Ctrl-C or a time limit
    left a check undecided.
    """

    checks: tuple[Check, ...]
    rates: tuple[Rate, ...] = ()
    normalisation: str = ""
    stop: Stop | None = None

    def __len__(self) -> int:
        return len(self.checks)

    def __getitem__(self, key: Any) -> Any:
        return (
            {check.name: check for check in self.checks}[key]
            if isinstance(key, str)
            else self.checks[key]
        )

    @property
    def violated(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.verdict is Verdict.VIOLATED)

    @property
    def undecided(self) -> tuple[Check, ...]:
        return tuple(check for check in self.checks if check.verdict is Verdict.UNDECIDED)

    def __sections__(self) -> list[Section]:
        """The verdicts come first. A report shows the other sections only on request."""
        verdicts = [
            (c.name, c.verdict, interval(c.left), interval(c.right), rounded(c.slack), full_note(c))
            for c in self
        ]
        counts = f"{len(self.violated)} violated, {len(self.undecided)} undecided, of {len(self)}"
        header = "check", "verdict", "left", "right", "slack", "note"
        found = [Section(f"Checks: {counts}", (), header, verdicts, "checks")]
        if claims := [
            f"{c.name}: {full_claim(c)}" for c in self if not c.statement.startswith(c.name)
        ]:
            found.append(Section("Statements", claims))
        if self.rates:
            found.append(self._rates_section())
        return found

    def _rates_section(self) -> Section:
        rows = [
            (r.name, r.formula, str(r.d), *map(rounded, (r.rate, r.measured, r.ratio)), r.note)
            for r in self.rates
        ]
        header = "quantity", "rate", "d", "its value", "measured", "ratio", "note"
        title = "The paper's rates, with constant 1 (a comparison, not a check)"
        return Section(title, present(self.normalisation), header, rows)


def verify_bounds(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    *,
    kind: str = "q",
    episodes: int = 100,
    beta: Any = None,
    delta: Any = 0.01,
    seed: int | None = 0,
    rates: bool = True,
    only: str | Iterable[str] | None = None,
    time_limit: float | None = 15,
    threads: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> Verification:
    """Check each bound of docs/constants.md, with a GOLF run of `episodes` and an OLIVE run.

    `time_limit` applies to each dimension and each run that the checks need. `beta`, `delta` and
    `seed` go to the learners. With `rates`, the result also has the paper's rates beside the runs.
    `only` names the checks to make. Nothing else is then computed, the rates included.

    >>> import beopt
    >>> problem = beopt.catalogue.get("separation-realizable")
    >>> checks = verify_bounds(problem.mdp, problem.functions, "1/4", episodes=5, rates=False)
    >>> print(checks["be-vs-rank"].verdict, len(checks.violated))
    holds 0
    """
    names = checked_names(only)
    evidence = Evidence(
        mdp, functions, eps, kind, episodes, beta, delta, seed, time_limit, threads, progress
    )
    return verification(evidence, rates and only is None, names)


def checked_names(only: Any, where: str = "only") -> list[str]:
    """The names of the checks that were asked for, or of them all."""
    if only is None:
        return list(BOUNDS)
    given = [only] if isinstance(only, str) else listed(only, where, "a list of names of checks")
    if not given:
        raise InputError(f"{where} is empty")
    return list(dict.fromkeys(choice(name, where, BOUNDS) for name in given))


def verification(
    evidence: Evidence, with_rates: bool, names: Sequence[str] = tuple(BOUNDS)
) -> Verification:
    if "pigeonhole" in names:  # it needs every step, and the others can share that search
        evidence.dimension("greedy", evidence.eps, by_step=True)
    checks = tuple(BOUNDS[name](evidence) for name in names)
    note = normalisation_note(evidence.mdp, evidence.functions)
    return Verification(
        checks, paper.rates(evidence) if with_rates else (), note, evidence.stop(checks)
    )
