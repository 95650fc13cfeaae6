"""The widths, thresholds and sample sizes that carry the guarantees. See docs/constants.md.

They use the ranges of rewards and values, which a learner is told, and nothing else of the MDP.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from beopt._errors import InputError
from beopt._exact import limits
from beopt._exact.numbers import ZERO, failure_probability, non_negative, positive, whole
from beopt._exact.pacing import paced
from beopt._learners.sampler import MOST_SAMPLES, checked_seed
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.problem import FunctionClass, check_class, check_problem
from beopt._model.residuals import target_range
from beopt._optimism.golf import check_auxiliary

CALIBRATED = "calibrated"
NAMED_BETAS = ("default", "tight", "paper", CALIBRATED)

_FAR_TOO_WIDE = Fraction(10**100)  # for any sample size, and yet its square is a float


def default_beta(
    mdp: MDP,
    functions: FunctionClass,
    episodes: int,
    delta: Any = 0.01,
    *,
    auxiliary: FunctionClass | None = None,
) -> float:
    """A β that keeps Q* in GOLF's set throughout with probability 1 − δ, under realizability.

    It is ρ²/2·ln(Σ_h |G_h|/δ) for a listed class, and ρ²/2·SA·ln(2SAHK/δ) for a continuous one.
    Here ρ is the range of a target r + V(s′), K is `episodes`, and G is the `auxiliary` class or
    else the class itself.

    >>> from beopt import MDP, TabularClass
    >>> coin = MDP([[[0.5, 0.5]]] * 2, [[[0, 1]]] * 2, 1)
    >>> round(default_beta(coin, TabularClass.for_mdp(coin), 100), 3)
    10.597
    """
    return float(exact_default_beta(mdp, functions, episodes, delta, auxiliary))


def exact_default_beta(
    mdp: MDP, functions: FunctionClass, episodes: int, delta: Any, auxiliary: FunctionClass | None
) -> Fraction:
    """ρ²/2 times a pure number. Only that is rounded, so β scales exactly with the units."""
    check_problem(mdp, functions)
    rivals = check_auxiliary(functions, auxiliary) or structure(functions)
    count, risk = whole(episodes, "episodes"), failure_probability(delta)
    half_square = target_range(mdp, functions) ** 2 / 2
    if isinstance(rivals, Listed):
        factor = math.log(sum(rivals.distinct_counts) / risk)
    else:
        horizon, states, actions = mdp.shape
        factor = states * actions * math.log(2 * states * actions * horizon * count / risk)
    return half_square * Fraction(factor)


def reward_ranges(mdp: MDP) -> list[tuple[Fraction, Fraction]]:
    """The least and the greatest reward of each step."""
    return [step.reward_range for step in paced(dynamics_of(mdp))]


def paper_beta(
    functions: FunctionClass,
    episodes: int,
    delta: Any = 0.01,
    c: Any = 1,
    *,
    auxiliary: FunctionClass | None = None,
) -> float:
    """c·ln(N·K·H/δ), with N the sup-norm covering number at 1/K. The constant c is free.

    K is `episodes`. With an `auxiliary` class, N counts the members of both classes.

    >>> from beopt import TabularClass
    >>> round(paper_beta(TabularClass((1, 1, 1), 0, 1), 100), 3)
    13.122
    """
    check_class(functions)
    inner, rivals = structure(functions), check_auxiliary(functions, auxiliary)
    count, risk = whole(episodes, "episodes"), failure_probability(delta)
    log_size = functions.log_covering_number(Fraction(1, count))
    if isinstance(inner, Listed) and rivals:
        log_size = math.log(inner.size + rivals.size)
    return float(positive(c, "c")) * (log_size + math.log(count * functions.shape[0] / risk))


def beta_source(beta: Any) -> str:
    """One of `NAMED_BETAS`, or "given" for anything else."""
    if beta is None:
        return "default"
    return beta if isinstance(beta, str) and beta in NAMED_BETAS else "given"


def check_golf_options(horizon: int, episodes: Any, beta: Any, delta: Any, seed: Any) -> None:
    """For callers that have other things to solve before their GOLF run."""
    steps = whole(episodes, "episodes") * horizon
    limits.at_most(steps, limits.EPISODE_STEPS, "episodes × horizon")
    if beta_source(beta) == "given":
        non_negative(beta, "beta")
    failure_probability(delta)
    checked_seed(seed)


def accuracy_scale(eps: Fraction, horizon: int, exact: bool) -> Fraction:
    """u, the scale at which OLIVE needs the dimension."""
    return eps / horizon if exact else eps / (2 * horizon)


@dataclass(frozen=True)
class OliveSettings:
    zeta_act: Fraction
    zeta_elim_squared: Fraction
    samples_act: int
    samples_elim: int


def check_overrides(**overrides: Any) -> dict[str, Any]:
    return {
        name: (whole if name.startswith("samples") else non_negative)(value, name)
        for name, value in overrides.items()
        if value is not None
    }


def olive_settings(
    mdp: MDP,
    functions: FunctionClass,
    u: Fraction,
    dimension: int,
    exact: bool,
    kind: str,
    delta: float,
    overrides: dict[str, Any],
) -> OliveSettings:
    zeta_act = overrides.get("zeta_act", u if exact else 3 * u / 2)
    squared = overrides["zeta_elim"] ** 2 if "zeta_elim" in overrides else u**2 / (4 * dimension)
    if exact:
        return OliveSettings(zeta_act, squared, 0, 0)
    horizon = mdp.shape[0]
    risk = delta / (2 * (dimension * horizon + 1))  # for each of the two estimates of each phase
    # Sizes are taken in units of u before they become floats, so the counts are the same in any.
    ranges = [_Ranges(functions, h, own, u) for h, own in paced(enumerate(reward_ranges(mdp)))]
    act = max(r.width for r in ranges) ** 2 * math.log(2 * horizon / risk) / 2
    relative = squared / u**2
    elim = max(
        _uniform_deviation(functions, h, r, kind, risk, relative) for h, r in enumerate(ranges)
    )
    return OliveSettings(
        zeta_act,
        squared,
        overrides.get("samples_act") or _samples(act, Fraction(1, 4), "samples_act"),
        overrides.get("samples_elim") or _samples(elim, relative, "samples_elim"),
    )


class _Ranges:
    """The ranges of the three terms of one sample f(s, a) − r − V(s′), over the whole class."""

    def __init__(
        self, functions: FunctionClass, h: int, rewards: tuple[Fraction, Fraction], unit: Fraction
    ) -> None:
        r_low, r_high = rewards
        f_low, _, f_high = structure(functions).extremes(h)
        last = h + 1 == functions.shape[0]
        _, v_low, v_high = (ZERO, ZERO, ZERO) if last else structure(functions).extremes(h + 1)
        size = max(f_high - r_low - v_low, r_high + v_high - f_low)
        self.layer, self.reward, self.value, self.size = (
            float(min(length / unit, _FAR_TOO_WIDE))
            for length in (f_high - f_low, r_high - r_low, v_high - v_low, size)
        )
        self.width = self.layer + self.reward + self.value


def _uniform_deviation(
    functions: FunctionClass, h: int, ranges: _Ranges, kind: str, risk: float, squared: Fraction
) -> float:
    """n·ζ², such that n samples estimate every function's error within ζ but for `risk`."""
    _, states, actions = functions.shape
    inner = structure(functions)
    if not isinstance(inner, Listed):
        mean = ranges.layer * (states * actions) ** 0.5 + ranges.value * states**0.5 + ranges.reward
        return (mean / 2 + ranges.width * math.sqrt(math.log(1 / risk) / 2)) ** 2
    log_term = math.log(2 * len(inner.links(h)[0]) / risk)
    if kind == "q":
        return ranges.width**2 * log_term / 2
    linear = 2 / 3 * (actions + 1) * ranges.size * math.sqrt(min(squared, _FAR_TOO_WIDE**2))
    return (2 * actions * ranges.size**2 + linear) * log_term


def _samples(deviation: float, accuracy_squared: Fraction, name: str) -> int:
    if deviation > accuracy_squared * MOST_SAMPLES:
        raise InputError(
            f"{name}: the guarantee needs more than {MOST_SAMPLES:.0e} episodes in a phase; "
            f"raise eps or the threshold, give {name}, or use exact expectations"
        )
    return max(1, math.ceil(Fraction(deviation) / accuracy_squared)) if deviation else 1
