"""The sentences that open a report: the dimension, the guarantees, and what the learners did."""

from collections import Counter

from beopt._exact.numbers import show
from beopt._learners.golf_run import GolfRun, remarks_on_beta
from beopt._learners.olive_run import OliveRun
from beopt._measures.dimension.result import Bracket
from beopt._runtime.budget import Stop
from beopt._runtime.sections import counted, present, rounded, with_decimal
from beopt._theory.assumptions import Assumptions
from beopt._theory.checks import Verdict, listing
from beopt._theory.evidence import Evidence
from beopt._theory.verify import Verification

_PROVEN_WIDTHS = "default", "tight"
_VERBS = {
    Verdict.HOLDS: ("holds", "hold"),
    Verdict.NOT_APPLICABLE: ("does not apply", "do not apply"),
    Verdict.UNDECIDED: ("is undecided", "are undecided"),
}
_WHY_OPEN = {
    Stop.TIME_LIMIT: "the time ran out; a larger budget and time limit may close it",
    Stop.INTERRUPTED: "the search was interrupted",
    Stop.SOLVER_FAILURE: "a numerical solver failed",
    Stop.NEAR_TIE: "a comparison is too close to decide in floating point",
    Stop.SIZE_LIMIT: "the question is too large to search whole",
}


def summary(e: Evidence, olive: OliveRun, checks: Verification) -> tuple[str, ...]:
    """One short paragraph for each subject."""
    paragraphs = (
        _dimensions(e),
        _guarantees(e.assumptions, proven_beta=e.golf.beta_source in _PROVEN_WIDTHS),
        _golf(e.golf, e.episodes),
        [_olive(olive)],
        _checks(checks),
    )
    return tuple(" ".join(present(*sentences)) for sentences in paragraphs)


def _value(result: Bracket) -> str:
    return str(result.lower) if result.closed else f"between {result.lower} and {result.upper}"


def _dimensions(e: Evidence) -> list[str]:
    greedy, dirac = e.dimension("greedy", e.eps), e.dimension("dirac", e.eps)
    sentences = [
        f"At ε = {show(e.eps)} the BE dimension is {_value(greedy)} for the class's greedy "
        f"policies, and {_value(dirac)} for point masses (the dirac family)."
    ]
    results = {"greedy": greedy, "dirac": dirac}
    if all(x.closed and x.proof == "exact" for x in results.values()):
        sentences.append("Both are proven in exact arithmetic.")
    for family, result in results.items():
        if result.stop and not result.closed:
            why = _WHY_OPEN.get(result.stop, result.stop)
            sentences.append(f"The {family} one is open because {why}.")
            if result.nearer:
                sentences.append(f"Its {result.nearer} end is likely the nearer.")
        if result.proof == "numerical":
            sentences.append(f"The {family} upper bound trusts a floating-point solver.")
    if greedy.lower > (pairs := e.mdp.shape[1] * e.mdp.shape[2]):
        sentences.append(
            f"The greedy dimension is above SA = {pairs}. That is no contradiction: "
            "the bound SA is about the dirac family."
        )
    return [*sentences, f"The Bellman rank is {_value(e.rank())}."]


def _guarantees(found: Assumptions, proven_beta: bool) -> list[str]:
    realizable, complete = "contains Q* (realizability)", "under Bellman backups (completeness)"
    if found.realizable is False:
        return [
            "The class does not contain Q* (realizability), so neither learner has a guarantee."
        ]
    if found.realizable is None:
        return [f"It is undecided whether the class {realizable}, which both guarantees need."]
    sentence = {
        True: f"and is closed {complete}, so the guarantees of GOLF and OLIVE both apply.",
        False: f"but is not closed {complete}, so OLIVE's guarantee applies and GOLF's does not.",
        None: f"so OLIVE's guarantee applies. GOLF's also needs it to be closed {complete}, "
        "which is undecided.",
    }[found.complete]
    used = [x for x in (found.realizability, found.completeness) if x.holds]
    own_width = found.complete is not False and not proven_beta
    return [
        f"The class {realizable}, {sentence}",
        *(f"Here {x.name} holds only within a tolerance." for x in used if x.tolerance_decided),
        *(
            f"The test of {x.name} trusts a floating-point solver."
            for x in used
            if x.proof != "exact"
        ),
        "GOLF's is for the default or the tight β, and this run used another." if own_width else "",
    ]


def _golf(run: GolfRun, planned: int) -> list[str]:
    ending = _sentence(run.message)
    if run.stop == Stop.TIME_LIMIT:
        ending = f"The time ran out before the {counted(planned, 'episode')} planned."
    if not run.episodes:
        return ["GOLF played no episode.", ending]
    regret, length = rounded(float(run.exact_regret)), counted(run.episodes, "episode")
    total = f"GOLF's regret was {regret} in {length}"
    if (fifth := run.episodes // 5) and run.exact_regret:
        first, last = run.regret[fifth - 1], run.regret[-1] - run.regret[-fifth - 1]
        total += f": {first / fifth:.3g} per episode in the first fifth"
        total += f", and {last / fifth:.3g} in the last"
    width = f"It used β = {rounded(run.beta)}."
    return [f"{total}.", ending, width, *map(_sentence, remarks_on_beta(run))]


def _olive(run: OliveRun) -> str:
    spent = counted(len(run.phases), "phase")
    spent += " with exact expectations" if run.exact else f" and {counted(run.episodes, 'episode')}"
    if run.stop or run.suboptimality is None:
        why = "The time ran out." if run.stop == Stop.TIME_LIMIT else _sentence(run.message)
        return f"OLIVE accepted no policy in {spent}. {why}"
    if not run.suboptimality:
        return f"OLIVE found an optimal policy in {spent}."
    side = "within" if run.suboptimality <= run.eps else "more than"
    return f"OLIVE's policy, after {spent}, loses {with_decimal(run.suboptimality)}: {side} ε."


def _checks(checks: Verification) -> list[str]:
    counts = Counter(check.verdict for check in checks)
    parts = [
        f"{counts[verdict]} {one if counts[verdict] == 1 else several}"
        for verdict, (one, several) in _VERBS.items()
        if counts[verdict]
    ]
    broken = ", ".join(check.name for check in checks.violated)
    parts.append(f"these are VIOLATED: {broken}" if broken else "none is violated")
    sentences = [f"Of {len(checks)} checks of the theory, {listing(parts)}."]
    if checks["golf-regret"].verdict is Verdict.HOLDS:
        theorem = checks["golf-theorem"]
        outcome = {
            Verdict.HOLDS: "holds too",
            Verdict.NOT_APPLICABLE: f"is not checked here ({theorem.note})",
        }.get(theorem.verdict, f"is {theorem.verdict}")
        sentences.append(
            "The check golf-regret uses the errors measured in this run, so it can hold while "
            f"regret grows linearly. The √K theorem is golf-theorem, which {outcome}."
        )
    return sentences


def _sentence(message: str) -> str:
    """A learner's message as a sentence. A symbol such as β keeps its case."""
    return (
        message and (message[0].upper() if message[0].isascii() else message[0]) + message[1:] + "."
    )
