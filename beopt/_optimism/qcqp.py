"""The step for one greedy pattern: a convex QCQP, stated in cvxpy."""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from beopt._errors import InputError
from beopt._exact.arrays import Floats, Indices
from beopt._model.classes.continuous import ContinuousClass, LinearClass
from beopt._optimism.fit import Fit


def pattern_problem(
    functions: ContinuousClass, fits: Sequence[Fit], start: Floats, pattern: Indices
) -> Any:
    """Maximise V_0(start) over the functions for which pattern[h, s] is greedy in (h, s).

    The variable `theta_h` holds the parameters of step h. An entry of −1 leaves a state free, which
    is possible only where nothing depends on its value.
    """
    horizon, _, actions = functions.shape
    f, constraints = [], []
    for h in range(horizon):
        theta = cp.Variable(functions._width(h), name=f"theta_{h}")
        f.append(functions._features(h) @ theta if isinstance(functions, LinearClass) else theta)
        low, high = map(float, functions._box(h))
        constraints += (
            [cp.norm(theta) <= high] if functions._ball(h) else [low <= theta, theta <= high]
        )

    def value(h: int, states: Indices) -> Any:
        for s in states[pattern[h, states] < 0][:1]:
            raise InputError(f"pattern[{h}][{s}] is -1, but the value of that state matters")
        return f[h][states * actions + pattern[h, states]]

    for h in range(horizon):
        if len(fixed := np.flatnonzero(pattern[h] >= 0)):
            constraints += [value(h, fixed) >= f[h][fixed * actions + a] for a in range(actions)]
    for fit in fits:
        error = fit.on_pairs @ f[fit.step][fit.pairs] - fit.offset
        if len(fit.successors):
            error = error - fit.on_successors @ value(fit.step + 1, fit.successors)
        constraints.append(cp.norm(error) <= fit.radius if fit.radius else error == 0)
    firsts = np.flatnonzero(start)
    return cp.Problem(cp.Maximize(start[firsts] @ value(0, firsts)), constraints)
