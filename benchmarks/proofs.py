"""Proofs of upper bounds: their size, and the time to write and to check them, beside the solve."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import beopt
from benchmarks import instances
from benchmarks.harness import Log, Row, Timing, isolated
from beopt._sequences.convex.tester import compile_convex_search
from beopt._sequences.search.driver import compile_searches

_SOLVE_LIMIT = 120
_MOST_MEGABYTES = 1024


@dataclass(frozen=True)
class _Proof(Timing):
    """The bracket is the one that the checker accepted. `seconds` covers writing and checking."""

    solving: float = 0
    writing: float = 0
    size: int = 0

    @property
    def note(self) -> str:
        checking = self.seconds - self.writing
        return (
            f"{self.size / 1e3:,.0f} kB; solve {self.solving:.2g} s, "
            f"write {self.writing:.2g} s ({self.writing / self.solving:,.1f}×), "
            f"check {checking:.2g} s ({checking / self.solving:,.1f}×)"
        )


def _table(kind: str, rows: int, seed: int | None) -> Callable[..., Any]:
    return partial(beopt.de_dimension, instances.table(kind, rows, seed), instances.EPS)


def _model(name: str, family: str, kind: str, options: dict[str, Any]) -> Callable[..., Any]:
    problem = beopt.catalogue.get(name, **options)
    return partial(beopt.be_dimension, problem.mdp, problem.functions, problem.eps, family, kind)


def _ball(count: int, seed: int) -> Callable[..., Any]:
    functions = beopt.LinearClass(instances.points(count, 3, seed)[None], 1, horizon=1)
    return partial(beopt.eluder_dimension, functions, "1/10")


def _measured(build: Callable[..., Any], *arguments: Any) -> _Proof:
    """The check is that of the file from `beopt checker`, in a Python with no packages."""
    solve = partial(build(*arguments), time_limit=_SOLVE_LIMIT, threads=1)
    compile_searches()
    compile_convex_search()
    solve()
    started = time.perf_counter()
    result = solve()
    solving = time.perf_counter() - started
    with tempfile.TemporaryDirectory() as folder:
        certificate, script = Path(folder) / "proof.json", Path(folder) / "checker.py"
        beopt.save_checker(script)
        writing = time.perf_counter()
        upper = result.save_certificate(certificate, upper=True, time_limit=600).proven_upper
        written = time.perf_counter()
        subprocess.run([sys.executable, "-S", script, certificate], check=True, capture_output=True)
        seconds, size = time.perf_counter() - writing, certificate.stat().st_size
    upper = float("inf") if upper is None else upper
    return _Proof(result.lower, upper, seconds, 0, solving, written - writing, size)


def _row(log: Log, work: str, most_seconds: float | None, cases: dict[str, tuple[Any, ...]]) -> Row:
    found = []
    for name, case in cases.items():
        proof = isolated(_measured, *case)
        assert isinstance(proof, _Proof)
        found.append(log.alone(name, proof, proof.note))
    measured = ", ".join(f"{proof.seconds:.2g} s" if proof.closed else "open" for proof in found)
    met = all(proof.closed and proof.seconds <= (most_seconds or proof.seconds) for proof in found)
    met = met and max(proof.megabytes for proof in found) < _MOST_MEGABYTES
    within = f" in {most_seconds:g} s" if most_seconds else ""
    target = f"written and checked{within}, under 1 GiB"
    return Row(f"proofs: {work}", "", target, measured, met)


def proofs(log: Log) -> list[Row]:
    def tables(rows: int, seed: int | None = None) -> dict[str, tuple[Any, ...]]:
        fresh = "" if seed is None else f", seed {seed}"
        return {f"{k}-{rows}{fresh}": (_table, k, rows, seed) for k in instances.TABLE_KINDS}

    lakes = {
        f"frozen-lake, {family}, {kind}": (_model, "frozen-lake", family, kind, {})
        for family in ("dirac", "greedy")
        for kind in "qv"
    }
    wide_lakes = {
        f"32 maps, seed {seed}": (_model, "frozen-lake", "dirac", "q", {"maps": 32, "seed": seed})
        for seed in (0, instances.SEEDS[0])
    }
    continuous: dict[str, tuple[Any, ...]] = {
        f"ball, 16 points, seed {seed}": (_ball, 16, seed) for seed in (0, instances.SEEDS[0])
    }
    for family in ("dirac", "greedy"):
        continuous[f"linear-mdp, {family}"] = (_model, "linear-mdp", family, "q", {})
    return [
        _row(log, "20-row tables", 30, tables(20)),
        _row(log, "FrozenLake", 30, lakes),
        _row(log, "30-row tables", 600, tables(30) | tables(30, instances.SEEDS[0])),
        _row(log, "FrozenLake, 32 maps", 600, wide_lakes),
        _row(log, "continuous classes", None, continuous),
        _row(log, "a ball on 24 points", None, {"ball, 24 points": (_ball, 24, 0)}),
    ]
