"""The classes that users list: whole functions, or a product of lists of layers."""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from beopt._errors import InputError, brief, suggestion
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact
from beopt._exact.intake import is_collection, labelled_array, listed
from beopt._exact.labels import Labels, alignment, leading, require_order
from beopt._exact.precision import precision_of
from beopt._model.classes import formulas
from beopt._model.classes.intake import checked_shape
from beopt._model.classes.listed import FreeLayers, Listed, WholeFunctions, layer_key
from beopt._model.classes.structure import (
    FunctionClass,
    frame_labels,
    mark_class_rounded,
    structure,
)
from beopt._model.mdp import MDP, checked_function
from beopt._model.readers.states import checked_names
from beopt._model.views import layers_view
from beopt._runtime.sections import Section


class NoSuchMember(InputError, IndexError):
    """An index or a name that no member has."""


def _layer_position(key: Any, count: int, noun: str) -> int:
    if isinstance(key, bool) or not isinstance(key, int | np.integer):
        raise InputError(f"the index of a {noun} must be an integer, got {brief(key)}")
    if not -count <= key < count:
        raise NoSuchMember(f"there is no {noun} {brief(int(key))}: the indices are 0..{count - 1}")
    return int(key) % count


class ListedClass(FunctionClass):
    """What `FiniteClass` and `ProductClass` share."""

    layers: tuple[Exact, ...]
    _structure: Listed

    @property
    def size(self) -> int:
        """The number of members.

        >>> ProductClass([[[[0]], [[1]]]] * 10).size
        1024
        """
        return self._structure.size

    def log_covering_number(self, radius: Any) -> float:
        """ln of the number of members, which bounds the covering number at any radius.

        >>> FiniteClass([[[[0]]], [[[1]]]]).log_covering_number("1/10") == math.log(2)
        True
        """
        return math.log(self.size)

    def __sections__(self) -> list[Section]:
        return [layers_view(repr(self), self.layers[0], partial(self._structure.label, 0))]

    def _can_shift(self) -> bool:
        return True

    def _mapped_layers(self, floors: Sequence[Fraction], factor: Fraction) -> list[Exact]:
        return [(layers - floor) * factor for layers, floor in zip(self.layers, floors)]


class FiniteClass(ListedClass):
    """A list of whole functions. `q` has shape (n, H, S, A), and `names` label them in output.

    `functions[i]` is a member's (H, S, A) values, by index or by name, and a slice or a list of
    those is a smaller class. `first | second` is the union.

    >>> pair = FiniteClass([[[[0, 1]]], [[[1, 0]]]], names=["right", "left"])
    >>> pair["left"].tolist()
    [[[Fraction(1, 1), Fraction(0, 1)]]]
    >>> pair[:1] | pair
    FiniteClass(2 functions, shape=(1, 1, 2))
    """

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
        """The class of the exact Q* of each candidate model in `mdps`.

        >>> FiniteClass.from_mdps([MDP([[[1]]], [[r]], horizon=3) for r in (0, 1)]).q[:, 0, 0, 0]
        array([Fraction(0, 1), Fraction(3, 1)], dtype=object)
        """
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

    @classmethod
    def from_formula(
        cls, formula: formulas.Formula, parameters: Any, shape: Sequence[int]
    ) -> "FiniteClass":
        """One function for each θ in `parameters`, with f_h(s, a) = formula(θ, h, s, a).

        `parameters` is a list of anything, or a dictionary of lists, which stands for the grid of
        all their combinations and makes each θ a dictionary. `shape` is (H, S, A). Each function is
        named after its θ.

        >>> steps = FiniteClass.from_formula(lambda t, h, s, a: s >= t, range(3), (1, 2, 1))
        >>> steps.names, steps["1"].astype(int).tolist()
        (('0', '1', '2'), [[[0], [1]]])
        >>> grid = {"slope": [0, 2], "bias": [0.5]}
        >>> line = lambda t, h, s, a: t["slope"] * s + t["bias"]
        >>> FiniteClass.from_formula(line, grid, (1, 2, 1)).names
        ('slope=0, bias=0.5', 'slope=2, bias=0.5')
        """
        if not callable(formula):
            raise InputError(
                f"formula: expected a function of (theta, h, s, a), got {brief(formula)}"
            )
        sizes = checked_shape(shape)
        grid = formulas.parameter_grid(parameters, sizes)
        names = [formulas.parameter_name(theta) for theta in grid]
        checked_names(names, len(grid), "parameters")
        rows = [formulas.tabulated(formula, theta, name, sizes) for theta, name in zip(grid, names)]
        try:
            return cls(formulas.stacked(rows, sizes), names=names)
        except InputError:
            for row, name in zip(rows, names):
                formulas.blame(row, name, sizes)
            raise

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, slice | list | range) and not getattr(key, "ndim", 0):
            return self.q[self._position(key)]
        keys = range(len(self))[key] if isinstance(key, slice) else key
        kept = [self._position(one) for one in keys]
        names = [self._structure.label(0, i) for i in kept] if self.names else None
        return self._derived(self.q[kept], names, self)

    def _position(self, key: Any) -> int:
        if not isinstance(key, str):
            return _layer_position(key, len(self), "function")
        if key not in (self.names or ()):
            hint = suggestion(key, self.names) if self.names else "the functions have no names"
            raise NoSuchMember(f"unknown function {brief(key)}; {hint}")
        return (self.names or ()).index(key)

    def __iter__(self) -> Iterator[Exact]:
        return iter(self.q)

    def __contains__(self, q: Any) -> bool:
        if isinstance(q, str):
            return q in (self.names or ())
        return self._structure.find(checked_function(q, self.shape)) is not None

    def __or__(self, other: Any) -> "FiniteClass":
        """The members of this class, then those of `other` that it lacks.

        A name that is already taken gets a prime.
        """
        if not isinstance(other, FunctionClass):
            return NotImplemented
        if not isinstance(other, FiniteClass):
            raise InputError(f"a union needs two finite classes, but the second is {other.kind}")
        if other.shape != self.shape:
            raise InputError(f"a union needs one shape, but got {self.shape} and {other.shape}")
        for labels, wanted in zip(frame_labels(other), frame_labels(self)):
            require_order(labels, wanted or labels, "the second class")
        first: dict[Any, int] = {}
        both = np.concatenate([self.q, other.q])
        fresh = [i for i, q in enumerate(both) if first.setdefault(layer_key(q), i) == i]
        added = [i - len(self) for i in fresh if i >= len(self)]
        names = dict.fromkeys(self.names or (f"f{i}" for i in range(len(self))))
        for i in added:
            name = other.names[i] if other.names else f"f{len(names)}"
            while name in names:
                name += "′"
            names[name] = None
        q = np.concatenate([self.q, other.q[added]])
        return self._derived(q, list(names) if self.names or other.names else None, self, other)

    @staticmethod
    def _derived(q: Exact, names: list[str] | None, *sources: "FiniteClass") -> "FiniteClass":
        """A class that remembers the precision and the frames of its sources."""
        functions = FiniteClass(q, names=names)
        for source in sources:
            mark_class_rounded(functions, structure(source).precision)
        axes = zip(*map(frame_labels, sources))
        functions._frame_labels = tuple(leading([*filter(None, axis)]) for axis in axes)
        return functions

    def _definition(self) -> dict[str, Any]:
        return ({"names": self.names} if self.names else {}) | {"q": self.q}

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "FiniteClass":
        return FiniteClass(np.stack(self._mapped_layers(floors, factor), axis=1), names=self.names)

    def __len__(self) -> int:
        return len(self.q)

    def __repr__(self) -> str:
        return f"FiniteClass({self.size} functions, shape={self.shape})"


class ProductClass(ListedClass):
    """F_0 × … × F_{H−1}, never expanded. `layers` is H arrays of shape (n_h, S, A).

    A member is named by the index of its layer at each step.

    >>> product = ProductClass([[[[0]], [[1]]], [[[2]], [[3]], [[4]]]])
    >>> product.size, product[1, 2].astype(int).tolist()
    (6, [[[1]], [[4]]])
    """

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

    __iter__ = None  # indexing alone would make Python iterate over 0, 1, 2, …

    def __getitem__(self, path: Any) -> Exact:
        indices = list(path) if is_collection(path) else [path]
        if len(indices) != self.shape[0]:
            raise InputError(
                f"a member of a product class has one index for each of the {self.shape[0]} "
                f"steps, got {brief(path)}"
            )
        return np.stack(
            [step[_layer_position(i, len(step), "layer")] for step, i in zip(self.layers, indices)]
        )

    def _definition(self) -> dict[str, Any]:
        return {"layers": self.layers}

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
