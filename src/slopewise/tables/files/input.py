"""The bytes of a file: mapped if it is large, and unpacked if it is compressed."""

import io
import mmap
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.settings import FREE_GZIP_BYTES, MAX_GZIP_RATIO
from slopewise.tables.wording import reason

STANDARD_INPUT = Path("-")
BLOCK = 2**17  # bytes scanned at a time, so that the work stays in the cache
_MAPPED_BYTES = 2**22  # below this a copy costs next to nothing, and holds no file open
_PIPED_BYTES = 2**25  # a longer pipe is copied to a temporary file, which has no name
_STDERR_LOCK = threading.Lock()


class Mapped(mmap.mmap):
    """A file that is not copied into memory; Polars maps it again by its path."""

    path: Path


Content = bytes | Mapped
Read = Callable[[int], bytes]


class Input:
    """A file, or a pipe such as standard input, which is copied so that it can be read again."""

    START = 4_096  # bytes that show a format

    def __init__(self, path: Path) -> None:
        self.path, self.source = path, describe(path)
        self._copy: IO[bytes] | None = None
        with self._explained():
            if path == STANDARD_INPUT:
                self._copy = _copied(sys.stdin.buffer)
            elif not path.is_file():
                with path.open("rb") as pipe:
                    self._copy = _copied(pipe)
            if self._copy:
                weakref.finalize(self, self._copy.close)
            with self._opened() as file:
                self.is_packed = file.read(2) == b"\x1f\x8b"
                self.size = file.seek(0, io.SEEK_END)

    @property
    def is_file(self) -> bool:
        """Whether the bytes can be found again at `path`."""
        return self._copy is None

    @property
    def is_plain(self) -> bool:
        """Whether they can, and are not compressed."""
        return self.is_file and not self.is_packed

    def start(self) -> bytes:
        """Return the first bytes, unpacked."""
        with self.unpacked() as (read, _):
            return read(self.START)

    def content(self) -> Content:
        """Return all the bytes, unpacked."""
        if not self.is_plain or self.size < _MAPPED_BYTES:
            with self.unpacked() as (read, _):
                return b"".join(iter(lambda: read(_MAPPED_BYTES), b""))
        with self._explained(), self._opened() as file:
            mapped = Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)
        mapped.path = self.path.resolve()
        return mapped

    @contextmanager
    def unpacked(self) -> Iterator[tuple[Read, Callable[[], int]]]:
        """Yield what reads so many more bytes, and what tells how far into the file that is."""
        with self._explained(), self._opened() as file:
            yield _gunzip(file, self.size, self.source) if self.is_packed else file.read, file.tell

    def _opened(self) -> AbstractContextManager[IO[bytes]]:
        if self._copy is None:
            return self.path.open("rb")
        self._copy.seek(0)
        return nullcontext(self._copy)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except IsADirectoryError:
            raise InputError(
                f"{self.source} is a folder. Name a file, or several with a glob: "
                f"'{self.path / '*.csv'}'."
            ) from None
        except OSError as error:
            raise InputError(
                f"Could not read {self.source}: {error.strerror}. Check the file."
            ) from None


def describe(path: Path) -> str:
    """Return a path as messages name it."""
    return "standard input" if path == STANDARD_INPUT else f"'{path}'"


@contextmanager
def unreadable(source: str, form: str) -> Iterator[None]:
    """Refuse a file that Polars cannot read."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"Could not read {source} as {form} ({reason(error)}). If it was cut short or "
            "damaged, export it again."
        ) from None


@contextmanager
def without_panic_text() -> Iterator[None]:
    """Hold back standard error, and drop it on failure, as Rust prints there when Polars panics."""
    import tempfile

    with _STDERR_LOCK, ExitStack() as stack:
        try:
            stderr = stack.enter_context(os.fdopen(os.dup(2), "wb"))
            held = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # a read must not fail for want of either
            yield
            return
        os.dup2(held.fileno(), 2)
        stack.callback(os.dup2, stderr.fileno(), 2)
        yield
        held.seek(0)
        stderr.write(held.read())


def blocks(data: Content, start: int = 0, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Yield views of the bytes from `start`, each running `overlap` bytes into the next."""
    whole = np.frombuffer(data, np.uint8)
    for at in range(start, len(whole) - overlap, BLOCK):
        yield whole[at : at + BLOCK + overlap]


def _copied(pipe: IO[bytes]) -> IO[bytes]:
    import shutil
    import tempfile

    copy = tempfile.SpooledTemporaryFile(_PIPED_BYTES)  # noqa: SIM115
    shutil.copyfileobj(pipe, copy)
    return copy


def _gunzip(file: IO[bytes], size: int, source: str) -> Read:
    import gzip
    import zlib

    packed = gzip.GzipFile(fileobj=file, mode="rb")

    def read(count: int) -> bytes:
        try:
            piece = packed.read(count)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(
                f"Could not unpack {source} ({reason(error)}). Copy or compress it again."
            ) from None
        if packed.tell() > max(FREE_GZIP_BYTES, MAX_GZIP_RATIO * size):
            raise InputError(
                f"Unpacked, {source} is more than {MAX_GZIP_RATIO} times as large, which is the "
                "limit. If it really is a table, unpack it first."
            )
        return piece

    return read
