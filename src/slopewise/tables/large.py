"""Open files and lazy frames that are larger than the memory budget, as tables of parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from slopewise.sources.progress import Pass
from slopewise.sources.spool import Spool
from slopewise.sources.stream import Room, Stream, ahead
from slopewise.tables.cells import Cells
from slopewise.tables.chunks import Chunk, ChunkCells, chunks
from slopewise.tables.content import Input, unreadable
from slopewise.tables.conventions import Conventions
from slopewise.tables.forms import COPIES, form_of, read_whole, scan
from slopewise.tables.frames import computing, frame_cells
from slopewise.tables.header import name_columns
from slopewise.tables.notation import WITNESS_ROWS
from slopewise.tables.parted import PartedTable, plan_parts
from slopewise.tables.pieces import SliceCells, Stamp, Store, StoredCells, check_stamps
from slopewise.tables.settings import Reading
from slopewise.tables.table import Table

# The budget holds this many parts: a few on each thread, as they are read, typed and encoded,
# and those that are kept between passes, which may take this share of it.
PARTS_IN_BUDGET = 40
KEPT_SHARE = 0.35

# Enough for the lines that show a file's layout.
FEWEST_BYTES = 2**17
# Larger parts are no quicker.
MOST_BYTES = 2**26


def part_bytes(reading: Reading) -> int:
    """Return the size of a part."""
    return min(max(reading.budget // PARTS_IN_BUDGET, FEWEST_BYTES), MOST_BYTES)


def part_rows(columns: int, reading: Reading) -> int:
    """Return the rows of a part. Each row also has a position, a fold and the like."""
    return max(part_bytes(reading) // (8 * (columns + 4)), WITNESS_ROWS)


def stream_files(
    inputs: Sequence[Input], parsing: Reading, reading: Reading, learnt: Conventions
) -> PartedTable:
    """Open files. Those that cannot be read in slices are copied, as columns, to a spool."""
    stamps = [Stamp.of(each.path) for each in inputs if each.is_file]
    store = Spool().put
    try:
        pieces = [
            (str(each.path), piece) for each in inputs for piece in _cut(each, parsing, store)
        ]
    finally:
        check_stamps(stamps)
    files = [file if len(inputs) > 1 else None for file, _ in pieces]
    parts = _stream([piece for _, piece in pieces], reading, partial(check_stamps, stamps))
    paths = tuple(each.path for each in inputs if each.path != Path("-"))
    return PartedTable(parts, plan_parts(parts, files), reading, learnt, paths=paths)


def run_query(query: pl.LazyFrame, reading: Reading, learnt: Conventions) -> Table:
    """Run a query, only once as it may not repeat itself, and spool its rows if they are many."""
    with computing():
        frames, held, size = _batches(query, reading), [], 0.0
        for frame in frames:
            held.append(frame)
            size += max(frame.estimated_size(), 8 * frame.height * frame.width)
            if COPIES * size > reading.budget:
                break
        else:
            return Table(frame_cells(pl.concat(held), reading), reading, learnt)
        earlier = (held.pop(0) for _ in range(len(held)))
        pieces = list(_spooled(chain(earlier, frames), "the table", reading, Spool().put))
    parts = _stream(pieces, reading, lambda: None)
    return PartedTable(parts, plan_parts(parts, [None] * len(pieces)), reading, learnt)


def slices(given: Input, form: str, reading: Reading) -> Iterator[Cells]:
    """Yield the parts of a Parquet or Arrow file, without reading them."""
    stamp = Stamp.of(given.path)
    with unreadable(given.source, form):
        query = scan(stamp.path, form)
        schema, rows = query.collect_schema(), query.select(pl.len()).collect().item()
        length = _whole_groups(query, rows, part_rows(len(schema), reading))
    names = name_columns(schema.names(), given.source, reading)
    dtypes = dict(zip(names, schema.dtypes(), strict=True))
    for start in range(0, max(rows, 1), length):
        yield SliceCells(query, dtypes, slice(start, min(start + length, rows)), stamp, form)


def _whole_groups(query: pl.LazyFrame, rows: int, wanted: int) -> int:
    """Return about the `wanted` rows, in whole row groups if those are not too long.

    A group that two parts share is unpacked twice. Polars reads each into a chunk of its own, and
    writers make nearly all of one length.
    """
    if rows <= wanted:
        return wanted
    first = query.select(pl.nth(0)).head(2 * wanted).collect(engine="in-memory")
    group = first.to_series().chunk_lengths()[0]
    return group * round(wanted / group) if 0 < group < 1.5 * wanted else wanted


def text_chunks(given: Input, reading: Reading, store: Store) -> Iterator[Chunk]:
    """Yield the chunks of a CSV file, and report how far into it they are."""
    stamp, progress = Stamp.of(given.path) if given.is_plain else None, Pass()
    with given.unpacked() as (read, position):
        for chunk in chunks(read, part_bytes(reading), given.source, reading, stamp, store):
            progress.report(position() / given.size)
            yield chunk


def _cut(given: Input, reading: Reading, store: Store) -> Iterator[Cells]:
    form = form_of(given.start())
    if form == "CSV":
        yield from ahead(lambda chunk: ChunkCells(chunk, store), text_chunks(given, reading, store))
    elif form in ("Parquet", "Arrow") and given.is_plain:
        yield from slices(given, form, reading)
    elif form == "JSON Lines" and given.is_plain:
        with unreadable(given.source, form):
            frames = _batches(scan(given.path, form), reading)
            yield from _spooled(frames, given.source, reading, store)
    else:
        yield read_whole(given, reading)


def _batches(query: pl.LazyFrame, reading: Reading) -> Iterator[pl.DataFrame]:
    """Yield a query's rows, after an empty frame that has its columns even if it has no rows."""
    yield (empty := query.clear().collect())
    yield from query.collect_batches(chunk_size=part_rows(empty.width, reading))


def _spooled(
    frames: Iterable[pl.DataFrame], source: str, reading: Reading, store: Store
) -> Iterator[Cells]:
    for frame in frames:
        names = name_columns(frame.columns, source, reading)
        yield StoredCells(dict(zip(names, frame, strict=True)), frame.height, store)


def _stream(pieces: Sequence[Cells], reading: Reading, check: Callable[[], None]) -> Stream[Cells]:
    return Stream(len(pieces), pieces.__getitem__, Room(KEPT_SHARE * reading.budget), check)
