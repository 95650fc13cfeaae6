"""Dimensions of tabular and linear classes: the targets, and the sizes that close."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any

import beopt
from benchmarks import instances
from benchmarks.harness import Log, Row, Timing, closed_within, faster, isolated, timed

BALL_EPS = 0.1
SUBSETS_CAP, SIZES_CAP = 30, 12
FRESH = instances.SEEDS[0]  # the first seed of the points, and of the linear MDPs

Question = tuple[Any, ...]  # the name of a function of beopt, and its arguments


def _solve(name: str, *arguments: Any) -> Timing:
    """The last argument is the time limit. Imports and the compiled kernel are loaded first."""
    beopt.eluder_dimension(beopt.LinearClass(instances.points(20, 3)[None], 1, "inf", 1), BALL_EPS)

    def bracket() -> tuple[int, int]:
        result = getattr(beopt, name)(*arguments[:-1], time_limit=arguments[-1])
        return result.lower, result.upper

    return timed(bracket)


def _ball(d: int, count: int, seed: int = FRESH) -> tuple[str, Question]:
    functions = beopt.LinearClass(instances.points(count, d, seed)[None], 1, horizon=1)
    label = f"2-norm ball, radius 1, d = {d}, {count} points, ε = 1/10, seed {seed}"
    return label, ("eluder_dimension", functions, BALL_EPS)


def _model(name: str, family: str = "greedy", **options: Any) -> tuple[str, Question]:
    problem = beopt.catalogue.get(name, **options)
    horizon, states, actions = problem.mdp.shape
    others = "".join(f", {key} = {options[key]}" for key in ("d", "seed") if key in options)
    label = f"{name}, {family}, S = {states}, A = {actions}, H = {horizon}{others}"
    question = "be_dimension", problem.mdp, problem.functions, problem.eps, family
    return f"{label}, ε = {problem.eps}", question


def _measure(log: Log, instance: tuple[str, Question], limit: float) -> Timing:
    label, question = instance
    return log.alone(label, isolated(_solve, *question, limit))


def _first_use() -> Timing:
    """The whole process of `beopt dim linear-mdp`, with no kernel in the cache."""
    command = [sys.executable, "-m", "beopt", "dim", "linear-mdp", "--json"]
    with tempfile.TemporaryDirectory() as cache:
        started = time.perf_counter()
        output = subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache})
        seconds = time.perf_counter() - started
    result = json.loads(output)
    return Timing(result["lower"], result["upper"], seconds)


def continuous(log: Log) -> Iterator[Row]:
    yield from _linear_mdps(log)
    yield from _balls(log)
    yield from _tabular_classes(log)


def _linear_mdps(log: Log) -> Iterator[Row]:
    first = log.alone("beopt dim linear-mdp, first use", _first_use())
    yield closed_within("linear-mdp, greedy, on first use", 10, [first])
    for states in (4, 5):
        models = [_model("linear-mdp", states=states, d=2, seed=FRESH + k) for k in range(4)]
        timings = [_measure(log, model, 10) for model in models]
        yield closed_within(f"four fresh linear MDPs, {states} states, greedy", 10, timings)


def _balls(log: Log) -> Iterator[Row]:
    from benchmarks.peers.subsets import eluder_dimension

    label, question = _ball(3, 16)
    own = isolated(_solve, *question, 60)
    peer = isolated(eluder_dimension, instances.points(16, 3, FRESH), 1, BALL_EPS, SUBSETS_CAP)
    pair = log.beside(label, own, peer)
    yield faster("ball, d = 3, 16 points", "cvxpy subset search", 50, [pair])
    shapes = [(3, 24), (3, 28), (3, 32), (4, 28), (2, 60)]
    timings = [_measure(log, _ball(*shape), 60) for shape in shapes]
    yield closed_within("fresh balls of 3 × 24, 3 × 28, 3 × 32, 4 × 28, 2 × 60", 60, timings)
    for d, count in ((3, 100), (4, 100), (8, 200)):
        own = _measure(log, _ball(d, count), 20)
        yield Row(f"ball, d = {d}, {count} points", "", "a bracket at 20 s", str(own), None)


def _tabular_classes(log: Log) -> Iterator[Row]:
    small = _measure(log, _model("riverswim", states=2, horizon=4), 60)
    yield closed_within("RiverSwim, 2 states, H = 4, greedy", 60, [small])
    own = _measure(log, _model("riverswim"), 60)
    met = own.lower >= 60 and own.upper <= 155
    yield Row("RiverSwim, 4 states, H = 6, greedy", "", "inside 60..155 in 60 s", str(own), met)
    lake = beopt.load("FrozenLake-v1:map_name=8x8", horizon=30)
    cliff = beopt.load("CliffWalking-v1", horizon=30)
    questions = {
        "FrozenLake 8×8, H = 30, dirac": ("be_dimension", lake.mdp, lake.functions, 0.1, "dirac"),
        "FrozenLake 8×8, H = 30, rank": ("bellman_rank", lake.mdp, lake.functions),
        "CliffWalking, H = 30, rank": ("bellman_rank", cliff.mdp, cliff.functions),
    }
    for instance in questions.items():
        own = _measure(log, instance, 60)
        yield Row(f"tabular {instance[0]}", "", "closed", str(own), own.closed)


def continuous_sizes(log: Log) -> Iterator[Row]:
    """Grows one parameter of a fresh instance until the question stays open."""
    linear = {"d": 2, "seed": FRESH}
    ladders = [
        (_ball(2, count) for count in (100, 200, 400)),
        (_ball(3, count) for count in (36, 44, 52)),
        (_model("linear-mdp", states=n, **linear) for n in (8, 16, 32)),
        (_model("linear-mdp", horizon=n, **linear) for n in (4, 5, 6)),
        (_model("linear-mdp", d=d, seed=FRESH) for d in (3, 4)),
        (_model("linear-mdp", "dirac", states=n, d=3, seed=FRESH) for n in (10, 20, 40)),
        (_model("riverswim", states=2, horizon=n) for n in (4, 5)),
        (_model("riverswim", states=3, horizon=n) for n in (3, 4)),
    ]
    for ladder in ladders:
        for instance in ladder:
            own = _measure(log, instance, SIZES_CAP)
            yield Row(instance[0], "", "", str(own), None)
            if not own.closed:
                break
