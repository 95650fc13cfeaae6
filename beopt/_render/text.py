"""Results as plain text."""

import unicodedata

from beopt._runtime.sections import Section


def printable(text: str) -> str:
    """Names come from files, and must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _columns(text: str) -> int:
    """The room that text takes in a terminal: two for a wide letter, and none for an accent."""
    if text.isascii():
        return len(text)
    letters = [c for c in text if not unicodedata.combining(c)]
    return len(letters) + sum(unicodedata.east_asian_width(c) in ("W", "F") for c in letters)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _columns(text))


def _lines(section: Section) -> list[str]:
    body = list(map(printable, section.lines))
    if section.rows:
        cells = [list(map(printable, row)) for row in (section.header, *section.rows)]
        widths = [max(map(_columns, column)) for column in zip(*cells)]
        body += ["  ".join(map(_padded, row, widths)).rstrip() for row in cells]
    return [printable(section.title), *(f"  {line}" for line in body)]


def render(parts: list[Section]) -> str:
    return "\n\n".join("\n".join(_lines(section)) for section in parts)
