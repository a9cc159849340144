"""A caller's column, whatever library or Python objects hold it, as a Polars series."""

import datetime as dt
import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl


def library(data: object) -> str:
    """Return "pandas", "arrow" or "polars": the kind of table to answer `data` with."""
    packages = {each.__module__.partition(".")[0] for each in type(data).__mro__}
    return "pandas" if "pandas" in packages else "arrow" if "pyarrow" in packages else "polars"


def to_series(cells: Any) -> pl.Series:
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
