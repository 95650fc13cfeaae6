"""Finitely many residuals and laws that span all those of a class.

A rank depends only on those spans. Where the steps of a class vary independently, a law on pairs is
linear in the state law and in the step's action indicators. So a basis can be carried forward from
step to step, and the policies are never listed.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import scipy.linalg

from beopt._exact import arrays, linalg
from beopt._exact import table as tables
from beopt._exact.arrays import Exact
from beopt._exact.table import Table
from beopt._measures.dimension.listed import law_table
from beopt._measures.hull import projector
from beopt._measures.tabular_rank import playable_pairs
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.laws import GreedyLaws, reachable_states
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.regions.region import Region
from beopt._model.residuals import backups, residual_table
from beopt._runtime.budget import Budget


def spanning(rows: Exact) -> Exact:
    """Independent rows with the same span. The large directions come first, for the tolerance."""
    nonzero = rows.astype(bool).any(axis=1)
    rows = rows[nonzero] if nonzero.any() else rows[:1]
    order = scipy.linalg.qr(arrays.floats(rows).T, mode="r", pivoting=True)[1]
    return _basis(rows[order])


def _basis(rows: Exact) -> Exact:
    """Independent rows, earlier ones preferred. One row of zeros stands for the zero space."""
    return rows[linalg.independent_rows(rows) or [0]]


def _grown(blocks: Iterable[Exact], most: int, budget: Budget) -> Exact:
    """A basis of the rows of all the blocks. It stops early once it has `most` rows."""
    rows: list[Exact] = []
    due = most
    for block in blocks:
        budget.check()
        rows += list(block.astype(object))
        if len(rows) >= due:
            rows = list(_basis(np.stack(rows)))
            if len(rows) >= most and any(rows[0]):
                break
            due = len(rows) + max(8, most // 2)
    return _basis(np.stack(rows))


def law_spans(mdp: MDP, functions: FunctionClass, kind: str, budget: Budget) -> Iterator[Table]:
    """For each step in turn, laws of greedy policies that span those of all greedy policies."""
    horizon, states, actions = mdp.shape
    if not structure(functions).free_steps:
        greedy = GreedyLaws(mdp, functions, 0)
        for h in range(horizon):
            yield law_table(greedy.at(h, kind, budget), states * actions if kind == "q" else states)
        return
    state_laws = mdp.start[None]
    for h, step in enumerate(dynamics_of(mdp)):
        pair_laws = spanning(np.stack(list(_pair_laws(functions, h, state_laws, budget))))
        yield tables.from_fractions(pair_laws if kind == "q" else state_laws)
        budget.check()
        state_laws = spanning(linalg.product(pair_laws, step.matrix()))


def _pair_laws(
    functions: FunctionClass, h: int, state_laws: Exact, budget: Budget
) -> Iterator[Exact]:
    """Each state law, played with each pattern of a basis of the step's greedy patterns."""
    _, states, actions = functions.shape
    support = np.flatnonzero(state_laws.astype(bool).any(axis=0))
    basis = _pattern_basis(functions, h, support.tolist(), budget)
    for indicator in basis:
        changed = support[(indicator != basis[0]).any(axis=1)]
        chosen = state_laws
        if len(changed) == 1:  # one law that visits the state gives the new direction
            chosen = state_laws[[state_laws[:, changed[0]].argmax()]]
        for law in chosen:
            pairs = arrays.zeros((states, actions))
            pairs[support] = indicator * law[support, None]
            yield pairs.ravel()


def _pattern_basis(functions: FunctionClass, h: int, states: list[int], budget: Budget) -> Exact:
    """The action indicators, (n, states, A), of greedy patterns that span all of them."""
    inner, actions = structure(functions), functions.shape[2]
    most = len(states) * (actions - 1) + 1
    if isinstance(inner, Parametric) and inner.entry_box(h):  # each state chooses alone
        most = 1 + sum(len(playable_pairs(inner, h, s, budget)) - 1 for s in states)
    indicators = (
        np.eye(actions, dtype=int)[list(pattern)].reshape(1, -1)
        for pattern, _ in inner.greedy_patterns(h, states, budget)
    )
    return _grown(indicators, most, budget).reshape(-1, len(states), actions)


def residual_spans(
    mdp: MDP, functions: FunctionClass, kind: str, budget: Budget
) -> Iterator[Table]:
    """For each step in turn, rows that span the residuals wherever a policy can go."""
    inner, reachable = structure(functions), reachable_states(mdp)
    for h in range(mdp.shape[0]):
        if not inner.free_steps:
            yield residual_table(mdp, functions, h, kind, budget)
            continue
        if isinstance(inner, Listed):
            rows = _product_residuals(inner, h, backups(mdp, functions, h, budget), kind)
        else:
            assert isinstance(inner, Parametric)
            rows = _parametric_residuals(mdp, inner, h, reachable[h + 1], budget)
        yield tables.from_fractions(spanning(np.vstack(list(rows))))


def _product_residuals(inner: Listed, h: int, targets: Exact, kind: str) -> Iterator[Exact]:
    """Every layer against the first target, and what a change of target adds."""
    _, states, actions = inner.shape
    layers = inner.layers[h].reshape(-1, states * actions)
    if kind == "q":
        yield from (layers - targets[0], layers[0] - targets)
        return
    greedy = np.arange(states) * actions + inner.policies[h]
    yield np.take_along_axis(layers - targets[0], greedy, axis=1)
    changes = spanning(targets - targets[0])
    yield from (changes[:, pairs] for pairs in np.unique(greedy, axis=0))


def _parametric_residuals(
    mdp: MDP, inner: Parametric, h: int, successors: list[int], budget: Budget
) -> Iterator[Exact]:
    """The residual of the central function, and the ways in which f_h and V_{h+1} can move."""
    horizon, states, _ = mdp.shape
    step, values = dynamics_of(mdp)[h], arrays.zeros(states)
    if h + 1 < horizon:
        values = _central_layer(inner, h + 1).reshape(states, -1).max(axis=1)
    yield _central_layer(inner, h) - step.backup(values)
    yield _layer_moves(inner, h)
    if h + 1 < horizon:
        moves = _value_moves(inner, h + 1, successors, budget)
        yield linalg.product(moves, step.matrix()[:, successors].T)


def _central_layer(inner: Parametric, h: int) -> Exact:
    return inner.layer(h, tuple(inner.regions[h].centre))


def _layer_moves(inner: Parametric, h: int) -> Exact:
    """Rows that span the differences of two layers, and are of their size."""
    region = inner.regions[h]
    widths = region.constraints.high - region.constraints.low
    if region.constraints.inequalities is None:
        return (inner.design(h) * widths).T
    return linalg.product(inner.design(h) * widths, projector(region.normalised.region)).T


def _value_moves(inner: Parametric, h: int, states: list[int], budget: Budget) -> Exact:
    """Rows that span the differences of two value functions V_h, on `states`.

    V is continuous, and affine on each cell of parameters with one greedy pattern. So the cells
    that have an interior within the region give all its moves.
    """
    if inner.entry_box(h):
        low, high = inner.exact_value_range(h)
        return np.diag((high - low)[states])
    features = inner.design(h).reshape(*inner.shape[1:], -1)[states]
    moves = _layer_moves(inner, h).reshape(-1, *inner.shape[1:])[:, states]
    everywhere = np.arange(len(states))

    def blocks() -> Iterator[Exact]:
        for actions, theta in inner.covering_patterns(h, states, budget):
            margins = features[everywhere, actions][:, None] - features
            varying = (moves[:, everywhere, actions][..., None] != moves).any(axis=0)
            if _all_positive_somewhere(margins[varying], inner.regions[h], theta):
                yield moves[:, everywhere, actions]

    return _grown(blocks(), len(states), budget)


def _all_positive_somewhere(margins: Exact, region: Region, guess: Sequence[object]) -> bool:
    """Whether margins·θ > 0 at some θ of the region. A curved region surrounds 0."""
    if (margins.dot(arrays.objects(guess)) > 0).all():
        return True
    limits, axes = region.constraints, np.eye(region.width + 1, dtype=int).astype(object)
    sides = [(axes[:-1, :-1], limits.high), (-axes[:-1, :-1], -limits.low)]
    sides += [limits.inequalities] if limits.inequalities else []
    # The region's θ are the points (t·θ, t) of a cone with t > 0.
    weak = np.vstack([np.column_stack([-matrix, ends]) for matrix, ends in sides])
    strict = np.vstack([np.column_stack([margins, arrays.zeros(len(margins))]), axes[-1]])
    return linalg.cone_point(strict, weak) is not None
