"""Callers' own tables, and the results that go back to them."""

import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_equal

from slopewise.errors import InputError
from slopewise.tables.column import Column
from slopewise.tables.frames import make_frame
from slopewise.tables.read import read_table
from slopewise.tables.settings import Reading

nan = np.nan
DATA = {"x": [1.5, None, 3.0], "c": ["b", "a", None], "b": [True, None, False]}


def one(cells, **options):
    return read_table(pd.DataFrame({"x": cells})).column("x", **options)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_every_kind_of_table_gives_the_same_columns(make):
    table = read_table(make(DATA))
    assert (table.names, table.rows, table.paths) == (("x", "c", "b"), 3, ())
    assert_equal(table.column("x").values, [1.5, nan, 3])
    assert (table.column("c").labels, table.column("c").values.tolist()) == (("a", "b"), [1, 0, -1])
    assert table.column("b").labels == (False, True)
    assert [table.gaps(name) for name in table.names] == [1, 1, 1]
    assert table.locate(2) == "row 3"


@pytest.mark.parametrize(
    "cells",
    [
        pd.array([1, None, 3], "Int8"),
        pd.array([1, None, 3], "Float32"),
        pd.array([1, None, 3], "int64[pyarrow]"),
        pd.arrays.SparseArray([1, nan, 3]),
        np.array([1, nan, 3], np.float16),
        pd.Series([np.int8(1), pd.NA, Decimal(3)], dtype=object),
        pd.Series([1, nan, " 3.0"], dtype=object),
        pd.to_datetime(["1970-01-02", None, "1970-01-04"]),
        pd.to_datetime(["1970-01-02", None, "1970-01-04"], utc=True).tz_convert("Asia/Tokyo"),
        pd.PeriodIndex(["1970-01-02", None, "1970-01-04"], freq="D"),
        [dt.date(1970, 1, 2), None, dt.datetime(1970, 1, 4)],
        pd.to_timedelta([1, None, 3], "D"),
    ],
)
def test_pandas_types_give_their_values(cells):
    assert_equal(one(cells).values, [1, nan, 3])


def test_a_declared_order_is_kept_without_its_unused_levels():
    order = ["low", "NA", "mid", "high"]
    cells = ["high", "low", None, "NA"]
    enum = read_table(pl.DataFrame({"x": pl.Series(cells, dtype=pl.Enum(order))})).column("x")
    codes = pa.array([3, 0, None, 1], pa.int8())
    arrow = pa.table({"x": pa.DictionaryArray.from_arrays(codes, order, ordered=True)})
    for column in [one(pd.Categorical(cells, order)), enum, read_table(arrow).column("x")]:
        assert (column.labels, column.values.tolist()) == (("low", "NA", "high"), [2, 0, -1, 1])
    assert one(pd.Categorical([4, 8], [8, 6, 4])).labels == (8, 4)
    assert one(pd.cut([15, 7], [5, 10, 20])).labels == ("(5, 10]", "(10, 20]")


def test_labels_keep_their_type():
    assert repr(one([2, 1], category=True).labels) == "(1, 2)"
    assert repr(one([2.0, nan, 1.0], category=True).labels) == "(1.0, 2.0)"
    assert one(["10", "9", "10", "9"]).labels == ("9", "10")
    assert one([2**62 + 1, 2**62], category=True).labels == (2**62, 2**62 + 1)


@pytest.mark.parametrize("cells", [[[1], None], [{"a": 1}, None], [b"a", None]])
def test_cells_without_a_spelling_are_ignored(cells):
    for make in (pd.DataFrame, pl.DataFrame):
        column = read_table(make({"x": cells})).column("x")
        assert (column.kind, column.gaps.tolist()) == ("ignored", [False, True])


def test_the_callers_frame_is_not_changed():
    frame = pl.DataFrame({"x": [1.0, -999.0, nan]})
    assert read_table(frame, Reading(na="-999")).column("x", category=True).labels == (1.0,)
    assert_equal(frame["x"].to_numpy(), [1, -999, nan])


def test_pandas_works_without_pyarrow():
    script = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from slopewise.tables.read import read_table
frame = pd.DataFrame({0: ["b", None], 1: pd.Categorical(["u", "v"]), 2: pd.array([True, None])})
table = read_table(frame)
result = table.result({"p": table.column("0")}, keep=["1"])
print([table.column(name).labels for name in table.names], result.isna().sum().tolist())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[('b',), ('u', 'v'), (True,)] [0, 1]\n", done.stderr


def test_reading_a_csv_file_imports_nothing_heavy(tmp_path):
    (tmp_path / "t.csv").write_text("x,c\n1,e\n")
    script = """
import sys, slopewise.tables.settings, slopewise.tables.atomic
assert not {"numpy", "polars"} & set(sys.modules)
from slopewise.tables.read import read_table
read_table("t.csv").column("c")
heavy = {"chardet", "fastexcel", "xlsxwriter", "narwhals", "pandas", "pyarrow", "scipy"}
print(heavy & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert done.stdout.strip() == b"set()", done.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((2, 2)), "not ndarray"),
        (pd.Series([1]), "not Series"),
        (pl.Series([1]), "not Series"),
        ({"a": [1], "b": [1, 2]}, "'b' has 2 cells"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "named 'a'"),
        (pd.DataFrame(), "no columns"),
        ([], "No file"),
        (pl.LazyFrame({"a": [1]}).select("b"), "Could not compute"),
    ],
)
def test_what_is_not_a_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read_table(data)


def test_results_keep_a_pandas_index_and_types():
    frame = pd.DataFrame({7: pd.Categorical(["u", "v"])}, index=["same", "same"])
    classes = Column("y", "category", np.array([1, 0], np.int32), (False, True))
    result = read_table(frame).result({"prediction": classes}, keep=["7"])
    expected = frame.set_axis(["7"], axis=1).assign(prediction=[True, False])
    pd.testing.assert_frame_equal(result, expected)


def test_kept_columns_are_exactly_as_typed(read):
    table = read("id,n,price,big\n007,1,1.50,12345678901234567890\n8,2,NA,1\n")
    result = table.result({"p": np.array([0.5, nan])}, keep=["ID", "n", "price", "big"])
    assert result.rows() == [
        ("007", 1, "1.50", "12345678901234567890", 0.5),
        ("8", 2, "NA", "1", None),
    ]
    with pytest.raises(InputError, match="--keep 'n' has the name"):
        table.result({"n": [1, 2]}, keep=["n"])


def test_frames_are_made_in_the_callers_kind():
    columns = {"term": ["a", "b"], "p": [None, None], "x": np.array([1, nan])}
    expected = {"term": ["a", "b"], "p": [None, None], "x": [1, None]}
    assert make_frame("arrow", columns).to_pydict() == expected
    assert make_frame("pandas", columns)["p"].dtype == float
    assert read_table(pa.table(DATA)).kind == "arrow"
