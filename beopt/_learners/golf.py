"""GOLF: each episode, play the most optimistic function of the confidence set."""

from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import EmptyConfidenceSet, InputError, brief, choice
from beopt._exact import limits
from beopt._exact.numbers import failure_probability, non_negative, whole
from beopt._exact.pacing import paced
from beopt._learners.calibration import calibrated_beta
from beopt._learners.golf_run import EMPTY_SET, GolfRun, SetRecipe
from beopt._learners.parameters import (
    CALIBRATED,
    beta_source,
    exact_default_beta,
    paper_beta,
    reward_ranges,
)
from beopt._learners.sampler import Sampler, Transition, checked_seed
from beopt._learners.scoring import optimal_q_for, suboptimality
from beopt._learners.tight_beta import exact_tight_beta
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import structure
from beopt._model.long_numbers import total
from beopt._model.mdp import MDP, start_of
from beopt._model.measures import INFIMA
from beopt._model.problem import FunctionClass, check_problem
from beopt._optimism.continuous_confidence import ADVICE
from beopt._optimism.golf import Confidence, confidence_set
from beopt._optimism.result import StepResult
from beopt._runtime.budget import Budget


def golf(
    mdp: MDP,
    functions: FunctionClass,
    episodes: int,
    beta: Any = None,
    seed: int | None = None,
    kind: str = "q",
    delta: Any = 0.01,
    *,
    c: Any = None,
    auxiliary: FunctionClass | None = None,
    method: str = "auto",
    infimum: str = "span",
    time_limit: float | None = None,
    step_time_limit: float | None = None,
    progress: Callable[[int], None] | None = None,
) -> GolfRun:
    """Run GOLF with the exact confidence set, and score its regret exactly.

    `beta` is a number, None for `default_beta`, "tight" for the smaller `tight_beta` with the same
    guarantee, or "paper" for `paper_beta` with the constant `c`.
    "calibrated" sets it from a few pilot runs, a little above their `least_beta`. That is far
    smaller, needs Q* in the class, and carries no guarantee.
    With kind="v" an episode is a round of H roll-ins, each ending in one uniform action.
    `delta` is the failure probability that sets β, and `auxiliary`, `method` and `infimum` are
    those of `golf_step`. `time_limit` covers the run, and `step_time_limit` each optimistic step.
    `progress` is called with the number of episodes played.

    >>> import beopt
    >>> lock = beopt.load("combination-lock")
    >>> run = golf(lock.mdp, lock.functions, 100, beta=0.05, seed=0)
    >>> run.exact, bool(run.regret[-1] == run.regret[49])
    (True, True)
    """
    budget = Budget(time_limit)
    check_problem(mdp, functions, kind)
    continuous = isinstance(structure(functions), Parametric)
    choice(infimum, "infimum", INFIMA)
    episodes, seed = whole(episodes, "episodes"), checked_seed(seed)
    limits.at_most(episodes * mdp.shape[0], limits.EPISODE_STEPS, "episodes × horizon")
    width = _width(mdp, functions, episodes, beta, failure_probability(delta), c, auxiliary)
    if step_time_limit is not None:
        step_time_limit = Budget(step_time_limit).remaining
    if (source := beta_source(beta)) == CALIBRATED:
        same: dict[str, Any] = {"auxiliary": auxiliary, "method": method, "infimum": infimum}

        def pilot(trial: Any, pilot_seed: int) -> GolfRun:
            times: dict[str, Any] = {
                "time_limit": budget.remaining,
                "step_time_limit": step_time_limit,
            }
            return golf(mdp, functions, episodes, trial, pilot_seed, kind, **same, **times)

        with budget.guard():
            width = non_negative(calibrated_beta(pilot, width, budget), "beta")
    sampler, optimal_q = Sampler(mdp, seed), None
    played: list[tuple[StepResult, list[Transition], bool, Fraction]] = []
    losses: dict[bytes, Fraction] = {}
    stop: str | None = None
    with budget.guard():
        confidence = confidence_set(
            functions,
            [],
            width,
            start_of(mdp),
            auxiliary,
            method,
            rewards=reward_ranges(mdp),
            infimum=infimum,
        )
        optimal_q = optimal_q_for(mdp, functions)
        try:
            for step, seen in _learn(sampler, confidence, kind, budget, step_time_limit):
                if step.policy is None:
                    stop = step.stop
                    break
                if (key := step.policy.tobytes()) not in losses:
                    losses[key] = suboptimality(mdp, step.policy)
                optimal = optimal_q is not None and confidence.contains(optimal_q)
                played.append((step, seen, optimal, losses[key]))
                if progress:
                    progress(len(played))
                if len(played) == episodes:
                    break
        except EmptyConfidenceSet:
            stop = EMPTY_SET
    steps, regrets = [entry[0] for entry in played], [entry[3] for entry in played]
    gaps = np.array([step.gap for step in steps])
    stop = stop or budget.stop
    agree = stop != EMPTY_SET and all(step.infima_agree for step in steps)
    return GolfRun(
        episodes=len(steps),
        beta=float(width),
        kind=kind,
        seed=seed,
        exact=not any(step.stop for step in steps),
        worst_gap=float(gaps.max(initial=0)),
        stop=stop,
        message=_message(stop, steps, float(width), continuous),
        exact_regret=total(regrets),
        regret=np.cumsum(np.array(regrets, dtype=float)),
        optimism=np.array([step.value for step in steps]),
        gaps=gaps,
        optimal_in_set=np.array([entry[2] for entry in played], dtype=bool),
        policy=steps[sampler.rng.integers(len(steps))].policy if steps else None,
        data=[transition for entry in played for transition in entry[1]],
        _steps=steps,
        _losses=regrets,
        _shape=mdp.shape,
        _set=SetRecipe(functions, width, auxiliary, optimal_q),
        beta_source=source,
        infimum=infimum if continuous else None,
        infima_agree=agree if continuous else None,
    )


def _learn(
    sampler: Sampler, confidence: Confidence, kind: str, budget: Budget, step_limit: float | None
) -> Iterator[tuple[StepResult, list[Transition]]]:
    """The learner itself. An episode's data enter the set only after it has been yielded."""
    while True:
        budget.check()
        step = confidence.optimum(budget.part(step_limit))
        if step.stop:
            budget.check()
        if step.policy is None or step.q is None:
            yield step, []
            return
        policy, actions = step.policy.tolist(), step.q.shape[2]
        if kind == "q":
            seen = sampler.episode(policy)
        else:
            seen = [sampler.episode(policy, probe=h)[-1] for h in paced(range(len(policy)))]
        yield step, seen
        for h, s, a, reward, successor in paced(seen):
            confidence.add(h, s * actions + a, reward, successor)


def _width(
    mdp: MDP,
    functions: FunctionClass,
    episodes: int,
    beta: Any,
    delta: float,
    c: Any,
    auxiliary: Any,
) -> Any:
    if isinstance(beta, str) and beta == "paper":
        return paper_beta(functions, episodes, delta, 1 if c is None else c, auxiliary=auxiliary)
    if c is not None:
        raise InputError(f'c belongs to beta="paper", but beta is {brief(beta)}')
    if beta_source(beta) in ("default", CALIBRATED):
        return exact_default_beta(mdp, functions, episodes, delta, auxiliary)
    if beta_source(beta) == "tight":
        return exact_tight_beta(mdp, functions, episodes, delta, auxiliary)
    return non_negative(beta, "beta")


def _message(stop: str | None, steps: list[StepResult], beta: float, continuous: bool) -> str:
    episodes, reasons = len(steps), Counter(step.stop for step in steps if step.stop)
    if stop == EMPTY_SET:
        return (
            f"the confidence set is empty after {episodes} episodes: "
            f"β = {beta:.4g} is too small, or the class is misspecified"
        ) + f". {ADVICE}" * continuous
    notes = [f"{count} steps were left open ({reason})" for reason, count in reasons.items()]
    return "; ".join([f"stopped after {episodes} episodes: {stop}"] * bool(stop) + notes)
