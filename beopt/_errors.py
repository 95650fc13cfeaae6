"""The exceptions and warnings that beopt raises on purpose."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the place and the cause."""


class NotOffered(InputError):
    """The question is sound, but beopt does not answer it for this kind of class."""


class InputWarning(UserWarning):
    """The input was accepted, but may not mean what was intended. The message says why."""


class EmptyConfidenceSet(Exception):
    """No member of the class satisfies the constraints."""


class OpenBracketError(ValueError):
    """A single value was asked of a result whose bounds have not met."""


class SolverError(RuntimeError):
    """A question that has no bracket as its answer could not be decided numerically."""


class MissingExtraError(ImportError):
    """An optional dependency is needed. The message gives the command that installs it."""


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'this needs {module}: run  pip install ".[{extra}]"  in a clone of beopt'
        ) from error


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest known one, or the first few."""
    options = list(known)
    folded = {option.casefold(): option for option in options}
    text = word if isinstance(word, str) else brief(word)
    if close := difflib.get_close_matches(text[:100].casefold(), folded, n=1):
        return f"did you mean {folded[close[0]]!r}?"
    return "expected one of " + ", ".join(options[:20]) + (", …" if len(options) > 20 else "")


def choice(value: object, name: str, options: Iterable[str]) -> str:
    known = list(options)
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{name}: unknown value {brief(value)}; {suggestion(value, known)}")
    return value


def brief(value: object) -> str:
    """A value as it may be quoted in a message."""
    try:
        text = repr(str(value) if isinstance(value, str) else value)
    except (ValueError, RecursionError):
        return "a value too large to print"
    return text if len(text) <= 50 else text[:47] + "..."
