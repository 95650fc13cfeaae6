"""Coverability: how well one distribution can cover the laws of many policies."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays
from beopt._exact.arrays import Exact
from beopt._exact.numbers import ONE, ZERO, exact_text
from beopt._exact.pacing import paced
from beopt._measures.ratios import RationalBracket, stated
from beopt._measures.reaching import Reaching, TooLarge
from beopt._model.classes.structure import FunctionClass, Structure, structure
from beopt._model.families import Family, checked_family, family_laws, family_name
from beopt._model.laws import LawSource
from beopt._model.mdp import MDP, pair_label, reachable_states
from beopt._model.problem import check_problem
from beopt._runtime.budget import Budget, Stop
from beopt._runtime.display import Displayable
from beopt._runtime.sections import Numeral, Section, shortened, with_decimal

_CEILING_SHARE = 0.5  # of a time limit, for the upper bounds of all the steps

Pair = tuple[int, int]


@dataclass(frozen=True)
class CoverabilityResult(RationalBracket, Displayable):
    """A proven bracket on coverability, with evidence for both ends.

    `distribution[h]` is a law on pairs, (S, A), and no law of the family is anywhere above `upper`
    times it. At step `step`, each of `pairs` gets the probability in `masses` from the law named in
    `witnesses`, and these sum to `lower` (or to less than 1, if time ran out at once). A policy is
    given as one {state: action} for each step, on the states that it visits. A member of a finite
    class, a point mass or a law of your own is named as in a dimension's `sequence`.
    """

    lower: Fraction
    upper: Fraction
    stop: Stop | None
    family: str
    step: int
    pairs: tuple[Pair, ...] = field(repr=False)
    pair_labels: tuple[str, ...] = field(repr=False)
    masses: tuple[Fraction, ...] = field(repr=False)
    witnesses: tuple[Any, ...] = field(repr=False, metadata={"json": False})
    _steps: tuple["_Envelope", ...] = field(repr=False, compare=False)
    _shape: tuple[int, int, int] = field(repr=False)
    proof: str = "exact"

    @cached_property
    def distribution(self) -> Exact:
        """The covering law of each step, (H, S, A). It attains the value once that is closed."""
        laws = arrays.zeros(self._shape)
        for law, envelope in zip(laws, self._steps):
            total = envelope.upper
            for pair, ceiling in envelope.ceilings():
                law[pair] = ceiling / total
        return arrays.frozen(laws)

    def __json_fields__(self) -> dict[str, Any]:
        texts: Any = np.frompyfunc(exact_text, 1, 1)(self.distribution)
        return super().__json_fields__() | {"distribution": texts.tolist()}

    def __sections__(self) -> list[Section]:
        over = {"greedy": "the greedy policies", "policies": "all policies"}
        title = f"coverability ({over.get(self.family, self.family)}): {stated(self)}"
        law = self.distribution[self.step]
        rows = [
            (label, Numeral(with_decimal(mass)), Numeral(with_decimal(law[pair])))
            for pair, label, mass in zip(self.pairs, self.pair_labels, self.masses)
        ]
        header = "pair", "greatest probability", "covering distribution"
        return [
            Section(title, [f"the sum is greatest at step {self.step}"], header, shortened(rows))
        ]


class _Envelope:
    """What is known of max_μ μ(s, a) at one step. A pair with no ceiling yet may have mass 1."""

    def __init__(self, states: list[int], actions: int) -> None:
        self._unknown, self._actions = dict.fromkeys(states), actions
        self._ceilings: dict[int, dict[int, Fraction]] = {}
        self.attained: dict[Pair, tuple[Fraction, Any]] = {}

    def bound(self, state: int, ceilings: dict[int, Fraction]) -> None:
        """Record the ceiling of each action that has any mass in this state."""
        self._ceilings[state] = ceilings
        self._unknown.pop(state, None)

    def finish(self) -> None:
        """The states that got no ceiling have no mass."""
        self._unknown = {}

    def ceilings(self) -> Iterator[tuple[Pair, Fraction]]:
        for s, by_action in self._ceilings.items():
            yield from (((s, a), mass) for a, mass in by_action.items())
        yield from (((s, a), ONE) for s in self._unknown for a in range(self._actions))

    @property
    def lower(self) -> Fraction:
        return sum((mass for mass, _ in self.attained.values()), ZERO)

    @property
    def upper(self) -> Fraction:
        known = (mass for by_action in self._ceilings.values() for mass in by_action.values())
        return sum(known, ZERO) + len(self._unknown) * self._actions


def coverability(
    mdp: MDP,
    functions: FunctionClass | None = None,
    *,
    family: Any = None,
    time_limit: float | None = None,
) -> CoverabilityResult:
    """C = max_h Σ_{s,a} max_π d_h^π(s, a), where d_h^π is the law of (s_h, a_h) under π.

    It is the least C for which each step has one distribution μ_h with d_h^π ≤ C·μ_h for every π,
    and the result's `distribution` is such a μ. π ranges over the greedy policies of `functions`,
    or over all policies if no class is given. `family` names any other family of `be_dimension`.

    >>> import beopt
    >>> coin = beopt.MDP([[["1/2", "1/2"], [1, 0]], [[0, 1], [0, 1]]], [[0, 0], [0, 0]], horizon=2)
    >>> result = coverability(coin)
    >>> print(result.value, *result.distribution[1].flat)
    3 1/3 1/3 1/6 1/6
    """
    return coverability_within(mdp, functions, family, Budget(time_limit))


def coverability_within(
    mdp: MDP, functions: FunctionClass | None, family: Any, budget: Budget
) -> CoverabilityResult:
    """`coverability`, within a budget that other work shares."""
    chosen = _checked(mdp, functions, family)
    horizon, states, actions = mdp.shape
    inner: Any = None  # only the greedy family depends on the class
    if functions is not None and chosen == "greedy":
        inner = structure(functions)
    searched = chosen == "policies" or (inner is not None and inner.free_steps)
    supports = [list(range(states))] * horizon
    if searched or inner is not None:
        supports = list(reachable_states(mdp)[:horizon])
    steps = tuple(_Envelope(support, actions) for support in supports)
    with budget.guard(), suppress(TooLarge):
        if searched:
            _from_policies(mdp, inner, steps, budget)
        else:
            _from_laws(family_laws(mdp, inner, chosen, 0), steps, actions, budget)
    h, best = max(enumerate(steps), key=lambda entry: entry[1].lower)
    lower, upper = max(ONE, best.lower), max(step.upper for step in steps)
    pairs = tuple(sorted(best.attained))
    return CoverabilityResult(
        lower=lower,
        upper=upper,
        stop=None if lower == upper else budget.stop or Stop.SIZE_LIMIT,
        family=family_name(chosen),
        step=h,
        pairs=pairs,
        pair_labels=tuple(pair_label(mdp, *pair) for pair in pairs),
        masses=tuple(best.attained[pair][0] for pair in pairs),
        witnesses=tuple(best.attained[pair][1] for pair in pairs),
        _steps=steps,
        _shape=mdp.shape,
    )


def _checked(mdp: Any, functions: Any, family: Any) -> Family:
    if functions is not None:
        check_problem(mdp, functions)
        return checked_family("greedy" if family is None else family, mdp)
    if not isinstance(mdp, MDP):
        raise InputError(f"mdp: expected an MDP, got {brief(mdp)}")
    chosen = checked_family("policies" if family is None else family, mdp)
    if chosen == "greedy":
        raise InputError("family: the greedy policies are those of a class, so give functions")
    return chosen


def _from_laws(
    source: LawSource, steps: tuple[_Envelope, ...], actions: int, budget: Budget
) -> None:
    """For a family whose laws can all be listed."""
    for h, envelope in enumerate(steps):
        found = source.at(h, "q", budget)
        assert found.complete
        for law, name in zip(paced(found.laws), found.names):
            for point, mass in law.items():
                pair = divmod(point, actions)
                if pair not in envelope.attained or mass > envelope.attained[pair][0]:
                    envelope.attained[pair] = mass, name
        by_state: dict[int, dict[int, Fraction]] = {}
        for (s, a), (mass, _) in envelope.attained.items():
            by_state.setdefault(s, {})[a] = mass
        for s, ceilings in by_state.items():
            envelope.bound(s, ceilings)
        envelope.finish()


def _from_policies(
    mdp: MDP, functions: Structure | None, steps: tuple[_Envelope, ...], budget: Budget
) -> None:
    """The last action is free, so a pair's greatest mass is that of its state, or else 0.

    Every step gets ceilings first. Policies are then found for the steps that may be the greatest.
    """
    reaching, reachable = Reaching(mdp, functions, budget), reachable_states(mdp)
    with (first := budget.part(budget.remaining * _CEILING_SHARE)).guard():
        for h, state, ceiling in reaching.ceilings(first):
            steps[h].bound(state, dict.fromkeys(reaching.actions(h, state), ceiling))
        for envelope in steps:
            envelope.finish()
    lower = ZERO
    for upper, h in sorted(((step.upper, -h) for h, step in enumerate(steps)), reverse=True):
        if upper <= lower:
            break
        h = -h  # of equal steps, the earliest is the quickest
        for state in reachable[h]:
            mass, playable = ZERO, reaching.actions(h, state)
            for mass, plan in reaching.plans(h, state, budget):
                for a in playable:
                    steps[h].attained[state, a] = mass, (*plan, {state: a})
            steps[h].bound(state, dict.fromkeys(playable, mass))
        lower = max(lower, steps[h].lower)
