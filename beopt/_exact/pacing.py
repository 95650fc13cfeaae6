"""Lets a time limit end a long computation in rationals, which has no budget in hand."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

_Item = TypeVar("_Item")

_CHUNK_CELLS = 50_000

# `Budget.guard` sets this for the block that it encloses.
is_overdue: ContextVar[Callable[[], bool]] = ContextVar("is_overdue", default=lambda: False)


class OutOfTime(Exception):
    """Unwinds a solve to the nearest `Budget.guard`."""


def checkpoint() -> None:
    """Unwind to the enclosing guard, if there is one and it is overdue."""
    if is_overdue.get()():
        raise OutOfTime


def paced(items: Iterable[_Item]) -> Iterator[_Item]:
    """The items, with a checkpoint before each."""
    for item in items:
        checkpoint()
        yield item


def chunks(count: int, cells_each: int = 1) -> Iterator[slice]:
    """Slices that cover `count` items, with a checkpoint between any two."""
    size = max(1, _CHUNK_CELLS // max(1, cells_each))
    yield slice(0, size)
    yield from paced(slice(start, start + size) for start in range(size, count, size))
