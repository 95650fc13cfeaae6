"""A quick test that the infimum over the span is attained in a class with features."""

from collections.abc import Sequence

import numpy as np

from beopt._exact.arrays import Floats
from beopt._model.classes.parametric import Parametric
from beopt._optimism.domain import domain_of
from beopt._optimism.fit import Fit
from beopt._optimism.infimum.misfit import FeatureMisfit


def sets_are_equal(functions: Parametric, fits: Sequence[Fit]) -> bool:
    """Whether every least-squares fit that a member can call for is known to lie in the class.

    The last step comes first. If the two sets agree after a step, the span's fits bound V there.
    """
    later: FeatureMisfit | None = None
    target_range = np.zeros(0), np.zeros(0)
    for fit in reversed(fits):
        least = most = np.zeros(0)
        if len(fit.successors):
            known = later if later and later.fit.step == fit.step + 1 else None
            least, most = _value_range(functions, fit, known, *target_range)
        later = FeatureMisfit(functions, fit)
        if not later.vanishes_on(later.cell(least, most)):
            return False
        target_range = least, most
    return True


def _value_range(
    functions: Parametric, fit: Fit, later: FeatureMisfit | None, least: Floats, most: Floats
) -> tuple[Floats, Floats]:
    """Bounds on V at a fit's successors, from the next fit, whose own V lies in a given range."""
    h, actions = fit.step + 1, functions.shape[2]
    domain = domain_of(functions.regions[h])
    features = functions.design_on(h, fit.successors[:, None] * actions + np.arange(actions))
    both = np.stack([-features, features])
    greatest = domain.greatest(both, domain.low, domain.high, 1e-12)
    if later is not None:
        # w = y·design + rest, for any y: the fit bounds one part and the region the other.
        y = both @ later.inverse
        pull = y @ later.fit.on_successors
        through = domain.greatest(both - y @ later.design, domain.low, domain.high, 1e-12)
        through += np.maximum(pull * least, pull * most).sum(axis=-1) + y @ later.fit.offset
        greatest = np.fmin(greatest, through + later.fit.radius * np.linalg.norm(y, axis=-1))
    return (-greatest[0]).max(axis=1), greatest[1].max(axis=1)
