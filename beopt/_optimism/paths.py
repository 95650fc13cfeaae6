"""The most optimistic function of a listed class whose links are restricted step by step."""

from typing import Any

import numpy as np

from beopt._errors import EmptyConfidenceSet
from beopt._exact import arrays
from beopt._exact.pacing import checkpoint, paced
from beopt._model.classes.listed import Listed
from beopt._model.dynamics import Law
from beopt._model.mdp import expectation
from beopt._optimism.result import StepResult

Path = tuple[int, ...]


class Paths:
    """A recursion over layers, so that a product class is never expanded."""

    def __init__(self, functions: Listed, start: Law) -> None:
        self.functions = functions
        self.links = [functions.links(h) for h in paced(range(functions.shape[0]))]
        self._start_values = [expectation(start, values) for values in paced(functions.values[0])]
        order = sorted(range(len(self._start_values)), key=lambda i: -self._start_values[i])
        self._by_optimism = np.array(order)
        self._results: dict[Path, StepResult] = {}

    def completions(self, allowed: list[Any]) -> list[Any]:
        """For each step, the allowed links that can be continued to the last step."""
        alive, usable = np.ones(1, dtype=bool), []
        for (here, following), links, layers in zip(
            self.links[::-1], allowed[::-1], self.functions.layers[::-1]
        ):
            usable.append(links & alive[following])
            alive = np.zeros(len(layers), dtype=bool)
            alive[here[usable[-1]]] = True
        return usable[::-1]

    def best(self, allowed: list[Any]) -> StepResult:
        """Ties go to the lowest index, step 0 first."""
        usable = self.completions(allowed)
        alive = np.zeros(len(self._by_optimism), dtype=bool)
        alive[self.links[0][0][usable[0]]] = True
        if not alive.any():
            raise EmptyConfidenceSet("no member of the class satisfies the constraints")
        path = [int(self._by_optimism[alive[self._by_optimism].argmax()])]
        if not self.functions.free_steps:
            return self._result(tuple(path * len(usable)))
        for (here, following), links in zip(self.links[:-1], usable):
            path.append(int(following[(links & (here == path[-1])).argmax()]))
        return self._result(tuple(path))

    def survivors(self, allowed: list[Any]) -> tuple[int, tuple[Any, ...]]:
        """How many functions are left, and which: members, or each step's layers."""
        usable = self.completions(allowed)
        ways = np.ones(len(self._by_optimism), dtype=object)
        layers = []
        for (here, following), links, values in zip(self.links, usable, self.functions.values[1:]):
            checkpoint()
            links = links & (ways > 0)[here]
            layers.append(tuple(np.unique(here[links]).tolist()))
            ways, reached = np.zeros(len(values), dtype=object), ways[here[links]]
            np.add.at(ways, following[links], reached)
        return int(ways[0]), tuple(layers) if self.functions.free_steps else layers[0]

    def _result(self, path: Path) -> StepResult:
        if path not in self._results:
            functions, value = self.functions, self._start_values[path[0]]
            q = np.stack([layers[i] for layers, i in zip(functions.float_layers, path)])
            self._results[path] = StepResult(
                value=float(value),
                upper=float(value),
                proof="exact",
                stop=None,
                q=arrays.frozen(q.reshape(functions.shape)),
                policy=arrays.frozen(np.stack([p[i] for p, i in zip(functions.policies, path)])),
                member=functions.member(path),
                exact_value=value,
            )
        return self._results[path]
