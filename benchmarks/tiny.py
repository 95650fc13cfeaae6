"""Questions so small that their cost decides how many a search for counterexamples can try."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

import beopt
from benchmarks.harness import Log, Row, Timing, faster, isolated, timed
from benchmarks.instances import SEEDS
from benchmarks.peers.brute_force import dimension

TABLES, PROBLEMS = 300, 100
_ENTRIES: dict[str, Callable[[np.random.Generator], Any]] = {
    "0 to 3": lambda rng: rng.integers(4, size=(4, 4)),
    "−9 to 9": lambda rng: rng.integers(-9, 10, (4, 4)),
    "quarters": lambda rng: rng.integers(-8, 9, (4, 4)) * Fraction(1, 4),
    "floats": lambda rng: rng.uniform(-2, 2, (4, 4)),
}


def _each(answer: Callable[[Any], int], cases: Any) -> Timing:
    """The sum of the answers, and the time for one case. One call first loads the modules."""
    answer(cases[0])
    timing = timed(lambda: (sum(map(answer, cases)),) * 2)
    return Timing(timing.lower, timing.upper, timing.seconds / len(cases))


def _tables(entries: str, by_peer: bool) -> Timing:
    """Both sides start from lists of lists, so beopt's time includes building its `Table`."""
    rng, eps = np.random.default_rng(SEEDS[0]), Fraction(1, 2)
    tables = [_ENTRIES[entries](rng).tolist() for _ in range(TABLES)]
    if by_peer:
        return _each(lambda table: dimension(table, eps), tables)
    return _each(lambda table: beopt.de_dimension(table, eps).value, tables)


def _problem(source: str, seed: int) -> int:
    """3 states, 2 actions, 3 steps and 5 functions or layers, with the greedy family."""
    if source == "floats":
        rng = np.random.default_rng(seed)
        mdp = beopt.MDP(rng.dirichlet(np.ones(3), (3, 3, 2)), rng.random((3, 3, 2)))
        return beopt.be_dimension(mdp, beopt.FiniteClass(rng.random((5, 3, 3, 2))), 0.1).value
    problem = beopt.catalogue.get("random", kind=source, seed=seed)
    return beopt.be_dimension(problem.mdp, problem.functions, problem.eps).value


def _problems(source: str) -> Timing:
    return _each(lambda seed: _problem(source, seed), range(1_000, 1_000 + PROBLEMS))


def tiny(log: Log) -> Iterator[Row]:
    pairs = [
        log.beside(f"4 × 4, {name}", isolated(_tables, name, False), isolated(_tables, name, True))
        for name in _ENTRIES
    ]
    yield faster("a 4 × 4 table, per call", "brute force in fractions", 2, pairs)
    for source, work in {
        "finite": "a random finite class in short fractions",
        "product": "the same with a product class",
        "floats": "a finite class and an MDP in random floats",
    }.items():
        seconds = log.alone(f"random problem, {source}", isolated(_problems, source)).seconds
        measured = f"{1_000 * seconds:.2g} ms"
        yield Row(f"{work}, built and solved", "", "3 ms", measured, seconds <= 0.003)
