"""Linear classes whose parameters lie in a polytope."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, Self

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact
from beopt._exact.intake import listed, raw_array
from beopt._exact.numbers import ONE, non_negative
from beopt._exact.precision import Precision, precision_of
from beopt._model.classes import intake, shapes
from beopt._model.classes.continuous import FeatureClass
from beopt._model.classes.intake import Bounds, GivenFeatures
from beopt._model.classes.parametric import Features
from beopt._model.classes.structure import Shape
from beopt._model.regions.constraints import Inequalities
from beopt._model.regions.region import Region


class PolytopeClass(FeatureClass):
    """f_h = φ_h·θ_h with A_h·θ_h ≤ b_h.

    `features` is (H, S, A, d), or (S, A, d) with `horizon`. `A` is (m, d) and `b` is (m,), or
    either is a list with one for each step. An equality is two opposite rows. A polytope that is
    empty or unbounded is refused. `.A` and `.b` have one array of fractions for each step.

    >>> A, b = [[-1, 0], [0, -1], [1, 1]], [0, 0, 1]
    >>> PolytopeClass([[[1, 0], [0, 1]]], A, b, horizon=2)
    PolytopeClass(d=2, inequalities=[3, 3], shape=(2, 1, 2))
    """

    kind = "polytope"

    def __init__(self, features: Any, A: Any, b: Any, horizon: int | None = None) -> None:
        matrices, stepped_matrices = _each_step(A, "A", "m, d")
        ends, stepped_ends = _each_step(b, "b", "m")
        implied = len(matrices) if stepped_matrices else len(ends) if stepped_ends else None
        given = intake.checked_features(features, horizon, implied)
        precision = precision_of(*matrices, *ends)
        steps, width = given.shape[0], given.values.shape[-1]
        rows = zip(
            _exact_steps(matrices, stepped_matrices, steps, "A"),
            _exact_steps(ends, stepped_ends, steps, "b"),
        )
        sides = [Inequalities(*step) for step in rows]
        for h, (matrix, end) in enumerate(sides):
            if matrix.shape != (len(end), width):
                raise InputError(
                    f"A has shape {matrix.shape} at step {h}, but b has {len(end)} entries "
                    f"and the features have d = {width}"
                )
        self._build(given, sides, precision)

    def _build(
        self, given: GivenFeatures, sides: list[Inequalities], precision: Precision, cause: str = ""
    ) -> None:
        """`cause` explains an empty set whose rows the user did not write."""
        self.A = tuple(arrays.frozen(side.matrix) for side in sides)
        self.b = tuple(arrays.frozen(side.limits) for side in sides)
        regions: list[Region] = []
        for h, side in enumerate(sides):
            same = h and all(x is y or np.array_equal(x, y) for x, y in zip(side, sides[h - 1]))
            regions.append(regions[-1] if same else _region(side, h, cause))
        self._define(given, Features(given.values, regions, given.precision), precision)

    @classmethod
    def bounded(cls, features: Any, low: Any, high: Any, horizon: int | None = None) -> Self:
        """All linear functions φ_h·θ_h whose every value is between `low` and `high`.

        With 0 and 1 this is the paper's linear setting. Each bound is one number, or has shape
        (H,), (S, A) or (H, S, A). A feature that is a combination of earlier ones gets the
        parameter 0, which leaves the functions as they are.

        >>> PolytopeClass.bounded([[[1, 0], [1, 1], [1, 2]]], 0, 1, horizon=1)
        PolytopeClass(d=2, inequalities=[6], shape=(1, 1, 3))
        """
        low, high = (_kept(x, name) for x, name in ((low, "low"), (high, "high")))
        given = intake.checked_features(features, horizon, intake.steps_of_bounds(low, high))
        bounds = intake.checked_bounds(low, high, given.shape, given.labels)
        cause = "no linear function has all its values between low and high"
        return cls._within(given, bounds, None, cause)

    @classmethod
    def aggregated(cls, shape: Sequence[int], groups: Any, low: Any = 0, high: Any = 1) -> Self:
        """All tables between `low` and `high` that are constant on each group.

        `groups` gives each state a label, and then f(s, a) = f(t, a) for states of one label. With
        shape (S, A) or (H, S, A) it labels pairs. θ_h lists the groups' values as they occur.

        >>> PolytopeClass.aggregated((1, 3, 2), ["wet", "dry", "wet"]).features.shape
        (1, 3, 2, 4)
        """
        sizes = intake.checked_shape(shape)
        parameters = shapes.group_indices(groups, sizes)
        parameters = parameters[0] if (parameters == parameters[0]).all() else parameters
        given = _indicators(parameters, sizes)
        cause = "the bounds of two pairs in one group have no value in common"
        return cls._within(given, intake.checked_bounds(low, high, sizes), None, cause)

    @classmethod
    def monotone(
        cls,
        shape: Sequence[int],
        low: Any = 0,
        high: Any = 1,
        *,
        order: Any = None,
        decreasing: bool = False,
    ) -> Self:
        """All tables between `low` and `high` with f(s, a) ≤ f(t, a) whenever s is before t.

        `order` is a chain of states, by default 0, 1, 2, …, or the pairs (s, t) of a partial order.
        `decreasing` reverses it. θ_h is the table itself, in the order s·A + a.

        >>> PolytopeClass.monotone((2, 3, 1))
        PolytopeClass(d=3, inequalities=[8, 8], shape=(2, 3, 1))
        """
        sizes = intake.checked_shape(shape)
        comparisons = shapes.order_comparisons(order, sizes[1], decreasing)
        return cls._compared(sizes, comparisons, (ONE,) * sizes[0], low, high, None, "monotone")

    @classmethod
    def lipschitz(
        cls,
        shape: Sequence[int],
        constant: Any,
        low: Any = 0,
        high: Any = 1,
        *,
        distances: Any = None,
    ) -> Self:
        """All tables between `low` and `high` with |f(s, a) − f(t, a)| ≤ constant·distance(s, t).

        `constant` is one number, or one for each step. `distances` is an (S, S) matrix, or the
        states' positions on a line, by default 0, 1, 2, …. θ_h is the table, in the order s·A + a.

        >>> PolytopeClass.lipschitz((1, 3, 1), "1/4")
        PolytopeClass(d=3, inequalities=[10], shape=(1, 3, 1))
        """
        sizes, constant = intake.checked_shape(shape), raw_array(constant, "constant")
        slopes = [
            non_negative(x, "constant") for x in intake.by_step(constant, sizes[0], "constant")
        ]
        limits.at_most(sizes[1] * sizes[2], limits.POLYTOPE_WIDTH, "the number of parameters")
        distances = None if distances is None else raw_array(distances, "distances")
        comparisons = shapes.metric_comparisons(distances, sizes[1])
        precision = precision_of(constant, distances)
        return cls._compared(sizes, comparisons, slopes, low, high, precision, "Lipschitz")

    @classmethod
    def _compared(
        cls,
        shape: Shape,
        comparisons: list[shapes.Comparison],
        slopes: Sequence[Fraction],
        low: Any,
        high: Any,
        precision: Precision,
        adjective: str,
    ) -> Self:
        _, states, actions = shape
        limits.at_most(states * actions, limits.POLYTOPE_WIDTH, "the number of parameters")
        limits.at_most(len(comparisons) * states * actions**2, limits.ENTRIES, "the size of A")
        given = _indicators(np.arange(states * actions).reshape(states, actions), shape)
        matrix, gaps = shapes.comparison_rows(comparisons, states, actions)
        more = [Inequalities(matrix, gaps * slope) for slope in slopes]
        bounds = intake.checked_bounds(low, high, shape)
        cause = f"no {adjective} function has all its values between low and high"
        return cls._within(given._replace(precision=precision), bounds, more, cause)

    @classmethod
    def _within(
        cls, given: GivenFeatures, bounds: Bounds, more: list[Inequalities] | None, cause: str
    ) -> Self:
        """The class with its values in `bounds`, and with the rows `more` at each step."""
        horizon, states, actions = given.shape
        designs = given.values.reshape(-1, states * actions, given.values.shape[-1])
        matrices = [_value_rows(design) for design in designs]
        if more:
            matrices = [np.vstack([matrices[0], more[0].matrix])]
        sides = []
        for h in range(horizon):
            matrix = matrices[h % len(matrices)]
            low, high = (np.broadcast_to(x[h], (states, actions)).ravel() for x in bounds[:2])
            rest = more[h].limits if more else arrays.zeros(len(matrix) - 2 * len(low))
            sides.append(Inequalities(matrix, np.concatenate([high, -low, rest])))
        functions = cls.__new__(cls)
        functions._build(given._replace(labels=bounds.labels), sides, bounds.precision, cause)
        return functions

    def _definition(self) -> dict[str, Any]:
        return {"features": self._given.values, "A": self.A, "b": self.b}

    def _mapped(self, floors: Sequence[Fraction], factor: Fraction) -> "PolytopeClass":
        return PolytopeClass(self._given.values, self.A, [b * factor for b in self.b])

    def __repr__(self) -> str:
        counts = [len(b) for b in self.b]
        return (
            f"PolytopeClass(d={self.features.shape[-1]}, inequalities={counts}, shape={self.shape})"
        )


def _kept(values: Any, name: str) -> Any:
    """`values` in a form that can be read twice."""
    return listed(values, name, "numbers") if hasattr(values, "__next__") else values


def _each_step(values: Any, name: str, axes: str) -> tuple[list[np.ndarray], bool]:
    """One array with these axes, or one for each step, and which of the two it was."""
    items = listed(values if not hasattr(values, "iloc") else values.to_numpy(), name, f"({axes})")
    items = [raw_array(item, f"{name}[{i}]") for i, item in enumerate(items)]
    stepped = bool(items) and items[0].ndim >= len(axes.split(","))
    steps = items if stepped else [raw_array(items, name)]
    for h, step in enumerate(steps):
        arrays.require_axes(step, f"{name}[{h}]" if stepped else name, axes)
    limits.at_most(sum(step.size for step in steps), limits.ENTRIES, f"the size of {name}")
    return steps, stepped


def _exact_steps(steps: list[np.ndarray], stepped: bool, horizon: int, name: str) -> list[Exact]:
    if not stepped:
        return [arrays.rational_array(steps[0], name)] * horizon
    if len(steps) != horizon:
        raise InputError(f"{name} is given for {len(steps)} steps, but the horizon is {horizon}")
    return [arrays.rational_array(step, f"{name}[{h}]") for h, step in enumerate(steps)]


def _indicators(parameters: np.ndarray, shape: Shape) -> GivenFeatures:
    """Features under which each pair's value is the parameter with its number."""
    width = int(parameters.max()) + 1
    limits.at_most(width, limits.POLYTOPE_WIDTH, "the number of parameters")
    limits.at_most(2 * parameters.size * width, limits.ENTRIES, "the size of A")
    values = arrays.zeros((*parameters.shape, width))
    np.put_along_axis(values, parameters[..., None], np.array(ONE), axis=-1)
    return GivenFeatures(arrays.frozen(values), shape, None, (None, None))


def _value_rows(design: Exact) -> Exact:
    """Rows for the upper and the lower bounds on values, then two for each redundant feature."""
    from beopt._exact.linalg import independent_rows

    width = design.shape[1]
    redundant = sorted(set(range(width)) - set(independent_rows(design.T)))
    pinned = arrays.zeros((len(redundant), width))
    pinned[range(len(redundant)), redundant] = ONE
    return np.vstack([design, -design, pinned, -pinned])


def _region(side: Inequalities, h: int, cause: str) -> Region:
    from beopt._exact.simplex import Empty, Unbounded
    from beopt._model.regions.polytope import polytope

    limits.at_most(side.matrix.shape[1], limits.POLYTOPE_WIDTH, "the number of parameters")
    try:
        return polytope(*side)
    except Empty as empty:
        rows = f"row {empty.rows[0]}" if len(empty.rows) == 1 else f"rows {brief(empty.rows)}"
        reason = cause or f"no θ satisfies {rows} of Aθ ≤ b"
        raise InputError(f"the class is empty at step {h}: {reason}") from None
    except Unbounded as unbounded:
        ray = [x // math.gcd(*unbounded.ray) for x in unbounded.ray]
        raise InputError(
            f"the polytope of step {h} is unbounded: θ can move without end in the direction "
            f"{brief(ray)}; add rows to A and b, or use PolytopeClass.bounded"
        ) from None
