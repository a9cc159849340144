"""A table that is read a part at a time, here or on Dask's workers."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import replace

from slopewise.errors import LateError
from slopewise.sources.parts import Homebound, Parts
from slopewise.sources.progress import aside
from slopewise.sources.source import Summary
from slopewise.tables.batch import Batches, HeldBatches
from slopewise.tables.cells import Cells, FrameCells, as_text, check_alike, is_opaque
from slopewise.tables.column import EXACT, IDENTIFIER, Column, Kind, Label
from slopewise.tables.frames import make_frame
from slopewise.tables.meaning.conventions import Conventions
from slopewise.tables.meaning.decide import Meaning
from slopewise.tables.meaning.notation import WITNESS_ROWS, Settler
from slopewise.tables.settings import Reading
from slopewise.tables.streamed.deferred import AsKind, Batcher, Deferred, Lookup, PartBatches
from slopewise.tables.streamed.digest import MOST_SPELLINGS, Digest, DigestCells
from slopewise.tables.streamed.outline import Outline, PartCells, Plan
from slopewise.tables.streamed.slices import SliceCells
from slopewise.tables.table import Derive, Table, check_kept, exact_types, retyped
from slopewise.tables.wording import shown


class PartedTable(Table, Homebound):
    """A table whose columns have their types but no values. `batches` reads those.

    Stored numbers and dates are typed by the first rows. Any other column is typed by a digest of
    all its cells, through the same `Meaning` as a column in memory.
    """

    def __init__(
        self,
        parts: Parts[Cells],
        plan: Plan,
        reading: Reading,
        learnt: Conventions,
        kind: str = "polars",
        paths: tuple[Path, ...] = (),
    ) -> None:
        self.parts, self.plan, self._learnt = parts, plan, learnt
        self._reading = Reading(**{f.name: getattr(reading, f.name) for f in fields(Reading)})
        self._digests: dict[str, Digest] = {}
        self._gaps: dict[str, int] = {}
        head = self.over(list(plan.outline.dtypes), _Head, [plan.first])
        head.notes = plan.outline.notes
        super().__init__(head, reading, learnt, kind, paths=paths)
        self.rows, self.remote = sum(plan.outline.lengths), parts.remote

    def facts(self) -> dict[str, Any]:
        return {"names": self.names, "rows": self.rows}

    def over(
        self,
        names: Sequence[str],
        summarise: Callable[[PartCells], Summary],
        only: Sequence[int] | None = None,
    ) -> Summary:
        """Summarise some columns' cells in every part, or in `only` some."""
        plan = self.plan
        return self.parts.reduce(lambda k, own: summarise(PartCells(plan, k, own, names)), only)

    def examine(
        self, names: Collection[str], labelled: Collection[str], target: str | None
    ) -> None:
        def needs_digest(name: str) -> bool:
            head = self._cells.values(name)
            if is_opaque(head):
                return False
            # A target that begins with only two values may turn out to be classes.
            is_doubtful = name == target and head.drop_nulls().n_unique() <= 2
            return name in labelled or is_doubtful or not self._is_plain(name)

        self._read_digests({name: name in labelled for name in names if needs_digest(name)})

    def column(self, name: str, *, category: bool = False) -> Column:
        if category:
            return self._category(name)
        if name not in self._typed:
            self._typed[name] = self._inferred(name)
        return self._typed[name]

    def column_as(self, name: str, kind: Kind, labels: Sequence[Label] = ()) -> Column:
        if kind in ("number", "date") and self._cells.dtype(name) in (pl.String, pl.Categorical):
            # What 03/04 means may be shown only by a cell in another part.
            digest = self._digest(name, whole=False)
            column = self._meaning_of(digest).as_kind(kind, labels)
            return self._by_digest(digest, column, inferred=False)
        none = np.zeros(0, np.int32 if kind == "category" else np.float64)
        return self._by_kind(Column(name, kind, none, tuple(labels)), inferred=False)

    def batches(self, columns: Mapping[Hashable, Column], *, counting: bool = False) -> PartBatches:
        deferred: Any = dict(columns)
        own = {
            each.name: key for key, each in columns.items() if self._typed.get(each.name) is each
        }
        others = (
            self._counter([name for name in self.names if name not in own]) if counting else None
        )
        return PartBatches(self.parts, Batcher(self.plan, deferred), self._gaps, own, others)

    def cell(self, name: str, row: int) -> str:
        number, own = self._place(row)
        found = self.over(
            [name], lambda cells: as_text(cells.verbatim(name)[own:][:1])[0], [number]
        )
        return shown(found or "")

    def gaps(self, name: str) -> int:
        if not self._gaps:
            # Whoever asks for one column's gaps goes on to ask for the others'.
            self._gaps |= self.parts.reduce(self._counter(self.names))
        return self._gaps[name]

    def locate(self, row: int) -> str:
        number, own = self._place(row)
        return self.over([], lambda cells: cells.locate(own), [number])

    def derived(self, batches: Batches, derive: Derive, keep: Sequence[str]) -> Any:
        return pl.concat(self.derived_parts(batches, derive, keep))

    def derived_parts(
        self, batches: Batches, derive: Derive, keep: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        plan, names, columns_of = self.plan, self.kept(keep), self.on_part(batches, derive)
        types: dict[str, list[list[Any]]] = {}
        if names and not plan.outline.has_types:
            types = self.over(names, lambda c: {n: [exact_types(c.verbatim(n))] for n in names})

        def frame(number: int, cells: Cells) -> pl.DataFrame:
            part, columns = PartCells(plan, number, cells, names), columns_of(number, cells)
            check_kept(names, columns)
            kept = {name: retyped(part.verbatim(name), types.get(name, [[]])) for name in names}
            result: pl.DataFrame = make_frame("polars", {**kept, **columns})
            return result

        return self.parts.each(frame)

    def on_part(
        self, batches: Batches, derive: Derive
    ) -> Callable[[int, Cells], Mapping[str, Any]]:
        """Return the function that derives columns from one part's share of some batches."""
        assert isinstance(batches, PartBatches)
        batcher = batches.batcher
        return lambda number, cells: derive(HeldBatches.cut(batcher.whole(number, cells)))

    def _place(self, row: int) -> tuple[int, int]:
        number = bisect_right(self.plan.starts, row) - 1
        return number, int(row) - self.plan.starts[number]

    def _counter(self, names: Sequence[str]) -> Callable[[int, Cells], dict[str, int]]:
        """Return the function that counts some columns' gaps in a part."""
        typed: Any = {name: self._typed[name] for name in names if name in self._typed}
        plan, reading, learnt = self.plan, self._reading, self._learnt

        def count(number: int, own: Cells) -> dict[str, int]:
            cells = PartCells(plan, number, own, names)
            settler, counts = Settler(cells, reading, learnt), {}
            for name in names:
                meaning = Meaning(name, cells, reading.na, settler)
                try:
                    gaps = typed[name].on(cells).gaps if name in typed else meaning.gaps()
                except LateError:
                    gaps = meaning.gaps()
                counts[name] = int(np.count_nonzero(gaps))
            return counts

        return count

    def _is_plain(self, name: str) -> bool:
        """Say whether a column is stored as numbers or dates, of which the first rows show some."""
        dtype = self._cells.dtype(name)
        is_stored = dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration)
        is_declared = self._cells.levels(name) is not None
        return is_stored and not is_declared and not self._meaning(name).gaps().all()

    def _inferred(self, name: str) -> Column:
        if is_opaque(self._cells.values(name)) or self._is_plain(name):
            return self._by_kind(self._meaning(name).inferred(), inferred=True)
        digest = self._digest(name, whole=False)
        column = self._meaning_of(digest).inferred()
        if column.kind == "category" and not digest.is_complete:
            is_name = 2 * digest.distinct > self.rows
            note = IDENTIFIER if is_name else f"has more than {MOST_SPELLINGS:,} different labels"
            column = Column(name, "ignored", np.zeros(0), note=note)
        return self._by_digest(digest, column, inferred=True)

    def _category(self, name: str) -> Column:
        if is_opaque(self._cells.values(name)):
            return self.column(name)
        digest = self._digest(name, whole=True)
        cells = digest.cells["cell"]
        is_parsed = not self._cells.has_types and cells.dtype == pl.Float64
        if is_parsed and (cells.fill_nan(None).abs() >= EXACT).any():
            digest = self.over([name], lambda c: Digest.of(name, c.verbatim(name), c.start, True))
        return self._by_digest(digest, self._meaning_of(digest).category(), inferred=True)

    def _digest(self, name: str, whole: bool) -> Digest:
        known = self._digests.get(name)
        if known is None or (whole and not known.is_complete):
            self._read_digests({name: whole})
        return self._digests[name]

    def _read_digests(self, wholes: Mapping[str, bool]) -> None:
        """Digest columns, some whole. This is their first read, and the passes use a copy."""
        plan = self.plan

        def digests(number: int, own: Cells) -> dict[str, Digest]:
            read = own.remember(wholes) if isinstance(own, SliceCells) and own.rows else own
            cells = PartCells(plan, number, read, wholes)
            return {n: Digest.of(n, cells.values(n), cells.start, w) for n, w in wholes.items()}

        if wholes:
            with aside("Finding labels"):
                self._digests |= self.parts.reduce(digests)

    def _meaning_of(self, digest: Digest) -> Meaning:
        cells = DigestCells(digest, self._cells, self.rows, self.locate)
        return Meaning(digest.name, cells, self._na, self._settler)

    def _by_digest(self, digest: Digest, column: Column, inferred: bool) -> Deferred:
        if not digest.is_complete:
            return self._by_kind(column, inferred)
        cells = digest.entries["cell"]
        spelt = cells.dtype == pl.String and self._cells.dtype(column.name) == pl.Float64
        return Deferred.like(column, Lookup.of(cells, column, spelt))

    def _by_kind(self, column: Column, inferred: bool) -> Deferred:
        name, settled = column.name, self._settler.settled
        own = {
            setting: {name: found} if (found := getattr(settled, setting).get(name)) else {}
            for setting in ("decimal", "date_order", "unit")
        }
        learnt = replace(self._learnt, **{k: v for k, v in own.items() if v})
        convert = AsKind(name, column.kind, column.labels, self._reading, learnt, inferred)
        return Deferred.like(column, convert)


class _Head(FrameCells):
    """The first rows of a table, which show its types and witness its conventions."""

    def __init__(self, cells: PartCells) -> None:
        rows = np.arange(min(cells.rows, WITNESS_ROWS))
        self.names, self.rows = cells.names, len(rows)
        self.has_types, self.separator = cells.has_types, cells.separator
        self._columns = {name: cells.values(name).gather(rows) for name in self.names}
        self._levels = {name: cells.levels(name) for name in self.names}

    def levels(self, name: str) -> pl.Series | None:
        return self._levels[name]


def plan_parts(parts: Parts[Cells], files: Sequence[str | None]) -> Plan:
    """Look over a table's parts, given the file that each is from if there are several."""
    outline, names = parts.reduce(
        lambda k, cells: (Outline.of(cells), {str(files[k]): _Names(cells.names)}),
        range(len(files)),  # naming the parts keeps this from being told as a pass over the rows
    )
    check_alike(list(names.items()))
    starts = list(accumulate(outline.lengths, initial=0))[:-1]
    begins = dict(reversed(list(zip(files, starts, strict=True))))
    offsets = [start - begins[file] for file, start in zip(files, starts, strict=True)]
    return Plan(outline, starts, offsets, files)


class _Names(frozenset[str]):
    """The columns of a file. One without a name may be empty, and so absent, in some parts."""

    def merge(self, other: "_Names") -> "_Names":
        return _Names(self | other)
