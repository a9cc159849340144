"""Rows in memory, passed over by several threads."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import TypeVar

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from slopewise.sources.crew import share_out
from slopewise.sources.source import Place, Rows, Summary, merge
from slopewise.sources.threads import own_threads

Piece = TypeVar("Piece")

# A block stays in the processor's cache between two products, yet is long enough that threads
# seldom wait for Python's lock, and that a wide Gram matrix costs more to form than to merge.
BLOCK_NUMBERS = 600_000
FEWEST_ROWS, MOST_ROWS = 2_048, 65_536

# Blocks are dealt into lanes by their count alone, so that the order of merging, and with it
# every bit of the result, is the same on any number of threads.
LANES = 24

# With fewer numbers than this in a typical block, starting threads costs more than they save.
THREADED_NUMBERS = 60_000

# The GNU allocator hands freed memory back to the system, to be paged in again for the next block,
# until it has seen one large array freed. Showing it one takes a third off a streamed pass.
np.empty(32_000_000, np.uint8)


def cut(rows: int, stored: float, fewest: int = FEWEST_ROWS) -> list[slice]:
    """Return the slices that cut `rows` rows, of `stored` numbers each, into even blocks."""
    if rows <= fewest or (rows <= MOST_ROWS and rows * stored <= BLOCK_NUMBERS):
        return [slice(0, rows)]
    longest = min(max(BLOCK_NUMBERS / max(stored, 1), fewest), MOST_ROWS)
    count = math.ceil(rows / longest)
    return evenly(rows, count + count % 2 if count > 1 else 1)


def evenly(length: int, count: int) -> list[slice]:
    """Return `count` slices that share out `length` items."""
    return [slice(*ends) for ends in pairwise(length * k // count for k in range(count + 1))]


def reduce_in_lanes(
    summarise: Callable[[Piece], Summary], pieces: Sequence[Piece], *, threaded: bool = True
) -> Summary:
    """Summarise each piece, on the threads that the caller allows, and merge them in order."""

    def run(lane: slice) -> Summary:
        return reduce(merge, map(summarise, pieces[lane]))

    # NaN and infinity are not looked for in the rows: they show in the summary.
    with np.errstate(over="ignore", invalid="ignore"):
        if len(pieces) == 1:
            return summarise(pieces[0])
        lanes = evenly(len(pieces), min(LANES, len(pieces)))
        with own_threads() as threads:
            return share_out(run, lanes, threads if threaded else 1)


class Memory(Struct, frozen=True):
    """A source over pieces of any length, which are cut into blocks as they are read."""

    pieces: Sequence[Rows]
    changes: tuple[Callable[[Rows], Rows], ...] = ()
    _passes: list[int] = field(default_factory=lambda: [0])
    fewest: int = FEWEST_ROWS

    @property
    def rows(self) -> int:
        return sum(map(len, self.pieces))

    @property
    def stored(self) -> float:
        return self.pieces[0].X.stored

    @property
    def passes(self) -> int:
        return self._passes[0]

    def reduce(self, summarise: Callable[[Rows], Summary]) -> Summary:
        self._passes[0] += 1
        stored = self.stored
        blocks = [
            (rows, part) for rows in self.pieces for part in cut(len(rows), stored, self.fewest)
        ]

        def summarise_block(block: tuple[Rows, slice]) -> Summary:
            rows, part = block
            if part.stop - part.start < len(rows):
                rows = rows.take(part)
            for change in self.changes:
                rows = change(rows)
            return summarise(rows)

        small = self.rows * (stored + 4) < THREADED_NUMBERS * len(blocks)
        return reduce_in_lanes(summarise_block, blocks, threaded=not small)

    def transform(self, change: Callable[[Rows], Rows]) -> "Memory":
        return replace(self, changes=(*self.changes, change))

    def where(self, keep: Callable[[Place], bool]) -> "Memory":
        return replace(self, pieces=[piece for piece in self.pieces if keep(piece.place)])

    def sample(self, stride: int) -> "Memory":
        every = slice(None, None, stride)
        return Memory([piece.take(every) for piece in self.pieces], self.changes)
