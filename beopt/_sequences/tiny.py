"""The dimension of a tiny table in one go, without NumPy, whose calls would cost the most."""

from fractions import Fraction
from typing import NamedTuple

from beopt._exact import table as tables
from beopt._exact.table import Table
from beopt._sequences.column_sets import ColumnSets
from beopt._sequences.counting import Census, census
from beopt._sequences.sequence import Chain, Convention, checked_chain

_MOST_CELLS = 600
_MOST_WORK = 20_000  # cells times sets of columns; at about this, the general search is as quick


class TinyAnswer(NamedTuple):
    """A longest sequence, and the rows and columns that could occur in one."""

    chain: Chain
    rows: Census
    columns: Census


def solve_tiny(table: Table, eps: Fraction, convention: Convention) -> TinyAnswer | None:
    """None if the table is not tiny."""
    height, width = table.shape
    if height * width > _MOST_CELLS or not (whole := tables.integer_rows(table)):
        return None
    numerators, denominator = whole
    norm, scale = convention
    # Costs are whole numbers, so those up to `small` belong to sizes of at most ε.
    small = (eps.numerator * denominator) ** norm // eps.denominator**norm
    costs = [[x * x for x in row] if norm == 2 else list(map(abs, row)) for row in numerators]
    usable = [j for j, column in enumerate(zip(*costs)) if max(column) > small]
    if len(usable) < width:
        costs = [[row[j] for j in usable] for row in costs]
    rows = census(height, [(g, tuple(r)) for g, r in enumerate(costs) if r and max(r) > small])
    kept_rows = rows.kept
    by_column = dict(zip(usable, zip(*[costs[g] for g in kept_rows])))
    columns = census(width, by_column.items())
    kept_columns = columns.kept
    if (len(kept_rows) * len(kept_columns)) << len(kept_columns) > _MOST_WORK:
        return None
    distinct = [by_column[j] for j in kept_columns]
    thresholds = [small + 1]
    if scale != "fixed":
        thresholds = sorted({cost for column in distinct for cost in column if cost > small})
    pairs = ColumnSets(distinct, thresholds, shared=scale != "each").longest()
    witnesses = [kept_rows[g] for g, _ in pairs]
    elements = [kept_columns[j] for _, j in pairs]
    values = [[Fraction(numerators[g][j], denominator) for j in elements] for g in witnesses]
    chain = checked_chain(witnesses, elements, values, eps, convention)
    assert chain is not None
    return TinyAnswer(chain, rows, columns)
