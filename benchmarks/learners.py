"""The optimistic steps, and whole runs of GOLF and OLIVE."""

from collections.abc import Iterator
from typing import Any

import beopt
from benchmarks import instances
from benchmarks.harness import Log, Row, Timing, closed_within, faster, isolated, timed
from benchmarks.peers import big_m

STEP_CAP, OLIVE_CAP, SIZES_CAP = 60, 300, 30


def _warm_up() -> None:
    for name in ("tabular-8x3x5", "linear-5x2x3"):
        beopt.golf_step(*instances.golf_case(name))


def _step(case: tuple[Any, ...], limit: float) -> Timing:
    def bracket() -> tuple[float, float]:
        step = beopt.golf_step(*case, time_limit=limit)
        return step.value, step.upper

    _warm_up()
    return timed(bracket)


def _both(log: Log, name: str, seed: int | None = None) -> tuple[Timing, Timing]:
    case = instances.golf_case(name, seed)
    own, peer = isolated(_step, case, STEP_CAP), isolated(big_m.golf_step, *case, STEP_CAP)
    return log.beside(name + ("" if seed is None else f", seed {seed}"), own, peer)


def golf_steps(log: Log) -> Iterator[Row]:
    steps = {name: _both(log, name) for name in instances.ladder()}
    tabular = [steps[f"tabular-{size}"] for size in ("5x3x4", "6x2x6", "8x3x5")]
    yield faster("tabular GOLF steps, 5×3×4 to 8×3×5", "SCIP", 100, tabular)
    yield closed_within("tabular 16×4×6", 60, [steps["tabular-16x4x6"][0]])
    linear = [steps[f"linear-{size}"] for size in ("5x2x3", "8x3x4")]
    yield faster("linear GOLF steps, 5×2×3 and 8×3×4", "SCIP", 10, linear)
    yield closed_within("linear 8×3×4", 60, [steps["linear-8x3x4"][0]])
    for name, target in (("tabular-6x3x4", 100), ("linear-6x2x3", 10)):
        yield faster(f"fresh {name}", "SCIP", target, [_both(log, name, seed) for seed in (1, 2)])


def _golf_run(cold: bool) -> Timing:
    _warm_up()
    mdp = instances.random_mdp(5, 3, 4, seed=0)
    functions = beopt.TabularClass.for_mdp(mdp)
    seen = beopt.golf(mdp, functions, 1_000, 1, seed=0).data
    data = [(h, s, a, float(r), t) for h, s, a, r, t in seen]

    def mean_optimism() -> tuple[float, float]:
        if cold:
            steps = (beopt.golf_step(functions, data[: 4 * k], 1) for k in range(1_000))
            return (sum(step.value for step in steps) / 1_000,) * 2
        return (beopt.golf(mdp, functions, 1_000, 1, seed=0).optimism.mean(),) * 2

    return timed(mean_optimism)


def _lake_run(episodes: int) -> Timing:
    lake = beopt.load("frozen-lake")
    return timed(lambda: (beopt.golf(lake.mdp, lake.functions, episodes, seed=0).regret[-1],) * 2)


def golf_runs(log: Log) -> Iterator[Row]:
    pair = log.beside("GOLF, tabular 5×3×4", *(isolated(_golf_run, cold) for cold in (False, True)))
    yield faster("1,000 GOLF episodes, tabular 5×3×4", "1,000 cold steps", 3, [pair])
    few, many = (
        log.alone(f"GOLF, FrozenLake, {count:,} episodes", isolated(_lake_run, count))
        for count in (20_000, 200_000)
    )
    growth = many.seconds / few.seconds
    yield Row("ten times the episodes", "", "about 10× the time", f"{growth:.1f}×", growth < 13)


def _olive_run(name: str, baseline: bool) -> Timing:
    """Both sides get the same d, so neither pays for the dimension."""
    problem = beopt.load(name)
    mdp, functions = problem.mdp, problem.functions
    first = beopt.olive(mdp, functions, problem.eps, exact=True, max_phases=1)

    def accepted() -> tuple[float, float]:
        if baseline:
            return big_m.exact_olive(mdp, functions, first.zeta_act, first.zeta_elim, OLIVE_CAP)
        run = beopt.olive(mdp, functions, problem.eps, exact=True, dimension=first.dimension)
        return 0, int(bool(run.stop) or run.suboptimality > problem.eps)

    import pyomo.environ  # noqa: F401

    return timed(accepted)


def olive_runs(log: Log) -> Iterator[Row]:
    for work, names in {
        "RiverSwim, 4 and 5 states": ("riverswim", "riverswim:states=5,horizon=7"),
        "RiverSwim, 6 states, H = 8": ("riverswim:states=6,horizon=8",),
        "a linear MDP": ("linear-mdp", "linear-mdp:states=6,actions=3,d=3,horizon=4"),
    }.items():
        pairs = [
            log.beside(name, *(isolated(_olive_run, name, side) for side in (False, True)))
            for name in names
        ]
        yield faster(f"OLIVE runs on {work}", "a MILP for each phase", 3, pairs)


def step_sizes(log: Log) -> Iterator[Row]:
    """Grows fresh steps of each kind until one stays open."""
    for kind, rungs in {
        "tabular": ("16x4x6", "32x4x8", "48x4x10", "64x4x12"),
        "linear": ("8x3x4", "12x3x4", "16x3x5", "24x4x6"),
    }.items():
        for size in rungs:
            case = instances.golf_case(f"{kind}-{size}", seed=3)
            if not log.alone(f"{kind}-{size}", isolated(_step, case, SIZES_CAP)).closed:
                break
    yield from ()
