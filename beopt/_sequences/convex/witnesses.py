"""The witnesses of a continuous class, as a union of convex pieces.

The mean of a residual under a distribution is linear in its *vector* (θ, V, 1), where θ holds the
parameters of the step and V the values of the next step. A difference f − g has no V. Within one
piece the vector is linear in the piece's variables x. Vectors and variables are all in coordinates
of unit size, and `Witnesses.lift` brings a distribution's row into them.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats
from beopt._exact.numbers import ONE, ZERO
from beopt._model.classes.parametric import Parametric
from beopt._model.regions.box import Box
from beopt._model.regions.region import Normalised, Region, Theta
from beopt._runtime.budget import Budget
from beopt._sequences.convex.pieces import Piece, identity, unit_rows

_MOST_SIGNS = 6


class Witnesses(ABC):
    """The pieces, and the way from their variables to members of the class.

    In the problem's own units, (θ, V) is origin + unit·(θ, V) of unit size.
    """

    symmetric = False  # whether −g is a witness whenever g is, so that one sign is enough

    def __init__(self, origin: Exact, unit: Exact, region: Region) -> None:
        self._origin, self._unit = origin, unit
        # The first entries of every vector lie in the unit ball, if θ's own `region` does.
        self.ball_width = region.width if _within_unit_ball(region) else 0

    def lift(self, rows: Exact) -> Exact:
        """From rows that act on the problem's own (θ, V, 1) to rows that act on the unit ones."""
        moved = np.flatnonzero(self._origin)
        offsets = rows[:, -1] + rows[:, moved].dot(self._origin[moved])
        lifted = np.column_stack([rows[:, :-1], offsets])
        row, column = np.nonzero(rows[:, :-1])
        lifted[row, column] *= self._unit[column]
        return lifted

    @abstractmethod
    def pieces(self, budget: Budget) -> Iterator[Piece]:
        """Convex sets whose union is the set of witnesses, lazily."""

    def hull(self) -> Piece | None:
        """One convex piece that contains all the others, if there are several."""
        return None

    @abstractmethod
    def point(self, x: Floats) -> Floats:
        """The vector of a member of the class next to x, with the true V = max."""

    @abstractmethod
    def member(self, x: Floats) -> tuple[Any, Exact]:
        """Rational parameters in the class next to x, and their exact vector."""


def _within_unit_ball(region: Region) -> bool:
    """It is that ball, or it has few coordinates and lies in the unit ball of the 1-norm."""
    limits = region.constraints
    for matrix, offset in limits.ellipsoids:
        if np.array_equal(matrix, identity(region.width)) and not offset.any():
            return True
    if limits.only_bounds or region.width > _MOST_SIGNS:
        return False
    signs = np.array(list(itertools.product((-ONE, ONE), repeat=region.width)))
    return all(region.support(sign[None])[0] <= 1 for sign in signs)


def _live_unit(part: Normalised) -> Exact:
    """A coordinate that cannot move has no unit, and must not bring the problem's own to floats."""
    limits = part.region.constraints
    return np.where(limits.low < limits.high, part.unit, np.array(ZERO))


def _split(x: Floats, regions: Sequence[Region]) -> Iterator[tuple[Region, Floats]]:
    return zip(regions, np.split(x, np.cumsum([region.width for region in regions])))


def _rounded(x: Floats, regions: Sequence[Region]) -> list[Exact]:
    return [arrays.objects(region.rounded(u)) for region, u in _split(x, regions)]


def _projected(x: Floats, regions: Sequence[Region]) -> list[Floats]:
    return [region.projected(u) for region, u in _split(x, regions)]


class Differences(Witnesses):
    """f − g, for parameters u and u′. The vector is (u − u′)/2.

    If the region is symmetric, u′ = −u already gives every difference.
    """

    symmetric = True

    def __init__(self, region: Region) -> None:
        self._region = region
        self._part = part = region.normalised
        super().__init__(arrays.zeros(region.width), 2 * _live_unit(part), part.region)
        self._mirrored = region.symmetric and not part.region.centre.any()
        self._regions = [part.region] * (1 if self._mirrored else 2)

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        expand = identity(len(self._unit) + 1)
        if not self._mirrored:
            half = expand[:, :-1] / 2
            expand = np.hstack([half, -half, expand[:, -1:]])
        yield Piece(self._regions, expand)

    def point(self, x: Floats) -> Floats:
        u, other = self._both(_projected(x, self._regions))
        return np.append((u - other) / 2, 1)

    def member(self, x: Floats) -> tuple[Any, Exact]:
        u, other = self._both(_rounded(x, self._regions))
        pair = tuple(self._region.stated(self._part.parameters(x)) for x in (u, other))
        return pair, np.append((u - other) / 2, [ONE])

    def _both(self, parts: list[Any]) -> list[Any]:
        return [parts[0], -parts[0]] if self._mirrored else parts


def residuals(functions: Parametric, h: int, successors: Sequence[int]) -> Witnesses:
    """The residuals of step h, where V is needed only at `successors`."""
    if successors and functions.entry_box(h + 1) is None:
        return _PatternResiduals(functions, h, list(successors))
    return _BoxResiduals(functions, h, list(successors))


class _Residuals(Witnesses):
    """`_parts` holds the region of θ, and then the box around V if there is a next step."""

    def __init__(self, functions: Parametric, h: int, successors: list[int]) -> None:
        self._functions, self._h, self._successors = functions, h, successors
        self._parts = parts = [functions.regions[h].normalised]
        if successors:
            low, high = functions.exact_value_range(h + 1)
            parts.append(Box(len(successors), low[successors], high[successors]).normalised)
        origin = np.concatenate([part.origin for part in parts])
        unit = np.concatenate([_live_unit(part) for part in parts])
        super().__init__(origin, unit, parts[0].region)

    def _stated(self, h: int, u: Exact) -> Theta:
        region = self._functions.regions[h]
        return region.stated(region.normalised.parameters(u))


class _BoxResiduals(_Residuals):
    """V fills its box: for a tabular class, and for any class at the last step."""

    @property
    def _regions(self) -> list[Region]:
        return [part.region for part in self._parts]

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        yield Piece(self._regions, identity(len(self._unit) + 1))

    def point(self, x: Floats) -> Floats:
        return np.concatenate([*_projected(x, self._regions), [1]])

    def member(self, x: Floats) -> tuple[Any, Exact]:
        found = _rounded(x, self._regions)
        theta, vector = self._stated(self._h, found[0]), np.concatenate([*found, [ONE]])
        if not self._successors:
            return (theta, None), vector
        states = self._functions.shape[1]
        low, high = (side.reshape(states, -1) for side in self._functions.exact_range(self._h + 1))
        layer, values = low.copy(), arrays.objects(self._parts[1].parameters(found[1]))
        layer[self._successors] = np.minimum(values[:, None], high[self._successors])
        return (theta, tuple(layer.flat)), vector


class _PatternResiduals(_Residuals):
    """V is the maximum of linear functions: one piece for each greedy pattern of the next step."""

    def __init__(self, functions: Parametric, h: int, successors: list[int]) -> None:
        super().__init__(functions, h, successors)
        later = functions.regions[h + 1].normalised
        self._regions = [self._parts[0].region, later.region]
        values, width = self._parts[1], functions.width
        features = functions.design(h + 1).reshape(*functions.shape[1:], width)[successors]
        offsets = features.dot(later.origin) - values.origin[:, None]
        actions = np.concatenate([features * _live_unit(later), offsets[..., None]], axis=-1)
        # (state, action, width + 1): acts on (u′, 1), and gives the action's value in V's units.
        self._actions = actions / values.unit[:, None, None]
        self._actions[_live_unit(values) == 0] = ZERO
        self._float_actions = arrays.floats(self._actions)
        self._rivals: dict[tuple[int, int], Exact] = {}

    def _beaten(self, state: int, action: int) -> Exact:
        """Rows that are at most 0 where `action` is greedy."""
        if (state, action) not in self._rivals:
            options = self._actions[state]
            self._rivals[state, action] = unit_rows(options - options[action])
        return self._rivals[state, action]

    def pieces(self, budget: Budget) -> Iterator[Piece]:
        width, states = self._functions.width, np.arange(len(self._successors))
        for pattern, _ in self._functions.covering_patterns(self._h + 1, self._successors, budget):
            expand = arrays.zeros((width + len(states) + 1, 2 * width + 1))
            expand[:width, :width], expand[-1, -1] = identity(width), ONE
            expand[width:-1, width:] = self._actions[states, pattern]
            beaten = np.vstack([self._beaten(*choice) for choice in enumerate(pattern)])
            cuts = np.hstack([arrays.zeros((len(beaten), width)), beaten])
            yield Piece(self._regions, expand, cuts)

    def hull(self) -> Piece:
        """V is a variable in its box, and at least the value of every action."""
        (count, actions, _), width = self._actions.shape, self._functions.width
        expand = np.delete(identity(2 * width + count + 1), slice(width, 2 * width), axis=0)
        options = self._actions.reshape(count * actions, -1)
        values = np.repeat(-identity(count), actions, axis=0)
        cuts = [arrays.zeros((len(options), width)), options[:, :-1], values, options[:, -1:]]
        return Piece([*self._regions, self._parts[1].region], expand, unit_rows(np.hstack(cuts)))

    def point(self, x: Floats) -> Floats:
        u, following = _projected(x, self._regions)
        values = (self._float_actions @ np.append(following, 1)).max(axis=1)
        return np.concatenate([u, values, [1]])

    def member(self, x: Floats) -> tuple[Any, Exact]:
        u, following = _rounded(x, self._regions)
        values = self._actions.dot(np.append(following, [ONE])).max(axis=1)
        member = self._stated(self._h, u), self._stated(self._h + 1, following)
        return member, np.concatenate([u, values, [ONE]])
