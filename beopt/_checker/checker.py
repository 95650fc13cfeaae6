"""Verifies a lower bound on a dimension from the definition."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

from beopt._checker.instance import (
    Functions,
    Process,
    Refuted,
    number,
    position,
    require,
    sized,
)
from beopt._formats import files
from beopt._formats.documents import check_header, parse_json
from beopt._formats.files import FilePath

Law = dict[int, Fraction]
Witness = Callable[[int], Fraction]

_KEYS = {
    *("format", "version", "question", "family", "kind", "step", "eps", "lower", "scale_squared"),
    *("sequence", "witnesses", "instance_sha256", "instance"),
}


@dataclass(frozen=True)
class CertificateCheck:
    """It is true if the certificate is valid. `lower` is then the bound that it proves."""

    valid: bool
    lower: int | None
    message: str

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self.message


def check_certificate(path: FilePath) -> CertificateCheck:
    """Recheck a certificate's lower bound. No certificate says anything of an upper bound."""
    with files.named(path):
        document = parse_json(files.read_text(path))
        check_header(document, "beopt-certificate", 1)
    try:
        claim = _verified_claim(document)
    except Refuted as reason:
        return CertificateCheck(False, None, f"INVALID: {reason}.")
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        return CertificateCheck(
            False, None, f"INVALID: the certificate is malformed ({error!r:.80})."
        )
    scope = "Only this lower bound was checked, in fractions. The upper bound was not."
    return CertificateCheck(True, document["lower"], f"Valid: {claim}.\n{scope}")


def _verified_claim(document: dict[str, Any]) -> str:
    require(
        document.keys() == _KEYS, f"unexpected or missing keys: {sorted(document.keys() ^ _KEYS)}"
    )
    eps, scale, length = (
        number(document["eps"]),
        number(document["scale_squared"]),
        document["lower"],
    )
    require(eps > 0, "eps is not positive")
    require(scale >= eps**2, "the scale ε′ is below ε")
    require(type(length) is int, "the claimed bound is not an integer")
    for key in ("sequence", "witnesses"):
        sized(document[key], length, f"to prove {length}, {key}")
    reader = _read_table if "table" in document["instance"] else _read_class
    name, laws, witnesses = reader(document)
    for i, witness in enumerate(map(cache, witnesses)):
        means = [sum(mass * witness(point) for point, mass in law.items()) for law in laws[: i + 1]]
        require(
            sum(x * x for x in means[:i]) <= scale,
            f"witness {i} is too large on the elements before it",
        )
        require(means[i] ** 2 > scale, f"witness {i} does not exceed ε′ on its own element")
    canonical = json.dumps(document["instance"], sort_keys=True, separators=(",", ":"))
    unchanged = hashlib.sha256(canonical.encode()).hexdigest() == document["instance_sha256"]
    require(unchanged, "the instance was changed after the certificate was written")
    written = str(document["eps"])  # Python refuses to print a very long fraction
    shown = written if len(written) <= 80 else f"{written[:30]}… ({len(written):,} characters)"
    return f"the {name} at ε = {shown} is at least {length}"


def _difference(first: list[Fraction], second: list[Fraction]) -> Witness:
    return lambda point: first[point] - second[point]


def _read_table(document: dict[str, Any]) -> tuple[str, list[Law], list[Witness]]:
    table = document["instance"]["table"]
    require(document["question"] in ("de", "eluder"), "a table has no such dimension")
    require(
        document["family"] is document["kind"] is document["step"] is None, "a table has no steps"
    )

    def row(index: Any) -> list[Fraction]:
        return [
            number(x)
            for x in sized(table[position(index, len(table), "row")], len(table[0]), "a row")
        ]

    laws = [{position(j, len(table[0]), "column"): Fraction(1)} for j in document["sequence"]]
    if document["question"] == "de":
        return (
            "distributional eluder dimension",
            laws,
            [row(i).__getitem__ for i in document["witnesses"]],
        )
    return "eluder dimension", laws, [_difference(row(i), row(j)) for i, j in document["witnesses"]]


def _read_class(document: dict[str, Any]) -> tuple[str, list[Law], list[Witness]]:
    functions = Functions(document["instance"])
    h, family, kind = (
        position(document["step"], functions.horizon, "step"),
        document["family"],
        document["kind"],
    )

    def point_mass(element: Any) -> Law:
        if kind == "v":
            return {position(element, functions.states, "state"): Fraction(1)}
        s, a = (
            position(element[0], functions.states, "state"),
            position(element[1], functions.actions, "action"),
        )
        return {s * functions.actions + a: Fraction(1)}

    if document["question"] == "eluder":
        require(family is kind is None, "the eluder dimension has no family or kind")
        witnesses = [
            _difference(functions.layer(h, f), functions.layer(h, g))
            for f, g in document["witnesses"]
        ]
        return "eluder dimension", list(map(point_mass, document["sequence"])), witnesses
    require(document["question"] == "be", "a class has no such dimension")
    require(
        family in ("greedy", "dirac") and kind in ("q", "v"), "the family or the kind is unknown"
    )
    process, whole = Process(document["instance"], functions), functions.kind == "finite"

    def greedy_law(member: Any) -> Law:
        count = h + (kind == "q")
        names = [member] * count if whole else sized(member, count, "a policy")
        layers = [functions.layer(t, name) for t, name in enumerate(names)]
        law = process.state_law(layers[:h])
        if kind == "v":
            return law
        pairs = functions.greedy_pairs(layers[h])
        return {pairs[s]: mass for s, mass in law.items()}

    def residual(member: Any) -> Witness:
        here, following = (member, member) if whole else member
        layer, values = functions.layer(h, here), [Fraction(0)] * functions.states
        if h + 1 < functions.horizon and following is not None:
            later = functions.layer(h + 1, following)
            values = [later[pair] for pair in functions.greedy_pairs(later)]
        require(
            following is not None or h + 1 == functions.horizon, "a witness lacks its next layer"
        )
        pairs = functions.greedy_pairs(layer) if kind == "v" else range(len(layer))
        return lambda point: layer[pairs[point]] - process.target(h, pairs[point], values)

    laws = list(map(greedy_law if family == "greedy" else point_mass, document["sequence"]))
    name = f"Bellman Eluder dimension ({family}, {kind.upper()}-type)"
    return name, laws, list(map(residual, document["witnesses"]))
