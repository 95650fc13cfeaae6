"""The states and actions of a transition list, as ids or as names."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from beopt._errors import InputError, brief, suggestion
from beopt._formats.delimited import clean

_ID = re.compile(r"[+-]?[0-9]{1,15}(?:[.,]0*)?|[0-9]\.[0-9]+[eE]\+[01][0-9]")
_LIKE_A_FORMULA_OR_COMMENT = re.compile(r"[=+\-@#`\s]|$")


def as_id(cell: str) -> int | None:
    """The integer in the cell. Programs that have only floats write 2 as 2.0 or 2.0e+00."""
    if not _ID.fullmatch(cell) or re.fullmatch(r".*[.,]000", cell):  # 1,000 may be a thousand
        return None
    number = float(cell.replace(",", "."))
    return int(number) if number.is_integer() else None


def _needs_apostrophe(name: str) -> bool:
    """A spreadsheet would run it as a formula, or the reader would take it for something else."""
    bare = name.lstrip("'")
    return bool(_LIKE_A_FORMULA_OR_COMMENT.match(bare)) or as_id(bare) is not None


def _name(cell: str) -> str:
    name = unicodedata.normalize("NFC", cell)
    return name[1:] if name.startswith("'") and _needs_apostrophe(name) else name


def written_names(names: Sequence[str] | None, count: int, noun: str) -> list[str]:
    """The cells that `Axis` reads back as these names, in this order."""
    if names is None:
        return list(map(str, range(count)))
    if all(name.isdigit() for name in names) and Axis(names, noun, []).names == tuple(names):
        return list(names)
    cells = [f"'{name}" if _needs_apostrophe(name) else name for name in names]
    for name, cell in zip(names, cells):
        if _name(clean(cell)) != name or re.search("[\0\r\ud800-\udfff]", name):
            raise InputError(
                f"a transition list cannot hold the {noun} name {brief(name)} exactly; "
                "rename it, or save the model as .json"
            )
    return cells


class Axis:
    """The states or the actions that occur: ids in increasing order, or names as first met.

    Ids other than 0, 1, 2, … are kept as names, so that results speak of them as the file does.
    """

    def __init__(self, cells: Iterable[str], noun: str, doubts: list[str]) -> None:
        ids = {cell: as_id(cell) for cell in dict.fromkeys(cells)}
        self.noun, self.named = noun, None in ids.values()
        labels = {cell: _name(cell) if self.named else str(ids[cell]) for cell in ids}
        self.labels = list(dict.fromkeys(labels.values()))
        if not self.named:
            self.labels.sort(key=int)
        self._places = {label: i for i, label in enumerate(self.labels)}
        self.position = {cell: self._places[label] for cell, label in labels.items()}
        plain = not self.named and self.labels == list(map(str, range(len(self))))
        self.names = None if plain else tuple(self.labels)
        doubts += (self._lookalikes() if self.named else self._gaps())[:1]

    def __len__(self) -> int:
        return len(self.labels)

    def describe(self, position: int) -> str:
        label = self.labels[position]
        return f"{self.noun} {brief(label) if self.named else label}"

    def find(self, key: object, where: str) -> int:
        """The position of an id or a name, as the file gives it."""
        label = unicodedata.normalize("NFC", str(key))
        if label not in self._places:
            hint = suggestion(label, self.labels)
            raise InputError(f"{where}: the list has no {self.noun} {brief(label)}; {hint}")
        return self._places[label]

    def _gaps(self) -> list[str]:
        ids = list(map(int, self.labels))
        return [
            f"the {self.noun} ids skip {expected}; the model has only the {len(ids)} that occur"
            for expected, found in zip([min(ids[0], 1), *(i + 1 for i in ids)], ids)
            if found != expected
        ]

    def _lookalikes(self) -> list[str]:
        first: dict[str, str] = {}
        folded = (
            unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in self.labels
        )
        return [
            f"{brief(first[key])} and {brief(name)} are two {self.noun}s; spell them alike if "
            "they are one"
            for key, name in zip(folded, self.labels)
            if first.setdefault(key, name) != name
        ]
