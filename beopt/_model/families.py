"""The families Π over which a BE dimension is taken, behind one interface.

| family | Π_h | a law's name in a result |
|---|---|---|
| "greedy" | the laws of the class's greedy policies | a member, or the layers played |
| "dirac" | all point masses | the pair (s, a), or the state |
| "reachable" | the point masses that some policy reaches | the same |
| "policies" | the laws of all deterministic policies | the S actions of each step played |
| `Distributions` | the user's own, called "custom" | its index in the step |
"""

from collections.abc import Sequence
from typing import Any

from beopt._errors import InputError, choice
from beopt._exact.intake import is_collection
from beopt._exact.numbers import ONE, ZERO
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import FunctionClass, Structure, structure
from beopt._model.distributions import Distributions, check_distributions, listed_laws
from beopt._model.dynamics import Law
from beopt._model.laws import GreedyLaws, Laws, LawSource, PolicyLaws
from beopt._model.mdp import MDP, pair_label, reachable_states, state_label
from beopt._runtime.budget import Budget

PAPER_FAMILIES = ("greedy", "dirac")
POINT_FAMILIES = ("dirac", "reachable")
FAMILIES = (*PAPER_FAMILIES, "reachable", "policies")
CUSTOM = "custom"
FAMILY_NAMES = (*FAMILIES, CUSTOM)  # where a `Problem` is at hand to supply its own laws

Family = str | Distributions


def checked_family(family: Any, mdp: MDP) -> Family:
    """One of `FAMILIES`, or `Distributions` that fit `mdp`."""
    if isinstance(family, Distributions):
        check_distributions(family, mdp, "family")
        return family
    if is_collection(family) or family == CUSTOM:
        raise InputError(
            "family: give your own laws as beopt.Distributions(laws), "
            "or those of a model file as problem.distributions"
        )
    return choice(family, "family", FAMILIES)


def family_name(family: Family) -> str:
    """What results and files call the family."""
    return CUSTOM if isinstance(family, Distributions) else family


def family_points(mdp: MDP, family: Family, h: int, kind: str) -> Sequence[int] | None:
    """The pairs s·A + a of a family of point masses, or its states for the V-type. Else None."""
    if family not in POINT_FAMILIES:
        return None
    _, states, actions = mdp.shape
    per_state = actions if kind == "q" else 1
    if family == "dirac":
        return range(states * per_state)
    return [s * per_state + a for s in reachable_states(mdp)[h] for a in range(per_state)]


def family_laws(
    mdp: MDP, functions: FunctionClass | Structure, family: Family, most: int
) -> LawSource:
    """The laws of any family. One that has to be enumerated stops at `most` laws a step."""
    if isinstance(family, Distributions):
        return _GivenLaws(family)
    if family in POINT_FAMILIES:
        return _PointMasses(mdp, family)
    return GreedyLaws(mdp, functions, most) if family == "greedy" else PolicyLaws(mdp, most)


class _PointMasses(LawSource):
    def __init__(self, mdp: MDP, family: str) -> None:
        self._mdp, self._family = mdp, family

    def at(self, h: int, kind: str, budget: Budget) -> Laws:
        points, actions = family_points(self._mdp, self._family, h, kind) or (), self._mdp.shape[2]
        names = [divmod(point, actions) if kind == "q" else point for point in points]
        return Laws([{point: ONE} for point in points], names, True)


class _GivenLaws(LawSource):
    def __init__(self, family: Distributions) -> None:
        self._family = family

    def at(self, h: int, kind: str, budget: Budget) -> Laws:
        laws = listed_laws(self._family, h)
        if kind == "v":
            laws = [_state_marginal(law, self._family.shape[2]) for law in laws]
        return Laws(laws, list(range(len(laws))), True).distinct()


def _state_marginal(law: Law, actions: int) -> Law:
    marginal: Law = {}
    for pair, mass in law.items():
        marginal[pair // actions] = marginal.get(pair // actions, ZERO) + mass
    return marginal


def law_label(
    mdp: MDP | None,
    functions: FunctionClass | Structure,
    family: Family,
    kind: str | None,
    h: int,
    name: Any,
    position: int,
) -> str:
    """What output calls the law `name` of step h. Where that is too long, `position` serves."""
    if isinstance(family, Distributions):
        return family.names[h][name] if family.names else f"μ{name}"
    if family in POINT_FAMILIES:
        return state_label(mdp, name) if kind == "v" else pair_label(mdp, *name)
    if family == "policies":
        actions = "; ".join(" ".join(map(str, step)) for step in name)
        return f"π[{actions}]" if len(actions) <= 40 else f"policy {position}"
    inner = structure(functions)
    if not isinstance(inner, Listed):
        return f"policy {position}"
    return f"π{list(name)}" if inner.free_steps else f"π[{inner.label(0, name)}]"
