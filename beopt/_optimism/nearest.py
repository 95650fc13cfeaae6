"""The distance, in the sup norm, from a layer to a continuous class."""

from fractions import Fraction
from functools import singledispatch
from typing import Any

import numpy as np

from beopt._problem import arrays
from beopt._problem.arrays import Exact
from beopt._problem.budget import Budget
from beopt._problem.continuous import ContinuousClass, LinearClass, TabularClass
from beopt._problem.numbers import ZERO, sqrt_above
from beopt._solvers.program import Program

TOLERANCE = Fraction(1, 10**9)


@singledispatch
def distance(
    functions: Any, h: int, layer: Exact, budget: Budget
) -> tuple[Fraction, Fraction, int]:
    """Exact lower and upper bounds for a flat layer, and a pair where the best fit is worst."""
    raise NotImplementedError


@distance.register(TabularClass)
def _(
    functions: TabularClass, h: int, layer: Exact, budget: Budget
) -> tuple[Fraction, Fraction, int]:
    low, high = functions._box(h)
    outside = np.maximum(low - layer, layer - high)
    worst = max(ZERO, outside.max())
    return worst, worst, int(outside.argmax())


@distance.register(LinearClass)
def _(
    functions: LinearClass, h: int, layer: Exact, budget: Budget
) -> tuple[Fraction, Fraction, int]:
    from beopt._problem import linalg
    from beopt._solvers import conic

    design, radius = functions._design(h), functions.radius[h]
    theta = linalg.pseudo_inverse(design).dot(layer)
    inside = theta.dot(theta) <= radius**2 if functions.norm == 2 else np.abs(theta).max() <= radius
    errors = layer - functions._layer(
        h, tuple(theta) if inside else functions._rounded(h, arrays.floats(theta))
    )
    lower, duals = ZERO, [errors]
    if np.abs(errors).max() > TOLERANCE / 1000:
        size = float(np.abs(layer).max())
        solution = conic.solve(_chebyshev(functions, h, arrays.floats(layer) / size, size), budget)
        if solution.x is not None and solution.row_duals is not None:
            fitted = layer - functions._layer(
                h, functions._rounded(h, solution.x[:-1] * float(radius))
            )
            errors = min(errors, fitted, key=lambda e: np.abs(e).max())
            duals.append(
                arrays.objects(map(Fraction, -solution.row_duals.reshape(2, -1).sum(axis=0)))
            )
    for y in duals:  # y·(layer − φθ) ≤ ‖y‖₁·distance, for the nearest θ
        pull = y.dot(design)
        reach = radius * (sqrt_above(pull.dot(pull)) if functions.norm == 2 else np.abs(pull).sum())
        lower = max(lower, (y.dot(layer) - reach) / (np.abs(y).sum() or 1))
    return lower, np.abs(errors).max(), int(np.abs(errors).argmax())


def _chebyshev(functions: LinearClass, h: int, layer: np.ndarray, size: float) -> Program:
    design = functions._features(h) * (float(functions.radius[h]) / size)
    count, width = design.shape
    ones, unbounded, unit = np.ones((count, 1)), np.full(count, np.inf), np.eye(width + 1)
    ball = np.vstack([np.zeros(width + 1), unit[:-1]]), unit[0]
    return Program(
        -unit[-1],
        np.append(-np.ones(width), 0),
        np.append(np.ones(width), 2),
        np.block([[design, ones], [design, -ones]]),
        np.concatenate([layer, -unbounded]),
        np.concatenate([unbounded, layer]),
        [ball] if functions.norm == 2 else [],
    )


def belongs(functions: ContinuousClass, q: Exact) -> bool:
    """Whether a function is in the class, within the tolerance that floats need."""
    allowed = TOLERANCE * max(1, np.abs(q).max())
    return all(
        distance(functions, h, layer.ravel(), Budget())[1] <= allowed for h, layer in enumerate(q)
    )
