"""The Bellman rank: the greatest rank, over steps, of the matrix [𝓔(f, π_g, h)]."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import linalg
from beopt._exact import table as tables
from beopt._exact.numbers import ZERO
from beopt._exact.table import Table
from beopt._measures.dimension.result import Bracket, stated
from beopt._measures.noise import ADAPTIVE, Noise, given_tolerance
from beopt._measures.singular import count_above
from beopt._measures.spans import law_spans, residual_spans
from beopt._measures.tabular_rank import every_entry_moves, tabular_ranks
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.mdp import MDP, reachable_states
from beopt._model.problem import FunctionClass, check_problem
from beopt._model.residuals import residual_sizes
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, present

_MOST_POINTS = 1_500
_LEAST_NORMALISER = 1e-305  # below this, floats may have underflowed


@dataclass(frozen=True)
class RankResult(Bracket, Displayable):
    """The rank, with the normaliser ζ of a factorisation that has that many dimensions.

    Singular values up to `tolerance` count as zero. If that lowered the answer,
    `tolerance_decided` is true. `exact_rank` is the rank in rationals, and `steps` has the rank
    of each step that was solved.
    """

    lower: int
    upper: int
    zeta: float
    kind: str
    exact_rank: int | None
    tolerance: float
    tolerance_decided: bool
    stop: Stop | None
    steps: tuple[int, ...] = field(repr=False)

    def __sections__(self) -> list[Section]:
        exact = "larger" if self.exact_rank is None else self.exact_rank
        decided = f"the tolerance {self.tolerance:g} decided this: in rationals it is {exact}"
        lines = present(
            f"ζ = {self.zeta:.6g}",
            "by step: " + " ".join(map(str, self.steps)),
            decided if self.tolerance_decided else "",
        )
        return [Section(f"Bellman rank ({self.kind.upper()}-type): {stated(self)}", lines)]


def bellman_rank(
    mdp: MDP,
    functions: FunctionClass,
    kind: str = "q",
    tolerance: Any = ADAPTIVE,
    time_limit: float | None = None,
) -> RankResult:
    """The greatest rank, over steps h, of the matrix of average Bellman errors 𝓔(f, π_g, h).

    f and g range over the whole class. `kind` is "q", or "v" for the V-type.
    A factorisation 𝓔(f, π_g, h) = ⟨φ(f), ψ(g)⟩ has the normaliser ζ = max‖φ‖·max‖ψ‖. The `zeta`
    returned is valid, and need not be the least.

    A `tolerance` that you give is absolute. The default adapts to the model: it is 0 for exact
    numbers, and covers the rounding of floats of any size.

    >>> import beopt
    >>> problem = beopt.catalogue.get("separation", m=5)
    >>> bellman_rank(problem.mdp, problem.functions).value
    5
    """
    return rank_within(mdp, functions, kind, given_tolerance(tolerance), Budget(time_limit))


class _StepRank(NamedTuple):
    """Bounds on the rank within the tolerance, the rank in rationals, and maybe a better ζ."""

    lower: int
    upper: int
    exact: int
    tolerance: Fraction = ZERO
    zeta: float | None = None


def rank_within(
    mdp: MDP, functions: FunctionClass, kind: str, given: Fraction | None, budget: Budget
) -> RankResult:
    """`bellman_rank`, within a budget that other work shares."""
    check_problem(mdp, functions, kind)
    horizon, states, actions = mdp.shape
    inner, noise = structure(functions), Noise(mdp, functions, given)
    zetas = [math.hypot(*residual_sizes(mdp, functions, h)) * (1 + 1e-12) for h in range(horizon)]
    most = states * actions if kind == "q" else states
    if isinstance(inner, Listed) and not inner.free_steps:
        most = min(most, inner.size)
    ranks: list[_StepRank] = []
    with budget.guard():
        found: Iterable[_StepRank] = ()
        if every_entry_moves(inner) and not noise.singular_value(most, most):
            found = (_StepRank(rank, rank, rank) for rank in tabular_ranks(mdp, inner, budget))
        elif most <= _MOST_POINTS or not inner.free_steps:
            found = _ranks_of_spans(mdp, functions, kind, noise, budget)
        for h, step in enumerate(found):
            ranks.append(step)
            zetas[h] = zetas[h] if step.zeta is None else step.zeta
            budget.check()
    if len(ranks) < horizon:  # a law vanishes where no policy goes
        reached = max(map(len, reachable_states(mdp)[len(ranks) : horizon]))
        most = min(most, reached * actions if kind == "q" else reached)
    unsolved = most if len(ranks) < horizon else 0
    lower = max((step.lower for step in ranks), default=0)
    upper = max([unsolved, *(step.upper for step in ranks)])
    exact = max((step.exact for step in ranks), default=0)
    cause = Stop.NEAR_TIE if len(ranks) == horizon else budget.stop or Stop.SIZE_LIMIT
    return RankResult(
        lower=lower,
        upper=upper,
        zeta=max(zetas),
        kind=kind,
        exact_rank=exact if exact >= unsolved else None,
        tolerance=float(max([given or ZERO, *(step.tolerance for step in ranks)])),
        tolerance_decided=lower < exact,
        stop=None if lower == upper else cause,
        steps=tuple(step.lower for step in ranks),
    )


def _ranks_of_spans(
    mdp: MDP, functions: FunctionClass, kind: str, noise: Noise, budget: Budget
) -> Iterator[_StepRank]:
    """Each step's rank, from residuals and laws that span those of the class."""
    spans = (find(mdp, functions, kind, budget) for find in (residual_spans, law_spans))
    for residuals, laws in zip(*spans):
        budget.check()
        errors = tables.inner_products(residuals, laws)
        entries, threshold = tables.entries(errors), noise.singular_value(*errors.shape)
        exact, zeta = len(linalg.independent_rows(entries)), None
        if not structure(functions).free_steps:  # only then are these all the residuals and laws
            zeta = _normaliser(residuals, laws, errors) if exact else 0.0
        yield _StepRank(*count_above(entries, exact, threshold), exact, threshold, zeta)


def _normaliser(residuals: Table, laws: Table, errors: Table) -> float:
    """The least ζ of four factorisations. Projecting onto the rank's dimensions raises no norm."""

    def longest(rows: np.ndarray) -> float:
        size = np.abs(rows).max(initial=0) or 1.0
        return float(np.linalg.norm(rows / size, axis=1).max() * size)

    matrix = tables.approximate(errors)
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    balanced = longest(left * singular**0.5) * longest(right.T * singular**0.5)
    natural = longest(tables.approximate(residuals)) * longest(tables.approximate(laws))
    least = min(natural, balanced, longest(matrix), longest(matrix.T)) * (1 + 1e-9)
    return max(least, _LEAST_NORMALISER)
