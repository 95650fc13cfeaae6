"""One convex set of witnesses in floats, and the greatest x·z − ε′ among those with a small load.

If that is negative, a dual vector is the evidence of a fact. Every box is posed as [−1, 1], and the
least scale of the band is the unit.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._checker.checker import ZERO, Pattern, Space, Vector, at_most, dot
from beopt._exact.arrays import Floats
from beopt._solvers.program import Program

_MOST_CELLS = 1_000_000
_RIDGES = np.array([2**-24, 2**-16, *2 ** np.arange(-10, 10.5, 0.5), 2**16, 2**24])[:, None]
_TINY = 1e-30


class Guesses(NamedTuple):
    """The `coefficients` with the least `excess`, which is `Space.excess`, and some witnesses u."""

    excess: float
    coefficients: Floats
    points: Floats


class Piece:
    """One convex set of witnesses in floats: the means are `means`·u + `offsets`."""

    def __init__(self, space: Space, pattern: Pattern | None, unit: Fraction) -> None:
        self.pattern = pattern
        parts = [space.blocks(x, pattern) for x in space.vectors]
        offsets = [x.get(("1", 0), ZERO) for x in space.vectors]
        self.factors: list[list[Fraction]] = []  # from a row's dual to its multiplier, by block
        self.balls: list[tuple[int, slice]] = []
        means, rows, limits, width = [], [], [], 0
        for block, (_, region, inequalities) in enumerate(parts[0]):
            directions = [part[block][0] for part in parts]
            used = sorted({i for x in (*directions, *(r for r, _ in inequalities)) for i in x})
            at_most(len(used) * (len(parts) + len(used)), _MOST_CELLS, "a cone program")
            middle = {i: (region.low[i] + region.high[i]) / 2 for i in used}
            half = {i: region.high[i] - middle[i] for i in used}
            means.append(_scaled(directions, half, [unit] * len(directions)))
            offsets = [offset + dot(x, middle) for offset, x in zip(offsets, directions)]
            sizes = [
                sum(abs(v) * half[i] for i, v in row.items()) + abs(limit - dot(row, middle))
                or unit
                for row, limit in inequalities
            ]
            rows.append(_scaled([row for row, _ in inequalities], half, sizes))
            limits += [float((b - dot(a, middle)) / s) for (a, b), s in zip(inequalities, sizes)]
            self.factors.append([unit / size for size in sizes])
            if region.norm and used:
                self.balls.append((region.norm, slice(width, width + len(used))))
            width += len(used)
        self.means, self.limits = np.hstack(means), np.array(limits)
        self.offsets = np.array([float(offset / unit) for offset in offsets])
        (a, b), (c, d) = rows[0].shape, rows[1].shape
        self.rows = np.block([[rows[0], np.zeros((a, d))], [np.zeros((c, b)), rows[1]]])

    def program(self, law: int, sign: int, given: list[int], top: float, norm: int) -> Program:
        """The variables are u, the means of the given laws, ε′, and |·| for each 1-norm."""
        width, count = self.means.shape[1], len(given)
        scale = width + count
        balls = [(p, part, False) for p, part in self.balls]
        balls += [(norm, slice(width, scale), True)] * bool(count)
        size = scale + 1 + sum(part.stop - part.start for p, part, _ in balls if p == 1)
        unit, spare = np.eye(size), scale + 1
        rows = [self.means[given] @ unit[:width] - unit[width:scale], self.rows @ unit[:width]]
        limits, cones = [-self.offsets[given], self.limits], []
        for p, part, is_load in balls:  # the radius is ε′ for the load, and otherwise 1
            inside, radius = unit[part], unit[scale] * is_load
            if p == 2:
                offset = np.eye(len(inside) + 1)[0] * (not is_load)
                cones.append((np.vstack([radius, inside]), offset))
                continue
            sizes, spare = unit[spare : spare + len(inside)], spare + len(inside)
            rows += [inside - sizes, -inside - sizes, (sizes.sum(axis=0) - radius)[None]]
            limits += [np.zeros(2 * len(inside)), np.array([float(not is_load)])]
        upper = np.append(np.ones(width), np.full(size - width, 2 * top))
        lower = -upper
        lower[scale], upper[scale] = 1, top
        row_upper = np.concatenate(limits)
        row_lower = np.where(np.arange(len(row_upper)) < count, row_upper, -np.inf)
        objective = sign * self.means[law] @ unit[:width] - unit[scale]
        return Program(objective, lower, upper, np.vstack(rows), row_lower, row_upper, cones)

    def guesses(self, law: int, sign: int, given: list[int], top: float, norm: int) -> Guesses:
        """Ridge regressions of the law on the given ones. They settle most cases with no solver.

        A ridge λ gives the best u for a cost of load + λ‖u‖², so for one ball some λ is optimal.
        """
        known, own, offsets = self.means[given], sign * self.means[law], self.offsets[given]
        spectrum, axes = np.linalg.eigh(known @ known.T)
        shrink = 1 / (np.maximum(spectrum, 0) + _RIDGES)
        # The given laws have the means t·slope + rest, and t is to make their load 1.
        slope = (shrink * (known @ own @ axes)) @ axes.T
        rest = (_RIDGES * shrink * (offsets @ axes)) @ axes.T
        square, mixed, least = _dots(slope, slope) + _TINY, _dots(slope, rest), _dots(rest, rest)
        t = (np.sqrt(mixed**2 + square * np.maximum(1 - least, _TINY)) - mixed) / square
        t = np.maximum(t, _TINY)[:, None]
        coefficients = slope + rest / t
        left = own - coefficients @ known
        points, reach = left * (t / _RIDGES), np.abs(left)
        inside = np.clip(points, -1, 1)
        for p, part in self.balls:
            lengths = _lengths(points[:, part], p)
            inside[:, part] = points[:, part] / np.maximum(lengths, 1)[:, None]
            support = _lengths(left[:, part], 2) if p == 2 else reach[:, part].max(axis=1)
            reach[:, part], reach[:, part.start] = 0, support
        size = _lengths(coefficients, 2) if norm == 2 else np.abs(coefficients).max(1, initial=0)
        excess = reach.sum(axis=1) + sign * self.offsets[law] - coefficients @ offsets
        excess += np.maximum(size - 1, top * (size - 1))
        if len(self.limits):
            inside = inside[(inside @ self.rows.T <= self.limits).all(axis=1)]
        return Guesses(float(excess.min()), coefficients[excess.argmin()], inside)


def _dots(first: Floats, second: Floats) -> Floats:
    return (first * second).sum(axis=1)


def _lengths(rows: Floats, norm: int) -> Floats:
    return np.sqrt(_dots(rows, rows)) if norm == 2 else np.abs(rows).sum(axis=1)


def _scaled(rows: list[Vector], half: Vector, sizes: Sequence[Any]) -> Floats:
    values = [
        [float(row.get(i, 0) * h / s) for i, h in half.items()] for row, s in zip(rows, sizes)
    ]
    return np.array(values).reshape(len(rows), len(half))


def made_feasible(program: Program, count: int) -> Program:
    """If no witness of a piece has so small a load, let each mean be missed at a high price.

    The dual vector is then a long one along the ray that shows it.
    """
    misses = np.eye(len(program.matrix), count)
    price = 1e3 * (1 + np.abs(program.objective).sum())
    reach = 2 * (np.abs(program.matrix[:count]).sum(axis=1) + np.abs(program.row_upper[:count]))
    return Program(
        np.append(program.objective, np.full(2 * count, -price)),
        np.append(program.lower, np.zeros(2 * count)),
        np.concatenate([program.upper, reach, reach]),
        np.hstack([program.matrix, misses, -misses]),
        program.row_lower,
        program.row_upper,
        [(np.pad(matrix, ((0, 0), (0, 2 * count))), offset) for matrix, offset in program.cones],
    )
