"""Why a listed function was in one of GOLF's confidence sets, or out of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from beopt._errors import InputError, brief, choice
from beopt._exact.intake import is_collection, listed
from beopt._exact.numbers import whole
from beopt._learners.sampler import Transition
from beopt._model.classes.listed import Listed
from beopt._optimism.data import batch_of
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Numeral, Section, rounded, shortened, with_decimal


@dataclass(frozen=True)
class StepLoss:
    """A function's squared loss at one step, and the layer that fits the same targets best."""

    step: int
    loss: Fraction
    best_layer: int
    best_label: str
    best_loss: Fraction

    @property
    def excess(self) -> Fraction:
        return self.loss - self.best_loss


@dataclass(frozen=True)
class Explanation(Displayable):
    """Whether a function was in an episode's set. It is true if it was.

    `step` is the step whose excess is furthest above `beta`, or None if the function was inside.
    `loss`, `best_layer` and `best_loss` are those of the step with the greatest excess, and
    `steps` has them for every step.
    """

    inside: bool
    episode: int
    function: str
    beta: Fraction
    step: int | None
    loss: Fraction
    best_layer: int
    best_loss: Fraction
    steps: tuple[StepLoss, ...]

    def __bool__(self) -> bool:
        return self.inside

    def __sections__(self) -> list[Section]:
        worst = max(self.steps, key=lambda step: step.excess)
        title = (
            f"{self.function} was {'in' if self else 'out of'} the set of episode {self.episode}"
        )
        excess, beta = with_decimal(worst.excess), with_decimal(self.beta)
        if self.inside:
            why = f"its greatest excess loss, {excess} at step {worst.step}, is within β ({beta})"
        else:
            why = (
                f"at step {worst.step} its loss is {with_decimal(worst.loss)}, while the layer of "
                f"{worst.best_label} fits the same targets with {with_decimal(worst.best_loss)}; "
                f"the excess {excess} is above β ({beta})"
            )
        header = "step", "loss", "best fit", "its loss", "excess", ""
        return [Section(title, [why], header, shortened([self._row(step) for step in self.steps]))]

    def _row(self, step: StepLoss) -> list[str]:
        loss, best, excess = (
            Numeral(rounded(float(x))) for x in (step.loss, step.best_loss, step.excess)
        )
        verdict = "above β" if step.excess > self.beta else ""
        return [str(step.step), loss, step.best_label, best, excess, verdict]


def explanation(
    functions: Listed, rivals: Listed, beta: Fraction, data: Sequence[Transition], function: Any
) -> Explanation:
    """`data` has H transitions for each earlier episode, and the infimum is over `rivals`."""
    horizon, _, actions = functions.shape
    path, steps = _path(functions, function), []
    for h, following in enumerate([*path[1:], 0]):
        seen = Counter((s * actions + a, r, t) for _, s, a, r, t in data[h::horizon])
        batch, values = batch_of(h, seen), functions.values[h + 1][following]
        own, *others = (
            Fraction((batch.residuals(layer.ravel(), values) ** 2).dot(batch.masses))
            for layer in (functions.layers[h][path[h]], *rivals.layers[h])
        )
        best = others.index(min(others))
        label = "auxiliary " * (rivals is not functions) + rivals.label(h, best)
        steps.append(StepLoss(h, own, best, label, others[best]))
    worst = max(steps, key=lambda step: step.excess)
    inside = worst.excess <= beta
    return Explanation(
        inside,
        len(data) // horizon,
        f"the function {tuple(path)}" if functions.free_steps else functions.label(0, path[0]),
        beta,
        None if inside else worst.step,
        worst.loss,
        worst.best_layer,
        worst.best_loss,
        tuple(steps),
    )


def _path(functions: Listed, function: Any) -> list[int]:
    """The layer of each step, from an index or a name, or for a product class one index a step."""
    counts = [len(layers) for layers in functions.layers]
    if not functions.free_steps:
        if isinstance(function, str):
            labels = [functions.label(0, i) for i in range(counts[0])]
            function = labels.index(choice(function, "function", labels))
        return [_index(function, "function", counts[0])] * len(counts)
    given = listed(function, "function", "indices") if is_collection(function) else []
    if len(given) != len(counts):
        raise InputError(
            f"function: a member of a product class is a layer's index for each of the "
            f"{len(counts)} steps, got {brief(function)}"
        )
    return [_index(i, f"function[{h}]", count) for h, (i, count) in enumerate(zip(given, counts))]


def _index(value: Any, name: str, count: int) -> int:
    if (index := whole(value, name, least=0)) >= count:
        raise InputError(f"{name} must be below {count}, got {index}")
    return index
