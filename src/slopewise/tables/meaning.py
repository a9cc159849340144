"""Decide what a column means from all of its cells, or read it as a model's column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, as_text, is_opaque
from slopewise.tables.column import Column, Kind, Label
from slopewise.tables.dates import to_days
from slopewise.tables.labels import (
    NO_VALUE,
    label_gaps,
    match_labels,
    text_category,
    value_category,
)
from slopewise.tables.notation import DATES, NUMBERS, Notation, Settler
from slopewise.tables.numbers import CODE, UNIT
from slopewise.tables.settings import MAX_CELL_LENGTH
from slopewise.tables.spellings import Spellings
from slopewise.tables.wording import more, shown

_STRAY_SHARE = 0.1  # up to this share of text, a column is numbers with mistakes in it
_FEW_WORDS = 5  # and so it is with more text, if that is a few phrases such as "call us"
_FEW_NUMBERS = 20  # up to this many values may be a scale of codes, such as 1, 2, 3+
_RECURRING = 5  # rows that make "3+" a level of that scale, and not a slip
_EXACT = 2**53  # floats hold every whole number below this
_INFINITY = r"^[-+−]?(?i:inf|infinity|∞)$"

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Meaning:
    """The ways to read one column."""

    name: str
    cells: Cells
    na: Sequence[str]
    settler: Settler

    def inferred(self) -> Column:
        """Return the column as whatever its cells show it to be."""
        series = self._series
        if is_opaque(series):
            return self._ignored("holds lists, records or bytes")
        if self.cells.levels(self.name) is not None or series.dtype == pl.Boolean:
            return self.category()
        column = self._stored() or self._written()
        is_empty = np.isnan(column.values[:1]).all() and np.isnan(column.values).all()
        if is_empty or (column.kind == "category" and not column.labels):
            return self._ignored("is empty")
        return column

    def category(self) -> Column:
        """Return the column as labels."""
        series, declared = self._series, self.cells.levels(self.name)
        if is_opaque(series):
            return self.inferred()
        if series.dtype == pl.Boolean:
            column = value_category(self.name, series, declared)
        elif series.dtype.is_numeric() and not self._has_long_codes():
            values = (
                series.scatter(np.flatnonzero(np.isnan(self._floats)), None) if self.na else series
            )
            self._check_finite(self._floats)
            values = values.cast(pl.Float64) if values.dtype.is_decimal() else values
            values = values.fill_nan(None) if values.dtype.is_float() else values
            column = self._whole(value_category(self.name, values, declared))
        elif declared is not None:
            gaps = self._spellings.among(["", *self.na])
            column = text_category(self.name, self._spellings, gaps, as_text(declared))
        else:
            column = self._number_labels() or self._labels()
        return column if column.labels else self._ignored("is empty")

    def as_kind(self, kind: Kind, labels: Sequence[Label]) -> Column:
        """Return the column as the kind that a model learnt."""
        if kind == "ignored":
            return self._ignored(None)
        if kind == "category":
            codes = match_labels(self._spellings, labels, self.na)
            return Column(self.name, kind, codes, tuple(labels))
        stored = self._stored()
        if stored is not None and stored.kind == kind:
            return stored
        if kind == "number" and self._series.dtype == pl.Boolean:
            return Column(self.name, kind, self._series.cast(pl.Float64).to_numpy())
        notation = NUMBERS if kind == "number" else DATES
        readings = self._read(notation)
        if (stray := self._strays(readings)).any():
            self._refuse_text(f"was {notation.adjective} when the model was fitted, but has", stray)
        return self._settled(notation, readings)

    def gaps(self) -> Mask:
        """Return which rows are missing, as far as can be told without typing the column."""
        series = self._series
        if series.dtype.is_numeric():
            return np.isnan(self._floats)
        if series.dtype not in (pl.String, pl.Categorical):
            return series.is_null().to_numpy()
        spellings = Spellings.of(as_text(series))
        return label_gaps(spellings, self.na).take(spellings.codes)

    @cached_property
    def _series(self) -> pl.Series:
        return self.cells.values(self.name)

    @cached_property
    def _spellings(self) -> Spellings:
        series = self.cells.verbatim(self.name) if self._has_long_codes() else self._series
        spellings = Spellings.of(as_text(series))
        if (long := (spellings.text.str.len_bytes() > MAX_CELL_LENGTH).to_numpy()).any():
            raise InputError(
                f"Column '{shown(self.name)}' has a cell of more than {MAX_CELL_LENGTH:,} bytes, "
                f"which is the limit, on {self.cells.locate(spellings.first_row(long))}. Shorten "
                "it, or leave the column out with --ignore."
            )
        return spellings

    @cached_property
    def _na_numbers(self) -> list[float]:
        words = pl.Series(self.na, dtype=pl.String)
        return words.cast(pl.Float64, strict=False).drop_nulls().to_list()

    @cached_property
    def _floats(self) -> NDArray[np.float64]:
        values = self._series.cast(pl.Float64).to_numpy()
        return np.where(np.isin(values, self._na_numbers), np.nan, values) if self.na else values

    @cached_property
    def _no_value(self) -> Mask:
        return self._spellings.among({*NO_VALUE, *self.na})

    def _has_long_codes(self) -> bool:
        """Say whether a file's whole numbers may have lost digits when they were parsed."""
        is_parsed = not self.cells.has_types and self._series.dtype == pl.Float64
        return is_parsed and bool((self._series.fill_nan(None).abs() >= _EXACT).any())

    def _ignored(self, note: str | None) -> Column:
        gaps = np.ones(self.cells.rows, bool) if note == "is empty" else self.gaps()
        return Column(self.name, "ignored", np.where(gaps, np.nan, 0.0), note=note)

    def _stored(self) -> Column | None:
        """Return a column that is stored as numbers, dates or durations."""
        dtype = self._series.dtype
        if dtype.is_numeric():
            self._check_finite(self._floats)
            return Column(self.name, "number", self._floats)
        if dtype in (pl.Date, pl.Datetime):
            return Column(self.name, "date", to_days(self._series).to_numpy())
        if dtype == pl.Duration:
            return Column(self.name, "number", to_days(self._series).to_numpy(), note="in days")
        return None

    def _written(self) -> Column:
        """Return text as numbers or dates if that is what most of it is, else as labels."""
        text = self._spellings.text.filter(~self._no_value)
        if not len(text):
            only_words = self._spellings.among(["None", "none", "NONE"]).all()
            return self._labels() if only_words else self._ignored("is empty")
        if not text.str.contains("[0-9]").any():
            return self._labels()
        is_codes = text.str.contains(CODE).any()
        if is_codes and not text.str.contains(r"^[-+]?[0-9]*[.,][0-9]+$").any():
            return self._labels("codes with leading zeros")
        # Somebody who stores a few recurring whole numbers as text means them as codes.
        is_digits = self.cells.has_types and text.str.contains("^[0-9]+$").all()
        if is_digits and text.n_unique() <= min(_FEW_NUMBERS, self.cells.rows / 2):
            return self.category()
        for notation in (NUMBERS, DATES):
            readings = self._read(notation)
            stray = self._strays(readings)
            if not stray.any():
                return self._settled(notation, readings)
            if self._are_mistakes(stray):
                self._refuse_text(f"is {notation.adjective} except for", stray, or_labels=True)
        return self._labels()

    def _labels(self, note: str | None = None) -> Column:
        column = text_category(self.name, self._spellings, label_gaps(self._spellings, self.na))
        return replace(column, note="; ".join(filter(None, [note, column.note])) or None)

    def _number_labels(self) -> Column | None:
        """Return text that is all numbers as labels in numeric order."""
        text = self._spellings.text.filter(~self._no_value)
        if not len(text) or text.str.contains(f"{CODE}|{UNIT}|[0-9]{{16}}$").any():
            return None
        readings = self._read(NUMBERS)
        if self._strays(readings).any():
            return None
        numbers = pl.Series(self._settled(NUMBERS, readings).values).fill_nan(None)
        column = value_category(self.name, numbers)
        if not self.cells.has_types:
            return self._whole(column)
        positions, rows = np.unique(column.values, return_index=True)
        spelt = self._spellings.text.gather(self._spellings.codes[rows[positions >= 0]])
        return replace(column, labels=tuple(spelt))

    def _whole(self, column: Column) -> Column:
        """Return a file's labels as whole numbers if all of them are."""
        labels: tuple[Any, ...] = column.labels
        if self.cells.has_types or not all(float(label).is_integer() for label in labels):
            return column
        return replace(column, labels=tuple(map(int, labels)))

    def _read(self, notation: Notation) -> dict[str, NDArray[np.float64]]:
        """Return each spelling's value under each convention, with NaN where it has none."""
        present = ~self._no_value
        readings = {}
        for convention, read in notation.read(self._spellings.text.filter(present)).items():
            readings[convention] = np.full(len(present), np.nan)
            readings[convention][present] = read.to_numpy()
        return readings

    def _strays(self, readings: dict[str, NDArray[np.float64]]) -> Mask:
        """Return the spellings that no convention can read."""
        stray: Mask = np.all([np.isnan(read) for read in readings.values()], axis=0)
        return stray & ~self._no_value

    def _are_mistakes(self, stray: Mask) -> bool:
        """Tell text among numbers or dates from labels of which some happen to be numbers."""
        text, counts = self._spellings.text, self._spellings.counts
        read = ~stray & ~self._no_value
        if not read.any():
            return False
        words, values = text.filter(stray), text.filter(read).n_unique()
        rows, share = counts[stray].sum(), counts[stray].sum() / counts[stray | read].sum()
        is_scale = words.str.contains(
            r"^[<>≤≥]=? ?[0-9]+$|^[0-9]+ ?(\+|-[0-9]+$|[a-z ]*more)"
        ).all()
        if is_scale and values <= _FEW_NUMBERS and rows >= _RECURRING:
            return False
        if share <= _STRAY_SHARE:
            return True
        return words.n_unique() <= _FEW_WORDS and (share < 0.5 or values > _FEW_NUMBERS)

    def _settled(self, notation: Notation, readings: dict[str, NDArray[np.float64]]) -> Column:
        present = ~self._no_value
        values = self.settler.choose(notation, self.name, readings, self._spellings, present)
        note = None
        if notation is NUMBERS:
            values = np.where(np.isin(values, self._na_numbers), np.nan, values)
            values, note = self._in_units(values)
        values = values.take(self._spellings.codes)
        self._check_finite(values)
        return Column(self.name, notation.kind, values, note=note)

    def _in_units(self, values: NDArray[np.float64]) -> tuple[NDArray[np.float64], str | None]:
        """Refuse a column that mixes currencies, and say which sign was dropped."""
        text = self._spellings.text
        signed = text.str.contains(UNIT).to_numpy() & ~np.isnan(values)
        if not signed.any():
            return values, None
        unit = text.slice(int(self._spellings.codes[self._spellings.first_row(signed)]), 1)
        unit = unit.str.extract(UNIT, 0)[0]
        if (other := signed & ~text.str.contains(unit, literal=True).to_numpy()).any():
            raise InputError(
                f"Column '{shown(self.name)}' mixes units: {self._quote(signed)}, but "
                f"{self._quote(other)}. Convert it to one unit, or leave it out with --ignore."
            )
        return values, f"in {unit}"

    def _quote(self, chosen: Mask) -> str:
        return self._spellings.quote(chosen, self.cells.locate)

    def _check_finite(self, values: NDArray[np.float64]) -> None:
        if (infinite := np.isinf(values)).any():
            row = int(infinite.argmax())
            self._refuse_infinity(row, int(infinite.sum()))

    def _refuse_infinity(self, row: int, count: int) -> NoReturn:
        cell = shown(as_text(self.cells.verbatim(self.name).slice(row, 1))[0].strip())
        raise InputError(
            f"Column '{shown(self.name)}' has an infinite value, \"{cell}\", on "
            f"{self.cells.locate(row)}{more(count - 1)}. Fix those cells, or pass "
            f"{_na_option(cell)} to treat them as missing."
        )

    def _refuse_text(self, claim: str, stray: Mask, *, or_labels: bool = False) -> NoReturn:
        spellings = self._spellings
        row, count = spellings.first_row(stray), int(spellings.counts[stray].sum())
        cell = spellings.text.slice(int(spellings.codes[row]), 1)
        if cell.str.contains(_INFINITY)[0]:
            self._refuse_infinity(row, count)
        advice = " If they are labels, name the column in --categorical." * or_labels
        if count == 1 and row == self.cells.rows - 1 > 0 and not self.cells.has_types:
            advice = " If the last row is a total or a note, pass --footer 1."
        raise InputError(
            f"Column '{shown(self.name)}' {claim} {self._quote(stray)}{more(count - 1)}. Fix those "
            f"cells, or pass {_na_option(shown(cell[0]))} to treat them as missing.{advice}"
        )


def _na_option(cell: str) -> str:
    return f'--na="{cell}"' if cell.startswith("-") else f'--na "{cell}"'
