"""Tables from CSV, TSV and .npy files. docs/formats.md states the rules."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError, InputWarning, brief, choice
from beopt._exact import limits
from beopt._exact.reading import Reading
from beopt._exact.table import Table, record_reading
from beopt._formats import binary, delimited, files, headings
from beopt._formats.cells import SEPARATOR, decimal_mark, looks_numeric, plain_floats, row_values
from beopt._formats.delimited import Line
from beopt._formats.files import FilePath
from beopt._formats.transition_columns import find_header

SUFFIXES = (*delimited.SUFFIXES, ".npy")

_SUMMARIES = {"total", "totals", "sum", "subtotal", "grand total", "average"}
_BLOCK_CELLS = 20_000
_ASK_COMMENTS = "say which with comments=True or False (--comments or --no-comments)"


def load_table(
    path: FilePath,
    *,
    header: bool | None = None,
    row_labels: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
) -> Table:
    """Read a table, with its labels if it has any.

    Where a file has two readings, an `InputWarning` or an error names the argument that settles it:
    whether there is a `header`, whether the first column holds `row_labels`, the `decimal` mark,
    and whether lines that begin with # are `comments`.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "t.csv").write_text("name,x,y\\nf,1,1/2")
    ...     table = load_table(f"{folder}/t.csv")
    >>> table.column_labels, table[0, 1]
    (('x', 'y'), Fraction(1, 2))
    """
    doubts: list[str] = []
    with files.named(path):
        suffix = files.as_path(path).suffix.lower()
        if decimal is not None:
            choice(decimal, "decimal", ".,")
        if suffix == ".npy":
            if header or row_labels or decimal or comments:
                raise InputError(
                    "a header, labels, comments and decimal marks do not apply to .npy"
                )
            table = Table(binary.parse_npy(files.read_bytes(path)))
        else:
            options = header, row_labels, decimal, comments
            table = parse_table(files.read_text(path), suffix == ".tsv", *options, doubts)
    for doubt in doubts:
        warnings.warn(f"{path}: {doubt}", InputWarning, stacklevel=2)
    labelled = table.column_labels is not None, table.row_labels is not None
    record_reading(table, Reading("table", table.shape, *labelled))
    return table


def parse_table(
    text: str,
    tabs: bool = False,
    header: bool | None = None,
    row_labels: bool | None = None,
    decimal: str | None = None,
    comments: bool | None = None,
    doubts: list[str] | None = None,
) -> Table:
    """The table in `text`. Each reading that could be wrong is added to `doubts`."""
    doubts = [] if doubts is None else doubts
    if listed := find_header(text):
        raise InputError(
            f"line {listed.number} is the header of a transition list, which is a model and not a "
            "table of functions; read it with beopt.load(path, horizon=...)"
        )
    text, delimiter = delimited.without_declaration(text)
    delimiter = delimiter or delimited.table_delimiter(text, tabs, decimal, doubts)
    lines = _without_comments(delimited.split_lines(text, delimiter), delimiter, comments, doubts)
    spaced = delimiter == " "
    top, rows = headings.split_header(delimited.without_margins(lines), spaced, header, doubts)
    delimited.require_width(rows, rows[0])
    width = rows[0].width
    label = headings.label_column(top, rows, spaced, row_labels, doubts)
    labels = None if label is None else [row.last if label else row.first for row in rows]
    if labels and labels[-1].lower().rstrip(":") in _SUMMARIES:
        raise InputError(
            f"line {rows[-1].number}: {brief(labels[-1])} looks like a summary; remove it"
        )
    kept = slice(int(label == 0), -1 if label else None)
    body = rows if label is None else [row.part(kept) for row in rows]
    values = _values(body, decimal or decimal_mark(body, delimiter), 1 + kept.start)
    if header is None and _resembles_transitions(values):
        doubts.append(
            "this was read as a table of functions, but it looks like a transition list; head it "
            "state,action,next_state,probability,reward if it is one, and otherwise confirm "
            "with header=True or False (--header or --no-header)"
        )
    return Table(values, labels, ["", *top.cells][-width:][kept] if top else None)


def _without_comments(
    lines: list[Line], delimiter: str, wanted: bool | None, doubts: list[str]
) -> list[Line]:
    marked = [line for line in lines if line.joined.startswith("#")]
    skipped = {
        line
        for line in marked
        if wanted is not False and (delimited.is_comment(line, delimiter) or wanted)
    }
    kept = [line for line in lines if line not in skipped] if skipped else lines
    if wanted is None and marked:
        last = kept[-1] if kept else lines[-1]
        like_rows = [line for line in marked if _is_labelled_row(line, last.width)]
        if lost := [line for line in like_rows if line in skipped]:
            doubt = f"line {lost[0].number} may be a comment, or a row labelled "
            doubt += f"{brief(lost[0].first)}; {_ASK_COMMENTS}"
            if not any(looks_numeric(line.last) or looks_numeric(line.first) for line in kept):
                raise InputError(doubt)
            if not looks_numeric(last.first):  # among unlabelled rows it can only be a comment
                doubts.append(f"{doubt}. It was skipped")
        elif like_rows and len(like_rows) < len(kept) - 1:
            doubts.append(
                f"line {like_rows[0].number} was read as a row labelled "
                f"{brief(like_rows[0].first)}, but may be a comment; {_ASK_COMMENTS}"
            )
    if not kept:
        raise InputError("the table is empty")
    return kept


def _is_labelled_row(line: Line, width: int) -> bool:
    return line.width == width > 1 and all(map(looks_numeric, line.cells[1:]))


def _values(rows: list[Line], mark: str, first_column: int) -> NDArray[Any]:
    """An array of floats, unless some cell needs a fraction."""
    width = rows[0].width
    limits.at_most(len(rows) * width, limits.ENTRIES, "the size of table")
    values: NDArray[Any] = np.empty((len(rows), width))
    known: dict[str, Any] = {}
    height = max(1, _BLOCK_CELLS // width)
    for top in range(0, len(rows), height):
        block = rows[top : top + height]
        floats = plain_floats(SEPARATOR.join(row.joined for row in block), mark)
        if floats is not None:
            values[top : top + height] = floats.reshape(-1, width)
            continue
        for i, row in enumerate(block, top):
            numbers = row_values(row.joined, mark, row.number, first_column, known)
            if values.dtype != object and set(map(type, numbers)) != {float}:
                values = values.astype(object)
            values[i] = numbers
    return values


def _resembles_transitions(values: NDArray[Any]) -> bool:
    """Three columns of ids, then probabilities that sum to 1 for each state and action."""
    if values.shape[1] != 5 or len(values) < 4:
        return False
    ids, masses = values[:, :3].astype(float), values[:, 3].astype(float)
    if (ids % 1).any() or ids.min() < 0 or masses.min() < 0:
        return False
    pairs = np.unique(ids[:, :2], axis=0, return_inverse=True)[1].ravel()
    return bool(np.allclose(np.bincount(pairs, masses), 1, atol=1e-3))
