"""Listed classes: a finite list of functions, or a product of lists of layers.

Both are chains. Step h has a list of layers, and a link (i, j) says that layer i of step h may be
followed by layer j of step h + 1. Step H has the single layer 0.
"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._problem import arrays, limits
from beopt._problem.arrays import Exact, Floats, Indices
from beopt._problem.budget import paced
from beopt._problem.intake import labelled_array, listed
from beopt._problem.labels import Labels, alignment, leading
from beopt._problem.mdp import MDP
from beopt._problem.precision import Precision, precision_of
from beopt._problem.states import checked_names
from beopt._problem.table import Table, from_fractions


class ListedClass:
    """What `FiniteClass` and `ProductClass` share."""

    kind: str
    shape: tuple[int, int, int]
    layers: tuple[Exact, ...]
    _precision: Precision = None
    _frame_labels: tuple[Labels | None, ...] = ()  # of the states and actions, from pandas

    def _links(self, h: int) -> tuple[Indices, Indices]:
        raise NotImplementedError

    def _member(self, path: Sequence[int]) -> Any:
        """The public name of the function with these layers."""
        raise NotImplementedError

    def _label(self, h: int, layer: int) -> str:
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The number of members."""
        raise NotImplementedError

    @cached_property
    def _policies(self) -> list[Indices]:
        return [layers.argmax(axis=2) for layers in paced(self.layers)]

    @cached_property
    def _values(self) -> list[Exact]:
        """V of every layer, for steps 0..H."""
        values = [
            np.take_along_axis(layers, actions[..., None], axis=2)[..., 0]
            for layers, actions in zip(self.layers, self._policies)
        ]
        return [*values, arrays.zeros((1, self.shape[1]))]

    def _table(self, h: int) -> Table:
        """The layers of step h as rows, with one row of zeros at step H."""
        if h not in self._tables:
            layers = self.layers[h] if h < self.shape[0] else arrays.zeros((1, *self.shape[1:]))
            self._tables[h] = from_fractions(layers.reshape(len(layers), -1))
        return self._tables[h]

    @cached_property
    def _tables(self) -> dict[int, Table]:
        return {}

    @cached_property
    def _float_layers(self) -> list[Floats]:
        return [arrays.floats(layers).reshape(len(layers), -1) for layers in paced(self.layers)]

    @cached_property
    def _float_values(self) -> list[Floats]:
        _, states, actions = self.shape
        values = [layers.reshape(-1, states, actions).max(axis=2) for layers in self._float_layers]
        return [*values, np.zeros((1, states))]

    @cached_property
    def _distinct_counts(self) -> list[int]:
        """|F_h| for each step."""
        # Pairs of terms hash several times faster than fractions do.
        terms = Fraction.as_integer_ratio
        return [len({tuple(map(terms, row.flat)) for row in layers}) for layers in self.layers]

    def _function(self, member: Any) -> Exact:
        path = np.broadcast_to(member, self.shape[0])
        return np.stack([layers[i] for layers, i in zip(self.layers, path)])

    def _find(self, q: Exact) -> Any:
        """The first member equal to `q`, or None."""
        equal = [(layers == layer).all(axis=(1, 2)) for layers, layer in zip(self.layers, q)]
        if isinstance(self, FiniteClass):
            equal = [np.all(equal, axis=0)]
        return self._member([row.argmax() for row in equal]) if all(map(np.any, equal)) else None

    def _value_range(self, h: int) -> tuple[Floats, Floats]:
        return self._float_values[h].min(axis=0), self._float_values[h].max(axis=0)

    def _layer_range(self, h: int) -> tuple[Floats, Floats]:
        return self._float_layers[h].min(axis=0), self._float_layers[h].max(axis=0)

    def _extremes(self, h: int) -> tuple[Fraction, Fraction, Fraction]:
        """The least of f_h, the least of V_h, and the greatest of both. Floats find the places."""
        layers, values = self._float_layers[h], self._float_values[h]
        exact = self.layers[h].reshape(layers.shape)
        least_value = self.layers[h][values == values.min()].max(axis=1).min()
        return exact[layers == layers.min()].min(), least_value, exact[layers == layers.max()].max()

    def _exact_range(self, h: int) -> tuple[Exact, Exact]:
        return self.layers[h].min(axis=0).ravel(), self.layers[h].max(axis=0).ravel()

    def _exact_value_range(self, h: int) -> tuple[Exact, Exact]:
        return self._values[h].min(axis=0), self._values[h].max(axis=0)

    def log_covering_number(self, radius: Any) -> float:
        """ln of the number of members, which bounds the covering number at any radius."""
        return math.log(self.size)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, type(self))
            and self.shape == other.shape
            and getattr(self, "names", None) == getattr(other, "names", None)
            and all(map(np.array_equal, self.layers, other.layers))
        )

    def __hash__(self) -> int:
        return hash(self.shape)


class FiniteClass(ListedClass):
    """A list of whole functions. `q` has shape (n, H, S, A)."""

    kind = "finite"

    def __init__(self, q: Any, *, names: Sequence[str] | None = None) -> None:
        given = labelled_array(q, "q")
        self.q = arrays.rational_array(given.array, "q")
        if not self.q.size:
            raise InputError("q: the class is empty")
        arrays.require_axes(self.q, "q", "n, H, S, A")
        self.shape = (self.q.shape[1], self.q.shape[2], self.q.shape[3])
        limits.check_shape(*self.shape)
        self.layers = tuple(self.q.swapaxes(0, 1))
        self.names = checked_names(names, len(self.q), "names")
        self._precision = precision_of(given.array)
        self._frame_labels = given.along(2, 3)

    @classmethod
    def from_mdps(cls, mdps: Iterable[MDP], *, names: Sequence[str] | None = None) -> "FiniteClass":
        """The exact Q* of each candidate model."""
        candidates = listed(mdps, "mdps", "a list of MDPs")
        if not candidates:
            raise InputError("mdps: the class is empty")
        for position, mdp in enumerate(candidates):
            if not isinstance(mdp, MDP):
                raise InputError(f"mdps[{position}]: expected an MDP, got {brief(mdp)}")
            if mdp.shape != candidates[0].shape:
                raise InputError(
                    f"mdps[{position}] has shape {mdp.shape}, but mdps[0] has {candidates[0].shape}"
                )
        return cls(np.stack([mdp.optimal_q for mdp in candidates]), names=names)

    @property
    def size(self) -> int:
        return len(self.q)

    def __len__(self) -> int:
        return len(self.q)

    def _links(self, h: int) -> tuple[Indices, Indices]:
        members = np.arange(len(self.q))
        return members, members * (h + 1 < self.shape[0])

    def _member(self, path: Sequence[int]) -> int:
        return int(path[0])

    def _label(self, h: int, layer: int) -> str:
        return self.names[layer] if self.names else f"f{layer}"

    def __repr__(self) -> str:
        return f"FiniteClass({self.size} functions, shape={self.shape})"


@lru_cache(maxsize=1)
def _all_links(here: int, following: int) -> tuple[Indices, Indices]:
    """Successive steps with equal counts share these, which can take 160 MB."""
    first, second = np.divmod(np.arange(here * following), following)
    return arrays.frozen(first), arrays.frozen(second)


class ProductClass(ListedClass):
    """F_0 × … × F_{H−1}, never expanded. `layers` is H arrays of shape (n_h, S, A)."""

    kind = "product"

    def __init__(self, layers: Iterable[Any]) -> None:
        steps = listed(layers, "layers", "one array for each step", limits.HORIZON)
        given = [labelled_array(step, f"layers[{h}]") for h, step in enumerate(steps)]
        self.layers = tuple(
            arrays.rational_array(step.array, f"layers[{h}]") for h, step in enumerate(given)
        )
        self._precision = precision_of(*(step.array for step in given))
        if not self.layers:
            raise InputError("layers: the class is empty")
        for h, step in enumerate(self.layers):
            if not step.size:
                raise InputError(f"layers[{h}] has no layer, so the class is empty")
            arrays.require_axes(step, f"layers[{h}]", "n, S, A")
            if step.shape[1:] != self.layers[0].shape[1:]:
                raise InputError(
                    f"layers[{h}] has (S, A) = {step.shape[1:]}, "
                    f"but layers[0] has {self.layers[0].shape[1:]}"
                )
        self._align([step.along(1, 2) for step in given])
        self.shape = (len(self.layers), self.layers[0].shape[1], self.layers[0].shape[2])
        limits.check_shape(*self.shape)
        counts = [len(step) for step in self.layers]
        for h, (here, following) in enumerate(zip(counts, counts[1:])):
            limits.at_most(here * following, limits.ENTRIES, f"layers[{h}] × layers[{h + 1}]")

    def _align(self, labels: list[tuple[Labels | None, ...]]) -> None:
        """Put the states and actions of all steps in one order."""
        self._frame_labels = tuple(leading([*filter(None, axis)]) for axis in zip(*labels))
        layers = list(self.layers)
        for h, own in enumerate(labels):
            for axis, (found, wanted) in enumerate(zip(own, self._frame_labels), start=1):
                if found and wanted and (order := alignment(found, wanted, f"layers[{h}]")):
                    layers[h] = arrays.frozen(layers[h].take(order, axis))
        self.layers = tuple(layers)

    @property
    def size(self) -> int:
        return math.prod(len(step) for step in self.layers)

    def _links(self, h: int) -> tuple[Indices, Indices]:
        following = len(self.layers[h + 1]) if h + 1 < self.shape[0] else 1
        return _all_links(len(self.layers[h]), following)

    def _member(self, path: Sequence[int]) -> tuple[int, ...]:
        return tuple(map(int, path))

    def _label(self, h: int, layer: int) -> str:
        return f"F{h}[{layer}]"

    def __repr__(self) -> str:
        return f"ProductClass(layers={[len(step) for step in self.layers]}, shape={self.shape})"
