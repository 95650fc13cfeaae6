"""The step for one greedy pattern: a convex QCQP, stated in cvxpy."""

from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from beopt._errors import InputError
from beopt._exact.arrays import Floats, Indices
from beopt._model.classes.parametric import Parametric
from beopt._optimism.domain import Domain, domain_of
from beopt._optimism.fit import Fit


def pattern_problem(
    functions: Parametric, fits: Sequence[Fit], start: Floats, pattern: Indices
) -> Any:
    """Maximise V_0(start) over the functions for which pattern[h, s] is greedy in (h, s).

    The variable `theta_h` holds the parameters of step h. An entry of −1 leaves a state free, which
    is possible only where nothing depends on its value.
    """
    horizon, states, actions = functions.shape
    f, constraints = [], []
    for h, region in enumerate(functions.regions):
        theta = cp.Variable(functions.width, name=f"theta_{h}")
        if functions.entry_box(h) is None:
            f.append(functions.design_on(h, np.arange(states * actions)) @ theta)
        else:
            f.append(theta)
        constraints += _inside(theta, domain_of(region))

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


def _inside(theta: Any, domain: Domain) -> list[Any]:
    constraints = [domain.low <= theta, theta <= domain.high]
    if len(domain.rows):
        constraints.append(domain.rows @ theta <= domain.limits)
    return constraints + [cp.norm(b.matrix @ theta + b.offset) <= b.radius for b in domain.balls]
