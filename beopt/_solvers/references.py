"""Named tuples of arrays, as kernels hand them on. `references_llvm` is the compiled form."""

from typing import Any, TypeVar

_Arrays = TypeVar("_Arrays", bound=tuple[Any, ...])


def by_reference(arrays: _Arrays) -> _Arrays:
    """The same tuple. Compiled code passes it as one pointer, and not array by array.

    A kernel that begins with this compiles in about two thirds of the time.
    """
    return arrays
