"""The structure of a listed class: a list of layers for each step, and links between them.

A link (i, j) of step h says that layer i of that step may be followed by layer j of step h + 1.
Step H has the single layer 0. A member of the class is a path of links.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.pacing import paced
from beopt._exact.precision import Precision
from beopt._exact.table import Table, from_fractions
from beopt._model.classes.structure import Extremes, Pattern, Structure
from beopt._runtime.budget import Budget


def layer_key(values: Exact) -> tuple[tuple[int, int], ...]:
    """Equal for equal arrays. Pairs of integers hash several times faster than fractions do."""
    return tuple(map(Fraction.as_integer_ratio, values.flat))


class Listed(Structure):
    """`layers[h]` has shape (n_h, S, A)."""

    def __init__(self, layers: Sequence[Exact], precision: Precision = None) -> None:
        self.layers, self.precision = tuple(layers), precision
        self.shape = (len(layers), layers[0].shape[1], layers[0].shape[2])
        self._tables: dict[int, Table] = {}

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of members."""

    @abstractmethod
    def links(self, h: int) -> tuple[Indices, Indices]:
        """The two ends of every link of step h."""

    @abstractmethod
    def link_count(self, h: int) -> int:
        """The number of links of step h, without building them."""

    @abstractmethod
    def head(self, count: int) -> "Listed":
        """The part with the first `count` layers of each step. Indices and names are kept."""

    @abstractmethod
    def member(self, path: Sequence[int]) -> Any:
        """The public name of the function with these layers."""

    @abstractmethod
    def find(self, q: Exact) -> Any:
        """The first member equal to `q`, or None."""

    @abstractmethod
    def label(self, h: int, layer: int) -> str:
        """What output calls a layer."""

    @cached_property
    def policies(self) -> list[Indices]:
        """The greedy action of every layer in every state, by step."""
        return [layers.argmax(axis=2) for layers in paced(self.layers)]

    @cached_property
    def values(self) -> list[Exact]:
        """V of every layer, for steps 0..H."""
        values = [
            np.take_along_axis(layers, actions[..., None], axis=2)[..., 0]
            for layers, actions in zip(self.layers, self.policies)
        ]
        return [*values, arrays.zeros((1, self.shape[1]))]

    @cached_property
    def float_layers(self) -> list[Floats]:
        return [arrays.floats(layers).reshape(len(layers), -1) for layers in paced(self.layers)]

    @cached_property
    def float_values(self) -> list[Floats]:
        _, states, actions = self.shape
        values = [layers.reshape(-1, states, actions).max(axis=2) for layers in self.float_layers]
        return [*values, np.zeros((1, states))]

    @cached_property
    def distinct_counts(self) -> list[int]:
        """|F_h| for each step."""
        return [len(set(map(layer_key, layers))) for layers in self.layers]

    def table(self, h: int) -> Table:
        """The layers of step h as rows, with one row of zeros at step H."""
        if h not in self._tables:
            layers = self.layers[h] if h < self.shape[0] else arrays.zeros((1, *self.shape[1:]))
            self._tables[h] = from_fractions(layers.reshape(len(layers), -1))
        return self._tables[h]

    def function(self, member: Any) -> Exact:
        """The values of a member, (H, S, A)."""
        path = np.broadcast_to(member, self.shape[0])
        return np.stack([layers[i] for layers, i in zip(self.layers, path)])

    def _matches(self, q: Exact) -> list[np.ndarray]:
        return [(layers == layer).all(axis=(1, 2)) for layers, layer in zip(self.layers, q)]

    def exact_range(self, h: int) -> tuple[Exact, Exact]:
        return self.layers[h].min(axis=0).ravel(), self.layers[h].max(axis=0).ravel()

    def exact_value_range(self, h: int) -> tuple[Exact, Exact]:
        return self.values[h].min(axis=0), self.values[h].max(axis=0)

    def layer_range(self, h: int) -> tuple[Floats, Floats]:
        return self.float_layers[h].min(axis=0), self.float_layers[h].max(axis=0)

    def value_range(self, h: int) -> tuple[Floats, Floats]:
        return self.float_values[h].min(axis=0), self.float_values[h].max(axis=0)

    def extremes(self, h: int) -> Extremes:
        layers, values = self.float_layers[h], self.float_values[h]  # floats find the places
        exact = self.layers[h].reshape(layers.shape)
        return Extremes(
            exact[layers == layers.min()].min(),
            self.layers[h][values == values.min()].max(axis=1).min(),
            exact[layers == layers.max()].max(),
        )

    def greedy_patterns(self, h: int, states: Sequence[int], budget: Budget) -> Iterator[Pattern]:
        first: dict[tuple[int, ...], int] = {}
        for layer, actions in enumerate(self.policies[h][:, list(states)].tolist()):
            first.setdefault(tuple(actions), layer)
        yield from first.items()

    def numbers(self) -> Iterator[Exact]:
        return iter(self.layers)


class WholeFunctions(Listed):
    """Layer i is followed by layer i alone. A member is named by that index."""

    free_steps = False

    def __init__(self, q: Exact, names: Sequence[str] | None, precision: Precision = None) -> None:
        super().__init__(tuple(q.swapaxes(0, 1)), precision)
        self._q, self._names = q, names

    @property
    def size(self) -> int:
        return len(self.layers[0])

    def links(self, h: int) -> tuple[Indices, Indices]:
        members = np.arange(self.size)
        return members, members * (h + 1 < self.shape[0])

    def link_count(self, h: int) -> int:
        return self.size

    def head(self, count: int) -> "WholeFunctions":
        return WholeFunctions(self._q[:count], self._names, self.precision)

    def member(self, path: Sequence[int]) -> int:
        return int(path[0])

    def find(self, q: Exact) -> int | None:
        equal = np.all(self._matches(q), axis=0)
        return int(equal.argmax()) if equal.any() else None

    def label(self, h: int, layer: int) -> str:
        return self._names[layer] if self._names else f"f{layer}"


class FreeLayers(Listed):
    """Every layer is linked to every next layer. A member is named by its layers' indices."""

    @property
    def size(self) -> int:
        return math.prod(len(step) for step in self.layers)

    def links(self, h: int) -> tuple[Indices, Indices]:
        following = len(self.layers[h + 1]) if h + 1 < self.shape[0] else 1
        return _all_links(len(self.layers[h]), following)

    def link_count(self, h: int) -> int:
        return math.prod(map(len, self.layers[h : h + 2]))

    def head(self, count: int) -> "FreeLayers":
        return FreeLayers([layers[:count] for layers in self.layers], self.precision)

    def member(self, path: Sequence[int]) -> tuple[int, ...]:
        return tuple(map(int, path))

    def find(self, q: Exact) -> tuple[int, ...] | None:
        equal = self._matches(q)
        return (
            self.member([int(row.argmax()) for row in equal]) if all(map(np.any, equal)) else None
        )

    def label(self, h: int, layer: int) -> str:
        return f"F{h}[{layer}]"


@lru_cache(maxsize=1)
def _all_links(here: int, following: int) -> tuple[Indices, Indices]:
    """Successive steps with equal counts share these, which can take 160 MB."""
    first, second = np.divmod(np.arange(here * following), following)
    return arrays.frozen(first), arrays.frozen(second)
