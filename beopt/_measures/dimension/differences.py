"""The tables behind `de_dimension`, and those behind the eluder dimension."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import table as tables
from beopt._exact.table import Table
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.counting import size_bound
from beopt._sequences.sequence import Convention
from beopt._sequences.stage import GaveUp
from beopt._sequences.table_stage import NamedTable, TableSource

MOST_CELLS = 4_000_000  # larger tables would pass 1 GiB once ranked and squared
MOST_BYTES = 200_000_000  # of the entries of one table, which may be long fractions
PREVIEW_SIDE = 400
PREVIEW_CELLS = PREVIEW_SIDE**2
_MOST_BASES = 50_000  # over all steps, since each has a stage of its own


class Values(NamedTuple):
    """The functions of one step as the rows of a table, which is built on demand.

    `point` names a column. There are `steps` steps in all.
    """

    table: Callable[[], Table]
    shape: tuple[int, int]
    point: Callable[[int], Any] = int
    step: int = 0
    steps: int = 1


def table_source(table: Table, convention: Convention) -> TableSource:
    """The table as it is."""
    rows, columns = table.shape

    def corner(budget: Budget) -> NamedTable:
        height = max(PREVIEW_SIDE, PREVIEW_CELLS // columns)
        width = PREVIEW_CELLS // min(rows, height)
        return NamedTable(tables.select(table, slice(height), slice(width)), complete=False)

    preview = corner if rows * columns > 4 * PREVIEW_CELLS else None
    upper = size_bound(rows, columns, convention)
    return TableSource(lambda budget: NamedTable(table), upper, preview)


def difference_sources(
    values: Values, base: int | str | None, convention: Convention
) -> list[TableSource]:
    """The tables whose greatest dimension is the eluder dimension of one step."""
    if base is None:
        return [_all_differences(values, convention)]
    if isinstance(base, int):
        return [_differences_from(values, base, 1, convention)]
    count = values.shape[0]
    bases = min(count, max(1, _MOST_BASES // values.steps))
    sources = [_differences_from(values, i, bases, convention) for i in range(bases)]
    if bases < count:
        sources.append(TableSource(_too_many, sources[0].upper, step=values.step))
    return sources


def _too_many(budget: Budget) -> NamedTable:
    raise GaveUp(Stop.SIZE_LIMIT)


def _all_differences(values: Values, convention: Convention) -> TableSource:
    """f − g for every two functions. g − f has the same sizes, and is left out."""
    count, points = values.shape

    def among(table: Table, kept: Any, complete: bool) -> NamedTable:
        first, second = np.triu_indices(len(kept), 1)
        return NamedTable(
            tables.row_differences(tables.select(table, kept), first, second),
            lambda row: (int(kept[first[row]]), int(kept[second[row]])),
            values.point,
            complete,
        )

    def build(budget: Budget) -> NamedTable:
        table = values.table()
        cells = min(MOST_CELLS, MOST_BYTES // tables.cell_bytes(table))
        distinct = np.arange(count)
        if count * count * points > 2 * cells:
            distinct = np.array(tables.distinct_rows(table))
        kept = distinct[: max(2, math.isqrt(2 * cells // points))]
        return among(table, kept, len(kept) == len(distinct))

    def corner(budget: Budget) -> NamedTable:
        table = tables.select(values.table(), slice(None), slice(PREVIEW_SIDE))
        return among(table, np.arange(min(count, math.isqrt(2 * PREVIEW_SIDE))), False)

    preview = corner if count * count * points > 8 * PREVIEW_CELLS else None
    upper = size_bound(count * (count - 1) // 2, points, convention)
    return TableSource(build, upper, preview, values.step, values.steps)


def _differences_from(values: Values, base: int, bases: int, convention: Convention) -> TableSource:
    """f − f_base for every other f. A step has `bases` such tables."""
    count, points = values.shape

    def build(cells: int, budget: Budget) -> NamedTable:
        table = values.table()
        rows = max(1, min(cells, MOST_BYTES // tables.cell_bytes(table)) // points)
        others = np.delete(np.arange(count), base)[:rows]
        differences = tables.row_differences(table, others, np.full(len(others), base))
        complete = len(others) == count - 1
        return NamedTable(differences, lambda row: (int(others[row]), base), values.point, complete)

    preview = partial(build, PREVIEW_CELLS) if count * points > 4 * PREVIEW_CELLS else None
    upper = size_bound(count - 1, points, convention)
    return TableSource(
        partial(build, MOST_CELLS), upper, preview, values.step, values.steps * bases
    )
