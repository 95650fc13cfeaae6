"""The witnesses of a continuous class, as a union of convex pieces.

The mean of a witness under distribution j is lifted[j]·(θ, V, 1), where θ is the layer of the step
and V the values of the next. Within one piece (θ, V, 1) is linear in the piece's variables x.
Here θ, V and x are all in coordinates of unit size: `Witnesses.lift` converts a distribution's row.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO
from beopt._model.classes.continuous import ContinuousClass, LinearClass
from beopt._model.legacy_patterns import linear_patterns
from beopt._model.unit_regions import Block, UnitRegion, unit_region, unit_rows
from beopt._runtime.budget import Budget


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


class Witnesses:
    """The pieces, and the way from their variables to members of the class."""

    symmetric = False  # convex and closed under negation, so ε′ = ε and one sign suffice
    _centre: Exact  # in the problem's units, (θ, V) is _centre + _scale·(θ, V) of unit size
    _scale: Exact

    def lift(self, rows: Exact) -> Exact:
        """From rows that act on the problem's own (θ, V, 1) to rows that act on the unit ones."""
        moved = np.flatnonzero(self._centre)
        offsets = rows[:, -1] + rows[:, moved].dot(self._centre[moved])
        lifted = np.column_stack([rows[:, :-1], offsets])
        row, column = np.nonzero(rows[:, :-1])
        lifted[row, column] *= self._scale[column]
        return lifted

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

    def __init__(self, functions: ContinuousClass, h: int) -> None:
        self._region = region = unit_region(functions, h)
        self._centre = arrays.zeros(region.width)
        self._scale = np.full(region.width, 2 * region.half)

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        yield Piece([self._region.block], _identity(self._region.width + 1))

    def point(self, x: Floats) -> Floats:
        return np.append(self._region.clipped(x), 1)

    def member(self, x: Floats) -> tuple[Any, Exact]:
        u = self._region.rounded(x)
        return (self._region.parameters(u), self._region.parameters(-u)), np.append(u, [ONE])


class BoxResiduals(Witnesses):
    """Residuals when V fills a box: for a tabular class, and for any class at the last step."""

    def __init__(self, functions: ContinuousClass, h: int, successors: Sequence[int]) -> None:
        self._shape, self._successors = functions.shape[1:], list(successors)
        self._regions = regions = [unit_region(functions, h)]
        if successors:
            regions.append(replace(unit_region(functions, h + 1), width=len(successors)))
        self._centre = np.concatenate([np.full(r.width, r.centre) for r in regions])
        self._scale = np.concatenate([np.full(r.width, r.half) for r in regions])

    def _parts(self, x: Floats) -> Iterator[tuple[UnitRegion, Floats]]:
        return zip(self._regions, np.split(x, [self._regions[0].width]))

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        yield Piece([region.block for region in self._regions], _identity(len(self._scale) + 1))

    def point(self, x: Floats) -> Floats:
        return np.concatenate([*(region.clipped(u) for region, u in self._parts(x)), [1]])

    def member(self, x: Floats) -> tuple[Any, Exact]:
        parts = [region.rounded(u) for region, u in self._parts(x)]
        theta, vector = self._regions[0].parameters(parts[0]), np.concatenate([*parts, [ONE]])
        if not self._successors:
            return (theta, None), vector
        layer = np.full(self._shape, -ONE)
        layer[self._successors] = parts[1][:, None]
        return (theta, self._regions[1].parameters(layer.ravel())), vector


class LinearResiduals(Witnesses):
    """Residuals of a linear class: one piece for each greedy pattern of the next step."""

    def __init__(self, functions: LinearClass, h: int, successors: Sequence[int]) -> None:
        self._functions, self._h, self._successors = functions, h, list(successors)
        self._here, self._later = here, later = (
            unit_region(functions, h),
            unit_region(functions, h + 1),
        )
        reach = functions._exact_value_range(h + 1)[1][self._successors]
        self._scale = np.append(np.full(here.width, here.half), reach)
        self._centre = arrays.zeros(len(self._scale))
        stretch = arrays.objects(later.half / (most or ONE) for most in reach)
        self._next = functions.features[h + 1][self._successors] * stretch[:, None, None]
        self._float_next = arrays.floats(self._next)
        self._leads: dict[tuple[int, int], Floats] = {}

    def _lead(self, state: int, action: int) -> Floats:
        """Rows that are non-negative where `action` is greedy. Floats would blur a near tie."""
        if (state, action) not in self._leads:
            self._leads[state, action] = unit_rows(self._next[state, action] - self._next[state])
        return self._leads[state, action]

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        d, states = self._here.width, np.arange(len(self._successors))
        blocks = [self._here.block, self._later.block]
        patterns = linear_patterns(
            self._functions, self._h + 1, self._successors, budget, solid=True
        )
        for actions, _ in patterns:
            expand = arrays.zeros((d + len(states) + 1, 2 * d + 1))
            expand[:d, :d], expand[d:-1, d:-1] = _identity(d), self._next[states, actions]
            expand[-1, -1] = ONE
            leads = np.vstack([self._lead(*choice) for choice in enumerate(actions)])
            yield Piece(blocks, expand, np.hstack([np.zeros_like(leads), leads]))

    def hull(self) -> Piece:
        """V is a variable, at least every action's value and at most its own greatest value."""
        count, actions, d = self._next.shape
        expand = np.delete(_identity(2 * d + count + 1), slice(d, 2 * d), axis=0)
        values = np.repeat(np.eye(count), actions, axis=0)
        cone = np.hstack([np.zeros((len(values), d)), -self._float_next.reshape(-1, d), values])
        return Piece([self._here.block, self._later.block, (count, -ONE, ONE, None)], expand, cone)

    def point(self, x: Floats) -> Floats:
        d = self._here.width
        values = (self._float_next @ self._later.clipped(x[d : 2 * d])).max(axis=1)
        return np.concatenate([self._here.clipped(x[:d]), values, [1]])

    def member(self, x: Floats) -> tuple[Any, Exact]:
        d = self._here.width
        u, following = self._here.rounded(x[:d]), self._later.rounded(x[d : 2 * d])
        values = self._next.dot(following).max(axis=1)
        member = self._here.parameters(u), self._later.parameters(following)
        return member, np.concatenate([u, values, [ONE]])


def exact_design(functions: ContinuousClass, h: int) -> Exact:
    if isinstance(functions, LinearClass):
        return functions._design(h)
    return _identity(functions._width(h))


def with_zero_offset(design: Exact) -> Exact:
    return np.column_stack([design, np.full(len(design), ZERO)])
