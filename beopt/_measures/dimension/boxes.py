"""Closed forms for tabular classes on point masses.

Each pair whose size can exceed ε gets a *spike*, a witness that is zero at every other pair. So
the dimension is the number of such pairs.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from beopt._exact.arrays import Exact
from beopt._exact.numbers import ZERO
from beopt._model.classes.parametric import Parametric
from beopt._model.mdp import MDP, dynamics_of
from beopt._model.regions.region import Theta
from beopt._runtime.budget import Budget, Stop
from beopt._sequences.sequence import checked_chain
from beopt._sequences.stage import GaveUp, Stage

_MOST_PARTIAL_CELLS = 20_000_000  # of the witnesses, when the bracket cannot close anyway
_LONGEST = 4_000  # the evidence takes the square of the length


class Spike(NamedTuple):
    """The first layer is `base` with `value` at `pair`. The witness is that layer less `base`.

    `second` is `base` itself for a difference. For a residual it is the layer that backs up to it.
    """

    pair: int
    value: Fraction
    base: Theta
    second: Theta | None


class SpikeStage(Stage):
    def __init__(
        self, spikes: Callable[[], list[Spike]], eps: Fraction, shape: tuple[int, int, int]
    ) -> None:
        super().__init__(eps, shape[1] * shape[2])
        self._find, self._actions = spikes, shape[2]
        self._partial_length = min(_LONGEST, _MOST_PARTIAL_CELLS // (shape[1] * shape[2]))

    def prepare(self, floor: int, budget: Budget) -> None:
        self._spikes = self._find()
        count = len(self._spikes)
        reason = f"A witness can exceed ε at only {count} of the pairs, and none can occur twice."
        self.cap(count, "counting", reason=reason)
        if not floor:
            self.advance(floor, budget)

    def advance(self, floor: int, budget: Budget) -> None:
        spikes = self._spikes
        if len(spikes) > _LONGEST:
            spikes = spikes[: self._partial_length]
        pairs = [spike.pair for spike in spikes]
        witnesses: list[Any] = []
        rows = []
        try:
            for pair, value, base, second in spikes:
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


def difference_spikes(functions: Parametric, h: int, eps: Fraction) -> list[Spike]:
    """For a step whose entries vary alone."""
    low, high = map(tuple, functions.exact_range(h))
    return [Spike(p, high[p], low, low) for p in range(len(low)) if high[p] - low[p] > eps]


def _extreme_targets(mdp: MDP, functions: Parametric, h: int) -> Iterator[tuple[Exact, Any]]:
    """T f′ for the least and the greatest layer f′ of the next step, each with that f′."""
    step = dynamics_of(mdp)[h]
    if h + 1 == mdp.shape[0]:
        yield from [(step.mean_reward, None)] * 2
        return
    for layer in functions.exact_range(h + 1):
        if (layer == layer[0]).all():
            yield step.mean_reward + layer[0], tuple(layer)
        else:
            yield step.backup(layer.reshape(mdp.shape[1:]).max(axis=1)), tuple(layer)


def holds_its_targets(mdp: MDP, functions: Parametric, h: int) -> bool:
    """Whether the entries of steps h and h + 1 vary alone, and every backup is in the class."""
    found = [functions.entry_box(step) for step in range(h, min(h + 2, mdp.shape[0]))]
    if len(both := [box for box in found if box is not None]) < len(found):
        return False
    if all(len(box.low) == len(box.high) == 1 for box in both):  # no pass over the pairs
        (bottom, top), *later = ((box.low[0], box.high[0]) for box in both)
        under, over = later[0] if later else (ZERO, ZERO)
        worst, best = dynamics_of(mdp)[h].mean_reward_range
        return bool(bottom <= worst + under and best + over <= top)
    low, high = functions.exact_range(h)
    (least, _), (most, _) = _extreme_targets(mdp, functions, h)
    return bool((low <= least).all() and (most <= high).all())


def residual_spikes(
    mdp: MDP, functions: Parametric, h: int, eps: Fraction, pairs: Sequence[int]
) -> list[Spike]:
    """The spikes among `pairs`, for a step that `holds_its_targets`."""
    low, high = functions.exact_range(h)
    targets = _extreme_targets(mdp, functions, h)
    (least, under), (most, over) = ((tuple(target), layer) for target, layer in targets)
    spikes = []
    for pair in pairs:
        if high[pair] - least[pair] > eps:
            spikes.append(Spike(pair, high[pair], least, under))
        elif most[pair] - low[pair] > eps:
            spikes.append(Spike(pair, low[pair], most, over))
    return spikes
