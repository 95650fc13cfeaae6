"""GOLF's confidence set for a listed class, decided exactly.

The loss L_h(g, f′) of every layer g against every next layer f′ is a running sum, so an episode
costs the same however many came before. Floats decide what they can, and integers decide the rest.
"""

import math
from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact, Floats
from beopt._exact.pacing import checkpoint, chunks, paced
from beopt._model.classes.listed import Listed
from beopt._model.dynamics import Law
from beopt._optimism.data import Event, batch_of
from beopt._optimism.paths import Paths
from beopt._optimism.result import StepResult
from beopt._runtime.budget import Budget


class _StepLosses:
    """Rows are the class's layers and then the auxiliary ones. Columns are the next layers."""

    def __init__(self, functions: Listed, auxiliary: Listed | None, h: int) -> None:
        checkpoint()
        stacks = [functions.layers[h], *([auxiliary.layers[h]] if auxiliary is not None else [])]
        self.layers = np.concatenate(stacks).reshape(sum(map(len, stacks)), -1)
        self.rivals = slice(len(stacks[0]) if auxiliary else 0, None)
        self.values = functions.values[h + 1]
        limits.at_most(
            len(self.layers) * len(self.values), limits.ENTRIES, "GOLF's table of losses"
        )
        self.by_pair = np.ascontiguousarray(arrays.floats(self.layers).T[..., None])
        self.by_state = np.ascontiguousarray(functions.float_values[h + 1].T)
        self.size = float(np.abs(self.by_pair).max() + np.abs(self.by_state).max())
        self.losses = np.zeros((len(self.layers), len(self.values)))
        self.squares = 0.0  # bounds every loss, and how far any can move
        self.log: list[tuple[int, Fraction, int, int]] = []
        self._exact: Any = None
        self._denominator, self._synced = 1, 0

    def add(self, pair: int, reward: Fraction, successor: int, count: int) -> None:
        approximate = reward.numerator / reward.denominator
        errors = self.by_pair[pair] - (self.by_state[successor] + approximate)
        self.losses += errors * errors if count == 1 else errors * errors * count
        self.squares += count * (self.size + abs(approximate)) ** 2
        self.log.append((pair, reward, successor, count))

    def allowed(self, links: Any, beta: Fraction, rough_beta: float) -> tuple[Any, float]:
        """Which links are within β, and the least distance of any excess loss from β."""
        slack = rough_beta - (self.losses - self.losses[self.rivals].min(axis=0))[links]
        rounding = 4e-16 * ((len(self.log) + 16) * self.squares + rough_beta) + 1e-300
        clearance = float(np.abs(slack).min()) - rounding
        if clearance > 0:
            return slack > 0, clearance
        exact = self._exact_losses()
        excess = (exact - exact[self.rivals].min(axis=0))[links]
        most = math.floor(beta * self._denominator**2)
        return (excess <= min(most, int(excess.max()))).astype(bool), 0.0

    def _exact_losses(self) -> Any:
        """Numerators over the square of one denominator, in 64 bits for as long as they fit."""
        if self._exact is None:
            both = np.concatenate([self.layers.ravel(), self.values.ravel()])
            self._denominator = arrays.common_denominator(both) or 1
            self._scaled = [
                arrays.numerators(x, self._denominator) for x in (self.layers, self.values)
            ]
            self._exact = np.zeros(self.losses.shape, dtype=np.int64)
        for (pair, reward, successor), count in paced(self.counts(self._synced).items()):
            factor = reward.denominator // math.gcd(reward.denominator, self._denominator)
            self._denominator *= factor
            if max(self.squares, count) > 2**60 // self._denominator**2:
                self._exact = self._exact.astype(object, copy=False)
            if factor > 1:
                self._scaled = [x * factor for x in self._scaled]
                self._exact *= factor**2
            layers, values = self._scaled
            targets = values[:, successor] + int(reward * self._denominator)
            own, targets = (x.astype(self._exact.dtype) for x in (layers[:, pair], targets))
            for rows in chunks(*self._exact.shape):
                errors = own[rows, None] - targets
                self._exact[rows] += errors * errors * count
        self._synced = len(self.log)
        return self._exact

    def counts(self, since: int = 0) -> Counter[Event]:
        counts: Counter[Event] = Counter()
        for pair, reward, successor, count in self.log[since:]:
            counts[pair, reward, successor] += count
        return counts


class ListedConfidence:
    def __init__(
        self, functions: Listed, beta: Fraction, start: Law, auxiliary: Listed | None
    ) -> None:
        self._functions, self._beta, self._rough_beta = functions, beta, float(beta)
        self._paths = Paths(functions, start)
        self._steps = [_StepLosses(functions, auxiliary, h) for h in range(functions.shape[0])]
        self._allowed: list[Any] = [None] * len(self._steps)
        # No link changes sides before the step's `squares` has grown to this.
        self._settled_until = [-1.0] * len(self._steps)
        self._best: StepResult | None = None
        self._tracked: tuple[Exact, list[int] | None] | None = None

    def add(self, h: int, pair: int, reward: Fraction, successor: int, count: int = 1) -> None:
        self._steps[h].add(pair, reward, successor, count)

    def _refresh(self) -> None:
        for h, step in enumerate(self._steps):
            if step.squares >= self._settled_until[h]:
                checkpoint()
                allowed, clearance = step.allowed(
                    self._paths.links[h], self._beta, self._rough_beta
                )
                self._settled_until[h] = step.squares + 0.99 * clearance - 1e-12 * step.squares
                if self._allowed[h] is None or (allowed != self._allowed[h]).any():
                    self._allowed[h], self._best = allowed, None

    def optimum(self, budget: Budget) -> StepResult:
        self._refresh()
        self._best = self._best or self._paths.best(self._allowed)
        return self._best

    def contains(self, q: Exact) -> bool:
        """Quick when it is asked about the same array again and again."""
        if self._tracked is None or self._tracked[0] is not q:
            self._tracked = q, self._links_of(self._functions.find(q))
        self._refresh()
        links = self._tracked[1]
        return links is not None and all(row[i] for row, i in zip(self._allowed, links))

    def _links_of(self, member: Any) -> list[int] | None:
        if member is None or not self._functions.free_steps:
            return None if member is None else [member] * len(self._steps)
        following = [*member[1:], 0]
        return [i * len(step.values) + j for i, j, step in zip(member, following, self._steps)]

    def excess(self, q: Exact) -> tuple[Floats, list[int]]:
        """Each step's excess loss, and the steps at which it is above β."""
        following = [*q[1:].max(axis=2), arrays.zeros(q.shape[1])]
        excess = []
        for h, step in enumerate(self._steps):
            batch = batch_of(h, step.counts())
            own, *rivals = (
                (batch.residuals(layer, following[h]) ** 2).dot(batch.masses)
                for layer in [q[h].ravel(), *step.layers[step.rivals]]
            )
            excess.append(own - min(rivals))
        return arrays.floats(excess), [h for h, loss in enumerate(excess) if loss > self._beta]
