"""The stages behind the dimensions of continuous classes."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ONE, sqrt_above
from beopt._exact.pacing import chunks, paced
from beopt._measures.dimension import boxes
from beopt._measures.dimension.determinant import determinant_bound, universal_bound
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.dynamics import Law
from beopt._model.families import Family, family_laws, family_points
from beopt._model.laws import LawSource
from beopt._model.mdp import MDP, dense_law, dynamics_of, expectation, reachable_states
from beopt._model.residuals import residual_range
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.convex.question import (
    ConvexQuestion,
    distinct_up_to_sign,
    in_unit,
    unit_for,
)
from beopt._sequences.convex.stage import ConvexStage, Options
from beopt._sequences.convex.witnesses import Differences, residuals
from beopt._sequences.stage import GaveUp, Stage

_MOST_CELLS = 500_000  # of the design and the transitions, in fractions


def _parametric(functions: FunctionClass | Parametric) -> Parametric:
    inner = structure(functions)
    assert isinstance(inner, Parametric)
    return inner


def eluder_stages(
    functions: FunctionClass | Parametric,
    eps: Fraction,
    method: str,
    threads: int = 1,
    fixed_scale: bool = False,
) -> list[Stage]:
    """One stage for each step. Equal steps share theirs. The scale ε is always the best one."""
    inner, options = (
        _parametric(functions),
        Options(method, threads, fixed_scale, functions.shape[0]),
    )
    horizon, states, actions = inner.shape
    stages: dict[Any, Stage] = {}
    keys = [inner.step_key(h) for h in range(horizon)]
    for h, key in enumerate(keys):
        if inner.entry_box(h) is not None:
            spikes = partial(boxes.difference_spikes, inner, h, eps)
            stages[key] = boxes.SpikeStage(spikes, eps, inner.shape)
        elif key not in stages:
            build = partial(eluder_question, inner, h, eps)
            stages[key] = ConvexStage(build, eps, options, states * actions)
    return [stages[key] for key in keys]


def eluder_question(
    functions: Parametric, h: int, eps: Fraction, most: int, budget: Budget
) -> ConvexQuestion:
    """The differences of step h, on every pair where one can exceed ε."""
    design, (low, high) = functions.design(h), functions.exact_range(h)
    witnesses = Differences(functions.regions[h])
    usable = np.flatnonzero(high - low > eps)
    lifted = witnesses.lift(np.column_stack([design[usable], arrays.zeros(len(usable))]))
    kept = distinct_up_to_sign(lifted)
    lifted = lifted[kept]
    widening = 1 if next(witnesses.pieces(budget)).is_unit_ball else functions.width
    reach = widening * (lifted * lifted).sum(axis=1).max(initial=0) / eps**2
    bound = determinant_bound(len(linalg.independent_rows(lifted)), sqrt_above(reach), ONE)
    pairs = [divmod(pair, functions.shape[2]) for pair in usable[kept].tolist()]
    unit = unit_for(lifted, eps)
    return ConvexQuestion(witnesses, in_unit(lifted, unit), unit, pairs, bound, one_scale=True)


def bellman_stages(
    mdp: MDP,
    functions: FunctionClass | Parametric,
    eps: Fraction,
    family: Family,
    method: str,
    threads: int = 1,
    fixed_scale: bool = False,
) -> list[Stage]:
    """One stage for each step."""
    inner, options = (
        _parametric(functions),
        Options(method, threads, fixed_scale, functions.shape[0]),
    )
    laws = lru_cache(maxsize=2)(partial(family_laws, mdp, inner, family))
    stages: list[Stage] = []
    for h in range(mdp.shape[0]):
        build = partial(bellman_question, mdp, inner, h, eps, laws)
        if (pairs := family_points(mdp, family, h, "q")) is None:
            bound = universal_bound(mdp, inner, h, eps, "q")
            stages.append(ConvexStage(build, eps, options, bound, "determinant"))
        elif boxes.holds_its_targets(mdp, inner, h):
            spikes = partial(boxes.residual_spikes, mdp, inner, h, eps, pairs)
            stages.append(boxes.SpikeStage(spikes, eps, mdp.shape))
        else:
            stages.append(ConvexStage(build, eps, options, len(pairs)))
    return stages


def bellman_question(
    mdp: MDP,
    functions: Parametric,
    h: int,
    eps: Fraction,
    laws: Callable[[int], LawSource],
    most: int,
    budget: Budget,
) -> ConvexQuestion:
    """The residuals of step h, under the first `most` laws of a family."""
    horizon, states, actions = mdp.shape
    step = dynamics_of(mdp)[h]
    if states * actions * (functions.width + states) > _MOST_CELLS:
        raise GaveUp(Stop.SIZE_LIMIT)
    least, greatest = residual_range(mdp, functions, h)
    found = laws(most).at(h, "q", budget)
    usable = [
        j
        for j, law in enumerate(paced(found.laws))
        if expectation(law, greatest) > eps or -expectation(law, least) > eps
    ]
    support = sorted({pair for j in usable for pair in found.laws[j]})
    if not found.complete:
        support = [s * actions + a for s in reachable_states(mdp)[h] for a in range(actions)]
    successors = sorted({outcome[0] for p in support for outcome in step.rows[p]})
    successors = successors if h + 1 < horizon else []
    witnesses = residuals(functions, h, successors)
    rows = np.column_stack([functions.design(h), -step.matrix()[:, successors], -step.mean_reward])
    points = witnesses.lift(rows[support])
    lifted = _mixtures([found.laws[j] for j in usable], support, points)
    kept = distinct_up_to_sign(lifted)
    spanning = lifted[kept] if found.complete else points
    rank, unit = len(linalg.independent_rows(spanning)), unit_for(spanning, eps)
    sizes = np.maximum(-least, greatest)[support] / eps
    return ConvexQuestion(
        witnesses,
        in_unit(lifted[kept], unit),
        unit,
        [found.names[usable[j]] for j in kept],
        determinant_bound(rank, sqrt_above(Fraction(sizes.dot(sizes))), ONE),
        bool(support) and one_scale_suffices(mdp, functions, h, support),
        None if found.complete else in_unit(points, unit),
    )


def _mixtures(laws: list[Law], support: list[int], points: Exact) -> Exact:
    """The mean of `points` under each law. They have a row for each pair of `support`."""
    place = {pair: i for i, pair in enumerate(support)}
    if all(len(law) == 1 for law in laws):
        return points[[place[pair] for law in laws for pair in law]]
    mixed = []
    for part in chunks(len(laws), sum(points.shape)):
        dense = [dense_law({place[p]: m for p, m in law.items()}, len(place)) for law in laws[part]]
        mixed.append(linalg.product(np.stack(dense), points))
    return np.vstack(mixed)


def one_scale_suffices(mdp: MDP, functions: Parametric, h: int, pairs: Sequence[int]) -> bool:
    """Whether t·g is proven to be a residual on `pairs` whenever g is, for t in [0, 1].

    It is if some next layer f⁰ has its backup in the class, and V is linear on every segment from
    f⁰: then t·(f − Tf′) is the residual of t·f + (1 − t)·Tf⁰ and t·f′ + (1 − t)·f⁰. That holds
    for f⁰ = 0, and for any f⁰ where V fills a box. A complete class of either kind passes.
    """
    pairs, values = list(pairs), [arrays.zeros(mdp.shape[1])]
    if h + 1 < mdp.shape[0]:
        if functions.entry_box(h + 1) is not None:
            low, high = functions.exact_value_range(h + 1)
            values = [low, high, (low + high) / 2]
        elif not functions.regions[h + 1].contains(arrays.zeros(functions.width)):
            return False
    step = dynamics_of(mdp)[h]
    return any(_holds(functions, h, pairs, step.backup(v, pairs)) for v in values)


def _holds(functions: Parametric, h: int, pairs: list[int], target: Exact) -> bool:
    """Whether a layer is found that equals `target` on `pairs`."""
    if functions.entry_box(h) is not None:
        low, high = functions.exact_range(h)
        return bool((low[pairs] <= target).all() and (target <= high[pairs]).all())
    region, design = functions.regions[h], functions.design(h)[pairs]
    theta = region.centre + linalg.pseudo_inverse(design).dot(target - design.dot(region.centre))
    return bool((design.dot(theta) == target).all()) and region.contains(theta)
