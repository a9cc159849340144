"""Read a table from files, standard input or a caller's frame."""

import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from slopewise.errors import InputError
from slopewise.tables.cells import StackedCells
from slopewise.tables.files.input import STANDARD_INPUT, Input, describe
from slopewise.tables.footprint import footprint
from slopewise.tables.forms import read_whole
from slopewise.tables.frames import frame_cells
from slopewise.tables.meaning.conventions import Conventions
from slopewise.tables.series import library
from slopewise.tables.settings import Reading
from slopewise.tables.table import Table

_DEFAULTS = Reading()


def read_table(
    data: Any, reading: Reading = _DEFAULTS, conventions: Mapping[str, Any] | None = None
) -> Table:
    """Read a table, leaving its columns to be typed when they are asked for.

    Parameters
    ----------
    data
        A path, a glob, a list of them, "-" for standard input, a pandas, Polars, Arrow or Dask
        table, or a dict of columns. Files and lazy frames that exceed `reading.memory` are read a
        part at a time.
    reading
        What the file itself does not say.
    conventions
        What `Table.conventions` returned for the table that a model was fitted on. They settle
        only what neither `reading` nor the new table does.

    Examples
    --------
    >>> table = read_table({"price": ["$1,200.50", "n/a", "$980"]})
    >>> table.column("price").values.tolist()
    [1200.5, nan, 980.0]
    """
    learnt = Conventions.from_dict(conventions or {})
    reading = replace(reading, na=tuple(dict.fromkeys([*learnt.na, *reading.na])))
    given = [data] if isinstance(data, str | os.PathLike) else data
    if isinstance(given, list | tuple) and all(isinstance(p, str | os.PathLike) for p in given):
        paths = _expand(given)
        table, source = _read_files(paths, reading, learnt), describe(paths[0])
    else:
        table, source = _read_frame(data, reading, learnt), "the table"
    if not table.names:
        raise InputError(f"There are no columns in {source}. Give a table with a header and rows.")
    return table


def _read_files(paths: Sequence[Path], reading: Reading, learnt: Conventions) -> Table:
    inputs = [Input(path) for path in paths]
    # A table that had decimal commas may now hold 1.234, which must reach us as text.
    parsing = replace(reading, decimal=",") if "," in learnt.decimal.values() else reading
    if reading.scheduler:
        from slopewise.tables.streamed.partitions import partition_files

        return partition_files(inputs, parsing, reading, learnt)
    if sum(map(footprint, inputs)) > reading.budget:
        from slopewise.tables.streamed.large import stream_files

        return stream_files(inputs, parsing, reading, learnt)
    parts = [(str(each.path), read_whole(each, parsing)) for each in inputs]
    cells = parts[0][1] if len(parts) == 1 else StackedCells(parts)
    return Table(cells, reading, learnt, paths=tuple(p for p in paths if p != STANDARD_INPUT))


def _read_frame(data: Any, reading: Reading, learnt: Conventions) -> Table:
    if hasattr(type(data), "to_delayed"):
        from slopewise.tables.streamed.partitions import partition_frame

        return partition_frame(data, reading, learnt)
    if isinstance(data, pl.LazyFrame):
        from slopewise.tables.streamed.large import run_query

        return run_query(data, reading, learnt)
    return Table(frame_cells(data, reading), reading, learnt, library(data), frame=data)


def _expand(patterns: Sequence[Any]) -> list[Path]:
    paths: dict[Path, Path] = {}
    for pattern in patterns:
        path = Path(os.path.expanduser(pattern))  # noqa: PTH111  (keeps an unknown ~name)
        found = [path]
        if path != STANDARD_INPUT and not os.path.exists(path):  # noqa: PTH110  (never raises)
            found = [Path(each) for each in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
        if not found:
            raise InputError(f"No file is named '{pattern}'. Check the spelling and the folder.")
        # A file that two patterns match would otherwise count twice.
        paths |= {each.resolve(): each for each in found}
    if not paths:
        raise InputError("No file was given. Name one, or - for standard input.")
    return list(paths.values())
