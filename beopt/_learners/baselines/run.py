"""Run a baseline on the sampler that GOLF uses, and score it in the same way."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, choice
from beopt._exact import arrays, limits
from beopt._exact.arrays import Floats, Indices
from beopt._exact.numbers import bounded, failure_probability, non_negative, whole
from beopt._exact.pacing import paced
from beopt._learners.baselines.experience import Experience
from beopt._learners.baselines.planners import EpsilonGreedy, LsviUcb, Planner, Ucbvi
from beopt._learners.curves import regret_chart, regret_rows
from beopt._learners.parameters import reward_ranges
from beopt._learners.regret import Scorer, check_mdp
from beopt._learners.sampler import Sampler, checked_seed
from beopt._model.long_numbers import total
from beopt._model.mdp import MDP
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.charts import Chart
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, counted, present

TITLES = {"ucbvi": "UCBVI", "lsvi-ucb": "LSVI-UCB", "epsilon-greedy": "ε-greedy"}
OPTIONS = {"ucbvi": ("bonus",), "lsvi-ucb": ("bonus", "features"), "epsilon-greedy": ("epsilon",)}

_DEFAULT_EPSILON = Fraction(1, 10)


@dataclass(frozen=True, eq=False)
class BaselineRun(Displayable):
    """The record of a baseline's run.

    `regret` is cumulative, from the exact values of `policies`, (K, H, S), and `exact_regret` is
    its last entry as a fraction. Whichever of `bonus` and `epsilon` the learner lacks is None.
    `stop` says why a run ended early.
    """

    learner: str
    episodes: int
    seed: int
    bonus: float | None
    epsilon: float | None
    stop: Stop | None
    exact_regret: Fraction = field(repr=False)
    regret: Floats = field(repr=False)
    policies: Indices = field(repr=False, metadata={"json": False})
    _losses: list[Fraction] = field(repr=False)

    def __sections__(self) -> list[Section]:
        setting = f"ε = {self.epsilon:g}" if self.bonus is None else f"bonus × {self.bonus:g}"
        lines = present(
            f"stopped early: {self.stop}" if self.stop else "", f"{setting}, seed {self.seed}"
        )
        outcome = f"regret {float(self.exact_regret):.6g} in {counted(self.episodes, 'episode')}"
        rows = [row for _, row in regret_rows(self._losses)]
        title, header = f"{TITLES[self.learner]}: {outcome}", ("episodes", "regret each", "total")
        return [Section(title, lines, header, rows, "baseline", self.__chart__)]

    def __chart__(self) -> Chart:
        return regret_chart({TITLES[self.learner]: self.regret})


def baseline(
    mdp: MDP,
    learner: str,
    episodes: int,
    seed: int | None = 0,
    *,
    features: Any = None,
    bonus: Any = None,
    epsilon: Any = None,
    delta: Any = 0.01,
    time_limit: float | None = None,
    progress: Callable[[int], None] | None = None,
) -> BaselineRun:
    """Run "ucbvi", "lsvi-ucb" or "epsilon-greedy" for `episodes`, and score its regret exactly.

    Like GOLF, the learner sees only samples and the range of each step's rewards. `bonus`
    multiplies the exploration bonus of the first two, which is set for the failure probability
    `delta`. Its default is 1. `epsilon` is the chance of a uniform action, 1/10 by default.
    LSVI-UCB needs `features`: an (S, A, d) or (H, S, A, d) array, or "one-hot".

    >>> bandit = MDP([[[1], [1]]], [[0, 1]], horizon=1)
    >>> baseline(bandit, "ucbvi", 100).exact_regret
    Fraction(4, 1)
    """
    budget = Budget(time_limit)
    check_mdp(mdp)
    choice(learner, "learner", TITLES)
    episodes, seed = whole(episodes, "episodes"), checked_seed(seed)
    horizon, states, actions = mdp.shape
    limits.at_most(episodes * horizon * states, limits.EPISODE_STEPS, "episodes × horizon × states")
    risk = failure_probability(delta)
    width, chance = _settings(learner, features=features, bonus=bonus, epsilon=epsilon)
    played: list[tuple[Indices, Fraction]] = []
    with budget.guard():
        ranges, sampler, scorer = reward_ranges(mdp), Sampler(mdp, seed), Scorer(mdp)
        planner: Planner
        if learner == "ucbvi":
            planner = Ucbvi(Experience(mdp.shape, ranges), episodes, risk, width)
        elif learner == "lsvi-ucb":
            # The features need not span a constant, so rewards are shifted only if some are < 0.
            seen = Experience(mdp.shape, [(min(low, Fraction(0)), high) for low, high in ranges])
            planner = LsviUcb(seen, episodes, risk, width, _unit_features(features, mdp.shape))
        else:
            coins = sampler.rng.spawn(1)[0]  # the MDP's own draws stay those of the other learners
            planner = EpsilonGreedy(Experience(mdp.shape, ranges), chance, coins)
        while len(played) < episodes:
            budget.check()
            policy = planner.policy()
            planner.experience.add(sampler.episode(policy.tolist()))
            played.append((policy.astype(np.min_scalar_type(-actions)), scorer.loss(policy)))
            if progress:
                progress(len(played))
    policies = np.array([policy for policy, _ in played], dtype=np.int64)
    losses = [loss for _, loss in played]
    return BaselineRun(
        learner=learner,
        episodes=len(played),
        seed=seed,
        bonus=width if "bonus" in OPTIONS[learner] else None,
        epsilon=chance if "epsilon" in OPTIONS[learner] else None,
        stop=budget.stop,
        exact_regret=total(losses),
        regret=np.cumsum(arrays.floats(losses)),
        policies=policies.reshape(-1, horizon, states),
        _losses=losses,
    )


def _settings(learner: str, **options: Any) -> tuple[float, float]:
    """The factor of the bonus, and the chance of exploring."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given:
        if name not in OPTIONS[learner]:
            raise InputError(f"{name} does not apply to {learner}")
    if learner == "lsvi-ucb" and "features" not in given:
        raise InputError(
            'lsvi-ucb needs features: an (S, A, d) or (H, S, A, d) array, or "one-hot"'
        )
    chance = non_negative(given.get("epsilon", _DEFAULT_EPSILON), "epsilon")
    if chance > 1:
        raise InputError("epsilon is a probability, so it must be at most 1")
    return float(bounded(non_negative(given.get("bonus", 1), "bonus"), "bonus")), float(chance)


def _unit_features(features: Any, shape: tuple[int, int, int]) -> Floats:
    """The features as (H, S·A, d), scaled so that the longest has norm 1."""
    horizon, pairs = shape[0], shape[1] * shape[2]
    if isinstance(features, str):
        choice(features, "features", ["one-hot"])
        limits.at_most(pairs**2, limits.ENTRIES, "the size of one-hot features")
        return np.broadcast_to(np.eye(pairs), (horizon, pairs, pairs))
    phi = arrays.rational_array(features, "features")
    if phi.shape[:-1] not in (shape, shape[1:]) or not phi.size:
        raise InputError(
            f"features must have shape (S, A, d) or (H, S, A, d), with (H, S, A) = {shape}; "
            f"got {phi.shape}"
        )
    width = phi.shape[-1]
    limits.at_most(width**2, limits.ENTRIES, "the square of the number of features")
    if not (largest := max(map(abs, paced(phi.flat)))):
        raise InputError("features are all 0")
    scaled = np.array([float(x / largest) for x in paced(phi.flat)]).reshape(-1, pairs, width)
    return np.broadcast_to(scaled / np.linalg.norm(scaled, axis=2).max(), (horizon, pairs, width))
