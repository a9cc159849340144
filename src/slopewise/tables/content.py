"""The bytes of a file: mapped if it is large, and unpacked if it is compressed."""

import io
import mmap
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.settings import FREE_GZIP_BYTES, MAX_GZIP_RATIO
from slopewise.tables.wording import reason

STANDARD_INPUT = Path("-")
BLOCK = 2**17  # bytes scanned at a time, so that the work stays in the cache
_MAPPED_BYTES = 2**22  # below this a copy costs next to nothing, and holds no file open


class Mapped(mmap.mmap):
    """A file that is not copied into memory; Polars maps it again by its path."""

    path: Path


Content = bytes | Mapped


def load(path: Path, source: str) -> Content:
    """Return the content of a file, or of standard input."""
    try:
        data = sys.stdin.buffer.read() if path == STANDARD_INPUT else _open(path)
    except IsADirectoryError:
        raise InputError(
            f"{source} is a folder. Name a file, or several with a glob: '{path / '*.csv'}'."
        ) from None
    except OSError as error:
        raise InputError(f"Could not read {source}: {error.strerror}. Check the file.") from None
    return _gunzip(data[:], source) if data[:2] == b"\x1f\x8b" else data


def blocks(data: Content, start: int = 0, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Yield views of the bytes from `start`, each running `overlap` bytes into the next."""
    whole = np.frombuffer(data, np.uint8)
    for at in range(start, len(whole) - overlap, BLOCK):
        yield whole[at : at + BLOCK + overlap]


def _open(path: Path) -> Content:
    with path.open("rb") as file:
        if path.stat().st_size < _MAPPED_BYTES or not path.is_file():
            return file.read()
        mapped = Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)
    mapped.path = path.resolve()
    return mapped


def _gunzip(data: bytes, source: str) -> bytes:
    import gzip
    import zlib

    most = max(FREE_GZIP_BYTES, MAX_GZIP_RATIO * len(data))
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            while unpacked.tell() <= most and (piece := packed.read(BLOCK)):
                unpacked.write(piece)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Could not unpack {source} ({reason(error)}). Copy or compress it again."
        ) from None
    if unpacked.tell() > most:
        raise InputError(
            f"Unpacked, {source} is more than {MAX_GZIP_RATIO} times as large, which is the "
            "limit. If it really is a table, unpack it first."
        )
    return unpacked.getvalue()
