"""OLIVE's optimistic step and its elimination checks.

A function survives a batch of transitions of one step if the batch's mean of
f_h(s, a) − r − max f_{h+1}(s′) is at most ζ in size.
"""

from typing import TYPE_CHECKING, Any, TypeAlias

from beopt._errors import EmptyConfidenceSet, InputError, SolverError, choice
from beopt._optimism.data import Batch, checked_batches
from beopt._optimism.listed_survivors import ListedSurvivors, mean_errors
from beopt._optimism.result import Membership, StepResult, Survival
from beopt._problem import arrays
from beopt._problem.arrays import Floats
from beopt._problem.budget import Budget
from beopt._problem.dynamics import Law
from beopt._problem.listed import ListedClass
from beopt._problem.mdp import checked_function, checked_policy, start_law
from beopt._problem.numbers import non_negative
from beopt._problem.problem import FunctionClass, check_class

if TYPE_CHECKING:
    from beopt._optimism.continuous_survivors import ContinuousSurvivors

Survivors: TypeAlias = "ListedSurvivors | ContinuousSurvivors"

METHODS = ("auto", "search", "milp")


def whole_class(
    functions: FunctionClass, start: Law, kind: str = "q", method: str = "auto"
) -> Survivors:
    choice(method, "method", METHODS)
    if isinstance(functions, ListedClass):
        return ListedSurvivors(functions, start, kind)
    from beopt._optimism.continuous_survivors import ContinuousSurvivors

    return ContinuousSurvivors(functions, start, method)


def _checked(functions: FunctionClass, batches: Any) -> list[Batch]:
    check_class(functions)
    return checked_batches(batches, functions.shape)


def _after(
    functions: FunctionClass, batches: list[Batch], zeta: Any, start: Any = 0, method: str = "auto"
) -> Survivors:
    threshold = non_negative(zeta, "zeta")
    survivors = whole_class(functions, start_law(start, functions.shape[1]), method=method)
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

    "auto" and "search" branch over LPs, and "milp" hands `olive_model` to HiGHS. Raises
    `EmptyConfidenceSet` if nothing survives.

    >>> from beopt import TabularClass
    >>> round(olive_step(TabularClass((1, 1, 1), 0, 1), [[(0, 0, 0, 0.5, 0)]], zeta=0.1).value, 6)
    0.6
    """
    budget = Budget(time_limit)
    return _after(functions, _checked(functions, batches), zeta, start, method).optimum(budget)


def olive_model(functions: FunctionClass, batches: Any, zeta: Any, start: Any = 0) -> Any:
    """The Pyomo MILP of `olive_step`, for a tabular class or a linear one in the ∞-norm."""
    survivors = _after(functions, _checked(functions, batches), zeta, start)
    if isinstance(survivors, ListedSurvivors):
        raise InputError("functions: only a tabular or linear class has a MILP")
    return survivors.model()


def olive_membership(functions: FunctionClass, batches: Any, zeta: Any, q: Any) -> Membership:
    """Whether the function `q` survives, with its mean error on each batch."""
    checked = _checked(functions, batches)
    f = checked_function(q, functions.shape)
    in_class, passes = _after(functions, [], zeta).test(f, checked, non_negative(zeta, "zeta"))
    violated = tuple(phase for phase, passed in enumerate(passes) if not passed)
    errors = arrays.floats(mean_errors(f, checked))
    return Membership(in_class and not violated, in_class, errors, violated)


def olive_survivor(
    functions: FunctionClass, batches: Any, zeta: Any, *, pattern: Any = None, policy: Any = None
) -> Survival:
    """A survivor, or else an irreducible set of phases that rules all out.

    With `pattern` (H, S), each of its actions must be a maximiser. With `policy`, it must be the
    greedy policy, so each action must also beat all lower ones. Either is one LP.
    """
    checked = _checked(functions, batches)
    if pattern is not None and policy is not None:
        raise InputError("give a pattern or a policy, not both")
    given = pattern if policy is None else policy
    actions = None if given is None else checked_policy(given, functions.shape)

    def survivor(phases: list[int]) -> Floats | None:
        survivors = _after(functions, [checked[phase] for phase in phases], zeta)
        if actions is not None:
            return survivors.with_actions(actions, policy is not None, Budget())
        try:
            step = survivors.optimum(Budget())
        except EmptyConfidenceSet:
            return None
        if step.q is None:
            raise SolverError(f"the search for a survivor was left open ({step.stop})")
        return step.q

    needed = list(range(len(checked)))
    if (q := survivor(needed)) is not None:
        return Survival(True, q, ())
    for phase in range(len(checked)):
        if survivor(rest := [other for other in needed if other != phase]) is None:
            needed = rest
    return Survival(False, None, tuple(needed))
