"""The classes that users list: whole functions, or a product of lists of layers."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact
from beopt._exact.intake import labelled_array, listed
from beopt._exact.labels import Labels, alignment, leading
from beopt._exact.precision import precision_of
from beopt._model.classes.listed import FreeLayers, Listed, WholeFunctions
from beopt._model.classes.structure import FunctionClass
from beopt._model.mdp import MDP
from beopt._model.readers.states import checked_names


class ListedClass(FunctionClass):
    """What `FiniteClass` and `ProductClass` share."""

    layers: tuple[Exact, ...]
    _structure: Listed

    def __getattr__(self, name: str) -> Any:
        if name == "_structure" or name.startswith("__") or name[0] != "_":
            raise AttributeError(name)
        return getattr(self._structure, name[1:])

    @property
    def size(self) -> int:
        """The number of members."""
        return self._structure.size

    def log_covering_number(self, radius: Any) -> float:
        """ln of the number of members, which bounds the covering number at any radius."""
        return math.log(self.size)

    def _can_shift(self) -> bool:
        return True

    def _mapped_layers(self, floors: Sequence[Fraction], factor: Fraction) -> list[Exact]:
        return [(layers - floor) * factor for layers, floor in zip(self.layers, floors)]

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
        self._structure = WholeFunctions(self.q, self.names, precision_of(given.array))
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

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "FiniteClass":
        return FiniteClass(np.stack(self._mapped_layers(floors, factor), axis=1), names=self.names)

    def __len__(self) -> int:
        return len(self.q)

    def __repr__(self) -> str:
        return f"FiniteClass({self.size} functions, shape={self.shape})"


class ProductClass(ListedClass):
    """F_0 × … × F_{H−1}, never expanded. `layers` is H arrays of shape (n_h, S, A)."""

    kind = "product"

    def __init__(self, layers: Iterable[Any]) -> None:
        steps = listed(layers, "layers", "one array for each step", limits.HORIZON)
        given = [labelled_array(step, f"layers[{h}]") for h, step in enumerate(steps)]
        self.layers = tuple(
            arrays.rational_array(step.array, f"layers[{h}]") for h, step in enumerate(given)
        )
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
        self._structure = FreeLayers(self.layers, precision_of(*(step.array for step in given)))

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "ProductClass":
        return ProductClass(self._mapped_layers(floors, factor))

    def _align(self, labels: list[tuple[Labels | None, ...]]) -> None:
        """Put the states and actions of all steps in one order."""
        self._frame_labels = tuple(leading([*filter(None, axis)]) for axis in zip(*labels))
        layers = list(self.layers)
        for h, own in enumerate(labels):
            for axis, (found, wanted) in enumerate(zip(own, self._frame_labels), start=1):
                if found and wanted and (order := alignment(found, wanted, f"layers[{h}]")):
                    layers[h] = arrays.frozen(layers[h].take(order, axis))
        self.layers = tuple(layers)

    def __repr__(self) -> str:
        return f"ProductClass(layers={[len(step) for step in self.layers]}, shape={self.shape})"
