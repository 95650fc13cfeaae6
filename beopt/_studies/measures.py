"""All the measures of one problem, side by side."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from beopt._errors import NotOffered
from beopt._exact.numbers import show
from beopt._measures.compute import compute
from beopt._measures.ratios import outward
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.mdp import MDP
from beopt._model.measures import MEASURES, OPTIONS, Measure
from beopt._model.problem import Problem
from beopt._runtime.budget import Budget, Stop, thread_count
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Numeral, Section, present, with_decimal


@dataclass(frozen=True)
class Entry:
    """One line of the table. `result` is None if the measure is not offered, or after Ctrl-C."""

    title: str
    result: Any
    note: str = ""


@dataclass(frozen=True, eq=False)
class MeasureTable(Displayable, Mapping[str, Any]):
    """Maps keys such as "be-greedy", "star" and "sec" to the results that were computed.

    `left_out` gives the reason for each measure that was not. `notes` warn of likely misreadings.
    """

    name: str
    eps: Fraction
    rounds: int
    stop: Stop | None
    notes: tuple[str, ...]
    _entries: dict[str, Entry] = field(repr=False)

    def __getitem__(self, key: str) -> Any:
        if self._entries[key].result is None:
            raise KeyError(f"{key}: {self._entries[key].note}")
        return self._entries[key].result

    def __iter__(self) -> Iterator[str]:
        return (key for key, entry in self._entries.items() if entry.result is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @property
    def left_out(self) -> dict[str, str]:
        return {key: entry.note for key, entry in self._entries.items() if entry.result is None}

    @property
    def closed(self) -> bool:
        """Whether every measure that is offered for this class has its value."""
        return self.stop is None

    def __json_fields__(self) -> dict[str, Any]:
        return {"measures": {key: self[key].to_dict() for key in self}, "left_out": self.left_out}

    def __sections__(self) -> list[Section]:
        rows = [
            (entry.title, _value(entry.result), entry.note or _status(entry.result))
            for entry in self._entries.values()
        ]
        title = f"Measures of {self.name or 'the problem'}, at ε = {with_decimal(self.eps)}"
        return [Section(title, self.notes, ("measure", "value", "status"), rows, "measures")]


def _value(result: Any) -> str:
    if result is None:
        return "-"
    if isinstance(result.lower, Fraction):
        return Numeral(with_decimal(result.lower) if result.closed else "..".join(outward(result)))
    return Numeral("..".join(dict.fromkeys(map(show, (result.lower, result.upper)))))


def _status(result: Any) -> str:
    labels = present(
        f"open ({result.stop})" if result.stop else "",
        "numerical" if getattr(result, "proof", "exact") == "numerical" else "",
        "within the tolerance" if getattr(result, "tolerance_decided", False) else "",
    )
    return ", ".join(labels) or "exact"


def measures(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    *,
    rounds: int = 10,
    name: str = "",
    time_limit: float | None = 15,
    threads: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> MeasureTable:
    """The BE and eluder dimensions, the star number, the rank, coverability and the SEC.

    `eps` is the scale of the first three, and `rounds` the T of the SEC. `time_limit` applies to
    each measure. One that is not offered for this kind of class is left out, with the reason.
    `name` is the table's title.

    >>> import beopt
    >>> problem = beopt.catalogue.get("coverability-separation", k=2)
    >>> table = measures(problem.mdp, problem.functions, "1/4", rounds=3)
    >>> print(table["be-greedy"].value, table["coverability-greedy"].value)
    3 7/4
    """
    problem, whole = Problem(mdp, functions), Budget()
    given = {"eps": eps, "rounds": rounds}
    shared = {key: OPTIONS[key].check(value, key) for key, value in given.items()}
    controls = {"threads": thread_count(threads), "time_limit": time_limit}
    Budget(time_limit)
    entries = {}
    for measure in MEASURES.values():
        for variant in measure.variants:
            title = _title(measure, variant, shared["rounds"])
            key = "-".join([measure.name, *variant.values()])
            entries[key] = Entry(title, None, "interrupted")
            if whole.interrupted:
                continue
            if progress:
                progress(title)
            with whole.guard():
                try:
                    result = compute(measure, problem, **shared, **variant, **controls)
                except NotOffered:
                    entries[key] = Entry(title, None, f"not offered for a {functions.kind} class")
                    continue
                entries[key] = Entry(title, result)
                if result.stop is Stop.INTERRUPTED:
                    whole.interrupt()
    stops = [whole.stop, *(entry.result.stop for entry in entries.values() if entry.result)]
    stop = next(filter(None, stops), None)
    notes = _notes(functions, entries["be-greedy"].result)
    return MeasureTable(name, shared["eps"], shared["rounds"], stop, notes, entries)


def _title(measure: Measure, variant: Mapping[str, str], rounds: int) -> str:
    words = {"q": "Q-type", "v": "V-type", "policies": "all policies"}
    parts = [words.get(value, value) for value in variant.values()]
    parts += [f"T = {rounds}"] if "rounds" in measure.options else []
    return measure.title + (f" ({', '.join(parts)})" if parts else "")


def _notes(functions: FunctionClass, greedy: Any) -> tuple[str, ...]:
    inner, pairs = structure(functions), functions.shape[1] * functions.shape[2]
    if greedy and greedy.lower > pairs and isinstance(inner, Parametric) and inner.entry_box(0):
        return (
            f"The greedy dimension is above SA = {pairs}: that bound is about the dirac family.",
        )
    return ()
