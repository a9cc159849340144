"""Taking over the threads that the caller allows BLAS, to spend them on blocks of rows."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from slopewise.blocks.blas import LIBRARIES


class _Hold:
    """Keeps BLAS on one thread for as long as any fit in this process is running.

    BLAS's limit belongs to the whole process, so the first fit to arrive reads it and the last
    one to leave puts it back.
    """

    def __init__(self) -> None:
        self._allowed: list[int] = []
        self._threads = 1
        self._holders = 0
        self._lock = threading.Lock()

    def enter(self) -> int:
        with self._lock:
            if not self._holders:
                self._allowed = [library.num_threads for library in LIBRARIES]
                self._limit([1] * len(LIBRARIES))
                # If another thread owns the limit, BLAS keeps its threads and we add none.
                held = all(library.num_threads == 1 for library in LIBRARIES)
                self._threads = min(self._allowed, default=1) if held else 1
            self._holders += 1
            return self._threads

    def leave(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit(self._allowed)

    def unlock(self) -> None:
        """Replace the lock, which a forked child may inherit from a thread that it lacks."""
        self._lock = threading.Lock()

    def _limit(self, counts: list[int]) -> None:
        for library, count in zip(LIBRARIES, counts, strict=True):
            library.set_num_threads(count)
            # OpenBLAS's controller obeys only the thread that last set it, until that one lets
            # go, and the fit that restores the limit may be on another.
            if hasattr(library, "clear_controlling_thread"):
                library.clear_controlling_thread()


_hold = _Hold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_hold.unlock)


@contextmanager
def own_threads() -> Iterator[int]:
    """Hold BLAS to one thread, and yield how many threads the caller allows.

    Whole fits run under this, not only their passes: after a threaded call BLAS's workers spin
    for a while, on the cores that the next pass needs.
    """
    allowed = _hold.enter()
    try:
        yield allowed
    finally:
        _hold.leave()
