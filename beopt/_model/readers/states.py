"""How users point at states: by name or by index, as a start or as a terminal set."""

import warnings
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np

from beopt._errors import InputError, InputWarning, brief, suggestion
from beopt._exact import arrays
from beopt._exact.foreign import is_tensor, tensor_array
from beopt._exact.intake import is_collection, labelled_array, listed, listed_names
from beopt._exact.labels import alignment, labels_of
from beopt._exact.numbers import ONE, ZERO, index, label_text, rational
from beopt._model.dynamics import Law, probability_row

Names = tuple[str, ...] | None


def checked_names(names: Any, count: int, where: str) -> Names:
    if names is None:
        return None
    found = listed_names(names, where)
    if len(found) != count:
        raise InputError(f"{where}: expected {count} names, got {len(found)}")
    seen = set()
    for name in found:
        if name in seen:
            raise InputError(f"{where}: {brief(name)} occurs twice")
        seen.add(name)
    return found


def state_index(key: Any, states: int, names: Names, where: str) -> int:
    if isinstance(key, str) and names:
        if key not in names:
            raise InputError(f"{where}: unknown state {brief(key)}; {suggestion(key, names)}")
        return names.index(key)
    return index(key, states, where)


def _single(value: Any, where: str) -> bool:
    return tensor_array(value, where).ndim == 0 if is_tensor(value) else not is_collection(value)


def _by_state(values: Any, states: int, names: Names, where: str) -> Any:
    """One entry for each state. A Series goes by its labels."""
    array, labels = labelled_array(values, where)
    if array.shape != (states,):
        raise InputError(f"{where} must be a state or have shape ({states},), got {array.shape}")
    wanted = names or tuple(map(str, range(states)))
    for own in labels[0]:
        if (names or set(own) == set(wanted)) and (order := alignment(own, wanted, where)):
            array = array[order]
    return array


def start_law(start: Any, states: int, names: Names = None) -> Law:
    if isinstance(start, Mapping):
        masses = [
            (state_index(key, states, names, "start"), rational(p, f"start[{label_text(key)}]"))
            for key, p in start.items()
        ]
    elif _single(start, "start"):
        masses = [(state_index(start, states, names, "start"), ONE)]
    else:
        by_state = _by_state(start, states, names, "start")
        masses = list(enumerate(arrays.rational_array(by_state, "start")))
    return {s: p for s, p, _ in probability_row(((s, p, ZERO) for s, p in masses), "start")}


def terminal_states(terminal: Any, states: int, names: Names) -> frozenset[int]:
    """`terminal` is None, a state, a collection of states, or one boolean for each state."""
    if terminal is None:
        return frozenset()
    if isinstance(terminal, Set):
        terminal = list(terminal)
    if _single(terminal, "terminal"):
        terminal = [terminal]
    keys = listed(terminal, "terminal", "a list of states")
    if keys and all(isinstance(key, bool | np.bool_) for key in keys):
        mask = _by_state(terminal if labels_of(terminal) else keys, states, names, "terminal")
        return frozenset(np.flatnonzero(mask).tolist())
    found = [state_index(key, states, names, f"terminal[{i}]") for i, key in enumerate(keys)]
    if len(found) == states > len(set(found)) and max(found) <= 1:
        raise InputError("terminal: list the states, or give a mask as booleans, not as 0 and 1")
    return frozenset(found)


def warn_if_over_at_once(start: Law, terminal: Collection[int], names: Names) -> None:
    for s in [s for s in start if s in terminal][:1]:
        warnings.warn(
            f"the start state {brief(names[s] if names else s)} is terminal, so an episode that "
            "begins there is over at once and earns nothing; give another start if need be",
            InputWarning,
            stacklevel=2,
        )


def warn_if_label_or_index(given: Any, labels: Names, where: str) -> None:
    """With the labels 1, 2, 3, the integer 1 could be either of two states."""
    if labels is None:
        return
    several = isinstance(given, Mapping | Set) or (where == "terminal" and is_collection(given))
    for key in given if several else [given]:
        position = isinstance(key, int | np.integer) and 0 <= key < len(labels)
        if position and str(key) in labels and labels[key] != str(key):
            warnings.warn(
                f"{where}: {key} is read as a position, which has the label {labels[key]!r}; "
                f"write '{key}' for the state with that label",
                InputWarning,
                stacklevel=2,
            )
