"""Vectors of 32 single-precision floats for kernels.

These definitions run when a kernel is interpreted. `lanes_llvm` gives the same names SIMD
instructions when it is compiled. Lanes also support +, −, * and /.
"""

from typing import Any

import numpy as np

LANES = 32


def load(array: Any, row: int, start: int) -> Any:
    return array[row, start : start + LANES].copy()


def store(array: Any, row: int, start: int, lanes: Any) -> None:
    array[row, start : start + LANES] = lanes


def splat(value: float) -> Any:
    return _ONES * np.float32(value)


def where_less(left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return np.where(left < right, then, otherwise)


def total(lanes: Any) -> float:
    return float(lanes.sum())


def greatest(lanes: Any) -> float:
    return float(lanes.max())


def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


_ONES = np.ones(LANES, dtype=np.float32)
