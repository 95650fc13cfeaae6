"""Tables from CSV, TSV and .npy files, as people really save them."""

import csv
import io
import re

import numpy as np

from beopt._errors import InputError, brief, choice
from beopt._formats import binary, files
from beopt._formats.cells import Line, decimal_mark, looks_numeric, nearly_numeric, row_values
from beopt._formats.files import FilePath
from beopt._problem import limits
from beopt._problem.table import Table

SUFFIXES = (".csv", ".tsv", ".txt", ".npy")

_INDEX_TITLES = {"", "id", "index", "row", "no", "no.", "#", "name", "label", "unnamed: 0"}
_SUMMARIES = {"total", "totals", "sum", "subtotal", "grand total", "average"}


def load_table(
    path: FilePath,
    *,
    header: bool | None = None,
    row_labels: bool | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a table, with its labels if it has any.

    The delimiter, the decimal mark, a title, a header and row labels are recognised. Where a file
    is ambiguous the error says so, and the arguments settle it.
    """
    with files.named(path):
        suffix = files.as_path(path).suffix.lower()
        if suffix == ".npy":
            return Table(binary.parse_npy(files.read_bytes(path)))
        if decimal is not None:
            choice(decimal, "decimal", ".,")
        return parse_table(files.read_text(path), suffix == ".tsv", header, row_labels, decimal)


def parse_table(
    text: str,
    tabs: bool = False,
    header: bool | None = None,
    row_labels: bool | None = None,
    decimal: str | None = None,
) -> Table:
    declared = re.match(r'"?sep=(.)"?[ \t]*\n', text)
    text = text[declared.end() - 1 :] if declared else text
    delimiter = declared[1] if declared else _delimiter(text, tabs)
    limits.at_most(
        text.count(delimiter) + text.count("\n"), 2 * limits.ENTRIES, "the number of cells"
    )
    lines = _trimmed(_lines(text, delimiter))
    names, lines = _split_header(lines, header)
    width = len(lines[0][1])
    for number, cells in lines:
        if len(cells) != width:
            raise InputError(
                f"line {number} has {len(cells)} cells, but line {lines[0][0]} has {width}"
            )
    label = _label_column(names, lines, row_labels)
    labels = None if label is None else [cells[label] for _, cells in lines]
    if labels and labels[-1].lower().rstrip(":") in _SUMMARIES:
        raise InputError(
            f"line {lines[-1][0]}: {brief(labels[-1])} looks like a summary; remove it"
        )
    kept = slice(int(label == 0), -1 if label else None)
    body = [(number, cells[kept]) for number, cells in lines]
    mark = decimal or decimal_mark(body, delimiter)
    values = [row_values(cells, mark, number, 1 + kept.start) for number, cells in body]
    return Table(values, labels, names and ["", *names][-width:][kept])


def _label_column(names: list[str] | None, lines: list[Line], wanted: bool | None) -> int | None:
    """0 or −1 if the first or the last column names the rows."""
    width = len(lines[0][1])
    if wanted is not None or width == 1:
        return 0 if wanted else None
    indexed = names is not None and (len(names) < width or names[0].lower() in _INDEX_TITLES)
    first = indexed or all(c[0] and not nearly_numeric(c[0]) for _, c in lines)
    last = all(c[-1][:1].isalpha() and not looks_numeric(c[-1]) for _, c in lines)
    if first and last:
        raise InputError(
            f"line {lines[0][0]}: column {width} holds text such as {brief(lines[0][1][-1])}, "
            "but only the row labels may; remove it"
        )
    return 0 if first else -1 if last and len(lines) > 1 else None


def _lines(text: str, delimiter: str) -> list[Line]:
    if delimiter in '"\n':
        raise InputError(f"line 1: {delimiter!r} cannot be a delimiter")
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = []
    try:
        for raw in reader:
            cells = [cell.strip().strip("\ufeff\u200b") for cell in raw]
            comment = bool(raw) and (
                raw[0].startswith("# ") or (raw[0].startswith("#") and len(raw) == 1)
            )
            if any(cells) and not (comment and not looks_numeric(cells[0])):
                lines.append((reader.line_num, cells))
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None
    return lines


def _delimiter(text: str, tabs: bool) -> str:
    """The one under which most of the last lines' text is numbers."""
    sample = "\n".join(line[:2_000] for line in text[-200_000:].splitlines()[-200:])

    def score(delimiter: str) -> float:
        cells = [cell for _, line in _lines(sample, delimiter) for cell in line if cell]
        return sum(map(looks_numeric, cells)) / max(1, len(cells))

    present = [d for d in ("\t,;| " if tabs else ",;\t| ") if d in sample or d == ",\t"[tabs]]
    scores = {delimiter: score(delimiter) for delimiter in present}
    if len(present) > 1 and " " in scores and any(scores[d] for d in present[:-1]):
        del scores[" "]  # spaces also occur in labels and between thousands
    return max(scores, key=scores.__getitem__)


def _trimmed(lines: list[Line]) -> list[Line]:
    """Without the margins of empty cells that spreadsheets leave."""
    if not lines:
        raise InputError("the table is empty")
    first = min(next(j for j, cell in enumerate(cells) if cell) for _, cells in lines)
    end = max(
        len(cells) - next(j for j, c in enumerate(reversed(cells)) if c) for _, cells in lines
    )
    return [(number, cells[first:end]) for number, cells in lines]


def _split_header(lines: list[Line], header: bool | None) -> tuple[list[str] | None, list[Line]]:
    """The column names and the data. Titles above them are dropped."""
    width = len(lines[-1][1])

    def is_title(cells: list[str]) -> bool:
        return sum(map(bool, cells)) < width - 1 or (
            width > 1 and sum(map(bool, cells)) == 1 and bool(cells[0])
        )

    def is_header(cells: list[str]) -> bool:
        return (
            len(cells) in (width, width - 1)
            and not is_title(cells)
            and not any(map(looks_numeric, cells))
        )

    wordy = next((i for i, (_, cells) in enumerate(lines) if any(map(looks_numeric, cells))), None)
    if wordy is None:
        raise InputError(f"line {lines[-1][0]}: no numbers found, only {brief(lines[-1][1][0])}")
    for i, (_, cells) in enumerate(lines[wordy : min(wordy + 20, len(lines) - 1)], wordy):
        if is_header(cells):  # what stands above it is a preamble, if it is short lines of text
            if all(is_title(above) and not looks_numeric(above[0]) for _, above in lines[wordy:i]):
                wordy = i + 1
            break
    if wordy and is_header(lines[wordy - 1][1]) and header is not False:
        names = lines[wordy - 1][1]
        units = len(set(names[1:])) < len(names) - 1 or names[-1].startswith(("(", "["))
        if units and wordy > 1 and is_header(lines[wordy - 2][1]):
            names = lines[wordy - 2][1]
        return names, lines[wordy:]
    (number, first), rest = lines[wordy], lines[wordy + 1 :]
    if header is None and rest and width > 1:
        header = not first[0] and all(first[1:]) and _counts(first[1:])
        titled = not looks_numeric(first[0])
        decimals = any("." in cell for _, cells in rest[:20] for cell in cells)
        suspect = (
            _counts(first[1:]) and (first[0].lower() in _INDEX_TITLES or decimals)
            if titled
            else _counts(first) and decimals
        )
        if not header and suspect and width > 2:
            raise InputError(
                f"line {number} counts up, so it may be a header or data; "
                "say which with header=True or False (--header or --no-header)"
            )
    if header and (not rest or len(first) not in (width, width - 1)):
        raise InputError(
            f"line {number}: the header does not fit the {width} cells of the rows below it"
        )
    return (first, rest) if header else (None, lines[wordy:])


def _counts(cells: list[str]) -> bool:
    return any(cells == list(map(str, np.arange(len(cells)) + start)) for start in (0, 1))
