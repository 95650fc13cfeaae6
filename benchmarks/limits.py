"""Whether every command keeps a time limit, and 1 GiB, on instances whose preparation is long."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import beopt
from benchmarks.harness import Log, Row, Timing, isolated

LIMIT, ALLOWED_OVERRUN = 2, 3
EPS = Fraction(1, 10)


def sparse_mdp(horizon: int, states: int, actions: int, floats: bool) -> beopt.MDP:
    """Three successors for each pair. Floats give each row a denominator of its own."""
    rng, rows = np.random.default_rng(0), []
    for s, a in np.ndindex(states, actions):
        weights = rng.random(3) if floats else rng.integers(1, 8, 3)
        total = weights.sum()
        masses = [float(w / total) if floats else f"{w}/{total}" for w in weights]
        successors = map(str, rng.choice(states, 3, replace=False))
        reward = rng.random() if floats else f"{rng.integers(5)}/4"
        rows.append(
            {"state": s, "action": a, "next": dict(zip(successors, masses)), "reward": reward}
        )
    shape = {"horizon": horizon, "states": states, "actions": actions}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.json"
        path.write_text(
            json.dumps({"format": "beopt-model", "version": 1, "transitions": rows} | shape)
        )
        return beopt.load(path).mdp


def problem(kind: str, shape: tuple[int, int, int], count: int = 0, floats: bool = True) -> Any:
    mdp, rng = sparse_mdp(*shape, floats), np.random.default_rng(1)
    if kind == "tabular":
        return mdp, beopt.TabularClass.for_mdp(mdp)
    if kind == "linear":
        return mdp, beopt.LinearClass(rng.random((*shape[1:], count)), shape[0], horizon=shape[0])
    q = rng.random((count, *shape)) if floats else rng.integers(40, size=(count, *shape)) / 8
    return mdp, beopt.FiniteClass(q) if kind == "finite" else beopt.ProductClass(q.swapaxes(0, 1))


PROBLEMS: dict[str, Callable[[], Any]] = {
    "product, 300 layers": partial(problem, "product", (5, 12, 3), 300, floats=False),
    "product, 3,000 layers of floats": partial(problem, "product", (3, 8, 3), 3_000),
    "product, H = 1,000": partial(problem, "product", (1_000, 4, 2), 5),
    "finite, 20,000 members": partial(problem, "finite", (4, 6, 2), 20_000, floats=False),
    "finite, H = 10,000": partial(problem, "finite", (10_000, 4, 2), 3),
    "finite, 10,000 states": partial(problem, "finite", (4, 10_000, 2), 4),
    "tabular, H = 1,000": partial(problem, "tabular", (1_000, 4, 2)),
    "tabular, H = 10,000": partial(problem, "tabular", (10_000, 4, 2)),
    "tabular, 10,000 states": partial(problem, "tabular", (100, 10_000, 2)),
    "tabular, 200 states": partial(problem, "tabular", (10, 200, 3)),
    "linear, H = 10,000": partial(problem, "linear", (10_000, 4, 2), 3),
    "linear, 5,000 states": partial(problem, "linear", (20, 5_000, 2), 8),
}

COMMANDS: dict[str, Callable[..., Any]] = {
    "dim": partial(beopt.be_dimension, eps=EPS),
    "dim, dirac": partial(beopt.be_dimension, eps=EPS, family="dirac"),
    "eluder": lambda mdp, functions, **limit: beopt.eluder_dimension(functions, EPS, **limit),
    "profile": beopt.be_profile,
    "rank": beopt.bellman_rank,
    "assumptions": beopt.assumptions,
    "golf": partial(beopt.golf, episodes=1_000, seed=0),
    "olive": partial(beopt.olive, eps=EPS, exact=True),
    "olive, sampled": partial(beopt.olive, eps=EPS, seed=0, samples_act=999, samples_elim=999),
    "verify": partial(beopt.verify_bounds, eps=EPS),
    "report": partial(beopt.report, eps=EPS, episodes=100),
}
# Their preparation is mostly that of the commands above, so they run on the widest problems only.
MORE_COMMANDS: dict[str, Callable[..., Any]] = {
    "dim, reachable": partial(beopt.be_dimension, eps=EPS, family="reachable"),
    "dim, policies": partial(beopt.be_dimension, eps=EPS, family="policies"),
    "star": lambda mdp, functions, **limit: beopt.star_number(functions, EPS, **limit),
    "coverability": beopt.coverability,
    "ucbvi": lambda mdp, functions, **limit: beopt.baseline(mdp, "ucbvi", 1_000, **limit),
}
_WIDEST = ("finite, 10,000 states", "tabular, 10,000 states")
_BY_TASK = ("verify", "report")


def table(kind: str) -> Any:
    rng = np.random.default_rng(0)
    if kind == "fractions":
        pool = np.array([Fraction(*rng.integers(1, 999, 2).tolist()) for _ in range(50_000)])
        return pool[rng.integers(len(pool), size=(3_000, 3_300))]
    shape = {"tall": (1_000_000, 10), "wide": (10, 1_000_000)}.get(kind, (3_000, 3_300))
    return rng.integers(-999, 1_000, shape) if kind == "integers" else rng.normal(size=shape)


TABLES = ("floats", "integers", "fractions", "tall", "wide")
TABLE_COMMANDS: dict[str, Callable[..., Any]] = {
    "dim": partial(beopt.de_dimension, eps=EPS),
    "eluder": partial(beopt.eluder_dimension, eps=EPS),
    "profile": beopt.de_profile,
}


def _timing(result: Any, seconds: float) -> Timing:
    return Timing(float(getattr(result, "lower", 0)), float(getattr(result, "upper", 0)), seconds)


def on_problem(name: str, command: str, clock: Callable[[], float] = time.perf_counter) -> Timing:
    """For `verify` and `report`, whose limit is for each task, the longest of the tasks."""
    arguments, marks = PROBLEMS[name](), [clock()]
    hooks = {"progress": lambda task: marks.append(clock())} if command in _BY_TASK else {}
    marks[0] = clock()
    result = None
    with suppress(beopt.InputError):  # a refusal past a documented size must be on time too
        result = (COMMANDS | MORE_COMMANDS)[command](*arguments, time_limit=LIMIT, **hooks)
    return _timing(result, float(np.diff([*marks, clock()]).max()))


def on_table(kind: str, command: str, clock: Callable[[], float] = time.perf_counter) -> Timing:
    values = beopt.Table(table(kind))
    started = clock()
    result = TABLE_COMMANDS[command](values, time_limit=LIMIT)
    return _timing(result, clock() - started)


def _process(*arguments: Any) -> Timing:
    """The whole process, with the reading of its file."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "beopt", *arguments, f"--time-limit={LIMIT}", "--json"]
    with tempfile.TemporaryDirectory() as folder:
        result = json.loads(subprocess.run(command, capture_output=True, cwd=folder).stdout)
    return Timing(result.get("lower", 0), result.get("upper", 0), time.perf_counter() - started)


def _summary(work: str, timings: dict[str, Timing]) -> Row:
    name, slowest = max(timings.items(), key=lambda entry: entry[1].seconds)
    overrun, peak = slowest.seconds - LIMIT, max(t.megabytes for t in timings.values())
    return Row(
        f"a {LIMIT} s limit: {work}",
        "",
        f"{ALLOWED_OVERRUN} s over, 1,024 MiB",
        f"{overrun:.1f} s over ({name}), {peak:.0f} MiB",
        overrun <= ALLOWED_OVERRUN and peak < 1024,
    )


def time_limits(log: Log) -> Iterator[Row]:
    def measured(work: str, run: Callable[..., Timing], name: str, commands: Any) -> Row:
        timings = {c: log.alone(f"{name}: {c}", isolated(run, name, c)) for c in commands}
        return _summary(work, timings)

    for name in PROBLEMS:
        yield measured(
            name, on_problem, name, [*COMMANDS, *(MORE_COMMANDS if name in _WIDEST else ())]
        )
    for kind in TABLES:
        yield measured(f"10⁷ entries, {kind}", on_table, kind, TABLE_COMMANDS)


def time_limits_with_files(log: Log) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "floats.npy", table("floats"))
        np.savetxt(folder / "floats.csv", table("floats"), "%.6f", ",")
        np.savetxt(folder / "fractions.csv", table("fractions"), "%s", ",")
        runs: dict[str, tuple[Any, ...]] = {
            path.name: ("dim", path, f"--eps={EPS}") for path in sorted(folder.iterdir())
        }
        beopt.save(folder / "long.json", beopt.Problem(*PROBLEMS["tabular, H = 1,000"](), eps=EPS))
        runs["a sweep's cell"] = ("sweep", folder / "long.json", "--task=golf", "-j1")
        for work, arguments in runs.items():
            yield _summary(work, {arguments[0]: log.alone(work, isolated(_process, *arguments))})
