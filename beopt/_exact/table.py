"""A table of rationals, in the cheapest form that is still exact."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError
from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.intake import labelled_array, listed_names
from beopt._exact.labels import Labels, alignment, as_names
from beopt._exact.numbers import ZERO, rational
from beopt._exact.pacing import checkpoint, chunks, paced
from beopt._exact.reading import Reading

_DENOMINATOR_BITS = 400
_BLOCK_TERMS = 500_000
_FEW_CELLS = 1_000  # up to this, a time limit needs no checkpoints
_TINY_CELLS, _TINY_DENOMINATOR_BITS = 100, 4_000  # few cells can afford a long denominator


class Table:
    """A matrix of rationals, with optional row and column labels.

    >>> table = Table(Table([[1, "1/2"]], ["f"]), column_labels=["x", "y"])
    >>> table[0, 1], table.row_labels, table.column_labels
    (Fraction(1, 2), ('f',), ('x', 'y'))
    """

    row_labels: tuple[str, ...] | None
    column_labels: tuple[str, ...] | None
    _reading: Reading | None = None  # set for a table from a file

    def __init__(
        self,
        values: Any,
        row_labels: Sequence[str] | None = None,
        column_labels: Sequence[str] | None = None,
        *,
        name: str = "table",
    ) -> None:
        if isinstance(values, Table):
            row_labels = values.row_labels if row_labels is None else row_labels
            column_labels = values.column_labels if column_labels is None else column_labels
            values = entries(values)
        given = labelled_array(values, name)
        array = given.array
        if array.size == 0:
            raise InputError(f"{name} is empty")
        arrays.require_axes(array, name, "rows, columns")
        rows, columns = given.along(0, 1)
        array, self.row_labels = _labelled(array, 0, row_labels, rows)
        array, self.column_labels = _labelled(array, 1, column_labels, columns)
        # An entry is _cells[i, j] / _denominator. Float cells become rationals only on demand.
        self._cells: NDArray[Any]
        self._denominator = 1
        if array.dtype in (np.float64, np.float32):
            if not float(np.abs(array).max()) < 1e299:
                for position in np.argwhere(~(np.abs(array.astype(float)) < 1e299))[:100]:
                    rational(array[tuple(position)], arrays.place(name, position))
            self._cells = array.copy()
        elif array.dtype.kind in "biu" and np.abs(array.astype(float)).max() < 2**61:
            self._cells = array.astype(np.int64)
        else:
            exact = arrays.rational_array(array, name, model=False)
            self._cells, self._denominator = _scaled(exact)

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

    def _repr_html_(self) -> str:
        from beopt._runtime.display import table_html  # against the layers, and only on use

        labels = self.row_labels, self.column_labels
        return table_html(repr(self), self.shape, lambda i, j: self[i, j], *labels)


def _labelled(
    array: NDArray[Any], axis: int, given: Any, own: Labels | None
) -> tuple[NDArray[Any], Labels | None]:
    """The labels `given` replace a frame's `own`, or reorder the frame if they are the same."""
    if given is None:
        return array, as_names(own)
    name = ("row_labels", "column_labels")[axis]
    labels = listed_names(list(given) if isinstance(given, str) else given, name)
    if len(labels) != array.shape[axis]:
        raise InputError(f"{name}: expected {array.shape[axis]} labels, got {len(labels)}")
    same = own and as_names(own) and set(own) == set(labels)
    order = alignment(own, labels, name) if own and same else None
    return array.take(order, axis) if order else array, labels


def _scaled(exact: Exact) -> tuple[NDArray[Any], int]:
    """Integers and one denominator, or the fractions themselves and 1 if that would be too long."""
    bits = _TINY_DENOMINATOR_BITS if exact.size <= _TINY_CELLS else _DENOMINATOR_BITS
    if exact.size <= _FEW_CELLS and (whole := _few_integers(exact.flat, bits)):
        fits = max(map(abs, whole[0]), default=0) < 2**61
        return np.array(whole[0], np.int64 if fits else object).reshape(exact.shape), whole[1]
    denominator = arrays.common_denominator(exact.flat, _DENOMINATOR_BITS)
    if denominator is None:
        return exact, 1
    cells = _by_cells(lambda part: arrays.numerators(part, denominator), exact)
    return (cells.astype(np.int64) if _largest(cells) < 2**61 else cells), denominator


def _few_integers(values: Iterable[Fraction], bits: int) -> tuple[list[int], int] | None:
    """`_scaled` for so few numbers that NumPy's calls would cost more than the arithmetic."""
    terms = [value.as_integer_ratio() for value in values]
    common = 1
    for denominator in {denominator for _, denominator in terms}:
        if (common := math.lcm(common, denominator)).bit_length() > bits:
            return None
    return [numerator * (common // denominator) for numerator, denominator in terms], common


def _by_rows(rows_of: Callable[[slice], NDArray[Any]], shape: Sequence[int]) -> NDArray[Any]:
    """An array built a few rows at a time, so that a time limit can end the work."""
    if math.prod(shape) <= _FEW_CELLS:
        return rows_of(slice(None))
    parts = [rows_of(rows) for rows in chunks(shape[0], math.prod(shape[1:]))]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _by_cells(convert: Callable[[NDArray[Any]], NDArray[Any]], cells: NDArray[Any]) -> NDArray[Any]:
    flat = cells.ravel()
    return _by_rows(lambda part: convert(flat[part]), flat.shape).reshape(cells.shape)


def _largest(cells: NDArray[Any]) -> int:
    if cells.size <= _TINY_CELLS:
        return max(map(abs, cells.ravel().tolist()), default=0)
    return int(np.abs(cells).max())


def _build(cells: NDArray[Any], denominator: int) -> Table:
    table = Table.__new__(Table)
    table._cells, table._denominator = cells, denominator
    table.row_labels = table.column_labels = None
    return table


def _arithmetic_form(table: Table) -> tuple[NDArray[Any], int]:
    if table._cells.dtype.kind == "f":
        return _scaled(entries(table))
    return table._cells, table._denominator


def with_labels(table: Table, rows: Labels, columns: Labels) -> Table:
    """The same entries under these labels."""
    labelled = _build(table._cells, table._denominator)
    labelled.row_labels, labelled.column_labels = rows, columns
    return labelled


def table_reading(table: Table) -> Reading | None:
    """How the table was read, if it came from a file."""
    return table._reading


def record_reading(table: Table, reading: Reading) -> None:
    table._reading = reading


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


def integer_cells(table: Table) -> tuple[list[int], int] | None:
    """A small table's numerators, row after row, and their denominator, unless that is long."""
    cells = table._cells.ravel()
    if cells.dtype.kind == "f":
        floats = cells.tolist() if cells.itemsize == 8 else cells
        return _few_integers(map(rational, floats), _DENOMINATOR_BITS)
    numerators = cells.tolist()
    return (numerators, table._denominator) if set(map(type, numerators)) == {int} else None


def cell_bytes(table: Table) -> int:
    """About how much memory an entry takes once it is in a form for arithmetic."""
    cells = table._cells
    if cells.dtype.kind != "O":
        return 8 if cells.dtype.kind == "i" else 50
    return max(map(number_bytes, cells.flat[:: max(1, cells.size // 50)]), default=8)


def number_bytes(number: Fraction | int) -> int:
    bits = number.numerator.bit_length() + number.denominator.bit_length()
    return (40 if type(number) is int else 130) + bits // 7


def entries(table: Table) -> Exact:
    def exact(cells: NDArray[Any]) -> Exact:
        if cells.dtype.kind == "f":
            return arrays.rational_array(cells, "table", model=False)
        whole = paced(cells) if cells.dtype == object else cells.tolist()
        fractions = (Fraction(cell, table._denominator) if cell else ZERO for cell in whole)
        return arrays.objects(fractions)

    return _by_cells(exact, table._cells)


def approximate(table: Table) -> Floats:
    denominator = table._denominator

    def rounded(cells: NDArray[Any]) -> Floats:
        return arrays.floats(cells if denominator == 1 else cells.astype(object) / denominator)

    return _by_cells(rounded, table._cells)


def select(table: Table, rows: Any, columns: Any = slice(None)) -> Table:
    return _build(table._cells[rows, columns], table._denominator)


def distinct_rows(table: Table) -> list[int]:
    first: dict[Any, int] = {}
    for position, row in enumerate(paced(table._cells)):
        first.setdefault(tuple(row) if row.dtype == object else (row + 0).tobytes(), position)
    return list(first.values())


def row_differences(table: Table, first: Any, second: Any) -> Table:
    cells, denominator = _arithmetic_form(table)
    if cells.dtype != object and _largest(cells) >= 2**61:
        cells = cells.astype(object)
    shape = len(first), cells.shape[1] * _effort(table)
    return _build(_by_rows(lambda i: cells[first[i]] - cells[second[i]], shape), denominator)


def _effort(table: Table) -> int:
    """How many times longer than usual an operation on two entries takes, roughly."""
    return 1 + (cell_bytes(table) // 100) ** 2


def inner_products(left: Table, right: Table) -> Table:
    """The table whose entry (i, j) is row i of `left` times row j of `right`."""
    (a, a_scale), (b, b_scale) = _arithmetic_form(left), _arithmetic_form(right)
    if object not in (a.dtype, b.dtype) and _largest(a) * _largest(b) * a.shape[1] < 2**61:
        shape = len(a), b.size // 100
        return _build(_by_rows(lambda rows: a[rows] @ b.T, shape), a_scale * b_scale)
    if a.size * len(b) <= _FEW_CELLS and integer_cells(left) and integer_cells(right):
        return _build(a.astype(object).dot(b.astype(object).T), a_scale * b_scale)
    from beopt._exact.linalg import product

    # Square blocks, since each side of a block is converted for FLINT anew.
    a, b, effort = a.astype(object), b.astype(object), max(_effort(left), _effort(right))
    side = max(1, math.isqrt(_BLOCK_TERMS // (a.shape[1] * effort)))
    blocks = [
        [product(a[i : i + side], b[j : j + side].T) for j in paced(range(0, len(b), side))]
        for i in range(0, len(a), side)
    ]
    return _build(np.block(blocks), a_scale * b_scale)


class Magnitudes:
    """The distinct sizes |entry| of a table in increasing order, and each entry's rank."""

    def __init__(self, table: Table) -> None:
        cells, self._denominator = table._cells.ravel(), table._denominator
        sizes = _by_cells(np.abs, cells)
        order = self._order(sizes)
        checkpoint()
        sizes = sizes[order]
        fresh = _changes(sizes)
        self._sizes: NDArray[Any] = sizes[fresh]
        del sizes
        if cells.dtype.kind == "f":  # several floats may stand for one fraction
            floats = _by_cells(arrays.nearest_floats, self._sizes)
            fresh[fresh.copy()] = kept = _changes(floats)
            self._sizes, self.floats = self._sizes[kept], floats[kept]
        else:
            self.floats = approximate(_build(self._sizes, self._denominator))
        checkpoint()
        self.ranks = np.empty(table.shape, np.int32)
        self.ranks.ravel()[order] = np.cumsum(fresh, dtype=np.int32) - 1

    def _order(self, sizes: NDArray[Any]) -> NDArray[Any]:
        """Long numbers are sorted as floats, and exactly only where those tie."""
        if sizes.dtype != object:
            return np.argsort(sizes)
        floats = approximate(_build(sizes, self._denominator))
        order = np.argsort(floats)
        starts = _changes(floats[order])
        runs, edges = np.cumsum(starts) - 1, np.append(np.flatnonzero(starts), len(order))
        for run in paced(np.unique(runs[_changes(sizes[order]) & ~starts])):
            tied = order[edges[run] : edges[run + 1]]
            tied[:] = tied[np.argsort(sizes[tied])]
        return order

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


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Which values differ from the one before. The first does."""
    later, earlier = values[1:], values[:-1]
    return np.append(True, _by_rows(lambda part: later[part] != earlier[part], later.shape))[
        : len(values)
    ]
