"""What a sweep can run: every measure, the two learners and the checks."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import beopt
from beopt._measures.compute import compute
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.measures import MEASURES, Measure
from beopt._model.problem import Problem

Record = dict[str, Any]


class Task(NamedTuple):
    """`run(problem, **parameters)` gives a cell's result, which depends only on these `axes`."""

    run: Callable[..., Record]
    axes: tuple[str, ...]


def _fields(result: Any, *names: str) -> Record:
    return {name: getattr(result, name) for name in names}


def _measure(measure: Measure, problem: Problem, **options: Any) -> Record:
    result = compute(measure, problem, threads=1, **options)
    return _fields(result, "lower", "upper", *measure.fields, "stop")


def _proof_of_steps(problem: Problem) -> str:
    return "exact" if isinstance(structure(problem.functions), Listed) else "numerical"


def _golf(problem: Problem, **options: Any) -> Record:
    run = beopt.golf(problem.mdp, problem.functions, **options)
    return {
        "regret": float(run.exact_regret),
        "played": run.episodes,
        "width": run.beta,
        "proof": _proof_of_steps(problem),
        "optimal_in_set": int(run.optimal_in_set.sum()),
        **_fields(run, "least_beta", "worst_gap", "infima_agree", "stop"),
    }


def _olive(problem: Problem, **options: Any) -> Record:
    run = beopt.olive(problem.mdp, problem.functions, **options)
    return {
        "phases": len(run.phases),
        "played": run.episodes,
        "proof": _proof_of_steps(problem),
        **_fields(run, "dimension", "suboptimality", "stop"),
    }


def _verify(problem: Problem, **options: Any) -> Record:
    checks = beopt.verify_bounds(problem.mdp, problem.functions, rates=False, threads=1, **options)
    return {check.name: check.verdict for check in checks} | {
        "numerical": [check.name for check in checks if check.proof == "numerical"],
        "tolerance_decided": [check.name for check in checks if check.tolerance_decided],
        "stop": checks.stop,
    }


TASKS = {
    **{m.command: Task(partial(_measure, m), m.options) for m in MEASURES.values()},
    "golf": Task(_golf, ("episodes", "beta", "kind", "seed", "infimum")),
    "olive": Task(_olive, ("eps", "exact", "kind", "seed")),
    "verify": Task(_verify, ("eps", "episodes", "beta", "kind", "seed")),
}
