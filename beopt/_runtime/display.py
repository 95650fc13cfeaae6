"""How every result shows itself: as text, in a notebook, and as JSON."""

import dataclasses
from fractions import Fraction
from typing import Any

from beopt._exact.numbers import show


def _repr(value: Any) -> str:
    """`repr`, except that a number too long for Python to print is rounded."""
    if isinstance(value, tuple):
        return f"({', '.join(map(_repr, value))}{',' * (len(value) == 1)})"
    if dataclasses.is_dataclass(value):
        shown = (field.name for field in dataclasses.fields(value) if field.repr)
        fields = ", ".join(f"{name}={_repr(getattr(value, name))}" for name in shown)
        return f"{type(value).__qualname__}({fields})"
    try:
        return repr(value)
    except ValueError:
        if isinstance(value, int | Fraction):
            return show(value)
        raise


class Displayable:
    """The reports are imported on use, so that the mathematics does not depend on them."""

    def __init_subclass__(cls) -> None:
        if "__repr__" not in vars(cls):  # `dataclass` keeps a method that the class already has
            cls.__repr__ = _repr  # type: ignore[method-assign]

    def __str__(self) -> str:
        from beopt._render.text import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from beopt._render.html import fragment

        return fragment(self)

    def to_dict(self) -> dict[str, Any]:
        """The fields that `--json` prints. Fractions become strings such as "1/3"."""
        from beopt._render.fields import as_dict

        return as_dict(self)
