"""Linear programs over one polyhedron Aθ ≤ b, in integers, so that every answer is exact.

A vertex is given by a basis: d independent rows that hold with equality. The dual simplex method
finds a first vertex, and the primal method walks along edges from there. Both fall back on Bland's
rule, the lowest index first, wherever they could otherwise cycle.
"""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpz_mat

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats
from beopt._exact.pacing import checkpoint

_REMEMBERED_CELLS = 1_000_000  # of the bases that are kept as starting points


class Empty(Exception):
    """No θ satisfies all of `rows`."""

    def __init__(self, rows: list[int]) -> None:
        self.rows = sorted(rows)


class Unbounded(Exception):
    """The polyhedron holds a half-line in the direction `ray`."""

    def __init__(self, ray: list[int]) -> None:
        self.ray = ray


class Vertex(NamedTuple):
    """The point `numerators` over `divisor`, with the value of the objective there."""

    value: Fraction
    numerators: Exact
    divisor: int

    @property
    def point(self) -> Exact:
        return arrays.objects(Fraction(x, self.divisor) for x in self.numerators)


class _Basis(NamedTuple):
    """The inverse of the matrix of `rows` is `adjugate` over `divisor`, which is positive."""

    rows: tuple[int, ...]
    adjugate: Any
    divisor: Any

    def exchanged(self, position: int, row: int, weights: list[Any]) -> "_Basis":
        """With `row` at `position`. `weights` is that row times the adjugate."""
        size, pivot = len(self.rows), weights[position]
        column = fmpz_mat(size, 1, [self.adjugate[i, position] for i in range(size)])
        shifted = [w - self.divisor if i == position else w for i, w in enumerate(weights)]
        adjugate = (self.adjugate * pivot - column * fmpz_mat([shifted])) / self.divisor
        rows = (*self.rows[:position], row, *self.rows[position + 1 :])
        return _Basis(rows, adjugate, pivot) if pivot > 0 else _Basis(rows, -adjugate, -pivot)


def _primitive(row: Any) -> tuple[int, ...]:
    common = math.gcd(*row) or 1
    return tuple(x // common for x in row)


def _rough(numerators: Any, divisor: Any) -> Floats:
    """Floats that only choose where a walk starts, so those out of range may be cut off."""
    divisor = int(divisor)
    far = divisor << 900
    return np.array([min(max(int(x), -far), far) / divisor for x in numerators])


class Polyhedron:
    """matrix·θ ≤ limits. Raises `Empty`, or `Unbounded` if the set holds a whole line.

    >>> rows = np.array([[-1, 0], [0, -1], [2, 3]], object)
    >>> triangle = Polyhedron(rows, np.array([0, 0, 1], object))
    >>> triangle.maximise(np.array([1, 1], object)).value
    Fraction(1, 2)
    """

    def __init__(self, matrix: Exact, limits: Exact) -> None:
        rows = [arrays.as_integers(row)[0].tolist() for row in np.column_stack([matrix, limits])]
        self._rows = [row[:-1] for row in rows]
        self._limits = [row[-1] for row in rows]
        self._matrix, self._width = fmpz_mat(self._rows), matrix.shape[1]
        self._row_along = {_primitive(row): i for i, row in enumerate(self._rows) if any(row)}
        self._limit_column = fmpz_mat(len(rows), 1, self._limits)
        independent = linalg.independent_rows(matrix)
        if len(independent) < self._width:
            self._refuse_line(matrix, limits)
        square = fmpz_mat([self._rows[i] for i in independent])
        divisor = abs(square.det())
        adjugate = (square.inv() * divisor).numer_denom()[0]
        first = self._first_vertex(_Basis(tuple(independent), adjugate, divisor))
        self._visited = [first], _rough(self._point(first).entries(), first.divisor)[None]

    def __reduce__(self) -> tuple[Any, ...]:
        """FLINT's matrices cannot be pickled, so another process builds them again."""
        rows = np.array([[*row, limit] for row, limit in zip(self._rows, self._limits)], object)
        return Polyhedron, (rows[:, :-1], rows[:, -1])

    def _refuse_line(self, matrix: Exact, limits: Exact) -> None:
        """The set is empty exactly if its section by independent coordinates is."""
        if columns := linalg.independent_rows(matrix.T):
            Polyhedron(matrix[:, columns], limits)
        elif (limits < 0).any():
            raise Empty([int(limits.argmin())])
        lines = self._matrix.nullspace()[0]
        raise Unbounded([int(lines[i, 0]) for i in range(self._width)])

    def _point(self, basis: _Basis) -> Any:
        """The vertex, times the divisor."""
        return basis.adjugate * fmpz_mat(self._width, 1, [self._limits[i] for i in basis.rows])

    def _slacks(self, basis: _Basis) -> list[Any]:
        return (self._limit_column * basis.divisor - self._matrix * self._point(basis)).entries()

    def _weights(self, basis: _Basis, row: list[int]) -> list[Any]:
        """`row` as a combination of the basis's rows, times the divisor."""
        return (fmpz_mat([row]) * basis.adjugate).entries()

    def _first_vertex(self, basis: _Basis) -> _Basis:
        """Maximises the sum of the basis's own rows, for which that basis is dual feasible."""
        objective = [sum(column) for column in zip(*(self._rows[i] for i in basis.rows))]
        while True:
            checkpoint()
            violated = next((i for i, slack in enumerate(self._slacks(basis)) if slack < 0), None)
            if violated is None:
                return basis
            weights = self._weights(basis, self._rows[violated])
            prices = self._weights(basis, objective)
            leaving = [
                (fmpq(prices[j], w), basis.rows[j], j) for j, w in enumerate(weights) if w > 0
            ]
            if not leaving:
                raise Empty([violated, *(i for i, w in zip(basis.rows, weights) if w)])
            basis = basis.exchanged(min(leaving)[2], violated, weights)

    def maximise(self, direction: Exact) -> Vertex:
        """A best vertex for `direction`. Raises `Unbounded` if there is no maximum.

        The walk starts from the best of the vertices at which earlier walks ended.
        """
        objective, denominator = arrays.as_integers(direction)
        bases, points = self._visited
        scores = points @ _rough(objective, np.abs(objective).max() or 1)
        start = bases[int(scores.argmax())]
        basis = (
            start if self._at_limit(start, objective) else self._climb(start, objective.tolist())
        )
        point, divisor = arrays.objects(map(int, self._point(basis).entries())), int(basis.divisor)
        if basis is not start:  # later ones come first, to win ties
            kept = _REMEMBERED_CELLS // (self._width**2 + 100)
            self._visited = (
                [basis, *bases[:kept]],
                np.vstack([_rough(point, divisor), points[:kept]]),
            )
        return Vertex(Fraction(objective.dot(point), divisor * denominator), point, divisor)

    def _at_limit(self, basis: _Basis, objective: Exact) -> bool:
        """Whether the objective is a multiple of a row that is tight at this vertex.

        That spares the many pivots that prove optimality where most rows meet, as they do at 0.
        """
        if (row := self._row_along.get(_primitive(objective))) is None:
            return False
        side = (fmpz_mat([self._rows[row]]) * self._point(basis))[0, 0]
        return side == self._limits[row] * basis.divisor

    def _climb(self, basis: _Basis, objective: list[int]) -> _Basis:
        stalled = False
        while True:
            checkpoint()
            prices = self._weights(basis, objective)
            improving = [j for j, price in enumerate(prices) if price < 0]
            if not improving:
                return basis
            leaving = min(improving, key=(basis.rows if stalled else prices).__getitem__)
            edge = [-basis.adjugate[i, leaving] for i in range(self._width)]
            rates = (self._matrix * fmpz_mat(self._width, 1, edge)).entries()
            slacks = self._slacks(basis)
            entering = None  # the first row that the edge meets: the least slack over rate
            for i, (slack, rate) in enumerate(zip(slacks, rates)):
                if rate > 0 and (
                    entering is None or slack * rates[entering] < slacks[entering] * rate
                ):
                    entering = i
            if entering is None:
                raise Unbounded(list(map(int, edge)))
            stalled = slacks[entering] == 0
            basis = basis.exchanged(leaving, entering, self._weights(basis, self._rows[entering]))
