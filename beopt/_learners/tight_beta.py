"""A width for GOLF with the guarantee of `default_beta`, by a sharper proof.

docs/constants.md has the proof. It bounds the probability that Q* ever leaves the set because of
step h by N·exp(−2β/(c·ρ_h²)), for several pairs (N, c). The width is the least β at which the best
of those bounds, summed over steps, is δ. Like the default, it uses only ranges of the MDP.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact.arrays import Floats
from beopt._exact.numbers import ZERO, failure_probability, whole
from beopt._exact.pacing import paced
from beopt._learners.parameters import exact_default_beta, reward_ranges
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, Structure, structure
from beopt._model.mdp import MDP
from beopt._model.residuals import target_range
from beopt._optimism.golf import check_auxiliary

_RIDGES = 2.0 ** (np.arange(-40, 13) / 4)  # the λ that are tried
_BISECTIONS = 60


def tight_beta(
    mdp: MDP,
    functions: FunctionClass,
    episodes: int,
    delta: Any = 0.01,
    *,
    auxiliary: FunctionClass | None = None,
) -> float:
    """A β that keeps Q* in GOLF's set throughout with probability 1 − δ, under realizability.

    It is never above `default_beta`, whose arguments it takes, and `golf` uses it with
    `beta="tight"`. The gain is greatest for a continuous class: ln(1/δ) is not multiplied by SA,
    and a class with d features pays for d dimensions and not for SA.

    >>> import beopt
    >>> problem = beopt.catalogue.get("riverswim")
    >>> question = problem.mdp, problem.functions, 200
    >>> beopt.default_beta(*question) > 4 * tight_beta(*question)
    True
    """
    return float(exact_tight_beta(mdp, functions, episodes, delta, auxiliary))


def exact_tight_beta(
    mdp: MDP, functions: FunctionClass, episodes: int, delta: Any, auxiliary: FunctionClass | None
) -> Fraction:
    """ρ²/2 times a pure number. Only that is rounded, so β scales exactly with the units."""
    default = exact_default_beta(mdp, functions, episodes, delta, auxiliary)
    inner, rivals = structure(functions), check_auxiliary(functions, auxiliary)
    count, log_risk = whole(episodes, "episodes"), math.log(failure_probability(delta))
    whole_range = target_range(mdp, functions)
    ranges = [min(whole_range, length) for length in _noise_ranges(mdp, inner)]
    if isinstance(inner, Listed):
        # Q*'s own layer is no rival, but an auxiliary class need not hold it.
        sizes = rivals.distinct_counts if rivals else [n - 1 for n in inner.distinct_counts]
        ranges = [length if n else ZERO for length, n in zip(ranges, sizes)]
        log_counts, factors = np.log(np.maximum(sizes, 1))[:, None], np.ones(1)
    else:
        assert isinstance(inner, Parametric)
        log_counts, factors = _log_mixture_counts(inner, count)[None], 1 + _RIDGES
    if not (unit := max(ranges)):
        return ZERO
    noisy = np.array([length > 0 for length in ranges])
    shares = np.array([max(float((length / unit) ** 2), 1e-100) for length in ranges])

    def safe(x: float) -> bool:
        """Whether β = x·unit²/2 fails with probability at most δ."""
        by_step = (log_counts - x / (shares[:, None] * factors)).min(axis=1)
        return bool(np.logaddexp.reduce(by_step[noisy]) <= log_risk)

    low, high = 0.0, float(factors[0] * (log_counts[:, 0].max() + math.log(len(ranges)) - log_risk))
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if safe(middle) else (middle, high)
    return min(default, unit**2 / 2 * Fraction(high * (1 + 1e-12)))


def _noise_ranges(mdp: MDP, inner: Structure) -> list[Fraction]:
    """For each step, a bound on the length of the range of r + V*(s′), if Q* is in the class."""
    spreads = []
    for h in paced(range(1, mdp.shape[0])):
        if isinstance(inner, Listed):
            spreads.append(np.ptp(inner.values[h], axis=1).max())
        else:
            extremes = inner.extremes(h)
            spreads.append(extremes.greatest - extremes.least_value)
    return [high - low + spread for (low, high), spread in zip(reward_ranges(mdp), [*spreads, 0])]


def _log_mixture_counts(inner: Parametric, episodes: int) -> Floats:
    """ln N for each λ of `_RIDGES`: the lesser of the bound by pairs and the bound by features."""
    pairs = inner.shape[1] * inner.shape[2]
    visited, log_episodes = min(pairs, episodes), math.log(episodes)
    by_pairs = visited / 2 * np.logaddexp(0, log_episodes - np.log(visited * _RIDGES))
    if inner.dimension >= visited:
        return by_pairs
    bases = sum(math.comb(pairs, size) for size in range(1, inner.dimension + 1))
    by_features = math.log(bases) + inner.dimension / 2 * np.logaddexp(
        0, log_episodes - np.log(_RIDGES)
    )
    return np.minimum(by_pairs, by_features)
