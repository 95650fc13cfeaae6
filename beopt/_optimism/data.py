"""Transitions (h, s, a, r, s_next), checked and reduced to counts."""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.numbers import bounded, index, whole

Event = tuple[int, Fraction, int]  # the pair s·A + a, the reward and the next state


@dataclass(frozen=True, eq=False)
class Batch:
    """Outcomes of one step, each with a count or a probability."""

    step: int
    pairs: Indices
    rewards: Exact
    successors: Indices
    masses: Exact

    @cached_property
    def shares(self) -> Floats:
        masses = arrays.floats(self.masses)
        return masses / masses.sum()

    @cached_property
    def float_rewards(self) -> Floats:
        return arrays.floats(self.rewards)

    def residuals(self, layer: Exact, values: Exact) -> Exact:
        """f(s, a) − r − V(s′) for each outcome, from a flat layer."""
        return layer[self.pairs] - self.rewards - values[self.successors]

    def mean(self, per_outcome: Exact) -> Fraction:
        return Fraction(per_outcome.dot(self.masses)) / self.masses.sum()


class Slab(NamedTuple):
    """|Σ mass·(f(s, a) − r − V(s′))| ≤ limit, over a batch whose masses may have either sign."""

    batch: Batch
    limit: Fraction


def batch_of(step: int, counts: Counter[Event]) -> Batch:
    pairs, rewards, successors = zip(*counts) if counts else ((), (), ())
    return Batch(
        step,
        np.array(pairs, dtype=np.int64),
        arrays.objects(rewards),
        np.array(successors, dtype=np.int64),
        arrays.objects(counts.values()),
    )


def count_events(data: Any, shape: tuple[int, int, int], name: str) -> list[Counter[Event]]:
    """The count of each event, by step. A sixth entry in a row says how often it occurred."""
    if isinstance(data, str) or not np.iterable(data):
        raise InputError(f"{name}: expected a list of (h, s, a, r, s_next), got {brief(data)}")
    rows = (
        data.tolist() if isinstance(data, np.ndarray) and data.dtype != np.float32 else list(data)
    )
    try:
        distinct = Counter(map(tuple, rows))
    except TypeError:
        for position, row in enumerate(rows):
            _checked_row(row, shape, f"{name}[{position}]")
        raise InputError(f"{name}: every entry must be a plain number") from None
    counts: list[Counter[Event]] = [Counter() for _ in range(shape[0])]
    for row, times in distinct.items():
        try:
            h, event, count = _checked_row(row, shape, name)
        except InputError:
            for position, original in enumerate(rows):
                _checked_row(original, shape, f"{name}[{position}]")
            raise
        if count:
            counts[h][event] += count * times
    return counts


def _checked_row(row: Any, shape: tuple[int, int, int], where: str) -> tuple[int, Event, int]:
    if not isinstance(row, list | tuple | np.ndarray) or len(row) not in (5, 6):
        raise InputError(f"{where}: expected a row (h, s, a, r, s_next), got {brief(row)}")
    horizon, states, actions = shape
    h = index(row[0], horizon, f"{where}: the step")
    s = index(row[1], states, f"{where}: the state")
    a = index(row[2], actions, f"{where}: the action")
    reward = bounded(row[3], f"{where}: the reward")
    successor = index(row[4], states, f"{where}: the next state")
    count = whole(row[5], f"{where}: the count", least=0) if len(row) == 6 else 1
    return h, (s * actions + a, reward, successor), count


def checked_batches(batches: Any, shape: tuple[int, int, int]) -> list[Batch]:
    if isinstance(batches, str) or not np.iterable(batches):
        raise InputError(f"batches: expected a list of lists of transitions, got {brief(batches)}")
    checked = []
    for position, rows in enumerate(batches):
        counts = count_events(rows, shape, f"batches[{position}]")
        steps = [h for h, events in enumerate(counts) if events]
        if not steps:
            raise InputError(f"batches[{position}] is empty")
        if len(steps) > 1:
            raise InputError(
                f"batches[{position}] mixes steps {steps[0]} and {steps[1]}; "
                "a batch holds transitions of one step"
            )
        checked.append(batch_of(steps[0], counts[steps[0]]))
    return checked
