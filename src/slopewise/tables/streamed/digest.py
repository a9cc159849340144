"""A long column as its distinct cells, which the rules for typing a column read in its place."""

from collections.abc import Callable

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, as_text
from slopewise.tables.wording import shown

# Twenty times the levels that a model may have. A column with more is numbers, dates or names.
MOST_SPELLINGS = 100_000
MOST_SHAPES = 10_000
# Groups and clusters need every label, and several arrays of their number in each summary.
MOST_LABELS = 5_000_000

_HASHES = 2**64 - 1


class Digest(Struct, frozen=True):
    """Each distinct `cell`, with how many `rows` have it and which is the `first`.

    Past `MOST_SPELLINGS`, a digest that need not be `whole` keeps the cells whose hash is at most
    `limit`, which is a sample from the whole table. Of the others it keeps one of each *shape*, so
    that a lone "call us" or "007" among a hundred million amounts is still seen.
    """

    name: str
    whole: bool
    cells: pl.DataFrame
    shapes: pl.DataFrame | None = None
    limit: int = _HASHES

    @classmethod
    def of(cls, name: str, series: pl.Series, start: int, whole: bool) -> "Digest":
        """Summarise the cells of the rows from position `start` on."""
        cell = as_text(series) if series.dtype in (pl.Categorical, pl.Enum) else series
        first = pl.int_range(start, start + len(cell), dtype=pl.Int64)
        rows = cell.to_frame("cell").with_columns(rows=pl.lit(1, pl.Int64), first=first)
        return cls(name, whole, _pooled(rows, "cell"))._bounded()

    def merge(self, other: "Digest") -> "Digest":
        cells = _pooled(pl.concat([self.cells, other.cells]), "cell")
        shapes = [each.shapes for each in (self, other) if each.shapes is not None]
        both = pl.concat(shapes) if shapes else None
        return Digest(self.name, self.whole, cells, both, min(self.limit, other.limit))._bounded()

    @property
    def is_complete(self) -> bool:
        """Whether every distinct cell is there."""
        return self.shapes is None

    @property
    def distinct(self) -> float:
        """The number of distinct cells, which is an estimate unless all are there."""
        return self.cells.height * _HASHES / self.limit

    @property
    def entries(self) -> pl.DataFrame:
        """The cells that stand for the column, in the order of their first rows."""
        shapes = [] if self.shapes is None else [self.shapes.select(self.cells.columns)]
        return pl.concat([self.cells, *shapes]).sort("first")

    def _bounded(self) -> "Digest":
        if self.whole and self.cells.height > MOST_LABELS:
            raise InputError(
                f"Column '{shown(self.name)}' has more than {MOST_LABELS:,} different labels, "
                "which is the limit for a table that is not in memory. Pool them, or raise "
                "--memory until the table fits."
            )
        if self.whole or (self.is_complete and self.cells.height <= MOST_SPELLINGS):
            return self
        hashes = self.cells["cell"].hash()
        limit = min(self.limit, hashes.sort()[min(MOST_SPELLINGS, len(hashes)) - 1])
        limit = limit if len(hashes) > MOST_SPELLINGS else self.limit
        shape = pl.col("cell").cast(pl.String).str.replace_all("[1-9][0-9]*", "1")
        dropped = self.cells.filter(hashes > limit).with_columns(shape=shape)
        shapes = dropped if self.shapes is None else pl.concat([self.shapes, dropped])
        shapes = _pooled(shapes.sort("first"), "shape").head(MOST_SHAPES).select(dropped.columns)
        return replace(self, cells=self.cells.filter(hashes <= limit), shapes=shapes, limit=limit)


def _pooled(entries: pl.DataFrame, key: str) -> pl.DataFrame:
    """Return the earliest entry for each key, with the rows of all of them."""
    earliest = pl.exclude(key, "rows").first()
    pooled = entries.group_by(key, maintain_order=True).agg(pl.col("rows").sum(), earliest)
    return pooled.select(entries.columns)


class DigestCells(Cells):
    """A digest's entries, as a column of a table of `rows` rows that begins as `head` does."""

    def __init__(self, digest: Digest, head: Cells, rows: int, locate: Callable[[int], str]):
        entries = digest.entries
        self.names, self.rows, self.repeats = (digest.name,), rows, entries["rows"].to_numpy()
        self.separator, self.has_types = head.separator, head.has_types
        self._cells, self._firsts, self._locate = entries["cell"], entries["first"], locate
        self._levels = head.levels(digest.name)

    def values(self, name: str) -> pl.Series:
        return self._cells

    def levels(self, name: str) -> pl.Series | None:
        return self._levels

    def locate(self, row: int) -> str:
        return self._locate(self._firsts[row])

    def is_last(self, row: int) -> bool:
        return super().is_last(self._firsts[row])
