"""Callers' own tables: taking cells from them, and handing results back in the same kind."""

import datetime as dt
import numbers
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopewise.errors import InputError
from slopewise.tables.cells import Cells, FrameCells
from slopewise.tables.column import Column, spell
from slopewise.tables.header import name_columns
from slopewise.tables.settings import Reading
from slopewise.tables.wording import reason, shown

_SOURCE = "the table"
# Taking one column out of a pandas frame costs as much as copying ten thousand numbers.
_SHORT_ROWS, _SHORT_CELLS = 10_000, 2**22


def library(data: object) -> str:
    """Return "pandas", "arrow" or "polars": the kind of table to answer `data` with."""
    packages = {each.__module__.partition(".")[0] for each in type(data).__mro__}
    return "pandas" if "pandas" in packages else "arrow" if "pyarrow" in packages else "polars"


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
    columns = {name: _series(cells) for name, cells in zip(names, data.values(), strict=True)}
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
        return _from_pandas(self.frame.iloc[:, self._positions[name]])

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
        return None if levels is None else _from_pandas(levels.to_series())


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def _series(cells: Any) -> pl.Series:
    if isinstance(cells, pl.Series):
        return cells
    if isinstance(cells, np.ndarray) and cells.ndim == 1:
        return _from_numpy(cells)
    if (kind := library(cells)) != "polars":
        return _from_pandas(cells) if kind == "pandas" else pl.Series(cells)
    is_many = hasattr(cells, "__iter__") and not isinstance(cells, str | bytes)
    return _from_objects(list(cells) if is_many else [cells])


def _from_pandas(column: Any) -> pl.Series:
    dtype = column.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _from_numpy(column.to_numpy())
    if dtype.name == "category":
        codes = pl.Series(column.array.codes).cast(pl.UInt32, strict=False)
        return _from_pandas(dtype.categories.to_series()).gather(codes)
    if getattr(dtype, "storage", None) == "pyarrow":
        return pl.Series(column.array.__arrow_array__())
    if getattr(dtype, "tz", None) is not None:
        return _from_numpy(column.to_numpy("datetime64[us]"))
    if dtype.name.startswith("period"):
        return _from_numpy(column.array.to_timestamp().to_numpy())
    gaps = np.asarray(column.isna())
    if hasattr(dtype, "numpy_dtype"):
        filled = column.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return pl.Series(filled).scatter(np.flatnonzero(gaps), None)
    objects = column.to_numpy(object, copy=True)
    objects[gaps] = None
    return _from_objects(objects.tolist())


def _from_numpy(array: Any) -> pl.Series:
    if np.ma.isMaskedArray(array) or array.dtype.kind not in "biufMm":
        return _from_objects(array.tolist())
    if array.dtype.kind in "Mm":
        return pl.Series(array.astype(f"{array.dtype.kind}8[us]"))
    is_odd_float = array.dtype.kind == "f" and array.itemsize not in (4, 8)
    return pl.Series(array.astype(float if is_odd_float else array.dtype.type, copy=False))


def _from_objects(cells: list[Any]) -> pl.Series:
    """Return Python objects as the one type that holds them all, which may be text."""
    if set(map(type, cells)) <= {str, type(None)}:
        return _from_text(cells)
    pandas = sys.modules.get("pandas")
    absent = (None, pandas.NA, pandas.NaT) if pandas else (None,)
    cells = [_plain(cell, absent) for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if any(issubclass(each, list | tuple | dict | set | bytes | np.ndarray) for each in types):
        return pl.Series([cell if cell is None else str(cell).encode() for cell in cells])
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    fits = all(abs(cell) < 2**63 for cell in cells if type(cell) is int)
    if types == {int} and fits:
        return pl.Series(cells, dtype=pl.Int64)
    if float in types and types <= {int, float} and fits:
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    if types == {dt.timedelta}:
        return pl.Series(cells, dtype=pl.Duration("us"))
    return _from_text([cell if cell is None else str(cell) for cell in cells])


def _from_text(cells: list[Any]) -> pl.Series:
    try:
        return pl.Series(cells, dtype=pl.String)
    except UnicodeError:  # half a surrogate pair, which UTF-8 cannot hold
        return pl.Series([cell and cell.encode(errors="replace").decode() for cell in cells])


def _plain(cell: Any, absent: Sequence[object]) -> Any:
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell.astype(f"{cell.dtype.kind}8[us]").item()
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, numbers.Integral):
        return int(cell)
    if isinstance(cell, numbers.Real | Decimal):
        return None if cell != cell else float(cell)
    return None if any(cell is each for each in absent) else cell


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

        def own(cells: Any) -> Any:
            if isinstance(cells, Column) and any(isinstance(each, str) for each in cells.labels):
                # Each label is converted once, and not in every row. The last is for a gap.
                return pd.Series([*map(spell, cells.labels), None]).array.take(cells.values)
            return _result_series(cells).to_numpy(writable=True)

        return pd.DataFrame({name: own(cells) for name, cells in columns.items()})
    frame = pl.DataFrame({name: _result_series(cells) for name, cells in columns.items()})
    return frame.to_arrow() if kind == "arrow" else frame


def _result_series(cells: Any) -> pl.Series:
    if isinstance(cells, Column) and cells.kind == "category":
        labels: list[Any] = list(cells.labels)
        if any(isinstance(label, str) for label in labels):
            labels = [spell(label) for label in labels]
        codes = pl.Series(cells.values).cast(pl.UInt32, strict=False)
        return _from_objects(labels).gather(codes)
    values = cells.values if isinstance(cells, Column) else cells
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype == np.float64:
        return pl.Series(values, nan_to_null=True)
    series = _series(values)
    if not isinstance(cells, pl.Series) and series.null_count() == len(series) > 0:
        return series.cast(pl.Float64)  # such as the p-values of a ridge fit
    return series.fill_nan(None) if series.dtype.is_float() else series
