"""GOLF's β and OLIVE's sample sizes, set from pilot runs. Neither carries a guarantee.

Both follow one rule: find the least value with which the pilots kept Q*, and add a margin. Pilots
are scored against the true MDP, as any tuning is. Their seeds are fixed, so that the runs of all
seeds share one value, and the run itself still sees only its own samples.
"""

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from beopt._errors import InputError
from beopt._learners.golf_run import GolfRun
from beopt._learners.olive_run import OliveRun
from beopt._learners.sampler import MOST_SAMPLES
from beopt._runtime.budget import Budget, Stop

_PILOTS = 4  # of GOLF, that must keep Q* in a row
_OLIVE_PILOTS = 10  # more, since OLIVE never gets back a function that it has eliminated
_MOST_PILOTS = 20
_MARGIN = Fraction(3, 2)
_FIRST_SEED = 2**64  # out of the way of the seeds that people choose


def calibrated_beta(pilot: Callable[[Any, int], GolfRun], default: Fraction, budget: Budget) -> Any:
    """`pilot` plays a run with a β and a seed. The first has the default β, which is too wide."""
    beta: Any = default
    needed, kept = 0.0, 0
    for seed in range(_FIRST_SEED, _FIRST_SEED + _MOST_PILOTS):
        run = pilot(beta, seed)
        _pass_on_stop(run.stop, budget)
        if run.least_beta is None:
            raise InputError('beta: "calibrated" needs Q* to be in the class, and it is not')
        kept = kept + 1 if seed > _FIRST_SEED and run.least_beta <= beta else 0
        needed = max(needed, run.least_beta)
        beta = float(_MARGIN * Fraction(needed))
        if kept == _PILOTS:
            break
    return beta


def calibrated_samples(
    pilot: Callable[[int, int, int], OliveRun], optimal_value: Fraction, budget: Budget
) -> tuple[int, int]:
    """The sizes for the two estimates. `pilot` plays a run with both sizes and a seed.

    The sizes grow together until the pilots pass, and then each is halved while they still do.
    A pilot passes if it accepts an ε-optimal policy, and its optimism never fell below V*.
    """

    def passes(act: int, elim: int) -> bool:
        for seed in range(_FIRST_SEED, _FIRST_SEED + _OLIVE_PILOTS):
            run = pilot(act, elim, seed)
            _pass_on_stop(run.stop, budget)
            if run.stop or run.suboptimality is None or run.suboptimality > run.eps:
                return False
            last = run.phases[-1]
            if last.optimism + last.gap < optimal_value - run.eps / 10**6:
                return False
        return True

    sizes = itertools.takewhile(lambda n: 2 * n <= MOST_SAMPLES, (4**k for k in itertools.count()))
    act = elim = next((n for n in sizes if passes(n, n)), 0)
    if not act:
        raise InputError("calibrated: no sample size passes; Q* may not be in the class")
    while act > 1 and passes(act // 2, elim):
        act //= 2
    while elim > 1 and passes(act, elim // 2):
        elim //= 2
    return math.floor(_MARGIN * act), math.floor(_MARGIN * elim)


def _pass_on_stop(stop: Any, budget: Budget) -> None:
    if stop == Stop.INTERRUPTED:
        budget.interrupt()
    budget.check()
