"""One convex piece of a set of witnesses, exactly and in floats."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE
from beopt._model.regions.region import Region


class Body(NamedTuple):
    """A piece in floats: low ≤ x ≤ high, rows·(x, 1) ≤ 0, and ‖M·(x, 1)‖ ≤ 1 for M in `balls`."""

    low: Floats
    high: Floats
    rows: Floats
    balls: list[Floats]
    expand: Floats


@dataclass(frozen=True, eq=False)
class Piece:
    """x lies in the product of `regions`, which have unit size, and cuts·(x, 1) ≤ 0.

    The witness that x stands for has the vector expand·(x, 1).
    """

    regions: Sequence[Region]
    expand: Exact
    cuts: Exact | None = None

    def blocks(self) -> Iterator[tuple[slice, Region]]:
        """Each region, with the place of its variables in x."""
        ends = itertools.accumulate(region.width for region in self.regions)
        return ((slice(end - r.width, end), r) for end, r in zip(ends, self.regions))

    def _placed(self, block: slice, matrix: Exact, constants: Exact) -> Exact:
        rows = arrays.zeros((len(matrix), self.expand.shape[1]))
        rows[:, block], rows[:, -1] = matrix, constants
        return rows

    @cached_property
    def bounds(self) -> tuple[Exact, Exact]:
        limits = [region.constraints for region in self.regions]
        return np.concatenate([c.low for c in limits]), np.concatenate([c.high for c in limits])

    @cached_property
    def rows(self) -> Exact:
        """Every linear constraint but the bounds, as rows·(x, 1) ≤ 0."""
        found = [arrays.zeros((0, self.expand.shape[1])) if self.cuts is None else self.cuts]
        for block, region in self.blocks():
            if sides := region.constraints.inequalities:
                found.append(unit_rows(self._placed(block, sides.matrix, -sides.limits)))
        return np.vstack(found)

    @cached_property
    def balls(self) -> list[Exact]:
        """Every curved constraint, as a matrix M with ‖M·(x, 1)‖ ≤ 1."""
        return [
            self._placed(block, *ellipsoid)
            for block, region in self.blocks()
            for ellipsoid in region.constraints.ellipsoids
        ]

    @cached_property
    def body(self) -> Body:
        low, high = map(arrays.floats, self.bounds)
        balls = [arrays.floats(ball) for ball in self.balls]
        return Body(low, high, arrays.floats(self.rows), balls, arrays.floats(self.expand))

    @cached_property
    def is_unit_ball(self) -> bool:
        """Whether the piece is ‖x‖ ≤ 1 and nothing else, and its witnesses are linear in x."""
        low, high, rows, balls, expand = self.body
        return (
            len(balls) == 1
            and not (len(rows) or expand[:-1, -1].any())
            and np.array_equal(balls[0], np.eye(len(low), len(low) + 1))
            and bool((low == -1).all() and (high == 1).all())
        )

    def support(self, directions: Exact) -> Exact:
        """A bound on w·(x, 1) for each row w. It ignores the cuts."""
        parts = (region.support(directions[:, block]) for block, region in self.blocks())
        return sum(parts, directions[:, -1])


def unit_rows(rows: Exact) -> Exact:
    """The rows that are not zero, each divided by its largest entry."""
    rows = rows[rows.astype(bool).any(axis=1)]
    return rows / np.abs(rows).max(axis=1, keepdims=True)


def identity(size: int) -> Exact:
    matrix = arrays.zeros((size, size))
    np.fill_diagonal(matrix, ONE)
    return matrix
