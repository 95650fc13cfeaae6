"""Whether OLIVE has a survivor, by linear programs in rationals. They settle what floats cannot."""

import itertools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import sqrt_above
from beopt._model.classes.continuous import ContinuousClass
from beopt._optimism.data import Batch
from beopt._runtime.budget import Budget

_MOST_CELLS = 20_000
_MOST_PATTERNS = 64


class Undecided(Exception):
    """The programs are too large or too many, or the answer turns on the surface of a ball."""


class ExactSurvivors:
    """Each row acts on the parameters of all steps, followed by the constant 1."""

    def __init__(
        self, functions: ContinuousClass, batches: Sequence[Batch], zeta: Fraction
    ) -> None:
        horizon, states, actions = functions.shape
        self._functions, self._batches, self._zeta = functions, batches, zeta
        self._width = width = functions._width(0)
        count = horizon * width + 1
        if count * (2 * count + 2 * len(batches) + horizon * states * actions) > _MOST_CELLS:
            raise Undecided
        self._variables = np.eye(count, dtype=int).astype(object)
        self._f = np.zeros((horizon + 1, states, actions, count), dtype=object)
        for h, i in np.ndindex(horizon, width):
            column = functions._layer(h, tuple(self._variables[i, :width]))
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
        for batch in self._batches:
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
        for batch in self._batches:
            errors = f[batch.step].reshape(-1, len(one))[batch.pairs]
            errors = errors - values[batch.step + 1, batch.successors]
            errors[:, -1] -= batch.rewards
            mean = batch.masses.dot(errors) / Fraction(batch.masses.sum())
            rows += [self._zeta * one - mean, self._zeta * one + mean]
        steps = range(len(pattern))
        boxes = [[self._functions._box(h)] * self._width for h in steps]
        thetas = self._point(positive, rows, boxes)
        if thetas is None:
            return None
        if not all(self._in_ball(h, thetas[h]) for h in steps):
            thetas = self._point(positive, rows, [self._box_in_ball(h, near) for h in steps])
            if thetas is None:
                raise Undecided
        layers = [self._functions._layer(h, tuple(thetas[h])) for h in steps]
        return np.stack(layers).reshape(self._functions.shape)

    def _point(
        self, positive: list[Exact], rows: list[Exact], boxes: list[list[tuple[Fraction, Fraction]]]
    ) -> Exact | None:
        one, sides = self._variables[-1], []
        for variable, (low, high) in zip(self._variables, itertools.chain(*boxes)):
            sides += [variable - low * one, high * one - variable]
        point = linalg.cone_point(np.array(positive), np.array(rows + sides))
        return None if point is None else (point[:-1] / point[-1]).reshape(-1, self._width)

    def _in_ball(self, h: int, theta: Exact) -> bool:
        radius = self._functions._ball(h)
        return radius is None or theta.dot(theta) <= radius**2

    def _box_in_ball(self, h: int, near: Floats | None) -> list[tuple[Fraction, Fraction]]:
        """A box inside the ball of step h, about the parameters of `near`."""
        radius, centre = self._functions._ball(h), arrays.zeros(self._width)
        assert radius is not None
        if near is not None:
            design = self._f[h, ..., h * self._width :][..., : self._width].reshape(-1, self._width)
            theta = linalg.pseudo_inverse(design).dot(arrays.objects(map(Fraction, near[h].flat)))
            centre = arrays.objects(self._functions._rounded(h, arrays.floats(theta)))
        room = max(radius - sqrt_above(centre.dot(centre)), Fraction(0)) / Fraction(
            math.isqrt(self._width) + 1
        )
        return [(x - room, x + room) for x in centre]
