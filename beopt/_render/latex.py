"""The evidence of a dimension as a LaTeX table."""

from fractions import Fraction

from beopt._exact.numbers import show
from beopt._measures.dimension.result import DimensionResult
from beopt._render.text import printable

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
    }
)


def escape(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _number(value: Fraction) -> str:
    mantissa, _, exponent = show(value).replace("≈", r"\approx ").partition("e")
    return mantissa + (rf"\cdot 10^{{{int(exponent)}}}" if exponent else "")


def evidence_table(result: DimensionResult) -> str:
    """Witnesses by row and elements by column, with the diagonal in bold."""
    columns = result.lower + 1
    rows = [
        " & ".join(
            [
                escape(label),
                *(
                    rf"$\mathbf{{{_number(x)}}}$" if i == j else f"${_number(x)}$"
                    for j, x in enumerate(row)
                ),
            ]
        )
        + r" \\"
        for i, (label, row) in enumerate(zip(result.witness_labels, result.evidence))
    ]
    scale = _number(result.scale_squared)
    relation = "" if "approx" in scale else "= "
    scales = rf"$\varepsilon = {_number(result.eps)}$, $\varepsilon'^2 {relation}{scale}$"
    return "\n".join(
        [
            rf"\begin{{tabular}}{{l|{'r' * result.lower}}}",
            " & ".join(["witness", *map(escape, result.sequence_labels)]) + r" \\ \hline",
            *rows,
            rf"\hline \multicolumn{{{columns}}}{{l}}{{{scales}}}",
            "\\end{tabular}\n",
        ]
    )
