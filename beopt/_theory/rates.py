"""The paper's rates beside measured runs, and the normalisation that they assume.

A rate has no constant, so a run can neither confirm nor refute it. There is no verdict.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._errors import InputError
from beopt._exact import arrays
from beopt._exact.numbers import ZERO, show
from beopt._model.classes.continuous import LinearClass, TabularClass
from beopt._model.classes.finite import FiniteClass, ListedClass, ProductClass
from beopt._model.dynamics import Dynamics
from beopt._model.mdp import MDP, assemble, dynamics_of, start_of
from beopt._model.problem import FunctionClass, check_problem
from beopt._theory.evidence import Evidence


@dataclass(frozen=True)
class Rate:
    """`rate` is `formula` with constant 1 and this `d`, and `ratio` is `measured` over it."""

    name: str
    formula: str
    d: int
    rate: float
    measured: float | None
    ratio: float | None
    note: str


def rates(e: Evidence) -> tuple[Rate, ...]:
    horizon, episodes, eps = e.mdp.shape[0], max(1, e.golf.episodes), float(e.eps)
    fine, found = e.eps / horizon, e.assumptions
    log_regret, log_fine = (
        max(1.0, e.functions.log_covering_number(r)) for r in (e.omega**2, fine)
    )
    regret = float(e.golf.exact_regret) if e.golf.episodes else None
    behind = np.flatnonzero(e.golf.regret > eps * np.arange(1, e.golf.episodes + 1))
    enough = behind.max(initial=-1) + 2  # from here on the mean regret stays within ε
    golf_episodes = float(enough) if enough <= e.golf.episodes else None
    try:
        olive_episodes = None if e.sampled_olive.stop else float(e.sampled_olive.episodes)
    except InputError:  # more samples than can be drawn
        olive_episodes = None
    forms = {
        "regret": (
            "H√(dK·log N)",
            lambda d: horizon * math.sqrt(d * episodes * log_regret),
            regret,
        ),
        "linear": ("Hd√K", lambda d: horizon * d * math.sqrt(episodes), regret),
        "golf": (
            "H²d·log N / ε²",
            lambda d: d * log_fine * horizon / eps * horizon / eps,
            golf_episodes,
        ),
        "olive": (
            "H³d²·log N / ε²",
            lambda d: horizon**3 * d * d * log_fine / eps / eps,
            olive_episodes,
        ),
    }

    def smaller(scale: Fraction) -> int:
        return min(e.dimension(family, scale).upper for family in ("greedy", "dirac"))

    rows = [
        ("GOLF regret", "regret", smaller(e.omega)),
        ("GOLF regret, low eluder", "regret", e.dimension("eluder", e.omega).upper),
        ("GOLF episodes", "golf", smaller(fine)),
        ("GOLF episodes, low rank", "golf", e.rank().upper),
        ("OLIVE episodes", "olive", e.dimension("greedy", fine).upper),
        ("OLIVE episodes, low rank", "olive", e.rank().upper),
    ]
    if not isinstance(e.functions, ListedClass):
        rows.insert(1, ("GOLF regret, linear", "linear", e.functions._width(0)))
    listed = []
    for name, form, d in rows:
        formula, rate, measured = forms[form]
        needs = {
            "realizability": found.realizable,
            "completeness": form == "olive" or found.complete,
        }
        notes = [f"needs {need}" for need, holds in needs.items() if not holds]
        notes += ["not reached in this run"] * (measured is None)
        size = rate(max(1, d))
        ratio = None if measured is None else measured / size
        listed.append(Rate(name, formula, max(1, d), size, measured, ratio, "; ".join(notes)))
    return tuple(listed)


def _greatest_return(mdp: MDP) -> Fraction:
    _, states, actions = mdp.shape
    best = arrays.zeros(states)
    for step in reversed(dynamics_of(mdp)):
        best = np.maximum.reduceat(step.reward + best[step.successor], step.first[:-1:actions])
    return best[list(start_of(mdp))].max()


def _extremes(functions: FunctionClass, h: int) -> tuple[Fraction, Fraction]:
    low, high = functions._exact_range(h)
    return low.min(), high.max()


def normalisation_note(mdp: MDP, functions: FunctionClass) -> str:
    """How the problem leaves the paper's normalisation. Empty if it does not."""
    lows, highs = zip(*(_extremes(functions, h) for h in range(mdp.shape[0])))
    faults = []
    if any(step.reward.min() < 0 for step in set(dynamics_of(mdp))):
        faults.append("some rewards are negative")
    if (most := _greatest_return(mdp)) > 1:
        faults.append(f"an episode's rewards can sum to {show(most)}")
    if min(lows) < 0 or max(highs) > 1:
        faults.append(f"the class ranges over [{show(min(lows))}, {show(max(highs))}]")
    if not faults:
        return ""
    return (
        f"The rates assume returns and functions in [0, 1], but {' and '.join(faults)}. "
        "beopt.rescale, or --rescale, maps the problem there"
        + (
            ", except that a linear class stays symmetric about 0."
            if functions.kind == "linear"
            else "."
        )
    )


class Rescaled(NamedTuple):
    """The dimensions at ε·`factor` are those of the original problem at ε."""

    mdp: MDP
    functions: FunctionClass
    factor: Fraction


def rescale(mdp: MDP, functions: FunctionClass) -> Rescaled:
    """Shift and shrink rewards and functions into the paper's range, keeping every greedy policy.

    A linear class can only be shrunk.
    """
    check_problem(mdp, functions)
    horizon = mdp.shape[0]
    lows, highs = zip(*(_extremes(functions, h) for h in range(horizon)))
    floors = [ZERO] * (horizon + 1)  # subtracted from f_h
    for h in reversed(range(0 if isinstance(functions, LinearClass) else horizon)):
        floors[h] = min(floors[h + 1] + min(ZERO, dynamics_of(mdp)[h].reward.min()), lows[h])
    tops = [high - floor for high, floor in zip(highs, floors)]
    factor = 1 / max(Fraction(1), _greatest_return(mdp) - floors[0], *tops)
    moved: dict[tuple[Dynamics, Fraction], Dynamics] = {}
    keys = [(step, floors[h] - floors[h + 1]) for h, step in enumerate(dynamics_of(mdp))]
    for step, shift in set(keys):
        rows = (tuple((t, p, (r - shift) * factor) for t, p, r in row) for row in step.rows)
        moved[step, shift] = Dynamics(rows, step.states)
    steps = [moved[key] for key in keys]
    scaled = assemble(steps, mdp.shape[2], start_of(mdp), mdp.state_names, mdp.action_names)
    shrunk = _rescaled_class(functions, floors, factor)
    scaled._precision, shrunk._precision = mdp._precision, functions._precision
    return Rescaled(scaled, shrunk, factor)


def _rescaled_class(
    functions: FunctionClass, floors: list[Fraction], factor: Fraction
) -> FunctionClass:
    def mapped(by_step: tuple) -> list:
        return [(values - floor) * factor for values, floor in zip(by_step, floors)]

    if isinstance(functions, LinearClass):
        return LinearClass(functions.features, mapped(functions.radius), functions.norm)
    if isinstance(functions, TabularClass):
        return TabularClass(functions.shape, mapped(functions.low), mapped(functions.high))
    if isinstance(functions, FiniteClass):
        return FiniteClass(np.stack(mapped(functions.layers), axis=1), names=functions.names)
    assert isinstance(functions, ProductClass)
    return ProductClass(mapped(functions.layers))
