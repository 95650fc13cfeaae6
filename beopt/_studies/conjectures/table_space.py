"""All tables up to a size, with entries from a list."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from beopt._exact import arrays, linalg
from beopt._exact.numbers import show
from beopt._exact.table import Table, approximate, from_fractions, from_integers, machine_integers
from beopt._studies.conjectures.space import Code, Digits, Field, Size, Space, in_order

_SURELY_NOT_ZERO = 1e-9  # a singular value this large, relative to the first, is no rounding error
_SPAN_SAMPLE = 512


class TableSpace(Space):
    _axes = ("rows", "columns")
    _fields = {"entries": Field(_axes)}  # noqa: RUF012

    def __init__(
        self, largest: Size, values: tuple[Fraction, ...], rank: int | None, unordered: bool
    ) -> None:
        self._largest, self._unordered = largest, unordered
        self._rank = min(largest) if rank is None else rank
        self._values = arrays.objects(values)
        self._integers = machine_integers(from_fractions(self._values[None]))
        unit = max(map(abs, values)) or 1
        self._floats = approximate(from_fractions(self._values[None] / unit))[0]

    def __repr__(self) -> str:
        values = ", ".join(map(show, sorted(self._values)))
        return (
            "tables up to {} × {}".format(*self._largest)
            + f" over {{{values}}}"
            + f", of rank at most {self._rank}" * self._limits_rank(self._largest)
            + ", up to the order of rows and columns" * self._unordered
        )

    def _radices(self, size: Size) -> Mapping[str, Digits]:
        return {"entries": np.full(size, len(self._values))}

    def _limits_rank(self, size: Size) -> bool:
        return self._rank < min(size)

    def _basis(self, digits: Digits) -> list[int]:
        return linalg.independent_rows(self._values[digits])

    def _build(self, code: Code) -> Table | None:
        digits = code.fields["entries"]
        if self._limits_rank(code.size) and len(self._basis(digits)) > self._rank:
            return None
        if self._integers is None:
            return from_fractions(self._values[digits])
        return from_integers(self._integers.cells[0][digits], self._integers.denominator)

    def _worth_listing(self, size: Size, fields: Mapping[str, Digits]) -> NDArray[np.bool_]:
        stacks = fields["entries"]
        listed = np.ones(len(stacks), bool)
        if self._unordered:  # the least of a table's reorderings has both rows and columns sorted
            listed = in_order(stacks)
            listed[listed] = in_order(stacks[listed].swapaxes(1, 2))
        if self._limits_rank(size):
            singular = np.linalg.svd(self._floats[stacks[listed]], compute_uv=False)
            listed[listed] = singular[:, self._rank] <= _SURELY_NOT_ZERO * singular[:, 0]
        return listed

    def _mended(self, code: Code, rng: np.random.Generator) -> Code:
        """Keep a few rows, or columns, and move the others into their span."""
        if not self._limits_rank(code.size):
            return code
        by_columns = rng.random() < 1 / 2
        digits = code.fields["entries"].T if by_columns else code.fields["entries"]
        order = rng.permutation(len(digits))
        basis = order[self._basis(digits[order])]
        if len(basis) <= self._rank:
            return code
        kept = digits[basis[: self._rank]]
        members = np.concatenate([kept, self._span(kept, rng)])
        if not len(members):
            return code
        distances = (digits[:, None] != members).sum(axis=2) + rng.random(len(members))
        digits = members[distances.argmin(axis=1)]
        return Code(code.size, {"entries": digits.T if by_columns else digits})

    def _span(self, kept: Digits, rng: np.random.Generator) -> Digits:
        """Some rows over the values that lie in the span of the independent rows `kept`.

        Floats are enough here, since `_build` decides the rank exactly.
        """
        rows, free = self._floats[kept], self._basis(kept.T)
        choices = self._floats[rng.integers(len(self._floats), size=(_SPAN_SAMPLE, len(free)))]
        spanned = choices @ np.linalg.pinv(rows[:, free]) @ rows
        order = np.argsort(self._floats)
        positions = np.searchsorted(self._floats[order], spanned - _SURELY_NOT_ZERO)
        nearest = order[positions.clip(max=len(order) - 1)]
        on_grid = (np.abs(self._floats[nearest] - spanned) <= _SURELY_NOT_ZERO).all(axis=1)
        return np.unique(nearest[on_grid], axis=0)
