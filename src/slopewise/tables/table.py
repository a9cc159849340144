"""A table that has been read, whose columns are typed when they are asked for."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl

from slopewise.errors import InputError
from slopewise.tables.batch import Batches, HeldBatches
from slopewise.tables.cells import Cells, as_text
from slopewise.tables.column import Column, Kind, Label
from slopewise.tables.frames import make_frame
from slopewise.tables.meaning.conventions import Conventions
from slopewise.tables.meaning.decide import Meaning
from slopewise.tables.meaning.notation import Settler
from slopewise.tables.settings import Reading
from slopewise.tables.wording import listed, shown

Derive = Callable[[Batches], Mapping[str, Any]]


class Table:
    """Named columns of equal length. `read_table` makes one.

    Attributes
    ----------
    names, rows
        The columns' names, and the number of rows, which may be 0.
    paths
        The files that were read.
    kind
        The kind of table that results come back as: "polars", "pandas" or "arrow".
    notes
        Sentences on choices made in reading, such as a skipped title.
    remote
        Whether the rows are on a cluster's workers.
    """

    remote = False

    def __init__(
        self,
        cells: Cells,
        reading: Reading,
        learnt: Conventions,
        kind: str = "polars",
        *,
        paths: tuple[Path, ...] = (),
        frame: Any = None,
    ) -> None:
        self.names, self.rows, self.notes = cells.names, cells.rows, cells.notes
        self.kind, self.paths = kind, paths
        self._cells, self._frame, self._na = cells, frame, reading.na
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._settler = Settler(cells, reading, learnt)
        self._typed: dict[str, Column] = {}

    def match(self, name: str) -> str | None:
        """Return the one column that has a name, in any case or spacing, if there is one."""
        if name in self._positions:
            return name
        matches = self._folded.get(_fold(name), [])
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self.names:
            folded.setdefault(_fold(name), []).append(name)
        return folded

    def find(self, name: str, option: str) -> str:
        """Return the column that `option` names, allowing for another case or spacing."""
        name = str(name)
        if (found := self.match(name)) is not None:
            return found
        wanted = _fold(name)
        if matches := self._folded.get(wanted):
            raise InputError(
                f"{option} '{shown(name)}' could be any of {listed(matches)}. Spell it exactly."
            )
        from difflib import get_close_matches

        close = [self._folded[each][-1] for each in get_close_matches(wanted, self._folded, n=3)]
        guess = f" Did you mean {' or '.join(listed([each]) for each in close)}?" if close else ""
        hint = " If those should be several, pass --separator." * (len(self.names) == 1)
        raise InputError(
            f"{option} '{shown(name)}' is not a column.{guess} "
            f"The columns are {listed(self.names, 12)}.{hint * bool(self._cells.separator)}"
        )

    def examine(
        self, names: Collection[str], labelled: Collection[str], target: str | None
    ) -> None:
        """Prepare to type some columns, those `labelled` as categories, if that takes a read."""

    def column(self, name: str, *, category: bool = False) -> Column:
        """Return a column typed by all of its cells, or as labels if `category` is set."""
        if category:
            return self._meaning(name).category()
        if name not in self._typed:
            self._typed[name] = self._meaning(name).inferred()
        return self._typed[name]

    def column_as(self, name: str, kind: Kind, labels: Sequence[Label] = ()) -> Column:
        """Return a column as the kind that a model learnt, coded by the model's labels."""
        return self._meaning(name).as_kind(kind, labels)

    def batches(self, columns: Mapping[Hashable, Column], *, counting: bool = False) -> Batches:
        """Return the rows of some of this table's typed columns, under any keys.

        With `counting`, the first pass over them also prepares the `gaps` of every column.
        """
        return HeldBatches.of(columns, self.rows)

    def cell(self, name: str, row: int) -> str:
        """Return a cell as it was typed, made safe to print."""
        return shown(as_text(self._cells.verbatim(name).slice(int(row), 1))[0] or "")

    def gaps(self, name: str) -> int:
        """Count a column's missing cells, whatever else it holds."""
        gaps = self._typed[name].gaps if name in self._typed else self._meaning(name).gaps()
        return int(gaps.sum())

    def locate(self, row: int) -> str:
        """Say where the row at a position from 0 is: "line 1,204", or "row 17" in a frame."""
        return self._cells.locate(int(row))

    def conventions(self) -> dict[str, Any]:
        """Return what was settled in typing columns so far, as plain data for JSON.

        Save it with a model and give it to `read_table(new, reading, conventions)`, so that a
        small file with only "1,234" or "03/04/2026" in it is read as this table was. The keys,
        each present only if needed, are `na` (a list of words), `separator`, and `decimal`,
        `date_order` and `unit` (by column, with "" for any column).
        """
        return self._settler.settled.to_dict()

    def result(self, columns: Mapping[str, Any], keep: Sequence[str] = ()) -> Any:
        """Return a table of the caller's kind: the kept columns as typed, then `columns`."""
        keep = self.kept(keep)
        check_kept(keep, columns)
        if self.kind != "pandas":
            return make_frame(self.kind, {**{name: self._kept(name) for name in keep}, **columns})
        frame = make_frame("pandas", columns)
        for place, name in enumerate(keep):
            kept = self._frame.iloc[:, self._positions[name]]
            frame.insert(place, name, kept.reset_index(drop=True))
        return frame.set_axis(self._frame.index)

    def derived(self, batches: Batches, derive: Derive, keep: Sequence[str]) -> Any:
        """Return the `result` whose columns `derive` makes, row for row, from some batches."""
        return self.result(derive(batches), keep)

    def derived_parts(
        self, batches: Batches, derive: Derive, keep: Sequence[str]
    ) -> Iterator[pl.DataFrame]:
        """Return a file's `derived` table in parts, which need not all be in memory at once."""
        return iter([self.derived(batches, derive, keep)])

    def kept(self, keep: Sequence[str]) -> list[str]:
        """Return the columns that `--keep` names."""
        return list(dict.fromkeys(self.find(name, "--keep") for name in keep))

    def _kept(self, name: str) -> pl.Series:
        cells = self._cells.verbatim(name)
        return cells if self._cells.has_types else retyped(cells, [exact_types(cells)])

    def _meaning(self, name: str) -> Meaning:
        return Meaning(name, self._cells, self._na, self._settler)


def check_kept(keep: Sequence[str], columns: Mapping[str, Any]) -> None:
    """Refuse kept columns that a result's own would replace."""
    if clashes := [name for name in keep if name in columns]:
        raise InputError(
            f"--keep {listed(clashes)} has the name of a column of the result. Rename it."
        )


def exact_types(cells: pl.Series) -> list[pl.DataType]:
    """Return the types of number in which a file's text would be written just as it was."""

    def is_exact(dtype: pl.DataType) -> bool:
        numbers = cells.cast(dtype, strict=False)
        is_whole = numbers.null_count() == cells.null_count() and numbers.is_finite().all()
        return is_whole and numbers.cast(pl.String).equals(cells)

    return list(filter(is_exact, [pl.Int64(), pl.Float64()])) if cells.dtype == pl.String else []


def retyped(cells: pl.Series, exact: Sequence[Sequence[pl.DataType]]) -> pl.Series:
    """Return cells in a type that is among the `exact_types` of every part of their column."""
    shared = [dtype for dtype in exact[0] if all(dtype in each for each in exact)]
    return cells.cast(shared[0]) if shared else cells


def _fold(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().split())
