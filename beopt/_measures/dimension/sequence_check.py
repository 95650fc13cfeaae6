"""Whether a user's own sequence is valid, and if not, where it fails and by how much.

At one place, a row is a witness for the scales ε′ from its load up to its value, the latter
excluded. The places are taken in turn, keeping the scales that suit them all so far. As in
`_sequences/sequence.py`, every number here is a cost: a size to the power `norm`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from beopt._errors import InputError, brief
from beopt._exact import table as tables
from beopt._exact.intake import listed
from beopt._exact.labels import Labels
from beopt._exact.numbers import ZERO, index, positive, show
from beopt._measures.dimension.api import table_question
from beopt._measures.dimension.evidence_table import EvidenceTable
from beopt._measures.dimension.question import Question
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, counted, with_decimal
from beopt._sequences.sequence import Convention, checked_chain


@dataclass(frozen=True)
class SequenceCheck(Displayable):
    """True if the sequence is valid. `message` gives the verdict in words.

    Otherwise the first `position` elements are valid, and the next one cannot be added.
    `witnesses` has a row for each element of the valid part, and `scale_squared` is its ε′².
    `nearest` is the row that comes nearest to being the next witness, with its `value` there and
    its `load`: the sum of its squares on the earlier elements, or of their sizes for the 1-norm.
    It misses by `excess`, in the units of the load. That is 0 for a tie, which fails.
    """

    valid: bool
    position: int | None
    sequence: tuple[int, ...]
    witnesses: tuple[int, ...]
    eps: Fraction
    norm: int
    scale: str
    scale_squared: Fraction = field(repr=False)
    nearest: int | None
    value: Fraction | None = field(repr=False)
    load: Fraction | None = field(repr=False)
    excess: Fraction | None
    message: str = field(repr=False)
    _evidence: EvidenceTable = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.valid

    def __sections__(self) -> list[Section]:
        verdict = "valid" if self.valid else f"not valid from position {self.position} on"
        title = f"the sequence at ε = {show(self.eps)}: {verdict}"
        return [Section(title, [self.message], self._evidence.header, self._evidence.rows())]


class _Scales(NamedTuple):
    """The scales from `low` up to `high`, which is excluded, and the witnesses that allow them."""

    low: Fraction
    high: Fraction
    witnesses: tuple[int, ...] = ()


class _Miss(NamedTuple):
    """With `row` as the next witness, ε′ would have to be at least `low` and below `high`."""

    excess: Fraction
    row: int
    low: Fraction
    high: Fraction


def check_sequence(
    table: Any,
    sequence: Any,
    eps: Any,
    *,
    witnesses: Any = None,
    norm: int = 2,
    scale: str = "common",
) -> SequenceCheck:
    """Whether these columns, in this order, are a valid sequence in the sense of `de_dimension`.

    Args:
        table: table[i][j] is the mean of witness i under distribution j, as from `bellman_table`.
        sequence: Columns, by index or by label.
        eps: The scale ε.
        witnesses: A row for each element, by index or by label. By default any rows may serve.
        norm, scale: The convention, as in `de_dimension`.

    >>> table = [[1, 0, 1], [0, 1, 1], ["3/5", "4/5", 1]]
    >>> check_sequence(table, [0, 1], "1/2").witnesses
    (0, 1)
    >>> check = check_sequence(table, [0, 1, 2], "1/2")
    >>> bool(check), check.position, check.excess
    (False, 2, Fraction(0, 1))
    """
    question, least = table_question(table, norm, scale), positive(eps, "eps")
    whole, convention = question.subject, question.convention
    assert isinstance(whole, tables.Table)
    height, width = whole.shape
    columns = _positions(sequence, "sequence", whole.column_labels, width, "column")
    allowed: list[Sequence[int]] = [range(height)] * len(columns)
    if witnesses is not None:
        allowed = [[g] for g in _positions(witnesses, "witnesses", whole.row_labels, height, "row")]
        if len(allowed) != len(columns):
            raise InputError(
                f"witnesses: expected one for each of the {len(columns)} elements, "
                f"got {len(allowed)}"
            )
    # No column occurs twice, so nothing past place `width` can matter.
    values = tables.entries(tables.select(whole, slice(None), columns[: width + 1])).tolist()
    rows, miss = _valid_part(values, allowed, convention, least)
    length = len(rows)
    chain = checked_chain(
        rows, columns[:length], (values[g][:length] for g in rows), least, convention
    )
    assert chain is not None
    element_labels = [question.element_label(0, j, 0) for j in chain.distributions]
    witness_labels = [question.witness_label(0, g, 0) for g in rows]
    value = values[miss.row][length] if miss else None
    load = convention.load(values[miss.row], length) if miss else None
    message = f"It has {counted(length, 'element')}, each independent of those before it."
    if miss and value is not None and load is not None:
        message = _failure(question, columns, length, miss, value, load, witnesses is not None)
    return SequenceCheck(
        valid=miss is None,
        position=length if miss else None,
        sequence=tuple(columns),
        witnesses=rows,
        eps=least,
        norm=convention.norm,
        scale=convention.scale,
        scale_squared=chain.scale_squared,
        nearest=miss.row if miss else None,
        value=value,
        load=load,
        excess=miss.excess if miss else None,
        message=message,
        _evidence=EvidenceTable(
            element_labels, witness_labels, chain.values, least, chain.scale_squared, convention
        ),
    )


def _positions(given: Any, name: str, labels: Labels | None, count: int, noun: str) -> list[int]:
    if isinstance(given, set | frozenset):
        raise InputError(f"{name}: a set has no order; give a list")
    found = []
    for place, item in enumerate(listed(given, name, f"a list of {noun}s")):
        if not isinstance(item, str):
            found.append(index(item, count, f"{name}[{place}]"))
        elif (matches := (labels or ()).count(item)) == 1:
            found.append((labels or ()).index(item))
        else:
            many = f"{matches} {noun}s have" if matches else f"no {noun} has"
            raise InputError(f"{name}[{place}]: {many} the label {brief(item)}")
    return found


def _valid_part(
    values: list[list[Fraction]],
    allowed: list[Sequence[int]],
    convention: Convention,
    eps: Fraction,
) -> tuple[tuple[int, ...], _Miss | None]:
    """Witnesses for the longest valid prefix, and how the next place fails, if there is one."""
    floor, loads = convention.cost(eps), [ZERO] * len(values)
    ceiling = max((convention.cost(x) for row in values for x in row), default=floor)
    open_scales = [_Scales(floor, ceiling)]
    for place, rows in enumerate(allowed):
        costs = [convention.cost(row[place]) for row in values]
        kept, misses = [], []
        for scales in open_scales:
            for g in rows:
                low, high = max(scales.low, loads[g]), min(scales.high, costs[g])
                if low < high and (convention.scale != "fixed" or low == floor):
                    kept.append(_Scales(low, high, (*scales.witnesses, g)))
                elif not kept:
                    excess = low - high
                    if convention.scale == "fixed":
                        excess = max(low - floor, floor - high)
                    misses.append(_Miss(excess, g, low, high))
        if not kept:
            return open_scales[0].witnesses, min(misses)
        open_scales = _widest(kept)
        if convention.scale != "common":
            open_scales = [_Scales(floor, ceiling, open_scales[0].witnesses)]
        loads = [load + cost for load, cost in zip(loads, costs)]
    return open_scales[0].witnesses, None


def _widest(ranges: list[_Scales]) -> list[_Scales]:
    """The ranges that lie within no other, lowest first."""
    widest: list[_Scales] = []
    for scales in sorted(ranges, key=lambda r: (r.low, -r.high)):
        if not widest or scales.high > widest[-1].high:
            widest.append(scales)
    return widest


def _failure(
    question: Question,
    columns: list[int],
    place: int,
    miss: _Miss,
    value: Fraction,
    load: Fraction,
    given: bool,
) -> str:
    squares, fixed = question.convention.norm == 2, question.convention.scale == "fixed"
    element = question.element_label(0, columns[place], 0)
    again = " It occurs earlier too." * (columns[place] in columns[:place])
    scale = "ε′²" if squares else "ε′"
    gap = f"it misses by {with_decimal(miss.excess)}" if miss.excess else "a tie, which fails"
    return (
        f"Element {place} ({element}) has no witness.{again} "
        f"The {'one given' if given else 'nearest'} is {question.witness_label(0, miss.row, 0)}, "
        f"with the value {with_decimal(value)} and {'Σ earlier²' if squares else 'Σ |earlier|'} = "
        f"{with_decimal(load)}. Then {scale} must be at least {with_decimal(miss.low)} and below "
        f"{with_decimal(miss.high)}{', with ε′ = ε' * fixed}: {gap}."
    )
