"""Write a table in the format that its file's suffix names."""

import io
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

import polars as pl

from slopewise.errors import InputError
from slopewise.tables.atomic import check_output, replacing
from slopewise.tables.cells import as_text, is_opaque
from slopewise.tables.wording import reason, shown

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CELL = 1_048_575, 16_384, 32_767  # what Excel can hold
_FORMULA = r"^\s*[-+=@]\s*\S|^[\t\r]"
_HARMLESS = r"^\s*[-+][-+$€£ ]*[0-9.,' ]*(?:[eE][-+]?[0-9]+)? ?[%€]?\s*$"  # -1,5 or a grade of ++


def write_table(frame: pl.DataFrame, path: Path | None, *, inputs: Sequence[Path] = ()) -> None:
    """Write a frame atomically, or as CSV to standard output if `path` is None.

    Examples
    --------
    >>> write_table(pl.DataFrame({"label": ["=1+1"], "prediction": [-2.5]}), None)
    label,prediction
    '=1+1,-2.5
    """
    content = io.BytesIO()
    if path is None:
        _write_text(frame, content)
        _print(content.getbuffer())
        return
    check_table_output(path, inputs)
    _WRITERS[_suffix(path)](frame, content)
    # Python reports a full disk in one way, whereas each format's library has its own.
    with replacing(path, inputs) as temporary:
        temporary.write_bytes(content.getbuffer())


def write_parts(
    frames: Iterator[pl.DataFrame], path: Path | None, *, inputs: Sequence[Path] = ()
) -> None:
    """Do what `write_table` does for a table that comes in parts, holding few at a time."""
    first = list(islice(frames, 2))
    if len(first) == 1:
        write_table(first[0], path, inputs=inputs)
        return
    frames = chain(first, frames)
    if path is None:
        for content in _appended(frames, ".csv"):
            _print(content)
        return
    check_table_output(path, inputs)
    suffix = _suffix(path)
    if suffix == ".xlsx":
        write_table(_sheetful(frames), path, inputs=inputs)
        return
    with replacing(path, inputs) as temporary, temporary.open("wb") as file:
        if _WRITERS[suffix] in _SINKS:
            _sink(frames, file, _SINKS[_WRITERS[suffix]])
        elif suffix == ".json":
            file.writelines(_one_list(_appended(frames, suffix)))
        else:
            file.writelines(_appended(frames, suffix))


def _appended(frames: Iterator[pl.DataFrame], suffix: str) -> Iterator[memoryview]:
    """Yield the text of each part, as it continues that of those before."""
    write = _WRITERS[suffix]
    for number, frame in enumerate(frames):
        content, is_headed = io.BytesIO(), not suffix.endswith(("json", "jsonl"))
        (partial(write, header=not number) if is_headed else write)(frame, content)
        yield content.getbuffer()


def _one_list(lists: Iterator[memoryview]) -> Iterator[bytes | memoryview]:
    """Yield the text of one JSON list, given that of several."""
    yield b"["
    for number, items in enumerate(each[1:-1] for each in lists if len(each) > len("[]")):
        yield from (b"," * bool(number), items)
    yield b"]"


def _sink(frames: Iterator[pl.DataFrame], file: IO[bytes], sink: Callable[..., object]) -> None:
    """Write parts through Polars, which would not pass on the errors of making them."""
    from polars.io.plugins import register_io_source

    from slopewise.sources.spool import Spool

    spool = Spool()
    parts = [spool.put(frame) for frame in frames]
    query = register_io_source(
        lambda *_: (part.get() for part in parts), schema=parts[0].get().schema
    )
    try:
        sink(query, file)
    except pl.exceptions.PolarsError as error:
        raise OSError(reason(error)) from None


def _sheetful(frames: Iterator[pl.DataFrame]) -> pl.DataFrame:
    held, rows = [], 0
    for frame in frames:
        held.append(frame)
        if (rows := rows + frame.height) > _SHEET_ROWS:
            raise InputError(
                f"A sheet holds {_SHEET_ROWS:,} rows, and the result has more. Write .csv or "
                ".parquet instead."
            )
    return pl.concat(held)


def check_table_output(path: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse what `check_output` does, and a suffix that names no format."""
    check_output(path, inputs)
    if _suffix(path) not in _WRITERS:
        raise InputError(
            f"The suffix of '{path}' names no table format. Use .csv, .tsv, .csv.gz, .parquet, "
            ".arrow, .jsonl or .xlsx."
        )


def _suffix(path: Path) -> str:
    suffixes = Path(Path(path).name.lower()).suffixes
    return "".join(suffixes[-2:] if suffixes[-1:] == [".gz"] else suffixes[-1:])


def _print(content: memoryview) -> None:
    if sys.stdout.isatty() or not hasattr(sys.stdout, "buffer"):
        # A terminal would obey the control characters in a cell.
        controls = [*range(9), *range(11, 32), *range(127, 160)]
        sys.stdout.write(str(content, "utf-8").translate({c: f"\\x{c:02x}" for c in controls}))
    else:
        sys.stdout.flush()
        while content:  # an unbuffered stream may take only a part
            content = content[sys.stdout.buffer.write(content) :]
    sys.stdout.flush()


def _flat(column: pl.Series) -> pl.Series:
    is_text = column.dtype in (pl.Categorical, pl.Enum, pl.Duration) or is_opaque(column)
    return as_text(column) if is_text else column


def _defused(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if column.dtype != pl.String or not (risky := column.str.contains(_FORMULA)).any():
        return column
    risky = (risky & ~column.str.contains(_HARMLESS)).fill_null(False)
    return ("'" + column).zip_with(risky, column).alias(column.name)


def _write_text(
    frame: pl.DataFrame, file: io.BytesIO, separator: str = ",", header: bool = True
) -> None:
    if header:
        names = _defused(pl.Series(frame.columns, dtype=pl.String))
        line = pl.DataFrame({str(place): [name] for place, name in enumerate(names)})
        line.write_csv(file, separator=separator, include_header=False)
    body = pl.DataFrame([_defused(_flat(column)) for column in frame])
    # Readers skip a blank line, which would lose a row whose only cell is a gap.
    gap = '""' if frame.width == 1 else ""
    body.write_csv(file, separator=separator, include_header=False, null_value=gap)


def _write_gzip(
    frame: pl.DataFrame, file: io.BytesIO, separator: str = ",", header: bool = True
) -> None:
    import gzip

    text = io.BytesIO()
    _write_text(frame, text, separator, header)
    file.write(gzip.compress(text.getbuffer(), compresslevel=4, mtime=0))


def _write_sheet(frame: pl.DataFrame, file: io.BytesIO) -> None:
    import xlsxwriter

    if frame.height > _SHEET_ROWS or frame.width > _SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns, but the result "
            f"has {frame.height:,} and {frame.width:,}. Write .csv or .parquet instead."
        )
    columns = [_for_sheet(column) for column in frame]
    options = {"in_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with xlsxwriter.Workbook(file, options) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for place, column in enumerate(columns):
            sheet.write_string(0, place, column.name, bold)
            sheet.set_column(place, place, min(max(len(column.name) + 2, 12), 40))
            # Only `write_string` never takes text for a formula or a link.
            write = sheet.write_string if column.dtype == pl.String else sheet.write
            style = None
            if column.dtype in (pl.Date, pl.Datetime):
                clock = " hh:mm:ss" * (column.dtype == pl.Datetime)
                style = book.add_format({"num_format": f"yyyy-mm-dd{clock}"})
                sheet.set_column(place, place, 12 + len(clock))
            for row, cell in enumerate(column.to_list(), 1):
                if cell is not None:
                    write(row, place, cell, style)


def _for_sheet(column: pl.Series) -> pl.Series:
    column = _flat(column)
    # A spreadsheet keeps fifteen digits, and an identifier needs all of its own.
    is_long = column.dtype.is_integer() and (column.cast(pl.Float64).abs() >= 1e15).any()
    if is_long or column.dtype == pl.Time:
        return as_text(column)
    if column.dtype == pl.String and (column.str.len_chars() > _SHEET_CELL).any():
        raise InputError(
            f"Column '{shown(column.name)}' has a cell longer than the {_SHEET_CELL:,} characters "
            "that a sheet holds. Write .csv or .parquet instead."
        )
    return column


def _write_json(frame: pl.DataFrame, file: io.BytesIO, lines: bool = True) -> None:
    frame = pl.DataFrame([as_text(c) if c.dtype in (pl.Binary, pl.Object) else c for c in frame])
    (frame.write_ndjson if lines else frame.write_json)(file)


_SINKS: dict[object, Callable[..., object]] = {
    pl.DataFrame.write_parquet: pl.LazyFrame.sink_parquet,
    pl.DataFrame.write_ipc: pl.LazyFrame.sink_ipc,
}
_WRITERS: dict[str, Callable[..., object]] = {
    **dict.fromkeys(["", ".csv", ".txt"], _write_text),
    ".tsv": partial(_write_text, separator="\t"),
    ".csv.gz": _write_gzip,
    ".tsv.gz": partial(_write_gzip, separator="\t"),
    **dict.fromkeys([".parquet", ".pq"], pl.DataFrame.write_parquet),
    **dict.fromkeys([".arrow", ".feather", ".ipc"], pl.DataFrame.write_ipc),
    **dict.fromkeys([".jsonl", ".ndjson"], _write_json),
    ".json": partial(_write_json, lines=False),
    ".xlsx": _write_sheet,
}
