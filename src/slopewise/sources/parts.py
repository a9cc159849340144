"""Rows that come in parts, which are never all in one process's memory."""

import math
import pickle
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from slopewise.sources.memory import cut
from slopewise.sources.source import Place, Rows, Summary, leafwise, merge

Piece = TypeVar("Piece", covariant=True)
Made = TypeVar("Made")


class Parts(Generic[Piece]):
    """Numbered pieces, which are the same every time that they are read.

    Those that are `remote` are on other machines, which send summaries and no rows.
    """

    remote = False

    @abstractmethod
    def reduce(
        self, summarise: Callable[[int, Piece], Summary], only: Sequence[int] | None = None
    ) -> Summary:
        """Summarise every piece, or `only` some, and merge the summaries in their order."""

    @abstractmethod
    def each(self, make: Callable[[int, Piece], Made]) -> Iterator[Made]:
        """Yield what is made of each piece, in order, with only a few under way at a time."""

    @abstractmethod
    def kept(self, make: Callable[[int, Piece], Made]) -> "Parts[Made]":
        """Return what is made of each piece, to be passed over several times."""


class Homebound:
    """What a function may hold but does not take along to workers, except for a few facts."""

    def facts(self) -> dict[str, Any]:
        """Return the attributes that workers can read."""
        return {}


class Blocks(list[Rows]):
    """The rows of one part. Whoever keeps them can ask how much memory that takes."""

    def __sizeof__(self) -> int:
        # Pickling finds every array, of any kind of block, and copies none that is contiguous.
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(list(self), protocol=5, buffer_callback=arrays.append)
        return len(outline) + sum(array.raw().nbytes for array in arrays)


def merged(summaries: Iterable[Any]) -> Any:
    """Merge summaries in order, on this thread. None stands for none at all."""
    # NaN and infinity are not looked for in the rows: they show in the summary.
    with np.errstate(over="ignore", invalid="ignore"):
        return reduce(merge, summaries, None)


def condensed(summary: Any) -> Any:
    """Return a summary whose size does not depend on its rows, by asking those that it holds."""
    return leafwise(lambda part: part.condensed() if hasattr(part, "condensed") else part, summary)


class _Census(Struct):
    """What the first pass shows: how many blocks there are of each place, length and width."""

    blocks: Counter[tuple[Place, int, float]] | None = None
    passes: int = 0


class Parted(Struct, Homebound, frozen=True):
    """A source over parts, each of which is any number of `Rows` of any length."""

    parts: Parts[Sequence[Rows]]
    changes: tuple[Callable[[Rows], Rows], ...] = ()
    filters: tuple[Callable[[Place], bool], ...] = ()
    stride: int = 1
    _census: _Census = field(default_factory=_Census)

    @property
    def rows(self) -> int:
        return sum(
            count * math.ceil(length / self.stride)
            for (place, length, _), count in self._counted().items()
            if all(keep(place) for keep in self.filters)
        )

    @property
    def stored(self) -> float:
        return max(stored for _, _, stored in self._counted())

    @property
    def passes(self) -> int:
        return self._census.passes

    def reduce(self, summarise: Callable[[Rows], Summary]) -> Summary:
        changes, filters, stride = self.changes, self.filters, self.stride
        counting = self._census.blocks is None

        def summarise_block(rows: Rows) -> Summary:
            for change in changes:
                rows = change(rows)
            return summarise(rows)

        def summarise_part(_: int, part: Sequence[Rows]) -> tuple[Any, list[Any]]:
            part = [rows for rows in part if len(rows)]
            wanted = (rows for rows in part if all(keep(rows.place) for keep in filters))
            if stride > 1:
                # A slice would be a view, and would keep all of its part in memory.
                wanted = (rows.take(np.arange(0, len(rows), stride)) for rows in wanted)
            blocks = (rows.take(each) for rows in wanted for each in cut(len(rows), rows.X.stored))
            shapes = [(rows.place, len(rows), rows.X.stored) for rows in part if counting]
            return merged(map(summarise_block, blocks)), shapes

        self._census.passes += stride == 1
        summary: Summary
        summary, shapes = self.parts.reduce(summarise_part)
        if counting:
            self._census.blocks = Counter(shapes)
        return summary

    def transform(self, change: Callable[[Rows], Rows]) -> "Parted":
        return replace(self, changes=(*self.changes, change))

    def where(self, keep: Callable[[Place], bool]) -> "Parted":
        return replace(self, filters=(*self.filters, keep))

    def sample(self, stride: int) -> "Parted":
        return replace(self, stride=self.stride * stride)

    def _counted(self) -> Counter[tuple[Place, int, float]]:
        if self._census.blocks is None:
            self.where(lambda place: False).reduce(len)
        return self._census.blocks or Counter()
