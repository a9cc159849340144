"""Rows on a GPU, passed over in blocks long enough to keep it busy."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from slopewise.blocks.device import DeviceArray
from slopewise.sources.memory import Memory, evenly
from slopewise.sources.source import Rows, Summary, leafwise, merge

# Each block costs dozens of launches and a wait for its summary, so blocks are as long as there
# is commonly room for: a widened or weighted copy of one takes 2 GB.
BLOCK_NUMBERS = 2**28
# What a pass holds for each row beside its columns: margins, losses, slopes and the like.
SCRATCH_NUMBERS = 8


class Resident(Memory, frozen=True):
    """A source over pieces on a device. Summaries come to the host, and `Rows` stay."""

    def reduce(self, summarise: Callable[[Rows], Summary]) -> Summary:
        self._passes[0] += 1
        longest = BLOCK_NUMBERS / (self.stored + SCRATCH_NUMBERS)

        def summarise_block(rows: Rows) -> Any:
            for change in self.changes:
                rows = change(rows)
            return leafwise(_fetched, summarise(rows))

        blocks = (
            piece if len(piece) <= longest else piece.take(part)
            for piece in self.pieces
            for part in evenly(len(piece), math.ceil(len(piece) / longest))
        )
        with np.errstate(over="ignore", invalid="ignore"):
            summary: Summary = reduce(merge, map(summarise_block, blocks))
        return summary

    def sample(self, stride: int) -> "Resident":
        return Resident(super().sample(stride).pieces, self.changes)


def held(pieces: Sequence[Rows]) -> Memory:
    """Return a source over pieces, wherever they lie."""
    return Resident(pieces) if pieces and isinstance(pieces[0].y, DeviceArray) else Memory(pieces)


def _fetched(summary: Any) -> Any:
    if isinstance(summary, list):
        return [leafwise(_fetched, each) for each in summary]
    return np.asarray(summary) if isinstance(summary, DeviceArray) else summary
