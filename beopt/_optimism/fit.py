"""The one form of constraint that GOLF and OLIVE put on a continuous class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from beopt._problem.arrays import Floats, Indices

FEASIBILITY = 5e-9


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

    def error(self, q: Floats) -> Floats:
        error = self.on_pairs @ q[self.step].ravel()[self.pairs] - self.offset
        if len(self.successors):
            error -= self.on_successors @ q[self.step + 1, self.successors].max(axis=1)
        return error

    def holds(self, q: Floats) -> bool:
        error = self.error(q)
        size = max(np.abs(self.offset).max(), np.abs(q[self.step : self.step + 2]).max())
        return bool(np.sqrt(error @ error) <= self.radius + FEASIBILITY * size)


def all_hold(fits: Sequence[Fit], q: Floats) -> bool:
    return all(fit.holds(q) for fit in reversed(fits))  # the newest is the likeliest to fail
