"""The rows that a source may leave out: unavailable actions, and those of terminal states."""

from collections.abc import Callable, Collection, Mapping

from beopt._errors import InputError, choice
from beopt._exact.numbers import ONE, ZERO
from beopt._model.dynamics import Dynamics, Row

UNAVAILABLE_RULES = ("error", "copy")


def checked_rule(unavailable: object) -> str:
    return choice(unavailable, "unavailable", UNAVAILABLE_RULES)


def filled_step(
    rows: Mapping[int, Row],
    states: int,
    actions: int,
    unavailable: str,
    missing: Callable[[int, int], str],
    terminal: Collection[int] = (),
) -> Dynamics:
    """One step from the `rows` of the available pairs, which are keyed by s·A + a.

    A terminal state absorbs with zero reward, whatever its rows are. Under the rule "copy", an
    action without a row repeats the first one that its state has. `missing(s, a)` opens the
    message about a pair that cannot be filled, as in "P[1] has no action 2".
    """
    copying = checked_rule(unavailable) == "copy"
    filled: list[Row] = []
    for s in range(states):
        if s in terminal:
            filled += [((s, ONE, ZERO),)] * actions
            continue
        own = [rows.get(s * actions + a) for a in range(actions)]
        first = next(filter(None, own), None)
        if first is None:
            raise InputError(
                f"{missing(s, 0)}, and every action of that state is unavailable. Give it one, "
                "or list the state as terminal if the episode ends there"
            )
        if None in own and not copying:
            raise InputError(
                f"{missing(s, own.index(None))}. beopt needs every action in every state, and "
                "padding would change the dimension. Give the unavailable action its own outcomes, "
                'or pass unavailable="copy" (--unavailable copy) to repeat the state\'s first '
                "available action"
            )
        filled += [row or first for row in own]
    return Dynamics(filled, states)
