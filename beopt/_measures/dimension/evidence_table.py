"""Three views of the table behind a lower bound: a list, a matrix and a heat map."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from beopt._exact.numbers import show
from beopt._runtime.charts import Chart, Triangle
from beopt._runtime.sections import BoldNumeral, Numeral, Row, Section, shortened, with_decimal
from beopt._sequences.sequence import STANDARD, Convention

_MOST_DRAWN = 300


@dataclass(frozen=True)
class EvidenceTable:
    """values[i][j] is the mean of witness i under element j, and `scale_squared` is ε′²."""

    elements: Sequence[str]
    witnesses: Sequence[str]
    values: Sequence[Sequence[Fraction]]
    eps: Fraction
    scale_squared: Fraction
    convention: Convention = STANDARD

    @property
    def header(self) -> Row:
        load = "Σ earlier²" if self.convention.norm == 2 else "Σ |earlier|"
        return "#", "element", "witness", "its value", load

    def rows(self) -> list[Row]:
        """For each element, the two numbers that make it independent of those before it."""
        load = self.convention.load
        return shortened(
            [
                (str(i), element, witness, with_decimal(row[i]), with_decimal(load(row, i)))
                for i, (element, witness, row) in enumerate(
                    zip(self.elements, self.witnesses, self.values)
                )
            ]
        )

    def matrix(self) -> Section:
        """Witnesses by row and elements by column, with the diagonal in bold."""
        rows = [
            (witness, *((BoldNumeral if i == j else Numeral)(show(x)) for j, x in enumerate(row)))
            for i, (witness, row) in enumerate(zip(self.witnesses, self.values))
        ]
        relation = "≤" if self.convention.scale == "each" else "="
        scales = f"ε = {show(self.eps)}, ε′² {relation} {show(self.scale_squared)}"
        scales = scales.replace("= ≈", "≈ ")
        return Section("", [scales], ("witness", *self.elements), rows)

    def chart(self) -> Chart:
        """Below the diagonal every entry is at most ε′, and on it every entry is above ε′."""
        convention = self.convention
        squares = [self.scale_squared] * len(self.values)
        if convention.scale == "each":
            loads = [convention.load(row, i) for i, row in enumerate(self.values)]
            squares = [max(self.eps**2, convention.squared(load)) for load in loads]
        sizes = np.sqrt(
            [
                [float(min(x * x / square, Fraction(4))) for x in row[:_MOST_DRAWN]]
                for row, square in zip(self.values[:_MOST_DRAWN], squares)
            ]
        )
        labels = "element", "witness", "|mean of the witness| / ε′"
        panel = Triangle(*labels, sizes, self.elements, self.witnesses)
        return Chart("The witness table as a heat map", [panel])
