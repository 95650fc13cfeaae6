"""From whatever holds a user's numbers to a NumPy array: lists, generators, tensors and frames."""

import math
from collections.abc import Iterable, Mapping, Set
from fractions import Fraction
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError, brief
from beopt._exact import limits
from beopt._exact.foreign import is_tensor, plain_number, tensor_array
from beopt._exact.labels import Labels, alignment, labels_of, leading
from beopt._exact.numbers import label_text

_SCALARS = (int, float, str, Fraction, np.number, np.bool_)
_PLAIN = {int, float, str, Fraction}
_AXES = 8


class Labelled(NamedTuple):
    """An array, with the distinct labellings met along each axis. It follows the `leading` one."""

    array: Any
    labels: list[list[Labels]]

    def along(self, *axes: int) -> tuple[Labels | None, ...]:
        return tuple(leading(self.labels[axis]) for axis in axes)


def place(name: str, position: Iterable[Any]) -> str:
    return name + "".join(f"[{i}]" for i in position)


def is_sparse(values: Any) -> bool:
    return hasattr(type(values), "toarray") and hasattr(values, "shape")


def is_collection(values: Any) -> bool:
    """Whether `values` can be walked in an order. Text and dictionaries are single values."""
    if isinstance(values, str | bytes | bytearray | Mapping | Set):
        return False
    return isinstance(values, Iterable) and getattr(values, "ndim", 1) != 0


def listed(values: Any, name: str, what: str, limit: int = limits.ENTRIES) -> list[Any]:
    """The items of a collection. An endless generator stops at `limit`."""
    if is_tensor(values) and not isinstance(values, np.ndarray):
        values = tensor_array(values, name)
    if not (is_collection(values) or isinstance(values, Set)) or is_sparse(values):
        raise InputError(f"{name}: expected {what}, got {brief(values)}")
    items = list(islice(values, limit + 1))
    if len(items) > limit:
        raise InputError(f"{name} has more entries than the limit of {limit:,}")
    return items


def listed_names(names: Any, where: str) -> tuple[str, ...]:
    if isinstance(names, Mapping) or labels_of(names) or hasattr(names, "get_loc"):
        names = list(names)
    items = listed(names, where, "a list of names")
    try:
        return tuple(map(label_text, items))
    except ValueError:  # Python refuses to print a list that holds an integer of 5,000 digits
        raise InputError(f"{where}: a name is too long to print") from None


def raw_array(values: Any, name: str, limit: int = limits.ENTRIES) -> NDArray[Any]:
    """A rectangular array whose entries keep the type that they came in."""
    return labelled_array(values, name, limit).array


def labelled_array(values: Any, name: str, limit: int = limits.ENTRIES) -> Labelled:
    """`raw_array` with the labels of the pandas objects in it, which are aligned to each other."""
    if (plain := _plain_array(values, name, limit)) is not None:
        return Labelled(plain, [[] for _ in plain.shape])
    shape: list[int] = []
    labels: list[list[Labels]] = [[] for _ in range(_AXES + 2)]
    level = [values]
    while not all(issubclass(kind, _SCALARS) for kind in set(map(type, level))):
        level = _opened(level, name, shape, labels, limit)
        if _stackable(level):
            limits.at_most(len(level) * level[0].size, limit, f"the size of {name}")
            limits.at_most(len(shape) + level[0].ndim, _AXES, f"the number of axes of {name}")
            array = np.stack(level).reshape(*shape, *level[0].shape) if shape else level[0]
            break
        if not any(map(_has_length, level)):
            array = _from_scalars(level, name, shape)
            break
        shape.append(_common_length(level, name, shape))
        limits.at_most(len(shape), _AXES, f"the number of axes of {name}")
        limits.at_most(len(level) * shape[-1], limit, f"the size of {name}")
        level = [entry for item in level for entry in item]
    else:
        array = _from_scalars(level, name, shape)
    if array.dtype.kind not in "biufOU":
        raise InputError(f"{name}: expected real numbers, got an array of {array.dtype}")
    return Labelled(array, labels[: array.ndim])


def _plain_array(values: Any, name: str, limit: int) -> NDArray[Any] | None:
    """The commonest inputs at little cost: Python's numbers or like NumPy arrays, in nested lists.

    Anything else, and anything wrong, gives None and is left to the general reader.
    """
    shape, level, kinds = [], [values], {type(values)}
    while kinds == {list}:
        shape.append(length := len(level[0]))
        if set(map(len, level)) != {length} or len(level) * length > limit or len(shape) > _AXES:
            return None
        level = list(chain.from_iterable(level))
        kinds = set(map(type, level))
    if kinds != {np.ndarray}:
        return _from_scalars(level, name, shape) if kinds and kinds <= _PLAIN else None
    first = level[0]
    if not first.ndim or len(shape) + first.ndim > _AXES or len(level) * first.size > limit:
        return None
    if first.dtype.kind not in "biufO" or not _stackable(level):
        return None
    return np.concatenate(level).reshape(*shape, *first.shape) if shape else first


def _at(name: str, offset: int, shape: list[int]) -> str:
    return place(name, np.unravel_index(offset, shape)) if shape else name


def _opened(
    level: list[Any], name: str, shape: list[int], labels: list[list[Labels]], limit: int
) -> list[Any]:
    """Each item as a list, an array or a single value. Adds the labels that it meets."""
    opened, frames, room = [], [], limit
    for offset, item in enumerate(level):
        if not isinstance(item, (list, tuple, *_SCALARS)):
            if own := labels_of(item):
                frames.append((offset, own))
            item = _open(item, _at(name, offset, shape), limit)
            room -= item.size if isinstance(item, np.ndarray) else _has_length(item) and len(item)
            limits.at_most(limit - room, limit, f"the size of {name}")
        opened.append(item)
    for axis, known in enumerate(labels[len(shape) : len(shape) + 2]):
        along = [(offset, own[axis]) for offset, own in frames if axis < len(own)]
        known[:] = dict.fromkeys([*known, *(found for _, found in along)])
        wanted = leading(known) or ()
        for offset, found in along:
            if order := alignment(found, wanted, _at(name, offset, shape)):
                opened[offset] = opened[offset].take(order, axis)
    return opened


def _open(item: Any, where: str, limit: int) -> Any:
    if is_sparse(item):
        limits.at_most(math.prod(item.shape), limit, f"the size of {where}")
        return np.asarray(item.toarray())
    if isinstance(item, np.ma.MaskedArray) and not item.dtype.names and np.ma.is_masked(item):
        raise InputError(f"{place(where, np.argwhere(item.mask)[0])}: the entry is masked")
    if is_tensor(item):
        array = tensor_array(item, where)
        return array if array.ndim else array[()]
    if is_collection(item):
        return listed(item, where, "a list", min(limit, limits.ENTRIES))
    return item


def _stackable(level: list[Any]) -> bool:
    """Whether these are arrays of plain numbers, all of one shape and type."""
    if not all(isinstance(item, np.ndarray) for item in level):
        return False
    if len({(item.shape, item.dtype) for item in level}) > 1:
        return False
    if level[0].dtype != object:
        return True
    kinds = set(map(type, chain.from_iterable(item.flat for item in level)))
    return all(issubclass(kind, _SCALARS) for kind in kinds)


def _has_length(item: Any) -> bool:
    return isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim > 0)


def _common_length(level: list[Any], name: str, shape: list[int]) -> int:
    first = next(offset for offset, item in enumerate(level) if _has_length(item))
    length = len(level[first])
    for offset, item in enumerate(level):
        if first and _has_length(item):
            raise InputError(f"{_at(name, offset, shape)}: expected a number, got {brief(item)}")
        if not first and (not _has_length(item) or len(item) != length):
            found = f"has {len(item)} entries" if _has_length(item) else "is not a list"
            raise InputError(
                f"{_at(name, offset, shape)} {found}, "
                f"but {_at(name, 0, shape)} has {length} entries"
            )
    return length


def _from_scalars(level: list[Any], name: str, shape: list[int]) -> NDArray[Any]:
    kinds = set(map(type, level))
    if len(kinds) == 1 and issubclass(next(iter(kinds)), float | np.number):
        return np.array(level).reshape(shape)
    if kinds == {int} and max(map(abs, level)) < 2**62:
        return np.array(level, dtype=np.int64).reshape(shape)
    if not all(issubclass(kind, _SCALARS) for kind in kinds):
        level = [
            item if isinstance(item, _SCALARS) else plain_number(item, _at(name, offset, shape))
            for offset, item in enumerate(level)
        ]
    return np.fromiter(level, dtype=object).reshape(shape)
