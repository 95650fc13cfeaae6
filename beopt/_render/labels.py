"""Any text as a label that matplotlib can draw, in the room that there is."""

import bisect

import matplotlib
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path

from beopt._render.text import printable

_MOST_LETTERS = 200


def width(line: str) -> float:
    """In points, in the current font."""
    return text_to_path.get_text_width_height_descent(line, FontProperties(), ismath=False)[0]


def _letters_within(text: str, points: float) -> int:
    return bisect.bisect(range(len(text)), points, key=lambda last: width(text[: last + 1]))


def _elided(text: str, points: float) -> str:
    """Without its middle, since names that begin alike often differ at the end."""
    half = (points - width("…")) / 2
    start, end = _letters_within(text, half), _letters_within(text[::-1], half)
    return f"{text[:start]}…{text[len(text) - end :]}"


def label(text: str, points: float, lines: int = 3) -> str:
    """The text in at most `lines` of `points`, with a code point for a letter that fonts lack."""
    families = matplotlib.rcParams["font.family"]
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]
    if len(text) > _MOST_LETTERS:
        text = f"{text[: _MOST_LETTERS // 2]}…{text[-_MOST_LETTERS // 2 :]}"
    rest = "".join(
        c if any(font.get_char_index(ord(c)) for font in fonts) else f"[U+{ord(c):04X}]"
        for c in printable(text)
    )
    found: list[str] = []
    while width(rest) > points:
        if len(found) == lines - 1:
            rest = _elided(rest, points)
            break
        fitting = _letters_within(rest, points)
        end = rest.rfind(" ", 0, fitting) + 1 or max(fitting, 1)
        found.append(rest[:end].rstrip())
        rest = rest[end:]
    return "\n".join([*found, rest])
