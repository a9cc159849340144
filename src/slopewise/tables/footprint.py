"""Estimate how much memory a fit to all of a table would take, without reading it."""

import re

import polars as pl

from slopewise.tables.files.input import Input, unreadable, without_panic_text
from slopewise.tables.forms import form_of, scan

# Bytes at the peak of a fit, as measured, with a sixth more for Python and its libraries. A cell
# is held as it is stored, as a column and in a block. Each row also has a position, a fold, a
# score and the like, and the bytes of a text file are held by two readers.
NUMBER_BYTES, TEXT_BYTES, ROW_BYTES = 26, 64, 56
FILE_COPIES = 2.4

SAMPLE_BYTES = 2**16
SAMPLE_ROWS = 1_000
# How tightly a file is packed shows once this much is read, or this much unpacked.
PACKED_BYTES, UNPACKED_BYTES = 2**19, 2**24

_SEPARATORS = b",;\t|"
_TEXT_CELL = re.compile(rb"(?:[A-DF-Za-df-z\x80-\xff]|\d[-/:]\d)[^,;\t|\r\n]*")


def footprint(given: Input) -> float:
    """Return roughly the bytes that a fit to all of a file would take."""
    form = form_of(given.start())
    if form in ("Parquet", "Arrow") and given.is_plain:
        with unreadable(given.source, form), without_panic_text():
            query = scan(given.path, form)
            rows: int = query.select(pl.len()).collect().item()
            stored = rows * row_bytes(query, rows)
            return given.size + stored + _of_cells(query.collect_schema(), rows)
    if form in ("CSV", "JSON Lines"):
        return _unpacked_size(given) * text_growth(given)
    return FILE_COPIES * _unpacked_size(given)


def frame_footprint(frame: pl.DataFrame) -> float:
    """Return the same for a frame."""
    return frame.estimated_size() + _of_cells(frame.schema, frame.height)


def row_bytes(query: pl.LazyFrame, rows: int) -> float:
    """Return the bytes of a row once it is read, which for text the first rows must show."""
    schema = query.collect_schema()
    long = [k for k, dtype in enumerate(schema.dtypes()) if _is_long(dtype)]
    if rows <= 10 * SAMPLE_ROWS:
        long = []
    # A column at a time, as Polars reads all of a row group for its first rows.
    heads = (query.select(pl.nth(k)).head(SAMPLE_ROWS).collect() for k in long)
    return 8 * len(schema) + sum(8 + head.estimated_size() / SAMPLE_ROWS for head in heads)


def text_growth(given: Input) -> float:
    """Return the bytes that a fit takes for each byte of a text file, judged by its first lines."""
    with given.unpacked() as (read, _):
        start = read(SAMPLE_BYTES)
    lines = start.partition(b"\n")[2] or start
    rows = lines.count(b"\n") or lines.count(b"\r")
    cells = rows + (sum(map(lines.count, _SEPARATORS)) or len(lines.split()) - rows)
    texts = len(_TEXT_CELL.findall(lines))
    need = ROW_BYTES * rows + NUMBER_BYTES * cells + (TEXT_BYTES - NUMBER_BYTES) * texts
    return FILE_COPIES + need / max(len(lines), 1)


def _is_long(dtype: pl.DataType) -> bool:
    return dtype in (pl.String, pl.Binary) or dtype.is_nested()


def _of_cells(schema: pl.Schema, rows: int) -> float:
    """Return what a fit takes beyond the table as it is stored, at 8 bytes or so for a cell."""
    each = (TEXT_BYTES if _is_long(dtype) else NUMBER_BYTES for dtype in schema.dtypes())
    return rows * (ROW_BYTES + sum(each) - 8 * len(schema))


def _unpacked_size(given: Input) -> float:
    if not given.is_packed:
        return given.size
    with given.unpacked() as (read, position):
        unpacked = 0
        while position() < PACKED_BYTES and unpacked < UNPACKED_BYTES:
            if not (piece := read(SAMPLE_BYTES)):
                break
            unpacked += len(piece)
        return given.size * unpacked / position()
