"""The least squared error over a region, in rationals.

It is exact for a box or a polytope. On the surface of a ball it is irrational as a rule, and is
bracketed to about 15 digits.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._exact import arrays, linalg
from beopt._exact.arrays import Exact, Indices
from beopt._exact.numbers import ZERO
from beopt._exact.pacing import checkpoint
from beopt._model.classes.parametric import Parametric
from beopt._model.regions.region import Ellipsoid, Region

_SHORT = 10**6  # a denominator: the best fit of a tie is usually a simple fraction
_ROUNDS = 8  # over the ellipsoids, if there are several


class _Quadratic(NamedTuple):
    """θ·square·θ − 2·linear·θ + constant."""

    square: Exact
    linear: Exact
    constant: Fraction

    def at(self, theta: Exact) -> Fraction:
        return theta.dot(self.square.dot(theta) - 2 * self.linear) + self.constant

    def plus(self, other: "_Quadratic", weight: Fraction) -> "_Quadratic":
        return _Quadratic(
            self.square + other.square * weight,
            self.linear + other.linear * weight,
            self.constant + other.constant * weight,
        )


def least_loss(
    functions: Parametric, h: int, pairs: Indices, counts: Exact, targets: Exact
) -> tuple[Fraction, Fraction]:
    """Bounds on the least Σ count·(f(pair) − target)² over the layers f of step h."""
    if functions.entry_box(h) is not None:
        low, high = (bound[pairs] for bound in functions.exact_range(h))
        outside = np.maximum(np.maximum(low - targets, targets - high), 0)
        return (Fraction((counts * outside).dot(outside)),) * 2
    design = functions.design(h)[pairs]
    weighted = design.T * counts
    squares = (counts * targets).dot(targets)
    loss = _Quadratic(linalg.product(weighted, design), weighted.dot(targets), squares)
    return _Bracket(loss, functions.regions[h]).narrowed()


class _Bracket:
    """Any multipliers on the ellipsoids give a lower bound, and any member an upper one."""

    def __init__(self, loss: _Quadratic, region: Region) -> None:
        self._loss, self._region, limits = loss, region, region.constraints
        axes = np.eye(region.width, dtype=int).astype(object)
        blocks = [(axes, limits.high), (-axes, -limits.low), *filter(None, [limits.inequalities])]
        self._rows, self._limits = map(np.concatenate, zip(*blocks))
        self._penalties = [_penalty(ellipsoid) for ellipsoid in limits.ellipsoids]
        self._multipliers = [ZERO] * len(self._penalties)
        self._theta = region.centre
        self._lower, self._upper = ZERO, loss.at(region.centre)

    def narrowed(self) -> tuple[Fraction, Fraction]:
        self._try_multipliers()
        count = len(self._penalties)
        for turn in range(count * (_ROUNDS if count > 1 else 1)):
            if self._lower < self._upper:
                self._fit_multiplier(turn % count)
        if self._lower < self._upper:
            self._try_short_fractions()
        return self._lower, self._upper

    def _try_multipliers(self) -> None:
        penalised = self._loss
        for penalty, multiplier in zip(self._penalties, self._multipliers):
            penalised = penalised.plus(penalty, multiplier)
        self._theta = _minimiser(penalised, self._rows, self._limits, self._region.centre)
        self._lower = max(self._lower, penalised.at(self._theta))
        if self._region.contains(self._theta):
            self._upper = min(self._upper, self._loss.at(self._theta))

    def _fit_multiplier(self, i: int) -> None:
        """Find the multiplier that puts θ on one ellipsoid, and end just inside it."""
        from scipy.optimize import brentq

        penalty = self._penalties[i]

        def outside(share: float) -> float:
            self._multipliers[i] = Fraction(share) * most
            self._try_multipliers()
            return 1 - 1 / math.sqrt(max(float(penalty.at(self._theta) + 1), 1e-300))

        # At this multiplier, being outside costs more than moving to the centre.
        most = self._loss.at(self._region.centre) / -penalty.at(self._region.centre)
        if outside(0) > 0 > outside(2):
            share = brentq(outside, 0, 2, xtol=1e-300, rtol=1e-15, disp=False)
            outside(share * (1 + 4e-15))

    def _try_short_fractions(self) -> None:
        """A convex function lies above its tangent plane, whose least value the region gives."""
        limits = self._region.constraints
        size = (limits.high - limits.low).max()
        short = (Fraction(x).limit_denominator(_SHORT) for x in (self._theta - limits.low) / size)
        theta = limits.low + size * arrays.objects(short)
        if self._region.contains(theta):
            downhill = 2 * (self._loss.linear - self._loss.square.dot(theta))
            drop = self._region.support(downhill[None])[0] - downhill.dot(theta)
            self._lower = max(self._lower, self._loss.at(theta) - drop)
            self._upper = min(self._upper, self._loss.at(theta))


def _penalty(ellipsoid: Ellipsoid) -> _Quadratic:
    """‖matrix·θ + offset‖² − 1, which is not positive inside."""
    matrix, offset = ellipsoid
    return _Quadratic(matrix.T.dot(matrix), -offset.dot(matrix), offset.dot(offset) - 1)


def _minimiser(loss: _Quadratic, rows: Exact, limits: Exact, theta: Exact) -> Exact:
    """Of a sum of squares with rows·θ ≤ limits, by the active-set method from a feasible θ.

    Ties go to the lowest row, as in Bland's rule.
    """
    width = len(theta)
    active: list[int] = []
    while True:
        checkpoint()
        system = arrays.zeros((width + len(active),) * 2)
        system[:width, :width] = loss.square
        system[width:, :width], system[:width, width:] = rows[active], rows[active].T
        downhill = loss.linear - loss.square.dot(theta)
        solution = linalg.pseudo_inverse(system)[:, :width].dot(downhill)
        move, multipliers = solution[:width], solution[width:]
        rates, room = rows.dot(move), limits - rows.dot(theta)
        blocking = [(room[i] / rates[i], int(i)) for i in np.flatnonzero(rates > room)]
        if blocking:
            share, row = min(blocking)
            theta = theta + share * move
            active = sorted([*active, row])
            continue
        theta = theta + move
        if not (multipliers < 0).any():
            return theta
        del active[int((multipliers < 0).argmax())]
