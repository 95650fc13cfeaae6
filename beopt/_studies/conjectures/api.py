"""`refute` and `maximise`."""

import math
import numbers
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from beopt._errors import InputError, InputWarning, brief
from beopt._exact.numbers import show, whole
from beopt._measures.dimension.result import DimensionResult
from beopt._measures.rank import RankResult
from beopt._render.progress import live
from beopt._runtime.budget import Budget, thread_count
from beopt._studies.conjectures.results import Maximum, Refutation, Undecided
from beopt._studies.conjectures.runner import Runner
from beopt._studies.conjectures.search import Search
from beopt._studies.conjectures.space import Space
from beopt._studies.conjectures.tasks import REFUTES, Score

Progress = bool | Callable[[int], None]


def refute(
    claim: Callable[[Any], Any],
    space: Space,
    time_limit: float | None = 60,
    seed: int = 0,
    *,
    guide: Callable[[Any], Any] | None = None,
    max_instances: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = True,
) -> Refutation:
    """Look in `space` for an instance on which `claim` returns False, and make it small.

    The space is listed from the smallest size up, in turns with random and local search. No
    result says that the claim is true: it says which sizes were exhausted. An instance on which
    `claim` raises, as `.value` does for an open bracket, is reported in `undecided`.

    `guide` gives a number that is higher where the claim is nearer to failing, for the local
    search to follow. The search ends after `time_limit` seconds, about `max_instances` calls, or
    Ctrl-C. It runs on `jobs` cores, all by default, or on the Dask cluster at `scheduler`, and
    takes the same path for the same `seed`. `progress` is shown on standard error, unless it is
    False or a function, which then gets the number of instances tried.

    >>> import beopt
    >>> def below_two(table):
    ...     return beopt.de_dimension(table, "1/2").value < 2
    >>> found = refute(below_two, beopt.spaces.tables(3, 3, [0, 1]))
    >>> found.counterexample.shape, found.smallest
    ((2, 2), True)
    """
    _require_function(claim, "claim")
    if guide is not None:
        _require_function(guide, "guide")
    settings = _Settings(time_limit, seed, max_instances, jobs, scheduler, progress)
    search, common = _search("refute", _Refuting(claim, guide), space, guide is not None, settings)
    if not (search.refuted and search.best):
        return Refutation(None, False, **common)
    return Refutation(search.walk.build(search.best.code), search.smallest, **common)


def maximise(
    quantity: Callable[[Any], Any],
    space: Space,
    time_limit: float | None = 60,
    seed: int = 0,
    *,
    max_instances: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = True,
) -> Maximum:
    """Look in `space` for the instance on which `quantity` is greatest, the smallest among equals.

    `quantity` returns a number, a closed dimension or rank, or None where it does not apply. The
    value is the maximum over the space only if the result is `exhausted`. The other arguments are
    those of `refute`.

    >>> import beopt
    >>> space = beopt.spaces.tables(2, 3, [0, 1, 2], rank=1)
    >>> best = maximise(lambda table: beopt.de_dimension(table, "1/2"), space)
    >>> best.value, best.exhausted
    (1, True)
    """
    _require_function(quantity, "quantity")
    settings = _Settings(time_limit, seed, max_instances, jobs, scheduler, progress)
    search, common = _search("maximise", _Measuring(quantity), space, True, settings)
    if not search.best:
        return Maximum(None, None, **common)
    return Maximum(search.walk.build(search.best.code), search.best.score, **common)


@dataclass(frozen=True)
class _Settings:
    time_limit: float | None
    seed: int
    max_instances: int | None
    jobs: int | None
    scheduler: str | None
    progress: Progress


@dataclass(frozen=True)
class _Measuring:
    quantity: Callable[[Any], Any]

    def __call__(self, instance: Any) -> Any:
        value = self.quantity(instance)
        if isinstance(value, DimensionResult | RankResult):
            value = value.value
        if isinstance(value, np.generic):
            value = value.item()
        is_number = isinstance(value, numbers.Real)
        if value is None or (is_number and abs(value) < math.inf):
            return value
        raise InputError(f"expected a finite number or None, got {brief(value)}")


@dataclass(frozen=True)
class _Refuting:
    claim: Callable[[Any], Any]
    guide: Callable[[Any], Any] | None

    def __call__(self, instance: Any) -> Any:
        holds = self.claim(instance)
        if not isinstance(holds, bool | np.bool_):
            raise InputError(f"the claim must return True or False, got {brief(holds)}")
        if not holds:
            return REFUTES
        return _Measuring(self.guide)(instance) if self.guide else 0


def _require_function(function: Any, name: str) -> None:
    if not callable(function):
        raise InputError(f"{name}: expected a function of one instance, got {brief(function)}")


def _search(
    name: str, score: Score, space: Space, guided: bool, settings: _Settings
) -> tuple[Search, dict[str, Any]]:
    """The finished search, and the fields that both kinds of result have."""
    if not isinstance(space, Space):
        raise InputError(
            f"space: expected spaces.tables(…) or spaces.problems(…), got {brief(space)}"
        )
    budget, progress = Budget(settings.time_limit), settings.progress
    given = settings.max_instances
    most = math.inf if given is None else whole(given, "max_instances")
    jobs = thread_count(None) if settings.jobs is None else whole(settings.jobs, "jobs")
    search = Search(space, whole(settings.seed, "seed", least=0), budget, guided, most)
    with live(name) if progress is True else nullcontext() as update:

        def report() -> None:
            if update:
                update(_status(search, guided))
            elif callable(progress):
                progress(search.calls)

        Runner(space, score, budget, jobs).run(search, settings.scheduler, report)
    undecided = tuple(Undecided(search.walk.build(code), error) for code, error in search.errors)
    if undecided:
        message = f"{name}: no answer on {search.error_count:,} instances; see `undecided`"
        warnings.warn(f"{message}. The smallest gave {undecided[0].error}", InputWarning, 3)
    sizes = search.exhausted_sizes
    return search, {
        "exhausted": len(sizes) == len(search.walk.sizes),
        "checked": search.checked,
        "exhausted_sizes": tuple(sizes),
        "axes": search.walk.axes,
        "undecided": undecided,
        "undecided_count": search.error_count,
        "space": repr(space),
        "seed": int(settings.seed),
        "stop": budget.stop,
    }


def _status(search: Search, guided: bool) -> str:
    text = f"{search.calls:,} tried"
    if search.best and search.refuted:
        return f"{text}, a counterexample of {search.best.cells} cells"
    return f"{text}, best {show(search.best.score)}" if search.best and guided else text
