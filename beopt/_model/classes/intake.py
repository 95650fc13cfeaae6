"""Checks on the arguments that several kinds of class share."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact
from beopt._exact.intake import labelled_array, listed, raw_array
from beopt._exact.labels import Labels, alignment, leading
from beopt._exact.numbers import show, whole
from beopt._exact.precision import Precision, precision_of
from beopt._model.classes.structure import Shape

FrameLabels = tuple[Labels | None, ...]  # of the states and of the actions, from pandas


def checked_shape(shape: Any) -> Shape:
    """(H, S, A), within the limits on size."""
    sizes = listed(shape, "shape", "(H, S, A)")
    if len(sizes) != 3:
        raise InputError(f"shape must be (H, S, A), got {brief(sizes)}")
    horizon, states, actions = (whole(n, f"shape[{i}]") for i, n in enumerate(sizes))
    limits.check_shape(horizon, states, actions)
    return horizon, states, actions


def by_step(values: Any, horizon: int, name: str) -> tuple[Fraction, ...]:
    """One number for each step, from that or from a single number."""
    array = arrays.rational_array(values, name)
    if array.shape not in ((), (horizon,)):
        raise InputError(
            f"{name} must be one number, or one for each of the {horizon} steps; "
            f"got shape {array.shape}"
        )
    return tuple(np.broadcast_to(array, horizon))


class GivenFeatures(NamedTuple):
    """`values` is (S, A, d) if every step has the same, and otherwise (H, S, A, d)."""

    values: Exact
    shape: Shape
    precision: Precision
    labels: FrameLabels


def checked_features(features: Any, horizon: Any, implied: int | None = None) -> GivenFeatures:
    """`implied` is the horizon that other arguments give, for features without a step axis."""
    given = labelled_array(features, "features")
    phi = arrays.rational_array(given.array, "features")
    horizon = implied if horizon is None and phi.ndim == 3 else horizon
    if phi.ndim not in (3, 4) or not phi.size or (phi.ndim == 3 and horizon is None):
        raise InputError(
            f"features must have shape (H, S, A, d), or (S, A, d) with horizon=; got {phi.shape}"
        )
    steps = len(phi) if horizon is None else whole(horizon, "horizon")
    if phi.ndim == 4 and steps != len(phi):
        raise InputError(f"horizon is {steps}, but features has {len(phi)} steps")
    shape = steps, phi.shape[-3], phi.shape[-2]
    limits.check_shape(*shape)
    if phi.ndim == 4 and (phi == phi[0]).all():
        phi = phi[0]
    return GivenFeatures(phi, shape, precision_of(given.array), given.along(-3, -2))


class Bounds(NamedTuple):
    """Bounds on values. Each is (H, 1, 1) if it is the same for all pairs, and else (H, S, A)."""

    low: Exact
    high: Exact
    precision: Precision
    labels: FrameLabels


def checked_bounds(low: Any, high: Any, shape: Shape, order: FrameLabels = (None, None)) -> Bounds:
    """Each is one number, or has shape (H,), (S, A) or (H, S, A). Frames are put in `order`."""
    given = {"low": labelled_array(low, "low"), "high": labelled_array(high, "high")}
    framed = [side.along(-2, -1) for side in given.values() if side.array.ndim >= 2]
    labels = tuple(leading([*filter(None, axis)]) for axis in zip(order, *framed))
    sides = []
    for name, side in given.items():
        array = arrays.rational_array(side.array, name)
        if array.shape not in ((), shape[:1], shape[1:], shape):
            raise InputError(
                f"{name} must be one number, or one for each of the {shape[0]} steps, or have "
                f"shape (S, A) or (H, S, A) = {shape}; got shape {array.shape}"
            )
        for axis, found, wanted in zip(
            (-2, -1), side.along(-2, -1) if array.ndim > 1 else (), labels
        ):
            if found and wanted and (moved := alignment(found, wanted, name)):
                array = array.take(moved, axis)
        array = array.reshape(-1, 1, 1) if array.ndim < 2 else array.reshape(-1, *shape[1:])
        array = array[:, :1, :1] if (array == array[:, :1, :1]).all() else array
        sides.append(np.broadcast_to(array, (shape[0], *array.shape[1:])))
    least, most = np.broadcast_arrays(*sides)
    for h, s, a in np.argwhere(least > most)[:1].tolist():
        pair = f", state {s}, action {a}" if least[0].size > 1 else ""
        raise InputError(
            f"low is above high at step {h}{pair} ({show(least[h, s, a])} > "
            f"{show(most[h, s, a])}), so the class is empty"
        )
    return Bounds(sides[0], sides[1], precision_of(*(x.array for x in given.values())), labels)


def steps_of_bounds(*bounds: Any) -> int | None:
    """The horizon that some of the bounds imply by having a step axis."""
    given = (raw_array(bound, name) for bound, name in zip(bounds, ("low", "high")))
    return next((len(array) for array in given if array.ndim in (1, 3) and len(array)), None)
