"""Parts that this process reads a few at a time, within a budget of memory."""

import os
import shutil
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property, lru_cache
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from slopewise.sources.parts import Homebound, Made, Parts, Piece, condensed, merged
from slopewise.sources.progress import Pass
from slopewise.sources.source import Summary
from slopewise.sources.spool import Spool, Spooled
from slopewise.sources.threads import own_threads

Item = TypeVar("Item")

# Each thread holds a part in several forms, so the budget allows for no more than this many.
MOST_THREADS = 4

# A linear fit reads its blocks twice, which costs less than to write them once. Whatever asks
# for them again is iterating.
READS_BEFORE_SPILLING = 2
# Spilling only saves time, so it leaves the rest of the free disk to others.
DISK_SHARE = 0.5


class Room(Struct):
    """How many more bytes may be kept in memory between passes."""

    left: float


class Stream(Struct, Parts[Piece], Homebound, frozen=True):
    """`count` parts, each returned by `read`. `check` refuses a source that has changed.

    Examples
    --------
    >>> Stream(3, lambda k: "abc"[k], Room(0)).reduce(lambda k, letter: letter * k)
    'bcc'
    """

    count: int
    read: Callable[[int], Piece]
    room: Room
    check: Callable[[], None] = lambda: None

    def reduce(
        self, summarise: Callable[[int, Piece], Summary], only: Sequence[int] | None = None
    ) -> Summary:
        summary: Any = None
        for own in self.each(lambda k, piece: condensed(summarise(k, piece)), only):
            summary = condensed(merged([summary, own]))
        return summary

    def each(
        self, make: Callable[[int, Piece], Made], only: Sequence[int] | None = None
    ) -> Iterator[Made]:
        """Yield what is made of each part, in order."""
        numbers = range(self.count) if only is None else only
        progress = Pass() if only is None else None
        self.check()
        try:
            for done, made in enumerate(ahead(lambda k: make(k, self.read(k)), numbers), 1):
                if progress:
                    progress.report(done / self.count)
                yield made
        finally:
            # A change also explains any error that reading has just run into.
            self.check()

    def kept(self, make: Callable[[int, Piece], Made]) -> "Stream[Made]":
        keeper = _Keeper(self.count, lambda k: make(k, self.read(k)), self.room)
        return replace(self, read=keeper.read)  # type: ignore[arg-type]


def ahead(make: Callable[[Item], Made], items: Iterable[Item]) -> Iterator[Made]:
    """Map on several threads, taking up no more items than they are working on."""
    with own_threads() as allowed:
        threads, waiting = min(allowed, MOST_THREADS), deque[Future[Made]]()
        pool = _readers(threads, os.getpid(), threading.get_ident())
        try:
            for item in items:
                waiting.append(pool.submit(make, item))
                if len(waiting) > threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            wait([each for each in waiting if not each.cancel()])


@lru_cache(maxsize=8)
def _readers(count: int, process: int, caller: int) -> ThreadPoolExecutor:
    """Return the threads that read for one caller, on every pass.

    The allocator keeps freed memory for the thread that freed it, so new ones raise the peak.
    """
    return ThreadPoolExecutor(count)


class _Keeper(Generic[Made]):
    """Keeps parts in memory if all of them fit, else on disk once that pays and there is space."""

    def __init__(self, count: int, make: Callable[[int], Made], room: Room) -> None:
        self._count, self._make, self._room = count, make, room
        self._held: dict[int, Made] = {}
        self._spilled: dict[int, Spooled] = {}
        self._reads = [0] * count

    def read(self, k: int) -> Made:
        if k in self._held:
            return self._held[k]
        if k in self._spilled:
            spilled: Made = self._spilled[k].get()
            return spilled
        made = self._make(k)
        self._reads[k] += 1
        size = sys.getsizeof(made)
        needed = size * (self._count - len(self._held))
        if needed <= self._room.left:
            self._room.left -= size
            self._held[k] = made
        elif self._reads[k] > READS_BEFORE_SPILLING and needed < self._disk:
            self._spilled[k] = self._spool.put(made)
        return made

    @cached_property
    def _spool(self) -> Spool:
        return Spool()

    @cached_property
    def _disk(self) -> float:
        return DISK_SHARE * shutil.disk_usage(tempfile.gettempdir()).free
