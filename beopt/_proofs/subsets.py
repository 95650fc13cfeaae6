"""Sets of laws are the bits of an integer. A `Shelf` finds a subset or a superset among many."""

from typing import Generic, TypeVar

_Item = TypeVar("_Item")


def members(laws: int) -> list[int]:
    found = []
    while laws:
        found.append((bit := laws & -laws).bit_length() - 1)
        laws ^= bit
    return found


def set_of(laws: list[int]) -> int:
    return sum(1 << j for j in laws)


class Shelf(Generic[_Item]):
    """Items, each filed under a set. A search costs one operation on bits for each law."""

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._holders: dict[int, int] = {}  # for each law's bit, the items whose sets have it
        self._laws = 0

    def add(self, laws: int, item: _Item) -> None:
        for j in members(laws):
            self._holders[1 << j] = self._holders.get(1 << j, 0) | 1 << len(self._items)
        self._items.append(item)
        self._laws |= laws

    def copy(self) -> "Shelf[_Item]":
        other: Shelf[_Item] = Shelf()
        other._items, other._holders, other._laws = [*self._items], {**self._holders}, self._laws
        return other

    def within(self, laws: int) -> _Item | None:
        """The first item whose set is a subset of `laws`."""
        barred, outside = 0, self._laws & ~laws
        while outside:
            barred |= self._holders[bit := outside & -outside]
            outside ^= bit
        first = (~barred & (barred + 1)).bit_length() - 1
        return self._items[first] if first < len(self._items) else None

    def covers(self, laws: int) -> bool:
        """Whether some item's set is a superset of `laws`."""
        left = (1 << len(self._items)) - 1
        while laws and left:
            left &= self._holders.get(bit := laws & -laws, 0)
            laws ^= bit
        return bool(left)
