"""The bound by counting: no element occurs twice in a sequence, and as a rule no witness does.

An element that came twice would load its own witness with a value above ε′. So would a witness
that came twice, if both places share one ε′. Only sizes matter, so the same goes for two rows, or
two columns, whose entries are equal in size.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from beopt._sequences.outcome import Bound
from beopt._sequences.sequence import Convention

_NUMBERS = ("none", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_MOST_NAMED = 4
_SENSE = "(in size, wherever that matters)"


class Side(NamedTuple):
    """How a reason speaks of the rows of a table, or of its columns.

    `idle` completes "one of the functions has …" for those with no entry above ε, and `alike`
    completes "two of them …". `label` takes a witness or an element, and a position for it.
    """

    plural: str
    idle: str
    alike: str
    label: Callable[[Any, int], str]


class Census(NamedTuple):
    """The rows, or the columns, that have an entry above ε, in groups that are equal in size."""

    total: int
    groups: list[list[int]]

    @property
    def kept(self) -> list[int]:
        return [group[0] for group in self.groups]


def census(total: int, usable: Iterable[tuple[int, Hashable]]) -> Census:
    """`usable` has the index of each row or column that can occur, and a key for its sizes."""
    groups: dict[Hashable, list[int]] = {}
    for position, sizes in usable:
        groups.setdefault(sizes, []).append(position)
    return Census(total, list(groups.values()))


def size_bound(witnesses: int, elements: int | None, convention: Convention) -> Bound:
    """The bound by the shape of a table that is not yet built. `elements` may be unknown."""
    repeats = convention.scale == "each" and witnesses > 0
    role, count = "witness", witnesses
    if elements is not None and (repeats or elements < witnesses):
        role, count = "element", elements
    assert role == "element" or not repeats
    return Bound(count, "counting", f"No {role} can occur twice, and there are at most {count}.")


def census_bound(count: Census, side: Side, role: str, name: Callable[[int], Any]) -> Bound:
    """One place for each group. `role` is "witness" or "element", and `name` gives one by index."""
    total, left = count.total, len(count.groups)

    def listing(positions: list[int]) -> str:
        size = len(positions)
        number = _NUMBERS[size] if size < len(_NUMBERS) else str(size)
        if size > _MOST_NAMED:
            return number
        return f"{number} ({', '.join([side.label(name(i), i) for i in positions])})"

    if not left:
        return Bound(0, "counting", f"The {side.plural} have {side.idle}.")
    facts = []
    if sum(map(len, count.groups)) < total:
        used = {position for group in count.groups for position in group}
        idle = [position for position in range(total) if position not in used]
        facts.append(f"{listing(idle)} {'has' if len(idle) == 1 else 'have'} {side.idle}")
    repeated = [group for group in count.groups if len(group) > 1]
    if len(repeated) == 1:
        facts.append(f"{listing(repeated[0])} {side.alike} {_SENSE}")
    elif repeated:
        members = sum(map(len, repeated))
        facts.append(f"{members} {side.alike} {_SENSE} within {len(repeated)} groups")
    if not facts:
        reason = f"No {role} can occur twice, and the number of {side.plural} is {total}."
    else:
        reason = (
            f"Of the {total} {side.plural}, {', and '.join(facts)}. "
            f"That leaves {left}, and no {role} can occur twice."
        )
    return Bound(left, "counting", reason)
