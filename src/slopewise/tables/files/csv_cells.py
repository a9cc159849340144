"""Read CSV and its relatives.

The first rows only suggest which columns hold plain numbers. Polars parses those as it reads. If
a cell disagrees, the file is read again as text, and that cell's column stays so.
"""

from contextlib import suppress
from functools import cached_property

import numpy as np
import polars as pl
from msgspec.structs import replace
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.files.csv_body import Body
from slopewise.tables.files.csv_layout import Layout, read_layout
from slopewise.tables.files.csv_records import requote
from slopewise.tables.files.encoding import decoded
from slopewise.tables.files.grid import GridCells
from slopewise.tables.files.header import HEAD_ROWS, check_width, is_blank
from slopewise.tables.files.input import Content, unreadable
from slopewise.tables.meaning.numbers import CODE
from slopewise.tables.settings import Reading

_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


class DelimitedCells(GridCells):
    """A text file, given as UTF-8, or those of its records that follow some `earlier` lines."""

    def __init__(
        self,
        data: Content,
        source: str,
        reading: Reading,
        layout: Layout | None = None,
        earlier: int = 0,
    ) -> None:
        is_whole, layout = layout is None, layout or read_layout(data, source, reading)
        # The parts of a longer file are only ever taken to have decimal points.
        commas = layout.comma_numbers if is_whole else {}
        self._layout, self.separator, self._earlier = layout, layout.separator, earlier
        self.decimal, self._numbers = (",", commas) if commas else (".", layout.numbers)
        self._body, records = self._parse(data, source)
        self._texts: dict[str, pl.Series] = {}
        super().__init__(records, layout.header, source, reading)
        if layout.header and reading.ragged == "trim":
            width = len(layout.header)
            self.names = tuple(name for name in self.names if self.position(name) < width)
        elif layout.header:
            self._check_lengths(source, reading)
        if layout.has_title:
            self.notes = (f"The text above the header of {source} was skipped.",)
        if layout.has_units and not earlier:
            self._note_units(source)

    def position(self, name: str) -> int:
        """Return a column's place among the cells of a line, from 0."""
        return int(self._columns[name].name)

    def values(self, name: str) -> pl.Series:
        column = super().values(name)
        # The first cells usually show a fraction, which spares the search for leading zeros.
        is_suspect = column.dtype != pl.String and _is_whole(column.head(HEAD_ROWS))
        if is_suspect and self._may_hide_codes and _is_whole(column):
            text = self.verbatim(name)
            return text if text.str.strip_chars().str.contains(CODE).any() else column
        return column

    def verbatim(self, name: str) -> pl.Series:
        column = self._columns[name]
        if column.dtype != pl.String and column.name not in self._texts:
            # One column is usually all that is asked for; after that, one parse serves the rest.
            self._texts = self._body.parse({}, only=None if self._texts else column.name).to_dict()
        return self._keep(self._texts.get(column.name, column))

    def _parse(self, data: Content, source: str) -> tuple[Body, pl.DataFrame]:
        """Parse by the quickest means that succeeds: typed, as text, or with the quoting mended."""
        body = Body(data, self._layout.separator, self._layout.first_line, self._layout.width)
        # Polars takes two spaces for two cells.
        if self.separator != " " and body.is_well_quoted():
            with suppress(*_FAILURES):
                records = body.parse(self._numbers, self.decimal)
                if self.decimal == "." or not _has_parsed_points(body, records):
                    return body, records
            if self._numbers:
                with suppress(*_FAILURES):
                    return body, self._with_numbers(body.parse({}))
        text = decoded(data, "utf-8", source, self._earlier)
        data, width = requote(text, body.separator, body.first_line, source, self._earlier)
        check_width(width, source)
        body = replace(body, data=data, width=max(width, body.width))
        with unreadable(source, "CSV"):
            return body, self._with_numbers(body.parse({}))

    def _with_numbers(self, text: pl.DataFrame) -> pl.DataFrame:
        """Return text with those columns as numbers that a typed parse would not have failed on."""
        cells = text.select(pl.nth(at).replace(word, None) for at, word in self._numbers.items())
        bare = pl.all()
        if self.decimal == ",":
            bare = bare.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        numbers = cells.lazy().select(bare.cast(pl.Float64, strict=False)).collect()
        return text.with_columns(
            column for column in numbers if column.null_count() == cells[column.name].null_count()
        )

    @cached_property
    def _text_columns(self) -> list[pl.Series]:
        return [column for column in self._records if column.dtype == pl.String]

    @cached_property
    def _may_hide_codes(self) -> bool:
        """Whether a cell such as 007 may have been parsed as the number 7."""
        found = self._body.padded_codes()
        return found > 0 and found != sum(c.str.contains(CODE).sum() for c in self._text_columns)

    def _inside_cells(self, character: str) -> NDArray[np.int64]:
        """Count a character within the quoted cells of each record."""
        counts = np.zeros(self._records.height, np.int64)
        if self._body.has('"'):
            for column in self._text_columns:
                counts += column.str.count_matches(character, literal=True).fill_null(0).to_numpy()
        return counts

    @cached_property
    def _lines_before(self) -> NDArray[np.int64]:
        return np.concatenate([[0], np.cumsum(self._inside_cells("\n") + 1)])

    @cached_property
    def _starts(self) -> NDArray[np.int64]:
        """Where in the body each record begins, and where the last one ends."""
        lines = np.concatenate([[0], self._body.find("\n") + 1, [len(self._body.text)]])
        return lines.take(self._lines_before)

    def _line(self, record: int) -> int:
        return self._earlier + self._body.first_line + int(self._lines_before[record])

    def _blank_records(self) -> NDArray[np.int64]:
        """Leave out the records that only look empty once parsed, such as NA,NA."""
        blank, body = super()._blank_records(), self._body
        if not len(blank) or not any(map(body.has, set(self._numbers.values()))):
            return blank
        nothing = f'{body.separator} \t\r\n"'.encode()
        spans = zip(self._starts[blank], self._starts[blank + 1], strict=True)
        return blank[[not body.text[start:end].tobytes().strip(nothing) for start, end in spans]]

    def _lengths(self) -> NDArray[np.int64]:
        """Count each row's cells, as Polars fills a short one without saying so."""
        body = self._body
        inside = self._inside_cells(body.separator)
        # Polars refuses a line with too many separators, unless the last of them ends the file.
        between = body.count(body.separator) - inside.sum() - body.ends_with(body.separator)
        if between == (body.width - 1) * len(inside):
            return np.full(self.rows, body.width)
        lengths = np.diff(np.searchsorted(body.find(body.separator), self._starts)) - inside + 1
        return lengths if self._kept is None else lengths[self._kept]

    def _check_lengths(self, source: str, reading: Reading) -> None:
        header, columns = self._layout.header, self._records.get_columns()
        named = max((place for place, name in enumerate(header, 1) if name), default=1)
        long, short = np.zeros(self.rows, bool), np.zeros(self.rows, bool)
        for column in columns[len(header) :]:
            long |= ~is_blank(self._keep(column)).to_numpy()
        if reading.ragged == "error" and self._keep(columns[named - 1]).null_count():
            short = self._lengths() < named
        if not len(rows := np.flatnonzero(long | short)):
            return
        row = int(rows[0])
        remedy = "Fix the file, or pass --ragged fill to treat the absent cells as missing."
        if long[row]:
            remedy = (
                "Put quotes around any cell that contains the separator, or pass --ragged trim "
                "to drop the extra cells. If the names are on a later line, pass --header."
            )
        elif 0 < row == self.rows - len(rows):
            remedy += f" To leave out a footer, pass --footer {len(rows) + (reading.footer or 0)}."
        length = int(self._lengths()[row])
        others = f" ({len(rows):,} lines differ in all)" if len(rows) > 1 else ""
        raise InputError(
            f"The rows of {source} are ragged: the header has {len(header):,} cells, but "
            f"{self.locate(row)} has {length:,}{others}. {remedy}"
        )


def _is_whole(column: pl.Series) -> bool:
    values = column.to_numpy()
    return not (np.floor(values) < values).any()


def _has_parsed_points(body: Body, records: pl.DataFrame) -> bool:
    """Say whether some number had a point: Polars reads 1.234 and 1,234 alike among commas."""
    if pl.Float64 not in records.dtypes or not body.has("."):
        return False
    in_text = records.select(pl.col(pl.String).str.count_matches(".", literal=True).sum())
    return bool(body.count(".") > sum(column.item() for column in in_text))
