"""Decide what a column means from all of its cells, or read it as a model's column."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from slopewise.tables.cells import Cells, as_text, is_opaque
from slopewise.tables.column import EXACT, Column, Kind, Label
from slopewise.tables.meaning.dates import SERIAL, are_seasons, from_serials, names_dates, to_days
from slopewise.tables.meaning.labels import (
    NO_VALUE,
    label_gaps,
    match_labels,
    text_category,
    value_category,
)
from slopewise.tables.meaning.notation import DATES, NUMBERS, Settler
from slopewise.tables.meaning.numbers import CODE
from slopewise.tables.meaning.spellings import Spellings
from slopewise.tables.meaning.text_values import FEW_NUMBERS, Written, checked, without_na


class Meaning(Struct, frozen=True, dict=True):
    """The ways to read one column."""

    name: str
    cells: Cells
    na: Sequence[str]
    settler: Settler

    def inferred(self) -> Column:
        """Return the column as whatever its cells show it to be."""
        if self.cells.levels(self.name) is not None:
            return self.category()
        if self._floats is None and (is_opaque(self._series) or self._series.dtype == pl.Boolean):
            return self.category()
        column = self._unless_empty(self._stored() or self._from_text())
        return (names_dates(self.name) and self._serial_dates(column)) or column

    def category(self) -> Column:
        """Return the column as labels."""
        series, declared = self._series, self.cells.levels(self.name)
        if is_opaque(series):
            return self._ignored(self.gaps(), "made of lists, records or bytes")
        if series.dtype == pl.Boolean:
            column = value_category(self.name, series, declared)
        elif self._floats is not None and not self._has_lost_digits():
            checked(self._floats, self.name, self.cells, self.na)
            column = self._whole(value_category(self.name, self._numbers, declared))
        elif declared is not None:
            gaps = self._text.spellings.among({"", *self.na})
            column = text_category(self.name, self._text.spellings, gaps, as_text(declared))
        else:
            text = self._verbatim if self._is_parsed else self._text
            column = self._number_labels(text) or self._labels(text)
        return self._unless_empty(column)

    def as_kind(self, kind: Kind, labels: Sequence[Label]) -> Column:
        """Return the column as the kind that a model learnt."""
        if kind == "ignored":
            return self._ignored(self.gaps(), None)
        if kind == "category":
            is_text = any(isinstance(label, str) for label in labels)
            needs_spelling = self._is_parsed and (is_text or self._has_lost_digits())
            spellings = (self._verbatim if needs_spelling else self._text).spellings
            return Column(self.name, kind, match_labels(spellings, labels, self.na), tuple(labels))
        stored = self._stored()
        if stored is not None and stored.kind == kind:
            return stored
        if kind == "number" and self._series.dtype == pl.Boolean:
            return Column(self.name, kind, self._series.cast(pl.Float64).to_numpy())
        if kind == "number":
            return self._text.uniform_numbers() or self._text.demand(NUMBERS)
        if stored is None and self._text.present.head(1).str.contains(SERIAL).any():
            stored = self._text.unless_doubtful(NUMBERS)
        if stored and (dates := self._serial_dates(stored)):
            return dates
        return (self._verbatim if self._is_parsed else self._text).demand(DATES)

    def gaps(self) -> NDArray[np.bool_]:
        """Return which rows are missing, as far as can be told without typing the column."""
        if self._floats is not None:
            return np.isnan(without_na(self._floats, self.cells, self.na))
        series = self._series
        if series.dtype not in (pl.String, pl.Categorical):
            return series.is_null().to_numpy()
        spellings = Spellings.of(as_text(series))
        return spellings.spread(label_gaps(spellings, self.na))

    @cached_property
    def _series(self) -> pl.Series:
        return self.cells.values(self.name)

    @cached_property
    def _text(self) -> Written:
        is_masked = self._series.dtype.is_numeric() and self.na
        series = self._numbers if is_masked else self._series
        return Written(self.name, series, self.cells, self.na, self.settler)

    @cached_property
    def _verbatim(self) -> Written:
        return replace(self._text, series=self.cells.verbatim(self.name))

    @cached_property
    def _floats(self) -> NDArray[np.float64] | None:
        """The cells, if they are stored as numbers."""
        plain = self.cells.plain_numbers(self.name)
        if plain is None and self._series.dtype.is_numeric():
            return self.cells.to_floats(self._series)
        return plain

    @cached_property
    def _numbers(self) -> pl.Series:
        """Stored numbers in their own type, with null for every gap."""
        series = self._series.cast(pl.Float64) if self._series.dtype.is_decimal() else self._series
        return series.clone().scatter(np.flatnonzero(self.gaps()), None)

    @property
    def _is_parsed(self) -> bool:
        """Whether the cells were text that was parsed as numbers while it was read."""
        return not self.cells.has_types and self._series.dtype == pl.Float64

    def _has_lost_digits(self) -> bool:
        if self._floats is None or not self._is_parsed:
            return False
        return bool((np.abs(without_na(self._floats, self.cells, self.na)) >= EXACT).any())

    def _ignored(self, gaps: NDArray[np.bool_], note: str | None) -> Column:
        return Column(self.name, "ignored", np.where(gaps, np.nan, 0.0), note=note)

    def _unless_empty(self, column: Column) -> Column:
        is_empty = column.take(slice(1)).gaps.all() and column.gaps.all()
        return self._ignored(column.gaps, "empty") if is_empty else column

    def _stored(self) -> Column | None:
        """Return a column that is stored as numbers, dates or durations."""
        if self._floats is not None:
            values = checked(self._floats, self.name, self.cells, self.na)
            if not self.cells.has_types:
                self.settler.observe_parsed(self.name, values)
            return Column(self.name, "number", values)
        dtype = self._series.dtype
        if dtype in (pl.Date, pl.Datetime):
            return Column(self.name, "date", to_days(self._series).to_numpy())
        if dtype == pl.Duration:
            return Column(self.name, "number", to_days(self._series).to_numpy(), note="in days")
        return None

    def _serial_dates(self, column: Column) -> Column | None:
        """Return bare numbers as dates, if a spreadsheet may have meant them so."""
        if column.kind != "number" or column.note:
            return None
        if (days := from_serials(column.values)) is None:
            return None
        return Column(self.name, "date", days, note="read as a spreadsheet's day numbers")

    def _from_text(self) -> Column:
        """Return text as numbers or dates if that is what most of it is, else as labels."""
        text = self._text
        if not self.cells.has_types and (column := text.uniform_numbers()):
            return column
        if text.is_wordy():
            return self._labels(text)
        present = text.present
        if not len(present):
            return text.demand(NUMBERS)
        if are_seasons(present):
            return self._labels(text)
        if present.str.contains(CODE).any() and not present.str.contains(r"^\d*[.,]\d+$").any():
            return self._labels(text, "codes with leading zeros")
        # Somebody who stores a few recurring whole numbers as text means them as codes.
        is_digits = self.cells.has_types and present.str.contains("^[0-9]+$").all()
        is_digits = is_digits and not text.spellings.among(NO_VALUE - {""}).any()
        if is_digits and present.n_unique() <= min(FEW_NUMBERS, self.cells.rows / 2):
            return self.category()
        return text.attempt(NUMBERS) or text.attempt(DATES) or self._labels(text)

    def _labels(self, text: Written, note: str | None = None) -> Column:
        column = text_category(self.name, text.spellings, label_gaps(text.spellings, self.na))
        return (
            replace(column, note="; ".join(filter(None, [note, column.note]))) if note else column
        )

    def _number_labels(self, text: Written) -> Column | None:
        """Return text that is all bare numbers as labels in numeric order."""
        if text.is_wordy():
            return None
        is_bare = text.present.str.contains("^[-+]?[0-9.,]+$").all()
        if not is_bare or text.present.str.contains(f"{CODE}|^-?[0-9]{{16,}}$").any():
            return None
        if (numbers := text.unless_doubtful(NUMBERS)) is None:
            return None
        column = value_category(self.name, pl.Series(numbers.values).fill_nan(None))
        if not self.cells.has_types:
            return self._whole(column)
        positions, rows = np.unique(column.values, return_index=True)
        spelt = text.spellings.text.gather(text.spellings.codes[rows[positions >= 0]])
        return replace(column, labels=tuple(spelt))

    def _whole(self, column: Column) -> Column:
        """Return a file's labels as whole numbers if all of them are."""
        labels: tuple[Any, ...] = column.labels
        if self.cells.has_types or not all(float(label).is_integer() for label in labels):
            return column
        return replace(column, labels=tuple(map(int, labels)))
