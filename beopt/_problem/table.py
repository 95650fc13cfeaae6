"""A table of rationals, in the cheapest form that is still exact."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError
from beopt._problem import arrays
from beopt._problem.arrays import Exact, Floats
from beopt._problem.numbers import ZERO, rational

_DENOMINATOR_BITS = 400


class Table:
    """A matrix of rationals, with optional row and column labels."""

    def __init__(
        self,
        values: Any,
        row_labels: Sequence[str] | None = None,
        column_labels: Sequence[str] | None = None,
        *,
        name: str = "table",
    ) -> None:
        array = arrays.raw_array(values, name)
        if array.size == 0:
            raise InputError(f"{name} is empty")
        arrays.require_axes(array, name, "rows, columns")
        # An entry is _cells[i, j] / _denominator. Float cells become rationals only on demand.
        self._cells: NDArray[Any]
        self._denominator = 1
        if array.dtype in (np.float64, np.float32):
            for position in np.argwhere(~(np.abs(array.astype(float)) < 1e299))[:100]:
                rational(array[tuple(position)], arrays.place(name, position))
            self._cells = array.copy()
        elif array.dtype.kind in "biu" and np.abs(array.astype(float)).max() < 2**61:
            self._cells = array.astype(np.int64)
        else:
            exact = arrays.rational_array(array, name, model=False)
            self._cells, self._denominator = _scaled(exact)
        self.row_labels = _labels(row_labels, array.shape[0], "row_labels")
        self.column_labels = _labels(column_labels, array.shape[1], "column_labels")

    @property
    def shape(self) -> tuple[int, int]:
        return self._cells.shape[0], self._cells.shape[1]

    def __getitem__(self, position: tuple[int, int]) -> Fraction:
        cell = self._cells[position]
        if isinstance(cell, np.floating):
            return rational(cell)
        return Fraction(cell if self._cells.dtype == object else int(cell), self._denominator)

    def tolist(self) -> list[list[Fraction]]:
        return entries(self).tolist()

    def __repr__(self) -> str:
        return f"Table({self.shape[0]} rows, {self.shape[1]} columns)"


def _labels(labels: Sequence[str] | None, count: int, name: str) -> tuple[str, ...] | None:
    if labels is None:
        return None
    if len(labels) != count:
        raise InputError(f"{name}: expected {count} labels, got {len(labels)}")
    return tuple(map(str, labels))


def _scaled(exact: Exact) -> tuple[NDArray[Any], int]:
    denominator = arrays.common_denominator(exact.flat, _DENOMINATOR_BITS)
    if denominator is None:
        return exact, 1
    cells = arrays.numerators(exact, denominator)
    return (cells.astype(np.int64) if _largest(cells) < 2**61 else cells), denominator


def _largest(cells: NDArray[Any]) -> int:
    return int(np.abs(cells).max(initial=0))


def _build(cells: NDArray[Any], denominator: int) -> Table:
    table = Table.__new__(Table)
    table._cells, table._denominator = cells, denominator
    table.row_labels = table.column_labels = None
    return table


def _arithmetic_form(table: Table) -> tuple[NDArray[Any], int]:
    if table._cells.dtype.kind == "f":
        return _scaled(entries(table))
    return table._cells, table._denominator


def as_table(values: Any, name: str) -> Table:
    return values if isinstance(values, Table) else Table(values, name=name)


def from_fractions(exact: Exact) -> Table:
    return _build(*_scaled(exact))


def from_integers(cells: NDArray[np.int64], denominator: int) -> Table:
    common = math.gcd(int(np.gcd.reduce(cells, axis=None)), denominator)
    return _build(cells // common, denominator // common) if cells.any() else _build(cells, 1)


class Integers(NamedTuple):
    cells: NDArray[np.int64]
    denominator: int
    largest: int


def machine_integers(table: Table) -> Integers | None:
    """None unless 64 bits hold the numerators."""
    cells = table._cells
    return Integers(cells, table._denominator, _largest(cells)) if cells.dtype == np.int64 else None


def entries(table: Table) -> Exact:
    if table._cells.dtype.kind == "f":
        return arrays.rational_array(table._cells, "table", model=False)
    cells = table._cells.astype(object)
    exact = (Fraction(cell, table._denominator) if cell else ZERO for cell in cells.flat)
    return arrays.objects(exact).reshape(cells.shape)


def approximate(table: Table) -> Floats:
    cells, denominator = table._cells, table._denominator
    return arrays.floats(cells if denominator == 1 else cells.astype(object) / denominator)


def select(table: Table, rows: Any, columns: Any = slice(None)) -> Table:
    return _build(table._cells[rows, columns], table._denominator)


def distinct_rows(table: Table) -> list[int]:
    first: dict[tuple[Any, ...], int] = {}
    for position, row in enumerate(table._cells.tolist()):
        first.setdefault(tuple(row), position)
    return list(first.values())


def row_differences(table: Table, first: Any, second: Any) -> Table:
    cells, denominator = _arithmetic_form(table)
    if cells.dtype != object and _largest(cells) >= 2**61:
        cells = cells.astype(object)
    return _build(cells[first] - cells[second], denominator)


def inner_products(left: Table, right: Table) -> Table:
    """The table whose entry (i, j) is row i of `left` times row j of `right`."""
    (a, a_scale), (b, b_scale) = _arithmetic_form(left), _arithmetic_form(right)
    if object not in (a.dtype, b.dtype) and _largest(a) * _largest(b) * a.shape[1] < 2**61:
        return _build(a @ b.T, a_scale * b_scale)
    from beopt._problem.linalg import product

    return _build(product(a.astype(object), b.T.astype(object)), a_scale * b_scale)


class Magnitudes:
    """The distinct sizes |entry| of a table in increasing order, and each entry's rank."""

    def __init__(self, table: Table) -> None:
        sizes = np.abs(table._cells)
        self._denominator = table._denominator
        self._sizes: NDArray[Any]
        if sizes.dtype == object:
            distinct = sorted(set(sizes.flat), key=lambda x: (float(x / self._denominator), x))
            rank = {size: position for position, size in enumerate(distinct)}
            ranks = np.fromiter(map(rank.__getitem__, sizes.flat), np.int64)
            self._sizes = arrays.objects(distinct)
        else:
            self._sizes, ranks = np.unique(sizes, return_inverse=True)
        if sizes.dtype.kind == "f":
            self.floats, first, merged = np.unique(
                arrays.nearest_floats(self._sizes), return_index=True, return_inverse=True
            )
            self._sizes, ranks = self._sizes[first], merged[ranks]
        else:
            self.floats = approximate(_build(self._sizes, self._denominator))
        self.ranks = ranks.reshape(sizes.shape).astype(np.int32)

    def __len__(self) -> int:
        return len(self._sizes)

    def __getitem__(self, rank: int) -> Fraction:
        return _build(self._sizes[None], self._denominator)[0, rank]

    def small_integers(self, count: int, bound: int) -> Floats | None:
        """The first `count` sizes as integers below `bound` in the same proportions, if any."""
        sizes = self._sizes[:count]
        if sizes.dtype != np.int64:
            if count > 2_000:
                return None
            sizes = _scaled(arrays.objects(self[rank] for rank in range(count)))[0]
            if sizes.dtype != np.int64:
                return None
        sizes = sizes // max(1, np.gcd.reduce(sizes))
        return arrays.floats(sizes) if sizes[-1] < bound else None
