"""Numbers as spreadsheets write them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from beopt._errors import InputError, brief
from beopt._problem.numbers import plain_signs, rational, written_number

Line = tuple[int, list[str]]

_GROUP_MARKS = " '’\u00a0\u202f\u2009"
_NUMERIC = re.compile(
    rf"[+-]?(?:[.,]?[0-9]++(?:[.,{_GROUP_MARKS}][0-9]++)*+\.?(?:[eE][+-]?[0-9]++)?(?: ?/ ?[0-9]++)?"
    r"|nan|inf|infinity|∞)|n/?a|null|none|#[a-z/0]++[!?]?",
    re.IGNORECASE,
)
_PLAIN_ROW = re.compile(r"[-+0-9.eE|]*+")
_LONG_EXPONENT = re.compile(r"[eE][+-]?[0-9]{3}")
_GROUPED = {
    decimal: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}(?:[{group}{_GROUP_MARKS}][0-9]{{3}})++(?:[{decimal}][0-9]*+)?"
    )
    for decimal, group in (".,", ",.")
}
_EITHER = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def looks_numeric(cell: str) -> bool:
    """Also true of NaN and its kin, so that they are errors and never labels."""
    return bool(_NUMERIC.fullmatch(plain_signs(cell)))


def nearly_numeric(cell: str) -> bool:
    """Also true of 50%, $3 and (1.25). Taking a column of those for labels would drop data."""
    return looks_numeric(cell) or looks_numeric(cell.strip("$€£%()≈~- "))


def decimal_mark(lines: Iterable[Line], delimiter: str) -> str:
    """The mark that the numbers show. In 1,234 or 1.234 it could also be grouping thousands."""
    usual, odd = ",." if delimiter == ";" else ".,"
    doubt = None
    for number, cells in lines:
        if odd not in (joined := "".join(cells)) and usual not in joined:
            continue
        for cell in map(plain_signs, cells):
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


def row_values(cells: Sequence[str], mark: str, line: int, first_column: int) -> list[Any]:
    """Floats where a float is what was written, and fractions otherwise."""
    joined = "|".join(cells)
    if mark == "." and _PLAIN_ROW.fullmatch(joined) and not _LONG_EXPONENT.search(joined):
        try:
            values = [float(c) if len(c) <= 15 else written_number(c) for c in cells]
            if str not in set(map(type, values)):
                return values
        except ValueError:
            pass  # the slow path names the cell
    return [_value(c, mark, f"line {line}, column {j}") for j, c in enumerate(cells, first_column)]


def _value(cell: str, mark: str, where: str) -> Any:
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
