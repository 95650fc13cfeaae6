"""The dimension as a function of ε: in full where the tables can be built, and else on a grid."""

from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError
from beopt._exact import arrays, limits
from beopt._exact.numbers import ONE, ZERO, positive, sqrt_above
from beopt._exact.pacing import paced
from beopt._exact.table import Table
from beopt._measures.dimension.api import bellman_question, eluder_question, table_question
from beopt._measures.dimension.fixed_profile import Piece, fixed_pieces
from beopt._measures.dimension.profile_result import Profile, ProfilePoint
from beopt._measures.dimension.question import Question
from beopt._measures.dimension.solving import solve
from beopt._model.classes.structure import FunctionClass, structure
from beopt._model.families import Family, family_name
from beopt._model.mdp import MDP
from beopt._model.residuals import residual_range
from beopt._runtime.budget import Budget, Stop, thread_count
from beopt._sequences.knowledge import Knowledge
from beopt._sequences.stage import GaveUp
from beopt._sequences.staircase import find_breakpoints
from beopt._sequences.table_stage import NamedTable, TableSource

_GRID_POINTS = 10
_GRID_STEPS = 50
_LEAST_EPS = Fraction(1, limits.MAGNITUDE)


def de_profile(
    table: Any,
    *,
    norm: int = 2,
    scale: str = "common",
    smallest: Any = None,
    grid: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Profile:
    """`de_dimension` for every ε.

    Args:
        smallest: The ε at which the profile starts. The default is every ε above 0.
        grid: A list of ε, to solve at those alone.

    The other arguments are those of `de_dimension`.

    >>> de_profile([[1, "1/2"], [0, "1/4"]]).breakpoints
    (Fraction(1, 1), Fraction(1, 4))
    """
    budget = Budget(time_limit)
    return profile(table_question(table, norm, scale), smallest, grid, budget, threads)


def eluder_profile(
    values: Any,
    *,
    norm: int = 2,
    scale: str = "common",
    base: int | str | None = None,
    smallest: Any = None,
    grid: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Profile:
    """`eluder_dimension` against ε: in full for tables and listed classes, else on a grid.

    The arguments are those of `eluder_dimension` and `de_profile`.

    >>> [eluder_profile([[0, 0], [2, 0], [0, 1]]).at(eps).value for eps in ("1/2", 1, 2)]
    [2, 1, 0]
    """
    budget = Budget(time_limit)
    return profile(eluder_question(values, norm, scale, base), smallest, grid, budget, threads)


def be_profile(
    mdp: MDP,
    functions: FunctionClass,
    family: Family = "greedy",
    kind: str = "q",
    *,
    norm: int = 2,
    scale: str = "common",
    smallest: Any = None,
    grid: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Profile:
    """`be_dimension` against ε: in full for listed classes, and otherwise on a grid.

    The arguments are those of `be_dimension` and `de_profile`.

    >>> import beopt
    >>> mdp = beopt.MDP([[[1], [1]]], [[0, 0]], horizon=1)
    >>> be_profile(mdp, beopt.FiniteClass([[[[2, 0]]], [[[0, 1]]]])).breakpoints
    (Fraction(2, 1), Fraction(1, 1))
    """
    budget = Budget(time_limit)
    question = bellman_question(mdp, functions, family, kind, norm, scale)
    return profile(question, smallest, grid, budget, threads)


def profile(
    question: Question,
    smallest: Any,
    grid: Any,
    budget: Budget,
    threads: int | None,
    known: Knowledge | None = None,
) -> Profile:
    """The profile of a question. It starts from what is `known` of that, and adds to it."""
    least = None if smallest is None else positive(smallest, "smallest")
    cores, convention = thread_count(threads), question.convention
    known = None if convention.scale == "fixed" else known or Knowledge(convention)
    sources = question.sources(least or _LEAST_EPS) if grid is None else None
    tables = _whole_tables(sources, budget) if sources else None
    starts: tuple[Fraction, ...] = ()
    if not sources or tables is None:
        points = _on_grid(question, _grid(question, least, grid, budget), known, budget, cores)
    elif known:
        points = _staircase(question, sources, tables, least, known, budget, cores)
    else:
        pieces = _pieces(question, sources, tables, least or ZERO, budget, cores)
        starts = tuple(piece.start for piece in pieces)
        sizes = starts if convention.norm == 1 else map(sqrt_above, starts)
        points = [ProfilePoint(eps, *piece[1:]) for eps, piece in zip(sizes, pieces)]
    return Profile(
        question=question.name,
        family=None if question.family is None else family_name(question.family),
        kind=question.kind,
        exact=tables is not None and all(point.closed for point in points),
        stop=next((point.stop for point in points if point.stop), None),
        breakpoints=tuple(x for x in known.breakpoints if x > points[0].eps) if known else (),
        points=tuple(points),
        proof="exact" if all(point.proof == "exact" for point in points) else "numerical",
        read=question.reading,
        norm=convention.norm,
        scale=convention.scale,
        base=question.base,
        _starts=starts,
    )


def _whole_tables(sources: list[TableSource], budget: Budget) -> list[NamedTable] | None:
    """None if one is too large. If time runs out first, the list is empty."""
    tables = []
    with budget.guard():
        for source in sources:
            budget.check()
            try:
                tables.append(source.build(budget))
            except GaveUp:
                return None
            if not tables[-1].complete:
                return None
        return tables
    return []


def _staircase(
    question: Question,
    sources: list[TableSource],
    tables: list[NamedTable],
    least: Fraction | None,
    known: Knowledge,
    budget: Budget,
    threads: int,
) -> list[ProfilePoint]:
    floor, stop = least or _LEAST_EPS, None
    known.learn_bound(floor, max((source.upper for source in sources), key=lambda b: b.value))
    with budget.guard():
        try:
            if tables:
                find_breakpoints(tables, floor, question.convention, known, budget, threads)
        except GaveUp as failure:
            stop = failure.stop
    scales = sorted({least or ZERO, *(eps for eps in known.marks if eps > floor)})
    points = [_point(known, eps, max(eps, floor), stop or budget.stop) for eps in scales]
    brackets = [(point.lower, point.upper, point.proof) for point in points]
    return [point for i, point in enumerate(points) if not i or brackets[i] != brackets[i - 1]]


def _point(known: Knowledge, shown: Fraction, eps: Fraction, stop: Stop | None) -> ProfilePoint:
    lower, upper = known.lower(eps), known.bound(eps)
    assert upper
    stop = None if lower == upper.value else stop or Stop.SOLVER_FAILURE
    return ProfilePoint(shown, lower, upper.value, stop, "exact" if upper.exact else "numerical")


def _pieces(
    question: Question,
    sources: list[TableSource],
    tables: list[NamedTable],
    least: Fraction,
    budget: Budget,
    threads: int,
) -> list[Piece]:
    """For the fixed scale. What time leaves unsolved is one open piece, the first."""
    pieces: list[Piece] = []
    with budget.guard():
        if tables:
            fixed_pieces(question, [t.table for t in tables], least, pieces, budget, threads)
    floor = question.convention.cost(least)
    if not pieces or pieces[-1].start > floor:
        most = max(source.upper.value for source in sources)
        pieces.append(Piece(floor, 0, most, budget.stop if most else None))
    return pieces[::-1]


def _grid(question: Question, least: Fraction | None, grid: Any, budget: Budget) -> list[Fraction]:
    """The user's grid, or a geometric one that ends above every witness."""
    if grid is not None:
        listed = arrays.raw_array(grid, "grid")
        arrays.require_axes(listed, "grid", "n")
        return sorted({positive(eps, f"grid[{i}]") for i, eps in enumerate(listed)})
    subject = question.subject
    if isinstance(subject, Table):
        raise InputError("values: too many functions for a whole profile; give a grid")
    top, horizon = Fraction(0), subject.shape[0]
    with budget.guard():  # any grid gives true brackets, so a sample of the steps will do
        for h in paced(range(0, horizon, 1 + horizon // _GRID_STEPS)):
            if question.name == "be" and question.mdp:
                top = max(top, np.abs(residual_range(question.mdp, subject, h)).max())
            else:
                low, high = structure(subject).exact_range(h)
                top = max(top, (high - low).max())
    top = max(top * Fraction(21, 20), 2 * (least or ZERO)) or ONE
    bottom = least or max(_in_digits(top / 100, 2), Fraction(1, limits.MAGNITUDE))
    top = max(top, 2 * bottom)
    span = top / bottom
    ratio = (Decimal(span.numerator) / span.denominator) ** (Decimal(1) / (_GRID_POINTS - 1))
    inner = (_in_digits(bottom * Fraction(ratio**i), 3) for i in range(1, _GRID_POINTS))
    return sorted({bottom, *inner})


def _in_digits(value: Fraction, digits: int) -> Fraction:
    return Fraction(Context(prec=digits).divide(value.numerator, value.denominator))


def _on_grid(
    question: Question, grid: list[Fraction], known: Knowledge | None, budget: Budget, threads: int
) -> list[ProfilePoint]:
    """From the largest ε down, so that each solve starts from the sequence of the one before."""
    solved: dict[Fraction, ProfilePoint] = {}
    for left, eps in reversed(list(enumerate(grid, start=1))):
        if budget.overdue and left > 1:
            budget.stop = budget.stop or Stop.TIME_LIMIT
            continue
        part = budget.part(budget.remaining / left)
        result = solve(question, eps, "search", part, threads, known=known)
        solved[eps] = ProfilePoint(eps, result.lower, result.upper, result.stop, result.proof)
    if known:
        stops = (solved.get(eps, solved[grid[0]]).stop or budget.stop for eps in grid)
        return [_point(known, eps, eps, stop) for eps, stop in zip(grid, stops)]
    most = max(stage.upper for _, stage in question.stages(grid[0], "search", threads))
    stop = budget.stop if most else None
    return [solved.get(eps) or ProfilePoint(eps, 0, most, stop) for eps in grid]
