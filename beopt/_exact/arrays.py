"""Arrays of rationals, held as NumPy arrays of `Fraction` objects."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from beopt._errors import InputError
from beopt._exact.intake import place, raw_array
from beopt._exact.numbers import ZERO, bounded, rational, snapping_rule

Exact = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]

_LISTED_ENTRIES = 100_000


def objects(items: Iterable[Any]) -> Exact:
    return np.fromiter(items, dtype=object)


def zeros(shape: int | tuple[int, ...]) -> Exact:
    array = np.empty(shape, dtype=object)
    array.fill(ZERO)
    return array


def rational_array(values: Any, name: str, model: bool = True) -> Exact:
    """`values` as a read-only array of fractions. Model data has the tighter size limit."""
    array = raw_array(values, name)
    if array.dtype == object and _short_fractions(array):
        return frozen(array.copy())
    convert = bounded if model else rational
    known: dict[Any, Fraction] = {}
    entries = []
    for offset, entry in enumerate(plain_entries(array)):
        try:
            if type(entry) is Fraction or not isinstance(entry, int | float | str | np.number):
                entries.append(convert(entry, name))
                continue
            key = (type(entry), entry)
            if key not in known:
                known[key] = convert(entry, name)
            entries.append(known[key])
        except InputError:
            convert(entry, place(name, np.unravel_index(offset, array.shape)))
    return frozen(objects(entries).reshape(array.shape))


def _short_fractions(array: Exact) -> bool:
    """Whether every entry is already a fraction, and far below every limit on size."""
    return all(type(x) is Fraction and x.numerator.bit_length() < 300 for x in array.flat)


def plain_entries(array: NDArray[Any]) -> Any:
    """The entries, by flat index. Python's numbers are the quicker, where they mean the same."""
    same = array.dtype in (np.int64, np.float64, object) and array.size <= _LISTED_ENTRIES
    return array.ravel().tolist() if same else array.flat


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def require_axes(array: NDArray[Any], name: str, axes: str) -> None:
    if array.ndim != len(axes.split(",")):
        raise InputError(f"{name} must have shape ({axes}), got {array.shape}")
    if not array.size:
        raise InputError(f"{name} is empty: its shape ({axes}) is {array.shape}")


def floats(array: Any) -> Floats:
    return np.asarray(array).astype(np.float64)


def nearest_floats(values: NDArray[Any]) -> Floats:
    """The double nearest to the rational that each non-negative float stands for.

    This is `rational` for a whole array, by continued fractions. It keeps order and equality.
    """
    tolerance, bound = snapping_rule(values.dtype)
    given = values.astype(np.float64)
    result = given.copy()
    if values.itemsize < 8:
        with np.printoptions(legacy=False):  # a legacy mode prints too few digits
            result = values.astype(str).astype(np.float64)
    live = np.flatnonzero((given > 0.5 / bound) & (given < bound))
    rest = given[live]
    p, q, p_before, q_before = (np.full(len(live), start) for start in (1.0, 0.0, 0.0, 1.0))
    while len(live):
        term = np.floor(rest)
        p, q, p_before, q_before = term * p + p_before, term * q + q_before, p, q
        simple = (p < bound) & (q < bound)
        near = simple & (np.abs(p / q - given[live]) <= tolerance * given[live])
        result[live[near]] = (p / q)[near]
        going = simple & ~near & (rest > term)
        live, p, q, p_before, q_before = (x[going] for x in (live, p, q, p_before, q_before))
        rest = 1 / (rest - term)[going]
    return result


def common_denominator(values: Iterable[Fraction], bits: float = math.inf) -> int | None:
    """The least common denominator, or None if it is longer than `bits`."""
    common = 1
    for denominator in {value.denominator for value in values}:
        common = math.lcm(common, denominator)
        if common.bit_length() > bits:
            return None
    return common


def numerators(values: Exact, denominator: int) -> Exact:
    scaled = (value.numerator * (denominator // value.denominator) for value in values.flat)
    return objects(scaled).reshape(values.shape)


def as_integers(values: Exact) -> tuple[Exact, int]:
    """Integers and one denominator. Sums of these need no gcd at every addition."""
    denominator = common_denominator(values.flat) or 1
    return numerators(values, denominator), denominator
