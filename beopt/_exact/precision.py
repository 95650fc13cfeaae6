"""The floating-point type, if any, that a model's numbers were rounded to before beopt saw them.

Every number is read as an exact rational. A model still remembers this type, because the rank and
the assumptions must tell its rounding errors from structure. Short numbers such as 0.25, 0.1 or 1/3
are read as they were meant, so they count as exact whatever their type.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from beopt._exact.numbers import rational

Precision = str | None  # one of PRECISIONS, or None for exact numbers

PRECISIONS = ("float64", "float32", "float16")

_LONG = {
    "float64": 10**7,
    "float32": 10**5,
    "float16": 10**3,
}  # the least numerator of a long number
_SAMPLE = 64  # the distinct entries that are read from each block of an array


def coarsest(precisions: Iterable[Precision]) -> Precision:
    return max(filter(None, precisions), key=PRECISIONS.index, default=None)


def spacing(precision: Precision) -> float:
    """The relative distance between neighbouring numbers."""
    return float(np.finfo(precision).eps) if precision else 0.0


def precision_of(*given: Any) -> Precision:
    """Of numbers, arrays and nested lists that were already accepted as input."""
    return coarsest(map(_array_precision, _float_arrays(list(given))))


def _float_arrays(items: list[Any]) -> Iterator[np.ndarray]:
    nested: list[Any] = []
    for kind in set(map(type, items)):
        own: Iterator[Any] = (item for item in items if type(item) is kind)
        if issubclass(kind, float | np.floating):
            yield np.array(list(own))
        elif issubclass(kind, list | tuple | Mapping):
            for item in own:
                nested += item.values() if isinstance(item, Mapping) else item
        elif hasattr(kind, "tocoo"):
            nested += [matrix.tocoo().data for matrix in own]
        elif hasattr(kind, "__array__") and not issubclass(kind, np.generic):
            for array in map(np.asarray, own):
                if array.dtype.kind == "f":
                    yield array
                elif array.dtype == object:
                    nested += array.ravel().tolist()
    if nested:
        yield from _float_arrays(nested)


def _array_precision(array: np.ndarray) -> Precision:
    name = array.dtype.name if array.dtype.name in PRECISIONS else "float64"
    for start in range(0, array.size, 65_536):
        block = array.flat[start : start + 65_536]
        if name == "float64" and _is_long_double(float(block[0])):
            return name  # the usual case, at no cost
        block = block[np.isfinite(block)]
        whole = (block == np.rint(block)) & (np.abs(block) * spacing(name) <= 1)
        distinct = np.unique(block[~whole])
        sample = distinct[:: 1 + len(distinct) // _SAMPLE]
        if long := [x for x in sample if _is_long(x, name)]:
            return "float32" if name == "float64" and _were_float32(np.array(long)) else name
    return None


def _is_long_double(value: float) -> bool:
    """Whether this number alone shows that its array was computed in double precision."""
    if not 1e-30 < abs(value) < 1e15 or value.is_integer():
        return False
    return float(np.float32(value)) != value and _is_long(value, "float64")


def _is_long(value: Any, precision: str) -> bool:
    return int(str(abs(rational(value).numerator)).rstrip("0") or 0) >= _LONG[precision]


def _were_float32(doubles: np.ndarray) -> bool:
    """`tolist` and `astype` widen float32 exactly. Several doubles never look so by chance."""
    with np.errstate(over="ignore"):
        return len(doubles) >= 4 and bool((doubles.astype(np.float32) == doubles).all())
