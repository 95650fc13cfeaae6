"""The stages behind the dimensions of tabular and linear classes."""

from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from beopt._exact import linalg
from beopt._exact.arrays import Exact
from beopt._exact.numbers import sqrt_above
from beopt._measures.dimension import boxes
from beopt._measures.dimension.determinant import determinant_bound, universal_bound
from beopt._model.classes.continuous import ContinuousClass, LinearClass, TabularClass
from beopt._model.laws import GreedyLaws
from beopt._model.mdp import MDP, dense_law, dynamics_of, expectation
from beopt._model.residuals import residual_range
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.convex.stage import ConvexQuestion, ConvexStage, normalised_question
from beopt._sequences.convex.witnesses import (
    BoxResiduals,
    Differences,
    LinearResiduals,
    Witnesses,
    exact_design,
    with_zero_offset,
)
from beopt._sequences.stage import GaveUp, Stage

_MOST_LAWS = 256
_MOST_CELLS = 500_000


def eluder_stages(functions: ContinuousClass, eps: Fraction, method: str) -> list[Stage]:
    horizon, states, actions = functions.shape
    if isinstance(functions, TabularClass):
        return [
            boxes.SpikeStage(
                partial(boxes.difference_spikes, functions, h, eps), eps, functions.shape
            )
            for h in range(horizon)
        ]
    assert isinstance(functions, LinearClass)
    stages: dict[Any, Stage] = {}
    keys = [(functions.radius[h], 0 if functions._shared else h) for h in range(horizon)]
    for h, key in enumerate(keys):  # equal steps share one stage
        build = partial(_eluder_question, functions, h, eps)
        stages.setdefault(key, ConvexStage(build, eps, method, states * actions))
    return [stages[key] for key in keys]


def _eluder_question(
    functions: LinearClass, h: int, eps: Fraction, budget: Budget
) -> ConvexQuestion:
    design = functions._design(h)
    usable = np.flatnonzero(2 * functions._exact_range(h)[1] > eps)
    kept = usable[_distinct_up_to_sign(design[usable])]
    widening = 1 if functions.norm == 2 else design.shape[1]
    length_squared = (design * design).sum(axis=1).max()
    zeta = 2 * functions.radius[h] * sqrt_above(widening * length_squared)
    witnesses = Differences(functions, h)
    return normalised_question(
        witnesses,
        witnesses.lift(with_zero_offset(design[kept])),
        eps,
        [divmod(pair, functions.shape[2]) for pair in kept.tolist()],
        determinant_bound(len(linalg.independent_rows(design[kept])), zeta, eps),
    )


def bellman_stages(
    mdp: MDP, functions: ContinuousClass, eps: Fraction, family: str, method: str
) -> list[Stage]:
    horizon, states, actions = mdp.shape
    greedy = GreedyLaws(mdp, functions, _MOST_LAWS) if family == "greedy" else None
    stages: list[Stage] = []
    for h in range(horizon):
        build = partial(_bellman_question, mdp, functions, h, eps, greedy)
        if greedy:
            bound = universal_bound(mdp, functions, h, eps, "q")
            stages.append(ConvexStage(build, eps, method, bound, "determinant"))
        elif isinstance(functions, TabularClass) and boxes.holds_its_targets(mdp, functions, h):
            spikes = partial(boxes.residual_spikes, mdp, functions, h, eps)
            stages.append(boxes.SpikeStage(spikes, eps, mdp.shape))
        else:
            stages.append(ConvexStage(build, eps, method, states * actions))
    return stages


def _bellman_question(
    mdp: MDP,
    functions: ContinuousClass,
    h: int,
    eps: Fraction,
    greedy: GreedyLaws | None,
    budget: Budget,
) -> ConvexQuestion:
    horizon, states, actions = mdp.shape
    step, pairs = dynamics_of(mdp)[h], states * actions
    if pairs * (functions._width(h) + states) > _MOST_CELLS:
        raise GaveUp(Stop.SIZE_LIMIT)
    least, most = residual_range(mdp, functions, h)
    names: list[Any] = [divmod(pair, actions) for pair in range(pairs)]
    laws, complete = [{pair: Fraction(1)} for pair in range(pairs)], True
    if greedy:
        found = greedy.at(h, "q", budget)
        laws, names, complete = found.laws, found.paths, found.complete
    usable = [
        j
        for j, law in enumerate(laws)
        if max(-expectation(law, least), expectation(law, most)) > eps
    ]
    support = sorted({pair for j in usable for pair in laws[j]}) if complete else list(range(pairs))
    successors = []
    if h + 1 < horizon:
        successors = sorted({outcome[0] for pair in support for outcome in step.rows[pair]})
    witnesses: Witnesses
    if successors and isinstance(functions, LinearClass):
        witnesses = LinearResiduals(functions, h, successors)
    else:
        witnesses = BoxResiduals(functions, h, successors)
    points = np.column_stack(
        [exact_design(functions, h), -step.matrix()[:, successors], -step.mean_reward]
    )
    means = points[usable if not greedy else []]
    if greedy and usable:
        means = linalg.product(np.stack([dense_law(laws[j], pairs) for j in usable]), points)
    budget.check()
    lifted = witnesses.lift(means)
    kept = _distinct_up_to_sign(lifted)
    rank = len(linalg.independent_rows(lifted[kept] if complete else points))
    sizes = np.maximum(-least, most)[support]
    bound = determinant_bound(rank, sqrt_above(Fraction(sizes.dot(sizes))), eps)
    distributions = [names[usable[j]] for j in kept]
    return normalised_question(witnesses, lifted[kept], eps, distributions, bound, complete)


def _distinct_up_to_sign(rows: Exact) -> list[int]:
    first: dict[tuple[Fraction, ...], int] = {}
    for position, row in enumerate(rows):
        leading = next(filter(None, row), 0)
        first.setdefault(tuple(-row if leading < 0 else row), position)
    return list(first.values())
