"""What a command writes: its files, its result and its messages."""

import json
from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from pathlib import Path
from typing import Any

import typer

from beopt._errors import InputError
from beopt._render.progress import say as say

Save = tuple[Path | None, Callable[[Path], object]]

_SUFFIXES = {"--plot": (".png", ".pdf", ".svg"), "--write-model": (".lp", ".mps")}


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    OPEN = 3


def check_outputs(inputs: Iterable[str | None], outputs: Mapping[str, Path | None]) -> None:
    """Fail before a long solve, not after it. `outputs` are keyed by their flags."""
    from beopt._formats import files

    wanted = {flag: path for flag, path in outputs.items() if path is not None}
    files.check_distinct(filter(None, inputs), wanted)
    for flag, path in wanted.items():
        files.check_writable(path)
        if flag in _SUFFIXES and path.suffix.lower() not in _SUFFIXES[flag]:
            raise InputError(f"{path}: this file must end in {' or '.join(_SUFFIXES[flag])}")


def show(text: object) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        pass  # the reader, such as `head`, has all that it wants
    except OSError as error:
        raise InputError(f"standard output: {error.strerror or error}") from None


def finish(
    result: Any,
    as_json: bool,
    code: Exit = Exit.DONE,
    fields: Callable[[], Any] | None = None,
    saves: Iterable[Save] = (),
) -> None:
    """Write each file that has a path, and print the result. One failure loses no other output."""
    failures = []
    for path, save in saves:
        try:
            if path is not None:
                save(path)
        except InputError as error:
            failures.append(str(error))
    try:
        show(json.dumps(fields() if fields else result.to_dict()) if as_json else result)
    except InputError as error:
        failures.append(str(error))
    if failures:
        raise InputError("; ".join(failures))
    raise typer.Exit(int(code))
