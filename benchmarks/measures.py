"""The Bellman rank of Gymnasium's tables, and the neighbouring measures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import beopt
from benchmarks.harness import Log, Row, Timing, isolated, timed

SECONDS = 30


def _solve(function: str, *arguments: Any) -> Timing:
    def work() -> tuple[float, float]:
        result = getattr(beopt, function)(*arguments, time_limit=SECONDS)
        return float(result.lower), float(result.upper)

    return timed(work)


def _bandit(rows: np.ndarray) -> tuple[beopt.MDP, beopt.FiniteClass]:
    actions = rows.shape[1]
    mdp = beopt.MDP(np.ones((1, actions, 1), dtype=int), [[0] * actions], horizon=1)
    return mdp, beopt.FiniteClass(rows[:, None, None])


def measures(log: Log) -> Iterator[Row]:
    rng = np.random.default_rng()
    questions: dict[str, tuple[Any, ...]] = {}
    for name in ("CliffWalking-v1", "FrozenLake8x8-v1"):
        problem = beopt.load(name, horizon=100)
        questions[f"rank, {name}, H = 100"] = "bellman_rank", problem.mdp, problem.functions
        questions[f"coverability, {name}, H = 100"] = "coverability", problem.mdp
    questions["star number, 0/1, 40 × 40"] = "star_number", rng.integers(2, size=(40, 40)), 0.5
    questions["star number, uniform, 30 × 30"] = "star_number", rng.random((30, 30)), 0.1
    for side, rounds in ((20, 10), (6, 30)):
        problem = _bandit(rng.integers(100, size=(side, side)) / 100)
        questions[f"SEC, {side} × {side}, T = {rounds}"] = "sec", *problem, rounds, "dirac"
    for name, question in questions.items():
        timing = log.alone(name, isolated(_solve, *question))
        yield Row(name, "", f"closed in {SECONDS} s", str(timing), timing.closed)
