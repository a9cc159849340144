"""Rows in memory, passed over by several threads."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import pairwise

import numpy as np

from slopewise.sources.source import Rows, Summary, merge
from slopewise.sources.threads import own_threads

# A block stays in the processor's cache between two products, yet is long enough that threads
# seldom wait for Python's lock, and that a wide Gram matrix costs more to form than to merge.
BLOCK_NUMBERS = 400_000
FEWEST_ROWS, MOST_ROWS = 2_048, 32_768

# Blocks are dealt into lanes by their count alone, so that the order of merging, and with it
# every bit of the result, is the same on any number of threads.
LANES = 24

# With fewer numbers than this in a typical block, starting threads costs more than they save.
THREADED_NUMBERS = 60_000


def cut(rows: int, stored: float) -> list[slice]:
    """Return the slices that cut `rows` rows, of `stored` numbers each, into even blocks."""
    longest = min(max(BLOCK_NUMBERS / max(stored, 1), FEWEST_ROWS), MOST_ROWS)
    count = math.ceil(rows / longest)
    return _even(rows, count + count % 2 if count > 1 else 1)


def _even(length: int, count: int) -> list[slice]:
    return [slice(*ends) for ends in pairwise(length * k // count for k in range(count + 1))]


@dataclass(frozen=True)
class Memory:
    """A source over pieces of any length, which are cut into blocks as they are read."""

    pieces: Sequence[Rows]
    changes: tuple[Callable[[Rows], Rows], ...] = ()
    _passes: list[int] = field(default_factory=lambda: [0])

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
        blocks = [(piece, part) for piece in self.pieces for part in cut(len(piece), stored)]

        def summarise_block(block: tuple[Rows, slice]) -> Summary:
            rows, part = block
            if part.stop - part.start < len(rows):
                rows = rows.take(part)
            for change in self.changes:
                rows = change(rows)
            return summarise(rows)

        def run(lane: slice) -> Summary:
            # NaN and infinity are not looked for in the rows: they show in the summary.
            with np.errstate(over="ignore", invalid="ignore"):
                return reduce(merge, map(summarise_block, blocks[lane]))

        if len(blocks) == 1:
            return run(slice(None))
        lanes = _even(len(blocks), min(LANES, len(blocks)))
        with own_threads() as threads, np.errstate(over="ignore", invalid="ignore"):
            if threads == 1 or self.rows * (stored + 4) < THREADED_NUMBERS * len(blocks):
                return reduce(merge, map(run, lanes))
            with ThreadPoolExecutor(threads) as pool:
                return reduce(merge, pool.map(run, lanes))

    def transform(self, change: Callable[[Rows], Rows]) -> "Memory":
        return replace(self, changes=(*self.changes, change))

    def sample(self, stride: int) -> "Memory":
        every = slice(None, None, stride)
        return Memory([piece.take(every) for piece in self.pieces], self.changes)
