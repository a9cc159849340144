"""Find the header of a file or a sheet, name its columns, and drop the rows that are not data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.meaning.labels import NO_VALUE
from slopewise.tables.meaning.numbers import MEASURES, UNIT
from slopewise.tables.settings import MAX_COLUMNS, Reading
from slopewise.tables.wording import listed

HEAD_ROWS = 200  # rows searched for the header; instruments write preambles of dozens of lines
_FIGURE = re.compile(r"[-+$€£(]*\.?\d[-+\d.,/:eE%€) ]*")
# Units are set in brackets, or have a sign such as the stroke of mg/dL, or are well known.
_UNIT = (
    r"[(\[].*[)\]]|.*[/°%µ²³^].*"
    rf"|(?:in )?(?:{UNIT}|{MEASURES}|[gmshlLtVWKN]|in|Hz|k?Pa|ppm|count)"
)

Row = Sequence[str]


def find_header(rows: Sequence[Row]) -> int | None:
    """Return which of the first rows holds the names, or None if all of them are empty.

    That is the first row that spans the table. Titles and notes above it are narrower, or are
    set apart by a blank line or a comment sign.
    """
    filled = {index: cells for index, row in enumerate(rows) if (cells := _filled(row))}
    if not filled:
        return None
    order = list(filled)
    body = order[len(order) // 2 :]
    width = sorted(len(filled[index]) for index in body)[len(body) // 2]
    left = min(min(filled[index]) for index in body)
    has_figures = any(_has_figures(rows[index]) for index in body)
    names = None
    for index, below in pairwise(order):
        row, columns, figures = rows[index], filled[index], _has_figures(rows[index])
        is_apart = below > index + 1 or row[columns[0]].lstrip().startswith("#")
        is_narrower = len(columns) < len(filled[below])
        if has_figures and _is_names(rows[below], width) and (is_apart or is_narrower):
            continue
        # Row names come under an empty corner cell.
        spans = len(columns) + (columns[0] > left) >= width and (len(columns) > 1 or width < 3)
        if spans or (2 * len(columns) > width and not is_apart and not is_narrower):
            return names if figures and names is not None else index
        names = index if len(columns) > 1 and not figures and not is_apart else None
    return order[0]


def _filled(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row) if cell.strip()]


def _has_figures(row: Row) -> bool:
    return any(_FIGURE.fullmatch(cell.strip()) for cell in row)


def _is_names(row: Row, width: int) -> bool:
    names = {cell.strip() for cell in row} - {""}
    return len(names) >= width - 1 and not _has_figures(row) and not names & NO_VALUE


def is_units(rows: Sequence[Row]) -> bool:
    """Say whether the first of the rows below a header gives the units of the columns.

    It has no figure, and has words above columns of figures. None of its words comes again below
    it, as a label or a word for a gap would, and most are recognised as units.
    """
    if len(rows) < 2 or _has_figures(rows[0]):
        return False
    words, is_above_figures = [], False
    for first, *below in zip_longest(*rows, fillvalue=""):
        if (word := first.strip()) not in NO_VALUE:
            cells = {cell.strip() for cell in below} - NO_VALUE
            if word in cells:
                return False
            words.append(word)
            is_above_figures |= 2 * sum(bool(_FIGURE.match(cell)) for cell in cells) > len(cells)
    return is_above_figures and 2 * sum(bool(re.fullmatch(_UNIT, w)) for w in words) > len(words)


def check_header(row: Row, where: str) -> None:
    """Refuse a row of measurements that was taken for the names."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if all(map(_FIGURE.fullmatch, cells)) and not all(map(str.isdigit, cells)):
        raise InputError(
            f"Column names were expected on {where}, but it holds only numbers. Add a line of "
            "names, pass --header with the line that has them, or pass --header 0 to call the "
            "columns column_1, column_2 and so on."
        )


def check_width(columns: int, source: str) -> None:
    """Refuse a table with more columns than the limit."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"There are {columns:,} columns in {source}, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, with one row for each observation."
        )


def name_columns(header: Row, source: str, reading: Reading) -> list[str]:
    """Return a distinct name for each column; one that has none is named by its position."""
    check_width(len(header), source)
    counts = Counter(header)
    repeated = [name for name, count in counts.items() if name and count > 1]
    if repeated and not reading.repeated_headers:
        raise InputError(
            f"More than one column of {source} is named {listed(repeated)}. Rename them, or pass "
            "--repeated-headers to number them (name, name_2)."
        )
    names: list[str] = []
    uses: Counter[str] = Counter()
    for position, given in enumerate(header, 1):
        stem = name = given or f"column_{position}"
        uses[stem] += 1
        while name in counts and (name != given or uses[stem] > 1):
            uses[stem] = max(uses[stem], 2) + (name != stem)
            name = f"{stem}_{uses[stem]}"
        counts[name] += 1
        names.append(name)
    return names


def tidy(header: Row) -> list[str]:
    """Return a file's names without padding, line breaks or a stray byte order mark."""
    return [" ".join(cell.replace("\ufeff", "").split()) for cell in header]


def is_blank(series: pl.Series) -> pl.Series:
    """Return which cells are empty or hold only spaces."""
    if series.dtype != pl.String:
        return series.is_null()
    return (series.str.strip_chars() == "").fill_null(True)


def blank_rows(frame: pl.DataFrame) -> NDArray[np.int64]:
    """Return the rows in which every cell is empty."""
    # Numbers first: one number column without a gap settles the matter for free.
    columns = sorted(frame, key=lambda column: (column.dtype == pl.String, column.null_count()))
    if columns[0].dtype != pl.String and not columns[0].null_count():
        return np.empty(0, np.int64)
    rows = is_blank(columns[0]).arg_true()
    for column in columns[1:]:
        if len(rows):
            rows = rows.filter(is_blank(column.gather(rows)))
    return rows.to_numpy().astype(np.int64)


def header_rows(frame: pl.DataFrame, header: Row) -> NDArray[np.int64]:
    """Return the rows that repeat the header, as they do where files were joined end to end."""
    named = [(column, name) for column, name in zip(frame, header, strict=False) if name]
    if len(named) < 2 or any(column.dtype != pl.String for column, _ in named):
        return np.empty(0, np.int64)
    rows = named[0][0].str.contains(named[0][1].split()[0], literal=True).arg_true()
    for column, name in named:
        if len(rows):
            rows = rows.filter(column.gather(rows).str.strip_chars(' \t\ufeff"') == name)
    return rows.to_numpy().astype(np.int64)
