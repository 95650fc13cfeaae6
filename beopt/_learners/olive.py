"""OLIVE: test the most optimistic survivor, and eliminate at the step where it errs most."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from beopt._errors import EmptyConfidenceSet, InputError, choice
from beopt._exact import arrays, limits
from beopt._exact.numbers import failure_probability, positive, sqrt_above, whole
from beopt._exact.pacing import paced
from beopt._learners.calibration import calibrated_samples
from beopt._learners.olive_run import OlivePhase, OliveRun
from beopt._learners.parameters import (
    OliveSettings,
    accuracy_scale,
    check_overrides,
    olive_settings,
    reward_ranges,
)
from beopt._learners.sampler import MOST_SAMPLES, Expectations, Sampler, checked_seed
from beopt._learners.scoring import suboptimality
from beopt._measures.dimension.api import bellman_question, solve
from beopt._measures.dimension.determinant import universal_bound
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass, check_problem
from beopt._optimism.olive import METHODS, Survivors, whole_class
from beopt._runtime.budget import Budget

ALL_ELIMINATED, MAX_PHASES = "all-eliminated", "max-phases"

_DIMENSION_SECONDS = 30
_DIMENSION_CHECKS = 1_000  # for a continuous class; a count, so that seeded runs repeat anywhere


def olive(
    mdp: MDP,
    functions: FunctionClass,
    eps: Any,
    exact: bool = False,
    seed: int | None = None,
    kind: str = "q",
    delta: Any = 0.01,
    max_phases: int | None = None,
    *,
    dimension: int | None = None,
    zeta_act: Any = None,
    zeta_elim: Any = None,
    samples_act: int | None = None,
    samples_elim: int | None = None,
    calibrated: bool = False,
    method: str = "auto",
    time_limit: float | None = None,
    progress: Callable[[int], None] | None = None,
) -> OliveRun:
    """Run OLIVE, with exact expectations or with samples.

    Under realizability the default thresholds give an ε-optimal policy within dH + 1 phases, with
    probability 1 − δ when sampling. `dimension` is d, by default the best upper bound on the greedy
    BE dimension that can be had quickly. `zeta_act` is the mean error for each step at which a
    function is accepted, and `zeta_elim` the error above which one is eliminated. `samples_act`
    and `samples_elim` are the episodes for those two estimates. `calibrated` sets both from pilot
    runs instead, which needs far fewer episodes and carries no guarantee. `method` is that of
    `olive_step`, and `progress` is called with the number of phases done.

    >>> import beopt
    >>> lock = beopt.load("combination-lock")
    >>> run = olive(lock.mdp, lock.functions, 0.1, exact=True)
    >>> run.stop, run.suboptimality
    (None, Fraction(0, 1))
    """
    budget = Budget(time_limit)
    check_problem(mdp, functions, kind)
    choice(method, "method", METHODS)
    accuracy, risk, seed = positive(eps, "eps"), failure_probability(delta), checked_seed(seed)
    overrides = check_overrides(
        zeta_act=zeta_act, zeta_elim=zeta_elim, samples_act=samples_act, samples_elim=samples_elim
    )
    for name in ("samples_act", "samples_elim"):
        limits.at_most(overrides.get(name, 0), MOST_SAMPLES, name)
    if calibrated and (exact or {"samples_act", "samples_elim"} & set(overrides)):
        raise InputError("calibrated sets the sample sizes, so give neither them nor exact")
    most = None if max_phases is None else whole(max_phases, "max_phases")
    u = accuracy_scale(accuracy, mdp.shape[0], exact)
    if dimension is None:
        dimension = _dimension_bound(mdp, functions, u, kind, budget)
    dimension = max(1, whole(dimension, "dimension", least=0))
    most = most or dimension * mdp.shape[0] + 1
    if calibrated:
        same: dict[str, Any] = {"dimension": dimension, "method": method, **overrides}

        def pilot(act: int, elim: int, pilot_seed: int) -> OliveRun:
            own: dict[str, Any] = {"samples_act": act, "samples_elim": elim, **same}
            own["time_limit"] = budget.remaining
            return olive(mdp, functions, accuracy, False, pilot_seed, kind, risk, most, **own)

        sizes = 1, 1  # never used: a run whose time the pilots took plays no phase
        with budget.guard():
            sizes = calibrated_samples(pilot, mdp.optimal_value, budget)
        overrides |= {"samples_act": sizes[0], "samples_elim": sizes[1]}
    settings = olive_settings(mdp, functions, u, dimension, exact, kind, risk, overrides)
    source = Expectations(mdp) if exact else Sampler(mdp, seed)
    phases: list[OlivePhase] = []
    stop: str | None = None
    with budget.guard():
        survivors = whole_class(
            functions, source.start, reward_ranges(mdp), settings.zeta_elim_squared, kind, method
        )
        try:
            for phase in _learn(source, survivors, settings, kind, budget):
                phases.append(phase)
                if progress:
                    progress(len(phases))
                if len(phases) == most and phase.step is not None:
                    stop = ALL_ELIMINATED if phase.survivor_count == 0 else MAX_PHASES
                    break
        except EmptyConfidenceSet:
            stop = ALL_ELIMINATED
    stop, policy = stop or budget.stop, phases[-1].policy if phases else None
    loss = None
    if policy is not None:
        with (scoring := Budget(budget.remaining)).guard():  # a grace of its own
            loss = suboptimality(mdp, policy)
        stop = stop or scoring.stop
    return OliveRun(
        eps=accuracy,
        exact=bool(exact),
        kind=kind,
        seed=seed,
        dimension=dimension,
        max_phases=most,
        zeta_act=float(settings.zeta_act),
        zeta_elim=float(sqrt_above(settings.zeta_elim_squared)),
        samples_act=settings.samples_act,
        samples_elim=settings.samples_elim,
        episodes=sum(phase.episodes for phase in phases),
        suboptimality=loss,
        stop=stop,
        message=_message(stop, len(phases), exact),
        policy=policy,
        phases=tuple(phases),
        calibrated=bool(calibrated),
    )


def _learn(
    source: Sampler | Expectations,
    survivors: Survivors,
    settings: OliveSettings,
    kind: str,
    budget: Budget,
) -> Iterator[OlivePhase]:
    while True:
        budget.check()
        best = survivors.optimum(budget)
        if best.stop or best.policy is None:  # without optimism the test below proves nothing
            budget.stop = best.stop
            return
        errors: list[Any] = survivors.errors(
            best, source.batches(best.policy, settings.samples_act)
        )
        step, episodes = None, settings.samples_act
        if sum(errors) > len(errors) * settings.zeta_act:
            step, episodes = errors.index(max(errors)), episodes + settings.samples_elim
            fresh = source.batches(
                best.policy, settings.samples_elim, step if kind == "v" else None
            )
            survivors.eliminate(fresh[step], settings.zeta_elim_squared)
        count, left = survivors.remaining()
        yield OlivePhase(
            best.value,
            best.gap,
            arrays.floats(errors),
            step,
            episodes,
            best.member,
            count,
            left,
            best.policy,
        )
        if step is None:
            return


def _dimension_bound(
    mdp: MDP, functions: FunctionClass, u: Fraction, kind: str, budget: Budget
) -> int:
    part = budget.part(min(_DIMENSION_SECONDS, budget.remaining / 3))
    if not isinstance(structure(functions), Listed):
        part.most_checks = _DIMENSION_CHECKS
    found = solve(bellman_question(mdp, functions, "greedy", kind), u, "auto", part)
    if isinstance(
        structure(functions), Listed
    ):  # a continuous class's bracket starts from this bound
        with budget.guard():
            steps = paced(range(mdp.shape[0]))
            return min(found.upper, max(universal_bound(mdp, functions, h, u, kind) for h in steps))
    return found.upper


def _message(stop: str | None, phases: int, exact: bool) -> str:
    if stop == ALL_ELIMINATED:
        return (
            f"every function was eliminated after {phases} phases: the class is not realizable"
            + ("" if exact else ", or an estimate missed by more than zeta_elim")
        )
    if stop == MAX_PHASES:
        return (
            f"stopped at max_phases = {phases} with no function accepted: the limit is too low, "
            "or the thresholds let the tested function survive its own phase"
        )
    return f"stopped after {phases} phases: {stop}" if stop else ""
