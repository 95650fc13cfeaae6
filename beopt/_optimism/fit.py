"""The one form of constraint that GOLF and OLIVE put on a continuous class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beopt._problem.arrays import Floats, Indices

FEASIBILITY = 2e-9


@dataclass(frozen=True, eq=False)
class Fit:
    """‖on_pairs·f_h[pairs] − on_successors·V_{h+1}[successors] − offset‖₂ ≤ radius.

    Rows have a norm of about 1, so that one tolerance serves all. `scale` undoes that.
    """

    step: int
    pairs: Indices
    on_pairs: Floats
    successors: Indices
    on_successors: Floats
    offset: Floats
    radius: float
    scale: float = 1.0

    def _terms(self, q: Floats) -> tuple[Floats, Floats]:
        values = (
            q[self.step + 1, self.successors].max(axis=1) if len(self.successors) else np.zeros(0)
        )
        return q[self.step].ravel()[self.pairs], values

    def error(self, q: Floats) -> Floats:
        layer, values = self._terms(q)
        return self.on_pairs @ layer - self.on_successors @ values - self.offset

    def tolerance(self, q: Floats) -> float:
        """Relative to the fit's own terms, so that a loose box elsewhere does not widen it."""
        layer, values = map(np.abs, self._terms(q))
        sizes = np.abs(self.on_pairs) @ layer + np.abs(self.on_successors) @ values
        return FEASIBILITY * max(0.1, sizes.max())

    def holds(self, q: Floats) -> bool:
        error = self.error(q)
        excess = np.sqrt(error @ error) - self.radius
        return bool(excess <= 0 or excess <= self.tolerance(q))


def all_hold(fits: Sequence[Fit], q: Floats) -> bool:
    return all(fit.holds(q) for fit in reversed(fits))  # the newest is the likeliest to fail
