"""A finite set of instances, each written as arrays of digits.

A table over three values is one array of digits 0, 1 and 2. Listing a space is then counting,
a local move changes a digit, and shrinking drops a slice of an array or lowers a digit.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError
from beopt._exact import limits
from beopt._exact.intake import listed
from beopt._exact.numbers import rational

Digits = NDArray[np.int64]
Size = tuple[int, ...]  # a length for each of the space's axes

_MOST_VALUES = 10_000
_DENSITY_SAMPLE = 4_096


class Field(NamedTuple):
    """One array of digits, by the names of its axes. Its digits may be positions on an axis."""

    axes: tuple[str, ...]
    points_into: str | None = None


@dataclass(frozen=True, eq=False)
class Code:
    """The digits of one instance."""

    size: Size
    fields: Mapping[str, Digits]

    @property
    def complexity(self) -> int:
        """Lower digits stand for simpler values."""
        return sum(int(digits.sum()) for digits in self.fields.values())

    def with_digit(self, name: str, position: tuple[int, ...], digit: int) -> "Code":
        digits = self.fields[name].copy()
        digits[position] = digit
        return Code(self.size, {**self.fields, name: digits})


class Slot(NamedTuple):
    """The place of one digit."""

    field: str
    position: tuple[int, ...]
    radix: int

    def lowered(self, code: Code) -> Iterator[Code]:
        digit = int(code.fields[self.field][self.position])
        for lower in sorted({*range(min(digit, 8)), digit // 2, max(digit - 1, 0)} - {digit}):
            yield code.with_digit(self.field, self.position, lower)


class Space(ABC):
    """A finite set of small instances. Iterating lists them, from the smallest size up."""

    _axes: tuple[str, ...]
    _fields: Mapping[str, Field]
    _largest: Size

    def __iter__(self) -> Iterator[Any]:
        walk = Walk(self)
        for size in walk.sizes:
            for start in range(0, walk.count(size), _DENSITY_SAMPLE):
                instances = map(walk.build, walk.block(size, start, _DENSITY_SAMPLE))
                yield from (instance for instance in instances if instance is not None)

    @abstractmethod
    def _radices(self, size: Size) -> Mapping[str, Digits]:
        """For each field, how many values each of its digits can take."""

    @abstractmethod
    def _build(self, code: Code) -> Any:
        """The instance, or None if it lacks a property that the space requires."""

    @abstractmethod
    def _worth_listing(self, size: Size, fields: Mapping[str, Digits]) -> NDArray[np.bool_]:
        """Which codes, stacked on a first axis, to list. Every instance must keep one."""

    @abstractmethod
    def _mended(self, code: Code, rng: np.random.Generator) -> Code:
        """A code near this one that is more likely to have the required properties."""


class Walk:
    """The ways to move through a space: in order, at random, to a neighbour, and downward."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._known_radices: dict[Size, Mapping[str, Digits]] = {}
        self._known_slots: dict[Size, list[Slot]] = {}
        self._densities: dict[Size, float] = {}

    @cached_property
    def sizes(self) -> list[Size]:
        """Fewest cells first, and among equals the quickest to list."""
        ranges = (range(1, most + 1) for most in self._space._largest)
        return sorted(itertools.product(*ranges), key=lambda s: (math.prod(s), self.count(s), s))

    @property
    def axes(self) -> tuple[str, ...]:
        return self._space._axes

    def build(self, code: Code) -> Any:
        return self._space._build(code)

    def radices(self, size: Size) -> Mapping[str, Digits]:
        if size not in self._known_radices:
            self._known_radices[size] = self._space._radices(size)
        return self._known_radices[size]

    def count(self, size: Size) -> int:
        """The number of codes of this size. Some may repeat an instance, or stand for none."""
        return math.prod(self._flat_radices(size))

    def _flat_radices(self, size: Size) -> list[int]:
        return [radix for field in self.radices(size).values() for radix in field.ravel().tolist()]

    def block(self, size: Size, start: int, length: int) -> Iterator[Code]:
        """The codes worth listing among those numbered from `start` on."""
        radices = self._flat_radices(size)
        carry = np.arange(min(length, math.prod(radices) - start))
        digits = np.empty((len(carry), len(radices)), np.int64)
        for place in reversed(range(len(radices))):  # `start` may be too long for a machine word
            start, digit = divmod(start, radices[place])
            carry, digits[:, place] = np.divmod(carry + digit, radices[place])
        fields = self._split(size, digits)
        for row in np.flatnonzero(self._space._worth_listing(size, fields)):
            yield Code(size, {name: stack[row] for name, stack in fields.items()})

    def _split(self, size: Size, digits: Digits) -> dict[str, Digits]:
        fields, start = {}, 0
        for name, radices in self.radices(size).items():
            part = digits[:, start : start + radices.size]
            fields[name], start = part.reshape(len(digits), *radices.shape), start + radices.size
        return fields

    def density(self, size: Size) -> float:
        """About what share of the codes is worth listing."""
        if size not in self._densities:
            radices = self._flat_radices(size)
            sample = np.random.default_rng(0).integers(
                radices, size=(_DENSITY_SAMPLE, len(radices))
            )
            listed = self._space._worth_listing(size, self._split(size, sample))
            self._densities[size] = max(1, int(listed.sum())) / _DENSITY_SAMPLE
        return self._densities[size]

    def drawn(self, size: Size, rng: np.random.Generator) -> Code:
        """Half the draws favour a few digits, since sparse and tied cases are rare otherwise."""
        fields = {name: rng.integers(radices) for name, radices in self.radices(size).items()}
        if rng.random() < 1 / 2:
            for name, radices in self.radices(size).items():
                favourite = rng.integers(radices.max(initial=1)) * rng.integers(2)
                alike = rng.random(radices.shape) < rng.random()
                fields[name] = np.where(alike, favourite % radices, fields[name])
        return self._space._mended(Code(size, fields), rng)

    def neighbour(self, code: Code, rng: np.random.Generator) -> Code:
        """Change a digit or a few. Now and then, drop or double a slice first."""
        if rng.random() < 1 / 8:
            axis = int(rng.integers(len(code.size)))
            length, position = code.size[axis], int(rng.integers(code.size[axis]))
            if length < self._space._largest[axis]:
                code = self._resized(code, axis, sorted([*range(length), position]))
            elif length > 1:
                code = self._without(code, axis, position)
        slots = self.slots(code.size)
        for _ in range(rng.geometric(0.6) if slots else 0):
            name, index, radix = slots[rng.integers(len(slots))]
            digit = (code.fields[name][index] + rng.integers(1, radix)) % radix
            code = code.with_digit(name, index, digit)
        return self._space._mended(code, rng)

    def smaller(self, code: Code) -> Iterator[Code]:
        """Every code with one slice fewer."""
        for axis, length in enumerate(code.size):
            for position in range(length if length > 1 else 0):
                yield self._space._mended(
                    self._without(code, axis, position), np.random.default_rng(0)
                )

    def slots(self, size: Size) -> list[Slot]:
        """The digits that can take more than one value."""
        if size not in self._known_slots:
            self._known_slots[size] = [
                Slot(name, position, int(radix))
                for name, radices in self.radices(size).items()
                for position, radix in np.ndenumerate(radices)
                if radix > 1
            ]
        return self._known_slots[size]

    def _without(self, code: Code, axis: int, position: int) -> Code:
        return self._resized(code, axis, [i for i in range(code.size[axis]) if i != position])

    def _resized(self, code: Code, axis: int, kept: list[int]) -> Code:
        """Keep these positions of one axis. A digit that points to a dropped one becomes 0."""
        size, label = (*code.size[:axis], len(kept), *code.size[axis + 1 :]), self.axes[axis]
        moved = np.array([kept.index(i) if i in kept else 0 for i in range(code.size[axis])])
        fields = {}
        for name, field in self._space._fields.items():
            digits = moved[code.fields[name]] if field.points_into == label else code.fields[name]
            if label in field.axes:
                digits = digits.take(kept, field.axes.index(label))
            fields[name] = digits % self.radices(size)[name]
        return Code(size, fields)


def value_grid(values: Any, name: str) -> tuple[Fraction, ...]:
    """The distinct values, simplest first: 0, 1, −1, 2, …, then halves, and so on."""
    given = listed(values, name, "a list of numbers", _MOST_VALUES)
    grid = {rational(value, f"{name}[{i}]") for i, value in enumerate(given)}
    if not grid:
        raise InputError(f"{name} is empty")
    limits.at_most(len(grid), _MOST_VALUES, f"the number of {name}")
    return tuple(sorted(grid, key=lambda x: (x.denominator, abs(x), x < 0)))


def in_order(stacks: Digits) -> NDArray[np.bool_]:
    """For each stack of shape (items, digits), whether its items are in dictionary order."""
    steps = np.sign(np.diff(stacks, axis=1))
    first = np.take_along_axis(steps, (steps != 0).argmax(axis=2)[..., None], axis=2)
    return np.asarray((first >= 0).all(axis=(1, 2)))
