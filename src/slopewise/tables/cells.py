"""The cells of a file or a frame, before any column is given a meaning."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.wording import listed

# NumPy asks the system for huge pages for a large array, which spares 500 page faults in each 2 MB.
_SLAB_BYTES = 2**25


class Cells(ABC):
    """Named columns of equal length, and where each row came from."""

    names: tuple[str, ...]
    rows: int
    separator: str | None = None
    decimal = "."  # the mark of the numbers that were parsed as they were read
    has_types = True  # whether text is text because somebody stored it so
    notes: tuple[str, ...] = ()
    repeats: NDArray[Any] | None = None  # how many rows each cell stands for, if not one

    @abstractmethod
    def values(self, name: str) -> pl.Series:
        """Return a column, as numbers if that loses nothing but their spelling."""

    def plain_numbers(self, name: str) -> NDArray[np.float64] | None:
        """Return a column that is already an array of numbers, or None if it needs `values`."""
        return None

    def to_floats(self, numbers: pl.Series) -> NDArray[np.float64]:
        """Return the `values` of a column of numbers, with NaN for a gap."""
        return numbers.cast(pl.Float64).to_numpy()

    def verbatim(self, name: str) -> pl.Series:
        """Return a column exactly as it was typed or stored."""
        return self.values(name)

    def only(self, names: Collection[str]) -> "Cells":
        """Return cells in which some columns are at hand, reading them together if need be."""
        return self

    def dtype(self, name: str) -> pl.DataType:
        """Return a column's type, if possible without reading it."""
        return self.values(name).dtype

    def levels(self, name: str) -> pl.Series | None:
        """Return the levels that a column declares, in their order."""
        dtype = self.dtype(name)
        return dtype.categories if isinstance(dtype, pl.Enum) else None

    def locate(self, row: int) -> str:
        """Say where a row is, counting from 1."""
        return f"row {row + 1:,}"

    def is_last(self, row: int) -> bool:
        """Say whether a row is the last of several."""
        return row == self.rows - 1 > 0


class HeldCells(Cells):
    """Cells in memory, whose numbers share a few large arrays if they have to be copied."""

    def to_floats(self, numbers: pl.Series) -> NDArray[np.float64]:
        values = super().to_floats(numbers)
        if numbers.n_chunks() == 1 or not values.size:
            return values
        if not self._spare:
            count = min(len(self.names), _SLAB_BYTES // values.nbytes + 1)
            self._spare.extend(np.empty((count, len(values)))[::-1])
        # Polars reuses its own copy's memory for the next column.
        (kept := self._spare.pop())[:] = values
        return kept

    @cached_property
    def _spare(self) -> list[NDArray[np.float64]]:
        return []


class FrameCells(HeldCells):
    """A Polars frame."""

    def __init__(self, frame: pl.DataFrame, names: Sequence[str]) -> None:
        self.names, self.rows = tuple(names), frame.height
        self._columns = dict(zip(names, frame.get_columns(), strict=True))

    def values(self, name: str) -> pl.Series:
        return self._columns[name]


class StackedCells(HeldCells):
    """Several files with the same columns, one below the other."""

    def __init__(self, parts: Sequence[tuple[str, Cells]]) -> None:
        self._files, self._parts = zip(*parts, strict=True)
        first = self._parts[0]
        check_alike([(file, part.names) for file, part in parts])
        *self._starts, self.rows = accumulate((part.rows for part in self._parts), initial=0)
        self.names, self.separator, self.decimal = first.names, first.separator, first.decimal
        self.has_types = all(part.has_types for part in self._parts)
        self.notes = tuple(note for part in self._parts for note in part.notes)

    def values(self, name: str) -> pl.Series:
        pieces = [part.values(name) for part in self._parts]
        alike = len({piece.dtype for piece in pieces}) == 1
        alike &= all(part.decimal == self.decimal for part in self._parts)
        return pl.concat(pieces) if alike else self.verbatim(name)

    def verbatim(self, name: str) -> pl.Series:
        pieces = [part.verbatim(name) for part in self._parts]
        dtype = common_type([piece.dtype for piece in pieces])
        return pl.concat([as_type(piece, dtype) for piece in pieces])

    def locate(self, row: int) -> str:
        index = bisect_right(self._starts, row) - 1
        return f"{self._parts[index].locate(row - self._starts[index])} of {self._files[index]}"


def check_alike(files: Sequence[tuple[str, Collection[str]]]) -> None:
    """Refuse files, given with the names of their columns, that do not have the same ones."""
    first, expected = files[0]
    for file, names in files:
        if odd := sorted(set(names) ^ set(expected)):
            raise InputError(
                f"'{file}' and '{first}' have different columns: only one of them has "
                f"{listed(odd)}. Give files with the same columns."
            )


def common_type(dtypes: Sequence[pl.DataType]) -> pl.DataType:
    """Return the type that holds the cells of several, which failing all else is text."""
    if pl.String in dtypes:
        return pl.String()
    try:
        empty = [pl.DataFrame(schema={"cell": dtype}) for dtype in dtypes]
        return pl.concat(empty, how="vertical_relaxed").dtypes[0]
    except pl.exceptions.PolarsError:
        return pl.String()


def as_type(series: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Return cells in a type that `common_type` gave."""
    if series.dtype == dtype:
        return series
    if series.null_count() == len(series):
        return pl.Series(dtype=dtype).clear(len(series))
    return as_text(series) if dtype == pl.String else series.cast(dtype)


def is_opaque(series: pl.Series) -> bool:
    """Say whether cells hold lists, records, bytes or other things that have no spelling."""
    return series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object)


def as_text(series: pl.Series) -> pl.Series:
    """Return any column as text."""
    if is_opaque(series) or series.dtype == pl.Duration:
        spelt = [None if cell is None else str(cell) for cell in series.to_list()]
        return pl.Series(series.name, spelt, pl.String)
    return series.cast(pl.String)
