"""The exact regret of any learner's policies."""

import itertools
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays, limits
from beopt._exact.arrays import Indices
from beopt._exact.intake import listed
from beopt._learners.scoring import suboptimality
from beopt._model.mdp import MDP
from beopt._model.policies import any_policy


def check_mdp(mdp: Any) -> None:
    if not isinstance(mdp, MDP):
        raise InputError(f"mdp: expected an MDP, got {brief(mdp)}")


class Scorer:
    """V* − V^π for deterministic policies, each evaluated once."""

    def __init__(self, mdp: MDP) -> None:
        self._mdp = mdp
        self._losses: dict[bytes, Fraction] = {}

    def loss(self, policy: Indices) -> Fraction:
        key = policy.astype(np.min_scalar_type(self._mdp.shape[2])).tobytes()
        if key not in self._losses:
            self._losses[key] = suboptimality(self._mdp, policy)
        return self._losses[key]


def regret(mdp: MDP, policies: Any, *, exact: bool = False) -> np.ndarray:
    """The cumulative regret Σ_{t ≤ k} (V* − V^{π_t}), for k = 1..K.

    `policies` has one policy for each episode, so it is (K, H, S) action indices or (K, H, S, A)
    probabilities. Each value is found in rationals. The sums are floats, or with `exact` fractions.

    >>> bandit = MDP([[[1], [1]]], [[0, 1]], horizon=1)
    >>> regret(bandit, [[[0]], [[1]], [[0]]]).tolist()
    [1.0, 1.0, 2.0]
    >>> regret(bandit, [[[["1/3", "2/3"]]]], exact=True).tolist()
    [Fraction(1, 3)]
    """
    check_mdp(mdp)
    scorer, names, losses = Scorer(mdp), (mdp.state_names, mdp.action_names), []
    most = min(limits.ENTRIES, limits.EPISODE_STEPS // mdp.shape[0])
    for k, policy in enumerate(listed(policies, "policies", "one policy for each episode", most)):
        checked = any_policy(policy, mdp.shape, names, f"policies[{k}]")
        if isinstance(checked, np.ndarray):
            losses.append(scorer.loss(checked))
        else:
            losses.append(suboptimality(mdp, policy))
    if exact:
        return arrays.objects(itertools.accumulate(losses))
    return np.cumsum(arrays.floats(losses))
