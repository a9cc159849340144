"""What the engine asks of a supply of rows, and how the summaries of two blocks merge."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from msgspec import Struct

from slopewise.blocks.block import Block, Indices, Matrix, Vector

Summary = TypeVar("Summary")


class Place(NamedTuple):
    """The cell of the cross-validation that some rows are in, and what they are used for."""

    cell: int = 0
    fitted: bool = True
    scored: bool = True


class Rows(Struct, frozen=True):
    """Some rows of a design, with what belongs to each.

    `y` holds numbers, one column for each target, or else one class code for each row.
    `positions` says where the rows stand in the caller's table, and `clusters` holds a code for
    each where errors are clustered.
    """

    X: Block
    y: Matrix
    weights: Vector | None = None
    positions: Indices | None = None
    clusters: Indices | None = None
    place: Place = Place()

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: slice | Indices) -> "Rows":
        """Return some of the rows."""
        weights, positions, clusters = (
            each if each is None else each[rows]
            for each in (self.weights, self.positions, self.clusters)
        )
        return Rows(self.X.take(rows), self.y[rows], weights, positions, clusters, self.place)

    def with_columns(self, X: Block) -> "Rows":
        """Return the same rows under another design."""
        return Rows(X, self.y, self.weights, self.positions, self.clusters, self.place)

    @property
    def each_weight(self) -> Vector:
        """The weights, which are ones where none were given."""
        return np.ones(len(self), like=self.y) if self.weights is None else self.weights


class Source(Protocol):
    """Rows that can be passed over, block by block, any number of times."""

    @property
    def rows(self) -> int:
        """How many rows there are."""

    @property
    def stored(self) -> float:
        """How many numbers are stored for each row."""

    @property
    def passes(self) -> int:
        """How many passes have been made, here and through transformed views."""

    def reduce(self, summarise: Callable[[Rows], Summary]) -> Summary:
        """Summarise every block, and merge the summaries in an order that never varies."""

    def transform(self, change: Callable[[Rows], Rows]) -> "Source":
        """Return a view in which every block is changed as it is read."""

    def where(self, keep: Callable[[Place], bool]) -> "Source":
        """Return a view of the blocks in some places."""

    def sample(self, stride: int) -> "Source":
        """Return one row in every `stride`, from across the whole table."""


def merge(first: Any, second: Any) -> Any:
    """Return the summary of two sets of rows, given the summary of each.

    A value with a `merge` method is asked, tuples merge field by field and dictionaries key by
    key, None stands for no rows, and anything else is added: numbers and arrays are summed, and
    lists are joined.
    """
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        return first | {key: merge(first.get(key), value) for key, value in second.items()}
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, tuple):
        fields = map(merge, first, second)
        return first._make(fields) if hasattr(first, "_make") else tuple(fields)
    return first + second


def leafwise(change: Callable[[Any], Any], summary: Any) -> Any:
    """Return a summary with every value in its tuples and dictionaries changed."""
    if isinstance(summary, dict):
        return {key: leafwise(change, value) for key, value in summary.items()}
    if isinstance(summary, tuple):
        return getattr(summary, "_make", tuple)(leafwise(change, each) for each in summary)
    return change(summary)
