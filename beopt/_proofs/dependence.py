"""Facts of dependence: floats suggest the evidence, and the checker's rule judges it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._checker.checker import ZERO, Pattern, Space, Vector, at_most, combine, number
from beopt._exact.arrays import Floats
from beopt._proofs.pieces import Piece, made_feasible
from beopt._proofs.regions import best_multipliers, written
from beopt._proofs.subsets import Shelf, members, set_of
from beopt._runtime.budget import Budget
from beopt._solvers import conic

_MARGIN = 1e-7  # a witness with more than this to spare settles independence; it only costs a fact
_MOST_RATIO = 10**100  # of a mean to ε, so that its square is a float
_GUESSED_RATIO = 10**6  # beyond it, regressions are lost in rounding
_POOL = 1_000
_ROUNDINGS: tuple[Callable[[float], Fraction], ...] = (
    lambda x: Fraction(round(x * 10**4), 10**4),
    lambda x: Fraction(x).limit_denominator(200),  # an exact tie usually has simple multipliers
    lambda x: Fraction(round(x * 10**8), 10**8),
    lambda x: Fraction(x).limit_denominator(20_000),
    Fraction,
)


class Fact(NamedTuple):
    """`law` cannot come after all of `given`, a set of laws."""

    law: int
    given: int
    entry: list[Any]  # as the certificate holds it


class _Suggestion(NamedTuple):
    """For each sign and piece: coefficients of the given laws, and then multipliers."""

    given: list[int]
    duals: list[Floats]


class Dependence:
    """Finds and remembers the facts of one band of scales."""

    def __init__(
        self,
        space: Space,
        patterns: Sequence[Pattern | None],
        scales: tuple[Fraction, Fraction],
        budget: Budget,
    ) -> None:
        at_most(ratio := int(max(space.sizes) / scales[0]), _MOST_RATIO, "the ratio of a mean to ε")
        self._space, self._scales, self._budget = space, scales, budget
        self._top, self._guessing = float(scales[1] / scales[0]), ratio < _GUESSED_RATIO
        pieces = [Piece(space, pattern, scales[0]) for pattern in patterns]
        self._sides = list(itertools.product(space.signs, pieces))
        self.facts: list[Shelf[Fact]] = [Shelf() for _ in space.vectors]
        self._free_after: list[Shelf[None]] = [Shelf() for _ in space.vectors]
        self._pool = np.zeros((_POOL, len(space.vectors)))  # the costs of the latest witnesses
        self._pooled = 0
        self.near_tie = False

    def inherit(self, wider: "Dependence") -> None:
        """Start from the facts of a band that holds this one."""
        self.facts = [shelf.copy() for shelf in wider.facts]

    def fact(self, law: int, given: int) -> Fact | None:
        """A fact that rests on some of `given`, or None if the law seems independent of them."""
        if known := self.facts[law].within(given):
            return known
        if not (whole := self._suggested(law, members(given))):
            return None
        for suggestion in reversed(self._on_fewer(law, whole)):
            if fact := self._proven(law, suggestion):
                self.facts[law].add(fact.given, fact)
                return fact
        self.near_tie = True
        self._free_after[law].add(given, None)
        return None

    def _on_fewer(self, law: int, whole: _Suggestion) -> list[_Suggestion]:
        """Ever shorter suggestions, from the weightiest laws. A short fact serves more often."""
        weights = np.abs([dual[: len(whole.given)] for dual in whole.duals]).max(axis=0)
        ranked = [whole.given[i] for i in np.argsort(-weights, kind="stable")]
        found, too_few, enough = [whole], -1, len(ranked)
        while enough - too_few > 1:
            count = (too_few + enough) // 2
            if shorter := self._suggested(law, sorted(ranked[:count])):
                found.append(shorter)
                enough = count
            else:
                too_few = count
        return found

    def _suggested(self, law: int, given: list[int]) -> _Suggestion | None:
        """None if the law seems independent."""
        if self._free_after[law].covers(set_of(given)):
            return None
        self._budget.check()
        if self._witnessed(law, given, self._pool[: self._pooled]) is not None:
            return None
        norm, duals = self._space.claim.norm, {}
        for side, (sign, piece) in enumerate(self._sides if self._guessing else ()):
            excess, coefficients, points = piece.guesses(law, sign, given, self._top, norm)
            if excess < -_MARGIN:
                duals[side] = np.append(coefficients, np.zeros(len(piece.limits)))
            elif self._offered(law, given, piece, points):
                return None
        for side, (sign, piece) in enumerate(self._sides):
            if side in duals:
                continue
            program = piece.program(law, sign, given, self._top, norm)
            solution = conic.solve(program, self._budget)
            if solution.x is None:
                solution = conic.solve(made_feasible(program, len(given)), self._budget)
            if solution.x is None or solution.row_duals is None:
                self.near_tie = True
                self._free_after[law].add(set_of(given), None)
                return None
            if self._offered(law, given, piece, solution.x[None, : piece.means.shape[1]]):
                return None
            duals[side] = solution.row_duals
        return _Suggestion(given, [duals[side] for side in range(len(duals))])

    def _offered(self, law: int, given: list[int], piece: Piece, points: Floats) -> bool:
        """Whether one of these points of the piece is a witness. It then joins the pool."""
        costs = np.abs(points @ piece.means.T + piece.offsets) ** self._space.claim.norm
        if (witness := self._witnessed(law, given, costs)) is None:
            return False
        self._pool[self._pooled % _POOL] = witness
        self._pooled += 1
        return True

    def _witnessed(self, law: int, given: list[int], costs: Floats) -> Floats | None:
        """A row of `costs` that shows independence. All the laws that it can bear are noted."""
        counted = np.zeros(costs.shape[1])
        counted[given] = 1
        loads, top = costs @ counted, self._top**self._space.claim.norm * (1 + _MARGIN / 10)
        ceilings = np.minimum(costs[:, law] / (1 + _MARGIN), top)
        able = np.flatnonzero((loads <= ceilings) & (ceilings >= 1))
        if not len(able):
            return None
        best = able[(loads[able] / ceilings[able]).argmin()]
        others = costs[best] * (1 - counted)
        order = others.argsort()
        borne = order[loads[best] + others[order].cumsum() <= ceilings[best]]
        self._free_after[law].add(set_of(borne.tolist()), None)
        return costs[best]

    def _proven(self, law: int, suggestion: _Suggestion) -> Fact | None:
        given, evidence = suggestion.given, []
        for (sign, piece), dual in zip(self._sides, suggestion.duals):
            x = combine([(sign, self._space.vectors[law])])
            for part in self._candidates(x, given, piece, dual):
                if self._space.excess(x, given, piece.pattern, part, self._scales) <= 0:
                    evidence.append(part)
                    break
            else:
                return None
        return Fact(law, set_of(given), [law, given, evidence])

    def _candidates(self, x: Vector, given: list[int], piece: Piece, dual: Floats) -> Iterator[Any]:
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


def _rounded(dual: Floats, count: int, factors: list[list[Fraction]]) -> Iterator[list[Any]]:
    """The evidence for one sign and piece, in short numbers first."""
    for rounding in _ROUNDINGS:
        values = map(rounding, dual.tolist())
        coefficients = [written(next(values)) for _ in range(count)]
        blocks = [[written(max(next(values), ZERO) * f) for f in block] for block in factors]
        yield [coefficients, *blocks]
