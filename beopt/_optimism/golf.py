"""GOLF's optimistic step.

With L_h(u, v) the squared error of u against r + max v on the data of step h, the confidence set is
{f : L_h(f_h, f_{h+1}) ≤ inf_g L_h(g, f_{h+1}) + β for all h}. The infimum is over the class's own
layers or an auxiliary class for listed classes, and for the others over the whole linear span or,
with infimum="class", over the class.
"""

from dataclasses import replace
from typing import Any

from beopt._errors import InputError, choice
from beopt._exact.numbers import non_negative
from beopt._model.classes.listed import Listed
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.structure import structure
from beopt._model.mdp import checked_function, checked_policy, start_law
from beopt._model.measures import INFIMA
from beopt._model.problem import FunctionClass, check_class
from beopt._optimism.class_confidence import ClassConfidence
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
    infimum: str = "span",
) -> Confidence:
    """`rewards` gives the range of each step's rewards, if more data are to be added."""
    check_class(functions)
    choice(method, "method", METHODS)
    choice(infimum, "infimum", INFIMA)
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
        kind = ClassConfidence if infimum == "class" else ContinuousConfidence
        confidence = kind(units, width, law, method)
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
    infimum: str = "span",
) -> StepResult:
    """The member of the confidence set with the greatest value at `start`, globally.

    `data` holds transitions (h, s, a, r, s_next). With method="cvxpy", each pattern's QCQP is
    solved through cvxpy. Raises `EmptyConfidenceSet` if the set has no member.

    For a continuous class, a layer's loss is compared with the least over the linear span of the
    class. With infimum="class" it is the least over the class itself, as in the paper. That set
    is larger and never empty. A listed class is always compared with itself, or with `auxiliary`.

    >>> from beopt import TabularClass
    >>> step = golf_step(TabularClass((1, 1, 1), 0, 1), [(0, 0, 0, 0.5, 0)] * 4, beta=0.04)
    >>> round(step.value, 6)
    0.6
    >>> data = [(0, 0, 0, 0.5, 0, 20), (1, 0, 0, 0.9, 0, 20)]  # the rewards sum to more than 1
    >>> golf_step(TabularClass((2, 1, 1), 0, 1), data, 0.1, infimum="class").value
    1.0
    """
    budget = Budget(time_limit)
    confidence = confidence_set(functions, data, beta, start, auxiliary, method, infimum=infimum)
    step = confidence.optimum(budget)
    if isinstance(confidence, ListedConfidence) or step.q is None:
        return step
    return confidence.checked(step, budget)


def golf_membership(
    functions: FunctionClass,
    data: Any,
    beta: Any,
    q: Any,
    *,
    auxiliary: FunctionClass | None = None,
    infimum: str = "span",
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
    confidence = confidence_set(functions, data, beta, auxiliary=auxiliary, infimum=infimum)
    f = checked_function(q, functions.shape)
    excess, violated = confidence.excess(f)
    member = in_class(structure(functions), f, precision_as_given(q))
    found = Membership(member and not violated, member, excess, tuple(violated))
    if isinstance(confidence, ListedConfidence):
        return found
    return replace(found, infimum=infimum, infima_agree=not member or confidence.same_verdict(f))


def golf_problem(
    functions: FunctionClass,
    data: Any,
    beta: Any,
    pattern: Any,
    start: Any = 0,
    *,
    infimum: str = "span",
) -> Any:
    """The cvxpy problem of the step when pattern[h][s] is a greedy action in each (h, s).

    `problem.var_dict["theta_0"]` holds the parameters of step 0, and so on. For another objective,
    use `cvxpy.Problem(objective, problem.constraints)`. An entry of −1 leaves a state free, if
    nothing depends on its value. The other arguments are those of `golf_step`. With
    infimum="class" there is such a problem only if no fit but the last step's can leave the class.

    >>> from beopt import TabularClass
    >>> problem = golf_problem(TabularClass((1, 1, 1), 0, 1), [(0, 0, 0, 0.5, 0)] * 4, 0.04, [[0]])
    >>> round(float(problem.solve(solver="CLARABEL")), 6)
    0.6
    """
    from beopt._optimism.qcqp import pattern_problem

    confidence = confidence_set(functions, data, beta, start, normalise=False, infimum=infimum)
    inner = structure(functions)
    if not isinstance(inner, Parametric) or isinstance(confidence, ListedConfidence):
        raise InputError("functions: only a tabular or linear class has a QCQP")
    actions = checked_policy(pattern, functions.shape, least=-1)
    fits = confidence.exact_fits() if isinstance(confidence, ClassConfidence) else confidence.fits
    if fits is None:
        raise InputError(
            'infimum: with "class" this step is not convex even for one pattern, since a '
            "least-squares fit before the last step may leave the class; use golf_step"
        )
    return pattern_problem(inner, fits, confidence.start, actions)
