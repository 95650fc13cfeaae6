"""The greatest probability with which a greedy policy is in a given state at a given step.

Where each state chooses its action alone, that is one backward induction. Otherwise the induction
gives an upper bound, and a search over the steps' greedy patterns closes the gap. Probabilities are
integers over one denominator, so that no sum needs a gcd.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact, Indices
from beopt._exact.pacing import paced
from beopt._measures.tabular_rank import playable_pairs
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import Structure
from beopt._model.dynamics import Dynamics
from beopt._model.mdp import MDP, dense_law, dynamics_of, reachable_states, start_of
from beopt._runtime.budget import Budget

Plan = tuple[dict[int, int], ...]  # for each step so far, the action in each state that is visited

_BLOCK_TERMS = 200_000  # of one product, which cannot be interrupted
_MOST_BITS = 2**30  # of the probabilities of one step
_MOST_PATTERN_ENTRIES = 5_000_000
_MOST_REMEMBERED = 1_000_000  # entries of the laws that one search has met


class TooLarge(Exception):
    """The greedy patterns, or the probabilities over one denominator, would not fit in memory."""


class _Moves(NamedTuple):
    """A step's probabilities times `denominator`, and which pairs can be played, (S, A)."""

    dynamics: Dynamics
    weights: Exact
    denominator: int
    playable: Any

    def chances(self, following: Any) -> Any:
        """From a value (or columns of values) for each next state, its mean at each pair."""
        step, weights = self.dynamics, self.weights.astype(following.dtype)
        terms = (weights * following[step.successor].T).T
        means = np.add.reduceat(terms, step.first[:-1])
        means[~self.playable.ravel()] = 0
        return means.reshape(*self.playable.shape, *following.shape[1:])

    def advance(self, law: Exact, actions: Indices) -> Exact:
        """The next law on states."""
        step, count = self.dynamics, self.playable.shape[1]
        states, played = np.divmod(step.pair, count)
        taken = (played == actions[states]) & law.astype(bool)[states]
        following = np.zeros(len(law), dtype=object)
        np.add.at(following, step.successor[taken], self.weights[taken] * law[states[taken]])
        return following


def _in_integers(step: Dynamics) -> tuple[Exact, int]:
    """Rows of floats each bring a denominator of their own, so the common one can be very long."""
    denominator = arrays.common_denominator(step.probability, _MOST_BITS // len(step.probability))
    if denominator is None:
        raise TooLarge
    return arrays.numerators(step.probability, denominator), denominator


class Reaching:
    """For the greedy policies of a class whose steps are free, or with None for all policies."""

    def __init__(self, mdp: MDP, functions: Structure | None, budget: Budget) -> None:
        self._functions, self._reachable = functions, reachable_states(mdp)
        self._start, denominator = arrays.as_integers(dense_law(start_of(mdp), mdp.shape[1]))
        self._denominators, self._moves = [denominator], list[_Moves]()
        in_integers = cache(_in_integers)
        for h, step in enumerate(paced(dynamics_of(mdp))):
            playable = np.full(mdp.shape[1:], functions is None)
            if functions is not None:
                for s in self._reachable[h]:
                    playable.flat[playable_pairs(functions, h, s, budget)] = True
            self._moves.append(_Moves(step, *in_integers(step), playable))
            self._denominators.append(self._denominators[-1] * self._moves[-1].denominator)
        self._patterns: dict[int, Indices] = {}

    def actions(self, h: int, state: int) -> list[int]:
        """The actions that some policy plays there."""
        return np.flatnonzero(self._moves[h].playable[state]).tolist()

    def _alone(self, h: int) -> bool:
        """Whether each state chooses its action regardless of the others."""
        inner = self._functions
        return inner is None or (isinstance(inner, Parametric) and inner.entry_box(h) is not None)

    def ceilings(self, budget: Budget) -> Iterator[tuple[int, int, Fraction]]:
        """Each step and state, with the greatest probability if states chose alone."""
        states, horizon = len(self._start), len(self._moves)
        block = max(1, _BLOCK_TERMS // max(len(moves.weights) for moves in self._moves))
        kind = np.int64 if self._denominators[-2] < 2**62 else object
        repeats, anything = self._repeats(), np.ones_like(self._moves[0].playable)
        unrestricted = self._moves[0]._replace(playable=anything)
        for first in range(0, states, block):
            targets = np.arange(first, min(states, first + block))
            arrived = (np.arange(states)[:, None] == targets).astype(np.int64).astype(kind)
            values = arrived
            for h in range(horizon):
                if 0 < h <= repeats:  # the steps so far are alike, so one more backup is enough
                    steps = [unrestricted]
                else:
                    values, steps = arrived, self._moves[:h]
                for moves in reversed(steps):
                    budget.check()
                    values = moves.chances(values).max(axis=1)
                for target, total in zip(targets.tolist(), self._start.dot(values).tolist()):
                    if total:
                        yield h, target, Fraction(total, self._denominators[h])

    def _repeats(self) -> int:
        """The number of first steps that have the same dynamics, with every action playable."""
        for h, moves in enumerate(self._moves):
            alike = moves.dynamics is self._moves[0].dynamics
            if not alike or not moves.playable[self._reachable[h]].all():
                return h
        return len(self._moves)

    def plans(self, h: int, target: int, budget: Budget) -> Iterator[tuple[Fraction, Plan]]:
        """Ever better ways to be in `target` at step h. The last is the best.

        Each probability comes from playing the plan forward, and not from the induction.
        """
        chances, values = [], np.zeros(len(self._start), dtype=object)
        values[target] = 1
        for moves in reversed(self._moves[:h]):
            budget.check()
            chances.append(moves.chances(values))
            values = chances[-1].max(axis=1)
        chances.reverse()
        best = 0
        seen: set[Any] = set()
        stack: list[Iterator[tuple[int, Exact, Plan]]] = [iter([(1, self._start, ())])]
        while stack:
            budget.check()
            bound, law, plan = next(stack[-1], (0, self._start, ()))
            if bound <= best:  # the branches come best first
                stack.pop()
            elif len(plan) == h:
                if law[target] > best:
                    best = law[target]
                    yield Fraction(best, self._denominators[h]), plan
            elif (key := (len(plan), *law)) not in seen:
                if len(seen) * len(law) < _MOST_REMEMBERED:
                    seen.add(key)
                stack.append(self._branches(law, plan, chances[len(plan)], budget))

    def _branches(
        self, law: Exact, plan: Plan, chances: Exact, budget: Budget
    ) -> Iterator[tuple[int, Exact, Plan]]:
        """For each way to play the next step: a bound on the target's mass, a law and a plan."""
        h, visited = len(plan), np.flatnonzero(law)
        if self._alone(h):
            options = np.where(self._moves[h].playable, chances, -1).argmax(axis=1)[None]
        else:
            options = self._greedy_patterns(h, budget)
            options = options[np.unique(options[:, visited], axis=0, return_index=True)[1]]
        bounds = [
            chances[visited, actions[visited]].dot(law[visited]) for actions in paced(options)
        ]
        for i in sorted(range(len(options)), key=bounds.__getitem__, reverse=True):
            played = dict(zip(visited.tolist(), options[i, visited].tolist()))
            yield bounds[i], self._moves[h].advance(law, options[i]), (*plan, played)

    def _greedy_patterns(self, h: int, budget: Budget) -> Indices:
        """Every pattern of step h, with action 0 in the states that no policy reaches."""
        assert self._functions is not None
        if h not in self._patterns:
            states, found = self._reachable[h], []
            for pattern, _ in self._functions.greedy_patterns(h, states, budget):
                found.append(pattern)
                if len(found) * len(self._start) * len(self._moves) > _MOST_PATTERN_ENTRIES:
                    raise TooLarge
            self._patterns[h] = np.zeros((len(found), len(self._start)), dtype=np.int64)
            self._patterns[h][:, states] = found
        return self._patterns[h]
