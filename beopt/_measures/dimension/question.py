"""A question about a dimension: its stages, and the names that its answer uses."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from beopt._exact.reading import Reading
from beopt._exact.table import Table
from beopt._measures.dimension import listed
from beopt._measures.dimension.result import DimensionResult
from beopt._model.classes.continuous import ContinuousClass
from beopt._model.classes.finite import FiniteClass, ListedClass, ProductClass
from beopt._model.mdp import MDP, pair_label, state_label
from beopt._model.problem import FunctionClass
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.stage import Stage
from beopt._sequences.table_stage import TableSource, TableStage


@dataclass(frozen=True)
class Question:
    """`name` is "de", "eluder" or "be". `subject` is a table or a class."""

    name: str
    subject: Table | FunctionClass
    mdp: MDP | None = None
    family: str | None = None
    kind: str | None = None

    @property
    def reading(self) -> Reading | None:
        """How the table or the MDP was read, if it came from a table file or a transition list."""
        source = self.subject if isinstance(self.subject, Table) else self.mdp
        return None if source is None else source._reading

    def sources(self, eps: Fraction) -> list[TableSource] | None:
        """One table for each step, or None for a continuous class."""
        subject = self.subject
        if isinstance(subject, Table):
            if self.name == "de":
                return [listed.table_source(subject)]
            return [listed.difference_source(lambda: subject, subject.shape, int)]
        if not isinstance(subject, ListedClass):
            return None
        if self.name == "eluder":
            return listed.eluder_sources(subject)
        assert self.mdp and self.family and self.kind
        return listed.bellman_sources(self.mdp, subject, eps, self.family, self.kind)

    def stages(self, eps: Fraction, method: str, threads: int) -> list[Stage]:
        if sources := self.sources(eps):
            return [TableStage(source, eps, method, threads) for source in sources]
        from beopt._measures.dimension import continuous as questions

        assert isinstance(self.subject, ContinuousClass)
        if self.name == "eluder":
            return questions.eluder_stages(self.subject, eps, method)
        assert self.mdp and self.family
        return questions.bellman_stages(self.mdp, self.subject, eps, self.family, method)

    def answer(
        self,
        stages: Sequence[tuple[int, Stage]],
        method: str,
        budget: Budget,
        steps: tuple[DimensionResult, ...] = (),
    ) -> DimensionResult:
        """The bracket on the maximum over `stages`, which come with their steps."""
        h, leader = max(stages, key=lambda entry: len(entry[1].best))
        chain = leader.best
        loosest = max((stage for _, stage in stages), key=lambda s: (s.upper, s.exact_upper))
        upper, source = loosest.upper, loosest.source
        exact = max(stage.exact_upper for _, stage in stages) <= upper
        stop = None if len(chain) == upper else (loosest.stuck or budget.stop)
        return DimensionResult(
            lower=len(chain),
            upper=upper,
            proof="exact" if exact and method != "milp" else "numerical",
            upper_source=source,
            stop=Stop.INTERRUPTED if stop and budget.interrupted else stop,
            question=self.name,
            eps=leader.eps,
            family=self.family,
            kind=self.kind,
            method=method,
            step=None if isinstance(self.subject, Table) else h,
            scale_squared=chain.scale_squared,
            sequence=chain.distributions,
            witnesses=chain.witnesses,
            sequence_labels=tuple(
                self._distribution_label(i, d) for i, d in enumerate(chain.distributions)
            ),
            witness_labels=tuple(
                self._witness_label(h, i, w) for i, w in enumerate(chain.witnesses)
            ),
            evidence=chain.values,
            steps=steps,
            seconds=budget.elapsed,
            _instance=(self.mdp, self.subject),
            read=self.reading,
        )

    def _distribution_label(self, position: int, distribution: Any) -> str:
        subject = self.subject
        if isinstance(subject, Table):
            labels = subject.column_labels
            return labels[distribution] if labels else f"column {distribution}"
        if self.family != "greedy":
            if self.kind == "v":
                return state_label(self.mdp, distribution)
            return pair_label(self.mdp, *distribution)
        if isinstance(subject, FiniteClass):
            return f"π[{subject._label(0, distribution)}]"
        return f"π{list(distribution)}" if isinstance(subject, ProductClass) else f"π{position}"

    def _witness_label(self, h: int, position: int, witness: Any) -> str:
        subject = self.subject
        if isinstance(subject, Table):
            rows = [witness] if self.name == "de" else witness
            labels = subject.row_labels
            return " − ".join(labels[row] if labels else f"row {row}" for row in rows)
        if not isinstance(subject, ListedClass):
            return f"g{position}"
        if self.name == "eluder":
            return " − ".join(subject._label(h, layer) for layer in witness)
        if isinstance(subject, FiniteClass):
            return subject._label(h, witness)
        here, following = witness
        return subject._label(h, here) + (
            "" if following is None else f" − T {subject._label(h + 1, following)}"
        )
