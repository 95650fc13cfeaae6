"""Numbers as spreadsheets write them."""

import re
from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError, brief
from beopt._exact.numbers import plain_signs, rational, written_number

SEPARATOR = "\0"  # joins the cells of a line, since no text that is read holds it

_GROUP_MARKS = " '’\u00a0\u202f\u2009"
_NUMERIC = re.compile(
    rf"[+-]?(?:[.,]?[0-9]++(?:[.,{_GROUP_MARKS}][0-9]++)*+\.?(?:[eE][+-]?[0-9]++)?(?: ?/ ?[0-9]++)?"
    r"|nan|inf|infinity|∞)|n/?a|null|none|#n/a|#(?-i:[A-Z/0]++)[!?]?",
    re.IGNORECASE,
)
_PLAIN_ROW = re.compile(rf"[-+0-9.eE{SEPARATOR}]*+")
_LONG_EXPONENT = re.compile(r"[eE][+-]?[0-9]{3}")
_GROUPED = {
    decimal: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}(?:[{group}{_GROUP_MARKS}][0-9]{{3}})++(?:[{decimal}][0-9]*+)?"
    )
    for decimal, group in (".,", ",.")
}
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_UNTELLING_ROW = re.compile(rf"(?:(?:{_EITHER.pattern}|[^.,{SEPARATOR}]*+)(?:{SEPARATOR}|$))*+")
_UNGROUPED = re.compile(
    r"[+-]?(?:[0-9]++(?:\.[0-9]*+|,[0-9]++)?|[.,][0-9]++)(?:[eE][+-]?[0-9]++| ?/ ?[0-9]++)?"
)
_FORMULA = re.compile(
    r"(?=.*(?:[0-9π]|pi))(?:sqrt|exp|log|ln|sin|cos|pi|e(?![0-9])|[-+*/^=().,√π 0-9])++",
    re.IGNORECASE,
)
_QUANTITY = re.compile(r"[$€£(≈~<>]?[+-]?[0-9]++(?:[.,][0-9]++)?(?: ?[%)]| [^\W\d]{1,3})?")
_FLOAT_DIGITS = 15  # a decimal this short survives being a float
_MOST_KNOWN = 200_000


def is_number(cell: str) -> bool:
    """Whether the cell is a number under one of the two decimal marks."""
    text = plain_signs(cell)
    return any(form.fullmatch(text) for form in (_UNGROUPED, *_GROUPED.values()))


def suggests_value(cell: str) -> bool:
    """True of text such as sqrt(2), pi/4 and 3 kg, which may be meant as a number."""
    return any(form.fullmatch(plain_signs(cell)) for form in (_FORMULA, _QUANTITY))


def looks_numeric(cell: str) -> bool:
    """Also true of NaN and its kin, so that they are errors and never labels."""
    return bool(_NUMERIC.fullmatch(plain_signs(cell)))


def nearly_numeric(cell: str) -> bool:
    """Also true of 50%, $3 and (1.25). Taking a column of those for labels would drop data."""
    return looks_numeric(cell) or looks_numeric(cell.strip("$€£%()≈~- "))


def decimal_mark(lines: Iterable[tuple[int, str]], delimiter: str) -> str:
    """The mark that the numbers show. In 1,234 or 1.234 it could also be grouping thousands."""
    usual, odd = ",." if delimiter == ";" else ".,"
    doubt = None
    for number, joined in lines:
        if odd not in joined and (usual not in joined or _UNTELLING_ROW.fullmatch(joined)):
            continue
        for cell in plain_signs(joined).split(SEPARATOR):
            marks = [character for character in cell if character in ".,"]
            if marks and not _EITHER.fullmatch(cell):
                return marks[-1] if marks.count(marks[-1]) == 1 else ".,".replace(marks[-1], "")
            if marks == [odd]:
                doubt = doubt or (number, cell)
    if doubt:
        raise InputError(
            f"line {doubt[0]}: in {brief(doubt[1])} the {odd!r} may mark decimals or thousands; "
            'say which is the decimal mark with decimal="." or "," (--decimal)'
        )
    return usual


def plain_floats(joined: str, mark: str) -> NDArray[np.float64] | None:
    """Many cells at once, if all are short decimals. Otherwise `row_values` reads them."""
    if mark == "," and "." in joined:
        return None
    text = joined.replace(mark, ".")
    has_exponent = "e" in text or "E" in text
    if not _PLAIN_ROW.fullmatch(text) or (has_exponent and _LONG_EXPONENT.search(text)):
        return None
    ends = np.flatnonzero(np.frombuffer((text + SEPARATOR).encode(), np.uint8) == ord(SEPARATOR))
    lengths = np.diff(ends, prepend=-1) - 1
    if not 0 < lengths.min() <= lengths.max() <= _FLOAT_DIGITS:
        return None
    try:
        return np.loadtxt([text.replace(SEPARATOR, ",")], delimiter=",", ndmin=1)
    except ValueError:
        return None


def row_values(
    joined: str, mark: str, line: int, first_column: int, known: dict[str, float | Fraction]
) -> list[float | Fraction]:
    """Floats where a float is what was written, and fractions otherwise.

    `known` remembers the cells that were slow to read, since those tend to repeat.
    """
    values = []
    for j, cell in enumerate(joined.split(SEPARATOR), first_column):
        value = known.get(cell)
        if value is None:
            number = written_number(cell) if mark == "." else cell
            if isinstance(number, float):
                value = number
            else:
                value = cell_value(cell, mark, f"line {line}, column {j}")
            if len(known) < _MOST_KNOWN:
                known[cell] = value
        values.append(value)
    return values


def cell_value(cell: str, mark: str, where: str) -> float | Fraction:
    if not cell:
        raise InputError(f"{where} is empty")
    text, other = plain_signs(cell), ".,".replace(mark, "")
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(f"[{other}{_GROUP_MARKS}]", "", text)
    if other in text and looks_numeric(text):
        raise InputError(f"{where}: {brief(cell)} does not use the file's decimal mark {mark!r}")
    number = written_number(text.replace(mark, "."))
    if isinstance(number, float):
        return number
    exact = rational(number, where)
    return exact or 0.0
