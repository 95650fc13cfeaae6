"""The quantities that checks, rates and reports share. Each is measured once, on demand."""

import itertools
import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

from beopt._exact.numbers import failure_probability, positive, sqrt_above, whole
from beopt._learners.golf import golf
from beopt._learners.golf_run import GolfRun, steps_of
from beopt._learners.olive import OliveRun, olive
from beopt._learners.parameters import check_golf_options
from beopt._learners.sampler import checked_seed
from beopt._measures.compute import compute
from beopt._measures.dimension.answers import Answers
from beopt._measures.dimension.api import bellman_question
from beopt._measures.dimension.profile_result import Profile
from beopt._measures.dimension.question import Question
from beopt._measures.dimension.result import DimensionResult
from beopt._measures.rank import RankResult, rank_within
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import structure
from beopt._model.mdp import MDP, expectation, start_of
from beopt._model.measures import Measure
from beopt._model.problem import FunctionClass, Problem, check_problem
from beopt._model.residuals import residual_sizes
from beopt._runtime.budget import Budget, Stop, thread_count
from beopt._theory.assumptions import Assumptions, assumptions_within
from beopt._theory.checks import Check, Verdict
from beopt._theory.trace import Trace, exact_function, own_errors, trace

_LOSS_CHECKS = 30
_Found = TypeVar("_Found")


class Evidence:
    """`time_limit` applies to each quantity, and `whole_budget` to all of them together.

    After Ctrl-C the rest get no time.
    """

    def __init__(
        self,
        mdp: MDP,
        functions: FunctionClass,
        eps: Any,
        kind: str = "q",
        episodes: int = 100,
        beta: Any = None,
        delta: Any = 0.01,
        seed: int | None = 0,
        time_limit: float | None = None,
        threads: int | None = None,
        progress: Callable[[str], None] | None = None,
        whole_budget: Budget | None = None,
    ) -> None:
        check_problem(mdp, functions, kind)
        check_golf_options(mdp.shape[0], episodes, beta, delta, seed)
        self.mdp, self.functions, self.kind, self.beta = mdp, functions, kind, beta
        self.structure = structure(functions)
        self.eps, self.episodes = positive(eps, "eps"), whole(episodes, "episodes")
        self.delta, self.seed = failure_probability(delta), checked_seed(seed)
        self.threads, self._progress = thread_count(threads), progress
        self._limit, self._whole = Budget(time_limit).remaining, whole_budget or Budget()
        self._share, self._most_seconds = 1.0, math.inf
        self._budgets: list[Budget] = []
        self._late_run = False
        self._answers: dict[tuple[str, str], Answers] = {}
        self._found: dict[str, Any] = {}
        self.ranks: dict[str, RankResult] = {}

    def stop(self, checks: Iterable[Check]) -> Stop | None:
        if self._whole.interrupted:
            return Stop.INTERRUPTED
        undecided = any(check.verdict is Verdict.UNDECIDED for check in checks)
        late = self._late_run or any(budget.stop for budget in self._budgets)
        return Stop.TIME_LIMIT if undecided and late else None

    def allow(self, share: float, seconds: float = math.inf) -> None:
        """From now on, give a quantity at most this share of the time left, and `seconds`."""
        self._share, self._most_seconds = share, seconds

    def budget(self, task: str, share: float = 1) -> Budget:
        if self._progress:
            self._progress(task)
        allowed = min(self._limit * share, self._whole.remaining * self._share, self._most_seconds)
        self._budgets.append(self._whole.part(allowed))
        return self._budgets[-1]

    def once(self, task: str, solve: Callable[[Budget], _Found], share: float = 1) -> _Found:
        """What `solve` finds within a budget of its own. The name `task` is also its key."""
        if task not in self._found:
            self._found[task] = solve(self.budget(task, share))
        return self._found[task]

    def _answers_to(self, family: str, kind: str | None) -> Answers:
        key = family, kind or self.kind
        if key not in self._answers:
            question = Question("eluder", self.functions, self.mdp)
            if family != "eluder":
                question = bellman_question(self.mdp, self.functions, *key)
            self._answers[key] = Answers(question, self.threads)
        return self._answers[key]

    def dimension(
        self, family: str, eps: Fraction, kind: str | None = None, by_step: bool = False
    ) -> DimensionResult:
        """The narrowest bracket known so far. `family` may also be "eluder"."""
        answers = self._answers_to(family, kind)
        if not answers.has(eps, by_step):
            idle = family == "eluder" and self.assumptions.complete is False  # no bound uses it
            answers.solve(eps, self.budget(f"{family} dimension", 0.2 if idle else 1), by_step)
        return answers.at(eps)

    def profile(self, family: str, smallest: Fraction) -> Profile:
        return self._answers_to(family, None).profile(smallest, self.budget("profile"))

    def measure(self, measure: Measure, problem: Problem, **options: Any) -> Any:
        """Any measure, from its record. None after Ctrl-C."""
        budget = self.budget(measure.title)
        if budget.interrupted:
            return None
        limits = {"time_limit": budget.remaining, "threads": self.threads}
        return self._noted(compute(measure, problem, **options, **limits))

    def rank(self, kind: str | None = None) -> RankResult:
        kind = kind or self.kind
        if kind not in self.ranks:
            budget = self.budget("Bellman rank")
            self.ranks[kind] = rank_within(self.mdp, self.functions, kind, None, budget)
        return self.ranks[kind]

    @cached_property
    def assumptions(self) -> Assumptions:
        return assumptions_within(self.mdp, self.functions, None, self.budget("assumptions"))

    def _learner(self, task: str, learn: Callable[..., Any], *args: Any, **options: Any) -> Any:
        limit = self.budget(task).remaining
        shared = {"seed": self.seed, "kind": self.kind, "delta": self.delta, "time_limit": limit}
        return self._noted(learn(self.mdp, self.functions, *args, **shared, **options))

    def _noted(self, result: Any) -> Any:
        """Learn why a call that kept its own time stopped."""
        self._late_run |= result.stop == Stop.TIME_LIMIT
        if result.stop == Stop.INTERRUPTED:
            self._whole.interrupt()
        return result

    @cached_property
    def golf(self) -> GolfRun:
        return self._learner("GOLF", golf, self.episodes, self.beta)

    @cached_property
    def exact_olive(self) -> OliveRun:
        return self._learner("OLIVE, exact", olive, self.eps, exact=True)

    @cached_property
    def sampled_olive(self) -> OliveRun:
        return self._learner("OLIVE, sampled", olive, self.eps)

    @cached_property
    def trace(self) -> Trace:
        return trace(self.mdp, self.functions, self.golf, self.eps)

    @property
    def omega(self) -> Fraction:
        """1/√K."""
        return 1 / sqrt_above(Fraction(max(1, self.golf.episodes)))

    @cached_property
    def residual_bound(self) -> float:
        return max(
            residual_sizes(self.mdp, self.functions, h).max() for h in range(self.mdp.shape[0])
        )

    @cached_property
    def policy_losses(self) -> list[tuple[Fraction, Fraction]]:
        """V_f(start) − V^{π_f} and Σ_h 𝓔(f, π_f, h), for functions that GOLF played and others."""
        mdp, functions, sides = self.mdp, self.functions, []
        played = (exact_function(functions, step) for step in dict.fromkeys(steps_of(self.golf)))
        listed: Iterable[Any] = ()
        if isinstance(inner := self.structure, Listed) and not inner.free_steps:
            listed = map(inner.function, range(inner.size))
        with (budget := self.budget("policy losses")).guard():
            for q in itertools.islice(itertools.chain(played, listed), _LOSS_CHECKS):
                promised = expectation(start_of(mdp), q[0].max(axis=1))
                achieved = mdp.policy_value(q.argmax(axis=2))
                sides.append((promised - achieved, sum(own_errors(mdp, q), Fraction(0))))
                budget.check()
        return sides
