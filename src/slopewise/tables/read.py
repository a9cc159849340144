"""Read a table from files, standard input or a caller's frame."""

import glob
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, FrameCells, StackedCells
from slopewise.tables.content import STANDARD_INPUT, Content, load
from slopewise.tables.conventions import Conventions
from slopewise.tables.delimited import DelimitedCells
from slopewise.tables.frames import frame_cells, library
from slopewise.tables.header import name_columns
from slopewise.tables.settings import Reading
from slopewise.tables.table import Table
from slopewise.tables.text import to_utf8
from slopewise.tables.wording import reason

_DEFAULTS = Reading()
_JSON_LINES = re.compile(rb'\s*\{\s*"')
_JSON_ARRAY = re.compile(rb"\s*\[\s*\{")


def read_table(
    data: Any, reading: Reading = _DEFAULTS, conventions: Mapping[str, Any] | None = None
) -> Table:
    """Read a table, leaving its columns to be typed when they are asked for.

    Parameters
    ----------
    data
        A path, a glob, a list of them, "-" for standard input, a pandas, Polars or Arrow table,
        or a dict of columns.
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
        # A table that had decimal commas may now hold 1.234, which must reach us as text.
        parsing = replace(reading, decimal=",") if "," in learnt.decimal.values() else reading
        parts = [(str(path), _read_file(path, parsing)) for path in paths]
        cells = parts[0][1] if len(parts) == 1 else StackedCells(parts)
        files = tuple(path for path in paths if path != STANDARD_INPUT)
        table = Table(cells, reading, learnt, paths=files)
        source = _describe(paths[0])
    else:
        table = Table(frame_cells(data, reading), reading, learnt, library(data), frame=data)
        source = "the table"
    if not table.names:
        raise InputError(f"There are no columns in {source}. Give a table with a header and rows.")
    return table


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


def _describe(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else f"'{path}'"


def _read_file(path: Path, reading: Reading) -> Cells:
    """Read a file in the format that its first bytes show, whatever its name."""
    source = _describe(path)
    data = load(path, source)
    start = data[:8]
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from slopewise.tables.workbook import SheetCells

        return SheetCells(data[:], source, reading)
    if start.startswith(b"PAR1\x15") or start[:4] == b"PAR1" == data[-4:]:
        return _read_typed(pl.read_parquet, "Parquet", data, source, reading)
    if start.startswith(b"ARROW1\0"):
        return _read_typed(pl.read_ipc, "Arrow", data, source, reading)
    if start.startswith(b"\xff\xff\xff\xff"):
        return _read_typed(pl.read_ipc_stream, "Arrow", data, source, reading)
    data = to_utf8(data, reading.encoding, source)
    if _JSON_LINES.match(data):
        return _read_typed(_read_json_lines, "JSON Lines", data, source, reading)
    if _JSON_ARRAY.match(data):
        return _read_typed(_read_json, "JSON", data, source, reading)
    return DelimitedCells(data, source, reading)


def _read_json_lines(data: bytes) -> pl.DataFrame:
    return pl.read_ndjson(data, infer_schema_length=None)


def _read_json(data: bytes) -> pl.DataFrame:
    return pl.read_json(data, infer_schema_length=None)


def _read_typed(
    read: Callable[[bytes], pl.DataFrame], form: str, data: Content, source: str, reading: Reading
) -> Cells:
    try:
        frame = read(data[:])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(
            f"Could not read {source} as {form} ({reason(error)}). If it was cut short or "
            "damaged, export it again."
        ) from None
    return FrameCells(frame, name_columns(frame.columns, source, reading))
