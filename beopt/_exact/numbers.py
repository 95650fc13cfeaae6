"""Single numbers as rationals.

Integers, fractions, decimals and strings are exact. A float very near a simple fraction is that
fraction, and any other float is the decimal that it prints as.
"""

import math
import numbers
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import limits
from beopt._exact.foreign import is_tensor, plain_number

ZERO = Fraction(0)
ONE = Fraction(1)
PRINTABLE_BITS = 14_000  # Python refuses to print an integer of over 4,300 digits

_DOUBLE_RULE = 1e-13, 100_000
_DECIMAL = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE]([+-]?\d+))?", re.ASCII)
_FRACTION = re.compile(r"([+-]?\d+)\s*/\s*(\d+)", re.ASCII)
_SIGNS = str.maketrans({"−": "-", "–": "-", "‐": "-", "‑": "-", "⁄": "/"})


def snapping_rule(dtype: Any) -> tuple[float, int]:
    """How near, relatively, a float must be to a fraction, and the bound on its two terms."""
    return (2.0**-23, 1_000) if np.dtype(dtype).itemsize <= 4 else _DOUBLE_RULE


def rational(value: Any, where: str = "value") -> Fraction:
    """The exact number that `value` stands for.

    >>> rational(0.1 + 0.2), rational("1/3"), rational(0.123456789)
    (Fraction(3, 10), Fraction(1, 3), Fraction(123456789, 1000000000))
    """
    if type(value) is Fraction and type(value.numerator) is type(value.denominator) is int:
        exact = value
    elif isinstance(value, float | np.floating):
        exact = _from_float(value, where)
    elif isinstance(value, int | np.integer | np.bool_) and type(value) is not np.timedelta64:
        exact = Fraction(int(value))
    elif isinstance(value, str | Decimal):
        exact = _from_text(str(value), where)
    elif isinstance(value, Fraction):  # its terms may be NumPy's integers, which overflow
        exact = Fraction(int(value.numerator), int(value.denominator))
    else:
        return rational(plain_number(value, where), where)
    if exact.numerator.bit_length() > 990 and abs(exact) > limits.MAGNITUDE:
        raise InputError(f"{where}: the number's size is above the limit of 1e300")
    return exact


def _from_float(value: Any, where: str) -> Fraction:
    double = float(value)
    if not math.isfinite(double):
        raise InputError(
            f"{where}: {'NaN' if math.isnan(double) else double} is not a finite number"
        )
    tolerance, bound = _DOUBLE_RULE if isinstance(value, float) else snapping_rule(value.dtype)
    size = abs(double)
    # A fraction that near is a convergent of the continued fraction. Floats hold its terms exactly.
    rest, p, q, p_before, q_before, margin = size, 1.0, 0.0, 0.0, 1.0, tolerance * size
    while rest < bound:
        part = rest % 1.0
        term = rest - part
        p, p_before = term * p + p_before, p
        q, q_before = term * q + q_before, q
        if p >= bound or q >= bound:
            break
        if -margin <= p / q - size <= margin:
            return Fraction(int(p if double > 0 else -p), int(q))
        rest = 1 / part if part else bound
    return Fraction(*Decimal(float_text(value)).as_integer_ratio())


def float_text(value: Any) -> str:
    """The shortest decimal that gives this float. `str` would follow NumPy's print options."""
    return float.__repr__(value) if isinstance(value, float) else np.format_float_scientific(value)


def plain_signs(text: str) -> str:
    return text.translate(_SIGNS)


def _from_text(text: str, where: str) -> Fraction:
    limits.at_most(len(text), limits.NUMBER_LENGTH, f"{where}: the number's length")
    text = plain_signs(text).strip()
    if match := _FRACTION.fullmatch(text):
        numerator, denominator = (int(Decimal(term)) for term in match.groups())  # int() has a cap
        if not denominator:
            raise InputError(f"{where}: {brief(text)} divides by zero")
        return Fraction(numerator, denominator)
    if match := _DECIMAL.fullmatch(text):
        limits.at_most(
            abs(int(Decimal(match[1] or 0))), limits.EXPONENT, f"{where}: the exponent's size"
        )
        return Fraction(Decimal(text))
    raise InputError(f"{where}: {brief(text)} is not a finite number")


def written_number(text: str) -> float | str:
    """A decimal from a file: the float that prints this way, or else the text, which is exact.

    Programs save 0.13 as 1.300000000000000044e-01, and that must not break a tie.
    """
    if len(text) > 40 or not _DECIMAL.fullmatch(text):
        return text
    value = float(text)
    if not 1e-300 < abs(value) < 1e300:
        return text
    if len(text) <= 15 or text == (f"{value:.18e}" if len(text) > 22 else repr(value)):
        return value
    if text.lstrip("+-").isdigit():
        return text
    digits = Decimal(text).as_tuple().digits
    return value if Decimal(f"{value:.{len(digits) - 1}e}") == Decimal(text) else text


def positive(value: Any, where: str) -> Fraction:
    exact = rational(value, where)
    numerator, denominator = exact.as_integer_ratio()
    if numerator <= 0:
        raise InputError(f"{where} must be positive, got {show(exact)}")
    if numerator * limits.MAGNITUDE < denominator:
        raise InputError(f"{where} is below the limit of 1e-300")
    return exact


def non_negative(value: Any, where: str) -> Fraction:
    exact = rational(value, where)
    if exact < 0:
        raise InputError(f"{where} must not be negative, got {show(exact)}")
    return exact


def bounded(value: Any, where: str) -> Fraction:
    """A reward or a function value."""
    exact = rational(value, where)
    if exact.numerator.bit_length() > 330 and abs(exact) > limits.MODEL_MAGNITUDE:
        raise InputError(f"{where}: the number's size is above the limit of 1e100")
    return exact


def failure_probability(value: Any) -> float:
    delta = positive(value, "delta")
    if delta >= 1:
        raise InputError(f"delta must be below 1, got {show(delta)}")
    return float(delta)


def whole(value: Any, where: str, least: int = 1) -> int:
    if not isinstance(value, int | np.generic) and (
        isinstance(value, numbers.Rational) or is_tensor(value)
    ):
        value = plain_number(value, where)
        value = int(value) if isinstance(value, Fraction) and value.denominator == 1 else value
    integral = isinstance(value, int | np.integer) and type(value) not in (bool, np.timedelta64)
    if not (integral or (isinstance(value, float | np.floating) and float(value).is_integer())):
        raise InputError(f"{where} must be an integer, got {brief(value)}")
    if value < least:
        raise InputError(f"{where} must be at least {least}, got {brief(int(value))}")
    if int(value).bit_length() > PRINTABLE_BITS:
        raise InputError(f"{where} is too large: it has over {PRINTABLE_BITS:,} binary digits")
    return int(value)


def index(value: Any, size: int, where: str) -> int:
    if type(value) is int and 0 <= value < size:
        return value
    position = whole(value, where, least=0)
    if position >= size:
        raise InputError(f"{where} is {brief(position)}, out of range 0..{size - 1}")
    return position


def sqrt_above(square: Fraction) -> Fraction:
    """The square root if it is rational, and otherwise a rational just above it."""
    scale = square.denominator << 64
    target = square.numerator * square.denominator << 128
    root = math.isqrt(target)
    return Fraction(root + (root * root < target), scale)


def float_above(value: Fraction) -> float:
    nearest = float(value)
    return nearest if nearest >= value else math.nextafter(nearest, math.inf)


def exact_text(value: Fraction) -> str:
    """`str(value)`, without Python's cap on digits."""
    terms = (value.numerator, value.denominator)[: 1 + (value.denominator != 1)]
    return "/".join(map(_digits, terms))


def _digits(term: int) -> str:
    if term.bit_length() < 2_000:
        return str(term)
    from flint import fmpz  # Python's conversions are quadratic

    return str(fmpz(term))


def label_text(value: Any) -> str:
    """`str(value)`, whatever its length and NumPy's print options."""
    if type(value) in (int, Fraction):
        return exact_text(value)
    if isinstance(value, str):
        return str(value)
    with np.printoptions(legacy=False):
        return str(value)


def show(value: Fraction | float | int) -> str:
    """A number for people: exact while that is short, and marked as rounded otherwise."""
    if isinstance(value, float):
        return f"{value:.6g}"
    exact = Fraction(value)
    if exact.numerator.bit_length() + exact.denominator.bit_length() <= 50:
        return str(exact)
    return f"≈{Decimal(_digits(exact.numerator)) / Decimal(_digits(exact.denominator)):.6g}"
