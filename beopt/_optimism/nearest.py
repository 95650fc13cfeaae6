"""The distance, in the sup norm, from a layer to a continuous class."""

from fractions import Fraction
from functools import singledispatch
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ZERO, sqrt_above
from beopt._exact.pacing import paced
from beopt._exact.precision import Precision, coarsest, precision_of, spacing
from beopt._model.classes.continuous import ContinuousClass, LinearClass, TabularClass
from beopt._model.unit_regions import unit_region
from beopt._runtime.budget import Budget
from beopt._runtime.tolerances import CLASS_ROUNDING, NOISE, ROUNDINGS
from beopt._solvers.program import Program

_RESOLUTION = 10**12  # the solver cannot improve a fit that is this many times finer than the layer
_LARGEST = 10**100  # of an entry that goes to the solver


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
    from beopt._exact import linalg
    from beopt._solvers import conic

    design, size = functions._design(h), np.abs(layer).max()
    inverse = linalg.pseudo_inverse(design)
    # A best fit is at most twice the layer's size, so a radius beyond this one changes nothing.
    radius = min(functions.radius[h], 2 * size * sum(np.abs(row).sum() for row in paced(inverse)))
    if not radius:
        return size, size, int(np.abs(layer).argmax())
    region, design = unit_region(functions, h), design * radius
    u = arrays.objects(row.dot(layer) for row in paced(inverse)) / radius
    if (u.dot(u) if region.ball else np.abs(u).max()) > 1:
        u = region.rounded(arrays.floats(u / max(1, np.abs(u).max())))
    errors = layer - arrays.objects(row.dot(u) for row in paced(design))
    lower, duals = ZERO, [errors]
    if np.abs(errors).max() * _RESOLUTION > size and np.abs(design).max() < _LARGEST * size:
        program = _chebyshev(arrays.floats(design / size), arrays.floats(layer / size), region.ball)
        solution = conic.solve(program, budget)
        if solution.x is not None and solution.row_duals is not None:
            fitted = layer - design.dot(region.rounded(solution.x[:-1]))
            errors = min(errors, fitted, key=lambda e: np.abs(e).max())
            duals.append(
                arrays.objects(map(Fraction, -solution.row_duals.reshape(2, -1).sum(axis=0)))
            )
    for y in duals:  # y·(layer − φθ) ≤ ‖y‖₁·distance, for the nearest θ
        pull = y.dot(design)
        reach = sqrt_above(pull.dot(pull)) if region.ball else np.abs(pull).sum()
        lower = max(lower, (y.dot(layer) - reach) / (np.abs(y).sum() or 1))
    return lower, np.abs(errors).max(), int(np.abs(errors).argmax())


def _chebyshev(design: Floats, layer: Floats, ball: bool) -> Program:
    """The least sup error, for a layer of size 1 and parameters of size at most 1."""
    count, width = design.shape
    ones, unbounded, unit = np.ones((count, 1)), np.full(count, np.inf), np.eye(width + 1)
    return Program(
        -unit[-1],
        np.append(-np.ones(width), 0),
        np.append(np.ones(width), 2),
        np.block([[design, ones], [design, -ones]]),
        np.concatenate([layer, -unbounded]),
        np.concatenate([unbounded, layer]),
        [(np.vstack([np.zeros(width + 1), unit[:-1]]), unit[0])] if ball else [],
    )


def belongs(functions: ContinuousClass, q: Exact, precision: Precision) -> bool:
    """Whether a function, whose entries were rounded to `precision`, is in the class.

    A distance that is proven in rationals rules it out, unless floats can explain that distance.
    """
    precision = coarsest([precision, functions._precision])
    size = np.abs(q).max()
    rounding = Fraction(ROUNDINGS * spacing(precision)) * size
    for h, layer in enumerate(q):
        low, high = functions._exact_range(h)
        spread = min(size, (high - low).max())
        lower, upper, _ = distance(functions, h, layer.ravel(), Budget())
        if lower > (Fraction(CLASS_ROUNDING) * spread + rounding if precision else 0):
            return False
        if upper > Fraction(NOISE) * spread + rounding:
            return False
    return True


def precision_as_given(q: Any) -> Precision:
    """In an array of floats, such as a step's function, even a short number may be rounded."""
    in_floats = isinstance(q, np.ndarray) and q.dtype.kind == "f"
    return precision_of(q) or ("float64" if in_floats else None)
