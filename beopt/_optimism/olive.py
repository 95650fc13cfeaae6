"""OLIVE's optimistic step and its elimination checks.

A function survives a batch of transitions of one step if the batch's mean of
f_h(s, a) − r − max f_{h+1}(s′) is at most ζ in size.
"""

from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeAlias

from beopt._errors import EmptyConfidenceSet, InputError, choice
from beopt._exact import arrays
from beopt._exact.arrays import Floats
from beopt._exact.numbers import non_negative
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import structure
from beopt._model.dynamics import Law
from beopt._model.mdp import checked_function, checked_policy, start_law
from beopt._model.problem import FunctionClass, check_class
from beopt._optimism.data import Batch, checked_batches
from beopt._optimism.listed_survivors import ListedSurvivors, mean_errors
from beopt._optimism.nearest import in_class, precision_as_given
from beopt._optimism.result import Membership, StepResult, Survival
from beopt._optimism.units import Rewards, Units
from beopt._runtime.budget import Budget

if TYPE_CHECKING:
    from beopt._optimism.continuous_survivors import ContinuousSurvivors

Survivors: TypeAlias = "ListedSurvivors | ContinuousSurvivors"

METHODS = ("auto", "search", "milp")


def whole_class(
    functions: FunctionClass,
    start: Law,
    rewards: Rewards | None,
    zeta_squared: Fraction,
    kind: str = "q",
    method: str = "auto",
) -> Survivors:
    """The rewards and the threshold choose the units. Without rewards they stay the user's."""
    choice(method, "method", METHODS)
    inner = structure(functions)
    if isinstance(inner, Listed):
        return ListedSurvivors(inner, start, kind)
    assert isinstance(inner, Parametric)
    from beopt._optimism.continuous_survivors import ContinuousSurvivors

    if rewards is None:
        return ContinuousSurvivors(Units.of_the_user(inner), start, method)
    return ContinuousSurvivors(Units.suited_to(inner, rewards, zeta_squared), start, method)


def _checked(functions: FunctionClass, batches: Any) -> list[Batch]:
    check_class(functions)
    return checked_batches(batches, functions.shape)


def _after(
    functions: FunctionClass,
    batches: list[Batch],
    zeta: Any,
    start: Any = 0,
    method: str = "auto",
    normalise: bool = True,
) -> Survivors:
    threshold, law = non_negative(zeta, "zeta"), start_law(start, functions.shape[1])
    rewards: list[list[Fraction]] = [[] for _ in range(functions.shape[0])]
    for batch in batches:
        rewards[batch.step].append(batch.mean(batch.rewards))
    survivors = whole_class(
        functions, law, rewards if normalise else None, threshold**2, method=method
    )
    for batch in batches:
        survivors.eliminate(batch, threshold**2)
    return survivors


def olive_step(
    functions: FunctionClass,
    batches: Any,
    zeta: Any,
    start: Any = 0,
    time_limit: float | None = None,
    *,
    method: str = "auto",
) -> StepResult:
    """The survivor with the greatest value at `start`, globally.

    Each of `batches` lists transitions (h, s, a, r, s_next) of one step, and a survivor's mean
    Bellman error on each is at most `zeta` in size. `start` is a state or a law on states. The
    methods "auto" and "search" branch over LPs, and "milp" starts that search from HiGHS's answer
    to the MILP. Raises `EmptyConfidenceSet` if nothing survives.

    >>> from beopt import TabularClass
    >>> round(olive_step(TabularClass((1, 1, 1), 0, 1), [[(0, 0, 0, 0.5, 0)]], zeta=0.1).value, 6)
    0.6
    """
    budget = Budget(time_limit)
    survivors = _after(functions, _checked(functions, batches), zeta, start, method)
    if isinstance(survivors, ListedSurvivors):
        return survivors.optimum(budget)
    return survivors.checked_optimum(budget)


def olive_model(functions: FunctionClass, batches: Any, zeta: Any, start: Any = 0) -> Any:
    """The Pyomo MILP of `olive_step`, for a continuous class whose bounds are linear.

    `theta[h, i]` are the parameters, `worth[h, s]` is V_h(s), and the binary `greedy[h, s, a]`
    chooses the action that attains it. The arguments are those of `olive_step`.

    >>> from beopt import TabularClass
    >>> batches = [[(0, 0, 0, 0.5, 0)], [(0, 0, 1, 0.4, 0)]]
    >>> list(olive_model(TabularClass((1, 1, 2), 0, 1), batches, 0.1).greedy)
    [(0, 0, 0), (0, 0, 1)]
    """
    survivors = _after(functions, _checked(functions, batches), zeta, start, normalise=False)
    if isinstance(survivors, ListedSurvivors):
        raise InputError("functions: only a tabular or linear class has a MILP")
    return survivors.model()


def olive_membership(functions: FunctionClass, batches: Any, zeta: Any, q: Any) -> Membership:
    """Whether the function `q` survives, with its mean error on each batch.

    `q` has shape (H, S, A), and the other arguments are those of `olive_step`. The errors are
    compared with ζ in rationals.

    >>> from beopt import TabularClass
    >>> found = olive_membership(TabularClass((1, 1, 1), 0, 1), [[(0, 0, 0, 0.5, 0)]], 0.1, [[[1]]])
    >>> found.inside, found.excess.tolist()
    (False, [0.5])
    """
    checked = _checked(functions, batches)
    f = checked_function(q, functions.shape)
    threshold, errors = non_negative(zeta, "zeta"), mean_errors(f, checked)
    member = in_class(structure(functions), f, precision_as_given(q))
    violated = tuple(phase for phase, error in enumerate(errors) if abs(error) > threshold)
    return Membership(member and not violated, member, arrays.floats(errors), violated)


def olive_survivor(
    functions: FunctionClass, batches: Any, zeta: Any, *, pattern: Any = None, policy: Any = None
) -> Survival:
    """A survivor, or else an irreducible set of phases that rules all out.

    With `pattern` (H, S), each of its actions must be a maximiser. With `policy`, it must be the
    greedy policy, so each action must also beat all lower ones. Either is one LP. The other
    arguments are those of `olive_step`.

    >>> from beopt import TabularClass
    >>> batches = [[(0, 0, 0, 0.2, 0)], [(0, 0, 1, 0.9, 0)]]
    >>> found = olive_survivor(TabularClass((1, 1, 2), 0, 1), batches, 0.1, policy=[[0]])
    >>> found.survives, found.phases
    (False, (0, 1))
    """
    checked = _checked(functions, batches)
    if pattern is not None and policy is not None:
        raise InputError("give a pattern or a policy, not both")
    given = pattern if policy is None else policy
    actions = None if given is None else checked_policy(given, functions.shape)

    def survivor(survivors: Survivors) -> Floats | None:
        if not isinstance(survivors, ListedSurvivors):
            return survivors.with_actions(actions, policy is not None, Budget())
        if actions is not None:
            return survivors.with_actions(actions, policy is not None, Budget())
        try:
            return survivors.optimum(Budget()).q
        except EmptyConfidenceSet:
            return None

    survivors = _after(functions, checked, zeta)
    if (q := survivor(survivors)) is not None:
        miss = 0.0 if isinstance(survivors, ListedSurvivors) else survivors.miss(q)
        return Survival(True, q, (), miss)
    needed = list(range(len(checked)))
    for phase in range(len(checked)):
        rest = [other for other in needed if other != phase]
        if survivor(_after(functions, [checked[other] for other in rest], zeta)) is None:
            needed = rest
    return Survival(False, None, tuple(needed))
