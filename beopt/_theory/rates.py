"""The paper's rates beside measured runs.

A rate has no constant, so a run can neither confirm nor refute it. There is no verdict.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from beopt._errors import InputError
from beopt._measures.dimension.result import Bracket
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import structure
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


class _Form(NamedTuple):
    """A rate as a function of the dimension d, with the figure of the run that it is about."""

    formula: str
    rate: Callable[[int], float]
    measured: float | None
    needs_completeness: bool = True


def rates(e: Evidence) -> tuple[Rate, ...]:
    """Each rate of docs/constants.md, with each dimension that the paper states it for."""
    horizon, episodes, eps = e.mdp.shape[0], max(1, e.golf.episodes), float(e.eps)
    fine = e.eps / horizon
    log_regret, log_fine = (
        max(1.0, e.functions.log_covering_number(radius)) for radius in (e.omega**2, fine)
    )
    measured = float(e.golf.exact_regret) if e.golf.episodes else None
    regret = _Form(
        "H√(dK·log N)", lambda d: horizon * math.sqrt(d * episodes * log_regret), measured
    )
    linear = _Form("Hd√K", lambda d: horizon * d * math.sqrt(episodes), measured)
    golf = _Form(
        "H²d·log N / ε²", lambda d: d * log_fine * horizon / eps * horizon / eps, _golf_episodes(e)
    )
    olive = _Form(
        "H³d²·log N / ε²",
        lambda d: horizon**3 * d * d * log_fine / eps / eps,
        _olive_episodes(e),
        needs_completeness=False,
    )

    def smaller(scale: Fraction) -> tuple[int, int]:
        both = [e.dimension(family, scale) for family in ("greedy", "dirac")]
        return min(x.lower for x in both), min(x.upper for x in both)

    rows = [
        ("GOLF regret", regret, smaller(e.omega)),
        ("GOLF regret, low eluder", regret, _ends(e.dimension("eluder", e.omega))),
        ("GOLF episodes", golf, smaller(fine)),
        ("GOLF episodes, low rank", golf, _ends(e.rank())),
        ("OLIVE episodes", olive, _ends(e.dimension("greedy", fine))),
        ("OLIVE episodes, low rank", olive, _ends(e.rank())),
    ]
    if isinstance(inner := structure(e.functions), Parametric):
        rows.insert(1, ("GOLF regret, linear", linear, (inner.dimension, inner.dimension)))
    return tuple(_rate(e, name, form, *ends) for name, form, ends in rows)


def _ends(result: Bracket) -> tuple[int, int]:
    return result.lower, result.upper


def _rate(e: Evidence, name: str, form: _Form, lower: int, upper: int) -> Rate:
    d = max(1, upper)
    notes = [f"d is the upper end of {lower}..{upper}"] if lower < upper else []
    if not e.assumptions.realizable:
        notes.append("needs realizability")
    if form.needs_completeness and not e.assumptions.complete:
        notes.append("needs completeness")
    if form.measured is None:
        notes.append("not reached in this run")
    rate = form.rate(d)
    ratio = None if form.measured is None else form.measured / rate
    return Rate(name, form.formula, d, rate, form.measured, ratio, "; ".join(notes))


def _golf_episodes(e: Evidence) -> float | None:
    """The episode from which the run's mean regret stays within ε."""
    behind = np.flatnonzero(e.golf.regret > float(e.eps) * np.arange(1, e.golf.episodes + 1))
    enough = behind.max(initial=-1) + 2
    return float(enough) if enough <= e.golf.episodes else None


def _olive_episodes(e: Evidence) -> float | None:
    try:
        return None if e.sampled_olive.stop else float(e.sampled_olive.episodes)
    except InputError:  # more samples than can be drawn
        return None
