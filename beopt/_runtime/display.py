"""How every result shows itself.

A result describes itself as data, and the renderers draw that data without knowing the result's
type. This module joins the two. It imports the renderers on use, against the order of the layers.
"""

import dataclasses
from collections.abc import Callable, Sequence
from fractions import Fraction
from os import PathLike
from typing import Any

from beopt._errors import InputError
from beopt._exact.numbers import show
from beopt._runtime.charts import Chart
from beopt._runtime.grid import corner
from beopt._runtime.sections import Section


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


def table_html(
    title: str,
    shape: tuple[int, int],
    entry: Callable[[int, int], Fraction],
    row_labels: Sequence[str] | None,
    column_labels: Sequence[str] | None,
) -> str:
    """A notebook's view of a `Table`, which lies too low in the layers to be `Described`."""
    from beopt._render.html import fragment

    row, column = (labels.__getitem__ if labels else str for labels in (row_labels, column_labels))
    return fragment([corner(title, shape, entry, row, column)])


class Described:
    """Something that gives `__sections__`, and so has a view in a notebook."""

    def __sections__(self) -> list[Section]:
        """What to print, the answer first."""
        raise NotImplementedError

    def __details__(self) -> list[Section]:
        """The sections, and whatever else there is room for on a page or in a notebook."""
        return self.__sections__()

    def _repr_html_(self) -> str:
        from beopt._render.html import fragment

        return fragment(self.__details__())


class Displayable(Described):
    """The base of every result. A subclass is a dataclass, and gives `__sections__`."""

    def __init_subclass__(cls) -> None:
        if "__repr__" not in vars(cls):  # `dataclass` keeps a method that the class already has
            cls.__repr__ = _repr  # type: ignore[method-assign]

    def __tables__(self) -> list[Section]:
        """What a paper would print of the result."""
        return self.__sections__()

    def __chart__(self) -> Chart:
        """What `beopt.plot` draws."""
        raise InputError(f"there is no plot of a {type(self).__name__}")

    def __str__(self) -> str:
        from beopt._render.text import render

        return render(self.__sections__())

    def to_dict(self) -> dict[str, Any]:
        """The fields that `--json` prints. Fractions become strings such as "1/3"."""
        from beopt._render.fields import as_dict

        return as_dict(self)

    def to_latex(self) -> str:
        """The result as LaTeX tables that need no package."""
        from beopt._render.latex import tables

        return tables(self.__tables__())

    def save_html(self, path: str | PathLike[str]) -> None:
        """Write one self-contained page, with the result's figures."""
        from beopt._render.page import save_page

        save_page(path, self.__details__())
