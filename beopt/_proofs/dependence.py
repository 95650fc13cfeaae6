"""Facts of dependence: a cone program suggests the evidence, and the checker's rule judges it.

The program maximises x·z − ε′ over the witnesses z of one piece whose load is within ε′. If that is
negative, its dual vector is the evidence. It is posed with every box as [−1, 1], and with the
least scale of the band as the unit.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._checker.checker import ZERO, Pattern, Space, Vector, at_most, combine, number
from beopt._exact.arrays import Floats
from beopt._proofs.regions import best_multipliers, written
from beopt._runtime.budget import Budget
from beopt._solvers import conic
from beopt._solvers.program import Program

_MARGIN = 1e-7  # a witness with more than this to spare settles independence; it only costs a fact
_MOST_CELLS = 1_000_000
_MOST_RATIO = 10**100  # of a mean to ε, so that its square is a float
_POOL = 4_000
_ROUNDINGS: tuple[Callable[[float], Fraction], ...] = (
    lambda x: Fraction(round(x * 10**4), 10**4),
    lambda x: Fraction(x).limit_denominator(200),  # an exact tie usually has simple multipliers
    lambda x: Fraction(round(x * 10**8), 10**8),
    lambda x: Fraction(x).limit_denominator(20_000),
    Fraction,
)


class Fact(NamedTuple):
    """`law` cannot come after all of `given`. Sets of laws are the bits of an integer."""

    law: int
    given: int
    entry: list[Any]  # as the certificate holds it


def members(laws: int) -> list[int]:
    return [j for j in range(laws.bit_length()) if laws >> j & 1]


class _Piece:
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
            offsets = [offset + _at(x, middle) for offset, x in zip(offsets, directions)]
            sizes = [
                sum(abs(v) * half[i] for i, v in row.items()) + abs(limit - _at(row, middle))
                or unit
                for row, limit in inequalities
            ]
            rows.append(_scaled([row for row, _ in inequalities], half, sizes))
            limits += [float((b - _at(a, middle)) / s) for (a, b), s in zip(inequalities, sizes)]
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


def _at(row: Vector, point: Vector) -> Fraction:
    return sum((value * point[i] for i, value in row.items()), ZERO)


def _scaled(rows: list[Vector], half: Vector, sizes: Sequence[Any]) -> Floats:
    values = [
        [float(row.get(i, 0) * h / s) for i, h in half.items()] for row, s in zip(rows, sizes)
    ]
    return np.array(values).reshape(len(rows), len(half))


class Dependence:
    """Finds and remembers the facts of one band of scales."""

    def __init__(
        self,
        space: Space,
        patterns: Sequence[Pattern | None],
        scales: tuple[Fraction, Fraction],
        budget: Budget,
    ) -> None:
        at_most(int(max(space.sizes) / scales[0]), _MOST_RATIO, "the ratio of a mean to ε")
        self._space, self._scales, self._budget = space, scales, budget
        self._top = float(scales[1] / scales[0])
        pieces = [_Piece(space, pattern, scales[0]) for pattern in patterns]
        self._sides = list(itertools.product(space.signs, pieces))
        self._facts: list[list[Fact]] = [[] for _ in space.vectors]
        self._free_after: list[list[int]] = [[] for _ in space.vectors]
        self._pool = np.zeros((_POOL, len(space.vectors)))  # the costs of witnesses found so far
        self._pooled = 0
        self.near_tie = False

    def fact(self, law: int, given: int) -> Fact | None:
        """A fact that rests on some of `given`, or None if the law seems independent of them."""
        for known in self._facts[law]:
            if not known.given & ~given:
                return known
        if any(not given & ~free for free in self._free_after[law]):
            return None
        if not (found := self._solved(law, members(given))):
            self._free_after[law].append(given)
            return None
        self._facts[law].append(self._on_fewer(law, *found))
        return self._facts[law][-1]

    def _on_fewer(self, law: int, fact: Fact, ranked: list[int]) -> Fact:
        """A fact that rests on fewer laws serves in more places. The weightiest are tried."""
        for count in range(len(ranked)):
            if found := self._solved(law, sorted(ranked[:count])):
                return found[0]
        return fact

    def _seen_independent(self, law: int, given: list[int]) -> bool:
        pool = self._pool[: self._pooled]
        loads = np.maximum(pool[:, given].sum(axis=1), 1)
        within = loads <= self._top**self._space.claim.norm * (1 + _MARGIN / 10)
        return bool((within & (pool[:, law] > loads * (1 + _MARGIN))).any())

    def _solved(self, law: int, given: list[int]) -> tuple[Fact, list[int]] | None:
        """A fact, and the given laws in the order of their weight in it."""
        self._budget.check()
        if self._seen_independent(law, given):
            return None
        norm, duals = self._space.claim.norm, []
        for sign, piece in self._sides:
            program = piece.program(law, sign, given, self._top, norm)
            solution = conic.solve(program, self._budget)
            if solution.x is None:
                solution = conic.solve(_made_feasible(program, len(given)), self._budget)
            if solution.x is None or solution.row_duals is None:
                self.near_tie = True
                return None
            means = piece.means @ solution.x[: piece.means.shape[1]] + piece.offsets
            self._pool[self._pooled % _POOL] = np.abs(means) ** norm
            self._pooled += 1
            if self._seen_independent(law, given):
                return None
            duals.append(solution.row_duals)
        evidence = []
        for (sign, piece), dual in zip(self._sides, duals):
            x = combine([(sign, self._space.vectors[law])])
            for part in self._candidates(x, given, piece, dual):
                if self._space.excess(x, given, piece.pattern, part, self._scales) <= 0:
                    evidence.append(part)
                    break
            else:
                self.near_tie = True
                return None
        weights = np.abs(np.array([dual[: len(given)] for dual in duals])).max(axis=0)
        fact = Fact(law, sum(1 << j for j in given), [law, given, evidence])
        return fact, [given[i] for i in np.argsort(-weights, kind="stable")]

    def _candidates(
        self, x: Vector, given: list[int], piece: _Piece, dual: Floats
    ) -> Iterator[Any]:
        """At a tie the solver's multipliers are often not unique, and so not simple fractions.

        Then only the coefficients are rounded, and an exact LP gives the multipliers.
        """
        rounded = []
        for part in _rounded(dual, len(given), piece.factors):
            rounded.append(part)
            yield part
        for a, *y in rounded[:2] if len(piece.limits) else ():
            terms = ((-number(factor), self._space.vectors[j]) for factor, j in zip(a, given))
            blocks = self._space.blocks(combine([(1, x), *terms]), piece.pattern)
            yield [a, *(best_multipliers(*block) or own for block, own in zip(blocks, y))]


def _made_feasible(program: Program, count: int) -> Program:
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


def _rounded(dual: Floats, count: int, factors: list[list[Fraction]]) -> Iterator[list[Any]]:
    """The evidence for one sign and piece, in short numbers first."""
    for rounding in _ROUNDINGS:
        values = map(rounding, dual.tolist())
        coefficients = [written(next(values)) for _ in range(count)]
        blocks = [[written(max(next(values), ZERO) * f) for f in block] for block in factors]
        yield [coefficients, *blocks]
