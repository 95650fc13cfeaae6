"""All that a learner may ask of the MDP."""

import bisect
import itertools
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Indices
from beopt._exact.numbers import whole
from beopt._exact.pacing import paced
from beopt._model.dynamics import Dynamics, Law
from beopt._model.mdp import MDP, dynamics_of, pair_laws, start_of
from beopt._optimism.data import Batch

Transition = tuple[int, int, int, Fraction, int]

_LARGEST_DRAW = 2**62
MOST_SAMPLES = 200 * _LARGEST_DRAW


def checked_seed(seed: Any) -> int:
    """The seed, or a fresh one that the run records so that it can be repeated."""
    return int(np.random.default_rng().integers(2**32)) if seed is None else whole(seed, "seed", 0)


class Sampler:
    """Draws episodes, one at a time or as counts."""

    def __init__(self, mdp: MDP, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.start = start_of(mdp)
        self._steps, (_, self._states, self._actions) = dynamics_of(mdp), mdp.shape
        self._start_shares = arrays.floats(list(start_of(mdp).values()))
        self._start_states = list(start_of(mdp))
        self._start_edges = _edges(start_of(mdp).values())
        self._rows: dict[tuple[int, int, int], tuple[list[float], list[Transition]]] = {}

    def episode(self, policy: list[list[int]], probe: int | None = None) -> list[Transition]:
        """One episode. With `probe`, it ends at that step, where the action is uniform."""
        draws = self.rng.random(len(self._steps) + 2).tolist()
        s = self._start_states[bisect.bisect(self._start_edges, draws[-1])]
        transitions = []
        for h in range(len(self._steps) if probe is None else probe + 1):
            key = h, s, int(draws[-2] * self._actions) if h == probe else policy[h][s]
            edges, outcomes = self._rows.get(key) or self._row(*key)
            transitions.append(outcomes[bisect.bisect(edges, draws[h])])
            s = transitions[-1][4]
        return transitions

    def _row(self, h: int, s: int, a: int) -> tuple[list[float], list[Transition]]:
        row = self._steps[h].rows[s * self._actions + a]
        self._rows[h, s, a] = _edges(p for _, p, _ in row), [(h, s, a, r, t) for t, _, r in row]
        return self._rows[h, s, a]

    def batches(self, policy: Indices, episodes: int, probe: int | None = None) -> list[Batch]:
        """The outcomes of many episodes, by step. The cost does not depend on their number."""
        full, rest = divmod(episodes, _LARGEST_DRAW)
        draws = [self._counts(policy, n, probe) for n in [_LARGEST_DRAW] * full + [rest]]
        totals = [sum(counts.astype(object) for counts in step) for step in zip(*draws)]
        return [_batch(h, self._steps[h], counts) for h, counts in enumerate(paced(totals))]

    def _counts(self, policy: Indices, episodes: int, probe: int | None) -> list[Indices]:
        visits, by_step = np.zeros(self._states, dtype=np.int64), []
        visits[self._start_states] = self.rng.multinomial(episodes, self._start_shares)
        for h, step in enumerate(paced(self._steps[: None if probe is None else probe + 1])):
            counts = np.zeros(len(step.pair), dtype=np.int64)
            for s in np.flatnonzero(visits).tolist():
                taken = {policy[h, s]: visits[s]}
                if h == probe:
                    uniform = np.full(self._actions, 1 / self._actions)
                    taken = dict(enumerate(self.rng.multinomial(visits[s], uniform)))
                for a, times in taken.items():
                    own = slice(*step.first[s * self._actions + a :][:2])
                    counts[own] = self.rng.multinomial(times, step.float_probability[own])
            visits = np.zeros(self._states, dtype=np.int64)
            np.add.at(visits, step.successor, counts)
            by_step.append(counts)
        return by_step


class Expectations:
    """Stands in for `Sampler.batches` in OLIVE's exact mode, with probabilities for counts."""

    def __init__(self, mdp: MDP) -> None:
        self._mdp, self.start = mdp, start_of(mdp)
        self._latest: tuple[bytes, list[Law], list[Batch]] = b"", [], []

    def batches(self, policy: Indices, episodes: int, probe: int | None = None) -> list[Batch]:
        if self._latest[0] != policy.tobytes():
            laws = pair_laws(self._mdp, policy)
            self._latest = (
                policy.tobytes(),
                laws,
                list(itertools.starmap(self._exact, enumerate(paced(laws)))),
            )
        _, laws, batches = self._latest
        if probe is None:
            return batches
        count = self._mdp.shape[2]
        uniform = {
            p - p % count + a: m / count for p, m in laws[probe].items() for a in range(count)
        }
        return [*batches[:probe], self._exact(probe, uniform)]

    def _exact(self, h: int, law: Law) -> Batch:
        step = dynamics_of(self._mdp)[h]
        seen = np.concatenate([np.arange(*step.first[pair : pair + 2]) for pair in law])
        masses = (
            arrays.objects(law[pair] for pair in step.pair[seen].tolist()) * step.probability[seen]
        )
        return Batch(h, step.pair[seen], step.reward[seen], step.successor[seen], masses)


def _edges(probabilities: Any) -> list[float]:
    return [float(total) for total in itertools.accumulate(probabilities)][:-1]


def _batch(h: int, step: Dynamics, counts: Any) -> Batch:
    seen = np.flatnonzero(counts)
    return Batch(h, step.pair[seen], step.reward[seen], step.successor[seen], counts[seen])
