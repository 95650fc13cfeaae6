"""A range of scales ε′, in multiples of ε."""

from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any


@dataclass(eq=False)
class Window:
    """The scales from `low` up to but without `high`, or just `low` if the two are equal.

    What is refuted in a window stays refuted in its parts, and for larger sets. A set is an
    integer with one bit for each distribution.
    """

    low: Fraction
    high: Fraction
    parent: "Window | None" = None
    refuted: dict[Any, list[int]] = field(default_factory=lambda: defaultdict(list))

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.low), float(self.high)

    def refutes(self, key: Any, chosen: int) -> bool:
        if any(known & chosen == known for known in self.refuted.get(key, ())):
            return True
        return self.parent is not None and self.parent.refutes(key, chosen)

    def part(self, low: Fraction, high: Fraction) -> "Window":
        return Window(low, high, self)
