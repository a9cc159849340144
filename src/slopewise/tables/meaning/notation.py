"""Settle whether 1,234 is a thousand, and whether 03/04 is in March."""

from collections.abc import Callable

import numpy as np
import polars as pl
from msgspec import Struct
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.cells import Cells
from slopewise.tables.column import Kind
from slopewise.tables.meaning.conventions import ANY_COLUMN, Conventions
from slopewise.tables.meaning.dates import DATE_SHAPE, read_dates
from slopewise.tables.meaning.numbers import NUMBER_SHAPE, read_numbers
from slopewise.tables.meaning.spellings import Spellings
from slopewise.tables.settings import Reading
from slopewise.tables.wording import shown

WITNESS_ROWS = 2_000  # of each other column, searched for a cell that can be read only one way
_YEAR = 366  # days

Readings = dict[str, NDArray[np.float64]]


class Notation(Struct, frozen=True):
    """A kind of value that is written by rival conventions."""

    kind: Kind
    adjective: str
    setting: str
    shape: str
    read: Callable[[pl.Series], dict[str, pl.Series]]
    choices: str


NUMBERS = Notation(
    "number",
    "numeric",
    "decimal",
    NUMBER_SHAPE,
    read_numbers,
    'Pass --decimal "." if the point is the decimal mark, or --decimal "," if the comma is.',
)
DATES = Notation(
    "date",
    "dates",
    "date_order",
    DATE_SHAPE,
    read_dates,
    "Pass --date-order dmy if the day comes first, mdy if the month does, or ymd if the year does.",
)


class Settler:
    """Chooses each column's convention, and remembers it.

    The column's own cells decide; failing that the option, then the table's other columns, then
    the table that the model was fitted on. With none of these it refuses to guess.
    """

    def __init__(self, cells: Cells, reading: Reading, learnt: Conventions) -> None:
        self._cells, self._reading, self._learnt = cells, reading, learnt
        self._witnessed: dict[str, set[str]] = {}
        self.settled = Conventions(list(reading.na), cells.separator)
        for setting in (NUMBERS.setting, DATES.setting):
            if given := getattr(reading, setting):
                getattr(self.settled, setting)[ANY_COLUMN] = given

    def choose(
        self,
        notation: Notation,
        name: str,
        readings: Readings,
        spellings: Spellings,
        present: NDArray[np.bool_],
        locate: Callable[[int], str],
    ) -> NDArray[np.float64]:
        """Return the reading under the one convention that suits every cell."""
        unread = {each: np.isnan(read) & present for each, read in readings.items()}
        possible = [each for each in readings if not unread[each].any()]
        if not possible:
            best, *others = sorted(unread, key=lambda each: spellings.counts[unread[each]].sum())
            rival = next(each for each in others if (unread[best] & ~unread[each]).any())
            usual, odd = unread[rival] & ~unread[best], unread[best] & ~unread[rival]
            raise InputError(
                f"Column '{shown(name)}' mixes two ways to write a {notation.kind}: "
                f"{spellings.quote(usual, locate)}, but "
                f"{spellings.quote(odd, locate)}. Write them all one way."
            )
        given = getattr(self._reading, notation.setting)
        if possible[1:][-1:] == ["ymd"] and "ymd" not in (given, *self._learnt.date_order.values()):
            # A two-digit year seldom comes first, and days taken for years spread over decades.
            spans = [np.ptp(readings[each][present]) if present.any() else 0 for each in possible]
            if spans[-1] >= min(spans[:-1]) - _YEAR:
                possible.pop()
        chosen = possible[0]
        differ = present & np.any([readings[chosen] != readings[each] for each in possible], axis=0)
        if differ.any():
            doubtful = spellings.text.filter(differ)
            chosen = given or self._from_context(notation, name, doubtful, possible)
            if chosen not in possible:
                raise InputError(
                    f"Column '{shown(name)}' can be read in two ways: nothing in the table says "
                    f"what {spellings.quote(differ, locate)} means. {notation.choices}"
                )
        if differ.any() or len(possible) == 1:
            getattr(self.settled, notation.setting)[name] = chosen
        return readings[chosen]

    def observe_parsed(self, name: str, values: NDArray[np.float64]) -> None:
        """Remember the decimal mark of a column that was parsed as it was read."""
        head = values[:WITNESS_ROWS]
        if self._cells.decimal == "," or (np.floor(head) < head).any():
            self.settled.decimal[name] = self._cells.decimal

    def observe_unit(self, name: str, unit: str) -> None:
        """Remember a column's unit, and refuse one that is not the model's."""
        if unit and self._learnt.unit.get(name, unit) != unit:
            raise InputError(
                f"Column '{shown(name)}' is in {unit}, but it was in "
                f"{shown(self._learnt.unit[name])} when the model was fitted. Convert it."
            )
        if unit:
            self.settled.unit[name] = unit

    def _from_context(
        self, notation: Notation, name: str, doubtful: pl.Series, possible: list[str]
    ) -> str:
        """Return the convention that the surroundings point to, or "" if they do not."""
        if notation.setting not in self._witnessed:
            self._witnessed[notation.setting] = self._witnesses(notation)
        witnessed = self._witnessed[notation.setting]
        if len(witnessed) == 1 and "ymd" not in possible:
            return next(iter(witnessed))
        separators = {self._cells.separator, self._learnt.separator} - {None}
        learnt: dict[str, str] = getattr(self._learnt, notation.setting)
        # Another separator suggests another program, with its own decimal mark.
        convention = learnt.get(name, learnt.get(ANY_COLUMN))
        if convention and (notation is DATES or len(separators) < 2):
            return convention
        if notation is DATES:
            return "dmy" if doubtful.str.contains(r"^[0-9]+\.").all() else ""
        is_plain = not doubtful.str.contains(",").any() and self._cells.separator != ";"
        return "." if is_plain else ""

    def _witnesses(self, notation: Notation) -> set[str]:
        """Return the conventions that some column of the table can only be read by."""
        # Numbers are parsed with commas only where one of them proves the comma.
        found = {self._cells.decimal} - {"."} if notation is NUMBERS else set()
        for name in self._cells.names:
            series = self._cells.values(name).head(WITNESS_ROWS).drop_nulls()
            if series.dtype == pl.String:
                readings = notation.read(series.unique().str.strip_chars())
                read = {each: values.count() for each, values in readings.items() if each != "ymd"}
                fewest, most = sorted(read, key=read.__getitem__)
                if read[fewest] < read[most] > series.n_unique() / 2:
                    found.add(most)
            elif notation is NUMBERS and self._cells.separator and (series % 1 > 0).any():
                found.add(self._cells.decimal)
        return found
