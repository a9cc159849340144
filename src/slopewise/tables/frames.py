"""Callers' own tables: taking cells from them, and handing results back in the same kind."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, FrameCells
from slopewise.tables.column import MISSING, Column, spell
from slopewise.tables.files.header import name_columns
from slopewise.tables.series import library, to_series
from slopewise.tables.settings import Reading
from slopewise.tables.wording import reason, shown

_SOURCE = "the table"
# Taking one column out of a pandas frame costs as much as copying ten thousand numbers.
_SHORT_ROWS, _SHORT_CELLS = 10_000, 2**22


def frame_cells(data: Any, reading: Reading) -> Cells:
    """Return the cells of a pandas, Polars or Arrow table, or of a dict of columns."""
    if library(data) == "pandas" and data.ndim == 2:
        return PandasCells(data, reading)
    if isinstance(data, Mapping):
        return _dict_cells(data, reading)
    if library(data) == "arrow" and hasattr(data, "columns"):
        return _ArrowCells(data, reading)
    if not (hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")):
        raise InputError(
            f"A table is needed, not {type(data).__name__}. Give a path, a pandas, Polars or "
            "Arrow table, or a dict of columns."
        )
    with computing():
        frame = pl.DataFrame(data)
    return FrameCells(frame, name_columns(frame.columns, _SOURCE, reading))


@contextmanager
def computing() -> Iterator[None]:
    """Refuse a caller's table whose rows cannot be produced."""
    try:
        yield
    except (pl.exceptions.PolarsError, OSError) as error:
        raise InputError(
            f"Could not compute the table ({reason(error)}). Check the query that makes it."
        ) from None


def _dict_cells(data: Mapping[Any, Any], reading: Reading) -> Cells:
    names = name_columns([str(name) for name in data], _SOURCE, reading)
    columns = {name: to_series(cells) for name, cells in zip(names, data.values(), strict=True)}
    for name, column in columns.items():
        if len(column) != (rows := len(columns[names[0]])):
            raise InputError(
                f"Column '{shown(name)}' has {len(column):,} cells, but '{shown(names[0])}' has "
                f"{rows:,}. Give columns of one length."
            )
    return FrameCells(pl.DataFrame(columns), names)


class _ArrowCells(Cells):
    """An Arrow table, converted a column at a time."""

    def __init__(self, table: Any, reading: Reading) -> None:
        self.names = tuple(name_columns(table.schema.names, _SOURCE, reading))
        self.rows, self._columns = len(table), dict(zip(self.names, table.columns, strict=True))

    def values(self, name: str) -> pl.Series:
        return pl.Series(self._columns[name])

    def levels(self, name: str) -> pl.Series | None:
        column = self._columns[name]
        if not getattr(column.type, "ordered", False):
            return None
        whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
        return pl.Series(whole.dictionary)


class PandasCells(Cells):
    """A pandas frame, converted a column at a time and without Arrow."""

    def __init__(self, frame: Any, reading: Reading) -> None:
        self.names = tuple(name_columns([str(name) for name in frame.columns], _SOURCE, reading))
        self.rows, self.frame = len(frame), frame
        self._positions = {name: position for position, name in enumerate(self.names)}
        self._dtypes = frame.dtypes.tolist()

    def values(self, name: str) -> pl.Series:
        return to_series(self.frame.iloc[:, self._positions[name]])

    def plain_numbers(self, name: str) -> NDArray[np.float64] | None:
        position = self._positions[name]
        if position in self._short_numbers:
            return self._short_numbers[position]
        if _is_plain_number(self._dtypes[position]):
            return np.ascontiguousarray(self.frame.iloc[:, position].to_numpy(), np.float64)
        return None

    @cached_property
    def _short_numbers(self) -> dict[int, NDArray[np.float64]]:
        """The columns of plain numbers, taken together if the frame is short."""
        positions = [at for at, dtype in enumerate(self._dtypes) if _is_plain_number(dtype)]
        if not positions or self.rows > min(_SHORT_ROWS, _SHORT_CELLS / len(positions)):
            return {}
        frame = self.frame if len(positions) == len(self.names) else self.frame.take(positions, 1)
        return dict(zip(positions, np.ascontiguousarray(frame.to_numpy(np.float64).T), strict=True))

    def dtype(self, name: str) -> pl.DataType:
        series = self.values(name)
        # Objects that are all missing show no type, whatever the frame's other partitions hold.
        is_blank = series.dtype == pl.String and series.null_count() == len(series)
        return pl.Null() if is_blank and self.levels(name) is None else series.dtype

    def levels(self, name: str) -> pl.Series | None:
        levels = getattr(self._dtypes[self._positions[name]], "categories", None)
        return None if levels is None else to_series(levels.to_series())


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def make_frame(kind: str, columns: Mapping[str, Any]) -> Any:
    """Return columns as a "polars", "pandas" or "arrow" table, with NaN as a gap.

    A column is an array, a list or a `Column`; a category is written as its labels.

    Examples
    --------
    >>> make_frame("polars", {"term": ["size"], "p_value": [float("nan")]}).rows()
    [('size', None)]
    """
    if kind == "pandas":
        import pandas as pd  # type: ignore[import-untyped]

        return pd.DataFrame({name: _result_array(cells, pd) for name, cells in columns.items()})
    frame = pl.DataFrame({name: _result_series(cells) for name, cells in columns.items()})
    return frame.to_arrow() if kind == "arrow" else frame


def _result_array(cells: Any, pandas: Any) -> Any:
    if isinstance(cells, Column) and any(isinstance(label, str) for label in cells.labels):
        # Each label is converted once, and not in every row. The last is for a gap.
        labels = pandas.Series([*map(spell, cells.labels), None]).array
        return labels.take(np.maximum(cells.values, MISSING))
    return _result_series(cells).to_numpy(writable=True)


def _result_series(cells: Any) -> pl.Series:
    if isinstance(cells, Column) and cells.kind == "category":
        labels: list[Any] = list(cells.labels)
        if any(isinstance(label, str) for label in labels):
            labels = [spell(label) for label in labels]
        codes = pl.Series(cells.values).cast(pl.UInt32, strict=False)
        return to_series(labels).gather(codes)
    values = cells.values if isinstance(cells, Column) else cells
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64:
        return pl.Series(values, nan_to_null=True)
    series = to_series(values)
    if not isinstance(cells, pl.Series) and series.null_count() == len(series) > 0:
        return series.cast(pl.Float64)  # such as the p-values of a ridge fit
    return series.fill_nan(None) if series.dtype.is_float() else series
