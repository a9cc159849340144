"""Slices of a Parquet or Arrow file, cut so that a pass reads each row group only once."""

import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import polars as pl

from slopewise.tables.cells import Cells, FrameCells
from slopewise.tables.content import unreadable
from slopewise.tables.pieces import Held, Stamp, Store, Stored


@dataclass(frozen=True)
class Columnar:
    """A file, with the names and types of its columns."""

    query: pl.LazyFrame
    dtypes: Mapping[str, pl.DataType]
    stamp: Stamp
    form: str

    def read(self, names: Sequence[str], rows: range) -> list[pl.Series]:
        """Return some rows of some columns."""
        if not names:
            return []
        self.stamp.check()
        places = {name: place for place, name in enumerate(self.dtypes)}
        query = self.query.slice(rows.start, len(rows)).select(pl.nth([places[n] for n in names]))
        with unreadable(f"'{self.stamp.path}'", self.form):
            return query.collect().get_columns()


def group_rows(query: pl.LazyFrame, rows: int, least: int) -> int:
    """Return the rows of a file's first row group, if it has more than the `least` in all.

    Polars reads each group into a chunk of its own, and writers make nearly all of one length.
    """
    wanted = 2 * least
    while rows > least:
        first = query.select(pl.nth(0)).head(wanted).collect(engine="in-memory").to_series()
        if first.n_chunks() > 1 or wanted >= rows:
            return first.chunk_lengths()[0] or least
        wanted *= 4
    return least


class LongGroup:
    """A row group of several slices. Polars would read all of it for each of them.

    It is read `width` columns at a time, and cut. Each cut waits in memory until its slice asks
    for it or, if the group is too large for that, is kept for good in a `store`.
    """

    def __init__(
        self, file: Columnar, slices: Sequence[range], width: int, store: Store | None
    ) -> None:
        self._file, self._slices, self._width, self._store = file, slices, width, store
        self._cuts: dict[tuple[str, range], Stored] = {}
        self._lock = threading.Lock()

    def read(self, names: Sequence[str], rows: range) -> list[pl.Series]:
        """Return some columns of one of the slices."""
        with self._lock:
            absent = [name for name in names if (name, rows) not in self._cuts]
            for at in range(0, len(absent), self._width):
                self._cut(absent[at : at + self._width])
            take = self._cuts.__getitem__ if self._store else self._cuts.pop
            cuts = [take((name, rows)) for name in names]
        return [cut.get() for cut in cuts]

    def _cut(self, names: Sequence[str]) -> None:
        whole, keep = range(self._slices[0].start, self._slices[-1].stop), self._store or Held
        for name, column in zip(names, self._file.read(names, whole), strict=True):
            for rows in self._slices:
                self._cuts[name, rows] = keep(column.slice(rows.start - whole.start, len(rows)))


class SliceCells(Cells):
    """Some rows of a file, or of a long `group` in it."""

    def __init__(
        self, file: Columnar, rows: range, store: Store, group: LongGroup | None = None
    ) -> None:
        self.names, self.rows = tuple(file.dtypes), len(rows)
        self._dtypes, self._range, self._read = file.dtypes, rows, (group or file).read
        self._store, self._remembered = store, dict[str, Stored]()

    def only(self, names: Collection[str]) -> Cells:
        known = [name for name in names if name in self._remembered]
        others = [name for name in names if name not in self._remembered]
        recalled = (self._remembered[name].get().cast(self._dtypes[name]) for name in known)
        columns = list(chain(recalled, self._read(others, self._range)))
        return FrameCells(pl.DataFrame(columns), [*known, *others])

    def remember(self, names: Collection[str]) -> Cells:
        """Read some columns, and store them as codes so that the file is not asked again."""
        cells = self.only([name for name in names if name in self._dtypes])
        for name in cells.names:
            if name not in self._remembered and (copy := _compact(cells.values(name))) is not None:
                self._remembered[name] = self._store(copy)
        return cells

    def values(self, name: str) -> pl.Series:
        return self.only([name]).values(name)

    def dtype(self, name: str) -> pl.DataType:
        return self._dtypes[name]


def _compact(column: pl.Series) -> pl.Series | None:
    """Return a column in little space, or None for names and prose, which no model will read."""
    if column.dtype.is_integer():
        return column.shrink_dtype()
    if column.dtype != pl.String:
        return column
    distinct = column.unique().drop_nulls()
    if 2 * len(distinct) <= len(column):
        return column.cast(pl.Enum(distinct))
    return column if distinct.str.contains(r"^\W{0,3}\d").all() else None
