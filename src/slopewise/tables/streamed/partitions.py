"""Open Dask frames, and files that a cluster reads, as tables whose parts stay on the workers."""

import weakref
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any, NoReturn

from slopewise.errors import InputError
from slopewise.sources.parts import Parts
from slopewise.sources.progress import aside
from slopewise.sources.spool import Spool
from slopewise.tables.batch import Batches
from slopewise.tables.cells import Cells
from slopewise.tables.column import Column
from slopewise.tables.files.input import Input
from slopewise.tables.forms import form_of
from slopewise.tables.frames import PandasCells, frame_cells
from slopewise.tables.meaning.conventions import Conventions
from slopewise.tables.settings import Reading
from slopewise.tables.streamed.chunks import Chunk, ChunkCells
from slopewise.tables.streamed.large import slices, stream, text_chunks
from slopewise.tables.streamed.parted import PartedTable, plan_parts
from slopewise.tables.streamed.pieces import Held
from slopewise.tables.streamed.slices import Recent
from slopewise.tables.table import Derive, Table
from slopewise.tables.wording import reason, shown

try:
    import dask
    import distributed

    from slopewise.sources.cluster import Cluster, has_workers, unless_refused
except ImportError:
    raise InputError(
        "Dask's distributed scheduler is not installed. Install slopewise's dask extra."
    ) from None

CONNECTION_SECONDS = 10


def partition_frame(frame: Any, reading: Reading, learnt: Conventions) -> PartedTable:
    """Open a Dask frame, and compute it only once, as a shuffle need not repeat its order.

    Workers keep the partitions. Without any, they are spooled and then streamed like a file's.
    """
    if frame.ndim != 2:
        raise InputError("A table is needed, not one Dask column. Give a data frame.")
    if reading.scheduler:
        raise InputError(
            "A Dask frame is computed by the current client. Leave scheduler= out, and make one "
            "first: distributed.Client(ADDRESS)."
        )
    options = Reading(repeated_headers=reading.repeated_headers)
    whole = Cluster[Any](frame.to_delayed()).kept(lambda k, partition: partition)
    partitions = whole.mapped(lambda k, partition: frame_cells(partition, options))
    parts: Parts[Cells] = partitions
    if not has_workers():
        put, is_serial = dask.delayed(Spool().put), dask.base.get_scheduler() is dask.get
        copies = dask.compute(*map(put, whole.pieces), scheduler="sync" if is_serial else "threads")
        parts = stream(len(copies), lambda k: frame_cells(copies[k].get(), options), reading)
    table = _DaskTable(
        parts, plan_parts(parts, [None] * len(whole.pieces)), reading, learnt, "pandas"
    )
    table.partitions = partitions
    return table


class _DaskTable(PartedTable):
    """A Dask frame, which is answered with another that has the same partitions and index."""

    partitions: Cluster[Cells]

    def derived(self, batches: Batches, derive: Derive, keep: Sequence[str]) -> Any:
        columns_of, names = self.on_part(batches, derive), self.kept(keep)

        def partition(number: int, cells: Cells) -> Any:
            assert isinstance(cells, PandasCells)
            columns = columns_of(number, cells)
            own = Table(cells, Reading(), Conventions(), "pandas", frame=cells.frame)
            # Text must have one type in all partitions, even those where it is all missing.
            texts = [name for name, column in columns.items() if _is_text(column)]
            return own.result(columns, names).astype(dict.fromkeys(texts, "string"))

        meta = self.parts.reduce(lambda k, cells: partition(k, cells).head(0), [self.plan.first])
        tasks = list(map(dask.delayed(unless_refused), self.partitions.mapped(partition).pieces))
        return import_module("dask.dataframe").from_delayed(tasks, meta, verify_meta=False)


def _is_text(column: Any) -> bool:
    return isinstance(column, Column) and any(isinstance(label, str) for label in column.labels)


def partition_files(
    inputs: Sequence[Input], parsing: Reading, reading: Reading, learnt: Conventions
) -> PartedTable:
    """Open files that the workers see at the same paths. They keep what they parse of text."""
    with aside("Finding the ends of records"):
        pieces = [(str(each.path), piece) for each in inputs for piece in _cut(each, parsing)]
    delayed = [dask.delayed(_Sealed(piece), pure=False) for _, piece in pieces]
    client = _connect(str(reading.scheduler))
    parts = Cluster[_Sealed](delayed, client).kept(lambda k, sealed: sealed.cells())
    weakref.finalize(parts, client.close)
    files = [file if len(inputs) > 1 else None for file, _ in pieces]
    paths = tuple(each.path for each in inputs)
    return PartedTable(parts, plan_parts(parts, files), reading, learnt, paths=paths)


class _Sealed:
    """A piece of a file, which Dask is to pass on without looking for tasks inside it."""

    def __init__(self, piece: Cells | Chunk) -> None:
        self._piece = piece

    def cells(self) -> Cells:
        return ChunkCells(self._piece, Held) if isinstance(self._piece, Chunk) else self._piece


def _cut(given: Input, reading: Reading) -> Iterator[Cells | Chunk]:
    def refuse(_: object = None) -> NoReturn:
        raise InputError(
            f"Workers cannot read {given.source} in pieces. With --scheduler, give Parquet, Arrow "
            "or uncompressed UTF-8 CSV files."
        )

    form = form_of(given.start())
    if not given.is_plain or form not in ("CSV", "Parquet", "Arrow"):
        refuse()
    if form == "CSV":
        return text_chunks(given, reading, refuse)
    return slices(given, form, reading, Held, Recent())


def _connect(address: str) -> Any:
    try:
        # A client that is given a malformed address cannot even be closed.
        distributed.comm.resolve_address(address)
        return distributed.Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Could not reach a Dask scheduler at '{shown(address)}' ({reason(error)}). Check "
            "--scheduler, which is an address such as tcp://HOST:8786."
        ) from None
