"""Transition and reward arrays, in the axis orders that other libraries use."""

from collections.abc import Callable, Collection, Iterator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError, brief, choice
from beopt._exact import arrays, limits
from beopt._exact.intake import Labelled, labelled_array, listed, place
from beopt._exact.labels import Labels, alignment, as_names, leading
from beopt._exact.numbers import bounded, rational, whole
from beopt._exact.precision import precision_of
from beopt._model.dynamics import Dynamics, Row, plain_row, probability_row
from beopt._model.readers.gaps import checked_rule, filled_step
from beopt._model.readers.sparse import Sparse, holds_sparse, sparse_array
from beopt._model.readers.states import Names, checked_names

# The axes of one step: S is the state, A the action and T the next state.
LAYOUTS = {
    "SAS": "SAT",
    "ASS": "AST",
    "SSA": "STA",
    "quantecon": "SAT",
    "rlberry": "SAT",
    "pymdptoolbox": "AST",
    "matlab": "STA",
}
_MINUS_INFINITY = ("-inf", "-infinity")


class ModelArrays:
    """Checked transitions `p`, (steps, S, A, S), and rewards `r`, with or without the last axis.

    Both are dense or `Sparse`. A stationary model has one step.
    """

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        horizon: Any,
        layout: Any,
        state_names: Any = None,
        action_names: Any = None,
    ) -> None:
        order = _axis_order(layout)
        if horizon is not None:
            horizon = whole(horizon, "horizon")
            limits.at_most(horizon, limits.HORIZON, "the horizon")
        p, self._p_axes = _read(transitions, "transitions", order)
        r, self._r_axes = _read(rewards, "rewards", order)
        given = r.array.shape
        if p.array.ndim == 2 and (order == "STA" or isinstance(p.array, Sparse)):
            p, r = _with_action_axis(p, r, order)
        self._stationary = _check_axes(p.array.shape, horizon, self._p_axes)
        sizes = dict(zip(self._p_axes, p.array.shape[-3:]))
        self.states, self.actions = sizes["S"], sizes["A"]
        self.horizon = horizon or p.array.shape[0]
        limits.check_shape(self.horizon, self.states, self.actions)

        steps = p.array.shape[:-3]
        forms = ["SA", self._r_axes] + ["S"] * (order != "SAT")
        shapes = {(*steps, *(sizes[axis] for axis in form)): form for form in forms}
        if r.array.shape not in shapes:
            raise InputError(
                "rewards must have shape {}, or {} if they depend on the next state; ".format(
                    *shapes
                )
                + f"got {given}"
            )
        self._r_axes = shapes[r.array.shape]
        both = {"transitions": (p, self._p_axes), "rewards": (r, self._r_axes)}
        states = checked_names(state_names, self.states, "state_names")
        actions = checked_names(action_names, self.actions, "action_names")
        self.state_labels = _align(both, "ST", states)
        self.state_names = states or self.state_labels
        action_labels = _align(both, "A", actions)
        self.action_names = actions or action_labels
        self.p, self.r = (self._standard(found.array, axes) for found, axes in both.values())
        self.precision = precision_of(
            *(x.values if isinstance(x, Sparse) else x for x in (p.array, r.array))
        )

    def _standard(self, array: Any, axes: str) -> Any:
        array = array.reshape((1, *array.shape)) if self._stationary else array
        return array.transpose([0, *(1 + axes.index(axis) for axis in "SAT" if axis in axes)])

    def steps(
        self,
        terminal: Collection[int],
        unavailable: str,
        missing: Callable[[int, int], str] | None = None,
    ) -> list[Dynamics]:
        """The dynamics of each step. Equal steps in a row share one object."""
        checked_rule(unavailable)
        steps: list[Dynamics] = []
        for h in range(self.p.shape[0]):
            if h and _equal(self.p[h], self.p[h - 1]) and _equal(self.r[h], self.r[h - 1]):
                steps.append(steps[-1])
            else:
                steps.append(self._step(h, terminal, unavailable, missing))
        return steps * self.horizon if self._stationary else steps

    def _place(self, name: str, h: int, *position: int) -> str:
        """Where the entry at (s, a) or (s, a, t) is in the user's array."""
        axes = self._p_axes if name == "transitions" else self._r_axes
        known = dict(zip("SAT", map(str, position)))
        indices = [known.get(axis, ":") for axis in axes]
        indices = indices[: len(indices) - (indices[-1] == ":")]
        return place(name, indices if self._stationary else [h, *indices])

    def _step(
        self,
        h: int,
        terminal: Collection[int],
        unavailable: str,
        missing: Callable[[int, int], str] | None,
    ) -> Dynamics:
        p, r = self.p[h], self.r[h]
        support = p.nonzero() if isinstance(p, Sparse) else np.nonzero(p != 0)
        masses = p[support]
        rewards = r[tuple(support["SAT".index(axis)] for axis in "SAT" if axis in self._r_axes)]
        pairs, successors = support[0] * self.actions + support[1], support[2].tolist()
        precision = np.float32 if masses.dtype == np.float32 else np.float64
        masses, rewards = arrays.plain_entries(masses), arrays.plain_entries(rewards)
        rows: dict[int, Row] = {}
        barred: dict[int, str] = {}
        for pair, members in _runs(pairs):
            s, a = divmod(pair, self.actions)
            if s in terminal:
                continue
            if any(_is_minus_infinity(rewards[i]) for i in members[: None if r.ndim == 3 else 1]):
                barred[pair] = f"{self._place('rewards', h, s, a)} is -inf"
                continue
            shared = None if r.ndim == 3 else self._reward(rewards[members[0]], h, s, a)
            outcomes = [
                (
                    successors[i],
                    self._number(rational, masses[i], "transitions", h, s, a, successors[i]),
                    self._reward(rewards[i], h, s, a, successors[i]) if shared is None else shared,
                )
                for i in members
            ]
            if row := plain_row(outcomes, precision):
                rows[pair] = row
            elif any(mass for _, mass, _ in outcomes):
                where = f"{self._place('transitions', h, s, a)} (state {s}, action {a})"
                rows[pair] = probability_row(outcomes, where, precision)
        self._check_unused_rewards(r, h, rows)

        def reason(s: int, a: int) -> str:
            return barred.get(s * self.actions + a) or (
                f"{self._place('transitions', h, s, a)} (state {s}, action {a}): "
                "the probabilities sum to 0, not 1"
            )

        return filled_step(
            rows, self.states, self.actions, unavailable, missing or reason, terminal
        )

    def _check_unused_rewards(self, r: Any, h: int, rows: Collection[int]) -> None:
        """A NaN is a sign of a broken model even where it has no probability."""
        if r.ndim == 3 and isinstance(r, np.ndarray) and r.dtype.kind in "fO":
            for s, a, t in np.argwhere((r != r) | (r == np.inf)).tolist():
                if s * self.actions + a in rows:
                    self._reward(r[s, a, t], h, s, a, t)

    def _reward(self, value: Any, *position: int) -> Fraction:
        return self._number(bounded, value, "rewards", *position)

    def _number(
        self, convert: Callable[[Any, str], Fraction], value: Any, name: str, *position: int
    ) -> Fraction:
        try:
            return convert(value, name)
        except InputError:  # spelling out every place in advance would double the time
            return convert(value, self._place(name, *position))


def _axis_order(layout: Any) -> str:
    if not isinstance(layout, str):
        raise InputError(f'layout: expected a name such as "SAS", got {brief(layout)}')
    spelled = layout.replace(",", "").replace(" ", "").lower()
    known = {name.lower(): order for name, order in LAYOUTS.items()}
    return known.get(spelled) or LAYOUTS[choice(layout, "layout", LAYOUTS)]


def _read(values: Any, name: str, order: str) -> tuple[Labelled, str]:
    """The array, and its axes if it has all three."""
    if isinstance(values, Iterator):
        values = listed(values, name, "an array")
    cells = isinstance(values, np.ndarray) and values.dtype == object
    if cells and values.size in values.shape and _square_matrices(values.flat):
        values = list(values.flat)  # a MATLAB cell array is (1, A) or (A, 1)
    if order == "STA" and isinstance(values, list | tuple) and _square_matrices(values):
        order = "AST"  # MATLAB and R keep one matrix for each action in a list
    if isinstance(values, Sparse) or holds_sparse(values):
        array = values if isinstance(values, Sparse) else sparse_array(values, name)
        return Labelled(array, [[] for _ in array.shape]), order
    return labelled_array(values, name, limits.DENSE_TRANSITIONS), order


def _square_matrices(items: Any) -> bool:
    shapes = (getattr(item, "shape", None) for item in items)
    return all(isinstance(n, tuple) and len(n) == 2 and n[0] == n[1] for n in shapes)


def _with_action_axis(p: Labelled, r: Labelled, order: str) -> tuple[Labelled, Labelled]:
    """MATLAB drops the axis of a single action. A sparse (S·A, S) matrix has the rows s·A + a."""
    pairs, states = p.array.shape
    if order == "STA":
        if r.array.shape == p.array.shape:
            r = Labelled(r.array.reshape((pairs, states, 1)), [*r.labels, []])
        return Labelled(p.array.reshape((pairs, states, 1)), [*p.labels, []]), r
    if order == "AST":
        return p, r
    if not states or pairs % states:
        raise InputError(
            f"transitions has {pairs} rows for {states} states, but needs the row s·A + a for "
            "every pair; leave the row of an unavailable action empty"
        )
    shape = (states, pairs // states)
    if r.array.shape in ((pairs,), (pairs, states)):
        r = Labelled(r.array.reshape(shape + r.array.shape[1:]), [[], [], *r.labels[1:]])
    return Labelled(p.array.reshape((*shape, states)), [[], [], []]), r


def _check_axes(shape: tuple[int, ...], horizon: int | None, order: str) -> bool:
    """Whether the model is stationary."""
    axes = ", ".join(order.replace("T", "S"))
    if len(shape) not in (3, 4) or 0 in shape:
        raise InputError(
            f"transitions must have shape (H, {axes}), or ({axes}) with horizon=; got {shape}"
        )
    if shape[order.index("S") - 3] != shape[order.index("T") - 3]:
        raise InputError(
            f"transitions has shape {shape}, but the two S axes of ({axes}) must agree; "
            "name another axis order with layout="
        )
    if len(shape) == 3 and horizon is None:
        raise InputError(f"transitions has shape ({axes}) = {shape}, so horizon is needed")
    if len(shape) == 4 and horizon not in (None, shape[0]):
        raise InputError(f"horizon is {horizon}, but transitions has {shape[0]} steps")
    return len(shape) == 3


def _align(both: dict[str, tuple[Labelled, str]], letters: str, names: Names) -> Names:
    """Put the labelled axes named by `letters` in one order, in place, and return its labels."""
    spots = [
        (name, axes.index(letter) - len(axes))
        for name, (_, axes) in both.items()
        for letter in letters
        if letter in axes
    ]
    found: list[Labels] = [own for name, axis in spots for own in both[name][0].labels[axis]]
    wanted = leading(found)
    if wanted is None:
        return None
    if names and set(names) == set(wanted):
        wanted = names
    elif not both["transitions"][0].labels[spots[0][1]] and any(
        own != wanted and set(own) == set(wanted) for own in found
    ):
        noun = "state" if "S" in letters else "action"
        raise InputError(
            f"the {noun} labels come in different orders, and transitions has none on its {noun} "
            f"axis; give that axis's order as {noun}_names="
        )
    for name, axis in spots:
        (array, labels), axes = both[name]
        if order := alignment(leading(labels[axis]) or wanted, wanted, name):
            both[name] = Labelled(array.take(order, axis), labels), axes
    return as_names(wanted) if len(set(wanted)) == len(wanted) else None


def _equal(first: Any, second: Any) -> bool:
    if isinstance(first, Sparse):
        return _equal(first.offsets, second.offsets) and _equal(first.values, second.values)
    return np.array_equal(first, second)


def _runs(ordered: NDArray[Any]) -> Iterator[tuple[int, range]]:
    """Each distinct value, with the positions that hold it."""
    edges = [0, *(np.flatnonzero(ordered[1:] != ordered[:-1]) + 1).tolist()] if len(ordered) else []
    return zip(ordered[edges].tolist(), map(range, edges, [*edges[1:], len(ordered)]))


def _is_minus_infinity(reward: Any) -> bool:
    if isinstance(reward, str):
        return reward.strip().lower() in _MINUS_INFINITY
    return isinstance(reward, float | np.floating) and bool(reward == -np.inf)
