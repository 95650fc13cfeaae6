"""The values and the names of a class that is given by a formula over a grid of parameters."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import limits
from beopt._exact.intake import is_collection, listed, raw_array
from beopt._exact.numbers import bounded, float_text, label_text
from beopt._model.classes.structure import Shape

Formula = Callable[[Any, int, int, int], Any]


def parameter_grid(parameters: Any, shape: Shape) -> list[Any]:
    """The items of a collection, or for a mapping every combination of its values, as dicts."""
    most = limits.ENTRIES // math.prod(shape)
    if isinstance(parameters, Mapping):
        axes = [
            listed(values, f"parameters[{brief(key)}]", "a list of values", most)
            for key, values in parameters.items()
        ]
        limits.at_most(math.prod(map(len, axes)), most, "the number of points of the grid")
        grid = [dict(zip(parameters, point)) for point in itertools.product(*axes) if point]
    else:
        grid = listed(parameters, "parameters", "a list, or a dictionary of lists", most)
    if not grid:
        raise InputError("parameters: the class is empty")
    return grid


def parameter_name(theta: Any) -> str:
    """Parameters as one would write them: "1/2", "(0, 0.5)" or "slope=2, bias=0"."""
    if isinstance(theta, Mapping):
        return ", ".join(f"{key}={parameter_name(value)}" for key, value in theta.items())
    if is_collection(theta):
        return "(" + ", ".join(map(parameter_name, theta)) + ")"
    return float_text(theta) if isinstance(theta, float | np.floating) else label_text(theta)


def tabulated(formula: Formula, theta: Any, name: str, shape: Shape) -> list[Any]:
    """formula(theta, h, s, a) in the order of an (H, S, A) array. Floats stay floats."""
    values = []
    for h, s, a in np.ndindex(shape):
        try:
            values.append(formula(theta, h, s, a))
        except Exception as error:
            error.add_note(f"in formula({name}, h={h}, s={s}, a={a})")
            raise
    return values


def stacked(rows: list[list[Any]], shape: Shape) -> np.ndarray:
    """The `tabulated` values of all the functions, (n, H, S, A)."""
    array = raw_array(rows, "formula")
    if array.ndim != 2:
        raise InputError("formula must return one number")
    return array.reshape(-1, *shape)


def blame(values: list[Any], name: str, shape: Shape) -> None:
    """Raise for the first of one function's `values` that is not a number, naming its call."""
    for (h, s, a), value in zip(np.ndindex(shape), values):
        bounded(value, f"formula({name}, h={h}, s={s}, a={a})")
