"""Any text as LaTeX that prints that text, with no package and under any engine."""

import itertools
import re
import unicodedata

from beopt._render.text import printable
from beopt._runtime.sections import BoldNumeral, Numeral

_SYMBOLS = """
    α alpha  β beta  γ gamma  δ delta  ε varepsilon  ϵ epsilon  ζ zeta  η eta  θ theta  ι iota
    κ kappa  λ lambda  μ mu  ν nu  ξ xi  π pi  ρ rho  σ sigma  τ tau  υ upsilon  φ varphi  χ chi
    ψ psi  ω omega  Γ Gamma  Δ Delta  Θ Theta  Λ Lambda  Ξ Xi  Π Pi  Σ Sigma  Φ Phi  Ψ Psi  Ω Omega
    ≈ approx  ≤ le  ≥ ge  ≠ ne  × times  · cdot  √ surd  ∞ infty  ± pm  ∈ in  ⊆ subseteq  ‖ |
    → to  ← gets  ↑ uparrow  ↓ downarrow  ⟨ langle  ⟩ rangle  ℓ ell
"""
_COMMANDS = {
    **{sign: rf"$\{name}$" for sign, name in re.findall(r"(\S) (\S+)", _SYMBOLS)},
    **{sign: f"$^{digit}$" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{sign: f"$_{digit}$" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{c: "\\" + c for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*`"},  # these would be read as options of \\, or as ligatures
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "−": "$-$",
    "′": "$'$",
    "𝓔": r"$\mathcal{E}$",
    "…": r"\dots{}",
    "–": r"\textendash{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "æ": r"\ae{}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc")
)
_NUMBERS = re.compile(r"[-+./e≈= \d]*\d")
_EXPONENT = re.compile(r"e([-+]?\d+)")
_LONGEST_WORD = 12
_WIDTHS = {
    letter: points
    for letters, points in (
        (",!'[]|il", 2.8),
        (" -fj", 3.4),
        (".:;()rstI", 4.0),
        ("cez", 4.5),
        ("0123456789/ago", 5.0),
        ("bdhknpquvxyJS", 5.6),
        ("m%#", 8.4),
        ("MW…→←∞", 10.3),
    )
    for letter in letters
}
_OTHER_WIDTH = 7.9


def _command(letter: str) -> str | None:
    """The letter in ASCII, or None if LaTeX's own fonts lack it."""
    if letter in _COMMANDS or letter.isascii():
        return _COMMANDS.get(letter, letter)
    parts = unicodedata.normalize("NFD", letter)
    base, mark = parts[0], parts[1:]
    if base.isascii() and base.isalpha() and mark in _ACCENTS:
        return rf"\{_ACCENTS[mark]}{{{base}}}"
    return None


def _spelt(letter: str) -> str:
    return f"[U+{ord(letter):04X}]"


def escape(text: str) -> str:
    r"""The text in LaTeX. Other scripts stay for XeTeX and LuaTeX, and are code points in pdfTeX.

    >>> print(escape("50% of ε, café"))
    50\% of $\varepsilon$, caf\'{e}
    """
    parts = []
    for known, group in itertools.groupby(printable(text), lambda c: _command(c) is not None):
        run = "".join(group)
        if known:
            parts.append(re.sub("-(?=-)", "-{}", "".join(_command(c) or "" for c in run)))
        else:
            codes = r"\allowbreak".join(f"{{{_spelt(c)}}}" for c in run)
            parts.append(rf"\ifdefined\Umathcode{{{run}}}\else{codes}\fi{{}}")
    return "".join(parts)


def breakable(text: str) -> str:
    """`escape`, with places at which a line may break inside each long word."""

    def pieces(word: str) -> list[str]:
        if max(map(len, word.split("-"))) <= _LONGEST_WORD:  # TeX breaks after a hyphen
            return [word]
        step = _LONGEST_WORD // 4
        return [word[i : i + step] for i in range(0, len(word), step)]

    return " ".join(r"\allowbreak{}".join(map(escape, pieces(word))) for word in text.split(" "))


def cell(text: str) -> str:
    """`escape`, except that a `Numeral` is set as mathematics."""
    if not isinstance(text, Numeral) or not _NUMBERS.fullmatch(text):
        return escape(text)
    number = _EXPONENT.sub(lambda found: rf"\cdot 10^{{{int(found[1])}}}", text)
    number = number.replace("≈", r"\approx ")
    return rf"$\mathbf{{{number}}}$" if isinstance(text, BoldNumeral) else f"${number}$"


def width(text: str) -> float:
    """A slight overestimate of the text's width in points, in 10-point Computer Modern."""
    shown = "".join(c if _command(c) else _spelt(c) for c in printable(text))
    points = sum(_WIDTHS.get(letter, _OTHER_WIDTH) for letter in shown)
    if isinstance(text, Numeral):  # signs are wider in mathematics, and "e" becomes "·10"
        points += 5 * (text.count("-") + text.count("e-")) + 3 * text.count("≈")
    return 1.16 * points if isinstance(text, BoldNumeral) else points
