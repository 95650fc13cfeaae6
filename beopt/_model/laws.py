"""The greedy family: the laws that the greedy policies of a class induce at each step."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from beopt._exact.pacing import paced
from beopt._exact.table import number_bytes
from beopt._model.classes.finite import FiniteClass
from beopt._model.dynamics import Law
from beopt._model.legacy_patterns import greedy_patterns
from beopt._model.mdp import MDP, dynamics_of, start_of
from beopt._model.problem import FunctionClass
from beopt._runtime.budget import Budget

_MOST_BYTES = 2**28  # of the laws of all steps; a step may take half of what is left

Path = tuple[Any, ...]  # the layers of steps 0..h whose greedy policy induces a law


@dataclass(frozen=True)
class Laws:
    laws: list[Law]
    paths: list[Path]
    complete: bool


class GreedyLaws:
    """Distinct laws by step, found on demand. Beyond `most` of them a step is incomplete."""

    def __init__(self, mdp: MDP, functions: FunctionClass, most: int) -> None:
        self._mdp, self._functions = mdp, functions
        # A member of a finite class cannot change its layers, so equal prefixes do not merge.
        self._whole_members = isinstance(functions, FiniteClass)
        if isinstance(functions, FiniteClass):
            most = functions.size
        self._most, self._room = most, _MOST_BYTES
        starts = [(i,) for i in range(most)] if self._whole_members else [()]
        self._states = [Laws([start_of(mdp)] * len(starts), list(starts), True)]
        self._pairs: list[Laws] = []

    def at(self, h: int, kind: str, budget: Budget) -> Laws:
        """Laws on pairs for the Q-type, and on states for the V-type."""
        while len(self._pairs) < h + (kind == "q") or len(self._states) <= h:
            if len(self._pairs) < len(self._states):
                self._pairs.append(self._act(len(self._pairs), budget))
            else:
                self._states.append(self._advance(len(self._pairs) - 1, budget))
        return _distinct((self._pairs if kind == "q" else self._states)[h])

    def _advance(self, h: int, budget: Budget) -> Laws:
        pairs, room = self._pairs[h], self._room // 2
        laws: list[Law] = []
        known: dict[int, Law] = {}
        for law in pairs.laws:
            budget.check()
            if id(law) not in known:
                if laws and room < 0 and not self._whole_members:
                    break
                known[id(law)] = dynamics_of(self._mdp)[h].advance(law)
                room -= sum(map(number_bytes, known[id(law)].values())) + 60 * len(law)
            laws.append(known[id(law)])
        self._room -= self._room // 2 - room
        complete = pairs.complete and len(laws) == len(pairs.laws)
        following = Laws(laws, pairs.paths[: len(laws)], complete)
        return following if self._whole_members else _distinct(following)

    def _act(self, h: int, budget: Budget) -> Laws:
        states = self._states[h]
        if isinstance(self._functions, FiniteClass):
            return self._act_as_members(self._functions._policies[h], states)
        most = min(self._most, max(1, self._room // (120 * self._mdp.shape[1])))
        turns = deque(self._branches(h, *known, budget) for known in zip(states.laws, states.paths))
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

    def _act_as_members(self, policies: Any, states: Laws) -> Laws:
        """Members that have played alike so far share one law, which is then advanced once."""
        count, laws = self._mdp.shape[2], []
        known: dict[tuple[int, ...], Law] = {}
        for law, (member,) in zip(paced(states.laws), states.paths):
            actions = policies[member].tolist()
            pairs = [s * count + actions[s] for s in law]
            laws.append(known.setdefault((id(law), *pairs), dict(zip(pairs, law.values()))))
        return Laws(laws, states.paths, states.complete)

    def _branches(self, h: int, law: Law, path: Path, budget: Budget) -> Iterator[tuple[Law, Path]]:
        functions, count = self._functions, self._mdp.shape[2]
        for pattern, layer in greedy_patterns(functions, h, list(law), budget):
            yield {s * count + a: law[s] for s, a in zip(law, pattern)}, (*path, layer)


def _distinct(found: Laws) -> Laws:
    first: dict[tuple[Any, ...], int] = {}
    for position, law in enumerate(paced(found.laws)):
        first.setdefault(tuple((p, m.numerator, m.denominator) for p, m in law.items()), position)
    kept = first.values()
    return Laws([found.laws[i] for i in kept], [found.paths[i] for i in kept], found.complete)


def reachable_states(mdp: MDP) -> list[list[int]]:
    """The states that some policy can occupy, at each step 0..H."""
    reached, actions = [list(start_of(mdp))], mdp.shape[2]
    for step in dynamics_of(mdp):
        rows = (row for s in reached[-1] for row in step.rows[s * actions : (s + 1) * actions])
        reached.append(sorted({outcome[0] for row in rows for outcome in row}))
    return reached
