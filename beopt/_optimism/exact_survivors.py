"""Whether any function meets some limits on its errors, by linear programs in rationals.

They settle what floats cannot.
"""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import sqrt_above
from beopt._exact.pacing import paced
from beopt._model.classes.parametric import Parametric
from beopt._optimism.data import Slab
from beopt._runtime.budget import Budget

_MOST_CELLS = 20_000
_MOST_PATTERNS = 64


class Undecided(Exception):
    """The programs are too large or too many, or the answer turns on the surface of a ball."""


class ExactSurvivors:
    """Each row acts on the parameters of all steps, followed by the constant 1."""

    def __init__(self, functions: Parametric, slabs: Sequence[Slab]) -> None:
        horizon, states, actions = functions.shape
        self._functions, self._slabs = functions, slabs
        self._width = width = functions.width
        count = horizon * width + 1
        if count * (2 * count + 2 * len(slabs) + horizon * states * actions) > _MOST_CELLS:
            raise Undecided
        self._variables = np.eye(count, dtype=int).astype(object)
        self._f = np.zeros((horizon + 1, states, actions, count), dtype=object)
        for h, i in np.ndindex(horizon, width):
            column = functions.layer(h, tuple(self._variables[i, :width]))
            self._f[h, ..., h * width + i] = column.reshape(states, actions)

    def any_survivor(self, near: Floats | None, budget: Budget) -> Exact | None:
        """A survivor, or None if there is none. `near` is a function that nearly survives."""
        for pattern in self._patterns(near):
            budget.check()
            if (q := self.with_actions(pattern, False, near)) is not None:
                return q
        return None

    def _patterns(self, near: Floats | None) -> Iterator[Indices]:
        horizon, states, actions = self._functions.shape
        matters = np.zeros((horizon + 1, states), dtype=bool)
        for batch, _ in self._slabs:
            matters[batch.step + 1, batch.successors] = True
        matters = matters[:-1]
        if near is not None:
            yield np.where(matters, near.argmax(axis=2), -1)
        if actions ** int(matters.sum()) > _MOST_PATTERNS:
            raise Undecided
        for chosen in itertools.product(range(actions), repeat=int(matters.sum())):
            pattern = np.full(matters.shape, -1)
            pattern[matters] = chosen
            yield pattern

    def with_actions(self, pattern: Indices, strict: bool, near: Floats | None) -> Exact | None:
        """A survivor for which the pattern is greedy. An entry of −1 leaves a state free."""
        f, one = self._f, self._variables[-1]
        positive, rows = [one], []
        values = np.zeros((len(f), f.shape[1], len(one)), dtype=object)
        for h, s in np.argwhere(pattern >= 0):
            values[h, s] = f[h, s, pattern[h, s]]
            leads, beaten = values[h, s] - f[h, s], pattern[h, s] * strict
            positive += list(leads[:beaten])
            rows += [lead for lead in leads[beaten:] if lead.any()]
        for batch, limit in paced(self._slabs):
            errors = f[batch.step].reshape(-1, len(one))[batch.pairs]
            errors = errors - values[batch.step + 1, batch.successors]
            errors[:, -1] -= batch.rewards
            total = batch.masses.dot(errors)
            rows += [limit * one - total, limit * one + total]
        steps, regions = range(len(pattern)), [r.constraints for r in self._functions.regions]
        for h, region in enumerate(regions):
            if region.inequalities is not None:
                theta = self._variables[h * self._width : (h + 1) * self._width]
                rows += [limit * one - row.dot(theta) for row, limit in zip(*region.inequalities)]
        thetas = self._point(positive, rows, [list(zip(r.low, r.high)) for r in regions])
        if thetas is None:
            return None
        if not all(region.hold_at(theta) for region, theta in zip(regions, thetas)):
            thetas = self._point(positive, rows, [self._box_in_balls(h, near) for h in steps])
            if thetas is None:
                raise Undecided
        layers = [self._functions.layer(h, tuple(thetas[h])) for h in steps]
        return np.stack(layers).reshape(self._functions.shape)

    def _point(
        self, positive: list[Exact], rows: list[Exact], boxes: list[list[tuple[Fraction, Fraction]]]
    ) -> Exact | None:
        one, sides = self._variables[-1], []
        for variable, (low, high) in zip(self._variables, itertools.chain(*boxes)):
            sides += [variable - low * one, high * one - variable]
        point = linalg.cone_point(np.array(positive), np.array(rows + sides))
        return None if point is None else (point[:-1] / point[-1]).reshape(-1, self._width)

    def _box_in_balls(self, h: int, near: Floats | None) -> list[tuple[Fraction, Fraction]]:
        """A box inside the bounds and the ellipsoids of step h, about the parameters of `near`."""
        region = self._functions.regions[h]
        limits, centre = region.constraints, region.centre
        if near is not None and limits.ellipsoids:
            layer = arrays.objects(map(Fraction, near[h].flat))
            theta = linalg.pseudo_inverse(self._functions.design(h)).dot(layer)
            centre = arrays.objects(region.rounded(arrays.floats(theta)))
        room = (limits.high - limits.low).max()
        for matrix, offset in limits.ellipsoids:
            image, spread = matrix.dot(centre) + offset, np.abs(matrix).sum(axis=1)
            left = max(1 - sqrt_above(Fraction(image.dot(image))), Fraction(0))
            room = min(room, left / sqrt_above(Fraction(spread.dot(spread))))
        ends = np.maximum(limits.low, centre - room), np.minimum(limits.high, centre + room)
        return list(zip(*ends))
