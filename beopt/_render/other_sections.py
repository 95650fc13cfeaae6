"""The sections of runs, assumptions, checks and whole reports."""

from collections.abc import Sequence

from beopt._exact.numbers import show
from beopt._learners.golf import GolfRun
from beopt._learners.olive import OlivePhase, OliveRun
from beopt._measures.rank import RankResult
from beopt._optimism.result import Membership, StepResult, Survival
from beopt._render.sections import Section, bracket, sections, shortened, stated
from beopt._studies.report import Report
from beopt._studies.sweep.run import SweepResult
from beopt._theory.assumptions import Assumption, Assumptions
from beopt._theory.checks import Check
from beopt._theory.verify import Verification

Rows = list[Sequence[str]]


def _present(*lines: str) -> list[str]:
    return [line for line in lines if line]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4g}"


def _interval(sides: tuple[float, float] | None) -> str:
    return "..".join(dict.fromkeys(map(_figure, sides))) if sides else "-"


@sections.register
def _(result: RankResult) -> list[Section]:
    exact = "larger" if result.exact_rank is None else result.exact_rank
    tolerance = f"the tolerance {result.tolerance:g} decided this: in rationals it is {exact}"
    lines = _present(
        f"ζ = {result.zeta:.6g}",
        "by step: " + " ".join(map(str, result.steps)),
        tolerance * result.tolerance_decided,
    )
    return [Section(f"Bellman rank ({result.kind.upper()}-type): {stated(result)}", lines)]


def _assumption_line(result: Assumption) -> str:
    if result.holds:
        excuse = f", but only within the tolerance (distance at most {float(result.upper):.2g})"
        numerical = " (numerical)" * (result.proof == "numerical")
        return f"{result.name} holds{numerical}" + excuse * result.tolerance_decided
    gap = _interval((float(result.lower), float(result.upper)))
    if result.holds is None:
        return f"{result.name} is undecided: the distance is {gap}" + f" ({result.stop})" * bool(
            result.stop
        )
    which = ""
    if result.function is not None:
        role = "nearest function" if result.name == "realizability" else "next layer"
        parts = result.function if isinstance(result.function, tuple) else (result.function,)
        which = f", {role} {', '.join(map(show, parts))}"
    return f"{result.name} fails by {gap}: step {result.step}, pair {result.pair_label}{which}"


@sections.register
def _(result: Assumption) -> list[Section]:
    return [Section(_assumption_line(result))]


@sections.register
def _(result: Assumptions) -> list[Section]:
    return [
        Section(
            "Assumptions",
            [_assumption_line(x) for x in (result.realizability, result.completeness)],
        )
    ]


@sections.register
def _(step: StepResult) -> list[Section]:
    lines = _present(
        f"upper bound {step.upper:.9g} ({step.proof})",
        f"member {step.member}" * (step.member is not None),
        f"still open ({step.stop})" * bool(step.stop),
        f"the function misses a constraint by {step.miss:.3g}" * bool(step.miss),
    )
    return [Section(f"optimistic value {step.value:.9g}", lines)]


@sections.register
def _(result: Membership) -> list[Section]:
    rows: Rows = [
        (str(i), _figure(x), "violated" * (i in result.violated))
        for i, x in enumerate(result.excess)
    ]
    title = (
        "in the set"
        if result.inside
        else "not in the set"
        if result.in_class
        else "not in the class"
    )
    return [Section(title, [], ("#", "excess", ""), shortened(rows))]


@sections.register
def _(result: Survival) -> list[Section]:
    if result.survives or not result.phases:
        return [
            Section("a function survives" if result.survives else "the class has no such function")
        ]
    return [Section(f"nothing survives phases {', '.join(map(str, result.phases))}")]


@sections.register
def _(run: GolfRun) -> list[Section]:
    accuracy = (
        "every step solved exactly" if run.exact else f"not exact: worst gap {run.worst_gap:.3g}"
    )
    lines = _present(
        run.message,
        f"β = {run.beta:.4g}, seed {run.seed}; {accuracy}",
        f"Q* was in the set in {run.optimal_in_set.sum()} episodes",
    )
    rows: Rows = []
    ends = sorted({-(-run.episodes * i // 5) for i in range(6)})
    for start, end in zip(ends, ends[1:]):
        spent = float(sum(run._losses[start:end])) / (end - start)
        rows.append(
            (
                f"{start + 1}-{end}",
                _figure(spent),
                _figure(run.regret[end - 1]),
                _figure(run.optimism[end - 1]),
            )
        )
    outcome = f"regret {float(run.exact_regret):.6g} in {run.episodes} episodes"
    title = f"GOLF ({run.kind.upper()}-type): {outcome}"
    return [Section(title, lines, ("episodes", "regret each", "total", "optimism"), rows, "golf")]


_PHASE_HEADER = "optimism", "Σ errors", "step", "its error", "episodes", "survivors"


def _phase_row(phase: OlivePhase) -> Sequence[str]:
    step = (
        ("accepted", "-")
        if phase.step is None
        else (str(phase.step), _figure(phase.errors[phase.step]))
    )
    left = "-" if phase.survivor_count is None else show(phase.survivor_count)
    return _figure(phase.optimism), _figure(phase.errors.sum()), *step, f"{phase.episodes:,}", left


@sections.register
def _(phase: OlivePhase) -> list[Section]:
    return [Section("OLIVE phase", [], _PHASE_HEADER, [_phase_row(phase)])]


@sections.register
def _(run: OliveRun) -> list[Section]:
    mode = "exact expectations" if run.exact else f"{run.episodes:,} episodes, seed {run.seed}"
    outcome = (
        f"suboptimality {show(run.suboptimality or 0)}" if not run.stop else "no policy accepted"
    )
    thresholds = f"ζ_act = {run.zeta_act:.3g}, ζ_elim = {run.zeta_elim:.3g}"
    lines = _present(run.message, f"ε = {show(run.eps)}, d = {run.dimension}, {thresholds}; {mode}")
    rows: Rows = [(str(i), *_phase_row(phase)) for i, phase in enumerate(run.phases)]
    title = f"OLIVE ({run.kind.upper()}-type): {outcome} after {len(run.phases)} phases"
    return [Section(title, lines, ("phase", *_PHASE_HEADER), shortened(rows), "olive")]


def _check_note(check: Check) -> str:
    numerical = "numerical" * (check.proof == "numerical")
    return "; ".join(
        _present(check.note, numerical, "the tolerance decided" * check.tolerance_decided)
    )


def _claim(check: Check) -> str:
    needs = f"; needs {' and '.join(check.hypotheses)}" * bool(check.hypotheses)
    return (
        check.statement
        + needs
        + (f"; with probability {check.probability:g}" if check.probability else "")
    )


@sections.register
def _(check: Check) -> list[Section]:
    sides = f"left {_interval(check.left)}, right {_interval(check.right)}"
    sides += f", slack {_figure(check.slack)}"
    return [
        Section(
            f"{check.name}: {check.verdict}",
            _present(_claim(check), sides * bool(check.left), _check_note(check)),
        )
    ]


@sections.register
def _(result: Verification) -> list[Section]:
    rows: Rows = [
        (c.name, c.verdict, _interval(c.left), _interval(c.right), _figure(c.slack), _check_note(c))
        for c in result
    ]
    counts = f"{len(result.violated)} violated, {len(result.undecided)} undecided"
    title = f"Checks: {counts}, of {len(result)}"
    found = [
        Section(title, [], ("check", "verdict", "left", "right", "slack", "note"), rows, "checks")
    ]
    if claims := [f"{c.name}: {_claim(c)}" for c in result if not c.statement.startswith(c.name)]:
        found.append(Section("Statements", claims))
    if result.rates:
        rows = [
            (r.name, r.formula, str(r.d), *map(_figure, (r.rate, r.measured, r.ratio)), r.note)
            for r in result.rates
        ]
        header = "quantity", "rate", "d", "its value", "measured", "ratio", "note"
        title = "The paper's rates, with constant 1 (a comparison, not a check)"
        found.append(Section(title, _present(result.normalisation), header, rows))
    return found


@sections.register
def _(report: Report) -> list[Section]:
    value = "unknown" if report.optimal_value is None else show(report.optimal_value)
    head = (
        "H = {}, S = {}, A = {}".format(*report.shape) + f", V* = {value}, ε = {show(report.eps)}"
    )
    named = [(f"BE {key.replace('-', ', ')}", result) for key, result in report.dimensions.items()]
    rows: Rows = [
        (
            name,
            bracket(x),
            f"{x.proof}, open ({x.stop})" if x.stop else x.proof,
            " ".join(map(bracket, x.steps)),
        )
        for name, x in [*named, ("eluder", report.eluder)]
    ]
    for kind, rank in report.ranks.items():
        proof = (
            f"open ({rank.stop})"
            if rank.stop
            else "within tolerance"
            if rank.tolerance_decided
            else "exact"
        )
        rows.append((f"Bellman rank, {kind}", bracket(rank), proof, " ".join(map(str, rank.steps))))
    parts = [
        report.dimensions["greedy-q"],
        report.profile,
        report.golf,
        report.olive,
        report.verification,
    ]
    return [
        Section(report.name or "beopt report", [head, report.functions]),
        *sections(report.assumptions),
        Section("Dimensions", [], ("", "value", "proof", "by step"), rows, "steps"),
        *(section for part in parts if part is not None for section in sections(part)),
    ]


@sections.register
def _(result: SweepResult) -> list[Section]:
    title = (
        f"Sweep: {len(result)} results, {result.computed} of them new, {len(result.failed)} failed"
    )
    lines = [
        f"{record['model']} {record['task']}: {record['error']}" for record in result.failed[:20]
    ]
    left = f"interrupted with {result.pending} cells to go; run it again to resume" * bool(
        result.pending
    )
    return [Section(title, _present(left, *lines))]
