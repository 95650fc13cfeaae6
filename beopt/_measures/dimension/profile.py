"""The dimension as a function of ε.

A sequence is valid for every ε below its least witness. So the dimension is at least k exactly when
ε is below the k-th breakpoint, the greatest least witness of any sequence of length k.
"""

from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError
from beopt._exact import arrays, limits
from beopt._exact.numbers import ONE, ZERO, positive
from beopt._exact.pacing import paced
from beopt._exact.table import Table, as_table
from beopt._measures.dimension.api import bellman_question, eluder_question
from beopt._measures.dimension.profile_result import Profile, ProfilePoint
from beopt._measures.dimension.question import Question
from beopt._model.mdp import MDP
from beopt._model.problem import FunctionClass
from beopt._model.residuals import residual_range
from beopt._runtime.budget import Budget, Stop, thread_count
from beopt._sequences.beam import Beam
from beopt._sequences.ranked import RankedTable
from beopt._sequences.search.driver import Searcher
from beopt._sequences.sequence import Chain
from beopt._sequences.stage import contradiction, narrow

_GRID_POINTS = 10
_GRID_STEPS = 50
_FIRST_STRIDE = 4  # in ranks


def de_profile(
    table: Any,
    *,
    smallest: Any = None,
    grid: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Profile:
    """`de_dimension` for every ε, or for every ε from `smallest` on.

    >>> de_profile([[1, "1/2"], [0, "1/4"]]).breakpoints
    (Fraction(1, 1), Fraction(1, 4))
    """
    budget = Budget(time_limit)
    return profile(Question("de", as_table(table, "table")), smallest, grid, budget, threads)


def eluder_profile(
    values: Any,
    *,
    smallest: Any = None,
    grid: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Profile:
    """`eluder_dimension` against ε: in full for tables and listed classes, else on a `grid`."""
    budget = Budget(time_limit)
    return profile(eluder_question(values), smallest, grid, budget, threads)


def be_profile(
    mdp: MDP,
    functions: FunctionClass,
    family: str = "greedy",
    kind: str = "q",
    *,
    smallest: Any = None,
    grid: Any = None,
    time_limit: float | None = None,
    threads: int | None = None,
) -> Profile:
    """`be_dimension` against ε: in full for listed classes, and otherwise on a `grid`."""
    budget = Budget(time_limit)
    return profile(bellman_question(mdp, functions, family, kind), smallest, grid, budget, threads)


def profile(
    question: Question, smallest: Any, grid: Any, budget: Budget, threads: int | None
) -> Profile:
    least = None if smallest is None else positive(smallest, "smallest")
    cores, found = thread_count(threads), _Breakpoints()
    points = None if grid is not None else _staircase(question, least, found, budget, cores)
    exact = points is not None and all(point.closed for point in points)
    points = points or _on_grid(
        question, _grid(question, least, grid, budget), found, budget, cores
    )
    stop = next((point.stop for point in points if point.stop), None)
    return Profile(
        question.name,
        question.family,
        question.kind,
        exact,
        stop,
        tuple(found.sizes),
        tuple(points),
        "exact" if all(point.proof == "exact" for point in points) else "numerical",
        question.reading,
    )


class _Breakpoints:
    """Lower bounds on the breakpoints. Dropping a sequence's least witnesses leaves it valid."""

    def __init__(self) -> None:
        self.sizes: list[Fraction] = []

    def learn(self, chain: Chain) -> None:
        sizes = sorted((abs(row[i]) for i, row in enumerate(chain.values)), reverse=True)
        self.sizes = [
            *map(max, self.sizes, sizes),
            *self.sizes[len(sizes) :],
            *sizes[len(self.sizes) :],
        ]

    def lower(self, eps: Fraction) -> int:
        return sum(eps < size for size in self.sizes)


def _staircase(
    question: Question, least: Fraction | None, found: _Breakpoints, budget: Budget, threads: int
) -> list[ProfilePoint] | None:
    """Each breakpoint is sought downward from the one before, in strides that double."""
    floor = least or Fraction(1, limits.MAGNITUDE)
    sources = question.sources(floor)
    if sources is None:
        return None
    settled, most = 0, max(source.upper for source in sources)

    def pause() -> bool:
        budget.check()
        return False

    with budget.guard():
        tables = []
        for source in sources:
            budget.check()
            if (named := source.build(budget)).bound is not None:
                return None
            tables.append(RankedTable(named.table, floor))
        most = max(table.deadline_bound() for table in tables)
        tops = {table: table.last for table in tables if table.ranks.size}
        for table in tops:
            (beam := Beam(table)).start(most, budget)
            found.learn(beam.best)
        searchers = {table: Searcher(table, threads) for table in tops}
        while settled < most:
            for table in tops:
                stride = _FIRST_STRIDE
                while True:
                    known = found.sizes[settled] if settled < len(found.sizes) else floor
                    low, top = table.rank_above(known), tops[table]
                    if low > top or settled >= table.deadline_bound((low, top)):
                        break
                    start = max(top + 1 - stride, (low + top + 1) // 2)
                    if chain := searchers[table].find(settled + 1, pause, (start, top)):
                        found.learn(chain)
                    else:
                        tops[table], stride = start - 1, 2 * stride
                tops[table] = min(top, low - 1)
                searchers[table].release()
            if settled == len(found.sizes):
                most = settled
            else:
                settled += 1
    points = []
    for eps in sorted({least or Fraction(0), *found.sizes}):
        lower = found.lower(eps)
        upper = lower if settled and eps >= found.sizes[settled - 1] else most
        points.append(ProfilePoint(eps, lower, upper, None if lower == upper else budget.stop))
    return points


def _grid(question: Question, least: Fraction | None, grid: Any, budget: Budget) -> list[Fraction]:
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
                low, high = subject._exact_range(h)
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
    question: Question, grid: list[Fraction], found: _Breakpoints, budget: Budget, threads: int
) -> list[ProfilePoint]:
    """From the largest ε down, so that each solve starts from the sequence of the one before."""
    answers: list[Any] = []
    longest = None
    for left, eps in reversed(list(enumerate(grid, start=1))):
        if budget.overdue and left > 1:
            answers.append(None)
            budget.stop = budget.stop or Stop.TIME_LIMIT
            continue
        part = budget.part(budget.remaining / left)
        stages = question.stages(eps, "search", threads)
        if longest:
            stages[longest[0]].offer(longest[1])
        narrow(list(dict.fromkeys(stages)), True, part, None)
        longest = max(enumerate(stage.best for stage in stages), key=lambda entry: len(entry[1]))
        found.learn(longest[1])
        answer = question.answer(list(enumerate(stages)), "search", part)
        answers.append((answer, max(stage.exact_upper for stage in stages)))
    points: list[ProfilePoint] = []
    uppers: list[int] = []  # a bound at one ε holds at every larger one
    exact_uppers: list[int] = []
    for eps, solved in zip(grid, reversed(answers)):
        answer, exact_upper = solved or answers[-1]
        uppers.append(answer.upper)
        exact_uppers.append(exact_upper)
        lower, proven = found.lower(eps), min(exact_uppers)
        if lower > proven:
            raise contradiction(lower, proven)
        upper = min([proven, *(bound for bound in uppers if bound >= lower)])
        stop = None if lower == upper else answer.stop or budget.stop or Stop.SOLVER_FAILURE
        proof = "exact" if upper == proven else "numerical"
        points.append(ProfilePoint(eps, lower, upper, stop, proof))
    return points
