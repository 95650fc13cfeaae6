"""GOLF's optimistic step.

With L_h(u, v) the squared error of u against r + max v on the data of step h, the confidence set is
{f : L_h(f_h, f_{h+1}) ≤ inf_g L_h(g, f_{h+1}) + β for all h}. The infimum is over the class's own
layers or an auxiliary class for listed classes, and over the whole linear span for the others.
"""

from dataclasses import replace
from typing import Any

from beopt._errors import InputError, choice
from beopt._exact.numbers import non_negative
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import structure
from beopt._model.mdp import checked_function, checked_policy, start_law
from beopt._model.problem import FunctionClass, check_class
from beopt._optimism.continuous_confidence import ContinuousConfidence
from beopt._optimism.data import count_events
from beopt._optimism.listed_confidence import ListedConfidence
from beopt._optimism.nearest import in_class, precision_as_given
from beopt._optimism.result import Membership, StepResult
from beopt._optimism.units import Rewards, Units
from beopt._runtime.budget import Budget

Confidence = ListedConfidence | ContinuousConfidence

METHODS = ("auto", "cvxpy")


def confidence_set(
    functions: FunctionClass,
    data: Any,
    beta: Any,
    start: Any = 0,
    auxiliary: Any = None,
    method: str = "auto",
    *,
    rewards: Rewards | None = None,
    normalise: bool = True,
) -> Confidence:
    """`rewards` gives the range of each step's rewards, if more data are to be added."""
    check_class(functions)
    choice(method, "method", METHODS)
    width, law = non_negative(beta, "beta"), start_law(start, functions.shape[1])
    inner, rivals = structure(functions), check_auxiliary(functions, auxiliary)
    events = count_events(data, functions.shape, "data")
    confidence: Confidence
    if isinstance(inner, Listed):
        confidence = ListedConfidence(inner, width, law, rivals)
    else:
        assert isinstance(inner, Parametric)
        rewards = rewards or [[reward for _, reward, _ in counts] for counts in events]
        fewest = min((count for counts in events for count in counts.values()), default=1)
        units = (
            Units.suited_to(inner, rewards, width / fewest)
            if normalise
            else Units.of_the_user(inner)
        )
        confidence = ContinuousConfidence(units, width, law, method)
    for h, counts in enumerate(events):
        for event, count in counts.items():
            confidence.add(h, *event, count)
    return confidence


def check_auxiliary(functions: FunctionClass, auxiliary: Any) -> Listed | None:
    """The structure of the class over which the infimum is taken, if one is given."""
    if auxiliary is None:
        return None
    rivals = structure(auxiliary) if isinstance(auxiliary, FunctionClass) else None
    if not isinstance(structure(functions), Listed) or not isinstance(rivals, Listed):
        raise InputError("auxiliary: both it and the class must be finite or product classes")
    if auxiliary.shape != functions.shape:
        raise InputError(
            f"auxiliary has shape {auxiliary.shape}, but the class has {functions.shape}"
        )
    return rivals


def golf_step(
    functions: FunctionClass,
    data: Any,
    beta: Any,
    start: Any = 0,
    time_limit: float | None = None,
    *,
    auxiliary: FunctionClass | None = None,
    method: str = "auto",
) -> StepResult:
    """The member of the confidence set with the greatest value at `start`, globally.

    `data` holds transitions (h, s, a, r, s_next). With method="cvxpy", each pattern's QCQP is
    solved through cvxpy. Raises `EmptyConfidenceSet` if the set has no member.

    >>> from beopt import TabularClass
    >>> step = golf_step(TabularClass((1, 1, 1), 0, 1), [(0, 0, 0, 0.5, 0)] * 4, beta=0.04)
    >>> round(step.value, 6)
    0.6
    """
    budget = Budget(time_limit)
    confidence = confidence_set(functions, data, beta, start, auxiliary, method)
    step = confidence.optimum(budget)
    if isinstance(confidence, ListedConfidence) or step.q is None:
        return step
    return replace(step, miss=confidence.miss(step.q))


def golf_membership(
    functions: FunctionClass,
    data: Any,
    beta: Any,
    q: Any,
    *,
    auxiliary: FunctionClass | None = None,
) -> Membership:
    """Whether the function `q` is in the confidence set, with each step's excess loss.

    `q` has shape (H, S, A), and the other arguments are those of `golf_step`. The losses are
    compared with β in rationals.

    >>> from beopt import TabularClass
    >>> box, data = TabularClass((1, 1, 1), 0, 1), [(0, 0, 0, 0.5, 0)] * 4
    >>> found = golf_membership(box, data, 0.04, [[[0.7]]])
    >>> found.inside, found.excess.tolist(), found.violated
    (False, [0.16], (0,))
    """
    confidence = confidence_set(functions, data, beta, auxiliary=auxiliary)
    f = checked_function(q, functions.shape)
    excess, violated = confidence.excess(f)
    member = in_class(structure(functions), f, precision_as_given(q))
    return Membership(member and not violated, member, excess, tuple(violated))


def golf_problem(
    functions: FunctionClass, data: Any, beta: Any, pattern: Any, start: Any = 0
) -> Any:
    """The cvxpy problem of the step when pattern[h][s] is a greedy action in each (h, s).

    `problem.var_dict["theta_0"]` holds the parameters of step 0, and so on. For another objective,
    use `cvxpy.Problem(objective, problem.constraints)`. An entry of −1 leaves a state free, if
    nothing depends on its value. The other arguments are those of `golf_step`.

    >>> from beopt import TabularClass
    >>> problem = golf_problem(TabularClass((1, 1, 1), 0, 1), [(0, 0, 0, 0.5, 0)] * 4, 0.04, [[0]])
    >>> round(float(problem.solve(solver="CLARABEL")), 6)
    0.6
    """
    from beopt._optimism.qcqp import pattern_problem

    confidence = confidence_set(functions, data, beta, start, normalise=False)
    inner = structure(functions)
    if not isinstance(inner, Parametric) or isinstance(confidence, ListedConfidence):
        raise InputError("functions: only a tabular or linear class has a QCQP")
    actions = checked_policy(pattern, functions.shape, least=-1)
    return pattern_problem(inner, confidence.fits, confidence.start, actions)
