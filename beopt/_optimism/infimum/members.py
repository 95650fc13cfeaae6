"""Members of the set with the class's own infimum, and fits that contain that set."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from beopt._exact.arrays import Floats
from beopt._model.classes.parametric import Parametric
from beopt._optimism.fit import Fit
from beopt._optimism.infimum.misfit import Cell, Misfit
from beopt._optimism.intervals import layers_of
from beopt._runtime.budget import Budget

_MARGIN = 1e-9  # how far inside to aim, in units, so that the function survives its rounding
_BOUNDLESS = 1e150


def member_near(
    functions: Parametric, misfits: Sequence[Misfit], q: Floats, budget: Budget
) -> Floats:
    """Move each layer of a function of the class toward its best fit, until it is in the set.

    The last step comes first, since its values are the targets of the one before.
    """
    q = q.copy()
    for misfit in reversed(misfits):
        fit, layer = misfit.fit, q[misfit.fit.step].reshape(-1)
        error = fit.error(q)
        target = fit.on_pairs @ layer[fit.pairs] - error
        nearest = misfit.nearest(target, budget)
        best = functions.float_layer(fit.step, fit.pairs, nearest.theta)
        least_error = fit.on_pairs @ best[fit.pairs] - target
        allowed = math.hypot(fit.radius, nearest.least) - _MARGIN * fit.weights.max()
        if math.hypot(*error) > allowed:
            layer[:] = best + _share_within(least_error, error, allowed) * (layer - best)
    return q


def _share_within(inner: Floats, outer: Floats, radius: float) -> float:
    """The greatest share of the way from one point to another that stays in a ball about 0."""
    way, room = outer - inner, radius**2 - inner @ inner
    if radius <= 0 or room <= 0:
        return 0.0
    outward = inner @ way
    return min(1.0, float(room / (outward + math.sqrt(outward**2 + room * (way @ way)))))


def plain_values(functions: Parametric, misfits: Sequence[Misfit], budget: Budget) -> Floats:
    """V for the best fit in a box, with untried pairs at the top, rounded down.

    Any member can be raised until its values are at least these, and is still a member.
    """
    q = np.reshape(
        [functions.layer_range(h)[1] for h in range(functions.shape[0])], functions.shape
    )
    for misfit in reversed(misfits):
        fit = misfit.fit
        values = q[fit.step + 1, fit.successors].max(axis=1) if len(fit.successors) else np.zeros(0)
        q[fit.step].flat[fit.pairs] = misfit.nearest(
            misfit.target(misfit.on_values @ values), budget
        ).theta
    return q.max(axis=2) - _MARGIN - 1e-14 * sum(functions.shape) * np.abs(q).max()


def enclosure(
    functions: Parametric, misfits: Sequence[Misfit], budget: Budget, floors: Floats | None = None
) -> tuple[list[Fit], list[Cell]]:
    """Fits that every member meets, with r² raised by the greatest misfit, and its cells.

    With `floors`, of shape (H, S), that is so only for the members whose V is nowhere below them.
    """
    fits = [replace(misfit.fit, radius=_BOUNDLESS) for misfit in misfits]
    cells, none = [], [np.zeros(0, dtype=np.int64)] * functions.shape[0]
    for i, misfit in reversed(list(enumerate(misfits))):
        budget.check()
        least = most = np.zeros(0)
        if len(misfit.fit.successors):
            following = layers_of(functions, fits[i:], none)[misfit.fit.step + 1]
            least, most = following.value_low, following.value_high
            if floors is not None:
                least = np.clip(floors[misfit.fit.step + 1, misfit.fit.successors], least, most)
        cells.append(misfit.cell(least, most))
        radius = math.sqrt(misfit.fit.radius**2 + misfit.plane(cells[-1], budget).greatest)
        fits[i] = replace(misfit.fit, radius=radius)
    return fits, cells[::-1]
