"""Realizability and completeness, with the distance by which each fails."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ZERO, show
from beopt._measures.noise import ADAPTIVE, Noise, given_tolerance
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import structure
from beopt._model.mdp import MDP, dynamics_of, pair_label
from beopt._model.problem import FunctionClass, check_problem
from beopt._model.residuals import backups, residual_sizes
from beopt._optimism.nearest import distance
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Section, interval
from beopt._theory.completeness import Allowance, Gap, feature_gaps


@dataclass(frozen=True)
class Assumption(Displayable):
    """One assumption. `holds` is None if it is undecided.

    The sup-norm distance by which it fails lies in [lower, upper]. A positive `lower` is reached at
    `step` and `pair`. `function` is then the nearest member for realizability, and for completeness
    the next layer whose backup is far from the class. Distances up to `tolerance` count as zero.
    `proof` is "numerical" if `holds` rests on a bound from a floating-point solver.
    `function_label` is what output calls `function`.
    """

    name: str
    holds: bool | None
    lower: Fraction
    upper: Fraction
    tolerance_decided: bool
    step: int | None
    function: Any
    pair: tuple[int, int] | None
    pair_label: str | None
    stop: Stop | None
    tolerance: float = 0.0
    proof: str = "exact"
    function_label: str | None = None

    def __sections__(self) -> list[Section]:
        if self.holds:
            verdict = "holds (numerical)" if self.proof == "numerical" else "holds"
            if self.tolerance_decided:
                verdict += (
                    f", but only within the tolerance (distance at most {float(self.upper):.2g})"
                )
            return [Section(f"{self.name} {verdict}")]
        gap = interval((float(self.lower), float(self.upper)))
        if self.holds is None:
            why = f" ({self.stop})" if self.stop else ""
            return [Section(f"{self.name} is undecided: the distance is {gap}{why}")]
        place = f"at step {self.step}, pair {self.pair_label}"
        return [Section(f"{self.name} fails by {gap}, {place}{self._culprit()}")]

    def _culprit(self) -> str:
        if self.function_label is None:
            return ""
        if self.name == "realizability":
            return f": the function nearest to Q* is {self.function_label}"
        return f": the class has nothing closer to the backup of {self.function_label}"


@dataclass(frozen=True)
class Assumptions(Displayable):
    """`realizable` and `complete` are True, False or None. The other two have the details."""

    realizable: bool | None
    complete: bool | None
    tolerance: float
    tolerance_decided: bool
    realizability: Assumption
    completeness: Assumption

    def __sections__(self) -> list[Section]:
        parts = *self.realizability.__sections__(), *self.completeness.__sections__()
        return [Section("Assumptions", [part.title for part in parts])]


def assumptions(
    mdp: MDP, functions: FunctionClass, tolerance: Any = ADAPTIVE, time_limit: float | None = None
) -> Assumptions:
    """Whether Q* is in the class, and whether T_h F_{h+1} ⊆ F_h, each up to `tolerance`.

    A `tolerance` that you give is absolute. The default adapts to the model: it is 0 for exact
    numbers, and covers the rounding of floats of any size.

    >>> import beopt
    >>> problem = beopt.catalogue.get("incomplete")
    >>> found = assumptions(problem.mdp, problem.functions)
    >>> found.realizable, found.complete
    (True, False)
    """
    return assumptions_within(mdp, functions, given_tolerance(tolerance), Budget(time_limit))


def assumptions_within(
    mdp: MDP, functions: FunctionClass, given: Fraction | None, budget: Budget
) -> Assumptions:
    check_problem(mdp, functions)
    # A Bellman residual bounds the distance of a backup, and H of them bound that of Q*.
    sizes = [Fraction(residual_sizes(mdp, functions, h).max()) for h in range(mdp.shape[0])]
    noise = Noise(mdp, functions, given)
    for_optimum = for_backups = Allowance(given or ZERO, given or ZERO)
    with budget.guard():
        for_optimum = Allowance(noise.realizability(), noise.solver_accuracy())
        for_backups = Allowance(noise.completeness(), noise.solver_accuracy())
    found = _realizability_gaps(mdp, functions, budget)
    real = _judge("realizability", mdp, found, sum(sizes, ZERO), for_optimum, budget)
    found = _completeness_gaps(mdp, functions, for_backups, budget)
    complete = _judge("completeness", mdp, found, max(sizes), for_backups, budget)
    decided = real.tolerance_decided or complete.tolerance_decided
    tolerance = max(real.tolerance, complete.tolerance)
    real, complete = _labelled(real, functions, 0), _labelled(complete, functions, 1)
    return Assumptions(real.holds, complete.holds, tolerance, decided, real, complete)


def _labelled(found: Assumption, functions: FunctionClass, steps_later: int) -> Assumption:
    """With a name for its `function`, which is a layer `steps_later` than its `step`."""
    if found.function is None or found.step is None:
        return found
    step = found.step + steps_later
    if isinstance(inner := structure(functions), Listed):
        label = inner.label(step, found.function)
    elif isinstance(found.function, tuple):
        label = f"θ = ({', '.join(map(show, found.function))})"
    else:
        label = f"the constant {show(found.function)}"
    return replace(found, function_label=label)


def _judge(
    name: str, mdp: MDP, gaps: Iterator[Gap], upper: Fraction, allowed: Allowance, budget: Budget
) -> Assumption:
    seen: list[Gap] = []
    stop: Stop | None = Stop.TIME_LIMIT
    tolerance, numerical = allowed.tolerance, False
    with budget.guard():
        for gap in gaps:
            seen.append(gap)
        upper, stop = max(gap.upper for gap in seen), None
        numerical = any(gap.numerical for gap in seen)
    worst = max(seen, key=lambda gap: gap.lower, default=None)
    lower = worst.lower if worst else ZERO
    if not stop and lower <= tolerance < upper <= allowed.accuracy:
        tolerance = allowed.accuracy
    holds = True if upper <= tolerance else False if lower > tolerance else None
    witness = worst if lower else None
    pair = divmod(witness.pair, mdp.shape[2]) if witness else None
    return Assumption(
        name=name,
        holds=holds,
        lower=lower,
        upper=upper,
        tolerance_decided=bool(holds and upper),
        step=witness.step if witness else None,
        function=witness.function if witness else None,
        pair=pair,
        pair_label=pair_label(mdp, *pair) if pair else None,
        stop=budget.stop if stop else Stop.SIZE_LIMIT if holds is None else None,
        tolerance=float(tolerance),
        proof="numerical" if numerical and holds is not False else "exact",
    )


def _nearest(layers: Exact, rough: np.ndarray, target: Exact) -> tuple[Fraction, int, int]:
    """The least sup distance from `target` to a row, that row, and where they differ most."""
    estimates = np.abs(rough - arrays.floats(target)).max(axis=1)
    slack = 1e-14 * (np.abs(rough).max() + estimates.max()) + 1e-300
    best = None
    for row in np.flatnonzero(estimates <= estimates.min() + slack).tolist():
        differences = np.abs(layers[row].ravel() - target)
        if best is None or differences.max() < best[0]:
            best = differences.max(), row, int(differences.argmax())
        if not best[0]:
            break
    assert best
    return best


def _distance(functions: FunctionClass, h: int, layer: Exact, budget: Budget) -> Gap:
    """From a flat layer to F_h. Its `function` is the nearest layer, if those are listed."""
    budget.check()
    if isinstance(inner := structure(functions), Listed):
        gap, nearest, pair = _nearest(inner.layers[h], inner.float_layers[h], layer)
        return Gap(gap, gap, h, nearest, pair)
    lower, upper, pair = distance(functions, h, layer, budget)
    return Gap(lower, upper, h, None, pair)


def _realizability_gaps(mdp: MDP, functions: FunctionClass, budget: Budget) -> Iterator[Gap]:
    inner, optimal = structure(functions), mdp.optimal_q.reshape(mdp.shape[0], -1)
    if isinstance(inner, Listed) and not inner.free_steps:
        members = np.stack(inner.layers, axis=1)
        gap, member, place = _nearest(members, np.hstack(inner.float_layers), optimal.ravel())
        step, pair = divmod(place, optimal.shape[1])
        yield Gap(gap, gap, step, member, pair)
    else:
        yield from (_distance(functions, h, layer, budget) for h, layer in enumerate(optimal))


def _completeness_gaps(
    mdp: MDP, functions: FunctionClass, allowed: Allowance, budget: Budget
) -> Iterator[Gap]:
    inner, horizon = structure(functions), mdp.shape[0]
    if isinstance(inner, Parametric) and not inner.entry_box(0):
        yield from feature_gaps(mdp, functions, allowed, budget)
        return
    for h in range(horizon):
        targets: Iterable[tuple[Any, Exact]]
        if isinstance(inner, Parametric):
            targets = _extreme_backups(mdp, inner, h)
        else:
            targets = enumerate(backups(mdp, functions, h, budget))
        for following, target in targets:
            gap = _distance(functions, h, target, budget)
            yield gap._replace(function=following if h + 1 < horizon else None)


def _extreme_backups(mdp: MDP, boxes: Parametric, h: int) -> Iterator[tuple[Any, Exact]]:
    """The backups of the lowest and the highest next layer, between which all the others lie.

    Each comes with that layer, or with its value if it is constant.
    """
    step = dynamics_of(mdp)[h]
    if h + 1 == mdp.shape[0]:
        yield None, step.mean_reward
        return
    box = boxes.entry_box(h + 1)
    assert box is not None
    for layer in (box.low, box.high):
        if len(layer) == 1:
            yield layer[0], step.mean_reward + layer[0]
        else:
            yield tuple(layer), step.backup(layer.reshape(mdp.shape[1:]).max(axis=1))
