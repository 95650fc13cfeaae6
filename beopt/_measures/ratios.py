"""Measures whose values are fractions."""

import decimal
from fractions import Fraction
from typing import Any

from beopt._errors import OpenBracketError
from beopt._exact.numbers import exact_text
from beopt._runtime.budget import Stop
from beopt._runtime.sections import with_decimal

_DIGITS = 5


class RationalBracket:
    """Proven rational bounds."""

    lower: Fraction
    upper: Fraction
    stop: Stop | None

    @property
    def closed(self) -> bool:
        return self.lower == self.upper

    @property
    def value(self) -> Fraction:
        """The answer. Raises `OpenBracketError` while `lower < upper`."""
        if not self.closed:
            raise OpenBracketError(f"the answer lies {stated(self)}; use .lower and .upper")
        return self.lower

    def __json_fields__(self) -> dict[str, Any]:
        return {"value": exact_text(self.lower) if self.closed else None}


def outward(result: RationalBracket) -> tuple[str, str]:
    """Both ends as short decimals that still enclose the answer."""
    low, high = (
        decimal.Context(_DIGITS, rounding).divide(end.numerator, end.denominator)
        for end, rounding in ((result.lower, decimal.ROUND_FLOOR), (result.upper, decimal.ROUND_UP))
    )
    return f"{low:g}", f"{high:g}"


def stated(result: RationalBracket) -> str:
    """For a sentence: the value, or both ends and why they differ."""
    if result.closed:
        return with_decimal(result.lower)
    return "between {} and {}, still open ({})".format(*outward(result), result.stop)
