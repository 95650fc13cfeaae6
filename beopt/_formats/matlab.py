"""MATLAB's .mat files, read by SciPy into the arrays that an .npz file would hold."""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from beopt._errors import InputError, InputWarning
from beopt._exact import limits
from beopt._exact.intake import is_sparse

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CELL, _CHARACTERS, _SPARSE, _LAST_NUMERIC = 1, 4, 5, 15
_COMPLEX_FLAG = 0x800

_LISTS = ("states", "actions", "names", "start", "terminal", "radius")
_VECTORS_OR_TABLES = ("low", "high", "b", "groups", "constant", "distances")
_TEXTS = ("format", "name", "description", "layout", "unavailable", "kind")
_SINGLE = ("version", "horizon", "eps", "norm", *_TEXTS)


class _Inspector:
    """Walks a file's structure. SciPy trusts the sizes and types in it, and may crash on them."""

    def __init__(self, order: str) -> None:
        self._order, self._expanded, self._entries, self._arrays = order, 0, 0, 0

    def _elements(self, data: memoryview, padded: bool = True) -> Iterator[tuple[int, memoryview]]:
        at = 0
        while at < len(data):
            kind, size = struct.unpack_from(self._order + "II", data, at)
            if kind >> 16:  # up to four bytes share a word with their type
                kind, size, first, following = kind & 0xFFFF, kind >> 16, at + 4, at + 8
            else:
                first, following = at + 8, at + 8 + size + (-size % 8 if padded else 0)
            if first + size > min(len(data), following):
                raise ValueError("its data are cut short")
            yield kind, data[first : first + size]
            at = following

    def check_variables(self, data: memoryview) -> None:
        for kind, body in self._elements(data, padded=False):
            if kind == _COMPRESSED:
                room = limits.ARCHIVE_BYTES - self._expanded
                expanded = zlib.decompressobj().decompress(body, room + 1)
                self._expanded += len(expanded)
                limits.at_most(self._expanded, limits.ARCHIVE_BYTES, "the archive's expanded size")
                ((kind, body),) = self._elements(memoryview(expanded))
            self._check_array(kind, body, depth=0)

    def _check_array(self, kind: int, body: memoryview, depth: int) -> None:
        self._arrays += 1
        limits.at_most(self._arrays, 3 * limits.STATES, "the number of arrays")
        limits.at_most(depth, 2, "the nesting of cell arrays")
        if kind != _MATRIX:
            raise ValueError("a variable is not an array")
        if not body:
            return
        parts = self._elements(body)
        (_, flag_bytes), (_, sizes) = next(parts), next(parts)
        flags, _ = struct.unpack(self._order + "II", flag_bytes)
        form = flags & 0xFF
        if flags & _COMPLEX_FLAG or not (form == _CELL or _CHARACTERS <= form <= _LAST_NUMERIC):
            raise InputError(
                "only real arrays, 'text' in single quotes and cell arrays can be read; "
                "save the fields of a struct with save(file, '-struct', name)"
            )
        shape = struct.unpack(f"{self._order}{len(sizes) // 4}I", sizes)
        if not 2 <= len(shape) <= 8:
            raise ValueError(f"an array has {len(shape)} axes")
        if form != _SPARSE:
            self._entries += math.prod(max(1, n) for n in shape)
            limits.at_most(self._entries, limits.DENSE_TRANSITIONS, "the arrays' size")
        next(parts)  # the name
        expected = {_CELL: math.prod(shape), _SPARSE: 3}.get(form, 1)
        found = 0
        for kind, part in parts:
            found += 1
            if form == _CELL:
                self._check_array(kind, part, depth + 1)
            elif kind not in _DATA_TYPES or found > expected:
                raise ValueError("an array holds data of an unknown type")
            elif form != _SPARSE and len(part) < math.prod(shape):
                raise ValueError("its data are cut short")
        if found != expected:
            raise ValueError("its data are cut short")


def _variables(content: bytes) -> dict[str, Any]:
    from scipy.io import loadmat

    order = {b"\0\1IM": "<", b"\1\0MI": ">"}.get(content[_HEADER_BYTES - 4 : _HEADER_BYTES])
    if order is None or 0 in content[:4]:
        raise InputError(
            "this is not a MATLAB file of version 6 or 7; version 7.3 and Octave's text format "
            "cannot be read, so save it with save(file, '-v7')"
        )
    try:
        _Inspector(order).check_variables(memoryview(content)[_HEADER_BYTES:])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = loadmat(io.BytesIO(content), mat_dtype=True)
        return {key: _plain(value) for key, value in found.items() if not key.startswith("__")}
    except InputError:
        raise
    except Exception as error:  # SciPy has no one error for a damaged file
        raise InputError(f"this is not a valid .mat file: {error}") from None


def _plain(value: Any) -> Any:
    """Cell arrays become lists, and text becomes a string, or a list of them if it has rows."""
    if is_sparse(value):
        value.check_format(full_check=True)
        return value
    if value.dtype.kind == "U":
        lines = [line.rstrip() for line in value.ravel().tolist()] or [""]
        return lines if len(lines) > 1 else lines[0]
    if value.dtype == object:
        if value.size in value.shape:
            return [_plain(cell) for cell in value.flat]
        return [_plain(row) for row in value]
    return value.astype(value.dtype.newbyteorder("="), copy=False)


def parse_mat(content: bytes) -> dict[str, Any]:
    """The variables, without the axes that MATLAB adds and with those that it drops."""
    found = _variables(content)
    for key, value in found.items():
        if key in (*_LISTS, *_SINGLE):
            found[key] = _flat(value, key)
        elif key in _VECTORS_OR_TABLES:
            is_table = isinstance(value, np.ndarray) and value.size not in value.shape
            found[key] = value if is_table else _flat(value, key)
        elif key == "decreasing" and isinstance(value, np.ndarray) and value.dtype == bool:
            found[key] = _flat(value, key)
        elif key == "q":
            found[key] = _padded(value, 4)
        elif key == "features":
            found[key] = _padded(value, 3)
        elif key in ("layers", "laws") and isinstance(value, list):
            found[key] = [_padded(layer, 3) for layer in value]
        elif key in ("layers", "laws"):
            found[key] = _padded(value, 4)
    for key in found.keys() & {"order", "policies"}:
        raise InputError(
            f"{key}: indices are not read from a .mat file, where they could count from 0 or 1"
        )
    if "layout" not in found and "transitions" in found:
        found["layout"] = _evident_layout(found["transitions"])
    _warn_of_indices(found)
    return found


def _flat(value: Any, key: str) -> Any:
    """MATLAB has no scalars or vectors, only matrices, and its integers are doubles."""
    if isinstance(value, list):
        return [_flat(item, key) if isinstance(item, np.ndarray) else item for item in value]
    if isinstance(value, str):
        return [value] if key in ("states", "actions", "names") else value
    if is_sparse(value):
        limits.at_most(math.prod(value.shape), limits.ENTRIES, f"the size of {key}")
        value = value.toarray()
    if value.size not in value.shape:
        return _padded(value, 3)
    numbers = [
        int(x) if x.dtype.kind == "f" and x.is_integer() and abs(x) < 2**53 else x
        for x in value.flat
    ]
    numbers = [x.item() if isinstance(x, np.integer | np.bool_) else x for x in numbers]
    return numbers[0] if len(numbers) == 1 and key != "terminal" else numbers


def _padded(value: Any, axes: int) -> Any:
    if is_sparse(value):
        raise InputError("a function class cannot be sparse; save it with full()")
    if not isinstance(value, np.ndarray):
        return value
    return value.reshape(value.shape + (1,) * (axes - value.ndim))


def _evident_layout(p: Any) -> str:
    """MATLAB's (S, S, A) if the file can be nothing else, and otherwise the default."""
    if isinstance(p, list):
        return "SSA" if p and not isinstance(p[0], list) else "ASS"
    if not isinstance(p, np.ndarray):
        return "SAS"
    if p.ndim == 2:
        return "SSA"
    if p.shape[-3] != p.shape[-2]:
        return "SAS"
    if p.shape[-2] != p.shape[-1]:
        return "SSA"
    with np.errstate(all="ignore"):
        sums = {"SAS": p.sum(axis=-1), "SSA": p.sum(axis=-2)}
        fits = [name for name, s in sums.items() if ((abs(s - 1) < 1e-3) | (s == 0)).all()]
    if len(fits) == 2 and not np.array_equal(p, p.swapaxes(-1, -2)):
        warnings.warn(
            "transitions is read as (S, A, S), but also fits MATLAB's (S, S, A); "
            "settle it with a variable layout = 'SAS' or 'SSA'",
            InputWarning,
            stacklevel=2,
        )
    return fits[0] if fits else "SAS"


def _warn_of_indices(found: dict[str, Any]) -> None:
    terminal = found.get("terminal")
    given = [found.get("start"), *(terminal if isinstance(terminal, list) else [])]
    indices = [value for value in given if type(value) is int]
    if indices and 0 not in indices:
        warnings.warn(
            "start and terminal count states from 0, not from 1 as MATLAB does; to leave no doubt, "
            "give start as a distribution and terminal as a logical vector, or use names",
            InputWarning,
            stacklevel=2,
        )
