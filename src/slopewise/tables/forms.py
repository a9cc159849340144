"""Tell a file's format from its first bytes, whatever its name, and read it."""

import glob
import re
from collections.abc import Callable
from pathlib import Path

import polars as pl

from slopewise.tables.cells import Cells, FrameCells
from slopewise.tables.content import Input, unreadable
from slopewise.tables.delimited import DelimitedCells
from slopewise.tables.header import name_columns
from slopewise.tables.settings import Reading
from slopewise.tables.text import to_utf8

_SIGNATURES = {
    "xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "Arrow": rb"ARROW1\0",
    "an Arrow stream": rb"\xff\xff\xff\xff",
    "JSON Lines": rb'(?:\xef\xbb\xbf)?\s*\{\s*"',
    "JSON": rb"(?:\xef\xbb\xbf)?\s*\[\s*\{",
}
_READERS: dict[str, Callable[[bytes], pl.DataFrame]] = {
    "Parquet": pl.read_parquet,
    "Arrow": pl.read_ipc,
    "an Arrow stream": pl.read_ipc_stream,
    "JSON Lines": lambda data: pl.read_ndjson(data, infer_schema_length=None),
    "JSON": lambda data: pl.read_json(data, infer_schema_length=None),
}

# A fit in memory holds a table about this many times over: as it is stored, as columns, and as
# blocks. A number takes 8 bytes in each of the last two, and about as many as text.
COPIES = 3
# Text is seldom packed more tightly than this.
_GZIP_RATIO = 10


def form_of(start: bytes) -> str:
    """Return the format of a file that begins so."""
    return next((form for form, mark in _SIGNATURES.items() if re.match(mark, start)), "CSV")


def footprint(given: Input) -> int:
    """Return roughly how many bytes of memory a fit to all of a file would take."""
    form = form_of(given.start())
    if form in ("Parquet", "Arrow") and given.is_plain:
        with unreadable(given.source, form):
            query = scan(given.path, form)
            cells: int = query.select(pl.len()).collect().item() * len(query.collect_schema())
        return COPIES * max(8 * cells, given.size)
    return COPIES * given.size * (_GZIP_RATIO if given.is_packed else 1)


def scan(path: Path, form: str) -> pl.LazyFrame:
    """Return the query that reads a Parquet, Arrow or JSON Lines file."""
    if form == "JSON Lines":
        return pl.scan_ndjson(glob.escape(str(path.absolute())), infer_schema_length=None)
    read = pl.scan_parquet if form == "Parquet" else pl.scan_ipc
    return read(path.absolute(), glob=False, hive_partitioning=False)


def read_whole(given: Input, reading: Reading) -> Cells:
    """Read all of a file into memory."""
    data, source = given.content(), given.source
    form = "Parquet" if data[:4] == b"PAR1" == data[-4:] else form_of(data[: given.START])
    if form == "xlsx":
        from slopewise.tables.workbook import SheetCells

        return SheetCells(data[:], source, reading)
    if form in ("CSV", "JSON", "JSON Lines"):
        data = to_utf8(data, reading.encoding, source)
        form = form_of(data[: given.START])
    if form not in _READERS:
        return DelimitedCells(data, source, reading)
    with unreadable(source, form):
        frame = _READERS[form](data[:])
    return FrameCells(frame, name_columns(frame.columns, source, reading))
