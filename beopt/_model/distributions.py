"""A family of distributions that the user lists."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact
from beopt._exact.intake import is_collection, labelled_array, listed
from beopt._exact.labels import Labels, require_order
from beopt._model.dynamics import Law
from beopt._model.mdp import MDP, dense_law, dynamics_of, start_of
from beopt._model.policies import any_policy, checked_laws, induced_laws
from beopt._model.readers.states import checked_names
from beopt._model.views import laws_view
from beopt._runtime.display import Described
from beopt._runtime.sections import Section


class Distributions(Described):
    """The family Π = (Π_0, …, Π_{H−1}) of a BE dimension, with each Π_h a list of laws on pairs.

    `laws` has one array of shape (n_h, S, A) for each step, and each (S, A) table sums to 1. The
    V-type uses a law's marginal on states. `names` is one list for all steps, or a list for each
    step. In a result's `sequence`, a law is named by its index in its step.

    >>> family = Distributions([[[["1/2", "1/2"]], [[1, 0]]]], names=["even", "left"])
    >>> family
    Distributions(laws=[2], shape=(1, 1, 2))
    >>> family.laws[0][1].tolist()
    [[Fraction(1, 1), Fraction(0, 1)]]
    """

    def __init__(self, laws: Iterable[Any], *, names: Sequence[Any] | None = None) -> None:
        steps = listed(laws, "laws", "one array for each step", limits.HORIZON)
        if not steps:
            raise InputError("laws is empty: give an array of shape (n, S, A) for each step")
        given = [labelled_array(step, f"laws[{h}]") for h, step in enumerate(steps)]
        for h, (array, _) in enumerate(given):
            arrays.require_axes(array, f"laws[{h}]", "n, S, A")
            if array.shape[1:] != given[0].array.shape[1:]:
                raise InputError(
                    f"laws[{h}] has (S, A) = {array.shape[1:]}, "
                    f"but laws[0] has {given[0].array.shape[1:]}"
                )
        limits.at_most(sum(step.array.size for step in given), limits.ENTRIES, "the size of laws")
        sparse = [checked_laws(step.array, 1, f"laws[{h}]", "pair") for h, step in enumerate(given)]
        self._fill(sparse, (len(steps), *given[0].array.shape[1:]), names)
        self._frame_labels: list[tuple[Labels | None, ...]] = [step.along(1, 2) for step in given]

    def _fill(self, sparse: list[list[Law]], shape: Any, names: Any) -> None:
        self.shape: tuple[int, int, int] = shape
        self.names = _names_by_step(names, [len(step) for step in sparse])
        self._sparse = sparse
        self._frame_labels = []

    @classmethod
    def from_policies(
        cls, mdp: MDP, policies: Iterable[Any], *, names: Sequence[str] | None = None
    ) -> "Distributions":
        """The laws of (s_h, a_h) that `policies` induce in `mdp`. Law i is that of policy i.

        Each policy is an (H, S) array of actions, or an (H, S, A) array of their probabilities.

        >>> mdp = MDP([[[1], [1]]], [[0, 1]], horizon=1)
        >>> family = Distributions.from_policies(mdp, [[[1]], [[["1/4", "3/4"]]]])
        >>> family.laws[0].astype(float).tolist()
        [[[0.0, 1.0]], [[0.25, 0.75]]]
        """
        if not isinstance(mdp, MDP):
            raise InputError(f"mdp: expected an MDP, got {brief(mdp)}")
        given = listed(policies, "policies", "a list of policies")
        if not given:
            raise InputError("policies is empty")
        axes = mdp.state_names, mdp.action_names
        checked = (any_policy(p, mdp.shape, axes, f"policies[{i}]") for i, p in enumerate(given))
        by_policy = [list(induced_laws(dynamics_of(mdp), start_of(mdp), p)) for p in checked]
        family = cls.__new__(cls)
        names = [f"π{i}" for i in range(len(given))] if names is None else names
        family._fill([list(step) for step in zip(*by_policy)], mdp.shape, names)
        return family

    @cached_property
    def laws(self) -> tuple[Exact, ...]:
        """For each step, an array of fractions of shape (n_h, S, A)."""
        _, states, actions = self.shape
        dense = (np.stack([dense_law(x, states * actions) for x in step]) for step in self._sparse)
        return tuple(arrays.frozen(step.reshape(-1, states, actions)) for step in dense)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Distributions) and (
            (self.shape, self.names, self._sparse) == (other.shape, other.names, other._sparse)
        )

    def __hash__(self) -> int:
        return hash(self.shape)

    def __repr__(self) -> str:
        return f"Distributions(laws={[len(step) for step in self._sparse]}, shape={self.shape})"

    def __sections__(self) -> list[Section]:
        name = self.names[0].__getitem__ if self.names else "law {}".format
        return [laws_view(repr(self), self._sparse[0], self.shape[1:], name)]


def _names_by_step(names: Any, counts: list[int]) -> tuple[Any, ...] | None:
    if names is None:
        return None
    given = listed(names, "names", "a list of names, or one list for each step")
    if not given or not all(
        isinstance(item, list | np.ndarray) or _is_names(item) for item in given
    ):
        return tuple(checked_names(given, count, "names") for count in counts)
    if len(given) != len(counts):
        raise InputError(f"names has {len(given)} lists, but there are {len(counts)} steps")
    return tuple(checked_names(x, n, f"names[{h}]") for h, (x, n) in enumerate(zip(given, counts)))


def _is_names(item: Any) -> bool:
    """A tuple of numbers, such as a pair (s, a), is one name."""
    return is_collection(item) and all(isinstance(name, str) for name in item)


def listed_laws(family: Distributions, h: int) -> list[Law]:
    """The laws of step h, on the pairs s·A + a."""
    return family._sparse[h]


def check_distributions(family: Any, mdp: MDP, name: str) -> None:
    """Refuse anything but `Distributions` on the steps, states and actions of `mdp`."""
    if not isinstance(family, Distributions):
        raise InputError(f"{name}: expected Distributions, got {type(family).__name__}")
    if family.shape != mdp.shape:
        raise InputError(
            f"{name} has shape (H, S, A) = {family.shape}, but the MDP has {mdp.shape}"
        )
    for step in family._frame_labels:
        for labels, names in zip(step, (mdp.state_names, mdp.action_names)):
            require_order(labels, names, name)
