"""What a search through small instances found, and exactly how far it looked."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from beopt._exact.numbers import show
from beopt._exact.table import Table
from beopt._model.problem import Problem
from beopt._render.fields import as_json
from beopt._runtime.budget import Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Numeral, Section, counted, present, shortened

Instance = Table | Problem

_AS_ARRAYS = {"json": False}  # for a field that `__json_fields__` writes
_WHY_STOPPED = {
    Stop.TIME_LIMIT: "the time limit was reached",
    Stop.INTERRUPTED: "it was interrupted",
    Stop.SIZE_LIMIT: "max_instances was reached",
    Stop.SOLVER_FAILURE: "the function raised on every instance, or a worker died",
}


class Undecided(NamedTuple):
    """An instance on which the user's function gave no answer, with the error that it raised."""

    instance: Instance
    error: str


@dataclass(frozen=True, kw_only=True)
class _Searched(Displayable):
    exhausted: bool
    checked: int
    exhausted_sizes: tuple[tuple[int, ...], ...] = field(repr=False)
    axes: tuple[str, ...] = field(repr=False)
    undecided: tuple[Undecided, ...] = field(repr=False, metadata=_AS_ARRAYS)
    undecided_count: int
    space: str = field(repr=False)
    seed: int = field(repr=False)
    stop: Stop | None

    def _extent(self) -> list[str]:
        sizes = ", ".join("×".join(map(str, size)) for size in self.exhausted_sizes) or "none"
        return present(
            f"space: {self.space}",
            f"{counted(self.checked, 'instance')} tried, with seed {self.seed}",
            f"sizes exhausted ({' × '.join(self.axes)}): {sizes}",
            f"stopped: {_WHY_STOPPED[self.stop]}" if self.stop else "",
        )

    def _undecided_sections(self) -> list[Section]:
        if not self.undecided:
            return []
        instance, error = self.undecided[0]
        title = f"No answer on {counted(self.undecided_count, 'instance')}"
        return [_shown(instance, title, f"the smallest gave {error}")]

    def __json_fields__(self) -> dict[str, Any]:
        """An instance is written as a table's rows, or as the arrays of a problem."""
        undecided = [{"instance": _arrays(x), "error": error} for x, error in self.undecided]
        return {"undecided": undecided}


@dataclass(frozen=True)
class Refutation(_Searched):
    """What `refute` found.

    `counterexample` is a `Table`, a `Problem` or None, and `beopt.save` writes it as a model.
    `smallest` is true only if the claim was seen to hold on every instance with fewer cells.
    `exhausted` is true if it was seen to hold on the whole space, and `exhausted_sizes` lists the
    sizes on which it was, as lengths along `axes`. `checked` counts the instances tried.
    `undecided` holds the smallest few of the `undecided_count` instances that gave no answer, and
    no size that has one is exhausted. `stop` says why the search was cut short, if it was.
    """

    counterexample: Instance | None = field(metadata=_AS_ARRAYS)
    smallest: bool

    def __json_fields__(self) -> dict[str, Any]:
        return {"counterexample": _arrays(self.counterexample), **super().__json_fields__()}

    def __sections__(self) -> list[Section]:
        if self.counterexample is None:
            where = "in this space" if self.exhausted else "found; the space was not exhausted"
            lines = [*self._extent(), "this says nothing of instances that were not tried"]
            return [Section(f"No counterexample {where}", lines), *self._undecided_sections()]
        size = "no instance with fewer cells is one" if self.smallest else "not proven smallest"
        return [
            _shown(self.counterexample, f"A counterexample: {size}"),
            Section("The search", self._extent()),
            *self._undecided_sections(),
        ]


@dataclass(frozen=True)
class Maximum(_Searched):
    """What `maximise` found.

    `value` is the quantity at `instance`, and both are None if it applied to no instance. If
    `exhausted`, it is the maximum over the space, and otherwise a lower bound on that. The other
    fields are those of `Refutation`.
    """

    instance: Instance | None = field(metadata=_AS_ARRAYS)
    value: Any

    def __json_fields__(self) -> dict[str, Any]:
        return {"instance": _arrays(self.instance), **super().__json_fields__()}

    def __sections__(self) -> list[Section]:
        if self.instance is None:
            answer = Section("No instance that was tried has a value")
        else:
            bound = "is" if self.exhausted else "is at least"
            answer = _shown(self.instance, f"The maximum over the space {bound} {show(self.value)}")
        return [answer, Section("The search", self._extent()), *self._undecided_sections()]


def _arrays(instance: Instance | None) -> Any:
    if not isinstance(instance, Problem):
        return instance and as_json(instance.tolist())
    mdp = instance.mdp
    parts = {"start": mdp.start, "transitions": mdp.transitions, "rewards": mdp.rewards}
    return as_json({**parts, "q": _members(instance)})


def _members(problem: Problem) -> Any:
    return problem.functions.q  # type: ignore[attr-defined]  # a space holds finite classes


def _shown(instance: Instance, title: str, *lines: str) -> Section:
    if isinstance(instance, Table):
        rows = [[Numeral(show(entry)) for entry in row] for row in instance.tolist()]
        return Section(title, lines, [f"μ{j}" for j in range(instance.shape[1])], shortened(rows))
    mdp, q = instance.mdp, _members(instance)
    header = ["step", "state", "action", "next state", "reward", *(f"f{i}" for i in range(len(q)))]
    pairs = [
        [
            *map(str, (h, s, a)),
            _law(mdp.transitions[h, s, a]) if h + 1 < mdp.shape[0] else "-",
            *(Numeral(show(value)) for value in (mdp.rewards.item(h, s, a), *q[:, h, s, a])),
        ]
        for h, s, a in np.ndindex(mdp.shape)
    ]
    return Section(title, [*lines, f"start: {_law(mdp.start)}"], header, shortened(pairs))


def _law(weights: Any) -> str:
    return f"({', '.join(map(show, weights))})"
