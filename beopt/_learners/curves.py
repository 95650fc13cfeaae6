"""Any learner's regret, as rows of a table and as a chart."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from beopt._errors import InputError, choice
from beopt._exact.arrays import Floats
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.sections import Row, counted, rounded

BANDS = {"range": "least to greatest", "stderr": "± one standard error", "std": "± one deviation"}

_PARTS = 5
_POINTS = 2_000  # of a band, which unlike a line is not simplified when it is saved


def regret_rows(losses: Sequence[Fraction]) -> Iterator[tuple[int, Row]]:
    """For each fifth of a run: its last episode, and (episodes, regret each, total so far)."""
    each = np.array(losses, dtype=float)
    ends = sorted({-(-len(each) * part // _PARTS) for part in range(_PARTS + 1)})
    for start, end in zip(ends, ends[1:]):
        mean, total = each[start:end].mean(), each[:end].sum()
        yield end - 1, (f"{start + 1}-{end}", rounded(mean), rounded(total))


def regret_chart(regrets: Mapping[str, Floats]) -> Chart:
    """The cumulative regret of each named run, and beside it the regret per episode."""
    totals, means = [], []
    for name, regret in regrets.items():
        episodes = np.arange(1, len(regret) + 1)
        totals.append(Series(episodes, regret, name))
        means.append(Series(episodes, regret / episodes, name))
    panels = (
        Panel("episode", "cumulative regret", totals, "count"),
        Panel("episode", "regret per episode", means, "count"),
    )
    return Chart("Regret against the episode", panels)


def mean_and_band(samples: Floats, band: str) -> tuple[Floats, tuple[Floats, Floats] | None]:
    """The mean over the first axis, and the spread around it if there is more than one sample."""
    mean = samples.mean(axis=0)
    if len(samples) == 1:
        return mean, None
    if band == "range":
        return mean, (samples.min(axis=0), samples.max(axis=0))
    spread = samples.std(axis=0, ddof=1) / (len(samples) ** 0.5 if band == "stderr" else 1)
    return mean, (mean - spread, mean + spread)


def learners_chart(regrets: Mapping[str, Sequence[Floats]], band: str = "range") -> Chart:
    """Each learner's mean cumulative regret over its runs, with a band.

    A curve ends with the learner's shortest run. Going on without that run would bias the mean
    towards the seeds that went well.
    """
    choice(band, "band", BANDS)
    if not regrets:
        raise InputError("there is no run to plot")
    curves = []
    for name, runs in regrets.items():
        shortest = min(map(len, runs))
        episodes = np.linspace(1, shortest, min(shortest, _POINTS)).round().astype(np.int64)
        mean, edges = mean_and_band(np.array([run[episodes - 1] for run in runs]), band)
        label = name if shortest == max(map(len, runs)) else f"{name} (a run ended at {shortest:,})"
        curves.append(Series(episodes, mean, label, band=edges))
    fewest, most = (end(map(len, regrets.values())) for end in (min, max))
    seeds = counted(most, "seed") if fewest == most else f"{fewest} to {most} seeds"
    note = f"mean of {seeds}; shaded: {BANDS[band]}" if most > 1 else ""
    panel = Panel("episode", "cumulative regret", curves, "count", note=note)
    return Chart("Each learner's regret against the episode", [panel])
