"""The table P of Gymnasium and its relatives: P[s][a] lists (probability, next, reward, done)."""

from collections.abc import Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from beopt._errors import InputError, brief
from beopt._exact import limits
from beopt._exact.foreign import is_tensor, plain_number, tensor_array
from beopt._exact.intake import is_collection, listed, listed_names, place
from beopt._exact.labels import labels_of
from beopt._exact.numbers import bounded, rational
from beopt._exact.precision import Precision, precision_of
from beopt._model.dynamics import Dynamics, probability_row
from beopt._model.readers.gaps import filled_step
from beopt._model.readers.states import Names

_OUTCOME = "(probability, next state, reward) with an optional done flag"


class _Outcome(NamedTuple):
    probability: Fraction
    state: Hashable
    reward: Fraction
    done: bool
    given: tuple[Any, Any]  # the probability and the reward, in the types that they came in


class OutcomeTable:
    """A checked P. `states` and `actions` give the position of each key."""

    def __init__(self, table: Any) -> None:
        self._rows = {
            s: {
                a: _outcomes(row, _place(s, a))
                for a, row in _keyed(actions, _place(s), "actions", limits.ACTIONS).items()
            }
            for s, actions in _keyed(table, "env.P", "states", limits.STATES).items()
        }
        self.states = _positions(self._rows)
        self.listed_states = len(self.states)
        self.actions = _positions(a for actions in self._rows.values() for a in actions)
        if not self.actions:
            raise InputError("env.P is empty: it has no state with an action")
        ends = {t: None for _, _, row in self._pairs() for _, t, _, done, _ in row if done}
        for t in ends:  # a state that only ends episodes needs no entry
            self.states.setdefault(t, len(self.states))
        limits.check_shape(1, len(self.states), len(self.actions))
        empty = {s for s in self.states if not any(self._rows.get(s, {}).values())}
        absorbing = {s for s in ends if self._absorbs(s)}
        self.needs_sink = len(absorbing) < len(ends)
        self.empty = {self.states[s] for s in empty}
        # Where an episode has ended for good, it does not matter that actions are missing.
        short = (
            s
            for s in absorbing
            if sum(map(bool, self._rows.get(s, {}).values())) < len(self.actions)
        )
        self._terminal = self.empty | {self.states[s] for s in short}

    @property
    def precision(self) -> Precision:
        return precision_of([outcome.given for _, _, row in self._pairs() for outcome in row])

    def _pairs(self) -> Iterable[tuple[Hashable, Hashable, list[_Outcome]]]:
        return ((s, a, row) for s, own in self._rows.items() for a, row in own.items() if row)

    def _absorbs(self, s: Hashable) -> bool:
        rows = self._rows.get(s, {}).values()
        return all(t == s and not reward for row in rows for _, t, reward, *_ in row)

    def dynamics(self, unavailable: str) -> Dynamics:
        """One step. If it `needs_sink`, every outcome that is done leads to an added last state."""
        sink, count = len(self.states), len(self.actions)
        rows = {}
        for s, a, row in self._pairs():
            for outcome in row:
                if outcome.state not in self.states:
                    raise InputError(
                        f"{_place(s, a)}: the next state {brief(outcome.state)} is not a key of P"
                    )
            outcomes = (
                (sink if done and self.needs_sink else self.states[t], p, reward)
                for p, t, reward, done, _ in row
            )
            rows[self.states[s] * count + self.actions[a]] = probability_row(outcomes, _place(s, a))

        def missing(s: int, a: int) -> str:
            return f"{_place([*self.states][s], [*self.actions][a])} is missing or empty"

        terminal = self._terminal | {sink}
        return filled_step(rows, sink + self.needs_sink, count, unavailable, missing, terminal)

    def start(self, given: Any) -> Any:
        """A start in terms of P's keys, in terms of positions."""
        if labels_of(given) and set(given.axes[0]) <= self.states.keys() and given.ndim == 1:
            given = dict(given.items())
        if isinstance(given, Mapping):
            return {self._position(key): mass for key, mass in given.items()}
        if is_tensor(given):
            given = tensor_array(given, "start")[()]
        if not is_collection(given) or (_hashable(given) and given in self.states):
            return self._position(given)
        masses = listed(given, "start", "a state or a distribution")
        if len(masses) not in (self.listed_states, len(self.states)):
            raise InputError(
                f"start must be a state of P, or have {self.listed_states} probabilities; "
                f"got {len(masses)}"
            )
        return dict(enumerate(masses))

    def _position(self, key: Any) -> int:
        if not _hashable(key) or key not in self.states:
            raise InputError(f"start: {brief(key)} is not a state of P")
        return self.states[key]


def key_names(keys: dict[Hashable, int], where: str) -> Names:
    """Names for the keys, unless they are 0, 1, 2, … or two of them print alike."""
    if all(_is_integer(key) and key == position for key, position in keys.items()):
        return None
    names = listed_names(list(keys), where)
    return names if len(set(names)) == len(names) else None


def _place(*keys: Hashable) -> str:
    return place("env.P", (brief(k.item() if isinstance(k, np.generic) else k) for k in keys))


def _is_integer(key: Any) -> bool:
    return isinstance(key, int | np.integer)


def _hashable(key: Any) -> bool:
    try:
        hash(key)
    except (TypeError, ValueError):
        return False
    return True


def _positions(keys: Iterable[Any]) -> dict[Hashable, int]:
    """Integers are put in increasing order, and other keys stay in the order of P."""
    distinct = list(dict.fromkeys(keys))
    if all(map(_is_integer, distinct)):
        distinct.sort()
    return {key: position for position, key in enumerate(distinct)}


def _keyed(table: Any, where: str, noun: str, limit: int) -> Mapping[Any, Any]:
    if isinstance(table, Mapping):
        limits.at_most(len(table), limit, f"{where}: the number of {noun}")
        return table
    if labels_of(table):
        raise InputError(f"{where}: the labels would be lost; pass a dictionary by {noun}")
    return dict(enumerate(listed(table, where, f"a dictionary or a list by {noun}", limit)))


def _outcomes(row: Any, where: str) -> list[_Outcome]:
    outcomes = []
    for entry in listed(row, where, f"a list of outcomes {_OUTCOME}"):
        parts = listed(entry, where, f"an outcome {_OUTCOME}")
        if len(parts) not in (3, 4) or not is_collection(entry):
            raise InputError(f"{where}: expected an outcome {_OUTCOME}, got {brief(entry)}")
        p, t, reward, done = (*parts, False)[:4]
        p = plain_number(p, f"{where}: the probability")
        if not (probability := rational(p, f"{where}: the probability")):
            continue
        if is_tensor(t):
            t = tensor_array(t, where)[()]
        if not _hashable(t):
            raise InputError(f"{where}: the next state {brief(t)} is not a key of P")
        flag = 0 if done is None else rational(done, f"{where}: the done flag")
        if flag not in (0, 1):
            raise InputError(f"{where}: the done flag must be true or false, got {brief(done)}")
        reward = plain_number(reward, f"{where}: the reward")
        exact = bounded(reward, f"{where}: the reward")
        outcomes.append(_Outcome(probability, t, exact, bool(flag), (p, reward)))
    return outcomes
