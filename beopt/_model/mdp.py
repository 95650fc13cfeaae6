"""The episodic MDP, in rational numbers.

Steps are h = 0..H−1. A function is f = (f_0..f_{H−1}) with f_H = 0, V_h(s) = max_a f_h(s, a), and
(T_h f_{h+1})(s, a) = r_h(s, a) + E V_{h+1}(s′). Greedy policies take the lowest action on a tie.
"""

from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np

from beopt._errors import InputError
from beopt._exact import arrays, limits
from beopt._exact.arrays import Exact, Indices
from beopt._exact.intake import labelled_array
from beopt._exact.labels import require_order
from beopt._exact.numbers import whole
from beopt._exact.precision import Precision, coarsest
from beopt._exact.reading import Reading
from beopt._model.dynamics import Dynamics, Law, rounded_rows
from beopt._model.policies import any_policy, induced_laws
from beopt._model.policies import checked_policy as checked_policy
from beopt._model.policies import expectation as expectation
from beopt._model.readers.environments import (
    Environment,
    arrays_from_quantecon,
    read_gymnasium,
    read_rlberry,
)
from beopt._model.readers.layouts import ModelArrays
from beopt._model.readers.states import (
    Names,
    checked_names,
    start_law,
    terminal_states,
    warn_if_label_or_index,
    warn_if_over_at_once,
)
from beopt._model.views import mdp_view
from beopt._runtime.display import Described
from beopt._runtime.sections import Section


class MDP(Described):
    """An episodic MDP with finitely many states and actions.

    `transitions` is (H, S, A, S), or (S, A, S) with `horizon`. `rewards` drops the last axis, or
    keeps it when the reward depends on the next state. `start` is a state or a distribution.
    `layout` names another axis order: "pymdptoolbox" (A, S, S), or "SSA" for MATLAB and R.

    The episode ends on entering a state in `terminal`: it absorbs there with zero reward. An action
    with a reward of −inf or an empty row is an error, unless `unavailable="copy"` fills it with its
    state's first available action.

    >>> mdp = MDP([[["1/2", "1/2"]], [[0, 1]]], [[0], [1]], horizon=3)
    >>> mdp.shape, mdp.optimal_value
    ((3, 2, 1), Fraction(5, 4))
    """

    _precision: Precision = None

    _reading: Reading | None = None  # set for an MDP from a transition list

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        horizon: int | None = None,
        start: Any = 0,
        *,
        layout: str = "SAS",
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        terminal: Any = None,
        unavailable: str = "error",
    ) -> None:
        model = ModelArrays(transitions, rewards, horizon, layout, state_names, action_names)
        ends = terminal_states(terminal, model.states, model.state_names)
        with rounded_rows():
            steps = model.steps(ends, unavailable)
        self._assemble(steps, model.actions, start, model.state_names, model.action_names)
        self._precision = model.precision
        warn_if_label_or_index(start, model.state_labels, "start")
        warn_if_label_or_index(terminal, model.state_labels, "terminal")
        warn_if_over_at_once(self._start, ends, self.state_names)

    def _assemble(
        self, steps: Sequence[Dynamics], actions: int, start: Any, states: Any, action_names: Any
    ) -> None:
        self._steps = tuple(steps)
        self.shape = (len(steps), steps[0].states, actions)
        self.state_names = checked_names(states, self.shape[1], "state_names")
        self.action_names = checked_names(action_names, actions, "action_names")
        self._start = start_law(start, self.shape[1], self.state_names)

    @classmethod
    def from_gymnasium(
        cls,
        env: Any,
        horizon: int,
        *,
        state_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
        start: Any = None,
        unavailable: str = "error",
    ) -> "MDP":
        """The MDP of a tabular Gymnasium environment, of its id, or of a bare table `P`.

        A zero-reward sink is added unless the terminal states already absorb with zero reward.
        `start` is a key of `P` or a distribution. The default is the environment's own, or else the
        first state. A wrapper that is not known to be harmless is refused.
        """
        horizon = whole(horizon, "horizon")
        with rounded_rows():
            found = read_gymnasium(env, horizon, start, unavailable, state_names)
        return _repeated(found, horizon, action_names)

    @classmethod
    def from_rlberry(cls, env: Any, horizon: int) -> "MDP":
        """The MDP of an rlberry `FiniteMDP`, with its start and its terminal states.

        A terminal state of rlberry pays its reward once, so a sink is added if that is not zero.
        """
        horizon = whole(horizon, "horizon")
        with rounded_rows():
            return _repeated(read_rlberry(env, horizon), horizon)

    @classmethod
    def from_quantecon(
        cls,
        model: Any,
        horizon: int,
        start: Any = 0,
        *,
        terminal: Any = None,
        unavailable: str = "error",
    ) -> "MDP":
        """The undiscounted MDP of a QuantEcon `DiscreteDP`, in either of its forms."""
        found = ModelArrays(*arrays_from_quantecon(model), horizon, "quantecon")
        ends = terminal_states(terminal, found.states, None)
        with rounded_rows():
            steps = found.steps(ends, unavailable, "action {1} is unavailable in state {0}".format)
        return assemble(steps, found.actions, start, None, None, ends, found.precision)

    @property
    def start(self) -> Exact:
        """The start distribution, (S,)."""
        return dense_law(self._start, self.shape[1])

    @property
    def transitions(self) -> Exact:
        """The dense transition probabilities, (H, S, A, S)."""
        shape = (*self.shape, self.shape[1])
        if len(set(self._steps)) == 1:
            return np.broadcast_to(self._steps[0].matrix().reshape(shape[1:]), shape)
        return np.stack([step.matrix() for step in self._steps]).reshape(shape)

    @property
    def rewards(self) -> Exact:
        """The mean rewards, (H, S, A)."""
        return np.stack([step.mean_reward for step in self._steps]).reshape(self.shape)

    @cached_property
    def optimal_q(self) -> Exact:
        """Q*, (H, S, A)."""
        q = arrays.zeros(self.shape)
        values = arrays.zeros(self.shape[1])
        for h in reversed(range(self.shape[0])):
            q[h] = self._steps[h].backup(values).reshape(self.shape[1:])
            values = q[h].max(axis=1)
        return arrays.frozen(q)

    @property
    def optimal_policy(self) -> Indices:
        return self.optimal_q.argmax(axis=2)

    @cached_property
    def optimal_value(self) -> Fraction:
        """V* at the start."""
        from beopt._model.induction import start_value

        return start_value(self._steps, self._start, None)

    def policy_value(self, policy: Any) -> Fraction:
        """The expected return of `policy`: (H, S) action indices, or (H, S, A) probabilities.

        >>> mdp = MDP([[[1], [1]]], [[0, 1]], horizon=2)
        >>> mdp.policy_value([[1], [0]]), mdp.policy_value([[[0, 1]], [["1/2", "1/2"]]])
        (Fraction(1, 1), Fraction(3, 2))
        """
        from beopt._model.induction import start_value
        from beopt._model.long_numbers import total

        checked = any_policy(policy, self.shape, (self.state_names, self.action_names))
        if isinstance(checked, np.ndarray):
            return start_value(self._steps, self._start, checked)
        laws = induced_laws(self._steps, self._start, checked)
        return total(expectation(law, step.mean_reward) for law, step in zip(laws, self._steps))

    def occupancy(self, policy: Any) -> Exact:
        """The law of (s_h, a_h) at every step, (H, S, A). `policy` is as in `policy_value`.

        >>> MDP([[[1], [1]]], [[0, 1]], horizon=1).occupancy([[["1/3", "2/3"]]]).tolist()
        [[[Fraction(1, 3), Fraction(2, 3)]]]
        """
        checked = any_policy(policy, self.shape, (self.state_names, self.action_names))
        laws, pairs = induced_laws(self._steps, self._start, checked), self.shape[1] * self.shape[2]
        return np.stack([dense_law(law, pairs) for law in laws]).reshape(self.shape)

    @cached_property
    def _reachable(self) -> tuple[list[int], ...]:
        reached, actions = [sorted(self._start)], self.shape[2]
        for h, step in enumerate(self._steps):
            if h and step is self._steps[h - 1] and reached[h] == reached[h - 1]:
                reached.append(reached[h - 1])
                continue
            taken = np.isin(step.pair // actions, reached[h])
            reached.append(np.unique(step.successor[taken]).tolist())
        return tuple(reached)

    def residuals(self, q: Any) -> Exact:
        """The Bellman residual f_h − T_h f_{h+1} of the function `q`, (H, S, A)."""
        f = checked_function(q, self.shape, (self.state_names, self.action_names))
        following = [*f[1:].max(axis=2), arrays.zeros(self.shape[1])]
        targets = [step.backup(values) for step, values in zip(self._steps, following)]
        return f - np.stack(targets).reshape(self.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MDP) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self.shape)

    def _identity(self) -> tuple[Any, ...]:
        rows = [step.rows for step in self._steps]
        return self.shape, self._start, self.state_names, self.action_names, rows

    def __repr__(self) -> str:
        return "MDP(horizon={}, states={}, actions={})".format(*self.shape)

    def __sections__(self) -> list[Section]:
        def pair(place: int) -> str:
            return pair_label(self, *divmod(place, self.shape[2]))

        return [mdp_view(repr(self), self._steps, self._start, partial(state_label, self), pair)]


def dynamics_of(mdp: MDP) -> tuple[Dynamics, ...]:
    """The transitions and rewards of each step. Equal steps usually share one object."""
    return mdp._steps


def start_of(mdp: MDP) -> Law:
    return mdp._start


def mdp_precision(mdp: MDP) -> Precision:
    """The floats that the MDP was built from, or None if its numbers were exact."""
    return mdp._precision


def mark_mdp_rounded(mdp: MDP, precision: Precision) -> None:
    """Record that the numbers of an MDP that was just built were once floats of `precision`."""
    mdp._precision = coarsest([mdp._precision, precision])


def mdp_reading(mdp: MDP) -> Reading | None:
    """How a list of transitions was understood, if the MDP came from one."""
    return mdp._reading


def record_reading(mdp: MDP, reading: Reading) -> None:
    mdp._reading = reading


def assemble(
    steps: Sequence[Dynamics],
    actions: int,
    start: Any,
    state_names: Any,
    action_names: Any,
    terminal: Collection[int] = (),
    precision: Precision = None,
) -> MDP:
    mdp = MDP.__new__(MDP)
    mdp._assemble(steps, actions, start, state_names, action_names)
    mdp._precision = precision
    warn_if_over_at_once(mdp._start, terminal, mdp.state_names)
    return mdp


def _repeated(found: Environment, horizon: int, action_names: Any = None) -> MDP:
    limits.check_shape(horizon, found.dynamics.states, found.actions)
    names = found.action_names if action_names is None else action_names
    steps = [found.dynamics] * horizon
    return assemble(
        steps, found.actions, found.start, found.state_names, names, (), found.precision
    )


def greedy_policy(q: Any) -> Indices:
    """The greedy actions of an (H, S, A) function, with exact ties going to the lowest action.

    >>> greedy_policy([[[0, 1], ["1/2", 0.5]]]).tolist()
    [[1, 0]]
    """
    values = arrays.rational_array(q, "q")
    arrays.require_axes(values, "q", "H, S, A")
    return values.argmax(axis=2)


def checked_function(q: Any, shape: tuple[int, int, int], names: Sequence[Names] = ()) -> Exact:
    given = labelled_array(q, "q")
    f = arrays.rational_array(given.array, "q")
    if f.shape != shape:
        raise InputError(f"q must have shape (H, S, A) = {shape}, got {f.shape}")
    for labels, wanted in zip(given.along(1, 2), names):
        require_order(labels, wanted, "q")
    return f


def dense_law(law: Law, size: int) -> Exact:
    dense = arrays.zeros(size)
    dense[list(law)] = list(law.values())
    return dense


def pair_laws(mdp: MDP, policy: Indices) -> list[Law]:
    """The law of the pair s·A + a at each step, under (H, S) actions that are already checked."""
    return list(induced_laws(mdp._steps, mdp._start, policy))


def reachable_states(mdp: MDP) -> tuple[list[int], ...]:
    """The states that some policy can occupy, in order, at each step 0..H."""
    return mdp._reachable


def state_label(mdp: MDP | None, s: int) -> str:
    return mdp.state_names[s] if mdp and mdp.state_names else f"s{s}"


def pair_label(mdp: MDP | None, s: int, a: int) -> str:
    action = mdp.action_names[a] if mdp and mdp.action_names else f"a{a}"
    return f"({state_label(mdp, s)}, {action})"
