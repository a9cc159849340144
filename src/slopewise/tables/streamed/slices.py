"""Slices of a Parquet or Arrow file, cut so that a pass reads each row group only once."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache
from itertools import chain

import polars as pl
from msgspec import Struct

from slopewise.tables.cells import Cells, FrameCells
from slopewise.tables.files.input import unreadable
from slopewise.tables.streamed.pieces import Held, Stamp, Store, Stored

_Cuts = dict[tuple[str, range], Stored]


class Columnar(Struct, frozen=True):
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

    It is read `width` columns at a time, and cut. A group too large for memory keeps its cuts in a
    store for good. Any other holds each among the `Recent` until its slice asks for it.
    """

    def __init__(
        self, file: Columnar, slices: Sequence[range], width: int, keeper: "Store | Recent"
    ) -> None:
        self._file, self._slices, self._width, self._keeper = file, slices, width, keeper
        self._cuts: _Cuts = {}
        self._lock = threading.Lock()

    def read(self, names: Sequence[str], rows: range) -> list[pl.Series]:
        """Return some columns of one of the slices."""
        with self._lock:
            if isinstance(self._keeper, Recent):
                cuts = self._keeper.cuts(id(self))
                self._fill(cuts, names, rows, Held)
                return [cuts.pop((name, rows)).get() for name in names]
            self._fill(self._cuts, names, rows, self._keeper)
        return [self._cuts[name, rows].get() for name in names]

    def _fill(self, cuts: _Cuts, names: Sequence[str], rows: range, keep: Store) -> None:
        absent = [name for name in names if (name, rows) not in cuts]
        whole = range(self._slices[0].start, self._slices[-1].stop)
        for some in (absent[at : at + self._width] for at in range(0, len(absent), self._width)):
            for name, column in zip(some, self._file.read(some, whole), strict=True):
                for each in self._slices:
                    cuts[name, each] = keep(column.slice(each.start - whole.start, len(each)))


class Recent:
    """The cuts of the last two groups to be read. Those that no slice came for go with them."""

    def __init__(self) -> None:
        self.cuts: Callable[[int], _Cuts] = lru_cache(maxsize=2)(lambda group: {})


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
