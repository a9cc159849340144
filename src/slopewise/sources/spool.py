"""A temporary file of values, which no way of ending the program can leave behind."""

import mmap
import pickle
import tempfile
import threading
import weakref
from array import array
from typing import Any

from msgspec import Struct

from slopewise.errors import InputError

_ALIGNMENT = 64  # bytes; arrays that are read in place must start where the processor expects


class Spool:
    """The file has no name, so the system removes it when its last user is gone, or killed."""

    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile(prefix="slopewise-", buffering=0)  # noqa: SIM115
        self._lock, self._end = threading.Lock(), 0
        weakref.finalize(self, self.file.close)

    def put(self, value: Any) -> "Spooled":
        """Write a value, and return what reads it back.

        Examples
        --------
        >>> Spool().put({"rows": 3}).get()
        {'rows': 3}
        """
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(value, protocol=5, buffer_callback=arrays.append)
        with self._lock:
            start, edges = _rounded(self._end, mmap.ALLOCATIONGRANULARITY), array("q")
            self._end = start
            for content in [memoryview(outline), *(each.raw() for each in arrays)]:
                at = _rounded(self._end, _ALIGNMENT) if content else self._end
                self._write(at, content)
                self._end = at + len(content)
                edges.extend([at - start, self._end - start])
        return Spooled(self, start, edges)

    def _write(self, at: int, content: memoryview) -> None:
        try:
            self.file.seek(at)
            while content:
                content = content[self.file.write(content) :]
        except OSError as error:
            raise InputError(
                f"Could not write a temporary copy of the table in '{tempfile.gettempdir()}': "
                f"{error.strerror}. Free some space, or set TMPDIR to a larger disk."
            ) from None


class Spooled(Struct, frozen=True):
    """Where a value is in a spool: its `edges` are where each of its pieces begins and ends."""

    spool: Spool
    start: int
    edges: "array[int]"

    def get(self) -> Any:
        """Return the value. Its arrays are mapped, and take memory only while they are held."""
        file, length = self.spool.file.fileno(), self.edges[-1]
        content = memoryview(mmap.mmap(file, length, access=mmap.ACCESS_COPY, offset=self.start))
        outline, *arrays = (
            content[a:b] for a, b in zip(self.edges[::2], self.edges[1::2], strict=True)
        )
        return pickle.loads(outline, buffers=arrays)


def _rounded(position: int, unit: int) -> int:
    return -(-position // unit) * unit
