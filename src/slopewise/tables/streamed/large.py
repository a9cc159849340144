"""Open files and lazy frames that are larger than the memory budget, as tables of parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import polars as pl

from slopewise.sources.memory import evenly
from slopewise.sources.progress import Pass, aside
from slopewise.sources.spool import Spool
from slopewise.sources.stream import Room, Stream, ahead
from slopewise.tables.cells import Cells
from slopewise.tables.files.header import name_columns
from slopewise.tables.files.input import Input, unreadable
from slopewise.tables.footprint import frame_footprint, row_bytes, text_growth
from slopewise.tables.forms import form_of, read_whole, scan
from slopewise.tables.frames import computing, frame_cells
from slopewise.tables.meaning.conventions import Conventions
from slopewise.tables.meaning.notation import WITNESS_ROWS
from slopewise.tables.settings import Reading
from slopewise.tables.streamed.chunks import Chunk, ChunkCells, chunks
from slopewise.tables.streamed.parted import PartedTable, plan_parts
from slopewise.tables.streamed.pieces import Stamp, Store, StoredCells, check_stamps
from slopewise.tables.streamed.slices import Columnar, LongGroup, Recent, SliceCells, group_rows
from slopewise.tables.table import Table

# The budget holds this many parts: a few on each thread, as they are read, typed and encoded,
# and those that are kept between passes, which may take this share of it.
PARTS_IN_BUDGET = 40
KEPT_SHARE = 0.35
# A long row group is held beside them, and for a moment so is the next.
GROUP_SHARE = 0.25
# A CSV file of long numbers takes this many bytes for each of its own. Others are cut shorter.
USUAL_GROWTH = 4

# Enough for the lines that show a file's layout.
FEWEST_BYTES = 2**17
# Larger parts are no quicker.
MOST_BYTES = 2**26


def part_bytes(reading: Reading) -> int:
    """Return the size of a part."""
    return min(max(reading.budget // PARTS_IN_BUDGET, FEWEST_BYTES), MOST_BYTES)


def part_rows(width: float, reading: Reading) -> int:
    """Return the rows of a part, of `width` bytes each. They also have a position and a fold."""
    return max(int(part_bytes(reading) / (width + 32)), WITNESS_ROWS)


def stream_files(
    inputs: Sequence[Input], parsing: Reading, reading: Reading, learnt: Conventions
) -> PartedTable:
    """Open files. Those that cannot be read in slices are copied, as columns, to a spool."""
    stamps = [Stamp.of(each.path) for each in inputs if each.is_file]
    store, recent = Spool().put, Recent()
    try:
        with aside("Parsing"):
            pieces = [
                (str(each.path), piece)
                for each in inputs
                for piece in _cut(each, parsing, store, recent)
            ]
    finally:
        check_stamps(stamps)
    files = [file if len(inputs) > 1 else None for file, _ in pieces]
    parts = stream(len(pieces), lambda k: pieces[k][1], reading, stamps)
    paths = tuple(each.path for each in inputs if each.path != Path("-"))
    return PartedTable(parts, plan_parts(parts, files), reading, learnt, paths=paths)


def run_query(query: pl.LazyFrame, reading: Reading, learnt: Conventions) -> Table:
    """Run a query, only once as it may not repeat itself, and spool its rows if they are many."""
    with computing():
        frames, held, size = _batches(query, reading), [], 0.0
        for frame in frames:
            held.append(frame)
            size += frame_footprint(frame)
            if size > reading.budget:
                break
        else:
            return Table(frame_cells(pl.concat(held), reading), reading, learnt)
        earlier = (held.pop(0) for _ in range(len(held)))
        pieces = list(_spooled(chain(earlier, frames), "the table", reading, Spool().put))
    parts = stream(len(pieces), pieces.__getitem__, reading)
    return PartedTable(parts, plan_parts(parts, [None] * len(pieces)), reading, learnt)


def slices(
    given: Input, form: str, reading: Reading, store: Store, recent: Recent
) -> Iterator[Cells]:
    """Yield the parts of a Parquet or Arrow file. Those for workers are whole row groups."""
    stamp = Stamp.of(given.path)
    with unreadable(given.source, form):
        query = scan(stamp.path, form)
        schema, rows = query.collect_schema(), query.select(pl.len()).collect().item()
        width = row_bytes(query, rows)
        wanted = part_rows(width, reading)
        group = group_rows(query, rows, wanted)
    names = name_columns(schema.names(), given.source, reading)
    file = Columnar(query, dict(zip(names, schema.dtypes(), strict=True)), stamp, form)
    length = group * max(round(wanted / group), 1)
    for start in range(0, max(rows, 1), length):
        run = range(start, min(start + length, rows))
        count = 1 if reading.scheduler else round(len(run) / wanted)
        if count <= 1:
            yield SliceCells(file, run, store)
            continue
        cuts = [run[each] for each in evenly(len(run), count)]
        fits = len(run) * width <= GROUP_SHARE * reading.budget
        shared = LongGroup(file, cuts, max(2 * len(names) // count, 1), recent if fits else store)
        yield from (SliceCells(file, cut, store, shared) for cut in cuts)


def text_chunks(given: Input, reading: Reading, store: Store) -> Iterator[Chunk]:
    """Yield the chunks of a CSV file, and report how far into it they are."""
    stamp, progress = Stamp.of(given.path) if given.is_plain else None, Pass()
    size = max(int(part_bytes(reading) * min(USUAL_GROWTH / text_growth(given), 1)), FEWEST_BYTES)
    with given.unpacked() as (read, position):
        for chunk in chunks(read, size, given.source, reading, stamp, store):
            progress.report(position() / given.size)
            yield chunk


def _cut(given: Input, reading: Reading, store: Store, recent: Recent) -> Iterator[Cells]:
    form = form_of(given.start())
    if form == "CSV":
        yield from ahead(lambda chunk: ChunkCells(chunk, store), text_chunks(given, reading, store))
    elif form in ("Parquet", "Arrow") and given.is_plain:
        yield from slices(given, form, reading, store, recent)
    elif form == "JSON Lines" and given.is_plain:
        with unreadable(given.source, form):
            frames = _batches(scan(given.path, form), reading)
            yield from _spooled(frames, given.source, reading, store)
    else:
        yield read_whole(given, reading)


def _batches(query: pl.LazyFrame, reading: Reading) -> Iterator[pl.DataFrame]:
    """Yield a query's rows, after an empty frame that has its columns even if it has no rows."""
    yield (empty := query.clear().collect())
    yield from query.collect_batches(chunk_size=part_rows(8 * empty.width, reading))


def _spooled(
    frames: Iterable[pl.DataFrame], source: str, reading: Reading, store: Store
) -> Iterator[Cells]:
    for frame in frames:
        names = name_columns(frame.columns, source, reading)
        yield StoredCells(dict(zip(names, frame, strict=True)), frame.height, store)


def stream(
    count: int, read: Callable[[int], Cells], reading: Reading, stamps: Sequence[Stamp] = ()
) -> Stream[Cells]:
    """Return parts that are read within the budget, from files that must keep their `stamps`."""
    return Stream(count, read, Room(KEPT_SHARE * reading.budget), partial(check_stamps, stamps))
