"""Sections as LaTeX tables that fit a page, and need no package.

Long text wraps. A table that is still too wide or too long goes on in further `tabular`s, each with
the header and the first column.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from beopt._render.latex_text import breakable, cell, escape, width
from beopt._runtime.sections import Numeral, Row, Section

# In points. The article class has the narrowest page: 345 wide, less a paragraph's indent.
_PAGE_WIDTH = 328
_GUTTER = 12
_WRAPPED_WIDTH = 100
_PAGE_LINES = 42
_FILL = 0.7  # how much of its width a wrapped line can be trusted to use


class _Column(NamedTuple):
    place: int
    points: float
    wraps: bool
    numeric: bool

    @property
    def specification(self) -> str:
        return f"p{{{self.points:.0f}pt}}" if self.wraps else "r" if self.numeric else "l"

    def lines(self, text: str) -> int:
        return math.ceil(width(text) / (_FILL * self.points)) if self.wraps else 1


def tables(sections: Sequence[Section]) -> str:
    """One or more `tabular`s for each section, with its title above and its lines below."""
    return "\n\\medskip\n\n".join(table for section in sections for table in _tabulars(section))


def _tabulars(section: Section) -> Iterator[str]:
    if not section.rows:
        column = _Column(0, _PAGE_WIDTH - _GUTTER, wraps=True, numeric=False)
        for rows in _pages([[line] for line in section.lines], [column], _PAGE_LINES):
            yield _tabular(section.title, [], rows, [], [column])
        return
    title = section.title
    margins = sum(math.ceil(width(x) / (_FILL * _PAGE_WIDTH / 2)) for x in (title, *section.lines))
    parts = [
        (rows, columns)
        for columns in _column_blocks(section)
        for rows in _pages(
            section.rows, columns, _PAGE_LINES - _height(section.header, columns) - margins
        )
    ]
    for count, (rows, columns) in enumerate(parts, 1):
        notes = section.lines if count == len(parts) else ()
        yield _tabular(title, section.header, rows, notes, columns)
        title = f"{section.title} (continued)".strip()


def _column(place: int, section: Section) -> _Column:
    body = [row[place] for row in section.rows]
    points = max(map(width, [section.header[place], *body]))
    numeric = all(isinstance(x, Numeral) or x in ("", "-") or x[0].isdigit() for x in body)
    return _Column(place, points, False, numeric)


def _span(columns: Sequence[_Column]) -> float:
    return sum(column.points + _GUTTER for column in columns)


def _column_blocks(section: Section) -> list[list[_Column]]:
    columns = [_column(place, section) for place in range(len(section.header))]
    if _span(columns) > _PAGE_WIDTH:
        columns = [
            x._replace(points=_WRAPPED_WIDTH, wraps=True) if x.points > _WRAPPED_WIDTH else x
            for x in columns
        ]
    blocks = [columns[:2]]
    for column in columns[2:]:
        if _span([*blocks[-1], column]) > _PAGE_WIDTH:
            blocks.append(columns[:1])
        blocks[-1].append(column)
    return [_widened(block, section) for block in blocks]


def _widened(block: list[_Column], section: Section) -> list[_Column]:
    """The block with its wrapped columns sharing the room that is left on the page."""
    if not (wrapped := sum(column.wraps for column in block)):
        return block
    extra = math.floor((_PAGE_WIDTH - _span(block)) / wrapped)
    natural = [_column(column.place, section) for column in block]
    return [
        whole
        if whole.points <= column.points + extra
        else column._replace(points=column.points + extra)
        for column, whole in zip(block, natural)
    ]


def _height(row: Row, columns: Sequence[_Column]) -> int:
    return max(1, *(column.lines(row[column.place]) for column in columns))


def _pages(rows: Sequence[Row], columns: Sequence[_Column], room: int) -> list[list[Row]]:
    pages: list[list[Row]] = [[]]
    used = 0
    for row in rows:
        lines = _height(row, columns)
        if used and used + lines > room:
            pages.append([])
            used = 0
        pages[-1].append(row)
        used += lines
    return pages


def _ragged(text: str) -> str:
    return rf"\raggedright {breakable(text)}"


def _line(row: Row, columns: Sequence[_Column]) -> str:
    cells = (
        _ragged(row[x.place]) if x.wraps and width(row[x.place]) > x.points else cell(row[x.place])
        for x in columns
    )
    return " & ".join(cells) + (r" \tabularnewline" if columns[-1].wraps else r" \\")


def _across(text: str, columns: Sequence[_Column]) -> str:
    """A line over all the columns. It wraps within the table's width, or half a page's."""
    points = max(_span(columns) - _GUTTER, _PAGE_WIDTH // 2)
    if width(text) <= points:
        return rf"\multicolumn{{{len(columns)}}}{{l}}{{{escape(text)}}} \\"
    return rf"\multicolumn{{{len(columns)}}}{{p{{{points:.0f}pt}}}}{{{_ragged(text)}}} \\"


def _tabular(
    title: str, header: Row, rows: Sequence[Row], notes: Sequence[str], columns: Sequence[_Column]
) -> str:
    lines = [rf"\begin{{tabular}}{{{''.join(column.specification for column in columns)}}}"]
    if title:
        lines.append(_across(title, columns))
    lines.append(r"\hline")
    if header:
        lines.append(_line(header, columns) + r" \hline")
    if rows:
        lines += [*(_line(row, columns) for row in rows), r"\hline"]
    if notes:
        lines.append(r"\noalign{\smallskip}")
    lines += [_across(note, columns) for note in notes]
    return "\n".join([*lines, "\\end{tabular}\n"])
