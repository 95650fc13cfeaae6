"""The laws that a set of deterministic policies induces at each step.

A policy is unfolded one step at a time: a law on states and a choice of actions give a law on
pairs, which gives the next law on states. Policies that reach the same law on states are merged.
"""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from beopt._exact.pacing import paced
from beopt._exact.table import number_bytes
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.patterns import nearest_first
from beopt._model.classes.structure import FunctionClass, Pattern, Structure, structure
from beopt._model.dynamics import Law
from beopt._model.mdp import MDP, dynamics_of, start_of
from beopt._model.mdp import reachable_states as reachable_states
from beopt._runtime.budget import Budget

_MOST_BYTES = 2**28  # of the laws of all steps; a step may take half of what is left

Path = tuple[Any, ...]  # what was played at each step so far


@dataclass(frozen=True)
class Laws:
    """Laws of one step, each with its name in results. `complete` says that none is left out."""

    laws: list[Law]
    names: list[Any]
    complete: bool

    def distinct(self) -> "Laws":
        """The first of each set of equal laws."""
        first: dict[tuple[Any, ...], int] = {}
        for position, law in enumerate(paced(self.laws)):
            terms = tuple((point, m.numerator, m.denominator) for point, m in law.items())
            first.setdefault(terms, position)
        kept = first.values()
        return Laws([self.laws[i] for i in kept], [self.names[i] for i in kept], self.complete)


class LawSource(ABC):
    """A family of distributions, whose laws are found on demand."""

    @abstractmethod
    def at(self, h: int, kind: str, budget: Budget) -> Laws:
        """The distinct laws of step h: on pairs for the Q-type, and on states for the V-type."""


class _Unfolding(LawSource):
    """Beyond `most` laws, or the memory allowed, a step is incomplete."""

    _merges = True

    def __init__(self, mdp: MDP, most: int, starts: Sequence[Path] = ((),)) -> None:
        self._mdp, self._most, self._room = mdp, most, _MOST_BYTES
        self._states = [Laws([start_of(mdp)] * len(starts), list(starts), True)]
        self._pairs: list[Laws] = []

    @abstractmethod
    def _patterns(self, h: int, states: list[int], budget: Budget) -> Iterator[Pattern]:
        """Each choice of actions on `states`, with what a path records for it."""

    def at(self, h: int, kind: str, budget: Budget) -> Laws:
        while len(self._pairs) < h + (kind == "q") or len(self._states) <= h:
            if len(self._pairs) < len(self._states):
                self._pairs.append(self._act(len(self._pairs), budget))
            else:
                self._states.append(self._advance(len(self._pairs) - 1, budget))
        return (self._pairs if kind == "q" else self._states)[h].distinct()

    def _advance(self, h: int, budget: Budget) -> Laws:
        pairs, room = self._pairs[h], self._room // 2
        laws: list[Law] = []
        known: dict[int, Law] = {}
        for law in pairs.laws:
            budget.check()
            if id(law) not in known:
                if laws and room < 0 and self._merges:
                    break
                known[id(law)] = dynamics_of(self._mdp)[h].advance(law)
                room -= sum(map(number_bytes, known[id(law)].values())) + 60 * len(law)
            laws.append(known[id(law)])
        self._room -= self._room // 2 - room
        complete = pairs.complete and len(laws) == len(pairs.laws)
        following = Laws(laws, pairs.names[: len(laws)], complete)
        return following.distinct() if self._merges else following

    def _act(self, h: int, budget: Budget) -> Laws:
        states = self._states[h]
        most = min(self._most, max(1, self._room // (120 * self._mdp.shape[1])))
        turns: deque[Iterator[tuple[Law, Path]]] = deque()
        shared: dict[tuple[int, ...], Iterator[Pattern]] = {}  # each support is searched once
        for law, path in zip(states.laws, states.names):
            patterns = shared.get(tuple(law)) or self._patterns(h, list(law), budget)
            shared[tuple(law)], own = itertools.tee(patterns)
            turns.append(self._branches(law, path, own))
        laws: list[Law] = []
        paths: list[Path] = []
        while turns:  # in turn, so that a truncated family is still varied
            budget.check()
            branches = turns.popleft()
            for law, path in branches:
                if len(laws) == most:
                    return Laws(laws, paths, False)
                laws.append(law)
                paths.append(path)
                turns.append(branches)
                break
        return Laws(laws, paths, states.complete)

    def _branches(
        self, law: Law, path: Path, patterns: Iterator[Pattern]
    ) -> Iterator[tuple[Law, Path]]:
        count = self._mdp.shape[2]
        for pattern, played in patterns:
            yield {s * count + a: law[s] for s, a in zip(law, pattern)}, (*path, played)


class PolicyLaws(_Unfolding):
    """Of all deterministic policies. A name has S actions a step, with 0 in unvisited states."""

    def _patterns(self, h: int, states: list[int], budget: Budget) -> Iterator[Pattern]:
        _, count, actions = self._mdp.shape
        for pattern in nearest_first([0] * len(states), [range(1, actions)] * len(states)):
            chosen = dict(zip(states, pattern))
            yield pattern, tuple(chosen.get(s, 0) for s in range(count))


class GreedyLaws(_Unfolding):
    """Of the greedy policies of a class. A name is the layers played, or a whole function's index.

    A whole function cannot change its layers, so those are never merged, and never left out.
    """

    def __init__(self, mdp: MDP, functions: FunctionClass | Structure, most: int) -> None:
        self._functions = inner = structure(functions)
        self._whole = inner if isinstance(inner, Listed) and not inner.free_steps else None
        self._merges = self._whole is None
        super().__init__(
            mdp, most, [(i,) for i in range(self._whole.size)] if self._whole else [()]
        )

    def at(self, h: int, kind: str, budget: Budget) -> Laws:
        found = super().at(h, kind, budget)
        return replace(found, names=[i for (i,) in found.names]) if self._whole else found

    def _patterns(self, h: int, states: list[int], budget: Budget) -> Iterator[Pattern]:
        inner = self._functions
        patterns = inner.greedy_patterns(h, states, budget)
        if not isinstance(inner, Parametric):
            return patterns
        return ((actions, inner.regions[h].stated(theta)) for actions, theta in patterns)

    def _act(self, h: int, budget: Budget) -> Laws:
        if self._whole is None:
            return super()._act(h, budget)
        # Members that have played alike so far share one law, which is then advanced once.
        states, count, laws = self._states[h], self._mdp.shape[2], []
        known: dict[tuple[int, ...], Law] = {}
        for law, (member,) in zip(paced(states.laws), states.names):
            actions = self._whole.policies[h][member].tolist()
            pairs = [s * count + actions[s] for s in law]
            laws.append(known.setdefault((id(law), *pairs), dict(zip(pairs, law.values()))))
        return Laws(laws, states.names, states.complete)
