"""The tables behind the BE dimension of a listed class.

Step h's table has a row for each link of the class, whose residual is f_h − T_h f_{h+1}, and a
column for each distinct distribution of the family.
"""

import math
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from beopt._exact import arrays, limits
from beopt._exact import table as tables
from beopt._exact.pacing import paced
from beopt._exact.table import Table
from beopt._measures.dimension.determinant import universal_bound
from beopt._measures.dimension.differences import (
    MOST_BYTES,
    MOST_CELLS,
    PREVIEW_CELLS,
    PREVIEW_SIDE,
)
from beopt._model.classes.listed import Listed
from beopt._model.families import POINT_FAMILIES, Family, family_laws, family_points
from beopt._model.laws import Laws, LawSource
from beopt._model.mdp import MDP, dense_law, dynamics_of
from beopt._model.residuals import residual_table
from beopt._runtime.budget import Budget
from beopt._sequences.counting import size_bound
from beopt._sequences.outcome import Bound, bound
from beopt._sequences.sequence import Convention
from beopt._sequences.table_stage import NamedTable, TableSource

_MOST_LAWS = 20_000


def bellman_sources(
    mdp: MDP, functions: Listed, eps: Fraction, family: Family, kind: str, convention: Convention
) -> list[TableSource]:
    """One table for each step."""
    horizon, states, actions = mdp.shape
    points = (states * actions if kind == "q" else states) if family in POINT_FAMILIES else None
    whole = _BellmanTables(mdp, functions, family, kind, MOST_CELLS, _MOST_LAWS)

    @cache
    def head() -> _BellmanTables:
        cells, laws = min(PREVIEW_CELLS, MOST_CELLS), min(PREVIEW_SIDE, _MOST_LAWS)
        return _BellmanTables(mdp, _head(functions), family, kind, cells, laws)

    def preview(h: int, budget: Budget) -> NamedTable:
        named = head().build(h, budget)
        return named if head().functions is functions else named._replace(complete=False)

    def determinant(h: int) -> Bound:
        return bound(universal_bound(mdp, functions, h, eps, kind), "determinant")

    def source(h: int) -> TableSource:
        if points is None and convention.scale == "each":  # the count of witnesses is no bound
            upper = determinant(h)
        else:
            upper = size_bound(functions.link_count(h), points, convention)
        later = None if points else partial(determinant, h)
        return TableSource(partial(whole.build, h), upper, partial(preview, h), h, horizon, later)

    return [source(h) for h in range(horizon)]


def _head(functions: Listed) -> Listed:
    """The first members or layers, for a quick first sequence. A small class is its own head."""
    most = math.isqrt(PREVIEW_SIDE)
    if not functions.free_steps:
        most = max(1, min(PREVIEW_SIDE, 2 * PREVIEW_CELLS // math.prod(functions.shape)))
    return functions if max(map(len, functions.layers)) <= 2 * most else functions.head(most)


class _BellmanTables:
    """The table of each step, or as much of it as `cells`, `laws` and the memory allow."""

    def __init__(
        self, mdp: MDP, functions: Listed, family: Family, kind: str, cells: int, laws: int
    ) -> None:
        self.functions, self._mdp, self._family, self._kind = functions, mdp, family, kind
        self._most_cells, self._most_laws = cells, laws

    @cached_property
    def _laws(self) -> LawSource:
        return family_laws(self._mdp, self.functions, self._family, self._most_laws)

    def build(self, h: int, budget: Budget) -> NamedTable:
        mdp, functions, kind = self._mdp, self.functions, self._kind
        points = family_points(mdp, self._family, h, kind)
        found = self._laws.at(h, kind, budget) if points is None else None
        kept = self._links_that_fit(h, len(found.laws) if found else 0)
        residuals = residual_table(mdp, functions, h, kind, budget, kept)
        here, following = (side[kept] for side in functions.links(h))
        complete = len(kept) == functions.link_count(h)

        def witness(row: int) -> Any:
            if not functions.free_steps:
                return int(here[row])
            return int(here[row]), int(following[row]) if h + 1 < mdp.shape[0] else None

        if found:
            means = self._means(residuals, found)
            complete = complete and found.complete and means.shape[1] == len(found.laws)
            return NamedTable(means, witness, found.names.__getitem__, complete)
        assert points
        if len(points) < residuals.shape[1]:
            residuals = tables.select(residuals, slice(None), list(points))

        def point(column: int) -> Any:
            return divmod(points[column], mdp.shape[2]) if kind == "q" else points[column]

        return NamedTable(residuals, witness, point, complete)

    def _links_that_fit(self, h: int, laws: int) -> np.ndarray:
        """All the links, or a fixed sample of them."""
        functions, (_, states, actions) = self.functions, self._mdp.shape
        links = functions.link_count(h)
        if links * max(laws, states * actions) <= min(PREVIEW_SIDE, self._most_cells):
            return np.arange(links)
        parts = functions.table(h), functions.table(h + 1), dynamics_of(self._mdp)[h].numbers
        cells = min(self._most_cells, MOST_BYTES // (2 * max(map(tables.cell_bytes, parts))))
        # The residuals of whole functions take no more room than the class itself.
        room = cells if functions.free_steps else limits.ENTRIES
        rows = min(links, max(1, room // (states * actions)))
        if links * laws > cells:
            rows = min(rows, max(math.isqrt(cells), cells // laws))
        if rows == links:
            return np.arange(links)
        return np.sort(np.random.default_rng(0).choice(links, rows, replace=False))

    def _means(self, residuals: Table, found: Laws) -> Table:
        """Under as many of the laws as fit. One mean shows how long the numbers are."""
        rows, points = residuals.shape
        cells, side = self._most_cells, max(rows, points)
        if side * len(found.laws) > PREVIEW_SIDE:
            last = tables.from_fractions(dense_law(found.laws[-1], points)[None])
            sample = tables.inner_products(tables.select(residuals, slice(3)), last)
            cells = min(cells, MOST_BYTES // tables.cell_bytes(sample))
        return tables.inner_products(residuals, law_table(found, points, max(1, cells // side)))


def law_table(found: Laws, points: int, count: int | None = None) -> Table:
    """The first `count` laws, or all of them, as rows of probabilities."""
    laws = found.laws[:count]
    masses = arrays.zeros((len(laws), points))
    for row, law in zip(masses, paced(laws)):
        for point, mass in law.items():
            row[point] = mass
    return tables.from_fractions(masses)
