"""Read a column of text as numbers or dates, and name the cells that are neither."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NoReturn

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, as_text
from slopewise.tables.column import Column
from slopewise.tables.meaning.labels import NO_VALUE
from slopewise.tables.meaning.notation import DATES, NUMBERS, Notation, Readings, Settler
from slopewise.tables.meaning.numbers import UNIT, read_uniform, split_measure
from slopewise.tables.meaning.spellings import FEW_CELLS, Spellings
from slopewise.tables.settings import MAX_CELL_LENGTH
from slopewise.tables.wording import more, shown

FEW_NUMBERS = 20  # up to this many values may be a scale of codes, such as 1, 2, 3+
_STRAY_SHARE = 0.1  # up to this share of text, a column is numbers with mistakes in it
_FEW_WORDS = 5  # and so it is with more text, if that is a few phrases such as "call us"
_RECURRING = 5  # rows that make "3+" a level of a scale, and not a slip
_SCALE_END = r"^[<>≤≥]=? ?[0-9]+$|^[0-9]+ ?(?:\+|-[0-9]+$|[a-z ]*more)|^more$"
_INFINITY = r"^[-+−]?(?i:inf|infinity|∞)$"
_DIGIT = re.compile("[0-9]")
_VALUE = f"{NUMBERS.shape}|{DATES.shape}"

Mask = NDArray[np.bool_]


class Written(Struct, frozen=True, dict=True):
    """A column, taken as text."""

    name: str
    series: pl.Series
    cells: Cells
    na: Sequence[str]
    settler: Settler

    @cached_property
    def spellings(self) -> Spellings:
        """The column's spellings, none of which is too long."""
        spellings = Spellings.of(as_text(self.series), self.cells.repeats)
        if spellings.text.estimated_size() > MAX_CELL_LENGTH:
            is_long = (spellings.text.str.len_bytes() > MAX_CELL_LENGTH).to_numpy()
            if is_long.any():
                where = self.cells.locate(spellings.first_row(is_long))
                raise InputError(
                    f"Column '{shown(self.name)}' has a cell of more than {MAX_CELL_LENGTH:,} "
                    f"bytes, which is the limit, on {where}. Shorten it, or leave the column out "
                    "with --ignore."
                )
        return spellings

    @cached_property
    def present(self) -> pl.Series:
        """The spellings that would not be gaps among numbers."""
        return self.spellings.text.filter(self._is_present)

    def is_wordy(self) -> bool:
        """Say whether there are cells, and none of them looks like a number or a date."""
        present = self.present
        if len(present) <= FEW_CELLS and not _DIGIT.search("".join(present.to_list())):
            return len(present) > 0
        return not present.filter(present.str.contains(_VALUE)).str.contains("[0-9]").any()

    def uniform_numbers(self) -> Column | None:
        """Return numbers that are all written as the first few are, in two or three passes."""
        if self.series.dtype != pl.String:
            return None
        if (uniform := read_uniform(self.series, [*NO_VALUE, *self.na])) is None:
            return None
        numbers, mark, unit = uniform
        if mark:
            self.settler.settled.decimal[self.name] = mark
        return self._numbers(numbers.to_numpy(), unit)

    def attempt(self, notation: Notation) -> Column | None:
        """Return numbers or dates; or None if the cells are labels; or refuse a mixture."""
        if not self.present.str.contains(notation.shape).any():
            return None
        readings, stray = self._read(notation)
        if not stray.any():
            return self._settle(notation, readings)
        if self._are_mistakes(stray):
            advice = " If they are labels, name the column in --categorical."
            self._refuse_text(f"is {notation.adjective} except for", stray, advice)
        return None

    def demand(self, notation: Notation) -> Column:
        """Return numbers or dates, which a model expects here."""
        readings, stray = self._read(notation)
        if stray.any():
            self._refuse_text(f"was {notation.adjective} when the model was fitted, but has", stray)
        return self._settle(notation, readings)

    def unless_doubtful(self, notation: Notation) -> Column | None:
        """Return numbers or dates, or None if any cell cannot be read for certain."""
        try:
            return self.demand(notation)
        except InputError:
            return None

    @cached_property
    def _is_present(self) -> Mask:
        return ~self.spellings.among({*NO_VALUE, *self.na})

    @cached_property
    def _measured(self) -> tuple[pl.Series, str]:
        return split_measure(self.present)

    def _read(self, notation: Notation) -> tuple[Readings, Mask]:
        """Return each spelling's value under each convention, and those that have none."""
        text = self._measured[0] if notation is NUMBERS else self.present
        readings, stray = {}, self._is_present.copy()
        for convention, read in notation.read(text).items():
            readings[convention] = np.full(len(stray), np.nan)
            readings[convention][self._is_present] = read.to_numpy()
            stray &= np.isnan(readings[convention])
        return readings, stray

    def _are_mistakes(self, stray: Mask) -> bool:
        """Tell text among numbers or dates from labels of which some happen to be numbers."""
        text, counts = self.spellings.text, self.spellings.counts
        words, values = text.filter(stray), text.filter(self._is_present & ~stray).n_unique()
        rows = counts[stray].sum()
        share = rows / counts[self._is_present].sum()
        if values and words.str.contains(_INFINITY).all():
            return True
        if values <= FEW_NUMBERS and rows >= _RECURRING and words.str.contains(_SCALE_END).any():
            return False
        is_few = words.n_unique() <= _FEW_WORDS and (share < 0.5 or values > FEW_NUMBERS)
        return bool(share <= _STRAY_SHARE or is_few)

    def _settle(self, notation: Notation, readings: Readings) -> Column:
        spellings, present, locate = self.spellings, self._is_present, self.cells.locate
        values = self.settler.choose(notation, self.name, readings, spellings, present, locate)
        if notation is NUMBERS:
            return self._numbers(spellings.spread(values), self._measured[1] or self._sign())
        return Column(self.name, notation.kind, spellings.spread(values))

    def _numbers(self, values: NDArray[np.float64], unit: str) -> Column:
        values = checked(values, self.name, self.cells, self.na)
        self.settler.observe_unit(self.name, unit)
        return Column(self.name, "number", values, note=f"in {unit}" if unit else None)

    def _sign(self) -> str:
        """Return the column's currency or percent sign, of which there may be only one."""
        spellings, locate = self.spellings, self.cells.locate
        signed = spellings.text.str.contains(UNIT).to_numpy() & self._is_present
        if not signed.any():
            return ""
        first = spellings.text.slice(int(spellings.codes[spellings.first_row(signed)]), 1)
        sign: str = first.str.extract(UNIT, 0)[0]
        other = ~spellings.text.str.contains(sign, literal=True).to_numpy()
        # Among percentages, 0.5 may be a half or half a percent.
        is_fraction = spellings.text.str.contains("^-?0?[.,]0*[1-9]").to_numpy() & (sign == "%")
        if (other := other & (signed | is_fraction)).any():
            raise InputError(
                f"Column '{shown(self.name)}' mixes units: {spellings.quote(signed, locate)}, but "
                f"{spellings.quote(other, locate)}. Write it in one unit, or leave it out with "
                "--ignore."
            )
        return sign

    def _refuse_text(self, claim: str, stray: Mask, advice: str = "") -> NoReturn:
        spellings = self.spellings
        row, count = spellings.first_row(stray), int(spellings.counts[stray].sum())
        cell = spellings.text.slice(int(spellings.codes[row]), 1)
        if cell.str.contains(_INFINITY)[0]:
            _refuse_infinity(self.name, self.cells, row, count)
        if count == 1 and self.cells.is_last(row) and not self.cells.has_types:
            advice += " If the last row is a total or a note, pass --footer 1."
        if count == 1 and not row and not self.cells.has_types:
            advice += " If that row holds units or more of the header, delete it."
        raise InputError(
            f"Column '{shown(self.name)}' {claim} {spellings.quote(stray, self.cells.locate)}"
            f"{more(count - 1)}. {_remedy(cell[0])}{advice}"
        )


def without_na(values: NDArray[np.float64], cells: Cells, na: Sequence[str]) -> NDArray[np.float64]:
    """Return numbers with NaN for those, such as -999, that were declared missing."""
    if not na:
        return values
    words = pl.Series([word.replace(cells.decimal, ".") for word in na])
    return np.where(
        np.isin(values, words.cast(pl.Float64, strict=False).to_numpy()), np.nan, values
    )


def checked(
    values: NDArray[np.float64], name: str, cells: Cells, na: Sequence[str]
) -> NDArray[np.float64]:
    """Return a column's numbers `without_na`, and refuse infinity."""
    values = without_na(values, cells, na)
    if (infinite := np.isinf(values)).any():
        _refuse_infinity(name, cells, int(infinite.argmax()), int(infinite.sum()))
    return values


def _refuse_infinity(name: str, cells: Cells, row: int, count: int) -> NoReturn:
    cell = as_text(cells.verbatim(name).slice(row, 1))[0].strip()
    raise InputError(
        f"Column '{shown(name)}' has an infinite value, \"{shown(cell)}\", on "
        f"{cells.locate(row)}{more(count - 1)}. {_remedy(cell)}"
    )


def _remedy(cell: str) -> str:
    joint = "=" if cell.startswith("-") else " "  # or it would be taken for another option
    return f'Fix those cells, or pass --na{joint}"{shown(cell)}" to treat them as missing.'
