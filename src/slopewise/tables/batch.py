"""Typed columns, a batch of rows at a time."""

import math
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from enum import Enum
from typing import Any, Protocol

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from slopewise.sources.source import Rows, Source, Summary
from slopewise.tables.column import Column

# A batch is shared out among the folds, so it is several of the engine's blocks long.
BATCH_CELLS = 2_000_000
FEWEST_ROWS, MOST_ROWS = 10_000, 160_000


class Role(Enum):
    """The key of a column that is not, or not only, a feature. Features go by their names."""

    TARGET = "target"
    WEIGHT = "weights"
    CLUSTER = "cluster"
    GROUP = "group"
    TIME = "time"


class Batch(Struct, frozen=True):
    """Some rows of some columns, and where each row stands in the whole table."""

    positions: NDArray[Any]
    columns: Mapping[Hashable, Column]

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, key: Hashable) -> Column:
        return self.columns[key]

    @property
    def weights(self) -> NDArray[Any]:
        """The weights, which are ones where the table has none."""
        return self[Role.WEIGHT].values if Role.WEIGHT in self.columns else np.ones(len(self))

    def take(self, rows: NDArray[Any] | slice) -> "Batch":
        """Return some of the rows, given their numbers or a mask."""
        if isinstance(rows, np.ndarray) and rows.dtype == np.bool_:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        columns = {key: column.take(rows) for key, column in self.columns.items()}
        return Batch(self.positions[rows], columns)

    def only(self, keys: Container[Hashable]) -> "Batch":
        """Return the same rows with fewer columns."""
        return Batch(self.positions, {k: v for k, v in self.columns.items() if k in keys})

    def with_values(self, key: Hashable, values: NDArray[Any]) -> "Batch":
        """Return the same rows with other values in one column."""
        return Batch(self.positions, {**self.columns, key: replace(self[key], values=values)})

    def merge(self, other: "Batch") -> "Batch":
        columns = {
            key: replace(column, values=np.concatenate([column.values, other[key].values]))
            for key, column in self.columns.items()
        }
        return Batch(np.concatenate([self.positions, other.positions]), columns)


class Batches(Protocol):
    """A table's rows, in batches that are the same on every pass."""

    @property
    def rows(self) -> int:
        """How many rows there are."""

    def first(self) -> Batch:
        """Return the first batch."""

    def reduce(self, summarise: Callable[[Batch], Summary]) -> Summary:
        """Summarise every batch, and merge the summaries in the table's order."""

    def encode(self, encoder: Callable[[Batch], list[Rows]]) -> Source:
        """Return the source of the blocks into which `encoder` turns each batch."""


class HeldBatches(Struct, frozen=True):
    """Batches that are views of columns in memory.

    The engine is imported where it is used, so that reading a table does not load SciPy.
    """

    batches: Sequence[Batch]

    @classmethod
    def of(cls, columns: Mapping[Hashable, Column], rows: int) -> "HeldBatches":
        """Cut whole columns into batches."""
        return cls.cut(Batch(np.arange(rows), columns))

    @classmethod
    def cut(cls, whole: Batch) -> "HeldBatches":
        """Cut any number of rows into batches."""
        from slopewise.sources.memory import evenly

        longest = min(max(BATCH_CELLS / max(len(whole.columns), 1), FEWEST_ROWS), MOST_ROWS)
        rows, count = len(whole), max(1, math.ceil(len(whole) / longest))
        return cls([whole.take(part) for part in evenly(rows, count + count % 2 * (count > 1))])

    @property
    def rows(self) -> int:
        return sum(map(len, self.batches))

    def first(self) -> Batch:
        return self.batches[0]

    def reduce(self, summarise: Callable[[Batch], Summary]) -> Summary:
        from slopewise.sources.memory import reduce_in_lanes

        return reduce_in_lanes(summarise, self.batches)

    def encode(self, encoder: Callable[[Batch], list[Rows]]) -> Source:
        from slopewise.sources.memory import Memory

        return Memory(self.reduce(encoder))
