"""Columns whose type is settled, and whose values are made from each part as it is read."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from slopewise.errors import InputError, LateError
from slopewise.sources.parts import Blocks, Parted, Parts, merged
from slopewise.sources.source import Rows, Source, Summary
from slopewise.tables.batch import Batch, HeldBatches
from slopewise.tables.cells import Cells, as_text
from slopewise.tables.column import Column, Kind, Label
from slopewise.tables.meaning.conventions import Conventions
from slopewise.tables.meaning.decide import Meaning
from slopewise.tables.meaning.notation import WITNESS_ROWS, Settler
from slopewise.tables.settings import Reading
from slopewise.tables.streamed.outline import PartCells, Plan
from slopewise.tables.wording import shown

Converter = Callable[[Cells], NDArray[Any]]


class Deferred(Column, frozen=True, kw_only=True):
    """A column without its values, which `convert` makes from a part's cells."""

    convert: Converter

    @classmethod
    def like(cls, column: Column, convert: Converter) -> "Deferred":
        """Return a column that has the type which some of its rows were given."""
        none = column.values[:0].copy()
        return cls(column.name, column.kind, none, column.labels, column.note, convert=convert)

    def on(self, cells: Cells) -> Column:
        """Return the column on the rows of a part."""
        try:
            return Column(self.name, self.kind, self.convert(cells), self.labels, self.note)
        except InputError as error:
            late = LateError(str(error))
            late.column = self.name
            raise late from None


class Lookup(Struct, frozen=True):
    """Gives each cell the value that it has in a complete digest, as `spelt` or as parsed."""

    name: str
    keys: pl.Series
    values: NDArray[Any]
    spelt: bool

    @classmethod
    def of(cls, cells: pl.Series, column: Column, spelt: bool) -> "Lookup":
        """Pair distinct cells with the values that they were given."""
        order = _key(cells).arg_sort()
        return cls(column.name, _key(cells).gather(order), column.values[order.to_numpy()], spelt)

    def __call__(self, cells: Cells) -> NDArray[Any]:
        keys = _key((cells.verbatim if self.spelt else cells.values)(self.name))
        places = self.keys.search_sorted(keys).clip(upper_bound=max(len(self.keys) - 1, 0))
        if not self.keys.gather(places).eq_missing(keys).all():
            raise InputError(
                f"Column '{shown(self.name)}' changed between passes. Give a table that is the "
                "same each time it is read."
            )
        return self.values.take(places.to_numpy())


def _key(cells: pl.Series) -> pl.Series:
    return cells if cells.dtype.is_float() or cells.dtype.is_integer() else as_text(cells)


class AsKind(Struct, frozen=True):
    """Reads each part as a model's column is read, by the conventions that the table settled."""

    name: str
    kind: Kind
    labels: tuple[Label, ...]
    reading: Reading
    settled: Conventions
    inferred: bool

    def __call__(self, cells: Cells) -> NDArray[Any]:
        name, settled = self.name, self.settled
        wanted: dict[str, Any] = {
            setting: convention
            for setting in ("decimal", "date_order")
            if (convention := getattr(settled, setting).get(name))
        }
        settler = Settler(cells, replace(self.reading, **wanted), settled)
        meaning = Meaning(name, cells, self.reading.na, settler)
        try:
            values = meaning.as_kind(self.kind, self.labels).values
        except InputError:
            if self.inferred:
                meaning.inferred()  # refuses the same cell without speaking of a model
            raise
        if any(getattr(settler.settled, k).get(name, v) != v for k, v in wanted.items()):
            raise InputError(
                f"Column '{shown(name)}' mixes two ways to write a {self.kind}: the rows from "
                f"{cells.locate(0)} on differ from the others. Write them all one way."
            )
        return values


class Batcher(Struct, frozen=True):
    """Makes a part's batches. It is all that a worker is sent of a table."""

    plan: Plan
    columns: Mapping[Hashable, Deferred]

    def whole(self, number: int, cells: Cells) -> Batch:
        """Return all the rows of a part."""
        names = dict.fromkeys(column.name for column in self.columns.values())
        part = PartCells(self.plan, number, cells, names)
        columns = {key: column.on(part) for key, column in self.columns.items()}
        return Batch(np.arange(part.start, part.start + part.rows), columns)

    def __call__(self, number: int, cells: Cells) -> Iterator[Batch]:
        """Yield a part's batches. Only a table without any rows has an empty one."""
        if cells.rows or self.plan.outline.lengths[number] or number == self.plan.first:
            yield from HeldBatches.cut(self.whole(number, cells)).batches


class PartBatches(Struct, frozen=True):
    """Batches that are read part by part.

    The first pass may also count gaps into `gaps`, by name: those of the `uncounted` columns from
    their batches, and those of the table's `others` by that function of each part.
    """

    parts: Parts[Cells]
    batcher: Batcher
    gaps: dict[str, int]
    uncounted: Mapping[str, Hashable]
    others: Callable[[int, Cells], dict[str, int]] | None

    @property
    def rows(self) -> int:
        return sum(self.batcher.plan.outline.lengths)

    def first(self) -> Batch:
        batcher, number = self.batcher, self.batcher.plan.first

        def head(k: int, cells: Cells) -> Batch:
            # A slice would be a view, and would keep all of its part in memory.
            return batcher.whole(k, cells).take(np.arange(min(cells.rows, WITNESS_ROWS)))

        return self.parts.reduce(head, [number])

    def reduce(self, summarise: Callable[[Batch], Summary]) -> Summary:
        batcher, others = self.batcher, None if self.gaps else self.others
        keys = self.uncounted if others else {}

        def counted(batch: Batch) -> tuple[Summary, dict[str, int]]:
            gaps = {name: int(np.count_nonzero(batch[key].gaps)) for name, key in keys.items()}
            return summarise(batch), gaps

        def of_part(k: int, cells: Cells) -> Any:
            return merged([*map(counted, batcher(k, cells)), (None, others and others(k, cells))])

        summary: Summary
        summary, gaps = self.parts.reduce(of_part)
        self.gaps.update(gaps)
        return summary

    def encode(self, encoder: Callable[[Batch], list[Rows]]) -> Source:
        batcher = self.batcher

        def blocks(number: int, cells: Cells) -> Blocks:
            return Blocks(rows for batch in batcher(number, cells) for rows in encoder(batch))

        return Parted(self.parts.kept(blocks))
