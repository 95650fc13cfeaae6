"""The answer to a question about a dimension at every ε."""

import bisect
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from beopt._errors import InputError
from beopt._exact.numbers import positive, show
from beopt._exact.reading import Reading
from beopt._measures.dimension.result import Bracket, bracket, question_name
from beopt._runtime.budget import Stop
from beopt._runtime.charts import Chart, Panel, Series
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, present, rounded, with_decimal


@dataclass(frozen=True)
class ProfilePoint(Bracket):
    """`proof` is "exact", or "numerical" if `upper` trusts a floating-point solver."""

    eps: Fraction
    lower: int
    upper: int
    stop: Stop | None = None
    proof: str = "exact"


@dataclass(frozen=True)
class Profile(Displayable):
    """The dimension against ε.

    It is at least k for every ε below `breakpoints[k − 1]`. `points` are brackets at increasing ε.
    If `exact`, the breakpoints are the true ones, and each point's value holds up to the next.
    `proof` is "numerical" if that of any point is.

    With `scale="fixed"` the dimension can also rise with ε. There are then no breakpoints, and a
    point whose ε is irrational has it rounded up.
    """

    question: str
    family: str | None
    kind: str | None
    exact: bool
    stop: Stop | None
    breakpoints: tuple[Fraction, ...]
    points: tuple[ProfilePoint, ...]
    proof: str = "exact"
    read: Reading | None = field(default=None, repr=False, compare=False)
    norm: int = field(default=2, repr=False)
    scale: str = field(default="common", repr=False)
    base: int | str | None = field(default=None, repr=False)
    # For the fixed scale, unless on a grid: the ε of each point to the power `norm`, exactly.
    _starts: tuple[Fraction, ...] = field(default=(), repr=False)

    def at(self, eps: Any) -> ProfilePoint:
        """The bracket at any ε from the first point on.

        >>> import beopt
        >>> beopt.de_profile([[1, "1/2"], [0, "1/4"]]).at("1/3").value
        1
        """
        scale = positive(eps, "eps")
        place = bisect.bisect_right(self.points, scale, key=lambda point: point.eps) - 1
        if self._starts:
            place = bisect.bisect_right(self._starts, scale**self.norm) - 1
        if place < 0:
            raise InputError(f"eps is below {show(self.points[0].eps)}, where the profile starts")
        if self.scale == "fixed":
            if not self._starts and self.points[place].eps != scale:
                raise InputError(
                    f'eps: {show(scale)} is not on the grid, and with scale="fixed" '
                    "the value at one ε says nothing of another"
                )
            return replace(self.points[place], eps=scale)
        lower, before = sum(scale < point for point in self.breakpoints), self.points[place]
        stop = None if lower == before.upper else self.stop or Stop.SIZE_LIMIT
        return ProfilePoint(scale, lower, before.upper, stop, before.proof)

    def __sections__(self) -> list[Section]:
        note = (
            "Each value holds from its ε up to the next." if self.exact else "Brackets at these ε."
        )
        lines = present(
            note + (f" Still open ({self.stop})." if self.stop else ""),
            f"read: {self.read}" if self.read else "",
        )
        write = with_decimal if self.exact else _grid_point
        rows = [(write(point.eps), bracket(point), point.proof) for point in self.points]
        title = f"{question_name(self)} against ε"
        header = "ε", "dimension", "upper bound"
        return [Section(title, lines, header, rows, "profile", self.__chart__)]

    def __chart__(self) -> Chart:
        marks = {*(point.eps for point in self.points), *self.breakpoints}
        first = self.points[0].eps or min(filter(None, marks), default=Fraction(1)) / 2
        marks.add(first)
        scales = sorted(mark for mark in marks if mark >= first)
        if self.scale != "fixed" or self._starts:
            scales.append(2 * scales[-1])
        lower, upper = zip(*((point.lower, point.upper) for point in map(self.at, scales)))
        band = None if lower == upper else (lower, upper)
        stairs = Series(list(map(float, scales)), lower, style="steps", band=band)
        name = question_name(self)
        shaded = "shaded: up to the upper bound" if band else ""
        numerical = "some upper bounds are numerical" if self.proof == "numerical" else ""
        note = "\n".join(present(shaded, numerical))
        return Chart("The dimension against ε", [Panel("ε", name, [stairs], "log", "count", note)])


def _grid_point(eps: Fraction) -> str:
    """A grid's points are mostly short decimals, and read best as such."""
    if "/" in show(eps) and Fraction(decimal := rounded(float(eps))) == eps:
        return decimal
    return with_decimal(eps)
