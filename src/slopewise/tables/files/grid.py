"""What text files and sheets share: a header above rows, some of which are not data."""

import re
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.cells import HeldCells
from slopewise.tables.files.header import blank_rows, header_rows, is_blank, name_columns
from slopewise.tables.settings import Reading
from slopewise.tables.wording import more, shown

_TOTAL = re.compile(
    r"\s*(?:(?:grand )?totals?|sum|summe|gesamt|totale|totaal)\s*:?\s*", re.IGNORECASE
)


class GridCells(HeldCells):
    """The records below a header, without empty rows, empty unnamed columns or a footer."""

    has_types = False
    unit = "line"

    def __init__(
        self, records: pl.DataFrame, header: Sequence[str], source: str, reading: Reading
    ) -> None:
        self._records = records
        self._kept = self._data_rows(header, source, reading)
        self.rows = records.height if self._kept is None else len(self._kept)
        header = [*header, *[""] * (records.width - len(header))]
        names = name_columns(header, source, reading)
        self._columns = {
            name: column
            for name, given, column in zip(names, header, records, strict=True)
            if given or not is_blank(self._keep(column)).all()
        }
        self.names = tuple(self._columns)
        if reading.footer is None and self.rows > 2:
            self._check_last_row(source)

    @abstractmethod
    def _line(self, record: int) -> int:
        """Return the line on which a record begins."""

    def values(self, name: str) -> pl.Series:
        return self._keep(self._columns[name])

    def levels(self, name: str) -> None:
        return None

    def locate(self, row: int) -> str:
        return f"{self.unit} {self.line(row):,}"

    def line(self, row: int) -> int:
        """Return the line on which a row begins."""
        return self._line(row if self._kept is None else int(self._kept[row]))

    def _note_units(self, source: str) -> None:
        self.notes += (f"The row of units below the header of {source} was skipped.",)

    def _keep(self, column: pl.Series) -> pl.Series:
        if self._kept is None:
            return column
        unbroken = not self.rows or self._kept[-1] == self.rows - 1
        return column.head(self.rows) if unbroken else column.gather(self._kept)

    def _blank_records(self) -> NDArray[np.int64]:
        return blank_rows(self._records)

    def _check_last_row(self, source: str) -> None:
        """Refuse a row of totals, which would otherwise be the most influential of all."""
        last = self.rows - 1 if self._kept is None else int(self._kept[-1])
        for column in self._columns.values():
            cell = column[last] if column.dtype == pl.String else None
            if cell and _TOTAL.fullmatch(cell) and (column == cell).sum() == 1:
                raise InputError(
                    f"The last row of {source}, {self.locate(self.rows - 1)}, says "
                    f'"{shown(cell.strip())}", so it looks like a summary of the others. Pass '
                    "--footer 1 to leave it out, or --footer 0 if it is data."
                )

    def _data_rows(
        self, header: Sequence[str], source: str, reading: Reading
    ) -> NDArray[np.int64] | None:
        """Return the records that are data, or None if all are."""
        # A gap in a lone column is a blank line.
        blank = self._blank_records() if self._records.width > 1 else np.empty(0, np.int64)
        repeats = header_rows(self._records, header)
        if len(repeats) and not reading.repeated_headers:
            raise InputError(
                f"The header of {source} is repeated on {self.unit} {self._line(repeats[0]):,}"
                f"{more(len(repeats) - 1)}. Delete the repeats, or pass --repeated-headers to "
                "skip them."
            )
        if not (len(blank) or len(repeats) or reading.footer):
            return None
        is_data = np.ones(self._records.height, bool)
        is_data[blank] = is_data[repeats] = False
        kept = np.flatnonzero(is_data)
        return kept[: max(len(kept) - (reading.footer or 0), 0)]
