"""Small exact problems built from a stream of integers.

The stream is a seeded generator for the catalogue, and Hypothesis for `beopt.testing`. Smaller
integers give simpler problems, so that counterexamples shrink.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

import numpy as np

from beopt._errors import InputError, brief, choice
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact
from beopt._instances.tables import size
from beopt._model.classes.continuous import LinearClass, TabularClass
from beopt._model.classes.finite import FiniteClass, ProductClass
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.problem import FunctionClass, Known, Problem

Draw = Callable[[int], int]  # an integer from 0 to the argument
Shape = tuple[int, int, int]

CLASS_KINDS = ("finite", "product", "tabular", "linear")


_fraction = lru_cache(maxsize=1_024)(Fraction)  # the same few numbers are drawn again and again


class _Seeded:
    """The stream of a seed. Drawing many at once gives the same integers as one at a time."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(size(seed, "seed", 2**63, least=0))

    def __call__(self, most: int) -> int:
        return int(self.rng.integers(most + 1))


def _integers(draw: Draw, shape: tuple[int, ...], most: int) -> np.ndarray:
    limits.at_most(math.prod(shape), 1_000_000, "the number of random entries")
    if isinstance(draw, _Seeded):
        return draw.rng.integers(most + 1, size=math.prod(shape))
    return np.array([draw(most) for _ in range(math.prod(shape))], np.int64)


def _numbers(draw: Draw, shape: tuple[int, ...], most: int = 4, unit: int = 4) -> Exact:
    numerators = _integers(draw, shape, most).tolist()
    return arrays.objects([_fraction(x, unit) for x in numerators]).reshape(shape)


def _distributions(draw: Draw, shape: tuple[int, ...]) -> Exact:
    masses = []
    for weights in _integers(draw, shape, 3).reshape(-1, shape[-1]).tolist():
        weights[0] += not any(weights)
        total = sum(weights)
        masses += [_fraction(weight, total) for weight in weights]
    return arrays.objects(masses).reshape(shape)


def _signed(draw: Draw, shape: tuple[int, ...]) -> Exact:
    """Halves from −2 to 2, in the order 0, 1/2, −1/2 and so on."""
    turns = _numbers(draw, shape, most=8, unit=1)
    return np.where(turns % 2, turns + 1, -turns) / 4


def _start(draw: Draw, states: int, varied: bool) -> Exact | int:
    """Mostly a law on all states, which greedy policies need in order to differ widely."""
    if not varied or not draw(7):
        return 0
    weights = 1 + _numbers(draw, (states,), most=2, unit=1)
    return weights / weights.sum()


def _linear_mdp(draw: Draw, shape: Shape, d: int, varied: bool = False) -> tuple[MDP, LinearClass]:
    """Simplex features. A backup has the weights w + μV, so the radii grow backward by ‖w‖∞."""
    horizon, states, actions = shape
    features = _distributions(draw, (states, actions, d))
    moves, weights = _distributions(draw, (d, states)), _numbers(draw, (d,)) / horizon
    radii = [max(weights.max(), Fraction(1, 4 * horizon)) * (horizon - h) for h in range(horizon)]
    mdp = MDP(features.dot(moves), features.dot(weights), horizon, _start(draw, states, varied))
    return mdp, LinearClass(features, radii, "inf", horizon)


def drawn_problem(
    draw: Draw,
    kind: str,
    shape: Shape,
    count: int,
    realizable: bool,
    complete: bool,
    varied: bool = False,
) -> Problem:
    """`count` is the number of random functions, layers or features. False means not enforced.

    `varied` also draws the start, and lets a listed function take values outside [0, 1].
    """
    horizon, states, _ = shape
    functions: FunctionClass
    if choice(kind, "kind", CLASS_KINDS) == "linear" and (realizable or complete):
        return Problem(*_linear_mdp(draw, shape, count, varied))
    moves, rewards = _distributions(draw, (*shape, states)), _numbers(draw, shape) / horizon
    mdp = MDP(moves, rewards, start=_start(draw, states, varied))
    if kind == "linear":
        functions = LinearClass(_numbers(draw, (*shape, count), 8) - 1, 1, ("inf", 2)[draw(1)])
    elif kind == "tabular":
        functions = TabularClass.for_mdp(mdp)
        if not (realizable or complete):
            functions = TabularClass(shape, 0, _numbers(draw, (horizon,)))
    else:
        entries = (_signed if varied else _numbers)(draw, (horizon, count, *shape[1:]))
        layers = [list(step) for step in entries]
        for h in reversed(range(horizon if complete else 0)):
            following = (
                [f.max(axis=1) for f in layers[h + 1]]
                if h + 1 < horizon
                else [arrays.zeros(states)]
            )
            layers[h] += [
                dynamics_of(mdp)[h].backup(values).reshape(shape[1:]) for values in following
            ]
        if realizable and not complete:
            layers = [[*step, optimal] for step, optimal in zip(layers, mdp.optimal_q)]
        if kind == "product":
            functions = ProductClass(layers)
        else:  # the last layers are those of Q*
            members = [
                [step[min(i, len(step) - 1)] for step in layers] for i in range(len(layers[0]))
            ]
            functions = FiniteClass(members)
    return Problem(mdp, functions)


def _shape(horizon: int, states: int, actions: int) -> Shape:
    return size(horizon, "horizon", 100), size(states, "states", 500), size(actions, "actions", 100)


def linear_mdp(
    states: int = 4, actions: int = 2, d: int = 2, horizon: int = 3, seed: int = 1
) -> Problem:
    """A random linear MDP in rationals, with a realizable and complete class in the ∞-norm."""
    mdp, functions = _linear_mdp(_Seeded(seed), _shape(horizon, states, actions), size(d, "d", 100))
    reason = "each backup is linear in the features, with weights inside the radius"
    known = tuple(Known(name, True, reason=reason) for name in ("realizable", "complete"))
    return Problem(mdp, functions, eps=Fraction(1, 10), known=known)


def random_problem(
    kind: str = "finite",
    states: int = 3,
    actions: int = 2,
    horizon: int = 3,
    count: int = 4,
    realizable: bool = True,
    complete: bool = False,
    seed: int = 0,
) -> Problem:
    """A seeded random problem with a class of any kind."""
    wanted = {"realizable": realizable, "complete": complete}
    for name, flag in wanted.items():
        if not isinstance(flag, bool):
            raise InputError(f"{name} must be true or false, got {brief(flag)}")
    shape = _shape(horizon, states, actions)
    drawn = drawn_problem(_Seeded(seed), kind, shape, size(count, "count"), realizable, complete)
    known = tuple(
        Known(name, True, reason="by construction") for name, flag in wanted.items() if flag
    )
    return Problem(drawn.mdp, drawn.functions, eps=Fraction(1, 10), known=known)
