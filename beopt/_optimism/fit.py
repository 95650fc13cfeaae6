"""The one form of constraint that GOLF and OLIVE put on a continuous class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._runtime.tolerances import FEASIBILITY, GAP


@dataclass(frozen=True, eq=False)
class Fit:
    """‖on_pairs·f_h[pairs] − on_successors·V_{h+1}[successors] − offset‖₂ ≤ radius."""

    step: int
    pairs: Indices
    on_pairs: Floats
    successors: Indices
    on_successors: Floats
    offset: Floats
    radius: float

    @cached_property
    def weights(self) -> Floats:
        """How far each row moves when every value of step h moves by 1, at most."""
        return np.abs(self.on_pairs).sum(axis=1)

    def _terms(self, q: Floats) -> tuple[Floats, Floats]:
        values = (
            q[self.step + 1, self.successors].max(axis=1) if len(self.successors) else np.zeros(0)
        )
        return q[self.step].ravel()[self.pairs], values

    def error(self, q: Floats) -> Floats:
        layer, values = self._terms(q)
        return self.on_pairs @ layer - self.on_successors @ values - self.offset

    def within(self, q: Floats, slack: Floats | float = 0.0) -> bool:
        """Whether the fit holds when each row's error is let off by its own slack, or raised."""
        error = np.maximum(np.abs(self.error(q)) - slack, 0)
        return math.hypot(*error.tolist()) <= self.radius

    def sizes(self, q: Floats) -> Floats:
        """The size of each row's own terms, so that a large one loosens no other."""
        layer, values = map(np.abs, self._terms(q))
        return np.abs(self.on_pairs) @ layer + np.abs(self.on_successors) @ values

    def holds(self, q: Floats, most: float) -> bool:
        """Up to rounding. No value may be off by more than `most`, rounding included."""
        sizes = self.sizes(q)
        rounding = FEASIBILITY * (sizes + self.weights / 100)
        return self.within(q, np.minimum(rounding, most * self.weights - 1e-15 * sizes))


def all_hold(fits: Sequence[Fit], q: Floats, most: float) -> bool:
    small = 1e-14 * np.abs(q).max() < most
    # The newest is the likeliest to fail.
    return all((small and fit.within(q)) or fit.holds(q, most) for fit in reversed(fits))


def is_borderline(fits: Sequence[Fit], q: Floats | None) -> bool:
    """Whether a function lies on the very edge of fits that are wide enough to have an inside."""
    return q is not None and not all(
        fit.within(q, -FEASIBILITY * (fit.sizes(q) + np.abs(fit.offset)))
        for fit in fits
        if fit.radius > GAP * fit.weights.max()
    )
