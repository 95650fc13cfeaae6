"""The star number: the eluder dimension with a base, in which every other point is a load."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, NotOffered
from beopt._exact import arrays
from beopt._exact import table as tables
from beopt._exact.numbers import index, positive, show
from beopt._exact.pacing import paced
from beopt._exact.table import Table, as_table
from beopt._measures.dimension.result import Bracket, stated
from beopt._measures.star.search import Centre, Star, StarSearch, checked_scale
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.mdp import MDP, pair_label
from beopt._model.measures import OPTIONS
from beopt._model.problem import Problem
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import BoldNumeral, Numeral, Section, shortened, with_decimal

_MOST_CELLS = 4_000_000  # of one table; the search holds up to 200 bytes for each
_CORNER = 100  # so many rows and columns of a large table give a first star quickly
_MOST_BOX_POINTS = 2_000  # the evidence is a square matrix
_MOST_SHOWN = 12


@dataclass(frozen=True)
class StarResult(Bracket, Displayable):
    """A proven bracket on the star number, with the star that proves its lower end.

    `evidence[i][j]` is `witnesses[i]` minus `base` at `points[j]`, at step `step`, and the star is
    valid at ε′² = `scale_squared`. A point is a column or a pair (s, a). A function is a row or the
    index of a layer. In a tabular class the base is "low", the lowest layer, and each witness is
    named by the one pair that it raises to the top of the box.
    """

    lower: int
    upper: int
    stop: Stop | None
    eps: Fraction
    step: int | None
    base: Any
    scale_squared: Fraction = field(repr=False)
    points: tuple[Any, ...] = field(repr=False)
    witnesses: tuple[Any, ...] = field(repr=False)
    base_label: str = field(repr=False)
    point_labels: tuple[str, ...] = field(repr=False)
    witness_labels: tuple[str, ...] = field(repr=False)
    evidence: tuple[tuple[Fraction, ...], ...] = field(repr=False, metadata={"json": False})
    proof: str = "exact"

    def __sections__(self) -> list[Section]:
        title = f"star number at ε = {with_decimal(self.eps)}: {stated(self)}"
        if not self.points:
            return [Section(title)]
        where = "" if self.step is None else f" at step {self.step}"
        lines = [f"a star about {self.base_label}{where}, with ε′² = {show(self.scale_squared)}"]
        if self.lower > _MOST_SHOWN:
            pairs = list(zip(self.point_labels, self.witness_labels))
            return [Section(title, lines, ("point", "witness"), shortened(pairs))]
        rows = [
            (label, *((BoldNumeral if i == j else Numeral)(show(x)) for j, x in enumerate(row)))
            for i, (label, row) in enumerate(zip(self.witness_labels, self.evidence))
        ]
        return [Section(title, lines, ("witness − base", *self.point_labels), rows)]


def star_number(
    values: Any, eps: Any, base: int | str = "any", *, time_limit: float | None = None
) -> StarResult:
    """The greatest n with points x_1..x_n, functions f_1..f_n and one ε′ ≥ ε such that

        Σ_{j≠i} (f_i − f)(x_j)² ≤ ε′²  and  |(f_i − f)(x_i)| > ε′  for every i.

    The base f is the function with index `base`, or with "any" the best one. For 0/1 functions at
    ε = 1/2 this is Hanneke's star number. `values` is a table with values[i][x] = f_i(x), or a
    finite, product or tabular class, for which the answer is the maximum over steps. Given a
    `Problem`, the answer uses its state and action names.

    >>> thresholds = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [1, 1, 1]]
    >>> star_number(thresholds, "1/2").value, star_number(thresholds, "1/2", base=0).value
    (2, 1)
    """
    return star_within(values, eps, base, Budget(time_limit))


def star_within(values: Any, eps: Any, base: Any, budget: Budget) -> StarResult:
    """`star_number`, within a budget that other work shares."""
    scale, mdp = positive(eps, "eps"), None
    base = OPTIONS["base"].check(base, "base")
    if isinstance(values, Problem):
        mdp, values = values.mdp, values.functions
    subject = structure(values) if isinstance(values, FunctionClass) else as_table(values, "values")
    if isinstance(subject, Table | Listed):
        star, upper = _search(subject, scale, base, budget)
    elif isinstance(subject, Parametric) and subject.entry_box(0):
        if base != "any":
            raise InputError('base: a tabular class has no indices, so its base is "any"')
        star, upper = _box_star(subject, scale, budget)
    else:
        raise NotOffered(f"the star number is not offered for a {values.kind} class")
    star = star or Star(0, None, (), (), (), scale**2)
    stop = None if len(star.points) == upper else budget.stop or Stop.SIZE_LIMIT
    return _result(star, upper, stop, scale, subject, mdp)


def _search(
    subject: Table | Listed, eps: Fraction, base: Any, budget: Budget
) -> tuple[Star | None, int]:
    if isinstance(subject, Table):
        shapes = [subject.shape]
    else:
        shapes = [(len(layers), layers[0].size) for layers in subject.layers]
    chosen = None if base == "any" else index(base, min(shapes)[0], "base")
    counting = [min(functions - 1, points) for functions, points in shapes]
    search = StarSearch(eps)
    with budget.guard():
        for h, (functions, points) in enumerate(shapes):
            budget.check()
            table = subject if isinstance(subject, Table) else subject.table(h)
            if functions * points > 4 * _CORNER**2 and (chosen or 0) < _CORNER:
                corner = tables.select(table, slice(_CORNER), slice(_CORNER))
                search.dive(_centres(h, corner, chosen, _CORNER)[:1], budget)
            if functions * points <= _MOST_CELLS:
                search.centres += _centres(h, table, chosen, counting[h])
                counting[h] = 0  # the centres now carry this step's bound
        search.run(budget)
    return search.best, max(search.upper, *counting)


def _centres(h: int, table: Table, base: int | None, upper: int) -> list[Centre]:
    # Subtracting one row changes no difference, and turns floats into rationals once for all bases.
    rows = np.arange(table.shape[0])
    table = tables.row_differences(table, rows, 0 * rows)
    return [
        Centre(h, table, row, upper)
        for row in ([base] if base is not None else _central_first(table))
    ]


def _central_first(table: Table) -> list[int]:
    """The distinct rows. A base near the middle of the others tends to have the largest star."""
    rows, values = tables.distinct_rows(table), tables.approximate(table)
    distances = np.abs(values - np.median(values, axis=0)).mean(axis=1)
    return sorted(rows, key=distances.__getitem__)


def _box_star(boxes: Parametric, eps: Fraction, budget: Budget) -> tuple[Star | None, int]:
    """Each pair with room for more than ε is raised alone. No other pair can be in a star."""
    star, upper = None, boxes.width
    with budget.guard():
        widths = (high - low for low, high in map(boxes.exact_range, range(boxes.shape[0])))
        h, width = max(enumerate(paced(widths)), key=lambda entry: (entry[1] > eps).sum())
        roomy = np.flatnonzero(width > eps)
        upper, points = len(roomy), tuple(roomy[:_MOST_BOX_POINTS].tolist())
        values = arrays.zeros((len(points), len(points)))
        values[np.diag_indices(len(points))] = width[list(points)]
        witnesses = tuple(divmod(point, boxes.shape[2]) for point in points)
        scale_squared = checked_scale(values, eps)
        star = Star(h, "low", points, witnesses, tuple(map(tuple, values)), scale_squared)
    return star, upper


def _result(
    star: Star, upper: int, stop: Stop | None, eps: Fraction, subject: Any, mdp: MDP | None
) -> StarResult:
    def function_label(function: Any) -> str:
        if isinstance(subject, Table):
            return subject.row_labels[function] if subject.row_labels else f"row {function}"
        if isinstance(subject, Listed):
            return subject.label(star.step, function)
        return (
            "the lowest layer" if function == "low" else f"raised at {pair_label(mdp, *function)}"
        )

    points: tuple[Any, ...] = star.points
    if isinstance(subject, Table):
        names = subject.column_labels
        labels = tuple(names[x] if names else f"column {x}" for x in points)
    else:
        points = tuple(divmod(x, subject.shape[2]) for x in points)
        labels = tuple(pair_label(mdp, *pair) for pair in points)
    return StarResult(
        lower=len(points),
        upper=upper,
        stop=stop,
        eps=eps,
        step=None if isinstance(subject, Table) else star.step,
        base=star.base,
        scale_squared=star.scale_squared,
        points=points,
        witnesses=star.witnesses,
        base_label=function_label(star.base) if points else "",
        point_labels=labels,
        witness_labels=tuple(map(function_label, star.witnesses)),
        evidence=star.values,
    )
