"""Reading within the limits, and writing all or nothing."""

import codecs
import os
import secrets
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from beopt._errors import InputError, brief
from beopt._exact import limits

FilePath = str | PathLike[str]


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | PathLike) or "\0" in str(path):
        raise InputError(f"expected a file path, got {brief(path)}")
    return Path(path)


@contextmanager
def named(path: FilePath) -> Iterator[None]:
    """Put the file's name before every complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def read_bytes(path: FilePath) -> bytes:
    with as_path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        limits.at_most(size, limits.FILE_BYTES, "the file's size")
        content = file.read(size or limits.FILE_BYTES + 1)  # a pipe has no size
    limits.at_most(len(content), limits.FILE_BYTES, "the file's size")
    return content


def read_text(path: FilePath) -> str:
    """UTF-8 or UTF-16 by the byte-order mark; else UTF-8, or failing that Windows-1252."""
    content = read_bytes(path)
    encodings = ["utf-8-sig", "cp1252"]
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    for encoding in encodings:
        try:
            text = content.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    raise InputError(
        "this is not a text file in UTF-8, UTF-16 with a byte-order mark, or Windows-1252"
    )


def _same_file(first: FilePath, second: FilePath) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:  # one of them is yet to be written
        return os.path.normcase(_target(first)) == os.path.normcase(_target(second))


def _target(path: FilePath) -> Path:
    return Path(os.path.realpath(as_path(path)))


def check_distinct(inputs: Iterable[FilePath], outputs: Mapping[str, FilePath]) -> None:
    """No output may be an input or another output, under any name. `outputs` are keyed by role."""
    taken = [(f"the input {path}", path) for path in inputs if os.path.exists(path)]
    for role, path in outputs.items():
        for owner, other in taken:
            if _same_file(as_path(path), other):
                raise InputError(f"{path}: {role} would overwrite {owner}; choose another file")
        taken.append((f"the file of {role}", path))


def check_writable(path: FilePath) -> None:
    """Lets a command fail before a long solve, not after it."""
    with named(path):
        given, target = as_path(path), _target(path)
        if target.is_dir():
            raise InputError("this is a folder")
        if (given.exists() and not given.is_file()) or target.is_symlink():
            raise InputError("this is not a regular file")
        folder = target.parent if given.is_symlink() else given.parent
        if not folder.is_dir():
            raise InputError(f"the folder {folder} does not exist")
        try:  # permissions alone do not tell of a full or read-only disk
            with _scratch_file(path) as probe:
                probe.write_bytes(b"0")
        except OSError as error:
            raise InputError(f"the folder {folder} is not writable: {error.strerror}") from None


@contextmanager
def _scratch_file(path: FilePath) -> Iterator[Path]:
    """A fresh name with the folder and the suffix of `path`. No file of that name is left."""
    scratch = _target(path).with_name(f".beopt-{secrets.token_hex(6)}{as_path(path).suffix}")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """A temporary file that takes the place of `path` only if the block succeeds."""
    check_writable(path)
    target = _target(path)
    with named(path), _scratch_file(path) as temporary:
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        temporary.replace(target)


def write_text(path: FilePath, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(text.encode(errors="backslashreplace"))
