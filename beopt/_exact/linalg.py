"""Linear algebra in rationals, by FLINT."""

from fractions import Fraction
from typing import Any

import flint
import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.pacing import chunks, paced

_PRIME = 2**61 - 1


def _matrix(values: Exact) -> Any:
    cells = [flint.fmpq(value.numerator, value.denominator) for value in paced(values.flat)]
    return flint.fmpq_mat(*values.shape, cells)


def _array(matrix: Any) -> Exact:
    cells = (Fraction(int(value.p), int(value.q)) for value in paced(matrix.entries()))
    return arrays.objects(cells).reshape(matrix.nrows(), matrix.ncols())


def _integer_rows(values: Exact) -> Any:
    return flint.fmpz_mat([arrays.as_integers(row)[0].tolist() for row in paced(values)])


def product(left: Exact, right: Exact) -> Exact:
    """The matrix product. Integers stay integers."""
    if not left.size or not right.size:
        return arrays.zeros((len(left), right.shape[1]))
    if all(type(value) is int for side in (left, right) for value in side.flat):
        result = flint.fmpz_mat(left.tolist()) * flint.fmpz_mat(right.tolist())
        return arrays.objects(map(int, result.entries())).reshape(len(left), -1)
    return _array(_matrix(left) * _matrix(right))


def _pivots(echelon: Any, rank: int) -> list[int]:
    pivots, column = [], 0
    for row in range(rank):
        while echelon[row, column] == 0:
            column += 1
        pivots.append(column)
    return pivots


def independent_rows(values: Exact) -> list[int]:
    """A maximal set of independent rows, earlier rows preferred."""
    if not values.size:
        return []
    columns = _integer_rows(values).transpose()
    # Rows independent modulo a prime are independent, so a full count needs no big numbers.
    echelon, rank = flint.nmod_mat(columns, _PRIME).rref()
    if rank < min(len(values), int(values.astype(bool).any(axis=0).sum())):
        echelon, _, rank = columns.rref()
    return _pivots(echelon, rank)


def pseudo_inverse(values: Exact) -> Exact:
    basis = independent_rows(values)
    if not basis:
        return arrays.zeros(values.shape[::-1])
    matrix, rows = _matrix(values), _matrix(values[basis]).transpose()
    image = matrix * rows
    solver = rows * (image.transpose() * image).inv() * rows.transpose()
    parts = (_matrix(values[part].T) for part in chunks(len(values), 20 * values.shape[1]))
    return np.hstack([_array(solver * part) for part in parts])


def cone_point(strict: Exact, weak: Exact) -> Exact | None:
    """A vector x with strict·x > 0 and weak·x ≥ 0, or None if there is none.

    This is the LP of Motzkin's alternative, solved by the simplex method in integers with
    Bland's rule. Floats cannot do it: a greedy tie makes the cone flat.
    """
    size = strict.shape[1]
    if not len(strict):
        return arrays.zeros(size)
    count = len(strict) + len(weak)
    tableau = np.zeros((size + 2, count + size + 2), dtype=object)
    for position, row in enumerate([*strict, *weak]):
        tableau[:size, position] = arrays.as_integers(row)[0]
    tableau[size, : len(strict)] = tableau[size, -1] = 1
    tableau[-1] = tableau[:-1].sum(axis=0)
    tableau[np.arange(size + 1), count + np.arange(size + 1)] = 1
    basis, scale = list(range(count, count + size + 1)), 1
    while tableau[-1, -1] != 0:
        entering = next((j for j in range(count) if tableau[-1, j] > 0), None)
        if entering is None:
            return arrays.objects(Fraction(-cost - scale) for cost in tableau[-1, count:-2])
        column = tableau[:, entering].copy()
        _, _, leaving = min(
            (Fraction(tableau[i, -1], column[i]), basis[i], i)
            for i in range(size + 1)
            if column[i] > 0
        )
        pivot_row = tableau[leaving].copy()
        tableau = (tableau * column[leaving] - np.outer(column, pivot_row)) // scale
        tableau[leaving], scale, basis[leaving] = pivot_row, column[leaving], entering
    return None
