"""The header of a transition list: how one is told from a table, and what each column holds."""

import re
import unicodedata
from typing import NamedTuple

from beopt._errors import InputError, brief
from beopt._formats import delimited, files

REQUIRED = ("state", "action", "next_state", "probability", "reward")

_SPELLINGS = {
    "state": "state s st from fromstate statefrom source src sourcestate currentstate curstate",
    "action": "action a at act",
    "next_state": "nextstate next to tostate stateto statenext sprime stateprime sp snext nexts "
    "ns s2 st1 target targetstate dst dest destination destinationstate successor "
    "successorstate newstate",
    "probability": "probability probabilities prob proba p pr transitionprobability "
    "transitionprob transprob",
    "reward": "reward r rt rew immediatereward",
    "step": "step h t time timestep stage period",
}
_ROLES = {word: role for role, words in _SPELLINGS.items() for word in words.split()}
_ADVICE = {
    "outcome": "It numbers several models of the same MDP: keep the rows of one, and remove it",
    "cost": "Negate it, and call it reward",
    "discount": "beopt's episodes are not discounted: remove it",
    **dict.fromkeys(
        ("done", "terminal", "terminated"),
        "Lead the rows that end an episode to a state that stays put with no reward, and remove it",
    ),
}
_MOST_LINES_ABOVE = 100
_LETTER = re.compile(r"[^\W\deE]")  # rules out lines of numbers quickly


class Header(NamedTuple):
    number: int
    delimiter: str


def _word(title: str) -> str:
    """`Next State`, `next_state_id` and `idNextState` are all "nextstate", and `s′` is "sprime"."""
    folded = re.sub("['′’](?!.*['′’])", "prime", unicodedata.normalize("NFKC", title).casefold())
    return re.sub(r"^id(?=.)|(?<=.)(?:id|idx|index|name)$", "", re.sub(r"[\W_]", "", folded))


def _role(title: str) -> str | None:
    word = _word(title)
    return _ROLES.get(word) or (_ROLES.get(word.removesuffix("s")) if len(word) > 4 else None)


def find_header(text: str) -> Header | None:
    """The line that names the columns of a transition list, if the text is one."""
    top = text[:1_000_000].split("\n", _MOST_LINES_ABOVE)[:_MOST_LINES_ABOVE]
    declared = delimited.without_declaration(text[:100])[1]
    found = [
        (len(named), not line.startswith("#"), -number, Header(number, delimiter))
        for number, line in enumerate(top, 1)
        if _LETTER.search(line[:2_000])
        for delimiter in declared or delimited.DELIMITERS
        if (named := _named_roles(delimited.split_line(line, delimiter)))
    ]
    return max(found)[-1] if found else None


def is_transition_list(path: files.FilePath) -> bool:
    if files.as_path(path).suffix.lower() not in delimited.SUFFIXES:
        return False
    with files.named(path):
        return find_header(files.read_text(path)) is not None


def _named_roles(cells: list[str]) -> set[str]:
    """Empty unless the cells are such a header. A table's columns may be a, p and r by chance."""
    roles = {cell: role for cell in cells if (role := _role(cell))}
    named = set(roles.values()) & set(REQUIRED)
    in_words = {role for cell, role in roles.items() if len(cell) > 2} & named
    mostly = 2 * len(roles) > sum(map(bool, cells))
    return (
        named
        if len(in_words) >= 4 or (mostly and (len(named) >= 4 or len(in_words) >= 3))
        else set()
    )


def column_roles(header: delimited.Line, rows: list[delimited.Line]) -> dict[str, int]:
    """The position of each column. The only one left out is the row index of pandas or R."""
    positions: dict[str, int] = {}
    for j, title in enumerate(header.cells):
        where, role = f"line {header.number}, column {j + 1}", _role(title)
        if j == 0 and title.lower() in ("", "#", "unnamed: 0") and _is_index(rows):
            continue
        if role is None:
            advice = _ADVICE.get(_word(title))
            advice = advice or f"A transition list has only {', '.join(_SPELLINGS)}"
            raise InputError(f"{where}: the column {brief(title)} is not understood. {advice}")
        if role in positions:
            earlier = brief(header.cells[positions[role]])
            raise InputError(f"{where}: {earlier} and {brief(title)} both name the {role}")
        positions[role] = j
    if missing := [role for role in REQUIRED if role not in positions]:
        raise InputError(
            f"line {header.number}: this transition list has no column for {' or '.join(missing)}"
        )
    return positions


def _is_index(rows: list[delimited.Line]) -> bool:
    return len({row.first for row in rows if row.first.isdigit()}) == len(rows)
