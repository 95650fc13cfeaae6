"""From a question to its answer: narrow the stages, and read off the bracket."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from beopt._errors import choice
from beopt._exact.numbers import positive
from beopt._exact.table import Table
from beopt._measures.dimension.question import Question, StepStage
from beopt._measures.dimension.result import DimensionResult
from beopt._model.families import family_name
from beopt._runtime.budget import Budget, Stop, thread_count
from beopt._sequences.knowledge import Knowledge
from beopt._sequences.outcome import Bound
from beopt._sequences.stage import Progress, narrow

METHODS = ("auto", "search", "milp", "cvxpy")

_ARGUMENTS = {
    "counting": "counting",
    "search": "exhaustive search",
    "milp": "an integer program",
    "determinant": "a determinant",
    "convex-relaxation": "a convex relaxation",
}


def solve(
    question: Question,
    eps: Any,
    method: str,
    budget: Budget,
    threads: int | None = None,
    progress: Progress | None = None,
    by_step: bool = False,
    known: Knowledge | None = None,
) -> DimensionResult:
    """The bracket at `eps`. It starts from what is `known` of the question, and adds to that."""
    method = "search" if choice(method, "method", METHODS) == "auto" else method
    scale = positive(eps, "eps")
    stages = question.stages(scale, method, thread_count(threads))
    if known:
        _recall(known, stages, scale)
    narrow(list(dict.fromkeys(stage for _, stage in stages)), not by_step, budget, progress)
    if known:
        for position, (_, stage) in enumerate(stages):
            known.learn(position, stage.best)
        known.learn_bound(scale, _overall(question, stages, exact=False))
        known.learn_bound(scale, _overall(question, stages, exact=True))
    groups: dict[int, list[StepStage]] = {}
    for entry in stages if by_step else ():
        groups.setdefault(entry[0], []).append(entry)
    steps = tuple(_answer(question, group, method, budget) for group in groups.values())
    return _answer(question, stages, method, budget, steps)


def tightened(question: Question, result: DimensionResult, known: Knowledge) -> DimensionResult:
    """An earlier `result` of `solve` with `known`, narrowed by what was learnt at other ε since."""
    if result.closed and result.proof == "exact":
        return result
    stages = question.stages(result.eps, result.method, 1)
    _recall(known, stages, result.eps)
    newer = _answer(question, stages, result.method, Budget(), result.steps)
    if (newer.lower, newer.upper, newer.proof) == (result.lower, result.upper, result.proof):
        return result
    stop = None if newer.closed else result.stop or Stop.SOLVER_FAILURE
    return replace(newer, stop=stop, seconds=result.seconds, nearer=stop and result.nearer)


def _recall(known: Knowledge, stages: Sequence[StepStage], eps: Fraction) -> None:
    if located := known.sequence(eps):
        stages[located.stage][1].offer(located.chain)
    for bound in filter(None, (known.bound(eps, exact=True), known.bound(eps))):
        for _, stage in stages:
            stage.tighten(bound)


def _loosest(stages: Sequence[StepStage]) -> StepStage:
    return max(stages, key=lambda entry: (entry[1].upper, entry[1].exact_bound.value))


def _overall(question: Question, stages: Sequence[StepStage], exact: bool) -> Bound:
    """The bound on the maximum over `stages`, or the one that trusts no floating-point solver."""
    proven = max(stages, key=lambda entry: entry[1].exact_bound.value)
    step, stage = proven if exact else _loosest(stages)
    greatest = stage.exact_bound if exact else stage.bound
    is_exact = proven[1].exact_bound.value <= greatest.value
    others = {s.exact_bound if exact else s.bound for _, s in stages if s is not stage} - {greatest}
    if not others or greatest.all_stages:
        return greatest
    arguments = sorted({_ARGUMENTS.get(bound.source, bound.source) for bound in others})
    parts = "bases" if isinstance(question.subject, Table) else "steps"
    if question.base == "any" and parts == "steps":
        parts = "steps and bases"
    where = "For one base" if parts == "bases" else f"At step {step}"
    first, _, rest = greatest.reason.partition(" ")
    clause = f"{first.lower() if first.istitle() else first} {rest}"  # HiGHS keeps its capital
    trusting = greatest.exact and not is_exact
    reason = f"{where}, {clause} The other {parts} allow no more, by {' or '.join(arguments)}"
    reason += ", and that trusts a floating-point solver." if trusting else "."
    return Bound(greatest.value, greatest.source, reason, is_exact, all_stages=True)


def _answer(
    question: Question,
    stages: Sequence[StepStage],
    method: str,
    budget: Budget,
    steps: tuple[DimensionResult, ...] = (),
) -> DimensionResult:
    """The bracket on the maximum over `stages`."""
    h, leader = max(stages, key=lambda entry: len(entry[1].best))
    chain, upper, family = leader.best, _overall(question, stages, exact=False), question.family
    stop = None if len(chain) == upper.value else (_loosest(stages)[1].stuck or budget.stop)
    nearer = stop and _loosest(stages)[1].lower_is_nearer(len(chain))
    base_index = question.base if isinstance(question.base, int) else None
    if question.base == "any":
        base_index = chain.witnesses[0][1] if chain else 0
    return DimensionResult(
        lower=len(chain),
        upper=upper.value,
        proof="exact" if upper.exact and method != "milp" else "numerical",
        upper_source=upper.source,
        stop=Stop.INTERRUPTED if stop and budget.interrupted else stop,
        question=question.name,
        eps=leader.eps,
        family=None if family is None else family_name(family),
        kind=question.kind,
        method=method,
        step=None if isinstance(question.subject, Table) else h,
        scale_squared=chain.scale_squared,
        sequence=chain.distributions,
        witnesses=chain.witnesses,
        sequence_labels=tuple(
            question.element_label(h, element, i) for i, element in enumerate(chain.distributions)
        ),
        witness_labels=tuple(
            question.witness_label(h, witness, i) for i, witness in enumerate(chain.witnesses)
        ),
        evidence=chain.values,
        steps=steps,
        seconds=budget.elapsed,
        _instance=(question.mdp, question.subject),
        read=question.reading,
        reason=upper.reason,
        norm=question.convention.norm,
        scale=question.convention.scale,
        base=question.base,
        base_index=base_index,
        nearer="lower" if nearer else None,
        distributions=None if family is None or isinstance(family, str) else family,
    )
