"""Results as plain text."""

from beopt._runtime.sections import Section


def printable(text: str) -> str:
    """Names come from files, and must not reach the terminal as control codes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _lines(section: Section) -> list[str]:
    body = list(map(printable, section.lines))
    if section.rows:
        cells = [list(map(printable, row)) for row in (section.header, *section.rows)]
        widths = [max(map(len, column)) for column in zip(*cells)]
        body += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    return [printable(section.title), *(f"  {line}" for line in body)]


def render(parts: list[Section]) -> str:
    return "\n\n".join("\n".join(_lines(section)) for section in parts)
