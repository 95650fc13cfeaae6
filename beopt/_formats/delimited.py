"""Delimited text as lines of cells. Tables and transition lists both start here."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from beopt._errors import InputError, brief
from beopt._exact import limits
from beopt._formats.cells import SEPARATOR, is_number, looks_numeric

SUFFIXES = (".csv", ".tsv", ".txt")
DELIMITERS = ",;\t| "

_DECLARATION = re.compile(r'"?sep=(.)"?[ \t]*(?=\n)')
_INVISIBLE = "\ufeff\u200b"
_CODE_FENCE = re.compile(rf"```\w*{SEPARATOR}*")
_SAMPLE_LINES, _SAMPLE_LINE_LENGTH = 200, 2_000


class Line(NamedTuple):
    """The cells stay joined: as separate strings, a large table would take ten times the memory."""

    number: int
    joined: str

    @property
    def cells(self) -> list[str]:
        return self.joined.split(SEPARATOR)

    @property
    def width(self) -> int:
        return self.joined.count(SEPARATOR) + 1

    @property
    def first(self) -> str:
        return self.joined.partition(SEPARATOR)[0]

    @property
    def last(self) -> str:
        return self.joined.rpartition(SEPARATOR)[2]

    def part(self, columns: slice) -> "Line":
        return Line(self.number, SEPARATOR.join(self.cells[columns]))


def clean(cell: str) -> str:
    return cell.strip().strip(_INVISIBLE)


def without_declaration(text: str) -> tuple[str, str | None]:
    """The text, and the delimiter that Excel's first line `sep=;` declares."""
    declared = _DECLARATION.match(text)
    if declared and declared[1] == '"':
        raise InputError("line 1: '\"' cannot be a delimiter")
    return (text[declared.end() :], declared[1]) if declared else (text, None)


def split_lines(text: str, delimiter: str) -> list[Line]:
    """The lines that are not blank. The delimiter " " stands for any run of spaces and tabs."""
    most, breaks = 2 * limits.ENTRIES, text.count("\n")
    cells = text.count(delimiter) + breaks
    if (
        delimiter == " " and cells > most >= breaks
    ):  # aligned columns have many spaces for each cell
        cells = sum(1 for _ in re.finditer(r"\S+", text))
    limits.at_most(cells, most, "the number of cells")
    return list(_parsed(text.split("\n"), delimiter))


def split_line(text: str, delimiter: str) -> list[str]:
    """The cells of one line on its own, for trying a delimiter."""
    return next((line.cells for line in _parsed([text[:_SAMPLE_LINE_LENGTH]], delimiter)), [])


def _parsed(texts: Iterable[str], delimiter: str) -> Iterator[Line]:
    if delimiter == " ":
        texts = (text.replace("\t", " ").strip() for text in texts)
    reader = csv.reader((f"{text}\n" for text in texts), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            joined = SEPARATOR.join(cells)
            if " " in joined or not joined.replace(SEPARATOR, "").isprintable():
                joined = SEPARATOR.join(map(clean, cells))
            if joined.strip(SEPARATOR) and not _CODE_FENCE.fullmatch(joined):
                yield Line(reader.line_num, joined)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None


def is_comment(line: Line, delimiter: str) -> bool:
    """`# text` and a lone `#text` are comments. A first cell such as `#3` or `#N/A` is not."""
    first = line.first
    if first == "#":
        return delimiter == " " or line.width == 1
    alone = line.width == 1 and not looks_numeric(first)
    return first.startswith("# ") or (first.startswith("#") and alone)


def without_margins(lines: list[Line]) -> list[Line]:
    """Without the empty columns that spreadsheets leave on either side."""
    left = min(len(line.joined) - len(line.joined.lstrip(SEPARATOR)) for line in lines)
    right = max(line.joined.rstrip(SEPARATOR).count(SEPARATOR) + 1 for line in lines)
    return [line.part(slice(left, right)) if left or line.width > right else line for line in lines]


def require_width(lines: Iterable[Line], model: Line) -> None:
    width = model.width
    for line in lines:
        if line.width != width:
            raise InputError(
                f"line {line.number} has {line.width} cells, but line {model.number} has {width}"
            )


def table_delimiter(text: str, tabs: bool, decimal: str | None, doubts: list[str]) -> str:
    """The delimiter that makes the largest share of the last lines' cells numbers.

    Spaces also occur in labels and between thousands, so they come last.
    """
    tail = [line for line in text[-200_000:].split("\n") if line.strip()][-_SAMPLE_LINES:]
    sample = [line for line in tail if not line.lstrip().startswith("# ")] or tail
    order = "\t,;|" if tabs else ",;\t|"
    shares = {delimiter: _numeric_share(sample, delimiter) for delimiter in order}
    best = max(shares, key=shares.__getitem__)
    if not shares[best]:
        spaced = _numeric_share(sample, " ") and not _is_one_grouped_column(sample, doubts)
        return " " if spaced else best
    return " " if _parted_by_spaces(sample, best, decimal, doubts) else best


def _parted_by_spaces(
    sample: list[str], rival: str, decimal: str | None, doubts: list[str]
) -> bool:
    """In `0,5 1,5` the commas are decimal marks. In `1 500,2 500` they may not be."""
    first, *others = split_line(sample[-1], " ") or [""]
    if not others or not all(map(is_number, others)) or '"' in sample[-1] or first.endswith(rival):
        return False
    if decimal == rival:
        return True
    if is_number(first) and not all(map(is_number, filter(None, split_line(sample[-1], rival)))):
        return True
    even = {d: len({len(split_line(line, d)) for line in sample}) == 1 for d in (" ", rival)}
    if rival == "," and not decimal and (is_number(first) or (even[" "] and not even[rival])):
        doubts.append(
            "the commas were read as delimiters, but may be decimal marks between spaces; "
            'say which is the decimal mark with decimal="." or "," (--decimal)'
        )
    return False


def _numeric_share(sample: list[str], delimiter: str) -> float:
    """0 unless the delimiter parts a number from another cell somewhere."""
    rows = [split_line(line, delimiter) for line in sample]
    if not any(len(row) > 1 and any(map(looks_numeric, row)) for row in rows):
        return 0
    cells = [cell for row in rows for cell in row if cell]
    return sum(map(looks_numeric, cells)) / len(cells)


def _is_one_grouped_column(sample: list[str], doubts: list[str]) -> bool:
    """`1 000` is one number, and so is `1 500` above `25`. But `900 100` is two."""
    rows = [line.strip() for line in sample if is_number(line.split()[0].strip('"'))]
    if not rows or not all(is_number(row.strip('"')) for row in rows):
        return False
    if len({len(row.split()) for row in rows}) > 1 or re.search(" 0[0-9]|/ ", "".join(rows)):
        return True
    if short := [row for row in rows if re.match("[+-]?[0-9]{1,2} ", row)]:
        doubts.append(
            f"the spaces in {brief(short[0])} were read as delimiters, but may group thousands; "
            "begin the file with the line `sep= ` for the first, or `sep=|` for the second"
        )
    return False
