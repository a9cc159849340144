"""The cells of a file or a frame, before any column is given a meaning."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import polars as pl

from slopewise.errors import InputError
from slopewise.tables.wording import listed


class Cells(ABC):
    """Named columns of equal length, and where each row came from."""

    names: tuple[str, ...]
    rows: int
    separator: str | None = None
    has_types = True  # whether text is text because somebody stored it so
    notes: tuple[str, ...] = ()

    @abstractmethod
    def values(self, name: str) -> pl.Series:
        """Return a column, as numbers if that loses nothing but their spelling."""

    def verbatim(self, name: str) -> pl.Series:
        """Return a column exactly as it was typed or stored."""
        return self.values(name)

    def levels(self, name: str) -> pl.Series | None:
        """Return the levels that a column declares, in their order."""
        dtype = self.values(name).dtype
        return dtype.categories if isinstance(dtype, pl.Enum) else None

    def locate(self, row: int) -> str:
        """Say where a row is, counting from 1."""
        return f"row {row + 1:,}"


class FrameCells(Cells):
    """A Polars frame."""

    def __init__(self, frame: pl.DataFrame, names: Sequence[str]) -> None:
        self.names, self.rows = tuple(names), frame.height
        self._columns = dict(zip(names, frame.get_columns(), strict=True))

    def values(self, name: str) -> pl.Series:
        return self._columns[name]


class StackedCells(Cells):
    """Several files with the same columns, one below the other."""

    def __init__(self, parts: Sequence[tuple[str, Cells]]) -> None:
        self._files, self._parts = zip(*parts, strict=True)
        first = self._parts[0]
        for file, part in parts:
            if odd := sorted(set(part.names) ^ set(first.names)):
                raise InputError(
                    f"'{file}' and '{self._files[0]}' have different columns: only one of them "
                    f"has {listed(odd)}. Give files with the same columns."
                )
        *self._starts, self.rows = accumulate((part.rows for part in self._parts), initial=0)
        self.names, self.separator = first.names, first.separator
        self.has_types = all(part.has_types for part in self._parts)
        self.notes = tuple(note for part in self._parts for note in part.notes)

    def values(self, name: str) -> pl.Series:
        pieces = [part.values(name) for part in self._parts]
        alike = len({piece.dtype for piece in pieces}) == 1
        return pl.concat(pieces) if alike else self.verbatim(name)

    def verbatim(self, name: str) -> pl.Series:
        pieces = [part.verbatim(name).to_frame(name) for part in self._parts]
        if any(piece.dtypes[0] == pl.String for piece in pieces):
            pieces = [piece.select(as_text(piece.to_series())) for piece in pieces]
        try:
            stacked: pl.DataFrame = pl.concat(pieces, how="vertical_relaxed")
        except pl.exceptions.PolarsError:
            return pl.concat([as_text(piece.to_series()) for piece in pieces])
        return stacked.to_series()

    def locate(self, row: int) -> str:
        index = bisect_right(self._starts, row) - 1
        return f"{self._parts[index].locate(row - self._starts[index])} of {self._files[index]}"


def is_opaque(series: pl.Series) -> bool:
    """Say whether cells hold lists, records, bytes or other things that have no spelling."""
    return series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object)


def as_text(series: pl.Series) -> pl.Series:
    """Return any column as text."""
    if is_opaque(series) or series.dtype == pl.Duration:
        spelt = [None if cell is None else str(cell) for cell in series.to_list()]
        return pl.Series(series.name, spelt, pl.String)
    return series.cast(pl.String)
