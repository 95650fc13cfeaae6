"""Sections as LaTeX tables."""

from beopt._render.text import printable
from beopt._runtime.sections import BoldNumeral, Numeral, Section

_ESCAPES = str.maketrans(
    {
        **{c: "\\" + c for c in "&%$#_{}"},
        **{c: f"{{{c}}}" for c in "[]*`"},  # these would be read as options of \\, or as ligatures
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "π": r"$\pi$",
        "−": "$-$",
        "ε": r"$\varepsilon$",
        "′": "$'$",
        "²": "$^2$",
        "≈": r"$\approx$",
    }
)


def escape(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _cell(text: str) -> str:
    if not isinstance(text, Numeral):
        return escape(text)
    mantissa, _, exponent = text.replace("≈", r"\approx ").partition("e")
    number = mantissa + (rf"\cdot 10^{{{int(exponent)}}}" if exponent else "")
    return rf"$\mathbf{{{number}}}$" if isinstance(text, BoldNumeral) else f"${number}$"


def _table(section: Section) -> str:
    columns = max(len(section.header), 1)
    notes = [line for line in (section.title, *section.lines) if line]
    return "\n".join(
        [
            rf"\begin{{tabular}}{{l|{'r' * (columns - 1)}}}",
            " & ".join(map(escape, section.header)) + r" \\ \hline",
            *(" & ".join(map(_cell, row)) + r" \\" for row in section.rows),
            r"\hline",
            *(rf"\multicolumn{{{columns}}}{{l}}{{{escape(note)}}} \\" for note in notes),
            "\\end{tabular}\n",
        ]
    )


def tables(sections: list[Section]) -> str:
    return "\n".join(map(_table, sections))
