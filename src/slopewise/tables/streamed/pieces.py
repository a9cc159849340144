"""Some rows of a table that is not in memory, whose columns are read when they are asked for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import polars as pl
from msgspec import Struct

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, as_text


class Stamp(NamedTuple):
    """A file as it was when it was opened."""

    path: Path
    state: tuple[int, int] | None

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        try:
            status = path.stat()
        except OSError:
            return cls(path.absolute(), None)
        return cls(path.absolute(), (status.st_size, status.st_mtime_ns))

    def check(self) -> None:
        """Refuse a file that is no longer the same."""
        if (now := self.of(self.path)).state is None:
            raise InputError(
                f"'{self.path}' is gone, or a worker cannot see it. Keep it in place, at the same "
                "path on every machine, until the work is done."
            )
        if now != self:
            raise InputError(
                f"'{self.path}' changed while it was being read. Wait until it is complete, or "
                "work on a copy."
            )


class Stored(Protocol):
    """A value that is kept somewhere."""

    def get(self) -> Any: ...


class Held(Struct, frozen=True):
    """A value that is kept in memory."""

    value: Any

    def get(self) -> Any:
        return self.value


class Store(Protocol):
    """Keeps a value."""

    def __call__(self, value: Any, /) -> Stored: ...


class StoredCells(Cells):
    """Columns that were put in a store one by one."""

    def __init__(self, columns: Mapping[str, pl.Series], rows: int, store: Store) -> None:
        columns = {name: _storable(column) for name, column in columns.items()}
        self.names, self.rows = tuple(columns), rows
        self._dtypes = {name: column.dtype for name, column in columns.items()}
        self._columns = {name: store(column) for name, column in columns.items()}
        self._size = sum(column.estimated_size() for column in columns.values())

    def values(self, name: str) -> pl.Series:
        column: pl.Series = self._columns[name].get()
        return column

    def dtype(self, name: str) -> pl.DataType:
        return self._dtypes[name]

    def __sizeof__(self) -> int:
        return int(self._size)


def _storable(column: pl.Series) -> pl.Series:
    return as_text(column).cast(pl.Binary) if column.dtype == pl.Object else column


def check_stamps(stamps: Sequence[Stamp]) -> None:
    """Refuse files of which any has changed."""
    for stamp in stamps:
        stamp.check()
