"""Certificates: the evidence for a dimension's bounds, together with the instance.

Version 1 has the lower bound. Version 2 adds the upper bound with its proof, the conventions,
and the classes and families that came after version 1.
docs/proofs.md gives the format, and `_checker/checker.py` checks it.
"""

import json
import warnings
from dataclasses import dataclass, replace
from importlib import resources
from typing import Any

from beopt._checker import checker
from beopt._errors import InputError, InputWarning, SolverError
from beopt._exact import limits
from beopt._formats import files
from beopt._formats.certified_instance import difference, encode_instance
from beopt._formats.documents import check_header, format_json, parse_json
from beopt._formats.encode import class_version, plain
from beopt._formats.files import FilePath
from beopt._measures.dimension.result import DimensionResult
from beopt._model.classes.parametric import Parametric
from beopt._model.classes.polytope import PolytopeClass
from beopt._model.classes.structure import structure
from beopt._model.families import PAPER_FAMILIES
from beopt._runtime.budget import Budget, Stop

_FORMAT, _NEWEST = "beopt-certificate", 2
_CLAIM = ("question", "family", "kind", "step", "eps", "lower")
_EVIDENCE = ("scale_squared", "sequence", "witnesses")
_DEFAULT_CONVENTIONS = {"norm": 2, "scale": "common", "base": None}
_FRAME_BYTES = 200  # of the keys that are added around a proof
_WRITING_SHARE = 2 / 3  # of a time limit; checking takes less time than writing
_CAUSES = {
    Stop.TIME_LIMIT: "time ran out",
    Stop.INTERRUPTED: "the proof was interrupted",
    Stop.SIZE_LIMIT: "a sharper proof would pass a limit on size",
    Stop.NEAR_TIE: "a tie was too close to decide in rationals",
    None: "a certificate covers every step, and some step has a longer sequence",
}


@dataclass(frozen=True)
class CertificateCheck:
    """It is true if the certificate is valid.

    `lower` and `upper` are then the bounds that it proves. `upper` is None if it proves none.
    """

    valid: bool
    lower: int | None
    message: str
    upper: int | None = None

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self.message


def check_certificate(path: FilePath, *, problem: Any = None) -> CertificateCheck:
    """Recheck a certificate from the definition, in fractions, with no code of the solvers.

    With `problem`, the certificate must also be about that `Problem`, class or table. Names of
    states, actions and functions are not compared.

    >>> import tempfile, beopt
    >>> table = [[1, "1/2"], ["1/2", 1]]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = beopt.de_dimension(table, "1/4").save_certificate(f"{folder}/c.json", upper=True)
    ...     check = check_certificate(f"{folder}/c.json", problem=table)
    >>> check.valid, check.lower, check.upper
    (True, 2, 2)
    """
    with files.named(path):
        document = parse_json(files.read_text(path))
        check_header(document, _FORMAT, _NEWEST)
    lower, upper, message = checker.check(document)
    if lower is not None and problem is not None:
        if fault := difference(document, problem):
            return CertificateCheck(
                False, None, f"INVALID: the certificate is about another model: {fault}."
            )
        message += "\nIt is the model that was given."
    return CertificateCheck(lower is not None, lower, message, upper)


def save_checker(path: FilePath) -> None:
    """Write the checker to `path`, as one Python file that needs only the standard library.

    `python FILE.py CERTIFICATE` then prints the claim, and exits with 0 if it is proven.

    >>> import runpy, tempfile, beopt
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = beopt.de_dimension([[1]], "1/2").save_certificate(f"{folder}/c.json", upper=True)
    ...     save_checker(f"{folder}/referee.py")
    ...     referee = runpy.run_path(f"{folder}/referee.py")
    ...     code = referee["main"]([f"{folder}/c.json"])  # doctest: +ELLIPSIS
    Valid: the distributional eluder dimension at ε = 1/2 is exactly 1.
    ...
    """
    source = resources.files("beopt._checker").joinpath("checker.py")
    files.write_text(path, source.read_text(encoding="utf-8"))


def save_certificate(
    path: FilePath, result: DimensionResult, instance: Any, upper: bool, time_limit: Any
) -> DimensionResult:
    """See `DimensionResult.save_certificate`."""
    if not isinstance(upper, bool):
        raise InputError("upper must be True or False: the bound itself comes from the result")
    if time_limit is not None and not upper:
        raise InputError("time_limit: only a proof of the upper bound takes time; pass upper=True")
    seconds = Budget(time_limit).remaining
    files.check_writable(path)
    document = _lower_document(result, instance)
    if not upper:
        files.write_text(path, _text(document))
        return result
    document, stop = _with_upper(document, result.upper, seconds * _WRITING_SHARE)
    if stop is not Stop.INTERRUPTED:
        _recheck(document)
    files.write_text(path, _text(document))
    if (bound := document["upper"]) is None or bound > result.upper:
        reached = "no upper bound" if bound is None else f"an upper bound of only {bound}"
        message = f"the certificate proves {reached}, not {result.upper}: {_CAUSES[stop]}"
        warnings.warn(message, InputWarning, stacklevel=3)
    return _adopted(result, bound)


def prove(result: DimensionResult, instance: Any, time_limit: Any) -> DimensionResult:
    """See `DimensionResult.prove`."""
    seconds = Budget(time_limit).remaining
    document = _lower_document(result, instance)
    document, stop = _with_upper(document, result.upper, seconds * _WRITING_SHARE)
    if stop is Stop.INTERRUPTED:  # with no file to keep, the caller decides what is left to do
        raise KeyboardInterrupt
    _recheck(document)
    return _adopted(result, document["upper"])


def _recheck(document: dict[str, Any]) -> None:
    verdict = checker.check(json.loads(json.dumps(document)))
    if verdict.lower is None or verdict.upper != document["upper"]:
        raise SolverError(f"the checker refuses beopt's own certificate. {verdict.message}")


def _lower_document(result: DimensionResult, instance: Any) -> dict[str, Any]:
    mdp, subject = instance
    encoded = encode_instance(
        mdp if result.question == "be" else None, subject, result.distributions
    )
    conventions = {
        name: getattr(result, name)
        for name, default in _DEFAULT_CONVENTIONS.items()
        if getattr(result, name) != default
    }
    new_class = "functions" in encoded and class_version(encoded["functions"]) > 1
    is_new = conventions or new_class or result.family not in (None, *PAPER_FAMILIES)
    return {
        "format": _FORMAT,
        # A reader of version 1 would misread these, or call a valid file invalid.
        **({"version": 2, "upper": None, "upper_proof": None} if is_new else {"version": 1}),
        **conventions,
        **{name: plain(getattr(result, name)) for name in (*_CLAIM, *_EVIDENCE)},
        **_member(subject),
        "instance_sha256": checker.fingerprint(encoded),
        "instance": encoded,
    }


def _member(subject: Any) -> dict[str, Any]:
    """A point of each step's polytope, which shows the checker that the class is not empty."""
    if not isinstance(subject, PolytopeClass):
        return {}
    inner = structure(subject)
    assert isinstance(inner, Parametric)
    return {"member": [plain(region.stated(tuple(region.centre))) for region in inner.regions]}


def _with_upper(
    document: dict[str, Any], aim: int, seconds: float
) -> tuple[dict[str, Any], Stop | None]:
    """The clock starts with the proof, so that a large instance does not use up its time."""
    from beopt._proofs.upper import prove_upper

    room = limits.FILE_BYTES - len(_text(document).encode()) - _FRAME_BYTES
    upper, proof, stop = prove_upper(document, aim, Budget(seconds), room)
    head = {name: document[name] for name in ("format", "version", *_CLAIM)} | {"upper": upper}
    return head | document | {"version": 2, "upper": upper, "upper_proof": proof}, stop


def _text(document: dict[str, Any]) -> str:
    """The proof comes last, on one line: it is for the checker, and may be very long."""
    text = format_json({key: value for key, value in document.items() if key != "upper_proof"})
    if "upper_proof" in document:
        text = f'{text[:-1].rstrip()},\n "upper_proof": {json.dumps(document["upper_proof"])}\n}}'
    limits.at_most(len(text), limits.FILE_BYTES - 1, "the size of the certificate")
    return text + "\n"


def _adopted(result: DimensionResult, upper: int | None) -> DimensionResult:
    """The result, with what was proven about it."""
    if upper is None or upper > result.upper:
        return replace(result, proven_upper=upper)
    if upper < result.upper or result.proof != "exact":
        reason = f"A certificate proves in rationals that no sequence has {upper + 1} elements."
        result = replace(result, upper=upper, proof="exact", upper_source="proof", reason=reason)
    return replace(result, proven_upper=upper, stop=None if result.closed else result.stop)
