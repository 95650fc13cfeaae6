"""A question about a dimension: its stages, and the words that its answer uses."""

from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

from beopt._errors import InputError
from beopt._exact.reading import Reading
from beopt._exact.table import Table, table_reading
from beopt._measures.dimension import differences, listed
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.families import POINT_FAMILIES, Family, law_label
from beopt._model.mdp import MDP, mdp_reading, pair_label
from beopt._sequences.counting import Side
from beopt._sequences.sequence import STANDARD, Convention
from beopt._sequences.stage import Stage
from beopt._sequences.table_stage import TableSource, TableStage

StepStage = tuple[int, Stage]  # a stage, and the step that it is about


@dataclass(frozen=True)
class Question:
    """`name` is "de", "eluder" or "be". `subject` is a table or a class."""

    name: str
    subject: Table | FunctionClass
    mdp: MDP | None = None
    family: Family | None = None
    kind: str | None = None
    convention: Convention = STANDARD
    base: int | str | None = None

    @property
    def reading(self) -> Reading | None:
        """How the table or the MDP was read, if it came from a table file or a transition list."""
        if isinstance(self.subject, Table):
            return table_reading(self.subject)
        return mdp_reading(self.mdp) if self.mdp else None

    @property
    def listed(self) -> Listed | None:
        """The structure of the subject, if that is a listed class."""
        inner = None if isinstance(self.subject, Table) else structure(self.subject)
        return inner if isinstance(inner, Listed) else None

    def sources(self, eps: Fraction) -> list[TableSource] | None:
        """The tables whose greatest dimension is the answer, or None for a continuous class."""
        subject, convention = self.subject, self.convention
        if isinstance(subject, Table):
            if self.name == "de":
                return [differences.table_source(subject, convention)]
            values = differences.Values(lambda: subject, subject.shape)
            return differences.difference_sources(values, self.base, convention)
        if not (functions := self.listed):
            return None
        if self.name == "be":
            assert self.mdp and self.family and self.kind
            return listed.bellman_sources(
                self.mdp, functions, eps, self.family, self.kind, convention
            )
        horizon, states, actions = functions.shape
        sources = []
        for h, layers in enumerate(functions.layers):
            table, shape = partial(functions.table, h), (len(layers), states * actions)
            values = differences.Values(table, shape, lambda x: divmod(x, actions), h, horizon)
            sources += differences.difference_sources(values, self.base, convention)
        return sources

    def stages(self, eps: Fraction, method: str, threads: int) -> list[StepStage]:
        """The stages whose greatest dimension is the answer. Equal steps may share one."""
        sources = self.sources(eps)
        if sources is None:
            return list(enumerate(self._continuous_stages(eps, method, threads)))
        if method == "cvxpy":
            raise InputError('method: "cvxpy" is for continuous classes; use "search" or "milp"')
        stage = partial(
            TableStage, eps=eps, method=method, threads=threads, convention=self.convention
        )
        return [(s.step, stage(s, sides=partial(self.sides, s.step))) for s in sources]

    def _continuous_stages(self, eps: Fraction, method: str, threads: int) -> list[Stage]:
        # Their solvers are slow to import.
        from beopt._measures.dimension import continuous, continuous_conventions

        assert not isinstance(self.subject, Table)
        if self.base is not None:
            raise InputError(
                f"base is offered for tables and listed classes; this one is {self.subject.kind}"
            )
        search = method, threads, self.convention.scale == "fixed"
        if self.name == "eluder":
            stages = continuous.eluder_stages(self.subject, eps, *search)
        else:
            assert self.mdp and self.family
            stages = continuous.bellman_stages(self.mdp, self.subject, eps, self.family, *search)
        mdp = self.mdp if self.name == "be" else None
        continuous_conventions.require_direct(self.convention, stages, self.subject, mdp)
        return stages

    def sides(self, h: int) -> tuple[Side, Side]:
        """How a reason speaks of the witnesses and of the elements of step h."""
        witness = partial(self.witness_label, h)
        element = partial(self.element_label, h)
        if self.name == "de":
            idle, alike = "no entry above ε", "are identical"
            return Side("rows", idle, alike, witness), Side("columns", idle, alike, element)
        if self.name == "eluder":
            return (
                Side("differences", "no value above ε", "are identical", witness),
                Side("points", "no difference above ε", "have identical differences", element),
            )
        points = self.family in POINT_FAMILIES
        residual = "residual" if points else "mean residual"
        idle, alike = f"no {residual} above ε", f"have identical {residual}s"
        rows = "pairs of layers" if self.listed and self.listed.free_steps else "functions"
        columns = (
            ("pairs" if self.kind == "q" else "states") if points else "distinct distributions"
        )
        return Side(rows, idle, alike, witness), Side(columns, idle, alike, element)

    def element_label(self, h: int, element: Any, position: int) -> str:
        """What output calls an element of step h. `position` serves for one with no short name."""
        subject = self.subject
        if isinstance(subject, Table):
            labels = subject.column_labels
            return labels[element] if labels else f"column {element}"
        if self.family is None:
            return pair_label(self.mdp, *element)
        return law_label(self.mdp, subject, self.family, self.kind, h, element, position)

    def witness_label(self, h: int, witness: Any, position: int) -> str:
        """What output calls a witness of step h."""
        if isinstance(self.subject, Table):
            labels, rows = self.subject.row_labels, [witness] if self.name == "de" else witness
            return " − ".join([labels[row] if labels else f"row {row}" for row in rows])
        if not (functions := self.listed):
            return f"{'difference' if self.name == 'eluder' else 'residual'} {position}"
        if self.name == "eluder":
            return " − ".join(functions.label(h, layer) for layer in witness)
        if not functions.free_steps:
            return functions.label(h, witness)
        here, following = witness
        backup = "" if following is None else f" − T {functions.label(h + 1, following)}"
        return functions.label(h, here) + backup
