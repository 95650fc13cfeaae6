"""How each baseline picks its next policy from its experience. docs/reports.md has the formulas."""

import math
from abc import ABC, abstractmethod

import numpy as np

from beopt._exact.arrays import Floats, Indices
from beopt._learners.baselines.experience import Experience


class Planner(ABC):
    """Backward induction on the data. The baselines differ only in the backup."""

    def __init__(self, experience: Experience) -> None:
        self.experience = experience

    def policy(self) -> Indices:
        horizon, states, _ = self.experience.shape
        policy, values = np.zeros((horizon, states), dtype=np.int64), np.zeros(states)
        for h in reversed(range(horizon)):
            policy[h], values = self.backup(h, values)
        return policy

    @abstractmethod
    def backup(self, h: int, values: Floats) -> tuple[Indices, Floats]:
        """The actions and the values of step h, given the values of step h + 1."""


def _best_actions(q: Floats, preference: Floats) -> Indices:
    """For each state, the most preferred of the actions that maximise q."""
    return np.where(q == q.max(axis=1, keepdims=True), preference, -np.inf).argmax(axis=1)


class Ucbvi(Planner):
    """Q = min(the last Q, the empirical backup + bonus), with Hoeffding's bonus.

    With `bonus` = 1, Q ≥ Q* in every episode with probability 1 − δ.
    """

    def __init__(self, experience: Experience, episodes: int, delta: float, bonus: float) -> None:
        super().__init__(experience)
        events = math.prod(experience.shape) * episodes
        self._width = bonus * math.sqrt(math.log(events / delta) / 2)
        self.q = np.stack([np.full(experience.shape[1:], cap) for cap in experience.caps])

    def backup(self, h: int, values: Floats) -> tuple[Indices, Floats]:
        seen = self.experience
        bonus = seen.caps[h] * self._width / np.sqrt(np.maximum(seen.visits[h], 1))
        hopeful = np.where(seen.visits[h], seen.mean_targets(h, values) + bonus, np.inf)
        hopeful = hopeful.reshape(seen.shape[1:])
        q = self.q[h] = np.minimum(self.q[h], hopeful)
        # Early on every action ties at the cap. The bound before capping breaks the tie.
        return _best_actions(q, hopeful), q.max(axis=1)


class LsviUcb(Planner):
    """Q = min(the cap, the ridge regression of the targets + β‖φ‖ in Λ⁻¹), with Λ = I + Σφφᵀ.

    `features` is (H, S·A, d), with norms of at most 1.
    """

    def __init__(
        self, experience: Experience, episodes: int, delta: float, bonus: float, features: Floats
    ) -> None:
        super().__init__(experience)
        horizon, _, width = features.shape
        logarithm = math.log(2 * width * episodes * horizon / delta)
        self._beta = bonus * width * experience.caps[0] * math.sqrt(logarithm)
        self._features = features

    def backup(self, h: int, values: Floats) -> tuple[Indices, Floats]:
        seen, phi = self.experience, self._features[h]
        gram = np.eye(phi.shape[1]) + (phi.T * seen.visits[h]) @ phi
        solved = np.linalg.solve(gram, phi.T).T
        fit = solved @ (seen.target_sums(h, values) @ phi)
        hopeful = fit + self._beta * np.sqrt((solved * phi).sum(axis=1))
        hopeful = hopeful.reshape(seen.shape[1:])
        return hopeful.argmax(axis=1), np.minimum(hopeful.max(axis=1), seen.caps[h])


class EpsilonGreedy(Planner):
    """Greedy in the empirical MDP, with random ties, and a uniform action with probability ε.

    The coins of all states are tossed before the episode. An episode meets each step once, so it
    has the same law as if they were tossed on the way, and its policy is deterministic.
    """

    def __init__(self, experience: Experience, epsilon: float, rng: np.random.Generator) -> None:
        super().__init__(experience)
        self._epsilon, self._rng = epsilon, rng

    def backup(self, h: int, values: Floats) -> tuple[Indices, Floats]:
        q = self.experience.mean_targets(h, values).reshape(self.experience.shape[1:])
        lots = self._rng.random(self.experience.shape[1:])
        explores = self._rng.random(len(q)) < self._epsilon
        return np.where(explores, lots.argmax(axis=1), _best_actions(q, lots)), q.max(axis=1)
