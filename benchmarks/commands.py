"""Whole processes: starting up, loading files, keeping a time limit, and sweeps."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import beopt
from benchmarks import instances
from benchmarks.harness import Log, Row, Timing, faster, isolated, timed


def _dim(path: Path, first_use: bool, *options: str) -> Timing:
    """On first use, the cache of compiled kernels is empty."""

    def bracket() -> tuple[int, int]:
        with tempfile.TemporaryDirectory() as empty:
            output = subprocess.run(
                [sys.executable, "-m", "beopt", "dim", path, "--eps=50", "--json", *options],
                capture_output=True,
                env=os.environ | ({"NUMBA_CACHE_DIR": empty} if first_use else {}),
            )
        result = json.loads(output.stdout)
        return result["lower"], result["upper"]

    return timed(bracket)


def _import_cvxpy(value: float) -> Timing:
    command = [sys.executable, "-c", "import cvxpy"]
    return timed(lambda: (value + subprocess.check_call(command),) * 2)


def startup(log: Log) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path, rng = Path(folder) / "table.csv", np.random.default_rng(0)
        for work, first_use in (("beopt dim, 10 × 10", False), ("the same on first use", True)):
            pairs = []
            for kind in instances.TABLE_KINDS:
                np.savetxt(path, instances.table(kind, 30)[:10, :10], "%d", ",")
                own = isolated(_dim, path, first_use)
                pairs.append(log.beside(f"{work}, {kind}", own, _import_cvxpy(own.lower)))
            slowest = max(pairs, key=lambda pair: pair[0].seconds / pair[1].seconds)
            yield faster(f"{work}, the slowest of four", "import cvxpy", 1, [slowest])
        np.savetxt(path, rng.normal(0, 200, (2_000, 300)), "%.3f", ",")
        own = log.alone("2,000 × 300, first use", isolated(_dim, path, True, "--time-limit=5"))
        yield Row("2,000 × 300 with a 5 s limit", "", "a bracket in 7 s", str(own), own.seconds < 7)


def _load(path: Path) -> Timing:
    read: Any = beopt.load_table if path.suffix == ".csv" else beopt.load
    beopt.load(instances.CASES.parent.parent / "models" / "riverswim.toml")
    return timed(lambda: (int(bool(read(path))),) * 2)


def loading(log: Log) -> Iterator[Row]:
    growths, rng = {}, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("csv", "json", "toml", "npz"):
            seconds = []
            for size in (500, 5_000):
                path = Path(folder) / f"{size}.{suffix}"
                if suffix == "csv":
                    np.savetxt(path, rng.normal(0, 200, (size, 500)), "%.3f", ",")
                else:
                    beopt.save(path, _ring(size))
                seconds.append(log.alone(f"loading {path.name}", isolated(_load, path)).seconds)
            growths[suffix] = seconds[1] / seconds[0]
    measured = ", ".join(f"{suffix} {growth:.1f}×" for suffix, growth in growths.items())
    yield Row("loading ten times the size", "", "about 10×", measured, max(growths.values()) < 15)


def _ring(states: int) -> beopt.Problem:
    """A sparse model with six actions, like Taxi."""
    rows = [
        {
            "state": s,
            "action": a,
            "next": {str((s + a) % states): "1/3", str(s - 1 if s else 9): "2/3"},
        }
        for s in range(states)
        for a in range(6)
    ]
    shape = {"horizon": 20, "states": states, "actions": 6}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "ring.json"
        path.write_text(
            json.dumps({"format": "beopt-model", "version": 1, "transitions": rows} | shape)
        )
        return beopt.load(path)


def _sweep(jobs: int) -> Timing:
    def total_regret() -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as folder:
            grid = ["frozen-lake", "--task=golf", "--episodes=20000", "--seeds=0-7", f"-j{jobs}"]
            command = [sys.executable, "-m", "beopt", "sweep", *grid, "--json"]
            output = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
        return (sum(record["result"]["regret"] for record in json.loads(output)["records"]),) * 2

    return timed(total_regret)


def sweep(log: Log) -> Iterator[Row]:
    """Three rounds, each a pair, since shared cores drift over minutes."""
    rounds = [
        log.beside("8 GOLF runs on two workers", isolated(_sweep, 2), isolated(_sweep, 1))
        for _ in range(3)
    ]
    yield faster("a sweep on two workers", "one worker", 1.7, rounds)
