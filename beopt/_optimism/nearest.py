"""The distance, in the sup norm, from a layer to a continuous class."""

from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO
from beopt._exact.pacing import paced
from beopt._exact.precision import Precision, coarsest, precision_of, spacing
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, Structure, structure
from beopt._model.regions.region import Region
from beopt._optimism.domain import Domain, domain_of
from beopt._runtime.budget import Budget
from beopt._runtime.tolerances import CLASS_ROUNDING, NOISE, ROUNDINGS
from beopt._solvers.program import Program, ball_cone

_RESOLUTION = 10**12  # the solver cannot improve a fit that is this many times finer than the layer
_NEAR = 100  # the bound on each coordinate that goes to the solver, in its units
_LARGEST = 10**100  # of an entry that goes to the solver


def distance(
    functions: FunctionClass | Structure, h: int, layer: Exact, budget: Budget
) -> tuple[Fraction, Fraction, int]:
    """Exact lower and upper bounds for a flat layer, and a pair where the best fit is worst."""
    inner = structure(functions)
    assert isinstance(inner, Parametric)
    if inner.entry_box(h) is None:
        return _distance_by_features(inner.design(h), inner.regions[h], layer, budget)
    low, high = inner.exact_range(h)
    outside = np.maximum(low - layer, layer - high)
    worst = max(ZERO, outside.max())
    return worst, worst, int(outside.argmax())


def _distance_by_features(
    design: Exact, region: Region, layer: Exact, budget: Budget
) -> tuple[Fraction, Fraction, int]:
    """Least squares if that is in the region and fits. Otherwise the least sup error, by a solver.

    The solver works on u, with θ = origin + unit·u, and fits what is left of the layer at u = 0.
    """
    from beopt._exact import linalg
    from beopt._solvers import conic

    inverse, limits = linalg.pseudo_inverse(design), region.constraints
    theta = _times(inverse, layer)
    fits_inside = region.contains(theta)
    origin = theta if fits_inside else region.centre
    left = layer - _times(design, origin)
    size = np.abs(left).max()
    if not size or not design.any():
        return size, size, int(np.abs(left).argmax())
    # A best fit is within 2·size of the origin's layer, so a wider region need not be seen whole.
    enough = 2 * size * sum(np.abs(row).sum() for row in paced(inverse))
    unit = min((limits.high - limits.low).max() / 2, enough) or ONE
    near = region.substituted(origin, unit)

    def errors_at(u: Floats) -> Exact:
        return left - _times(design, arrays.objects(near.rounded(u))) * unit

    errors = left
    if not fits_inside:
        u = (theta - origin) / unit
        errors = errors_at(arrays.floats(u / max(1, np.abs(u).max() / 2)))
    lower, duals = ZERO, [errors]
    fine = np.abs(errors).max() * _RESOLUTION <= np.abs(layer).max()
    if not fine and np.abs(design).max() * unit < _LARGEST * size:
        scaled = arrays.floats(design * (unit / size)), arrays.floats(left / size)
        solution = conic.solve(_chebyshev(*scaled, domain_of(near)), budget)
        if solution.x is not None and solution.row_duals is not None:
            errors = min(errors, errors_at(solution.x[:-1]), key=lambda e: np.abs(e).max())
            by_pair = -solution.row_duals[: 2 * len(layer)].reshape(2, -1).sum(axis=0)
            y = arrays.objects(map(Fraction, by_pair))
            # In a wide region, the least pull that rounding leaves in y would spoil its bound.
            duals += [y, y - _times(design, _times(inverse, y))]
    for y in duals:  # y·(layer − φθ) ≤ ‖y‖₁·distance, for the nearest θ
        reach = region.support(y.dot(design)[None])[0]
        lower = max(lower, (y.dot(layer) - reach) / (np.abs(y).sum() or 1))
    return lower, np.abs(errors).max(), int(np.abs(errors).argmax())


def _times(matrix: Exact, vector: Exact) -> Exact:
    return arrays.objects(row.dot(vector) for row in paced(matrix))


def _chebyshev(design: Floats, layer: Floats, domain: Domain) -> Program:
    """The least sup error, for a layer of size 1. The last variable is that error."""
    count, width = design.shape
    ones, unbounded = np.ones((count, 1)), np.full(count, np.inf)
    low, high = np.maximum(domain.low, -_NEAR), np.minimum(domain.high, _NEAR)
    rows, limits = domain.binding_rows(low, high)
    padding = (0, 0), (0, 1)
    return Program(
        -np.eye(width + 1)[-1],
        np.append(low, 0),
        np.append(high, 2),
        np.vstack([np.block([[design, ones], [design, -ones]]), np.pad(rows, padding)]),
        np.concatenate([layer, -unbounded, np.full(len(rows), -np.inf)]),
        np.concatenate([unbounded, layer, limits]),
        [
            ball_cone(np.pad(ball.matrix, padding), ball.offset, ball.radius)
            for ball in domain.binding_balls(low, high)
        ],
    )


def in_class(functions: Structure, q: Exact, precision: Precision) -> bool:
    """Whether a function is a member. A listed class must hold it exactly."""
    if isinstance(functions, Listed):
        return functions.find(q) is not None
    return belongs(functions, q, precision)


def belongs(functions: Structure, q: Exact, precision: Precision) -> bool:
    """Whether a function, whose entries were rounded to `precision`, is in the class.

    A distance that is proven in rationals rules it out, unless floats can explain that distance.
    """
    precision = coarsest([precision, functions.precision])
    size = np.abs(q).max()
    rounding = Fraction(ROUNDINGS * spacing(precision)) * size
    for h, layer in enumerate(q):
        low, high = functions.exact_range(h)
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
