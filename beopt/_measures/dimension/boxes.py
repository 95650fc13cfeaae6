"""Closed forms for tabular classes on point masses.

Each pair whose size can exceed ε gets a witness that is zero at every other pair, so the
dimension is the number of such pairs.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from beopt._exact.numbers import ZERO
from beopt._model.classes.continuous import TabularClass, Theta
from beopt._model.mdp import MDP, dynamics_of
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.sequence import checked_chain
from beopt._sequences.stage import GaveUp, Stage

_LONGEST = 4_000  # the evidence takes the square of the length

# A pair, the value put there, the layer that the witness is measured from, and the second layer.
Spike = tuple[int, Fraction, Theta, Theta | None]


class SpikeStage(Stage):
    def __init__(
        self, spikes: Callable[[], list[Spike]], eps: Fraction, shape: tuple[int, int, int]
    ) -> None:
        super().__init__(eps, shape[1] * shape[2])
        self._find, self._actions = spikes, shape[2]

    def prepare(self, floor: int, budget: Budget) -> None:
        self._spikes = self._find()
        self.cap(len(self._spikes), "counting")
        if not floor:
            self.advance(floor, budget)

    def advance(self, floor: int, budget: Budget) -> None:
        pairs = [spike[0] for spike in self._spikes[:_LONGEST]]
        witnesses: list[Any] = []
        rows = []
        try:
            for pair, value, base, second in self._spikes[:_LONGEST]:
                layer = (*base[:pair], value, *base[pair + 1 :])
                row = [ZERO if layer[p] is base[p] else layer[p] - base[p] for p in pairs]
                rows.append(row)
                witnesses.append((layer, second))
                budget.check()
        finally:
            named = [divmod(pair, self._actions) for pair in pairs[: len(rows)]]
            square = (row[: len(rows)] for row in rows)
            self.offer(checked_chain(witnesses[: len(rows)], named, square, self.eps))
        if len(self.best) < self.upper:
            raise GaveUp(Stop.SIZE_LIMIT)


def difference_spikes(functions: TabularClass, h: int, eps: Fraction) -> list[Spike]:
    low, high = functions._box(h)
    floor = (low,) * functions._width(h)
    return [(pair, high, floor, floor) for pair in range(len(floor))] if high - low > eps else []


def _extreme_targets(mdp: MDP, functions: TabularClass, h: int) -> Iterator[tuple[Theta, Any]]:
    """T f′ for the least and the greatest layer f′ of the next step, each with that f′."""
    rewards = dynamics_of(mdp)[h].mean_reward
    for bound in functions._box(h + 1) if h + 1 < mdp.shape[0] else (None, None):
        if bound is None:
            yield tuple(rewards), None
        else:
            yield tuple(rewards + bound), (bound,) * len(rewards)


def holds_its_targets(mdp: MDP, functions: TabularClass, h: int) -> bool:
    rewards, (low, high) = dynamics_of(mdp)[h].mean_reward, functions._box(h)
    least, most = functions._box(h + 1) if h + 1 < mdp.shape[0] else (0, 0)
    return bool(low <= rewards.min() + least and rewards.max() + most <= high)


def residual_spikes(mdp: MDP, functions: TabularClass, h: int, eps: Fraction) -> list[Spike]:
    """For a step that `holds_its_targets`."""
    low, high = functions._box(h)
    (least, under), (most, over) = _extreme_targets(mdp, functions, h)
    spikes: list[Spike] = []
    for pair in range(len(least)):
        if high - least[pair] > eps:
            spikes.append((pair, high, least, under))
        elif most[pair] - low > eps:
            spikes.append((pair, low, most, over))
    return spikes
