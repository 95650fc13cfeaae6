"""Making a report: what is computed, in which order, and with how much of the time."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from beopt._errors import InputError
from beopt._exact.numbers import non_negative
from beopt._learners.olive_run import OliveRun
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass, check_problem
from beopt._runtime.budget import Budget
from beopt._studies.report.result import Report
from beopt._studies.report.summary import summary
from beopt._theory.evidence import Evidence
from beopt._theory.learner_bounds import regret_bound
from beopt._theory.rates import rates
from beopt._theory.verify import verification

LISTED_EPISODES, CONTINUOUS_EPISODES = 20_000, 200

_FAMILIES = "greedy", "dirac"
# One item may take this share of the time that is left, so that a hard one starves no other.
_HEADLINE_SHARE, _OTHER_SHARE = 1 / 3, 1 / 4
_QUICK_SECONDS = 1.0  # for an item that no answer and no check depends on
_CURVE_POINTS = 60


def report(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    *,
    name: str = "",
    episodes: int | None = None,
    beta: Any = None,
    delta: Any = 0.01,
    seed: int | None = 0,
    profile: bool = True,
    budget: float | None = 60,
    time_limit: float | None = 15,
    threads: int | None = None,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """The assumptions, the dimensions at `eps`, the ranks, both learners and the theory's bounds.

    It takes at most `budget` seconds in all, spent on the headline answers first, and `time_limit`
    for any one item. None lifts either limit. GOLF plays `episodes`, by default 20,000 with a
    listed class and otherwise 200. `beta`, `delta` and `seed` go to the learners. `profile` adds
    the BE dimension against ε. `name` is the report's title.

    >>> import beopt
    >>> lock = beopt.load("combination-lock:horizon=2")
    >>> report(lock.mdp, lock.functions, "1/10", episodes=50).summary[0]
    "At ε = 1/10 the BE dimension is 1 for the class's greedy policies, and ..."
    """
    check_problem(mdp, functions)
    if budget is not None and budget != float("inf"):
        non_negative(budget, "budget")
    listed = isinstance(structure(functions), Listed)
    if episodes is None:
        episodes = LISTED_EPISODES if listed else CONTINUOUS_EPISODES
    options = episodes, beta, delta, seed, time_limit, threads, progress
    e = Evidence(mdp, functions, eps, "q", *options, whole_budget=Budget(budget))
    kinds = ("q", "v") if listed else ("q",)
    questions = [(family, kind) for family in _FAMILIES for kind in kinds]

    e.allow(_HEADLINE_SHARE)
    e.dimension("greedy", e.eps)
    assumptions, golf, olive = e.assumptions, e.golf, _olive(e)
    e.dimension("dirac", e.eps)
    optimal_value = None
    with e.budget("optimal value").guard():
        optimal_value = mdp.optimal_value

    e.allow(_OTHER_SHARE)
    ranks = {kind: e.rank(kind) for kind in kinds}
    for family, kind in questions:
        e.dimension(family, e.eps, kind, by_step=True)
    verification(e, with_rates=False)  # for the dimensions that the checks need

    e.allow(_OTHER_SHARE, _QUICK_SECONDS)
    rates(e)
    e.dimension("eluder", e.eps)

    e.allow(_HEADLINE_SHARE)
    stairs = e.profile("greedy", e.eps / 10 if listed else _settled_scale(e)) if profile else None

    # Nothing is solved from here on, so each answer has gained all that it can from the others.
    checks = verification(e, with_rates=True)
    dimensions = {
        f"{family}-{kind}": e.dimension(family, e.eps, kind) for family, kind in questions
    }
    return Report(
        name=name,
        shape=mdp.shape,
        functions=repr(functions),
        eps=e.eps,
        optimal_value=optimal_value,
        assumptions=assumptions,
        dimensions=dimensions,
        eluder=e.dimension("eluder", e.eps),
        ranks=ranks,
        golf=golf,
        olive=olive,
        verification=checks,
        profile=stairs,
        regret_bound=_regret_curve(e) if checks["golf-regret"].right else (),
        summary=summary(e, olive, checks),
    )


def _olive(e: Evidence) -> OliveRun:
    try:
        return e.sampled_olive
    except InputError:  # more samples than can be drawn
        return e.exact_olive


def _settled_scale(e: Evidence) -> Fraction:
    """A continuous class's profile goes below ε only as far as an answer has already closed."""
    scales = e.omega, e.eps / e.mdp.shape[0]
    return min([e.eps, *(eps for eps in scales if e.dimension("greedy", eps).closed)])


def _regret_curve(e: Evidence) -> tuple[tuple[int, float], ...]:
    d, trace = e.dimension("greedy", e.omega).upper, e.trace
    episodes = {round(e.golf.episodes ** (i / _CURVE_POINTS)) for i in range(_CURVE_POINTS + 1)}
    return tuple(
        (k, regret_bound(d, trace.mean_load, k, trace.largest_residual)) for k in sorted(episodes)
    )
