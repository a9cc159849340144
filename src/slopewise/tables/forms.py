"""Tell a file's format from its first bytes, whatever its name, and read it."""

import glob
import re
from collections.abc import Callable
from pathlib import Path

import polars as pl

from slopewise.tables.cells import Cells, FrameCells
from slopewise.tables.files.csv_cells import DelimitedCells
from slopewise.tables.files.encoding import to_utf8
from slopewise.tables.files.header import name_columns
from slopewise.tables.files.input import Input, unreadable, without_panic_text
from slopewise.tables.settings import Reading

_SIGNATURES = {
    "xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "Arrow": rb"ARROW1\0",
    "an Arrow stream": rb"\xff\xff\xff\xff",
    "JSON Lines": rb'(?:\xef\xbb\xbf)?(?:(?:#|//|```).*\n)*\s*\{\s*"',
    "JSON": rb"(?:\xef\xbb\xbf)?\s*\[\s*\{",
}
_NAN = re.compile(rb'(?<!\\)": ?NaN(?=\s*[,}])')  # not JSON, but how Python writes a gap
_READERS: dict[str, Callable[[bytes], pl.DataFrame]] = {
    "Parquet": pl.read_parquet,
    "Arrow": pl.read_ipc,
    "an Arrow stream": pl.read_ipc_stream,
    "JSON Lines": lambda data: pl.read_ndjson(_without_nan(data), infer_schema_length=None),
    "JSON": lambda data: pl.read_json(_without_nan(data), infer_schema_length=None),
}


def form_of(start: bytes) -> str:
    """Return the format of a file that begins so."""
    return next((form for form, mark in _SIGNATURES.items() if re.match(mark, start)), "CSV")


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
        from slopewise.tables.files.workbook import SheetCells

        return SheetCells(data[:], source, reading)
    if form in ("CSV", "JSON", "JSON Lines"):
        data = to_utf8(data, reading.encoding, source)
        form = form_of(data[: given.START])
    if form not in _READERS:
        return DelimitedCells(data, source, reading)
    with unreadable(source, form), without_panic_text():
        frame = _READERS[form](data[:])
    return FrameCells(frame, name_columns(frame.columns, source, reading))


def _without_nan(json: bytes) -> bytes:
    return _NAN.sub(b'":null', json) if b"NaN" in json else json
