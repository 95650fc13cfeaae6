"""Dimensions of tables, of FrozenLake and of continuous classes."""

import itertools
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

import beopt
from benchmarks import instances
from benchmarks.harness import Log, Row, Timing, closed_within, faster, isolated, timed
from benchmarks.instances import EPS, TABLE_KINDS

CP_SAT_CAP, SUBSETS_CAP, SIZES_CAP = 100, 300, 30
VARIANTS = list(itertools.product(("dirac", "greedy"), ("q", "v")))


def solve(question: str, *arguments: Any) -> Timing:
    """The last argument is the time limit. Imports and the compiled kernel are loaded first."""
    beopt.de_dimension(instances.table("dirac", 30), EPS)
    beopt.eluder_dimension(beopt.LinearClass([[[1], [2]]], 1, "inf", 1), 0.1)
    result = getattr(beopt, question)
    return timed(lambda: _bracket(result(*arguments[:-1], time_limit=arguments[-1])))


def _bracket(result: Any) -> tuple[int, int]:
    return result.lower, result.upper


def cp_sat(tables: list[Any], eps: Any, by_step: bool = False) -> Timing:
    from benchmarks.peers.cp_sat import dimensions

    return dimensions(tables, Fraction(eps), CP_SAT_CAP, by_step)


def _table(log: Log, kind: str, rows: int, limit: float, seed: int | None = None) -> Any:
    table = instances.table(kind, rows, seed)
    own = isolated(solve, "de_dimension", table, EPS, limit)
    name = f"{kind}-{rows}" + ("" if seed is None else f", seed {seed}")
    return log.beside(name, own, isolated(cp_sat, [table.tolist()], EPS))


def tables_30(log: Log) -> Iterator[Row]:
    for work, seed in (("the four 30-row tables", None), ("four fresh 30-row tables", 1)):
        yield faster(work, "CP-SAT", 500, [_table(log, k, 30, 60, seed) for k in TABLE_KINDS])


def tables_50(log: Log) -> Iterator[Row]:
    timings = [_table(log, kind, 50, 120)[0] for kind in TABLE_KINDS]
    yield closed_within("the four 50-row tables", 60, timings)


def tables_100(log: Log) -> Iterator[Row]:
    timings = [_table(log, kind, 100, 600)[0] for kind in ("sparse", "lowrank")]
    yield closed_within("sparse-100, lowrank-100", 600, timings)
    pairs = [_table(log, kind, 100, CP_SAT_CAP) for kind in ("dirac", "greedy")]
    gaps = ", ".join(f"{own.gap} against {peer.gap}" for own, peer in pairs)
    met = all(2 * own.gap <= peer.gap for own, peer in pairs)
    yield Row("dirac-100, greedy-100", "CP-SAT", "half its gap", gaps, met)


def _lake(variant: tuple[str, str], by_step: bool) -> Timing:
    """With `by_step`, the sum over steps. beopt's time includes building the tables."""
    solve("de_dimension", [[1]], 1, None)
    lake = beopt.load("frozen-lake")

    def bracket() -> tuple[int, int]:
        result = beopt.be_dimension(lake.mdp, lake.functions, lake.eps, *variant, by_step=by_step)
        return (sum(part.value for part in result.steps or [result]),) * 2

    return timed(bracket)


def lakes(log: Log) -> Iterator[Row]:
    lake = beopt.load("frozen-lake")
    for work, by_step in (("every step", True), ("the maximum only", False)):
        pairs = []
        for variant in VARIANTS:
            steps = [beopt.bellman_table(lake.mdp, lake.functions, h, *variant) for h in range(12)]
            peer = isolated(cp_sat, [step.tolist() for step in steps], lake.eps, by_step)
            own = isolated(_lake, variant, by_step)
            pairs.append(log.beside("{} {}, {}".format(*variant, work), own, peer))
        yield faster(f"FrozenLake, four BE dimensions, {work}", "CP-SAT", 100, pairs)
    lake, brackets = beopt.load("frozen-lake:maps=64"), []
    for variant in VARIANTS:
        own = isolated(solve, "be_dimension", lake.mdp, lake.functions, lake.eps, *variant, 60)
        brackets.append(str(log.alone("64 maps, {} {}".format(*variant), own)))
    yield Row("the same with 64 maps", "", "", ", ".join(brackets), None)


def _ball(count: int, d: int) -> beopt.LinearClass:
    return beopt.LinearClass(instances.points(count, d)[None], 1, horizon=1)


def continuous(log: Log) -> Iterator[Row]:
    from benchmarks.peers.subsets import eluder_dimension

    own = isolated(solve, "eluder_dimension", _ball(16, 3), 0.1, 60)
    peer = isolated(eluder_dimension, instances.points(16, 3), 1, 0.1, SUBSETS_CAP)
    pair = log.beside("ball, d = 3, 16 points", own, peer)
    yield faster("eluder dimension, d = 3, 16 points", "cvxpy subset search", 50, [pair])
    lake = beopt.load("FrozenLake-v1:map_name=8x8", horizon=30)
    own = isolated(solve, "be_dimension", lake.mdp, lake.functions, 0.1, "dirac", 60)
    log.alone("FrozenLake 8×8, tabular, dirac", own)
    yield Row("FrozenLake 8×8, tabular", "", "closed", str(own), own.closed)
    own = log.alone(
        "ball, d = 8, 200 points", isolated(solve, "eluder_dimension", _ball(200, 8), 0.1, 10)
    )
    yield Row("d = 8, 200 points", "", "a bracket at 10 s", str(own), own.seconds < 11)


def _profile(table: np.ndarray, separately: bool) -> Timing:
    solve("de_dimension", [[1]], 1, None)
    scales = [
        eps for size in beopt.de_profile(table).breakpoints for eps in (size - Fraction(1, 2), size)
    ]

    def total() -> tuple[int, int]:
        if separately:
            return (sum(beopt.de_dimension(table, eps).value for eps in scales),) * 2
        stairs = beopt.de_profile(table)
        return (sum(stairs.at(eps).value for eps in scales),) * 2

    return timed(total)


def profile(log: Log) -> Iterator[Row]:
    pairs = []
    for kind in ("dirac", "greedy", "lowrank"):
        own, peer = (isolated(_profile, instances.table(kind, 30), mode) for mode in (False, True))
        pairs.append(log.beside(f"profile of {kind}-30", own, peer))
    yield faster("profiles of 30-row tables", "a solve on each side of each breakpoint", 1, pairs)


def sizes(log: Log) -> Iterator[Row]:
    """Grows fresh instances of each kind until one stays open."""
    ladders: dict[str, dict[str, tuple[Any, ...]]] = {
        f"{kind} table": {
            f"{rows} rows": ("de_dimension", instances.table(kind, rows, 2), EPS)
            for rows in (50, 70, 100, 150)
        }
        for kind in TABLE_KINDS
    }
    ladders["table by MILP"] = {
        f"{n} × {n}": ("de_dimension", instances.table("dirac", 30, 2)[:n, :n], EPS, "milp")
        for n in (10, 12, 15, 20)
    }
    lakes = {n: beopt.load(f"frozen-lake:maps={n}") for n in (24, 32, 48)}
    for family in ("dirac", "greedy"):
        ladders[f"FrozenLake, {family}"] = {
            f"{n} maps": ("be_dimension", lake.mdp, lake.functions, lake.eps, family)
            for n, lake in lakes.items()
        }
    ladders["ball, d = 3"] = {
        f"{n} points": ("eluder_dimension", _ball(n, 3), 0.1) for n in (16, 20, 24, 32)
    }
    for work, names in {
        "BE, linear MDP": [f"linear-mdp:states={n}" for n in (2, 3, 4, 6, 8)],
        "BE, tabular": [f"riverswim:states=2,horizon={n}" for n in (2, 3, 4)],
    }.items():
        problems = {name.partition(":")[2]: beopt.load(name) for name in names}
        ladders[f"{work}, greedy"] = {
            name: ("be_dimension", p.mdp, p.functions, p.eps) for name, p in problems.items()
        }
    for work, rungs in ladders.items():
        for size, question in rungs.items():
            if not log.alone(f"{work}, {size}", isolated(solve, *question, SIZES_CAP)).closed:
                break
    yield from ()
