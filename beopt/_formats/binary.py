"""NumPy's .npy and .npz files. Sizes are checked before reading, and nothing is unpickled."""

import io
import math
import tokenize
import warnings
import zipfile
import zlib
from typing import IO, Any

from numpy.lib import format as npy
from numpy.typing import NDArray

from beopt._errors import InputError, brief
from beopt._exact import limits

_DAMAGE = (
    *(ValueError, EOFError, TypeError, SyntaxError, OverflowError, RuntimeError, OSError),
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError),
)


def _read_array(stream: IO[bytes], size: int) -> NDArray[Any]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        version = npy.read_magic(stream)
        read_header = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        if dtype.hasobject:
            raise InputError(
                "the array holds pickled objects, which beopt never loads; "
                'save numbers, or strings such as "1/3"'
            )
        limits.at_most(
            math.prod(max(1, abs(n)) for n in shape), limits.DENSE_TRANSITIONS, "the array's size"
        )
        if math.prod(shape) * dtype.itemsize > size:
            raise InputError(f"the array claims the shape {shape}, but its data are cut short")
        stream.seek(0)
        array = npy.read_array(stream, allow_pickle=False)
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def parse_npy(content: bytes) -> NDArray[Any]:
    try:
        return _read_array(io.BytesIO(content), len(content))
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"this is not a valid .npy file: {error}") from None


def parse_npz(content: bytes) -> dict[str, NDArray[Any]]:
    arrays = {}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = archive.infolist()
            limits.at_most(len(members), limits.HORIZON + 100, "the number of arrays")
            expanded = sum(member.file_size for member in members)
            limits.at_most(expanded, limits.ARCHIVE_BYTES, "the archive's expanded size")
            for member in members:
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise InputError(f"{brief(member.filename)} is not compressed as NumPy does it")
                with archive.open(member) as stream:
                    arrays[member.filename.removesuffix(".npy")] = _read_array(
                        stream, member.file_size
                    )
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"this is not a valid .npz file: {error}") from None
    return arrays
