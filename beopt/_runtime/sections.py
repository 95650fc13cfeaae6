"""What a result says, as data that text, HTML and LaTeX can all show."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from beopt._exact.numbers import show
from beopt._runtime.charts import Chart

Row = Sequence[str]

_MOST_ROWS = 40
_PLAIN_DENOMINATOR = 10  # a reader knows the size of 3/8, and not that of 1385/59049


@dataclass(frozen=True)
class Section:
    """A title, some lines of text, and a table if there are `rows`. All of it is plain text.

    `chart` builds the figure that an HTML page shows here. `key` is the section's class in HTML.
    """

    title: str
    lines: Sequence[str] = ()
    header: Row = ()
    rows: Sequence[Row] = ()
    key: str = ""
    chart: Callable[[], Chart] | None = None


class Numeral(str):
    """A cell such as "-1/3" or "≈2.5e-7", which LaTeX sets as mathematics."""


class BoldNumeral(Numeral):
    """A numeral to which the table draws attention."""


def present(*lines: str) -> list[str]:
    """The lines that are not empty."""
    return [line for line in lines if line]


def shortened(rows: Sequence[Row]) -> list[Row]:
    """The rows, or the first and the last of them if there are too many to read."""
    if len(rows) <= _MOST_ROWS:
        return list(rows)
    gap = [f"… {len(rows) - _MOST_ROWS + 10} more", *[""] * (len(rows[0]) - 1)]
    return [*rows[: _MOST_ROWS - 20], gap, *rows[-10:]]


def rounded(value: float | None) -> str:
    """Four significant digits, or "-" for a value that is missing."""
    return Numeral("-" if value is None else f"{value:.4g}")


def interval(ends: tuple[float, float] | None) -> str:
    """Both ends, as in "1..2", or one number if the ends agree to four digits."""
    return Numeral("..".join(dict.fromkeys(map(rounded, ends))) if ends else "-")


def with_decimal(value: Fraction) -> str:
    """A fraction, and its decimal if its size is not plain.

    >>> [with_decimal(Fraction(x)) for x in ("3/8", "1/100", "3/20", "41/1250", "1385/59049")]
    ['3/8', '1/100', '3/20 = 0.15', '0.0328', '1385/59049 ≈ 0.02346']
    """
    text = show(value)
    if "/" not in text or value.denominator <= _PLAIN_DENOMINATOR or text in ("1/100", "1/1000"):
        return Numeral(text)
    decimal = rounded(float(value))
    if Fraction(decimal) != value:
        return Numeral(f"{text} ≈ {decimal}")
    return Numeral(f"{text} = {decimal}" if value.denominator < 100 else decimal)


def counted(count: int, noun: str) -> str:
    """Such as "1 phase" or "2,000 episodes"."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def equals(value: Fraction) -> str:
    """What follows a quantity's name: "= 1/3", or "≈ 0.333333" if the fraction is too long."""
    text = with_decimal(value)
    return f"≈ {text[1:]}" if text.startswith("≈") else f"= {text}"
