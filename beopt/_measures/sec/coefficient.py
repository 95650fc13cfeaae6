"""The sequential extrapolation coefficient (SEC) of a listed class."""

import decimal
import math
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import NotOffered
from beopt._exact import limits
from beopt._exact import table as tables
from beopt._exact.arrays import Indices
from beopt._exact.numbers import ONE, ZERO
from beopt._exact.pacing import paced
from beopt._exact.table import Table
from beopt._measures.ratios import RationalBracket, stated
from beopt._measures.sec.gains import Gains
from beopt._measures.sec.search import search
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.dynamics import Law
from beopt._model.families import Family, checked_family, family_laws, family_name, law_label
from beopt._model.laws import Laws
from beopt._model.mdp import MDP, dense_law, expectation
from beopt._model.measures import OPTIONS
from beopt._model.problem import check_problem
from beopt._model.residuals import residual_sizes, residual_table
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Numeral, Section, counted, shortened, with_decimal

_MOST_LAWS = 2_000
_MOST_CELLS = 1_500_000  # of the tables of all steps, in fractions
_MOST_ENTRIES = 4_000_000  # of the arrays of one round, and of the states of all rounds
_WIDENING = 8


@dataclass(frozen=True)
class SecResult(RationalBracket, Displayable):
    """A proven bracket on SEC(`rounds`), with the sequence that attains its lower end.

    At step `step`, round t has the law `sequence[t]` and the residual `witnesses[t]`, named as in a
    dimension. `terms[t]` is its term of the sum, and the terms add up to `lower`.
    """

    lower: Fraction
    upper: Fraction
    stop: Stop | None
    rounds: int
    family: str
    kind: str
    step: int | None = None
    sequence: tuple[Any, ...] = field(default=(), repr=False)
    witnesses: tuple[Any, ...] = field(default=(), repr=False)
    sequence_labels: tuple[str, ...] = field(default=(), repr=False)
    witness_labels: tuple[str, ...] = field(default=(), repr=False)
    terms: tuple[Fraction, ...] = field(default=(), repr=False)
    proof: str = "exact"

    def __sections__(self) -> list[Section]:
        variant = f"{self.family}, {self.kind.upper()}-type, {counted(self.rounds, 'round')}"
        title = f"sequential extrapolation coefficient ({variant}): {stated(self)}"
        rounds = zip(self.sequence_labels, self.witness_labels, self.terms)
        rows = [
            (str(t), law, witness, Numeral(with_decimal(term)))
            for t, (law, witness, term) in enumerate(rounds, start=1)
        ]
        lines = [f"the best sequence found is at step {self.step}"] if rows else []
        return [Section(title, lines, ("round", "law", "residual", "term"), shortened(rows))]


def sec(
    mdp: MDP,
    functions: FunctionClass,
    rounds: int,
    family: Any = "greedy",
    *,
    kind: str = "q",
    time_limit: float | None = None,
) -> SecResult:
    """The greatest value, over steps, residuals g_1..g_T and laws μ_1..μ_T, of

        Σ_t (E_{μ_t} g_t)² / max(1, Σ_{i<t} E_{μ_i}[g_t²]).

    T is `rounds`, and both residuals and laws may repeat. `functions` is a finite or product class.
    `family` and `kind` are those of `be_dimension`. The 1 in the denominator is absolute, so the
    value is meant for residuals of size at most 1.

    >>> import beopt
    >>> one_residual = beopt.MDP([[[1]]], [[0]], horizon=1), beopt.FiniteClass([[[[1]]]])
    >>> print(sec(*one_residual, rounds=4).value)  # 1 + 1 + 1/2 + 1/3
    17/6
    """
    return sec_within(mdp, functions, rounds, family, kind, Budget(time_limit))


def sec_within(
    mdp: MDP,
    functions: FunctionClass,
    rounds: int,
    family: Any,
    kind: str,
    budget: Budget,
    widest: float = math.inf,
) -> SecResult:
    """`sec`, within a budget that other work shares, keeping at most `widest` states a round."""
    check_problem(mdp, functions, kind)
    if not isinstance(inner := structure(functions), Listed):
        raise NotOffered(
            "the sequential extrapolation coefficient is offered for finite and product classes, "
            f"and not for a {functions.kind} class"
        )
    rounds = OPTIONS["rounds"].check(rounds, "rounds")
    solver = _Solver(mdp, inner, rounds, checked_family(family, mdp), kind)
    with budget.guard():
        solver.run(widest, budget)
    return solver.result(budget.stop or Stop.SIZE_LIMIT)


class _Step(NamedTuple):
    """The residuals of some links of a step, and its laws. `whole` says that none is left out."""

    links: Indices
    residuals: Table
    laws: Laws
    gains: Gains
    whole: bool


class _Round(NamedTuple):
    link: int
    law: Any
    term: Fraction


class _Solver:
    """A bracket on the maximum over steps, which is true whenever `run` is stopped."""

    def __init__(self, mdp: MDP, inner: Listed, rounds: int, family: Family, kind: str) -> None:
        self._mdp, self._class, self._rounds = mdp, inner, rounds
        self._family, self._kind = family, kind
        self._laws = family_laws(mdp, inner, family, _MOST_LAWS)
        sizes = (residual_sizes(mdp, inner, h).max() for h in range(mdp.shape[0]))
        self._uppers = [rounds * _rounded_up(Fraction(size) ** 2) for size in sizes]
        self._lower, self._best_step, self._best = ZERO, 0, list[_Round]()

    def run(self, widest: float, budget: Budget) -> None:
        """A greedy pass at each step, and then ever wider ones where the maximum may still be."""
        steps: dict[int, _Step] = {}
        for h in range(self._mdp.shape[0]):
            if self._uppers[h] > self._lower:
                steps[h] = step = self._build(h, budget)
                if step.whole:
                    self._uppers[h] = step.gains.exact_ceiling(self._rounds)
                if not self._pass(h, step, 1, budget):
                    del steps[h]
        width = 1
        while steps and (width := width * _WIDENING) <= widest:
            for h in sorted(steps, key=self._uppers.__getitem__, reverse=True):
                if not self._pass(h, steps[h], width, budget):
                    del steps[h]

    def _pass(self, h: int, step: _Step, width: int, budget: Budget) -> bool:
        """Search one step, and say whether a wider search may do more."""
        gains = step.gains
        if min(self._uppers[h], gains.unit * self._rounds) <= self._lower:
            return False
        room = max(1, _MOST_ENTRIES // max(4 * max(gains.rewards.shape), self._rounds))
        found = search(gains, self._rounds, min(width, room), self._lower, budget)
        if found.value > self._lower:
            best = self._evidence(step, found.laws)
            assert sum(entry.term for entry in best) == found.value
            self._lower, self._best_step, self._best = found.value, h, best
        if step.whole:
            bound = self._lower if found.missed <= self._lower else _rounded_up(found.missed)
            self._uppers[h] = min(self._uppers[h], bound)
        return found.missed > self._lower and width < room

    def _build(self, h: int, budget: Budget) -> _Step:
        horizon, states, actions = self._mdp.shape
        points = states * actions if self._kind == "q" else states
        every, total = self._laws.at(h, self._kind, budget), len(self._class.links(h)[0])
        cells = _MOST_CELLS // horizon
        most_laws = max(1, min(limits.ENTRIES // points, max(math.isqrt(cells), cells // total)))
        laws = Laws(every.laws[:most_laws], every.names[:most_laws], every.complete)
        rows = max(1, min(total, cells // len(laws.laws), 4 * _MOST_CELLS // points))
        links = np.arange(rows) * total // rows
        residuals = residual_table(self._mdp, self._class, h, self._kind, budget, links)
        dense = tables.from_fractions(np.stack([dense_law(x, points) for x in paced(laws.laws)]))
        squares = tables.from_fractions(np.stack([x * x for x in paced(tables.entries(residuals))]))
        gains = Gains(*(tables.inner_products(side, dense) for side in (residuals, squares)))
        complete = every.complete and len(every.laws) <= most_laws and rows == total
        return _Step(links, residuals, laws, gains, complete)

    def _evidence(self, step: _Step, sequence: list[int]) -> list[_Round]:
        """Each round's term, recomputed from the definition."""
        counts, earlier, rounds = Counter[int](), Law(), []
        for position in paced(sequence):
            row = step.gains.residuals[step.gains.exact(counts, position)[1]]
            column = step.gains.laws[position]
            residual = tables.entries(tables.select(step.residuals, row))
            law = step.laws.laws[column]
            term = expectation(law, residual) ** 2 / max(ONE, expectation(earlier, residual**2))
            rounds.append(_Round(int(step.links[row]), step.laws.names[column], term))
            counts[position] += 1
            earlier |= {point: earlier.get(point, ZERO) + mass for point, mass in law.items()}
        return rounds

    def result(self, cause: Stop) -> SecResult:
        upper, h = max(self._lower, *self._uppers), self._best_step
        witnesses = [self._witness(h, entry.link) for entry in self._best]
        first_use: dict[Any, int] = {}  # a law with no short name is called after that round
        labels = []
        for t, entry in enumerate(self._best):
            position = first_use.setdefault(entry.law, t)
            arguments = self._mdp, self._class, self._family, self._kind, h, entry.law, position
            labels.append(law_label(*arguments))
        return SecResult(
            lower=self._lower,
            upper=upper,
            stop=None if self._lower == upper else cause,
            rounds=self._rounds,
            family=family_name(self._family),
            kind=self._kind,
            step=h if self._best else None,
            sequence=tuple(entry.law for entry in self._best),
            witnesses=tuple(name for name, _ in witnesses),
            sequence_labels=tuple(labels),
            witness_labels=tuple(label for _, label in witnesses),
            terms=tuple(entry.term for entry in self._best),
        )

    def _witness(self, h: int, link: int) -> tuple[Any, str]:
        """The name and the label of a link's residual."""
        inner = self._class
        here, following = (int(side[link]) for side in inner.links(h))
        if not inner.free_steps:
            return here, inner.label(h, here)
        if h + 1 == inner.shape[0]:
            return (here, None), inner.label(h, here)
        return (here, following), f"{inner.label(h, here)} − T {inner.label(h + 1, following)}"


def _rounded_up(bound: Fraction) -> Fraction:
    """A bound from floats, as a fraction that is short enough to print."""
    return Fraction(decimal.Context(12, decimal.ROUND_UP).divide(*bound.as_integer_ratio()))
