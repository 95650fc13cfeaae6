"""Any learner's regret, as rows of a table and as a chart."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction

import numpy as np

from beopt._exact.arrays import Floats
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.sections import Row, rounded

_PARTS = 5


def regret_rows(losses: Sequence[Fraction]) -> Iterator[tuple[int, Row]]:
    """For each fifth of a run: its last episode, and (episodes, regret each, total so far)."""
    each = np.array(losses, dtype=float)
    ends = sorted({-(-len(each) * part // _PARTS) for part in range(_PARTS + 1)})
    for start, end in zip(ends, ends[1:]):
        mean, total = each[start:end].mean(), each[:end].sum()
        yield end - 1, (f"{start + 1}-{end}", rounded(mean), rounded(total))


def regret_chart(regrets: Mapping[str, Floats]) -> Chart:
    """The cumulative regret of each named run, and beside it the regret per episode."""
    totals = [Series(np.arange(1, len(y) + 1), y, name) for name, y in regrets.items()]
    means = [Series(curve.x, curve.y / curve.x, curve.label) for curve in totals]
    panels = (
        Panel("episode", "cumulative regret", totals),
        Panel("episode", "regret per episode", means),
    )
    return Chart("Regret against the episode", panels)
