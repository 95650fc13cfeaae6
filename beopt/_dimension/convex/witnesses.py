"""The witnesses of a continuous class, as a union of convex pieces.

The mean of a witness under distribution j is lifted[j]·(θ, V, 1), where θ is the layer of the step
and V the values of the next. Within one piece (θ, V, 1) is linear in the piece's variables x.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from beopt._problem import arrays
from beopt._problem.arrays import Exact, Floats
from beopt._problem.budget import Budget
from beopt._problem.continuous import ContinuousClass, LinearClass, Theta
from beopt._problem.numbers import ONE, ZERO
from beopt._problem.patterns import linear_patterns

Block = tuple[int, Fraction, Fraction, Fraction | None]  # width, low, high, radius


@dataclass(frozen=True, eq=False)
class Piece:
    """x lies in a product of boxes and balls, with cone·x ≥ 0, and (θ, V, 1) = expand·(x, 1)."""

    blocks: list[Block]
    expand: Exact
    cone: Floats = field(default_factory=lambda: np.zeros((0, 0)))

    @cached_property
    def float_expand(self) -> Floats:
        return arrays.floats(self.expand)

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        widths = [block[0] for block in self.blocks]
        low, high = np.repeat(
            arrays.floats([block[1:3] for block in self.blocks]), widths, axis=0
        ).T
        return low, high

    def spans(self) -> Iterator[tuple[slice, Block]]:
        ends = itertools.accumulate(block[0] for block in self.blocks)
        return ((slice(end - block[0], end), block) for end, block in zip(ends, self.blocks))


def _identity(size: int) -> Exact:
    matrix = arrays.zeros((size, size))
    np.fill_diagonal(matrix, ONE)
    return matrix


def _block(functions: ContinuousClass, h: int) -> Block:
    return functions._width(h), *functions._box(h), functions._ball(h)


class Witnesses:
    """The pieces, and the way from their variables to members of the class."""

    symmetric = False  # convex and closed under negation, so ε′ = ε and one sign suffice

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        raise NotImplementedError

    def hull(self) -> Piece | None:
        """One convex piece that contains all the others, if there are several."""
        return None

    def point(self, x: Floats) -> Floats:
        """(θ, V, 1) of the member nearest to x, with the true V = max."""
        raise NotImplementedError

    def member(self, x: Floats) -> tuple[Any, Exact]:
        """Rational parameters in the class next to x, and their exact (θ, V, 1)."""
        raise NotImplementedError


class Differences(Witnesses):
    """f − g for a linear class: θ − θ′ fills the ball or box of twice the radius."""

    symmetric = True

    def __init__(self, functions: LinearClass, h: int) -> None:
        self._functions, self._h = functions, h

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        width, low, high, radius = _block(self._functions, self._h)
        yield Piece([(width, 2 * low, 2 * high, radius and 2 * radius)], _identity(width + 1))

    def point(self, x: Floats) -> Floats:
        return np.append(2 * self._functions._clipped(self._h, x / 2), 1)

    def member(self, x: Floats) -> tuple[Any, Exact]:
        theta = self._functions._rounded(self._h, x / 2)
        return (theta, tuple(-t for t in theta)), arrays.objects([*(2 * t for t in theta), ONE])


class BoxResiduals(Witnesses):
    """Residuals when V fills a box: for a tabular class, and for any class at the last step."""

    def __init__(self, functions: ContinuousClass, h: int, successors: Sequence[int]) -> None:
        self._functions, self._h, self._successors = functions, h, list(successors)
        self._width = functions._width(h)

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        blocks = [_block(self._functions, self._h)]
        if self._successors:
            blocks.append((len(self._successors), *self._functions._box(self._h + 1), None))
        yield Piece(blocks, _identity(self._width + len(self._successors) + 1))

    def point(self, x: Floats) -> Floats:
        theta, values = self._functions._clipped(self._h, x[: self._width]), x[self._width :]
        if self._successors:
            values = self._functions._clipped(self._h + 1, values)
        return np.concatenate([theta, values, [1]])

    def member(self, x: Floats) -> tuple[Any, Exact]:
        functions, h = self._functions, self._h
        theta = functions._rounded(h, x[: self._width])
        if not self._successors:
            return (theta, None), arrays.objects([*theta, ONE])
        values = functions._rounded(h + 1, x[self._width :])
        layer = np.full(functions.shape[1:], functions._box(h + 1)[0], dtype=object)
        layer[self._successors] = arrays.objects(values)[:, None]
        return (theta, tuple(layer.flat)), arrays.objects([*theta, *values, ONE])


class LinearResiduals(Witnesses):
    """Residuals of a linear class: one piece for each greedy pattern of the next step."""

    def __init__(self, functions: LinearClass, h: int, successors: Sequence[int]) -> None:
        self._functions, self._h, self._successors = functions, h, list(successors)
        self._width = functions._width(h)
        self._next = functions.features[h + 1][self._successors]
        self._float_next = arrays.floats(self._next)
        self._blocks = [_block(functions, h), _block(functions, h + 1)]

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        d, states = self._width, np.arange(len(self._successors))
        patterns = linear_patterns(
            self._functions, self._h + 1, self._successors, budget, solid=True
        )
        for actions, _ in patterns:
            expand = arrays.zeros((d + len(states) + 1, 2 * d + 1))
            expand[:d, :d], expand[d:-1, d:-1] = _identity(d), self._next[states, actions]
            expand[-1, -1] = ONE
            leads = (self._float_next[states, actions][:, None] - self._float_next).reshape(-1, d)
            leads = leads[leads.any(axis=1)]
            yield Piece(self._blocks, expand, np.hstack([np.zeros_like(leads), leads]))

    def hull(self) -> Piece:
        """V is a variable, at least every action's value and at most its own greatest value."""
        d, (count, actions, _) = self._width, self._next.shape
        reach = self._functions._exact_value_range(self._h + 1)[1][self._successors]
        expand = np.delete(_identity(2 * d + count + 1), slice(d, 2 * d), axis=0)
        values = np.repeat(np.eye(count), actions, axis=0)
        cone = np.hstack([np.zeros((len(values), d)), -self._float_next.reshape(-1, d), values])
        return Piece([*self._blocks, *((1, -most, most, None) for most in reach)], expand, cone)

    def point(self, x: Floats) -> Floats:
        d, clipped = self._width, self._functions._clipped
        values = (self._float_next @ clipped(self._h + 1, x[d : 2 * d])).max(axis=1)
        return np.concatenate([clipped(self._h, x[:d]), values, [1]])

    def member(self, x: Floats) -> tuple[Any, Exact]:
        d, rounded = self._width, self._functions._rounded
        theta: Theta = rounded(self._h, x[:d])
        following = rounded(self._h + 1, x[d : 2 * d])
        values = self._next.dot(arrays.objects(following)).max(axis=1)
        return (theta, following), arrays.objects([*theta, *values, ONE])


def exact_design(functions: ContinuousClass, h: int) -> Exact:
    if isinstance(functions, LinearClass):
        return functions._design(h)
    return _identity(functions._width(h))


def with_zero_offset(design: Exact) -> Exact:
    return np.column_stack([design, np.full(len(design), ZERO)])
