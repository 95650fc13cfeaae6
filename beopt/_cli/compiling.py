"""The command compile. numba compiles one function at a time, so the kernels get processes."""

import time
from collections.abc import Callable

import beopt
from beopt._cli import common as cli

_MOST_PROCESSES = 3  # together they stay under 1 GiB


def compile_kernels() -> None:
    """Compile the searches now, so that no later time limit pays for it."""
    from joblib import delayed

    from beopt._measures.star.search import compile_star_search
    from beopt._runtime.budget import thread_count
    from beopt._sequences.convex.tester import compile_convex_search
    from beopt._sequences.search.driver import compile_searches
    from beopt._studies.pools import local_results

    longest_first = compile_searches, compile_convex_search, _tabular_step, _linear_step
    calls = map(delayed(_until_cached), (*longest_first, compile_star_search))
    processes = min(_MOST_PROCESSES, thread_count(None))
    with cli.live("compiling"), local_results(calls, processes, ordered=False) as results:
        list(results)


def _until_cached(job: Callable[[], None]) -> None:
    """The interpreter may answer a question before its kernel is ready."""
    from beopt._solvers import background

    job()
    while background.busy():
        time.sleep(0.05)


def _tabular_step() -> None:
    """This step is just too large for the interpreter."""
    beopt.golf_step(beopt.TabularClass((3, 8, 2), 0, [3, 2, 1]), _transitions(), 0.1)


def _linear_step() -> None:
    import numpy as np

    features = np.random.default_rng(0).integers(1, 9, (8, 2, 2))
    beopt.golf_step(beopt.LinearClass(features, 1, horizon=3), _transitions(), 9)


def _transitions() -> list[tuple[int, int, int, float, int]]:
    import numpy as np

    rng = np.random.default_rng(0)
    return [(h, s, a, 0.5, t) for h, s, a in np.ndindex(3, 8, 2) for t in rng.integers(8, size=3)]
