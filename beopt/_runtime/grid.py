"""The corner of a large table of numbers, as a section."""

from collections.abc import Callable
from fractions import Fraction

from beopt._exact.numbers import show
from beopt._runtime.sections import Numeral, Section

MOST_ROWS, MOST_COLUMNS = 20, 12


def corner(
    title: str,
    shape: tuple[int, int],
    entry: Callable[[int, int], Fraction | float],
    row_name: Callable[[int], str],
    column_name: Callable[[int], str],
    caption: str = "",
) -> Section:
    """The first rows and columns. Only those are asked for, so the table may be of any size."""
    rows, columns = min(shape[0], MOST_ROWS), min(shape[1], MOST_COLUMNS)
    cut = [
        f"the first {shown} of {whole:,} {noun}"
        for shown, whole, noun in ((rows, shape[0], "rows"), (columns, shape[1], "columns"))
        if shown < whole
    ]
    lines = [caption] if caption else []
    lines += [f"Showing {' and '.join(cut)}."] if cut else []
    body = [
        (row_name(i), *(Numeral(show(entry(i, j))) for j in range(columns))) for i in range(rows)
    ]
    return Section(title, lines, ("", *map(column_name, range(columns))), body)
