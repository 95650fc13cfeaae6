"""The cells of a sweep. A cell's result depends on nothing but the cell."""

import hashlib
import itertools
import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from beopt._exact import limits
from beopt._formats.encode import encode_distributions, encode_functions, encode_mdp
from beopt._model.measures import SWEEP_AXES
from beopt._model.problem import Problem
from beopt._render.fields import as_json
from beopt._runtime.budget import Stop
from beopt._studies.sweep.tasks import TASKS, Record
from beopt._version import __version__


@dataclass(frozen=True)
class Cell:
    """`key` covers the model's content, so an edited model is solved anew."""

    key: str
    model: str
    task: str
    parameters: Record
    problem: Problem

    def record(self, result: Record | None, error: str | None, seconds: float = 0) -> Record:
        status = "failed"
        if result is not None:
            status = "open" if isinstance(result["stop"], Stop) else "done"
        return {
            "key": self.key,
            "model": self.model,
            "task": self.task,
            "parameters": as_json(self.parameters),
            "status": status,
            "result": as_json(result),
            "error": error,
            "seconds": round(seconds, 4),
            "version": __version__,
        }


def cells_of(
    name: str, problem: Problem, tasks: list[str], axes: dict[str, list[Any]]
) -> Iterator[Cell]:
    """The cells of one model. `axes` may leave out those that the first version did not have."""
    content = [name, encode_mdp(problem.mdp), encode_functions(problem.functions)]
    if problem.distributions is not None:
        content.append(encode_distributions(problem.distributions))
    digest = hashlib.sha256(json.dumps(content).encode()).hexdigest()
    for task in tasks:
        names = [axis for axis in (*TASKS[task].axes, "time_limit") if axis in axes]
        count = math.prod(len(axes[axis]) for axis in names)
        limits.at_most(count, limits.SWEEP_CELLS, "the number of cells")
        for values in itertools.product(*(axes[axis] for axis in names)):
            parameters = dict(zip(names, values))
            identity = json.dumps([digest, task, as_json(_identifying(parameters))])
            key = hashlib.sha256(identity.encode()).hexdigest()[:24]
            yield Cell(key, name, task, parameters, problem)


def _identifying(parameters: Record) -> Record:
    """A later axis at its default changes nothing, so cells from before it existed still count."""
    defaults = {name: axis.default for name, axis in SWEEP_AXES.items() if axis.since > 1}
    return {
        name: value
        for name, value in parameters.items()
        if name not in defaults or value != defaults[name]
    }


def run_cell(cell: Cell) -> Record:
    started = time.monotonic()
    try:
        result = TASKS[cell.task].run(cell.problem, **cell.parameters)
    except Exception as error:  # one failed cell must not end the sweep
        return cell.record(None, f"{type(error).__name__}: {error}", time.monotonic() - started)
    return cell.record(result, None, time.monotonic() - started)
