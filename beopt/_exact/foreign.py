"""The tensors and numbers of libraries that beopt does not depend on, through their protocols."""

import array
import numbers
import warnings
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError, InputWarning, brief

_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


def is_tensor(value: Any) -> bool:
    if isinstance(value, np.generic | type):
        return False
    return _fits_asarray(value) or hasattr(value, "__dlpack__")


def _fits_asarray(value: Any) -> bool:
    is_buffer = isinstance(value, memoryview | array.array)
    return is_buffer or any(hasattr(value, protocol) for protocol in _PROTOCOLS)


def tensor_array(tensor: Any, where: str) -> NDArray[Any]:
    try:
        for method in ("detach", "cpu"):  # PyTorch shares neither gradients nor a GPU's memory
            if hasattr(type(tensor), method):
                tensor = getattr(tensor, method)()
        return np.asarray(tensor) if _fits_asarray(tensor) else np.from_dlpack(tensor)
    except Exception as error:  # each library refuses in its own way
        raise InputError(
            f"{where}: this {type(tensor).__name__} cannot be read as an array: {error}"
        ) from error


def plain_number(value: Any, where: str) -> Any:
    """A number of another library as an int, a float, a `Fraction`, a NumPy scalar or text."""
    if is_tensor(value) and not np.ma.is_masked(value):
        held = tensor_array(value, where)
        value = value if held.ndim else held[()]
    if isinstance(value, np.generic) and value.dtype.kind not in "biufU":
        raise InputError(f"{where}: expected a number, got {brief(value)}")
    if isinstance(value, int | float | str | Fraction | np.generic):
        return value
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    refusal = InputError(f"{where}: expected a number, got {brief(value)}")
    if not hasattr(type(value), "__float__") or is_tensor(value):
        raise refusal
    try:
        double = float(value)
        exact = not np.isfinite(double) or not value - double
    except (TypeError, ValueError, ArithmeticError):  # a symbol, or a complex number
        raise refusal from None
    if exact:
        return double
    if isinstance(value, numbers.Number):  # a float with more digits than a double
        return str(value)
    warnings.warn(
        f"{where}: {brief(value)} is not a fraction, and is rounded to {double!r}",
        InputWarning,
        stacklevel=2,
    )
    return double
