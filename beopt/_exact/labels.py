"""The labels of pandas objects. Axes that mean the same thing are aligned by them, or refused."""

from collections.abc import Iterable, Sequence
from typing import Any

from beopt._errors import InputError, brief
from beopt._exact.numbers import label_text

Labels = tuple[str, ...]


def labels_of(values: Any) -> list[Labels]:
    """The labels along each axis of a DataFrame or a Series, and nothing for other objects."""
    if not hasattr(type(values), "iloc") or not hasattr(values, "axes"):
        return []
    return [tuple(map(label_text, axis)) for axis in values.axes]


def only_positions(labels: Labels) -> bool:
    """Whether these are the 0, 1, 2, … that pandas gives to an axis without labels."""
    return all(label == str(position) for position, label in enumerate(labels))


def leading(found: Sequence[Labels]) -> Labels | None:
    """The labels whose order the others follow: the first, unless those only count positions."""
    if found and only_positions(found[0]):
        return next((labels for labels in found if set(labels) != set(found[0])), found[0])
    return found[0] if found else None


def as_names(labels: Labels | None) -> Labels | None:
    return None if labels is None or only_positions(labels) else labels


def alignment(labels: Labels, wanted: Labels, where: str) -> list[int] | None:
    """The position in `labels` of each of `wanted`, or None if nothing has to move."""
    if labels == wanted:
        return None
    if set(labels) != set(wanted) and only_positions(labels):
        return None
    positions = {label: position for position, label in enumerate(labels)}
    if not len(positions) == len(labels) == len(wanted) or positions.keys() != set(wanted):
        raise InputError(
            f"{where}: the labels {_listing(labels)} cannot be aligned with {_listing(wanted)}; "
            "use the same labels, each once, or pass .to_numpy() to go by position"
        )
    return [positions[label] for label in wanted]


def require_order(labels: Labels | None, names: Labels | None, where: str) -> None:
    """Refuse labels that put a state or an action elsewhere than the MDP's `names` do."""
    if labels is None or only_positions(labels):
        return
    names = names or tuple(map(str, range(len(labels))))
    if labels != names and set(labels) == set(names):
        raise InputError(
            f"{where}: the labels {_listing(labels)} are not in the MDP's order, "
            f"{_listing(names)}; reindex the frames"
        )


def _listing(labels: Iterable[str]) -> str:
    return brief(list(labels))
