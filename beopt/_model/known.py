"""An answer that a model says is known."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from beopt._errors import InputError, brief, choice
from beopt._exact.numbers import rational
from beopt._model.families import PAPER_FAMILIES
from beopt._model.measures import MEASURES, OPTIONS

ASSUMPTIONS = ("realizable", "complete")
QUANTITIES = (*MEASURES, "optimal-value", *ASSUMPTIONS)


@dataclass(frozen=True)
class Known:
    """An answer that `verify_known` and `beopt verify` recheck, with the reason why it is right.

    `quantity` is a measure ("be", "eluder", "star", "rank", "coverability" or "sec"), or else
    "optimal-value", "realizable" or "complete".
    The other arguments are the options of that measure.

    >>> Known("be", 4, "1/2", family="dirac", reason="by hand").eps
    Fraction(1, 2)
    """

    quantity: str
    value: Any
    eps: Any = None
    family: str = "greedy"
    kind: str = "q"
    reason: str = "computed"
    _: KW_ONLY
    norm: int = 2
    scale: str = "common"
    base: int | str | None = None
    rounds: int | None = None

    def __post_init__(self) -> None:
        measure = MEASURES.get(choice(self.quantity, "quantity", QUANTITIES))
        for name, option in OPTIONS.items():
            given, applies = getattr(self, name), measure and name in measure.options
            if given is None and option.default is None:
                if applies and option.needed:
                    noun = "dimension" if self.quantity in ("be", "eluder") else self.quantity
                    raise InputError(f"{name}: a known {noun} needs its {name}")
                continue
            object.__setattr__(self, name, option.check(given, name))
            if not applies and option.since > 1 and getattr(self, name) != option.default:
                raise InputError(f"{name} does not apply to a known {self.quantity}")
        if measure:
            object.__setattr__(self, "value", measure.value(self.value, "value"))
        elif self.quantity == "optimal-value":
            object.__setattr__(self, "value", rational(self.value, "value"))
        elif not isinstance(self.value, bool):
            raise InputError(f"value must be true or false, got {brief(self.value)}")


def options_of(known: Known) -> dict[str, Any]:
    """The keyword arguments with which the measure of `known` is computed."""
    return {name: getattr(known, name) for name in MEASURES[known.quantity].options}


def format_version(known: Known) -> int:
    """The first version of the model format that can hold this answer."""
    unusual = (o.since for name, o in OPTIONS.items() if getattr(known, name) != o.default)
    measure = MEASURES.get(known.quantity)
    family = 1 if known.family in PAPER_FAMILIES else 2
    return max([measure.since if measure else 1, family, *unusual])
