"""What the parts of a table have in common, and each part's cells brought into line with it."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, reduce

import polars as pl
from msgspec import Struct

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, as_type, common_type


class Outline(Struct, frozen=True):
    """The rows of each part, and every type in which some part holds each column."""

    lengths: tuple[int, ...]
    dtypes: Mapping[str, tuple[pl.DataType, ...]]
    levels: dict[str, pl.Series | None]
    has_types: bool
    separator: str | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, cells: Cells) -> "Outline":
        """Describe one part. A column without a value there has no say in its type."""
        found = {name: cells.dtype(name) for name in cells.names}
        dtypes = {k: (v,) if cells.rows and v != pl.Null else () for k, v in found.items()}
        levels = {name: cells.levels(name) for name in cells.names if dtypes[name]}
        return cls((cells.rows,), dtypes, levels, cells.has_types, cells.separator, cells.notes)

    def merge(self, other: "Outline") -> "Outline":
        dtypes = {
            name: tuple(dict.fromkeys(self.dtypes.get(name, ()) + other.dtypes.get(name, ())))
            for name in {**self.dtypes, **other.dtypes}
        }
        levels = {
            name: reduce(
                _union, [each.levels[name] for each in (self, other) if name in each.levels]
            )
            for name in self.levels | other.levels
        }
        return Outline(
            self.lengths + other.lengths,
            dtypes,
            levels,
            self.has_types and other.has_types,
            self.separator,
            self.notes + other.notes,
        )

    def is_mixed(self, name: str) -> bool:
        """Say whether parts hold a column in different types."""
        return len(self.dtypes[name]) > 1

    def dtype(self, name: str) -> pl.DataType:
        """Return the type in which every part's cells of a column are read."""
        if not self.is_mixed(name):
            return next(iter(self.dtypes[name]), pl.Null())
        return common_type(self.dtypes[name]) if self.has_types else pl.String()


def _union(first: pl.Series | None, second: pl.Series | None) -> pl.Series | None:
    """Return the levels of two parts, each of which may declare only those that it has."""
    if first is None or second is None:
        return None
    dtype = common_type([first.dtype, second.dtype])
    return pl.concat([as_type(first, dtype), as_type(second, dtype)]).unique(maintain_order=True)


class Plan(Struct, frozen=True, dict=True):
    """An outline, with the position at which each part starts in the table and in its file."""

    outline: Outline
    starts: Sequence[int]
    offsets: Sequence[int]
    files: Sequence[str | None]

    @cached_property
    def first(self) -> int:
        """The first part that has rows, if any has."""
        return next((k for k, length in enumerate(self.outline.lengths) if length), 0)

    def locate(self, number: int, cells: Cells, row: int) -> str:
        """Say where a row of a part is."""
        own = f"row {self.offsets[number] + row + 1:,}" if cells.has_types else cells.locate(row)
        return f"{own} of {file}" if (file := self.files[number]) else own


class PartCells(Cells):
    """Some columns of one part, in the types that the whole table has."""

    def __init__(self, plan: Plan, number: int, cells: Cells, names: Collection[str]) -> None:
        outline = plan.outline
        if cells.rows != outline.lengths[number]:
            raise InputError(
                f"Partition {number} had {outline.lengths[number]:,} rows, and now has "
                f"{cells.rows:,}. Give a table that is the same each time it is computed."
            )
        self.names, self.rows, self.start = tuple(names), cells.rows, plan.starts[number]
        self.has_types, self.separator = outline.has_types, outline.separator
        self._plan, self._number, self.own = plan, number, cells
        self._read = cells.only([name for name in self.names if name in cells.names])

    def values(self, name: str) -> pl.Series:
        outline = self._plan.outline
        if name not in self._read.names or outline.is_mixed(name):
            return self._spelt(name, outline.dtype(name))
        return as_type(self._read.values(name), outline.dtype(name))

    def verbatim(self, name: str) -> pl.Series:
        return self.values(name) if self.has_types else self._spelt(name, pl.String())

    def levels(self, name: str) -> pl.Series | None:
        return self._plan.outline.levels.get(name)

    def locate(self, row: int) -> str:
        return self._plan.locate(self._number, self.own, row)

    def is_last(self, row: int) -> bool:
        return super().is_last(row) and self._number == len(self._plan.starts) - 1

    def _spelt(self, name: str, dtype: pl.DataType) -> pl.Series:
        if name not in self._read.names:
            return pl.Series(dtype=dtype).clear(self.rows)
        return as_type(self._read.verbatim(name), dtype)
