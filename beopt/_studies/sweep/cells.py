"""The cells of a sweep. A cell's result depends on nothing but the cell."""

import hashlib
import itertools
import json
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import beopt
from beopt._exact import limits
from beopt._model.classes.finite import ListedClass
from beopt._model.problem import Problem
from beopt._render.fields import as_json

Record = dict[str, Any]


def _pick(result: Any, names: str) -> Record:
    return {name: getattr(result, name) for name in names.split()}


def _dim(p: Problem, **options: Any) -> Record:
    return _pick(
        beopt.be_dimension(p.mdp, p.functions, threads=1, **options), "lower upper proof stop"
    )


def _eluder(p: Problem, **options: Any) -> Record:
    return _pick(
        beopt.eluder_dimension(p.functions, threads=1, **options), "lower upper proof stop"
    )


def _rank(p: Problem, **options: Any) -> Record:
    return _pick(
        beopt.bellman_rank(p.mdp, p.functions, **options),
        "lower upper zeta exact_rank tolerance_decided stop",
    )


def _run_proof(p: Problem) -> Record:
    return {"proof": "exact" if isinstance(p.functions, ListedClass) else "numerical"}


def _golf(p: Problem, **options: Any) -> Record:
    run = beopt.golf(p.mdp, p.functions, **options)
    totals = {
        "regret": float(run.exact_regret),
        "played": run.episodes,
        "width": run.beta,
    } | _run_proof(p)
    return totals | {"optimal_in_set": int(run.optimal_in_set.sum())} | _pick(run, "worst_gap stop")


def _olive(p: Problem, **options: Any) -> Record:
    run = beopt.olive(p.mdp, p.functions, **options)
    return (
        {"phases": len(run.phases), "played": run.episodes}
        | _run_proof(p)
        | _pick(run, "dimension suboptimality stop")
    )


def _verify(p: Problem, **options: Any) -> Record:
    checks = beopt.verify_bounds(p.mdp, p.functions, rates=False, threads=1, **options)
    return {check.name: check.verdict for check in checks} | {
        "numerical": [check.name for check in checks if check.proof == "numerical"],
        "tolerance_decided": [check.name for check in checks if check.tolerance_decided],
        "stop": checks.stop,
    }


# What each task runs, and the axes that it depends on.
TASKS: dict[str, tuple[Callable[..., Record], tuple[str, ...]]] = {
    "dim": (_dim, ("eps", "family", "kind")),
    "eluder": (_eluder, ("eps",)),
    "rank": (_rank, ("kind",)),
    "golf": (_golf, ("episodes", "beta", "kind", "seed")),
    "olive": (_olive, ("eps", "exact", "kind", "seed")),
    "verify": (_verify, ("eps", "episodes", "beta", "kind", "seed")),
}


@dataclass(frozen=True)
class Cell:
    """`key` covers the model's content, so an edited model is solved anew."""

    key: str
    model: str
    task: str
    parameters: Record
    problem: Problem

    def record(self, result: Record | None, error: str | None, seconds: float = 0) -> Record:
        status = (
            "failed"
            if result is None
            else "open"
            if isinstance(result["stop"], beopt.Stop)
            else "done"
        )
        return {
            **_pick(self, "key model task"),
            "parameters": as_json(self.parameters),
            "status": status,
            "result": as_json(result),
            "error": error,
            "seconds": round(seconds, 4),
            "version": beopt.__version__,
        }


def cells_of(
    name: str, problem: Problem, tasks: list[str], axes: dict[str, list[Any]]
) -> Iterator[Cell]:
    from beopt._formats.encode import encode_functions, encode_mdp

    content = json.dumps([name, encode_mdp(problem.mdp), encode_functions(problem.functions)])
    digest = hashlib.sha256(content.encode()).hexdigest()
    for task in tasks:
        names = (*TASKS[task][1], "time_limit")
        limits.at_most(
            math.prod(len(axes[axis]) for axis in names), limits.SWEEP_CELLS, "the number of cells"
        )
        for values in itertools.product(*(axes[axis] for axis in names)):
            parameters = dict(zip(names, values))
            identity = json.dumps([digest, task, as_json(parameters)])
            yield Cell(
                hashlib.sha256(identity.encode()).hexdigest()[:24], name, task, parameters, problem
            )


def run_cell(cell: Cell) -> Record:
    started = time.monotonic()
    try:
        result = TASKS[cell.task][0](cell.problem, **cell.parameters)
    except Exception as error:  # one failed cell must not end the sweep
        return cell.record(None, f"{type(error).__name__}: {error}", time.monotonic() - started)
    return cell.record(result, None, time.monotonic() - started)
