"""An MDP with a function class, and what is known about the two."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from beopt._errors import InputError, NotOffered, choice
from beopt._exact.intake import listed
from beopt._exact.labels import require_order
from beopt._exact.numbers import positive
from beopt._model.classes.listed import Listed
from beopt._model.classes.structure import FunctionClass, frame_labels, structure
from beopt._model.distributions import Distributions, check_distributions
from beopt._model.families import CUSTOM, FAMILY_NAMES, Family, checked_family
from beopt._model.known import Known
from beopt._model.mdp import MDP
from beopt._model.measures import KINDS
from beopt._runtime.display import Described
from beopt._runtime.sections import Section, present


@dataclass(frozen=True)
class Problem(Described):
    """What a model file holds: an MDP and a class of one shape, and what is known about them.

    `eps` is the scale that commands use when none is given, `known` has answers for `verify_known`
    to recheck, and `distributions` is the family that files and commands call "custom".

    >>> from beopt import TabularClass
    >>> mdp = MDP([[[1]]], [[1]], horizon=2)
    >>> Problem(mdp, TabularClass.for_mdp(mdp), eps=0.1).eps
    Fraction(1, 10)
    """

    mdp: MDP
    functions: FunctionClass
    name: str = ""
    description: str = ""
    eps: Fraction | None = None
    known: tuple[Known, ...] = ()
    distributions: Distributions | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        check_problem(self.mdp, self.functions)
        object.__setattr__(self, "known", tuple(listed(self.known, "known", "a list of answers")))
        if self.eps is not None:
            object.__setattr__(self, "eps", positive(self.eps, "eps"))
        if self.distributions is not None:
            check_distributions(self.distributions, self.mdp, "distributions")
        elif any(getattr(known, "family", None) == CUSTOM for known in self.known):
            raise InputError('known: an answer has the family "custom", but no distributions given')

    def family(self, name: Any) -> Family:
        """The `family=` argument that `name` stands for: "custom" means `distributions`.

        >>> from beopt import catalogue
        >>> catalogue.get("riverswim").family("reachable")
        'reachable'
        """
        if isinstance(name, str) and choice(name, "family", FAMILY_NAMES) == CUSTOM:
            if self.distributions is None:
                raise InputError(
                    'family: "custom" needs the model\'s own distributions, and it has none'
                )
            return self.distributions
        return checked_family(name, self.mdp)

    def __sections__(self) -> list[Section]:
        head = [Section(self.name, present(self.description))] if self.name else []
        return [*head, *self.mdp.__sections__(), *self.functions.__sections__()]


def check_class(functions: Any, name: str = "functions") -> None:
    if not isinstance(functions, FunctionClass):
        raise InputError(
            f"{name}: expected a FiniteClass, ProductClass, TabularClass, LinearClass or "
            f"PolytopeClass, got {type(functions).__name__}"
        )


def check_problem(mdp: Any, functions: Any, kind: str = "q") -> None:
    if not isinstance(mdp, MDP):
        raise InputError(f"mdp: expected an MDP, got {type(mdp).__name__}")
    check_class(functions)
    if functions.shape != mdp.shape:
        raise InputError(
            f"functions has shape (H, S, A) = {functions.shape}, but the MDP has {mdp.shape}"
        )
    for labels, names in zip(frame_labels(functions), (mdp.state_names, mdp.action_names)):
        require_order(labels, names, "functions")
    if choice(kind, "kind", KINDS) == "v" and not isinstance(structure(functions), Listed):
        raise NotOffered(
            f"kind: the V-type is offered for finite and product classes only; over a "
            f"{functions.kind} class its residual jumps at greedy ties"
        )
