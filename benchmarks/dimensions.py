"""Dimensions of tables and of FrozenLake, on seeds that no test uses."""

import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

import beopt
from benchmarks import instances
from benchmarks.harness import Log, Row, Timing, closed_within, faster, isolated, timed
from benchmarks.instances import EPS, SEEDS, TABLE_KINDS
from beopt._sequences.search.driver import compile_searches

CP_SAT_CAP, SIZES_CAP = 30, 10
VARIANTS = list(itertools.product(("dirac", "greedy"), ("q", "v")))


def solve(question: str, *arguments: Any) -> Timing:
    """The last argument is the time limit. Imports and the compiled kernels are loaded first."""
    compile_searches()
    beopt.de_dimension(instances.table("dirac", 30), EPS)
    result = getattr(beopt, question)
    return timed(lambda: _bracket(result(*arguments[:-1], time_limit=arguments[-1])))


def _bracket(result: Any) -> tuple[int, int]:
    return result.lower, result.upper


def cp_sat(tables: list[Any], eps: Any, by_step: bool = False) -> Timing:
    from benchmarks.peers.cp_sat import dimensions

    return dimensions(tables, Fraction(eps), CP_SAT_CAP, by_step)


def _table(kind: str, rows: int, seed: int, limit: float) -> tuple[str, Timing]:
    own = isolated(solve, "de_dimension", instances.table(kind, rows, seed), EPS, limit)
    return f"{kind}-{rows}, seed {seed}", own


def _reported(work: str, timings: Sequence[Timing]) -> Row:
    return Row(work, "", "", ", ".join(map(str, timings)), None)


def tables_30(log: Log) -> Iterator[Row]:
    pairs = []
    for kind, seed in itertools.product(TABLE_KINDS, SEEDS[:2]):
        peer = isolated(cp_sat, [instances.table(kind, 30, seed).tolist()], EPS)
        pairs.append(log.beside(*_table(kind, 30, seed, 60), peer))
    yield faster("30-row tables, two of each kind", "CP-SAT", 1000, pairs)


def tables_50(log: Log) -> Iterator[Row]:
    for kind in TABLE_KINDS:
        seeds = SEEDS if kind == "greedy" else SEEDS[:2]
        timings = [log.alone(*_table(kind, 50, seed, 30)) for seed in seeds]
        yield closed_within(f"{kind} tables of 50 rows", 10, timings)


def tables_100(log: Log) -> Iterator[Row]:
    timings = [log.alone(*_table("greedy", 100, seed, 30)) for seed in SEEDS[:3]]
    measured, met = ", ".join(map(str, timings)), all(t.gap <= 3 for t in timings)
    yield Row("greedy tables of 100 rows", "", "a gap of at most 3 in 30 s", measured, met)
    for kind in ("dirac", "lowrank", "sparse"):
        own = log.alone(*_table(kind, 100, SEEDS[0], 30))
        yield _reported(f"a {kind} table of 100 rows", [own])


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
    own = isolated(solve, "eluder_dimension", lake.functions, lake.eps, 30)
    yield _reported("FrozenLake, eluder dimension", [log.alone("eluder dimension", own)])


def _random_lake(log: Log, maps: int, family: str, seed: int, limit: float) -> Timing:
    lake = beopt.load(f"frozen-lake:maps={maps},seed={seed}")
    own = isolated(solve, "be_dimension", lake.mdp, lake.functions, lake.eps, family, limit)
    return log.alone(f"{maps} maps, {family}, seed {seed}", own)


def large_lakes(log: Log) -> Iterator[Row]:
    """The first 16 maps are always the same, and the seed draws the others."""
    for maps, limit in ((32, 10), (36, 30), (44, 120)):
        timings = [_random_lake(log, maps, "dirac", seed, limit) for seed in SEEDS[:3]]
        yield closed_within(f"FrozenLake, {maps} maps, dirac", limit, timings)
    for maps, family in ((64, "dirac"), (44, "greedy"), (64, "greedy")):
        timings = [_random_lake(log, maps, family, seed, 20) for seed in SEEDS[:2]]
        yield _reported(f"FrozenLake, {maps} maps, {family}", timings)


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
        table = instances.table(kind, 30, SEEDS[0])
        own, peer = (isolated(_profile, table, separately) for separately in (False, True))
        pairs.append(log.beside(f"profile of {kind}-30", own, peer))
    yield faster("profiles of 30-row tables", "a solve on each side of each breakpoint", 1, pairs)


def sizes(log: Log) -> Iterator[Row]:
    """The sizes that have no target: 70 rows, and the MILP until a table stays open."""
    for kind in TABLE_KINDS:
        own = log.alone(*_table(kind, 70, SEEDS[0], SIZES_CAP))
        yield _reported(f"a {kind} table of 70 rows", [own])
    for side in (10, 12, 15, 20):
        table = instances.table("dirac", 30, SEEDS[0])[:side, :side]
        own = isolated(solve, "de_dimension", table, EPS, "milp", SIZES_CAP)
        yield _reported(f"{side} × {side} by the MILP", [log.alone(f"MILP, {side} × {side}", own)])
        if not own.closed:
            break
