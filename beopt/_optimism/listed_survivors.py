"""OLIVE's survivors in a listed class, decided exactly."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import EmptyConfidenceSet
from beopt._exact import arrays
from beopt._exact.arrays import Exact, Floats, Indices
from beopt._exact.pacing import paced
from beopt._model.classes.listed import Listed
from beopt._model.dynamics import Law
from beopt._optimism.data import Batch
from beopt._optimism.paths import Paths
from beopt._optimism.result import StepResult
from beopt._runtime.budget import Budget


class ListedSurvivors:
    def __init__(self, functions: Listed, start: Law, kind: str = "q") -> None:
        self._functions, self._kind = functions, kind
        self._paths = Paths(functions, start)
        self._allowed = [np.ones(len(here), dtype=bool) for here, _ in self._paths.links]

    def eliminate(self, batch: Batch, zeta_squared: Fraction) -> None:
        """Keep the links whose mean error on the batch is at most ζ in size.

        For the V-type the batch has uniform actions, and a sample counts A·[a = π_g(s)] times.
        """
        functions, h = self._functions, batch.step
        _, states, actions = functions.shape
        here, following = self._paths.links[h]
        layers, values = functions.float_layers[h], functions.float_values[h + 1]
        counted = np.ones((len(layers), len(batch.pairs)), dtype=np.int64)
        if self._kind == "v":
            greedy = functions.policies[h][:, batch.pairs // actions]
            counted = actions * (greedy == batch.pairs % actions)
        weights = counted * batch.shares
        own = (weights * (layers[:, batch.pairs] - batch.float_rewards)).sum(axis=1)
        pull = np.zeros((states, len(layers)))
        np.add.at(pull, batch.successors, weights.T)
        if not functions.free_steps:
            errors = own - (pull.T * values[following]).sum(axis=1)
        else:
            errors = (own[:, None] - pull.T @ values.T).ravel()
        size = sum(np.abs(x).max() for x in (layers, values, batch.float_rewards))
        rounding = 1e-15 * (len(batch.pairs) + states + 8) * actions * size + 1e-150
        slack = math.sqrt(zeta_squared) - np.abs(errors)
        kept = slack > 0
        for link in paced(np.flatnonzero(self._allowed[h] & (np.abs(slack) <= rounding))):
            layer, next_values = (
                functions.layers[h][here[link]],
                functions.values[h + 1][following[link]],
            )
            residuals = batch.residuals(layer.ravel(), next_values) * counted[here[link]].astype(
                object
            )
            kept[link] = batch.mean(residuals) ** 2 <= zeta_squared
        self._allowed[h] &= kept

    def optimum(self, budget: Budget) -> StepResult:
        return self._paths.best(self._allowed)

    def errors(self, step: StepResult, batches: list[Batch]) -> list[Fraction]:
        return mean_errors(self._functions.function(step.member), batches)

    def remaining(self) -> tuple[int, tuple[Any, ...]]:
        return self._paths.survivors(self._allowed)

    def with_actions(self, actions: Indices, strict: bool, budget: Budget) -> Floats | None:
        functions, allowed = self._functions, []
        for h, (here, _) in enumerate(self._paths.links):
            chosen = functions.layers[h][:, np.arange(functions.shape[1]), actions[h]]
            plays = functions.policies[h] == actions[h] if strict else chosen == functions.values[h]
            allowed.append(self._allowed[h] & plays.all(axis=1)[here])
        try:
            return self._paths.best(allowed).q
        except EmptyConfidenceSet:
            return None


def mean_errors(q: Exact, batches: list[Batch]) -> list[Fraction]:
    values = [*q[1:].max(axis=2), arrays.zeros(q.shape[1])]
    return [
        batch.mean(batch.residuals(q[batch.step].ravel(), values[batch.step]))
        for batch in paced(batches)
    ]
