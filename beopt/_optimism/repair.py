"""Moves a solver's point, which is feasible only to the solver's accuracy, inside the set."""

from collections.abc import Sequence

import numpy as np

from beopt._exact.arrays import Floats
from beopt._model.classes.parametric import Parametric
from beopt._optimism.intervals import Layer, balanced_inverse

_ROUNDS = 6
# How far inside to aim, in units and relative to a row's terms. A user's float can be read as a
# fraction that is 1e-13 away, and it should still be a member.
_MARGIN, _RELATIVE_MARGIN = 1e-9, 3e-13


def repaired(
    functions: Parametric, layers: Sequence[Layer], thetas: Sequence[Floats], most: float
) -> Floats:
    """A member of the class near the parameters, but for rounding errors of at most `most`.

    The last step comes first, since its values are the targets of the one before.
    """
    q, values = np.zeros(functions.shape), np.zeros(0)
    for h, layer in reversed(list(enumerate(layers))):
        theta = layer.domain.pulled_in(thetas[h])
        if layer.fits:
            theta = _moved_inside(layer, theta, values)
        q[h].flat = functions.float_layer(h, layer.pairs, theta)
        if layer.fits and _MARGIN < 1e-14 * np.abs(theta / layer.theta_sizes).max() < 10 * most:
            _undo_cancellation(functions, h, layer, q, most)
        values = q[h, layer.states].max(axis=1)
    return q


def _undo_cancellation(functions: Parametric, h: int, layer: Layer, q: Floats, most: float) -> None:
    """Huge parameters can give small values, whose rounding is then corrected in the values."""
    inverse, design = balanced_inverse(layer.on_theta), functions.design_on(h, layer.pairs)
    if (np.count_nonzero(design, axis=1) <= 1).all():
        return  # a value with one term has nothing to cancel
    for _ in range(_ROUNDS):
        errors = np.concatenate([fit.error(q) for fit in layer.fits])
        step = inverse @ (_aims(layer, errors, _MARGIN * layer.weights) - errors)
        change = functions.float_layer(h, layer.pairs, step)
        if np.abs(change).max() <= most:
            q[h] += change.reshape(q[h].shape)


def _moved_inside(layer: Layer, theta: Floats, values: Floats) -> Floats:
    """The least change that brings every tight row to its aim. What the class stops stays put."""
    targets = layer.on_values @ values + layer.offset
    terms = np.abs(layer.on_theta) @ np.abs(theta) + np.abs(layer.on_values) @ np.abs(values)
    margins = _MARGIN * layer.weights + _RELATIVE_MARGIN * terms
    free, tight = np.ones(len(theta), dtype=bool), np.zeros(len(targets), dtype=bool)
    aims, held = np.zeros(len(targets)), np.zeros((0, len(theta)))
    for _ in range(_ROUNDS):
        errors = layer.on_theta @ theta - targets
        fresh = layer.by_row(layer.norms(np.abs(errors) + margins / 2) > layer.radii) & ~tight
        if fresh.any():
            aims[fresh], tight = _aims(layer, errors, margins)[fresh], tight | fresh
        if not (np.abs(aims - errors) > 1e-15 * terms)[tight].any():
            break
        rows = np.vstack([layer.on_theta[tight], held])[:, free]
        moved = theta.copy()
        moved[free] += balanced_inverse(rows)[:, : tight.sum()] @ (aims - errors)[tight]
        theta = layer.domain.pulled_in(moved)
        if not layer.domain.balls:
            free &= (layer.domain.low <= moved) & (moved <= layer.domain.high)
        if (theta != moved).any():
            held = layer.domain.normals(theta)  # from now on, move along the surface
    return theta


def _aims(layer: Layer, errors: Floats, margins: Floats) -> Floats:
    """The nearest errors within each fit's radius, less the margins.

    The nearest in values is e/(1 + λw²) for some λ: a heavy row shrinks at the least cost.
    """
    aims = np.clip(errors, -layer.by_row(layer.radii), layer.by_row(layer.radii))
    for fit, start, end in zip(layer.fits, layer.ends, layer.ends[1:]):
        own, squares, multiplier = errors[start:end], fit.weights**2, 0.0
        if end - start == 1 or not fit.radius:
            continue
        for _ in range(30):  # Newton's method on 1/‖aim‖, which is nearly linear in λ
            aim = own / (1 + multiplier * squares)
            if (ratio := np.linalg.norm(aim) / fit.radius) <= 1 + 1e-14:
                break
            slope = aim**2 @ (squares / (1 + multiplier * squares)) / (aim @ aim)
            multiplier += (ratio - 1) / slope
        aims[start:end] = aim
    return np.sign(aims) * np.maximum(np.abs(aims) - margins, 0)
