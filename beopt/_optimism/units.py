"""The units in which a step over a continuous class is solved.

Subtract a shift c_h from f_h, and so c_h − c_{h+1} from the rewards of step h, and divide by one
unit. That changes nothing mathematically. The shifts and the unit are rationals that move with the
problem, so two problems that differ only in their units give the solvers the very same floats.
"""

import itertools
import math
import statistics
from collections.abc import Collection, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO, float_above, sqrt_above
from beopt._model.classes.parametric import Entries, Features, Parametric
from beopt._model.dynamics import Law
from beopt._model.mdp import expectation
from beopt._model.regions.region import Constraints
from beopt._optimism.result import StepResult

Rewards = Sequence[Collection[Fraction]]  # those of each step, or just their least and greatest

_FLOAT_RANGE = 10**90  # of sizes in units, so that their squares and sums cannot overflow


class Units:
    """f_h = shifts[h] + unit·g_h, where f is in the user's class and g in `functions`."""

    def __init__(
        self,
        given: Parametric,
        functions: Parametric,
        unit: Fraction,
        shifts: Sequence[Fraction],
    ) -> None:
        self.given, self.functions, self.unit, self._shifts = given, functions, unit, shifts
        self._offsets = [(after - here) / unit for here, after in zip(shifts, shifts[1:])]
        self._float_shifts = arrays.floats(shifts[:-1])[:, None, None]

    @classmethod
    def of_the_user(cls, functions: Parametric) -> "Units":
        return cls(functions, functions, ONE, [ZERO] * (functions.shape[0] + 1))

    @classmethod
    def suited_to(cls, given: Parametric, rewards: Rewards, square: Fraction) -> "Units":
        """`square` is the square of the error that a constraint allows: β, or ζ²."""
        ordered = [sorted(set(own)) for own in rewards]
        boxes = [box for h in range(given.shape[0]) if (box := given.entry_box(h)) is not None]
        if not boxes:
            return cls(given, *_features_in_units(given, ordered, square))
        ranges = [(box.low.min(), box.high.max()) for box in boxes]
        shifts = _shifts(ranges, ordered)
        unit = _unit(ranges, shifts, ordered, square)
        moved = [box.substituted(shift, unit) for box, shift in zip(boxes, shifts)]
        return cls(given, Entries(given.shape, moved), unit, shifts)

    def reward(self, h: int, total: Fraction, count: int = 1) -> float:
        """The mean of `count` rewards of step h. It is rounded once, at the end."""
        offset, unit = self._offsets[h], self.unit
        above, below = (
            total.numerator * unit.denominator,
            total.denominator * unit.numerator * count,
        )
        return (above * offset.denominator + offset.numerator * below) / (
            below * offset.denominator
        )

    def radius(self, square: Fraction) -> float:
        return float(min(sqrt_above(square / self.unit**2), Fraction(10**150)))

    def function(self, q: Exact) -> Floats:
        """The user's function in these units."""
        moved = (q - arrays.objects(self._shifts[:-1])[:, None, None]) / self.unit
        return arrays.floats(moved.clip(-(10**150), 10**150))

    def float_function(self, q: Floats) -> tuple[Floats, float]:
        """`function` in floats, and the size in units of the numbers that were rounded for it."""
        unit = np.float64(self.unit)
        size = (np.abs(q).max() + np.abs(self._float_shifts).max() + 1e-290) / unit
        return (q - self._float_shifts) / unit, float(size)

    def restored(self, g: Floats) -> Floats:
        """A member of `functions`, in the user's units."""
        f = self._float_shifts + float(self.unit) * g
        if self._ends is None:
            return f
        # Rounding must not take an entry off an end of the box, or off 0.
        low, high, own_low, own_high = self._ends
        f[np.abs(f) < 1e-15 * np.abs(self._float_shifts)] = 0
        return np.where(g >= own_high, high, np.where(g <= own_low, low, f.clip(low, high)))

    def result(
        self, step: StepResult, start: Law, infimum: str | None = None, agree: bool | None = None
    ) -> StepResult:
        """A step that was solved in these units, in the user's."""
        q, value, rounding = None, -math.inf, 0.0
        if step.q is not None:
            q = self.restored(step.q)
            firsts = q[0].max(axis=1).tolist()
            if len(start) == 1:
                value = firsts[next(iter(start))]
            else:
                value = float(expectation(start, {s: Fraction(firsts[s]) for s in start}))
            rounding = 8 * math.ulp(max(abs(value), abs(self._float_shifts.item(0))))
        upper = self._shifts[0] + self.unit * Fraction(step.upper)
        if self._ceiling is not None:
            upper = min(upper, self._ceiling)
        tolerance = float(self.unit) * step.tolerance + rounding
        return replace(
            step,
            q=q,
            value=value,
            upper=max(value, float_above(upper)),
            tolerance=tolerance,
            infimum=infimum,
            infima_agree=agree,
        )

    @cached_property
    def _ceiling(self) -> Fraction | None:
        """The top of a box, exactly, so that rounding takes no bound above it."""
        box = self.given.entry_box(0)
        return None if box is None else box.high.max()

    @cached_property
    def _ends(self) -> Floats | None:
        """The least and the greatest of each value, in the user's units and then in these."""
        if self.given.entry_box(0) is None:
            return None
        horizon, states, actions = self.given.shape
        ranges = [
            [*self.given.layer_range(h), *self.functions.layer_range(h)] for h in range(horizon)
        ]
        return np.swapaxes(ranges, 0, 1).reshape(4, horizon, states, actions)


def _features_in_units(
    given: Parametric, rewards: list[list[Fraction]], square: Fraction
) -> tuple[Parametric, Fraction, list[Fraction]]:
    """The class in units, with largest feature 1 at each step, and then the unit and the shifts."""
    horizon, states, actions = given.shape
    shared = isinstance(given, Features) and given.shared
    designs = [given.design(h) for h in range(1 if shared else horizon)]
    factors = [Fraction(np.abs(design).max()) for design in designs]
    features = np.stack([design / (factor or 1) for design, factor in zip(designs, factors)])
    features = features.reshape(*(() if shared else (horizon,)), states, actions, -1)
    factors *= horizon // len(factors)
    limits = [region.constraints for region in given.regions]
    constants = None
    if any((own.low != -own.high).any() for own in limits):
        constants = _parameters_of_one(designs)
    if constants is None:
        ranges = [(own.low.min() * k, own.high.max() * k) for own, k in zip(limits, factors)]
        shifts, origins = [ZERO] * (horizon + 1), [ZERO] * horizon
    else:
        ranges = [_value_range(given.design(h), own) for h, own in enumerate(limits)]
        shifts = _shifts(ranges, rewards)
        origins = [shift * one for shift, one in zip(shifts[:-1], itertools.cycle(constants))]
    unit = _unit(ranges, shifts, rewards, square)
    regions = [
        # Without features the parameters do not matter, so they only have to stay within floats.
        region.substituted(origin, unit / factor if factor else _extent(region.constraints))
        for region, origin, factor in zip(given.regions, origins, factors)
    ]
    return Features(features, regions), unit, shifts


def _parameters_of_one(designs: list[Exact]) -> list[Exact] | None:
    """For each design a θ whose layer is 1 everywhere. Only with these can a class be shifted."""
    from beopt._exact import linalg

    thetas = [linalg.pseudo_inverse(design).sum(axis=1) for design in designs]
    constant = all((design.dot(theta) == 1).all() for design, theta in zip(designs, thetas))
    return thetas if constant else None


def _value_range(design: Exact, limits: Constraints) -> tuple[Fraction, Fraction]:
    """Bounds on the values, from the bounds on the parameters."""
    ends = design * limits.low, design * limits.high
    return np.minimum(*ends).sum(axis=1).min(), np.maximum(*ends).sum(axis=1).max()


def _extent(limits: Constraints) -> Fraction:
    return max(-limits.low.min(), limits.high.max()) or ONE


def _shifts(
    boxes: list[tuple[Fraction, Fraction]], rewards: list[list[Fraction]]
) -> list[Fraction]:
    """Where each step's values are likely to lie: at the sum of the median rewards to come.

    A step without data is free, so it rises to the top of its box, or as far as the step before it
    can follow.
    """
    medians = [statistics.median_low(own) if own else None for own in rewards]
    shifts = [ZERO] * (len(boxes) + 1)
    for h, (low, high) in reversed(list(enumerate(boxes))):
        median = medians[h]
        shifts[h] = high if median is None else min(max(median + shifts[h + 1], low), high)
    last_free = max((h for h, own in enumerate(rewards) if not own), default=0)
    for h, (median, (low, high)) in enumerate(zip(medians, boxes[1 : last_free + 1])):
        if median is not None:
            shifts[h + 1] = min(max(shifts[h] - median, low), high)
    return shifts


def _unit(
    boxes: list[tuple[Fraction, Fraction]],
    shifts: list[Fraction],
    rewards: list[list[Fraction]],
    square: Fraction,
) -> Fraction:
    """A quarter of the size of one step: that of its data, or its share of the class if less."""
    width = max(high - low for low, high in boxes)
    seen = [(own, after - here) for own, here, after in zip(rewards, shifts, shifts[1:]) if own]
    farthest = max((abs(own[end] + move) for own, move in seen for end in (0, -1)), default=ZERO)
    room = [abs(end - shift) for box, shift in zip(boxes, shifts) for end in box if end != shift]
    size = _data_size([own for own, _ in seen], farthest, square) or min(room, default=ONE)
    size = min(size, width / len(boxes) or size)
    # Sums of numbers far above the unit would be rounded by more than the gap.
    return max(size / 4, farthest / 10**6, width / _FLOAT_RANGE)


def _data_size(rewards: list[list[Fraction]], farthest: Fraction, square: Fraction) -> Fraction:
    """The spread of the rewards, with outliers discounted, or the allowed error if that is more."""
    spread = max((own[-1] - own[0] for own in rewards), default=ZERO)
    medians = map(statistics.median_low, rewards)
    deviations = [abs(r - median) for own, median in zip(rewards, medians) for r in own]
    if spread:
        spread = min(spread, 10 * statistics.median_low(filter(None, deviations)))
    size = max(spread, farthest / 1000)
    if square <= size**2:
        return size
    # The root is taken of a pure number, so that its rounding does not depend on the units.
    return size * sqrt_above(square / size**2) if size else sqrt_above(square)
