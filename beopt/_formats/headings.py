"""Which lines of a table are its titles and header, and which column labels its rows.

A reading that could be wrong is added to `doubts`, with the option that settles it.
"""

from itertools import islice

from beopt._errors import InputError, brief
from beopt._formats.cells import looks_numeric, nearly_numeric, suggests_value
from beopt._formats.delimited import Line

ASK_HEADER = "say which with header=True or False (--header or --no-header)"
ASK_LABELS = "say which with row_labels=True or False (--row-labels or --no-row-labels)"

# A column with one of these titles labels the rows even if it holds numbers.
_INDEX_TITLES = {"", "id", "index", "row", "no", "no.", "#", "name", "label", "unnamed: 0"}
# Nobody labels a row with one of these, whereas "id" may well be a function.
_LABEL_TITLES = {"name", "label", "function", "functions", "unnamed: 0"}
_MOST_TITLE_LINES = 20


def split_header(
    lines: list[Line], spaced: bool, wanted: bool | None, doubts: list[str]
) -> tuple[Line | None, list[Line]]:
    """The header and the rows. The header is the line without numbers just above the first row."""
    start = _first_row(lines, spaced)
    above, rows, width = lines[:start], lines[start:], lines[-1].width
    if wanted is False:
        return None, rows
    if above and wanted is None:
        doubts += _doubts_about(above, width)
    if above and _is_header(above[-1], width):
        header = above[-1]
        if len(above) > 1 and _is_units(header) and _is_header(above[-2], width):
            header = above[-2]
        stands_apart = spaced and header.width < width and rows[0].number > above[-1].number + 1
        return None if stands_apart and not wanted else header, rows
    if not (wanted or _is_numeric_header(rows, doubts)):
        return None, rows
    if len(rows) == 1 or rows[0].width not in (width, width - 1):
        raise InputError(
            f"line {rows[0].number}: the header does not fit the {width} cells of the rows below it"
        )
    return rows[0], rows[1:]


def _doubts_about(above: list[Line], width: int) -> list[str]:
    """The line just above the first row may itself be a row, whose values are not numbers."""
    line = above[-1]
    values = line.cells[1:] or line.cells
    if _is_header(line, width) and all(map(suggests_value, values)):
        return [
            f"line {line.number} was not read as data, but {brief(line.last)} may be meant as a "
            "number; write it as one, or confirm with header=True (--header)"
        ]
    under_header = len(above) > 1 and _is_header(above[-2], width)
    blank = line.width == width > 1 and set(values) <= {"", "-", "–", "?"}
    if under_header and blank and line.first[:1].isalnum():
        return [f"line {line.number} was skipped, since {brief(line.first)} has no values"]
    return []


def _first_row(lines: list[Line], spaced: bool) -> int:
    """The first line with a number, unless that line is a title such as `Seed,3`."""
    last, width = lines[-1], lines[-1].width
    numeric = (i for i, line in enumerate(lines) if any(map(looks_numeric, line.cells)))
    candidates = list(islice(numeric, _MOST_TITLE_LINES))
    if not candidates:
        raise InputError(f"line {last.number}: no numbers found, only {brief(last.first)}")
    titles = 0
    for i in candidates[:-1]:
        line = lines[i]
        misfit = _is_short(line, width) or (spaced and line.width != width)
        if not (misfit and line.first and not nearly_numeric(line.first)):
            break
        titles += 1
    start = candidates[titles]
    # Among labelled rows, a short line could be a row with cells missing.
    surely_titles = looks_numeric(last.first) or _is_header(lines[start - 1], width)
    return start if surely_titles else candidates[0]


def _is_short(line: Line, width: int) -> bool:
    filled = sum(map(bool, line.cells))
    return filled < width - 1 or (width > 1 and filled == 1 and bool(line.first))


def _is_header(line: Line, width: int) -> bool:
    """R leaves out the title of the labels, so a header may be one cell short."""
    fits = line.width in (width, width - 1) and not _is_short(line, width)
    return fits and not any(map(looks_numeric, line.cells))


def _is_units(line: Line) -> bool:
    return len(set(line.cells[1:])) < line.width - 1 or line.last.startswith(("(", "["))


def _is_numeric_header(rows: list[Line], doubts: list[str]) -> bool:
    """Numbers are a header only beside an empty corner. Otherwise they are data, or in doubt."""
    if len(rows) == 1:
        return False
    top, below = rows[0], rows[1 : _MOST_TITLE_LINES + 1]
    corner, *others = top.cells
    if not corner:
        labelled = not any(nearly_numeric(line.first) or not line.first for line in below)
        return all(others) and (labelled or _counts(others))
    numbers = top.cells if looks_numeric(corner) else others
    decimals = any("." in line.joined for line in below)
    counting = _counts(numbers) and (len(numbers) > 2 or numbers[0] == "0")
    titled = corner.lower() in _INDEX_TITLES
    if corner.lower() in _LABEL_TITLES:
        raise InputError(
            f"line {top.number} begins with {brief(corner)} but holds numbers, "
            f"so it may be a header or data; {ASK_HEADER}"
        )
    if _counts(numbers) and top.width > 2 and (decimals or titled):
        raise InputError(
            f"line {top.number} counts up, so it may be a header or data; {ASK_HEADER}"
        )
    if titled or (counting and (len(numbers) > 1 or all("." in line.joined for line in below))):
        sign = f"begins with {brief(corner)}" if titled else "counts up"
        doubts.append(
            f"line {top.number} was read as data, but it {sign}, so it may be a header; "
            + ASK_HEADER
        )
    return False


def label_column(
    header: Line | None, rows: list[Line], spaced: bool, wanted: bool | None, doubts: list[str]
) -> int | None:
    """0 or −1 if the first or the last column names the rows."""
    width = rows[0].width
    if wanted and width == 1:
        raise InputError("row_labels: the table has only one column, so it would be empty")
    if wanted is not None or width == 1:
        return 0 if wanted else None
    firsts, lasts = [row.first for row in rows], [row.last for row in rows]
    text_first = all(cell and not nearly_numeric(cell) for cell in firsts)
    text_last = all(cell[:1].isalpha() and not looks_numeric(cell) for cell in lasts)
    untitled = header is not None and header.width < width
    indexed = header is not None and header.first.lower() in _INDEX_TITLES
    if text_first or untitled or indexed:
        if text_last:
            raise InputError(
                f"line {rows[0].number}: column {width} holds text such as {brief(lasts[0])}, "
                "but only the row labels may; remove it"
            )
        if all(map(suggests_value, firsts)) and not _counts(firsts):
            if header and untitled and spaced and not text_first:
                raise InputError(
                    f"line {header.number} may be a title, or a header that leaves out a column "
                    f"of row labels; {ASK_HEADER}"
                )
            ids = all(map(str.isdigit, firsts)) and len(set(firsts)) == len(firsts)
            if not (indexed and (ids or text_first)):
                doubts.append(_labels_or_data(1, firsts[0]))
        return 0
    if len(rows) > 2 and _counts(firsts):
        doubts.append(f"column 1 was read as data, but it counts up like row labels; {ASK_LABELS}")
    if text_last and len(rows) > 1:
        if all(map(suggests_value, lasts)):
            doubts.append(_labels_or_data(width, lasts[0]))
        return -1
    return None


def _labels_or_data(column: int, cell: str) -> str:
    return f"column {column} was read as row labels, but {brief(cell)} may be data; {ASK_LABELS}"


def _counts(cells: list[str]) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …, as pandas and R number rows and columns."""
    return bool(cells) and any(
        all(cell == str(i) for i, cell in enumerate(cells, start)) for start in (0, 1)
    )
