"""Runs each measurement in a process of its own, and checks that the two sides agree."""

import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

Bracket = tuple[float, float]
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Timing:
    """The bracket that a piece of work reached, and what it cost."""

    lower: float
    upper: float
    seconds: float
    megabytes: float = 0

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    @property
    def closed(self) -> bool:
        return self.gap <= TOLERANCE

    def __str__(self) -> str:
        value = f"{self.lower:.6g}" + ("" if self.closed else f"..{self.upper:.6g}")
        return f"{value} in {self.seconds:.3g} s"


@dataclass(frozen=True)
class Row:
    """One line of the summary. `met` is None if there is no target."""

    work: str
    peer: str
    target: str
    measured: str
    met: bool | None


def timed(work: Callable[[], Bracket]) -> Timing:
    """The median of up to five runs, as many as start within two seconds."""
    runs: list[Timing] = []
    while len(runs) < 5 and sum(run.seconds for run in runs) < 2:
        started = time.perf_counter()
        runs.append(Timing(*work(), time.perf_counter() - started))
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def _with_memory(function: Callable[..., Timing], *arguments: Any) -> Timing:
    timing = function(*arguments)
    for worker in multiprocessing.active_children():  # joblib's would idle for five minutes
        worker.kill()
        worker.join()
    peak = max(
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return replace(timing, megabytes=peak / 2 ** (20 if sys.platform == "darwin" else 10))


def isolated(function: Callable[..., Timing], *arguments: Any) -> Timing:
    """A fresh process gives a true peak of memory, and OR-Tools cannot share one with HiGHS."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_memory, function, *arguments).result()


class Log:
    """Prints measurements as they come, and keeps beopt's peak of memory."""

    def __init__(self) -> None:
        self.megabytes = 0.0

    def alone(self, name: str, own: Timing, note: str = "") -> Timing:
        self.megabytes = max(self.megabytes, own.megabytes)
        print(f"{name:34} {own!s:30} {own.megabytes:4.0f} MiB  {note}".rstrip(), flush=True)
        return own

    def beside(self, name: str, own: Timing, peer: Timing) -> tuple[Timing, Timing]:
        self.alone(name, own, f"peer: {peer!s:30} {speedup([(own, peer)])[1]}")
        if max(own.lower, peer.lower) > min(own.upper, peer.upper) + TOLERANCE:
            raise SystemExit(f"{name}: beopt and the peer disagree")
        return own, peer


def speedup(pairs: Sequence[tuple[Timing, Timing]]) -> tuple[float, str]:
    """The median of the paired ratios, with their range if there are several.

    An instance that beopt left open counts as 0. A peer stopped at its cap gives a lower bound.
    """
    ratios = [peer.seconds / own.seconds * own.closed for own, peer in pairs]
    median = statistics.median(ratios)
    text = ("" if all(peer.closed for _, peer in pairs) else "≥ ") + _times(median)
    if len(ratios) > 1:
        text += f" ({_times(min(ratios))} to {_times(max(ratios))})"
    return median, text


def _times(ratio: float) -> str:
    return "open" if not ratio else f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.2f}×"


def faster(work: str, peer: str, target: float, pairs: Sequence[tuple[Timing, Timing]]) -> Row:
    ratio, text = speedup(pairs)
    return Row(work, peer, f"{target:g}×", text, ratio >= target)


def closed_within(work: str, seconds: float, timings: Sequence[Timing]) -> Row:
    measured = ", ".join(f"{t.seconds:.3g} s" if t.closed else "open" for t in timings)
    met = all(t.closed and t.seconds <= seconds for t in timings)
    return Row(work, "", f"closed in {seconds:g} s", measured, met)
