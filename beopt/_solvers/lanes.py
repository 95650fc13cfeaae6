"""Vectors of 32 single-precision floats, and sets of bits, for kernels.

These definitions run when a kernel is interpreted. `lanes_llvm` gives the same names machine
instructions when it is compiled. Both round alike, so a kernel takes the same course either way.
Lanes also support +, −, * and /. A *mask* is an integer whose bit i stands for lane i.
"""

from typing import Any

import numpy as np

LANES = 32
_ONES = np.ones(LANES, dtype=np.float32)
_BITS = 1 << np.arange(LANES, dtype=np.int64)


def load(array: Any, row: int, start: int) -> Any:
    return array[row, start : start + LANES].copy()


def store(array: Any, row: int, start: int, lanes: Any) -> None:
    array[row, start : start + LANES] = lanes


def splat(value: float) -> Any:
    """The same value in every lane."""
    return _ONES * np.float32(value)


def double(value: float) -> float:
    """A single-precision number as a double. NumPy and numba mix the two differently."""
    return float(value)


def less(left: Any, right: Any) -> int:
    """The mask of the lanes in which `left` is below `right`."""
    return int(_BITS.dot(left < right))


def select(mask: int, then: Any, otherwise: Any) -> Any:
    return np.where(_BITS & mask, then, otherwise)


def where_less(left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return np.where(left < right, then, otherwise)


def larger(left: Any, right: Any) -> Any:
    return np.maximum(left, right)


def smaller(left: Any, right: Any) -> Any:
    return np.minimum(left, right)


def total(lanes: Any) -> float:
    """The sum of the lanes, by adding halves as the machine does."""
    while (half := len(lanes) // 2) > 0:
        lanes = lanes[:half] + lanes[half:]
    return float(lanes[0])


def greatest(lanes: Any) -> float:
    return float(lanes.max())


def bit_count(bits: int) -> int:
    return int(bits).bit_count()


def lowest_bit(bits: int) -> int:
    """The position of the lowest bit of a positive integer."""
    return int(bits & -bits).bit_length() - 1


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return (count + LANES - 1) // LANES * LANES
