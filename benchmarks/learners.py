"""The optimistic steps, and whole runs of GOLF and OLIVE, on seeds that no test uses.

Each side first solves another problem, so neither is charged for imports or for compiling.
"""

import statistics
from collections.abc import Iterator

import beopt
from benchmarks import step_cases
from benchmarks.harness import Bracket, Log, Row, Timing, closed_within, faster, isolated, timed
from benchmarks.instances import SEEDS
from benchmarks.peers import big_m
from benchmarks.step_cases import REGIONS, Case

STEP_CAP, TABULAR_SCIP_CAP, OLIVE_CAP, SIZES_CAP = 60, 10, 120, 10


def _step(case: Case, limit: float, infimum: str = "span") -> Timing:
    def bracket() -> Bracket:
        step = beopt.golf_step(*case, time_limit=limit, infimum=infimum)
        return step.value, step.upper

    for other in (step_cases.tabular(8, 3, 5, 0), step_cases.linear(5, 2, 3, 3, 0)):
        beopt.golf_step(*other)
    if infimum == "class":
        beopt.golf_step(*step_cases.misspecified("ball", 3, 2, 2, 0), infimum=infimum)
    return timed(bracket)


def _misspecified_step(region: str, states: int, horizon: int, d: int, seed: int) -> Timing:
    return _step(step_cases.misspecified(region, states, horizon, d, seed), 10, "class")


def _scip_step(case: Case, cap: float) -> Timing:
    big_m.golf_step(*step_cases.linear(2, 2, 2, 2, 0), cap)

    def bracket() -> Bracket:
        found = big_m.golf_step(*case, cap)
        return found.lower, found.upper

    return timed(bracket)


def _name(kind: str, size: tuple[int, ...], seed: int) -> str:
    return f"{kind} {'×'.join(map(str, size))}, seed {seed}"


def _against_scip(log: Log, name: str, case: Case, cap: float) -> tuple[Timing, Timing]:
    return log.beside(name, isolated(_step, case, STEP_CAP), isolated(_scip_step, case, cap))


def golf_steps(log: Log) -> Iterator[Row]:
    """A size is states × actions × horizon."""
    pairs = [
        _against_scip(
            log, _name("tabular", size, s), step_cases.tabular(*size, s), TABULAR_SCIP_CAP
        )
        for size, s in zip([(5, 3, 4), (6, 2, 6), (8, 3, 5)], SEEDS)
    ]
    yield faster("tabular GOLF steps, 5×3×4 to 8×3×5", "SCIP", 100, pairs)
    size = 16, 4, 6
    timings = [
        log.alone(
            _name("tabular", size, s), isolated(_step, step_cases.tabular(*size, s), STEP_CAP)
        )
        for s in SEEDS[:3]
    ]
    yield closed_within("tabular GOLF steps, 16×4×6", 60, timings)


def linear_steps(log: Log) -> Iterator[Row]:
    for size, seeds in [((5, 2, 3), SEEDS), ((8, 3, 4), SEEDS[:3])]:
        pairs = [
            _against_scip(log, _name("linear", size, s), step_cases.linear(*size, 3, s), STEP_CAP)
            for s in seeds
        ]
        yield faster(f"linear GOLF steps, {'×'.join(map(str, size))}, d = 3", "SCIP", 100, pairs)
    size = 20, 3, 3
    timings = [
        log.alone(_name("linear", size, s), isolated(_step, step_cases.linear(*size, 4, s), 30))
        for s in SEEDS
    ]
    yield closed_within("linear GOLF steps, 20×3×3, d = 4", 30, timings)


def class_infimum(log: Log) -> Iterator[Row]:
    """On one box under both infima, and on classes that the least-squares fits leave."""
    ratios = []
    for seed in SEEDS[:3]:
        case, name = step_cases.tabular(8, 3, 5, seed), _name("tabular", (8, 3, 5), seed)
        own, span = log.beside(name, *(isolated(_step, case, 10, x) for x in ("class", "span")))
        ratios.append(own.seconds / span.seconds)
    ratio = statistics.median(ratios)
    work = "the class's infimum, a box that holds every target"
    yield Row(work, "the span's", "about the same time", f"{ratio:.2f}× the time", ratio < 1.25)
    timings = []
    for seed in SEEDS[:3]:
        case, name = step_cases.tabular(8, 3, 5, seed, True), _name("clipped", (8, 3, 5), seed)
        timings.append(log.alone(name, isolated(_step, case, 10, "class")))
    yield closed_within("the class's infimum, a box that targets rise above", 1, timings)
    timings = []
    for region, seed in [(region, seed) for region in REGIONS for seed in SEEDS[:2]]:
        own = isolated(_misspecified_step, region, 4, 2, 2, seed)
        timings.append(log.alone(_name(region, (4, 2, 2), seed), own))
    yield closed_within("the class's infimum, d = 2, H = 2, four regions", 10, timings)
    own = isolated(_misspecified_step, "ball", 6, 3, 3, SEEDS[0])
    log.alone(_name("ball", (6, 2, 3), SEEDS[0]), own)
    yield Row("the class's infimum, a ball, d = 3, H = 3", "", "", str(own), None)


def _golf_run(cold: bool) -> Timing:
    beopt.golf_step(*step_cases.tabular(8, 3, 5, 0))
    mdp = step_cases.random_mdp(5, 3, 4, SEEDS[0])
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


def _linear_run(seed: int) -> Timing:
    """The bracket is the episodes that were played with an exact step, out of 1,000."""
    beopt.golf_step(*step_cases.linear(5, 2, 3, 3, 0))
    problem = beopt.load(f"linear-mdp:states=6,d=3,actions=3,seed={seed}")

    def played() -> Bracket:
        run = beopt.golf(problem.mdp, problem.functions, 1_000, 0.3, seed=seed, time_limit=60)
        return run.episodes * run.exact, 1_000

    return timed(played)


def golf_runs(log: Log) -> Iterator[Row]:
    runs = [log.alone(f"GOLF, linear MDP, seed {s}", isolated(_linear_run, s)) for s in SEEDS[:3]]
    yield closed_within("1,000 GOLF episodes, linear MDP 6×3×3, d = 3", 60, runs)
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
    # beopt loads its compiled search only for a large step, while the peer needs only its imports.
    warm_up = "riverswim:states=3,horizon=3" if baseline else "riverswim:states=5,horizon=8"
    problem, other = beopt.load(name), beopt.load(warm_up)
    first = beopt.olive(problem.mdp, problem.functions, problem.eps, exact=True, max_phases=1)

    def accepted(on: beopt.Problem) -> Bracket:
        if baseline:
            thresholds = first.zeta_act, first.zeta_elim
            return big_m.exact_olive(on.mdp, on.functions, *thresholds, OLIVE_CAP)
        run = beopt.olive(
            on.mdp, on.functions, on.eps, True, dimension=first.dimension, time_limit=OLIVE_CAP
        )
        return 0, int(bool(run.stop) or run.suboptimality > on.eps)

    accepted(other)
    return timed(lambda: accepted(problem))


def olive_runs(log: Log) -> Iterator[Row]:
    """RiverSwim has no seed, so its runs differ in ε. Ties give the two sides different phases."""
    linear = "linear-mdp:states=6,actions=3,d=3,horizon=4"
    for work, names in {
        "RiverSwim, 4 and 5 states": ["riverswim", "riverswim:states=5,horizon=7"],
        "RiverSwim, 6 states, H = 8": [
            f"riverswim:states=6,horizon=8,eps={eps}" for eps in ("1/10", "1/7", "1/16")
        ],
        "linear MDPs": [f"{linear},seed={seed}" for seed in SEEDS[:3]],
    }.items():
        pairs = [
            log.beside(name, *(isolated(_olive_run, name, side) for side in (False, True)))
            for name in names
        ]
        yield faster(f"OLIVE runs on {work}", "a MILP for each phase", 3, pairs)


def step_sizes(log: Log) -> Iterator[Row]:
    """Grows steps of each kind until one stays open. A linear size ends in d."""
    for kind, rungs in {
        "tabular": [(32, 4, 8), (48, 4, 10), (64, 4, 12)],
        "linear": [(12, 3, 4, 4), (16, 3, 5, 3), (24, 4, 6, 3)],
    }.items():
        for size in rungs:
            case, name = getattr(step_cases, kind)(*size, SEEDS[0]), _name(kind, size, SEEDS[0])
            own = log.alone(name, isolated(_step, case, SIZES_CAP))
            yield Row(f"a GOLF step, {name}", "", "", str(own), None)
            if not own.closed:
                break
