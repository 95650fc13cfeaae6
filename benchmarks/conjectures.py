"""How soon `refute` breaks two false claims, and how soon it exhausts a space."""

import time
from collections.abc import Iterator

import numpy as np

import beopt
from benchmarks.harness import Log, Row, Timing, closed_within, isolated

SECONDS, SEEDS = 60, 5


def _be(problem: beopt.Problem, family: str) -> int:
    return beopt.be_dimension(problem.mdp, problem.functions, "1/4", family=family).value


def greedy_at_most_dirac(problem: beopt.Problem) -> bool:
    return _be(problem, "greedy") <= _be(problem, "dirac")


def be_at_most_eluder(problem: beopt.Problem) -> bool:
    return _be(problem, "dirac") <= beopt.eluder_dimension(problem.functions, "1/4").value


def at_most_the_rows(table: beopt.Table) -> bool:
    return beopt.de_dimension(table, "1/2").value <= table.shape[0]


def _refute(claim: object, seed: int) -> Timing:
    """The bracket is closed at 1 if a counterexample was found. The time includes shrinking it."""
    started = time.perf_counter()
    found = beopt.refute(claim, beopt.spaces.problems(), time_limit=SECONDS, seed=seed)
    return Timing(found.counterexample is not None, 1, time.perf_counter() - started)


def _exhaust() -> Timing:
    started = time.perf_counter()
    found = beopt.refute(at_most_the_rows, beopt.spaces.tables(3, 3, range(4)), time_limit=SECONDS)
    return Timing(found.exhausted, 1, time.perf_counter() - started)


def conjectures(log: Log) -> Iterator[Row]:
    seeds = np.random.default_rng().integers(10**6, size=SEEDS).tolist()
    for claim in (greedy_at_most_dirac, be_at_most_eluder):
        name = claim.__name__.replace("_", " ")
        runs = [log.alone(f"{name}, seed {seed}", isolated(_refute, claim, seed)) for seed in seeds]
        yield closed_within(f"refuting “{name}”", SECONDS, runs)
    work = "every table up to 3 × 3 over 0, 1, 2, 3"
    yield closed_within(work, SECONDS, [log.alone(work, isolated(_exhaust))])
