"""SciPy's sparse matrices, and nested lists of them, as one array that is never made dense."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError
from beopt._exact import limits
from beopt._exact.intake import is_sparse, place, raw_array


class Sparse:
    """The stored entries of an array, with the few methods of an ndarray that layouts need."""

    def __init__(self, shape: Sequence[int], offsets: NDArray[Any], values: NDArray[Any]) -> None:
        order = np.argsort(offsets, kind="stable")
        self.shape, self.ndim, self.size = tuple(shape), len(shape), math.prod(shape)
        self.offsets, self.values, self.dtype = offsets[order], values[order], values.dtype

    def nonzero(self) -> tuple[NDArray[Any], ...]:
        return np.unravel_index(self.offsets, self.shape)

    def reshape(self, shape: Sequence[int]) -> "Sparse":
        return Sparse(shape, self.offsets, self.values)

    def transpose(self, axes: Sequence[int]) -> "Sparse":
        shape, position = [self.shape[axis] for axis in axes], self.nonzero()
        offsets = np.ravel_multi_index([position[axis] for axis in axes], shape)
        return Sparse(shape, offsets, self.values)

    def __getitem__(self, key: int | tuple[NDArray[Any], ...]) -> Any:
        """A slice along the first axis, or the entries at arrays of positions."""
        if isinstance(key, int):
            stride = self.size // self.shape[0]
            part = slice(*np.searchsorted(self.offsets, [key * stride, (key + 1) * stride]))
            return Sparse(self.shape[1:], self.offsets[part] - key * stride, self.values[part])
        wanted = np.ravel_multi_index(key, self.shape)
        stored = np.isin(wanted, self.offsets)
        found = np.zeros(len(wanted), self.dtype)
        found[stored] = self.values[np.searchsorted(self.offsets, wanted[stored])]
        return found


def holds_sparse(values: Any, depth: int = 2) -> bool:
    if depth and _is_list(values):
        return any(holds_sparse(item, depth - 1) for item in values)
    return is_sparse(values) and hasattr(values, "tocoo")


def _is_list(values: Any) -> bool:
    cells = isinstance(values, np.ndarray) and values.dtype == object and values.ndim > 0
    return cells or isinstance(values, list | tuple)


def sparse_array(values: Any, name: str) -> Sparse:
    """A sparse matrix, or lists of matrices of which some are sparse."""
    if not holds_sparse(values):
        dense = raw_array(values, name, limits.DENSE_TRANSITIONS)
        offsets = np.flatnonzero(dense != 0)
        return Sparse(dense.shape, offsets, dense.ravel()[offsets])
    if not _is_list(values):
        _check_size(values.shape, values.nnz, name)
        matrix = values.tocoo(copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        offsets = np.ravel_multi_index(matrix.coords, matrix.shape)
        return Sparse(matrix.shape, offsets, raw_array(matrix.data, name))
    parts: list[Sparse] = []
    stored = 0
    for position, item in enumerate(values):
        parts.append(sparse_array(item, place(name, [position])))
        if parts[-1].shape != parts[0].shape:
            raise InputError(
                f"{name}[{position}] has shape {parts[-1].shape}, "
                f"but {name}[0] has {parts[0].shape}"
            )
        stored += len(parts[-1].offsets)
        _check_size((len(parts), *parts[0].shape), stored, name)
    entries = [part.values for part in parts]
    if len({part.dtype for part in parts}) > 1:  # a float32 must not pass for a double
        entries = [np.fromiter(part, dtype=object) for part in entries]
    offsets = np.concatenate([part.offsets + i * part.size for i, part in enumerate(parts)])
    return Sparse((len(parts), *parts[0].shape), offsets, np.concatenate(entries))


def _check_size(shape: Sequence[int], stored: int, name: str) -> None:
    limits.at_most(
        math.prod(map(int, shape)), limits.TRIPLES * limits.STATES, f"the size of {name}"
    )
    limits.at_most(stored, limits.ENTRIES, f"the number of stored entries of {name}")
