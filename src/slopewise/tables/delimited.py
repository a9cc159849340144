"""Read CSV and its relatives.

The first rows only suggest which columns hold plain numbers. Polars parses those as it reads, and
one cell that disagrees sends the whole file back to be read as text.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, zip_longest

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.grid import GridCells
from slopewise.tables.header import (
    HEAD_ROWS,
    check_header,
    check_width,
    find_header,
    is_blank,
    tidy,
)
from slopewise.tables.labels import NO_VALUE
from slopewise.tables.settings import Reading
from slopewise.tables.text import find_separator, records, requote
from slopewise.tables.wording import more, reason

_HEAD_BYTES = 2**18  # the sample of a wide file stops here, if it has a few rows by then
_FEWEST_LINES = 20
_BLOCK = 2**17  # bytes scanned at a time, so that the masks stay in the cache
_PLAIN = r" *[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_PLAIN_CELLS = re.compile(rf"(?:{_PLAIN}\n)+")
_COMMA_NUMBER = re.compile(r"[0-9],[0-9]")
_PROVES_POINT = re.compile(r"\.(?![0-9]{3}\n)|(?<![0-9])0\.")


@dataclass(frozen=True)
class _Body:
    """The lines below the header."""

    data: bytes
    separator: str
    first_line: int
    width: int

    def parse(self, numbers: dict[int, str], only: int | None = None) -> pl.DataFrame:
        """Read as text, except for `numbers`, which gives each such column's word for a gap."""
        schema = {str(i): pl.Float64 if i in numbers else pl.String for i in range(self.width)}
        lines = pl.scan_csv(
            self.data,
            has_header=False,
            separator=self.separator,
            skip_lines=self.first_line - 1,
            schema=schema,
            null_values={str(i): word for i, word in numbers.items() if word} or None,
            missing_columns="insert",
        )
        return (lines if only is None else lines.select(str(only))).collect()

    @cached_property
    def bytes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.data, np.uint8)[_after_lines(self.data, self.first_line - 1) :]

    def count(self, character: str) -> int:
        blocks = (self.bytes[at : at + _BLOCK] for at in range(0, len(self.bytes), _BLOCK))
        return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)

    def padded_codes(self) -> int:
        """Count the runs of digits, such as 007, that start with a zero and may fill a cell."""
        text, found = self.bytes, 0
        edge = np.zeros(256, bool)
        edge[list(f'{self.separator}\n\r\t "'.encode())] = True
        for start in range(0, len(text) - 2, _BLOCK):
            block = text[start : start + _BLOCK + 2]
            digit = block - np.uint8(ord("0")) < 10
            hit = (block[1:-1] == ord("0")) & digit[2:] & ~digit[:-2] & (block[:-2] != ord("."))
            if not hit.any():
                continue
            at = np.flatnonzero(hit) + start
            at = at[edge[text[at]]] + 3
            for _ in range(20):  # the digits of the longest whole number
                following = text[at[at < len(text)]]
                found += len(at) - len(following) + int(edge[following].sum())
                at = at[: len(following)][following - np.uint8(ord("0")) < 10] + 1
                if not len(at):
                    break
            found += len(at)
        return found + bool(re.match(rb"0[0-9]+(?![-/.:0-9])", text[:32].tobytes()))


class DelimitedCells(GridCells):
    """A text file, given as UTF-8."""

    def __init__(self, data: bytes, source: str, reading: Reading) -> None:
        head = _head(data, reading.header or 0)
        self.separator = separator = reading.separator or find_separator(head)
        header, header_line, first_line, sample = _layout(head, separator, source, reading)
        width = max(map(len, [header, *sample]))
        check_width(width, source)
        self._body = _Body(data, separator, first_line, width)
        self._texts: dict[str, pl.Series] = {}
        self._numbers = _number_columns(sample, separator, reading)
        frame = self._parse(head, source)
        if _has_row_names(head, header, sample, first_line):
            header = ["", *header]
        super().__init__(frame, header, source, reading)
        if header:
            self._check_lengths(header, source, reading)
        if "\n".join(head.split("\n")[: max(header_line - 1, 0)]).strip(f"{separator} \t\r\n"):
            self.notes = (f"The text above the header on line {header_line} was skipped.",)

    def values(self, name: str) -> pl.Series:
        column = super().values(name)
        if column.dtype != pl.String and self._may_hide_codes and (column % 1 == 0).all():
            return self.verbatim(name)
        return column

    def verbatim(self, name: str) -> pl.Series:
        column = self._columns[name]
        if column.dtype != pl.String and name not in self._texts:
            self._texts[name] = self._body.parse({}, only=int(column.name)).to_series()
        return self._keep(self._texts.get(name, column))

    def _parse(self, head: str, source: str) -> pl.DataFrame:
        body = self._body
        # Polars takes a quote mark after a space for part of the cell.
        padded_quotes = re.search(rf'(?m)(^|{re.escape(body.separator)}) +"[^"]', head)
        if body.separator != " " and not padded_quotes:
            for numbers in [self._numbers, {}] if self._numbers else [{}]:
                with suppress(pl.exceptions.PolarsError):
                    return body.parse(numbers)
        data, width = requote(body.data, body.separator, body.first_line, source)
        check_width(width, source)
        self._body = replace(body, data=data, width=max(width, body.width))
        try:
            return self._body.parse({})
        except pl.exceptions.PolarsError as error:
            raise InputError(
                f"Could not read {source} as CSV ({reason(error)}). Check --separator."
            ) from None

    @cached_property
    def _may_hide_codes(self) -> bool:
        """Whether a cell such as 007 may have been parsed as the number 7."""
        found = self._body.padded_codes()
        for column in self._records:
            if found and column.dtype == pl.String:
                found -= int(column.str.contains("^0[0-9]+$").sum())
        return found != 0

    def _inside_cells(self, character: str) -> NDArray[np.int64]:
        """Count a character within the quoted cells of each record."""
        counts = np.zeros(self._records.height, np.int64)
        if b'"' in self._body.data:
            for column in self._records:
                if column.dtype == pl.String:
                    counts += (
                        column.str.count_matches(character, literal=True).fill_null(0).to_numpy()
                    )
        return counts

    @cached_property
    def _lines_before(self) -> NDArray[np.int64]:
        return np.concatenate([[0], np.cumsum(self._inside_cells("\n") + 1)])

    def _line(self, record: int) -> int:
        return self._body.first_line + int(self._lines_before[record])

    def _lengths(self) -> NDArray[np.int64]:
        """Count each record's cells, as Polars fills a short one without saying so."""
        body = self._body
        inside = self._inside_cells(body.separator)
        if body.count(body.separator) - inside.sum() == (body.width - 1) * len(inside):
            return np.full(len(inside), body.width)
        breaks = np.flatnonzero(body.bytes == ord("\n"))
        starts = np.concatenate([[0], breaks + 1, [len(body.bytes)]])[self._lines_before]
        separators = np.flatnonzero(body.bytes == ord(body.separator))
        return np.diff(np.searchsorted(separators, starts)) - inside + 1

    def _check_lengths(self, header: Sequence[str], source: str, reading: Reading) -> None:
        columns = self._records.get_columns()
        named = max((i for i, name in enumerate(header, 1) if name), default=1)
        long, short = np.zeros(self.rows, bool), np.zeros(self.rows, bool)
        for column in columns[len(header) :]:
            long |= ~is_blank(self._keep(column)).to_numpy()
        if reading.ragged == "trim":
            self.names = tuple(n for n in self.names if int(self._columns[n].name) < len(header))
            return
        if reading.ragged == "error" and self._keep(columns[named - 1]).null_count():
            short = self._keep(pl.Series(self._lengths())).to_numpy() < named
        if len(rows := np.flatnonzero(long | short)):
            row = int(rows[0])
            remedy = (
                "Quote any cell that contains the separator, or pass --ragged trim to drop the "
                "extra cells."
                if long[row]
                else "Fix the file, or pass --ragged fill to treat the absent cells as missing."
            )
            if self.rows - row == len(rows) and row:
                remedy += f" To leave out a footer, pass --footer {len(rows)}."
            length = self._keep(pl.Series(self._lengths()))[row]
            raise InputError(
                f"The header of {source} has {len(header):,} cells, but there are {length:,} on "
                f"{self.locate(row)}{more(len(rows) - 1)}. {remedy}"
            )


def _after_lines(data: bytes, lines: int, start: int = 0) -> int:
    for _ in range(lines):
        start = data.find(b"\n", start) + 1
        if not start:
            return len(data)
    return start


def _head(data: bytes, header_line: int) -> str:
    """Return the first whole lines."""
    blank = re.match(rb"[\s,;|]*", data)
    start = _after_lines(data, header_line, blank.end() if blank else 0)
    most = min(_after_lines(data, HEAD_ROWS, start), data.rfind(b"\n", 0, start + _HEAD_BYTES) + 1)
    end = len(data) if _after_lines(data, HEAD_ROWS, start) == len(data) <= _HEAD_BYTES else most
    return data[: max(end, _after_lines(data, _FEWEST_LINES, start))].decode()


def _layout(
    head: str, separator: str, source: str, reading: Reading
) -> tuple[list[str], int, int, list[list[str]]]:
    """Return the header, its line, the line after it, and the first rows."""
    check_width(max(line.count(separator) for line in head.split("\n")) // 2, source)
    skipped = max((reading.header or 0) - 1, 0)
    text = "\n".join(islice(head.split("\n"), skipped, None))
    numbered = list(records(text, separator))
    rows = [row for _, row in numbered]
    index = find_header(rows)
    if index is None:
        below = f" from line {reading.header} on (see --header)" if skipped else ""
        raise InputError(
            f"There is nothing in {source}{below}. Give a table with a header and rows."
        )
    if reading.header == 0:
        return [], 0, 1, rows
    if reading.header is None:
        check_header(rows[index], f"line {numbered[index][0]} of {source}")
    else:
        index = 0
    line = skipped + numbered[index][0]
    first_line = line + 1 + sum(cell.count("\n") for cell in rows[index])
    return tidy(rows[index]), line, first_line, rows[index + 1 :]


def _has_row_names(
    head: str, header: Sequence[str], sample: Sequence[Sequence[str]], first_line: int
) -> bool:
    """Recognise R's `write.table`, whose header has no cell above the quoted row names."""
    rows = [row for row in sample if row]
    return (
        bool(header and rows)
        and all(len(row) == len(header) + 1 for row in rows)
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and all(line.startswith('"') for line in head.split("\n")[first_line - 2 : first_line])
    )


def _number_columns(
    sample: Sequence[Sequence[str]], separator: str, reading: Reading
) -> dict[int, str]:
    """Return the columns that begin with plain numbers, each with its word for a gap."""
    columns = [set(cells) - {""} for cells in zip_longest(*sample, fillvalue="")]
    # Where commas may be decimal marks, 1.234 may be a thousand and more.
    doubtful = (
        separator == ";"
        or reading.decimal == ","
        or any(_COMMA_NUMBER.search("\n".join(cells)) for cells in columns)
    )
    numbers = {}
    for position, cells in enumerate(columns):
        words = cells & {*NO_VALUE, *reading.na}
        text = "\n".join(cells - words) + "\n"
        plain = len(words) < 2 and _PLAIN_CELLS.fullmatch(text)
        if plain and (not doubtful or _PROVES_POINT.search(text)):
            numbers[position] = words.pop() if words else "NA"
    return numbers
