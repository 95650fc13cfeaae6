"""How a class meets the solvers.

Users build a `FunctionClass`. Solvers never look at its kind: they ask for its `structure`, which
is `Listed` (layers and links) or `Parametric` (a design and a region for each step).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError
from beopt._exact.arrays import Exact, Floats
from beopt._exact.labels import Labels
from beopt._exact.precision import Precision, coarsest
from beopt._model.views import ranges_view
from beopt._runtime.budget import Budget
from beopt._runtime.display import Described
from beopt._runtime.sections import Section

Shape = tuple[int, int, int]  # H, S, A
Pattern = tuple[tuple[int, ...], Any]  # an action for each state, and a layer that plays them


class Extremes(NamedTuple):
    """Bounds at one step, over the whole class. `greatest` holds for f_h and for V_h."""

    least: Fraction
    least_value: Fraction
    greatest: Fraction


class Structure(ABC):
    """What both forms offer. A flat layer lists the pairs in the order s·A + a."""

    shape: Shape
    precision: Precision = None  # of the floats that the class was built from
    free_steps = True  # whether any layer of one step may be followed by any layer of the next

    @abstractmethod
    def exact_range(self, h: int) -> tuple[Exact, Exact]:
        """The least and the greatest f_h at each pair, rounded outward if they are irrational."""

    @abstractmethod
    def exact_value_range(self, h: int) -> tuple[Exact, Exact]:
        """Bounds on V_h at each state, for steps 0..H."""

    @abstractmethod
    def layer_range(self, h: int) -> tuple[Floats, Floats]:
        """`exact_range` in floats."""

    @abstractmethod
    def value_range(self, h: int) -> tuple[Floats, Floats]:
        """`exact_value_range` in floats."""

    @abstractmethod
    def extremes(self, h: int) -> Extremes:
        """The extremes of the two exact ranges, at no cost in fractions for each pair."""

    @abstractmethod
    def greedy_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        """Each distinct choice of greedy actions on `states`, lazily, with the tie rule kept."""

    @abstractmethod
    def numbers(self) -> Iterator[Exact]:
        """The arrays of rationals that define the class."""


class FunctionClass(Described, ABC):
    """A set of functions f = (f_0, …, f_{H−1}), as users build it."""

    kind: str
    shape: Shape
    _structure: Structure
    _frame_labels: tuple[Labels | None, ...] = ()  # of the states and actions, from pandas

    @abstractmethod
    def log_covering_number(self, radius: Any) -> float:
        """ln of the sup-norm covering number at `radius`, or of a bound on it."""

    def _can_shift(self) -> bool:
        """Whether a class of this kind can hold these functions with a constant added."""
        return False

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "FunctionClass":
        raise InputError(f"functions: a {self.kind} class cannot be rescaled")

    def _definition(self) -> dict[str, Any]:
        """The arrays and options that define the class, under their keys in a model file."""
        raise InputError(f"functions: a {self.kind} class cannot be saved")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FunctionClass) or (self.kind, self.shape) != (
            other.kind,
            other.shape,
        ):
            return False
        return self is other or _equal(definition(self), definition(other))

    def __hash__(self) -> int:
        return hash(self.shape)

    def __sections__(self) -> list[Section]:
        return [ranges_view(repr(self), self._structure.layer_range(0), self.shape[2])]


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_equal(first[k], second[k]) for k in first)
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(_equal, first, second))
    return np.array_equal(first, second)


def definition(functions: FunctionClass) -> dict[str, Any]:
    """What a model file holds of the class, apart from its kind."""
    return functions._definition()


def structure(functions: FunctionClass | Structure) -> Structure:
    """The form in which solvers see a class."""
    return functions if isinstance(functions, Structure) else functions._structure


def frame_labels(functions: FunctionClass) -> tuple[Labels | None, ...]:
    """The labels of the states and of the actions, if the class came from pandas."""
    return functions._frame_labels


def mark_class_rounded(functions: FunctionClass, precision: Precision) -> None:
    """Record that the numbers of a class that was just built were once floats of `precision`."""
    inner = structure(functions)
    inner.precision = coarsest([inner.precision, precision])


def can_shift(functions: FunctionClass) -> bool:
    """Whether `mapped` takes floors other than 0."""
    return functions._can_shift()


def mapped(functions: FunctionClass, floors: Sequence[Fraction], factor: Fraction) -> FunctionClass:
    """The class of the same kind and precision whose layers are (f_h − floors[h])·factor."""
    image = functions._mapped(floors[: functions.shape[0]], factor)
    structure(image).precision = structure(functions).precision
    return image
