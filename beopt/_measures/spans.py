"""Finitely many residuals and laws that span all those of a class.

The steps of a product, tabular or linear class vary independently, and a law is linear in the
state law and in the step's action indicators. So spans can be carried forward without ever
listing the policies.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import scipy.linalg

from beopt._exact import arrays, linalg
from beopt._exact import table as tables
from beopt._exact.arrays import Exact
from beopt._exact.table import Table
from beopt._measures.dimension.listed import law_table
from beopt._model.classes.continuous import ContinuousClass, LinearClass, TabularClass
from beopt._model.classes.finite import FiniteClass, ListedClass
from beopt._model.laws import GreedyLaws, reachable_states
from beopt._model.legacy_patterns import greedy_patterns, linear_patterns
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.problem import FunctionClass
from beopt._model.residuals import backups, residual_table
from beopt._runtime.budget import Budget
from beopt._sequences.convex.witnesses import exact_design


def spanning(rows: Exact) -> Exact:
    """Independent rows with the same span. The large directions come first, for the tolerance."""
    rows = rows[rows.astype(bool).any(axis=1)] if rows.astype(bool).any() else rows[:1]
    order = scipy.linalg.qr(arrays.floats(rows).T, mode="r", pivoting=True)[1]
    return rows[order][linalg.independent_rows(rows[order]) or [0]]


class Spans:
    def __init__(self, mdp: MDP, functions: FunctionClass, kind: str, budget: Budget) -> None:
        self._mdp, self._functions, self._kind, self._budget = mdp, functions, kind, budget
        self._greedy = GreedyLaws(mdp, functions, 0) if isinstance(functions, FiniteClass) else None
        self._state_laws = mdp.start[None]
        self._reachable = reachable_states(mdp)

    def laws(self, h: int) -> Table:
        """To be called for h = 0, 1, 2, … in turn."""
        _, states, actions = self._mdp.shape
        if self._greedy:
            found = self._greedy.at(h, self._kind, self._budget)
            return law_table(found, states * actions if self._kind == "q" else states)
        before = self._state_laws
        pair_laws = spanning(np.stack(list(self._pair_laws(h, before))))
        self._budget.check()
        self._state_laws = spanning(linalg.product(pair_laws, dynamics_of(self._mdp)[h].matrix()))
        return tables.from_fractions(pair_laws if self._kind == "q" else before)

    def _pair_laws(self, h: int, state_laws: Exact) -> Iterator[Exact]:
        _, states, actions = self._mdp.shape
        support = np.flatnonzero(state_laws.astype(bool).any(axis=0))
        patterns = (
            p for p, _ in greedy_patterns(self._functions, h, support.tolist(), self._budget)
        )
        most = len(support) * (actions - 1) + 1
        indicators = (
            np.eye(actions, dtype=int)[list(pattern)].reshape(1, -1) for pattern in patterns
        )
        basis = self._grown(indicators, most).reshape(-1, len(support), actions)
        for position, indicator in enumerate(basis):
            changed = support[(indicator != basis[0]).any(axis=1)]
            chosen = state_laws
            if (
                position and len(changed) == 1
            ):  # one law that visits the state gives the new direction
                chosen = state_laws[[state_laws[:, changed[0]].argmax()]]
            for law in chosen:
                pairs = arrays.zeros((states, actions))
                pairs[support] = indicator * law[support, None]
                yield pairs.ravel()

    def _grown(self, blocks: Iterable[Any], most: int) -> Exact:
        """A basis of the rows of all the blocks. It stops early once it has `most` rows."""
        rows: list[Any] = []
        due = most
        for block in blocks:
            self._budget.check()
            rows += list(block.astype(object))
            if len(rows) >= due:
                rows = [rows[i] for i in linalg.independent_rows(np.stack(rows)) or [0]]
                if len(rows) >= most and any(rows[0]):
                    break
                due = len(rows) + max(8, most // 2)
        return np.stack(rows)[linalg.independent_rows(np.stack(rows)) or [0]]

    def residuals(self, h: int) -> Table:
        functions, mdp = self._functions, self._mdp
        if isinstance(functions, FiniteClass):
            return residual_table(mdp, functions, h, self._kind, self._budget)
        if isinstance(functions, ListedClass):
            return tables.from_fractions(
                spanning(np.vstack(list(self._product_residuals(functions, h))))
            )
        low, high = functions._box(h)
        step, design = dynamics_of(mdp)[h], exact_design(functions, h)
        base, moves = self._next_values(functions, h + 1)
        rows = [
            design.sum(axis=1) * ((low + high) / 2) - step.backup(base),
            design.T * (high - low),
            linalg.product(moves, step.matrix().T),
        ]
        return tables.from_fractions(spanning(np.vstack(rows)))

    def _product_residuals(self, functions: ListedClass, h: int) -> Iterator[Exact]:
        _, states, actions = functions.shape
        layers = functions.layers[h].reshape(-1, states * actions)
        targets = backups(self._mdp, functions, h, self._budget)
        if self._kind == "q":
            yield from (layers - targets[0], layers[0] - targets)
            return
        greedy = np.arange(states) * actions + functions._policies[h]
        yield np.take_along_axis(layers - targets[0], greedy, axis=1)
        changes = spanning(targets - targets[0])
        yield from (changes[:, pairs] for pairs in np.unique(greedy, axis=0))

    def _next_values(self, functions: ContinuousClass, h: int) -> tuple[Exact, Exact]:
        """One V of step h, and directions that span its differences from all the others."""
        horizon, states, _ = functions.shape
        if h == horizon:
            return arrays.zeros(states), arrays.zeros((0, states))
        low, high = functions._box(h)
        support = self._reachable[h]
        if isinstance(functions, TabularClass):
            directions = np.eye(len(support), dtype=int).astype(object) * (high - low)
        else:
            assert isinstance(functions, LinearClass)
            patterns = linear_patterns(functions, h, support, self._budget, solid=True)
            blocks = (functions.features[h][support, actions].T * high for actions, _ in patterns)
            directions = self._grown(blocks, len(support))
        moves = arrays.zeros((len(directions), states))
        moves[:, support] = directions
        return arrays.zeros(states) + (low + high) / 2, moves
