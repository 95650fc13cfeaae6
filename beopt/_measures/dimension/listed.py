"""The tables behind the dimensions of listed classes."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from typing import Any

import numpy as np

from beopt._exact import limits
from beopt._exact import table as tables
from beopt._exact.pacing import paced
from beopt._exact.table import Table
from beopt._measures.dimension.determinant import universal_bound
from beopt._model.classes.finite import FiniteClass, ListedClass, ProductClass
from beopt._model.laws import GreedyLaws, Laws
from beopt._model.mdp import MDP, dense_law, dynamics_of
from beopt._model.residuals import residual_table
from beopt._runtime.budget import Budget
from beopt._sequences.table_stage import NamedTable, TableSource

_MOST_CELLS = 4_000_000  # larger tables would pass 1 GiB once ranked and squared
_MOST_BYTES = 200_000_000  # of the entries of one table, which may be long fractions
_MOST_LAWS = 20_000
_PREVIEW_SIDE = 400
_PREVIEW_CELLS = _PREVIEW_SIDE**2


def table_source(table: Table) -> TableSource:
    rows, columns = table.shape
    upper = min(rows, columns)

    def corner(budget: Budget) -> NamedTable:
        height = max(_PREVIEW_SIDE, _PREVIEW_CELLS // columns)
        width = _PREVIEW_CELLS // min(rows, height)
        return NamedTable(tables.select(table, slice(height), slice(width)), bound=upper)

    large = rows * columns > 4 * _PREVIEW_CELLS
    return TableSource(lambda budget: NamedTable(table), upper, corner if large else None)


def difference_source(
    values: Callable[[], Table], shape: tuple[int, int], pair: Any, steps: int = 1
) -> TableSource:
    """Every difference of two rows, for the eluder dimension. `pair` names a column."""
    count, points = shape
    upper = min(points, count * (count - 1) // 2)

    def build(cells: int, budget: Budget) -> NamedTable:
        table = values()
        cells = min(cells, _MOST_BYTES // tables.cell_bytes(table))
        distinct = np.arange(count)
        if count * count * points > 2 * cells:
            distinct = np.array(tables.distinct_rows(table))
        kept = distinct[: max(2, math.isqrt(2 * cells // points))]
        first, second = np.triu_indices(len(kept), 1)
        return NamedTable(
            tables.row_differences(tables.select(table, kept), first, second),
            lambda row: (int(kept[first[row]]), int(kept[second[row]])),
            pair,
            None if len(kept) == len(distinct) else upper,
        )

    def preview(budget: Budget) -> NamedTable:
        table = tables.select(values(), slice(math.isqrt(2 * _PREVIEW_SIDE)), slice(_PREVIEW_SIDE))
        first, second = np.triu_indices(table.shape[0], 1)
        differences = tables.row_differences(table, first, second)
        return NamedTable(differences, lambda row: (int(first[row]), int(second[row])), pair, upper)

    large = count * count * points > 8 * _PREVIEW_CELLS
    return TableSource(partial(build, _MOST_CELLS), upper, preview if large else None, steps)


def eluder_sources(functions: ListedClass) -> list[TableSource]:
    horizon, states, actions = functions.shape
    return [
        difference_source(
            partial(functions._table, h),
            (len(layers), states * actions),
            lambda column: divmod(column, actions),
            horizon,
        )
        for h, layers in enumerate(functions.layers)
    ]


def bellman_sources(
    mdp: MDP, functions: ListedClass, eps: Fraction, family: str, kind: str
) -> list[TableSource]:
    horizon, states, actions = mdp.shape
    points = states * actions if kind == "q" else states
    whole = _BellmanTables(mdp, functions, family, kind, _MOST_CELLS, _MOST_LAWS)

    @cache
    def head() -> _BellmanTables:
        cells, laws = min(_PREVIEW_CELLS, _MOST_CELLS), min(_PREVIEW_SIDE, _MOST_LAWS)
        return _BellmanTables(mdp, _head(functions), family, kind, cells, laws)

    def counted(h: int) -> int:
        links = _link_count(functions, h)
        return min(links, points) if family == "dirac" else links

    def build(h: int, preview: bool, budget: Budget) -> NamedTable:
        part = head() if preview else whole
        named, complete = part.build(h, budget)
        if complete and part.functions is functions:
            return named
        return replace(named, bound=counted(h))

    def source(h: int) -> TableSource:
        bound = partial(universal_bound, mdp, functions, h, eps, kind)
        table, preview = partial(build, h, False), partial(build, h, True)
        return TableSource(
            table, counted(h), preview, horizon, None if family == "dirac" else bound
        )

    return [source(h) for h in range(horizon)]


def _link_count(functions: ListedClass, h: int) -> int:
    if isinstance(functions, FiniteClass):
        return functions.size
    return math.prod(map(len, functions.layers[h : h + 2]))


def _head(functions: ListedClass) -> ListedClass:
    """The first members or layers, which keep their indices. A small class is its own head."""
    if isinstance(functions, FiniteClass):
        most = max(1, min(_PREVIEW_SIDE, 2 * _PREVIEW_CELLS // math.prod(functions.shape)))
        return functions if functions.size <= 2 * most else FiniteClass(functions.q[:most])
    most = math.isqrt(_PREVIEW_SIDE)
    if max(map(len, functions.layers)) <= 2 * most:
        return functions
    return ProductClass(layers[:most] for layers in paced(functions.layers))


class _BellmanTables:
    """The table of each step, or as much of it as `most_cells` and the memory allow."""

    def __init__(
        self, mdp: MDP, functions: ListedClass, family: str, kind: str, most_cells: int, laws: int
    ) -> None:
        self.functions, self._mdp, self._kind, self._most_cells = functions, mdp, kind, most_cells
        self._greedy = GreedyLaws(mdp, functions, laws) if family == "greedy" else None

    def build(self, h: int, budget: Budget) -> tuple[NamedTable, bool]:
        """The table, and whether it is complete."""
        mdp, functions, kind = self._mdp, self.functions, self._kind
        horizon, states, actions = mdp.shape
        finite, links = isinstance(functions, FiniteClass), _link_count(functions, h)
        found = self._greedy.at(h, kind, budget) if self._greedy else None
        parts = functions._table(h), functions._table(h + 1), dynamics_of(mdp)[h].numbers
        cells = min(self._most_cells, _MOST_BYTES // (2 * max(map(tables.cell_bytes, parts))))
        # A finite class's residuals take no more room than the class itself.
        rows = min(links, max(1, (limits.ENTRIES if finite else cells) // (states * actions)))
        if found and links * len(found.laws) > cells:
            rows = min(rows, max(math.isqrt(cells), cells // len(found.laws)))
        kept = np.arange(rows)
        if rows < links:
            kept = np.sort(np.random.default_rng(0).choice(links, rows, replace=False))
        residuals = residual_table(mdp, functions, h, kind, budget, kept)
        here, following = (side[kept] for side in functions._links(h))

        def witness(row: int) -> Any:
            if finite:
                return int(here[row])
            return int(here[row]), int(following[row]) if h + 1 < horizon else None

        if not found:
            point = (lambda column: divmod(column, actions)) if kind == "q" else int
            return NamedTable(residuals, witness, point), rows == links
        means, paths = self._means(residuals, found), found.paths
        named = NamedTable(means, witness, lambda column: functions._member(paths[column]))
        return named, found.complete and means.shape == (links, len(paths))

    def _means(self, residuals: Table, found: Laws) -> Table:
        """Under as many of the laws as fit. One mean shows how long the numbers are."""
        rows, points = residuals.shape
        cells, side = self._most_cells, max(rows, points)
        if side * len(found.laws) > _PREVIEW_SIDE:
            last = tables.from_fractions(dense_law(found.laws[-1], points)[None])
            sample = tables.inner_products(tables.select(residuals, slice(3)), last)
            cells = min(cells, _MOST_BYTES // tables.cell_bytes(sample))
        return tables.inner_products(residuals, law_table(found, points, max(1, cells // side)))


def law_table(found: Laws, points: int, count: int | None = None) -> Table:
    laws = paced(found.laws[:count])
    return tables.from_fractions(np.stack([dense_law(law, points) for law in laws]))
