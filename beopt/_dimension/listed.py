"""The tables behind the dimensions of listed classes."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from beopt._dimension.determinant import universal_bound
from beopt._dimension.table_stage import NamedTable, TableSource
from beopt._problem import table as tables
from beopt._problem.budget import Budget
from beopt._problem.laws import GreedyLaws, Laws
from beopt._problem.listed import FiniteClass, ListedClass
from beopt._problem.mdp import MDP, dense_law
from beopt._problem.residuals import residual_table
from beopt._problem.table import Table

_MOST_CELLS = 4_000_000  # larger tables would pass 1 GiB once ranked and squared
_MOST_LAWS = 20_000


def difference_source(
    values: Callable[[], Table], shape: tuple[int, int], pair: Any
) -> TableSource:
    """Every difference of two rows, for the eluder dimension. `pair` names a column."""
    count, points = shape
    upper = min(points, count * (count - 1) // 2)

    def build(budget: Budget) -> NamedTable:
        table = values()
        distinct = np.arange(count)
        if count * count * points > 2 * _MOST_CELLS:
            distinct = np.array(tables.distinct_rows(table))
        kept = distinct[: max(2, int((2 * _MOST_CELLS / points) ** 0.5))]
        first, second = np.triu_indices(len(kept), 1)
        return NamedTable(
            tables.row_differences(tables.select(table, kept), first, second),
            lambda row: (int(kept[first[row]]), int(kept[second[row]])),
            pair,
            None if len(kept) == len(distinct) else upper,
        )

    return TableSource(build, upper)


def eluder_sources(functions: ListedClass) -> list[TableSource]:
    _, states, actions = functions.shape
    return [
        difference_source(
            partial(tables.from_fractions, layers.reshape(len(layers), -1)),
            (len(layers), states * actions),
            lambda column: divmod(column, actions),
        )
        for layers in functions.layers
    ]


def bellman_sources(
    mdp: MDP, functions: ListedClass, eps: Fraction, family: str, kind: str
) -> list[TableSource]:
    horizon, states, actions = mdp.shape
    points = states * actions if kind == "q" else states
    greedy = GreedyLaws(mdp, functions, _MOST_LAWS)
    whole = isinstance(functions, FiniteClass)

    def build(h: int, upper: int, budget: Budget) -> NamedTable:
        here, following = functions._links(h)
        rows = len(here) if whole else min(len(here), max(1, _MOST_CELLS // points))
        residuals = residual_table(mdp, functions, h, kind, budget, slice(rows))
        complete = rows == len(here)

        def witness(row: int) -> Any:
            return (
                row if whole else (int(here[row]), int(following[row]) if h + 1 < horizon else None)
            )

        if family == "dirac":
            point = (lambda column: divmod(column, actions)) if kind == "q" else int
            return NamedTable(residuals, witness, point, None if complete else upper)
        found = greedy.at(h, kind, budget)
        columns = min(len(found.laws), max(1, _MOST_CELLS // max(rows, points)))
        complete = complete and found.complete and columns == len(found.laws)
        return NamedTable(
            tables.inner_products(residuals, law_table(found, points, columns)),
            witness,
            lambda column: functions._member(found.paths[column]),
            None if complete else universal_bound(mdp, functions, h, eps, kind),
        )

    sources = []
    for h in range(horizon):
        links = len(functions._links(h)[0])
        upper = min(links, points) if family == "dirac" else links
        sources.append(TableSource(partial(build, h, upper), upper))
    return sources


def law_table(found: Laws, points: int, count: int | None = None) -> Table:
    return tables.from_fractions(np.stack([dense_law(law, points) for law in found.laws[:count]]))
