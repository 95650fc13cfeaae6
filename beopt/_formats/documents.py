"""JSON and TOML, with limits on nesting and on numbers, and versioned headers."""

import itertools
import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from beopt._errors import InputError, brief
from beopt._exact import limits

_JSON_STRINGS = re.compile(r'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_TOML_STRINGS = re.compile(
    r'''#[^\n]*+|"""(?:[^"\\]++|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]++|\\.)*+"?'''
    r"""|'''(?:[^']++|'(?!''))*+'{0,5}|'[^'\n]*+'?""",
    re.DOTALL,
)
_LONG_KEY = re.compile(rf"(?:\.[ \t]*+[\w-]++[ \t]*+){{{limits.NESTING}}}")
_DEPTH_CHANGE = {"[": 1, "{": 1, "]": -1, "}": -1}


def _check_nesting(structure: str) -> None:
    brackets = re.sub(r"[^\[\]{}]+", "", structure)
    depths = itertools.accumulate(map(_DEPTH_CHANGE.__getitem__, brackets))
    if any(map(limits.NESTING.__lt__, depths)):
        raise InputError(f"the nesting is deeper than the limit of {limits.NESTING}")


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"the key {brief(key)} occurs twice in one object")
        mapping[key] = value
    return mapping


def parse_json(text: str, decimal: Callable[[str], Any] = float) -> Any:
    _check_nesting(_JSON_STRINGS.sub("", text))
    try:
        return json.loads(
            text,
            parse_float=decimal,
            parse_int=lambda digits: int(digits) if len(digits) < 400 else digits,
            object_pairs_hook=_unique_keys,
        )
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: invalid JSON: {error.msg}"
        ) from None


def parse_toml(text: str, decimal: Callable[[str], Any]) -> Any:
    structure = _TOML_STRINGS.sub("s", text)
    _check_nesting(structure)
    if _LONG_KEY.search(structure):
        raise InputError(f"a key is nested deeper than the limit of {limits.NESTING}")
    try:
        return tomllib.loads(text, parse_float=lambda digits: decimal(digits.replace("_", "")))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"invalid TOML: {error}") from None
    except ValueError:
        raise InputError("an integer is longer than the limit of 300 digits") from None


def check_header(document: Any, name: str, newest: int) -> None:
    if not isinstance(document, dict):
        raise InputError(
            f"expected an object with the keys format and version, got {brief(document)}"
        )
    if document.get("format") != name:
        found = brief(document["format"]) if "format" in document else "missing"
        raise InputError(f"format must be {name!r}, but is {found}")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(f"version must be a positive integer, got {brief(version)}")
    if version > newest:
        raise InputError(
            f"version {brief(version)} is newer than this beopt, "
            f"which reads up to {newest}; upgrade beopt"
        )


def format_json(value: Any, indent: str = "") -> str:
    """JSON for people: one line for whatever is short or flat."""
    nested = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    line = json.dumps(value, ensure_ascii=False)
    if len(line) <= 120 or not any(isinstance(item, dict | list) for item in nested):
        return line
    inner = indent + " "
    if isinstance(value, list):
        return (
            "[\n" + ",\n".join(inner + format_json(item, inner) for item in value) + f"\n{indent}]"
        )
    items = (
        f"{inner}{format_json(key)}: {format_json(item, inner)}" for key, item in value.items()
    )
    return "{\n" + ",\n".join(items) + f"\n{indent}}}"
