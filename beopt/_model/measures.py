"""One record for each measure, and one for each option that changes what a measure means.

Known answers, the schema of model files, sweeps and the command line all read these records, and
name no measure themselves. The records are data: the code that computes a measure is a public
function in `beopt/_measures/`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from numbers import Real
from typing import Any

from beopt._errors import InputError, brief, choice
from beopt._exact import limits
from beopt._exact.numbers import non_negative, positive, show, whole
from beopt._model.families import FAMILY_NAMES

KINDS = ("q", "v")
INFIMA = ("span", "class")
SCALES = ("common", "fixed", "each")
_MOST_ROUNDS = 10_000


@dataclass(frozen=True)
class Option:
    """A keyword argument of some measures, which is also a flag, a sweep's axis and a key.

    `check(value, name)` returns the value in its usual form, or raises `InputError`. It also takes
    the text of a flag. An option that is `needed` has no default. `since` is the first version of
    the model format that has the key.
    """

    name: str
    default: Any
    check: Callable[[Any, str], Any]
    help: str
    schema: Mapping[str, Any]
    since: int = 2
    needed: bool = False


def _one_of(name: str, words: tuple[str, ...], help: str, since: int = 2) -> Option:
    """An option whose values are words. The first is the default."""
    check = partial(choice, options=words)
    return Option(name, words[0], check, help, {"enum": list(words)}, since)


def _norm(value: Any, name: str) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Real) or value not in (1, 2):
        raise InputError(f"{name} must be 1 or 2, got {brief(value)}")
    return 1 if value == 1 else 2


def _base(value: Any, name: str) -> int | str | None:
    if isinstance(value, str) and value != "any":
        raise InputError(f'{name} must be "any" or the index of a function, got {brief(value)}')
    return value if value is None or isinstance(value, str) else whole(value, name, least=0)


def _rounds(value: Any, name: str) -> int:
    rounds = whole(value, name)
    limits.at_most(rounds, _MOST_ROUNDS, name)
    return rounds


OPTIONS = {
    option.name: option
    for option in (
        Option(
            "eps",
            None,
            positive,
            "The scale, such as 0.1 or 1/3. Default: the model's own.",
            {"type": ["number", "string"]},
            since=1,
            needed=True,
        ),
        _one_of(
            "family",
            FAMILY_NAMES,
            "The distributions: greedy (the default), dirac, reachable, policies, "
            "or custom for the model's own.",
            since=1,
        ),
        _one_of("kind", KINDS, "The type: q (the default) or v.", since=1),
        Option(
            "norm",
            2,
            _norm,
            "The norm of a witness on the earlier elements: 2 (the default) or 1.",
            {"enum": [1, 2]},
        ),
        _one_of(
            "scale",
            SCALES,
            "common (the default: one ε′ ≥ ε), fixed (ε′ = ε) or each (an ε′ for each element).",
        ),
        Option(
            "base",
            None,
            _base,
            "Take differences from one function only: its index, or any for the maximum.",
            {"anyOf": [{"type": "integer", "minimum": 0}, {"const": "any"}]},
        ),
        Option(
            "rounds",
            None,
            _rounds,
            "T, the number of terms of the sequential extrapolation coefficient.",
            {"type": "integer", "minimum": 1},
            needed=True,
        ),
    )
}

# A sweep can also vary an option of GOLF, which no known answer has.
SWEEP_AXES = OPTIONS | {
    "infimum": _one_of(
        "infimum",
        INFIMA,
        "Compare GOLF's losses with the best in a continuous class's span (the default), "
        "or in the class itself, as the paper does: span or class.",
    )
}


def _count(value: Any, name: str) -> int:
    return whole(value, name, least=0)


@dataclass(frozen=True)
class Measure:
    """What the rest of beopt needs to know of a measure.

    `name` is its word in known answers, and `command` its word on the command line and in sweeps.
    `function` names the public function. That takes `(mdp, functions)`, or with `of_values` a
    `Problem` or a table of values; then `options`, `controls` and `time_limit` by keyword. Controls
    change how the answer is found, and not what is asked. The result has `lower`, `upper`, `stop`
    and the `fields` that a sweep keeps. `value` checks a known answer. Each of `variants` gives
    the options of one line of `beopt measures`.
    """

    name: str
    command: str
    title: str
    summary: str
    function: str
    options: tuple[str, ...]
    controls: tuple[str, ...] = ()
    fields: tuple[str, ...] = ("proof",)
    of_values: bool = False
    value: Callable[[Any, str], int | Fraction] = _count
    variants: tuple[Mapping[str, str], ...] = ({},)
    since: int = 1

    def label(self, chosen: Mapping[str, Any]) -> str:
        """The measure with its options. Those of later versions appear only if they are unusual.

        >>> MEASURES["be"].label({"eps": Fraction(1, 2), "family": "dirac", "kind": "q"})
        'be (dirac, q) at 1/2'
        """
        words = []
        for option in (OPTIONS[name] for name in self.options if name != "eps"):
            value = chosen.get(option.name, option.default)
            if option.since == 1:
                words.append(value)
            elif value != option.default:
                words.append(f"{option.name}={value}")
        variant = f" ({', '.join(words)})" if words else ""
        return self.name + variant + (f" at {show(chosen['eps'])}" if "eps" in self.options else "")


MEASURES = {
    measure.name: measure
    for measure in (
        Measure(
            name="be",
            command="dim",
            title="BE dimension",
            summary="A model's BE dimension, or a table's distributional eluder dimension.",
            function="be_dimension",
            options=("eps", "family", "kind", "norm", "scale"),
            controls=("method", "threads", "by_step"),
            variants=({"family": "greedy"}, {"family": "dirac"}),
        ),
        Measure(
            name="eluder",
            command="eluder",
            title="eluder dimension",
            summary="The eluder dimension of a model's class, or of a table of values.",
            function="eluder_dimension",
            options=("eps", "norm", "scale", "base"),
            controls=("method", "threads", "by_step"),
            of_values=True,
        ),
        Measure(
            name="star",
            command="star",
            title="star number",
            summary="The star number of a model's class, or of a table of values.",
            function="star_number",
            options=("eps", "base"),
            of_values=True,
            since=2,
        ),
        Measure(
            name="rank",
            command="rank",
            title="Bellman rank",
            summary="The Bellman rank, with a normaliser ζ.",
            function="bellman_rank",
            options=("kind",),
            controls=("tolerance",),
            fields=("zeta", "exact_rank", "tolerance_decided"),
            variants=({"kind": "q"}, {"kind": "v"}),
        ),
        Measure(
            name="coverability",
            command="coverability",
            title="coverability",
            summary="Coverability, with the distribution that attains it.",
            function="coverability",
            options=("family",),
            value=non_negative,
            variants=({"family": "greedy"}, {"family": "policies"}),
            since=2,
        ),
        Measure(
            name="sec",
            command="sec",
            title="SEC",
            summary="The sequential extrapolation coefficient of a finite or product class.",
            function="sec",
            options=("family", "kind", "rounds"),
            value=non_negative,
            since=2,
        ),
    )
}
