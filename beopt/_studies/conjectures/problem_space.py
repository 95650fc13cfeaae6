"""All MDPs with a finite class up to a size, with numbers from lists.

A distribution is `denominator` tokens of equal weight, and a digit is the state of a token. A
layer of a function is written out from the list of values, or it is the backup T_h of the next
layer of some function, its `source`. Only those can make a class realizable or complete.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._measures.rank import bellman_rank
from beopt._model.classes.finite import FiniteClass
from beopt._model.mdp import MDP
from beopt._model.problem import Problem
from beopt._studies.conjectures.space import Code, Digits, Field, Size, Space, in_order


@dataclass(frozen=True)
class Requirements:
    realizable: bool
    complete: bool
    rank: int | None


class ProblemSpace(Space):
    _axes = ("steps", "states", "actions", "functions")
    _fields = {  # noqa: RUF012
        "start": Field(("tokens",), "states"),
        "moves": Field(("steps", "states", "actions", "tokens"), "states"),
        "rewards": Field(("steps", "states", "actions")),
        "optimal": Field(("one",), "functions"),  # which function is Q*
        "backed_up": Field(("functions", "steps")),
        "source": Field(("functions", "steps"), "functions"),
        "entries": Field(("functions", "steps", "states", "actions")),
    }

    def __init__(
        self,
        largest: Size,
        values: tuple[Fraction, ...],
        rewards: tuple[Fraction, ...],
        denominator: int,
        requires: Requirements,
        unordered: bool,
    ) -> None:
        self._largest, self._denominator = largest, denominator
        self._values, self._rewards = arrays.objects(values), arrays.objects(rewards)
        self._requires, self._unordered = requires, unordered

    def __repr__(self) -> str:
        requires = self._requires
        return (
            "problems with up to {} steps, {} states, {} actions and {} functions".format(
                *self._largest
            )
            + ", realizable" * requires.realizable
            + ", complete" * requires.complete
            + ("" if requires.rank is None else f", of Bellman rank at most {requires.rank}")
            + ", up to the order of states and functions" * self._unordered
        )

    def _radices(self, size: Size) -> Mapping[str, Digits]:
        horizon, states, actions, count = size
        moves = np.full((horizon, states, actions, self._denominator), states)
        sources = np.full((count, horizon), count if self._requires.complete else 1)
        moves[-1] = sources[:, -1] = 1  # nothing follows the last step
        return {
            "start": np.full(self._denominator, states),
            "moves": moves,
            "rewards": np.full(size[:3], len(self._rewards)),
            "optimal": np.full(1, count if self._requires.realizable else 1),
            "backed_up": np.full((count, horizon), 2 if self._requires.complete else 1),
            "source": sources,
            "entries": np.full((count, *size[:3]), len(self._values)),
        }

    def _laws(self, tokens: Digits, states: int) -> Exact:
        counts = (tokens[..., None] == np.arange(states)).sum(axis=-2)
        return arrays.objects(Fraction(k, self._denominator) for k in range(self._denominator + 1))[
            counts
        ]

    def _sources(self, code: Code) -> Digits:
        """For each function and step, whose next layer it backs up, or −1."""
        sources = np.where(code.fields["backed_up"], code.fields["source"], -1)
        if self._requires.realizable:
            sources[code.fields["optimal"]] = code.fields["optimal"]
        return sources

    def _build(self, code: Code) -> Problem | None:
        horizon, states, _, count = code.size
        moves = self._laws(code.fields["moves"], states)
        rewards, q = self._rewards[code.fields["rewards"]], self._values[code.fields["entries"]]
        sources = self._sources(code)
        for h in reversed(range(horizon if (sources >= 0).any() or self._requires.complete else 0)):
            backups = [
                rewards[h] + moves[h].dot(q[i, h + 1].max(axis=1))
                if h + 1 < horizon
                else rewards[h]
                for i in range(count)
            ]
            for i in np.flatnonzero(sources[:, h] >= 0):
                q[i, h] = backups[sources[i, h]]
            if self._requires.complete and not _layers(backups) <= _layers(q[:, h]):
                return None
        mdp = MDP(moves, rewards, start=self._laws(code.fields["start"], states))
        problem, rank = Problem(mdp, FiniteClass(q)), self._requires.rank
        if rank is not None and rank < count and _rank_of(problem) > rank:
            return None
        return problem

    def _worth_listing(self, size: Size, fields: Mapping[str, Digits]) -> NDArray[np.bool_]:
        """Tokens are in order, and the digits that `_build` does not read are 0."""
        total, count = len(fields["start"]), size[3]
        is_optimal = (fields["optimal"] == np.arange(count)) & self._requires.realizable
        backed_up, written = fields["backed_up"] > 0, fields["entries"].any(axis=(3, 4))
        faults = [
            np.diff(fields["start"]) < 0,
            np.diff(fields["moves"]) < 0,
            is_optimal[..., None] & (backed_up | written),
            backed_up & written,
            ~backed_up & (fields["source"] > 0),
        ]
        listed = ~np.any([fault.reshape(total, -1).any(axis=1) for fault in faults], axis=0)
        if self._unordered:  # never the actions, whose order breaks ties
            weights = (fields["start"][..., None] == np.arange(size[1])).sum(axis=1)
            listed &= in_order(-weights[..., None])
            listed &= in_order(fields["entries"].reshape(total, count, -1))
        return listed

    def _mended(self, code: Code, rng: np.random.Generator) -> Code:
        """Where a class should be complete and is not, give each backup to some function."""
        if not self._requires.complete or self._build(code) is not None:
            return code
        horizon, count = code.size[0], code.size[3]
        optimal: Any = code.fields["optimal"] if self._requires.realizable else []
        others = np.setdiff1d(np.arange(count), optimal)
        backed_up, source = code.fields["backed_up"].copy(), code.fields["source"].copy()
        for h in range(horizon - 1):
            backed_up[others, h], source[others, h] = 1, rng.permutation(others)
        if not self._requires.realizable and not backed_up[:, -1].any():
            backed_up[rng.integers(count), -1] = 1  # at the last step all backups are the reward
        return Code(code.size, {**code.fields, "backed_up": backed_up, "source": source})


def _layers(stack: Exact | list[Exact]) -> set[tuple[Fraction, ...]]:
    return {tuple(layer.flat) for layer in stack}


def _rank_of(problem: Problem) -> int:
    return bellman_rank(problem.mdp, problem.functions, tolerance=0).value
