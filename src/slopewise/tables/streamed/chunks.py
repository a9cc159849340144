"""Cut a long CSV file into runs of whole records, and parse each of them once."""

import codecs
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from slopewise.errors import InputError
from slopewise.tables.files.csv_cells import DelimitedCells
from slopewise.tables.files.csv_layout import Layout, read_layout
from slopewise.tables.files.encoding import find_encoding, not_text, tidied
from slopewise.tables.files.input import Read
from slopewise.tables.meaning.labels import NO_VALUE
from slopewise.tables.meaning.numbers import CODE
from slopewise.tables.settings import MAX_CELL_LENGTH, Reading
from slopewise.tables.streamed.pieces import Stamp, Store, Stored, StoredCells


class Span(NamedTuple):
    """Some bytes of a file, which any process that sees the file can read."""

    stamp: Stamp
    start: int
    length: int

    def get(self) -> bytes:
        self.stamp.check()
        with self.stamp.path.open("rb") as file:
            file.seek(self.start)
            return file.read(self.length)


class Chunk(Struct, frozen=True):
    """Whole records in UTF-8, which follow `lines` lines of their file."""

    text: Stored
    lines: int
    layout: Layout
    source: str
    reading: Reading

    def parse(self) -> DelimitedCells:
        data = tidied(self.text.get(), self.source, self.lines)
        return DelimitedCells(data, self.source, self.reading, self.layout, self.lines)


class ChunkCells(StoredCells):
    """A chunk's columns. Only the spelling of numbers, or an odd line's place, needs its text."""

    has_types = False

    def __init__(self, chunk: Chunk, store: Store) -> None:
        cells, gaps = chunk.parse(), [*NO_VALUE, *chunk.reading.na]
        columns = {name: cells.values(name) for name in cells.names}
        for name, column in columns.items():
            if column.dtype == pl.String and cells.position(name) in chunk.layout.numbers:
                columns[name] = _numbers(column, gaps)
        super().__init__(columns, cells.rows, store)
        self.separator, self.notes = cells.separator, cells.notes
        self._chunk, self._store, self._spelt = chunk, store, dict[str, Stored]()
        ends = [cells.line(row) for row in (0, cells.rows - 1) if cells.rows]
        self._first_line = ends[0] if ends and ends[1] - ends[0] == cells.rows - 1 else None

    def verbatim(self, name: str) -> pl.Series:
        if self.dtype(name) == pl.String:
            return self.values(name)
        if name not in self._spelt:
            self._spelt[name] = self._store(self._chunk.parse().verbatim(name))
        spelt: pl.Series = self._spelt[name].get()
        return spelt

    def locate(self, row: int) -> str:
        if self._first_line is None:
            return self._chunk.parse().locate(row)
        return f"line {self._first_line + row:,}"


def _numbers(text: pl.Series, gaps: list[str]) -> pl.Series:
    """Return text as the plain numbers that its column began with, if it still is such numbers.

    One odd cell has a whole chunk read as text, and the other chunks should not have to follow.
    """
    bare = text.str.strip_chars()
    numbers = bare.cast(pl.Float64, strict=False)
    is_plain = bare.filter(numbers.is_null()).drop_nulls().is_in(gaps).all()
    return numbers if is_plain and not bare.str.contains(CODE).any() else text


def chunks(
    read: Read, size: int, source: str, reading: Reading, stamp: Stamp | None, store: Store
) -> Iterator[Chunk]:
    """Yield chunks of about `size` bytes. They point into the file of `stamp` where they can."""
    decoded = _Decoded(read, reading.encoding, source)
    layout, lines, start = None, 0, 0
    for text, is_last in _runs(decoded, size):
        tidy = bytes(tidied(text, source, lines))
        if layout is None:
            layout = read_layout(tidy, source, reading)
        elif layout.first_line > 1:
            layout = replace(layout, first_line=1, has_title=False)
        kept = Span(stamp, start, len(text)) if stamp and decoded.is_unchanged else store(text)
        own = reading if is_last else dataclasses.replace(reading, footer=0)
        count = tidy.count(b"\n")
        if is_last and lines and (reading.footer or 0) >= count:
            raise InputError(
                f"--footer {reading.footer} is more than the last part of {source} holds. Cut "
                "those rows from the file, or raise --memory."
            )
        yield Chunk(kept, lines, layout, source, own)
        lines, start = lines + count + (not tidy.endswith(b"\n")), start + len(text)


def _runs(decoded: "_Decoded", size: int) -> Iterator[tuple[bytes, bool]]:
    """Yield runs of records, and whether each is the last, which is never a short one."""
    text, following = decoded.read(size), decoded.read(size)
    while not decoded.has_ended:
        end = _boundary(text, following)
        if end:
            text += following[:end]
            yield text, False
            text = following[end:]
        else:
            text += following
        following = decoded.read(size)
    yield text + following, True


def _boundary(text: bytes, following: bytes) -> int:
    """Return how much of what follows completes the last record, or 0 if no line ends there.

    A line break within quotes is part of a cell. If no cell of an allowed length closes them, the
    quote mark was a stray one.
    """
    breaker = b"\n" if b"\n" in following else b"\r"
    first = end = following.find(breaker, 0, len(following) - (breaker == b"\r")) + 1
    quotes = text.count(b'"') + following.count(b'"', 0, end)
    while quotes % 2 and 0 < end < MAX_CELL_LENGTH:
        start, end = end, following.find(breaker, end) + 1
        quotes += following.count(b'"', start, end)
    if quotes % 2 == 0 and end:
        return end
    return first if len(following) > MAX_CELL_LENGTH or len(text) > 2 * MAX_CELL_LENGTH else 0


class _Decoded:
    """A file's bytes as UTF-8. The first that are anything else settle the encoding of the rest."""

    def __init__(self, read: Read, encoding: str | None, source: str) -> None:
        self._read, self._source, self._encoding = read, source, encoding
        self._decoder = codecs.getincrementaldecoder(encoding or "utf-8")()
        self._lines, self.has_ended = 0, False
        self.is_unchanged = codecs.lookup(encoding or "utf-8").name == "utf-8"

    def read(self, size: int) -> bytes:
        data = self._read(size)
        self.has_ended = len(data) < size
        pending = self._decoder.getstate()[0]
        if self._encoding is None and (found := self._find(pending + data)):
            self._encoding, self.is_unchanged, data = found, False, pending + data
            self._decoder = codecs.getincrementaldecoder(found)()
        if pending or not (self.is_unchanged and data.isascii()):
            try:
                text = self._decoder.decode(data, self.has_ended)
            except UnicodeError as error:
                raise not_text(data, error, self._encoding, self._source, self._lines) from None
            data = data if self.is_unchanged else text.encode()
        self._lines += data.count(b"\n")
        return data

    def _find(self, data: bytes) -> str | None:
        # The last character may be cut short, but no line ends within one.
        whole = data if self.has_ended else data[: max(data.rfind(b"\n"), data.rfind(b"\r")) + 1]
        return None if whole.isascii() and b"\0" not in whole else find_encoding(whole)
