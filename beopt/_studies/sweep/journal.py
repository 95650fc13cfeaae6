"""The results file: JSON Lines with a versioned header, appended to as cells finish."""

import csv
import io
import json
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from beopt._errors import InputError, InputWarning
from beopt._formats import files
from beopt._formats.documents import check_header, parse_json
from beopt._formats.files import FilePath

Record = dict[str, Any]

_HEADER = b'{"format": "beopt-sweep", "version": 1}\n'
_TYPES: dict[str, Any] = {"key": str, "model": str, "task": str, "status": str, "parameters": dict}
_TYPES |= {"result": dict | None, "error": str | None, "seconds": int | float}
_LONGEST_LINE = 2**20
_FIRST_VERSION = "0.1.0"  # the only one whose records do not name it


def version_of(record: Record) -> str:
    """The version of beopt that computed a record."""
    return str(record.get("version", _FIRST_VERSION))


def read_records(file: IO[bytes]) -> tuple[dict[str, Record], int]:
    """Each cell's latest record, and where the whole lines end. A torn last line is left out."""
    records: dict[str, Record] = {}
    end = 0
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), start=1):
        cut = not line.endswith(b"\n")
        if cut and len(line) < _LONGEST_LINE and (number > 1 or _HEADER.startswith(line)):
            break
        try:
            entry: Any = (
                parse_json(line.decode("utf-8-sig", "replace"))
                if line.strip() or number == 1
                else None
            )
            if number == 1:
                check_header(entry, "beopt-sweep", 1)
            elif line.strip():
                records[_checked(entry)["key"]] = entry
        except InputError as error:
            if number > 1 and not file.read(1):
                break
            raise InputError(f"line {number} is not part of a sweep's results: {error}") from None
        end += len(line)
    return records, end


def _checked(entry: Any) -> Record:
    for key, kind in _TYPES.items():
        if not isinstance(entry, dict) or key not in entry or not isinstance(entry[key], kind):
            raise InputError(f"{key} is missing or of the wrong type")
    return entry


class Journal:
    """`file` has no buffer, so that nothing of a failed write is left to be flushed later."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        file.seek(0)
        with open(file.fileno(), "rb", closefd=False) as buffered:
            self.records, end = read_records(buffered)
        file.truncate(end)
        if not end:
            self._write(_HEADER)

    def append(self, record: Record) -> None:
        self._write(json.dumps(record).encode() + b"\n")
        self.records[record["key"]] = record

    def _write(self, line: bytes) -> None:
        end = self._file.seek(0, os.SEEK_END)
        try:
            while line:
                line = line[self._file.write(line) :]
            os.fsync(self._file.fileno())
        except OSError:
            self._file.truncate(end)
            raise


@contextmanager
def open_journal(path: FilePath) -> Iterator[Journal]:
    files.check_writable(path)
    with files.named(path):
        file = io.FileIO(files.as_path(path), "a+")
    with file:
        with files.named(path):
            _lock(file, path)
            journal = Journal(file)
        yield journal


def _lock(file: io.FileIO, path: FilePath) -> None:
    """The lock ends when the file is closed, so a killed sweep never blocks the next."""
    import filelock

    try:
        if not filelock.lock_descriptor(file.fileno(), blocking=False):
            raise InputError("another sweep is writing to this file")
    except OSError as error:
        warnings.warn(
            f"{path}: this disk cannot lock the file ({error.strerror}), "
            "so take care that no other sweep writes to it",
            InputWarning,
            stacklevel=5,
        )


def _holds_results(path: FilePath) -> bool:
    try:
        with open(path, "rb") as file:
            return bool(read_records(io.BytesIO(file.readline(_LONGEST_LINE)))[1])
    except (OSError, InputError):
        return False


def check_export(path: FilePath) -> None:
    files.check_writable(path)
    if _holds_results(path):
        raise InputError(f"{path}: the CSV would overwrite a sweep's results; choose another file")


def write_csv(path: FilePath, records: Sequence[Record]) -> None:
    check_export(path)
    rows = [
        {
            "model": r["model"],
            "task": r["task"],
            **r["parameters"],
            "status": r["status"],
            **(r["result"] or {}),
        }
        | {"error": r["error"], "seconds": r["seconds"], "version": version_of(r)}
        for r in records
    ]
    last = ["error", "seconds", "version"]
    names = [
        name
        for name in dict.fromkeys(["model", "task", *(k for row in rows for k in row)])
        if name not in last
    ]
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, names + last))
    writer.writerows([_inert(row.get(name)) for name in names + last] for row in rows)
    files.write_text(path, text.getvalue())


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    risky = isinstance(value, str) and (
        value.lstrip().startswith(tuple("=+-@")) or value[:1] in ("\t", "\r")
    )
    return f"'{value}" if risky else value
