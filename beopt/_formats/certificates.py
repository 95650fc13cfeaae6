"""Writes the evidence for a lower bound, together with the instance."""

import hashlib
import json
from typing import Any

from beopt._exact import limits
from beopt._exact.table import Table, entries
from beopt._formats import files
from beopt._formats.documents import format_json
from beopt._formats.encode import encode_functions, encode_mdp, plain
from beopt._formats.files import FilePath
from beopt._measures.dimension.result import DimensionResult


def save_certificate(path: FilePath, result: DimensionResult) -> None:
    mdp, subject = result._instance
    instance: dict[str, Any]
    if isinstance(subject, Table):
        instance = {"table": plain(entries(subject))}
    else:
        instance = encode_mdp(mdp) if result.question == "be" else {}
        instance |= {"shape": list(subject.shape), "functions": encode_functions(subject)}
    canonical = json.dumps(instance, sort_keys=True, separators=(",", ":"))
    claim = (
        "question",
        "family",
        "kind",
        "step",
        "eps",
        "lower",
        "scale_squared",
        "sequence",
        "witnesses",
    )
    document = {
        "format": "beopt-certificate",
        "version": 1,
        **{name: plain(getattr(result, name)) for name in claim},
        "instance_sha256": hashlib.sha256(canonical.encode()).hexdigest(),
        "instance": instance,
    }
    text = format_json(document) + "\n"
    limits.at_most(len(text), limits.FILE_BYTES, "the size of the certificate")
    files.write_text(path, text)
