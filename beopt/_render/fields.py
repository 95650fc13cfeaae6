"""Results as JSON values."""

import dataclasses
import math
from enum import Enum
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact.numbers import PRINTABLE_BITS, exact_text


def as_dict(result: Any) -> dict[str, Any]:
    """The public fields of a dataclass, after any that it derives in `__json_fields__`."""
    fields = {
        field.name: as_json(getattr(result, field.name))
        for field in dataclasses.fields(result)
        if not field.name.startswith("_") and field.metadata.get("json", True)
    }
    return getattr(result, "__json_fields__", dict)() | fields


def as_json(value: Any) -> Any:
    if isinstance(value, Fraction):
        return exact_text(value)
    if isinstance(value, int) and value.bit_length() > PRINTABLE_BITS:
        return exact_text(Fraction(value))
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if value.dtype.kind in "biu" else as_json(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return as_dict(value) if dataclasses.is_dataclass(value) else value
