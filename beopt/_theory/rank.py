"""The Bellman rank: the greatest rank, over steps, of the matrix [𝓔(f, π_g, h)]."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from beopt._dimension.result import Bracket
from beopt._problem import linalg
from beopt._problem import table as tables
from beopt._problem.budget import Budget, Stop
from beopt._problem.display import Displayable
from beopt._problem.listed import FiniteClass
from beopt._problem.mdp import MDP
from beopt._problem.numbers import non_negative
from beopt._problem.problem import FunctionClass, check_problem
from beopt._problem.residuals import residual_sizes
from beopt._problem.table import Table
from beopt._theory.spans import Spans

_MOST_POINTS = 1_500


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


def bellman_rank(
    mdp: MDP,
    functions: FunctionClass,
    kind: str = "q",
    tolerance: Any = 1e-9,
    time_limit: float | None = None,
) -> RankResult:
    """The Bellman rank, over the whole class.

    A factorisation 𝓔(f, π_g, h) = ⟨φ(f), ψ(g)⟩ has the normaliser ζ = max‖φ‖·max‖ψ‖. The `zeta`
    returned is valid, and need not be the least.
    """
    return rank_within(
        mdp, functions, kind, float(non_negative(tolerance, "tolerance")), Budget(time_limit)
    )


def rank_within(
    mdp: MDP, functions: FunctionClass, kind: str, tolerance: float, budget: Budget
) -> RankResult:
    check_problem(mdp, functions, kind)
    horizon, states, actions = mdp.shape
    most = states * actions if kind == "q" else states
    zetas = [math.hypot(*residual_sizes(mdp, functions, h)) * (1 + 1e-12) for h in range(horizon)]
    ranks: list[tuple[int, int]] = []
    spans, too_large = Spans(mdp, functions, kind, budget), most > _MOST_POINTS
    if isinstance(functions, FiniteClass):
        most, too_large = min(most, functions.size), False
    with budget.guard():
        for h in range(0 if too_large else horizon):
            residuals, laws = spans.residuals(h), spans.laws(h)
            budget.check()
            errors = tables.inner_products(residuals, laws)
            exact = len(linalg.independent_rows(tables.entries(errors)))
            singular = np.linalg.svd(tables.approximate(errors), compute_uv=False)
            ranks.append(
                (min(exact, int((singular > tolerance).sum())) if tolerance else exact, exact)
            )
            if isinstance(functions, FiniteClass):
                zetas[h] = _normaliser(residuals, laws, errors)
    lower, exact = (max((pair[i] for pair in ranks), default=0) for i in (0, 1))
    upper = lower if len(ranks) == horizon else most
    return RankResult(
        lower=lower,
        upper=upper,
        zeta=max(zetas),
        kind=kind,
        exact_rank=exact if len(ranks) == horizon or exact == most else None,
        tolerance=tolerance,
        tolerance_decided=lower < exact,
        stop=None if lower == upper else budget.stop or Stop.SIZE_LIMIT,
        steps=tuple(rank for rank, _ in ranks),
    )


def _normaliser(residuals: Table, laws: Table, errors: Table) -> float:
    """The least ζ of four factorisations. Projecting onto the rank's dimensions raises no norm."""

    def longest(rows: np.ndarray) -> float:
        size = np.abs(rows).max(initial=0) or 1.0
        return float(np.linalg.norm(rows / size, axis=1).max() * size)

    matrix = tables.approximate(errors)
    left, singular, right = np.linalg.svd(matrix, full_matrices=False)
    balanced = longest(left * singular**0.5) * longest(right.T * singular**0.5)
    natural = longest(tables.approximate(residuals)) * longest(tables.approximate(laws))
    return min(natural, balanced, longest(matrix), longest(matrix.T)) * (1 + 1e-9)
