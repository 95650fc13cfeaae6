"""Evidence about a continuous class: patterns that no layer plays, and a box around a polytope."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._checker.checker import ZERO, Claim, Inequality, Pattern, Region, Vector, at_most
from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact
from beopt._exact.numbers import exact_text
from beopt._exact.pacing import checkpoint
from beopt._exact.simplex import Polyhedron

_MOST_ROWS = 400  # of an exact LP, which no time limit can cut short


def written(value: Fraction) -> int | str:
    """A number as a certificate holds it."""
    return value.numerator if value.denominator == 1 and abs(value) < 2**53 else exact_text(value)


class InquiringClaim(Claim):
    """A claim that finds the evidence for a region or a pattern just before it is checked."""

    def __init__(self, document: dict[str, Any]) -> None:
        super().__init__(document, checkpoint)
        self._possible: set[tuple[int, Pattern]] = set()
        if self.functions.kind == "polytope":
            self.extents = [[] for _ in range(self.horizon)]

    def bounded_region(self, h: int) -> Region:
        if self.extents and not self.extents[h]:
            rows, width = self.functions.region(h).inequalities, self.functions.width(h)
            axes = (sign * axis for axis in _identity(width) for sign in (-1, 1))
            self.extents[h] = list(_duals(*_dense(rows, width), axes))
        return super().bounded_region(h)

    def can_play(self, h: int, pattern: Pattern) -> bool:
        known = (h, pattern) in self._possible or (h, pattern) in self.impossible
        if self.functions.kind != "tabular" and not known:
            self.pace()
            rows, strict = self.preferences(h, pattern)
            at_most(len(rows), _MOST_ROWS, "the number of inequalities of a pattern")
            y = _contradiction(*_dense(rows, self.functions.width(h)), np.array(strict, bool))
            if y is None:
                self._possible.add((h, pattern))
            else:
                self.impossible[h, pattern] = list(map(written, y))
        return super().can_play(h, pattern)

    def evidence(self) -> dict[str, Any]:
        """The keys of `upper_proof` that all cases share."""
        patterns = [[h, list(map(list, p)), y] for (h, p), y in self.impossible.items()]
        found = {"extents": self.extents, "impossible": patterns}
        return {key: value for key, value in found.items() if value}


def _dense(rows: Sequence[Inequality], width: int) -> tuple[Exact, Exact]:
    matrix = arrays.zeros((len(rows), width))
    for i, (row, _) in enumerate(rows):
        matrix[i, list(row)] = list(row.values())
    return matrix, arrays.objects(limit for _, limit in rows)


def _identity(size: int) -> Exact:
    return np.eye(size, dtype=int).astype(object)


def _duals(matrix: Exact, limits: Exact, directions: Iterable[Exact]) -> Iterator[list[int | str]]:
    """For each direction v, the y ≥ 0 with yA = v that makes y·b least."""
    polyhedron = Polyhedron(matrix, limits)
    for direction in directions:
        checkpoint()
        tight = np.flatnonzero(matrix.dot(polyhedron.maximise(direction).point) == limits)
        # A multiple of the direction is a combination of the tight rows, with weights ≥ 0.
        sums, signs = np.vstack([matrix[tight], -direction]).T, _identity(len(tight) + 1)
        weights = linalg.cone_point(signs[-1:], np.vstack([signs, sums, -sums]))
        assert weights is not None
        y = arrays.zeros(len(limits))
        y[tight] = weights[:-1] / weights[-1]
        yield list(map(written, y))


def best_multipliers(direction: Vector, region: Region, rows: Sequence[Inequality]) -> Any:
    """Those that make `Region.greatest` exact on a box. None for a ball, or for too many rows."""
    width = len(region.low)
    if region.norm or not rows or len(rows) + 2 * width > _MOST_ROWS:
        return None
    matrix, limits = _dense([*rows, (direction, ZERO)], width)
    sides = np.vstack([matrix[:-1], _identity(width), -_identity(width)])
    ends = arrays.objects([*limits[:-1], *region.high, *(-low for low in region.low)])
    return next(_duals(sides, ends, matrix[-1:]))[: len(rows)]


def _contradiction(matrix: Exact, limits: Exact, strict: np.ndarray) -> Exact | None:
    """Motzkin's multipliers, if no θ has matrix·θ ≤ limits with the `strict` rows strict.

    The box or the ball of a linear class plays no part: it holds a multiple of every θ.
    """
    slacks = np.column_stack([-matrix, limits])  # on (t·θ, t), with t > 0
    positive = _identity(slacks.shape[1])[-1:]
    if linalg.cone_point(np.vstack([slacks[strict], positive]), slacks[~strict]) is not None:
        return None
    identity = _identity(len(limits))
    gain = strict.astype(int).astype(object) - limits
    y = linalg.cone_point(gain[None], np.vstack([identity, matrix.T, -matrix.T, -limits]))
    return None if y is None else y / y.max()
