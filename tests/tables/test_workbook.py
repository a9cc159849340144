"""Workbooks, JSON Lines, and the limits on what is read."""

import datetime as dt
import gzip
import io
import json

import numpy as np
import pytest
import xlsxwriter
from numpy.testing import assert_equal

from slopewise.errors import InputError
from slopewise.tables import settings
from slopewise.tables.settings import Reading


def workbook(**sheets):
    """Return xlsx bytes; each sheet maps a cell's address to the column that starts there."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, columns in sheets.items():
            sheet = book.add_worksheet(name)
            for address, cells in columns.items():
                sheet.write_column(address, cells)
    return file.getvalue()


def test_a_column_that_begins_with_blanks_keeps_its_later_values(read):
    table = read(workbook(s={"A1": ["n", *range(1500)], "B1": ["late"], "B1501": [1.2345e-17]}))
    assert_equal(table.column("late").values, [*[np.nan] * 1499, 1.2345e-17])


def test_a_sheets_column_may_mix_numbers_and_text(read):
    columns = {"B3": ["x", 1.2345e-17, "n/a", "1,200.5"], "C3": ["y", 1, 2, "call us"]}
    table = read(workbook(s=columns | {"D3": ["code", "007", 12, "NA"]}))
    assert_equal(table.column("x").values, [1.2345e-17, np.nan, 1200.5])
    assert table.column("code").labels == ("007", "12")
    with pytest.raises(InputError, match='"call us" on row 6'):
        table.column("y")


def test_kept_cells_of_a_sheet_keep_their_types(read):
    table = read(workbook(s={"A1": ["id", 7], "B1": ["on", dt.date(2026, 3, 4)]}))
    assert repr(table.result({}, keep=["id", "on"]).row(0)) == "(7, datetime.date(2026, 3, 4))"


def test_a_sheet_is_chosen_by_name_or_number(read):
    content = workbook(Empty={}, First={"A1": ["a", 1]}, Second={"A1": ["b", 2]})
    assert read(content).names == ("a",)
    assert "'First'" in read(content).notes[0]
    assert read(content, sheet="second").names == read(content, sheet="3").names == ("b",)
    with pytest.raises(InputError, match="Its sheets are 'Empty', 'First', 'Second'"):
        read(content, sheet="Third")
    with pytest.raises(InputError, match="nothing on sheet 'Empty'"):
        read(content, sheet="Empty")


def test_json_lines_are_typed_by_all_their_rows(read):
    early = '{"x": 1, "y": 1}\n' * 500
    table = read(early + '{"x": 1.2345e-17, "y": "call us", "z": 5}\n')
    assert (table.column("x").values[-1], table.column("z").values[-1]) == (1.2345e-17, 5)
    with pytest.raises(InputError, match='"call us" on row 501'):
        table.column("y")


def test_a_stray_far_cell_is_refused_before_the_sheet_is_loaded(read):
    with pytest.raises(InputError, match="column XFD and row 1,048,576"):
        read(workbook(s={"A1": ["a", 1], "XFD1048576": [1]}))


def test_what_unpacks_too_far_is_refused(read, monkeypatch):
    monkeypatch.setattr("slopewise.tables.files.workbook.MAX_WORKBOOK_BYTES", 1000)
    monkeypatch.setattr("slopewise.tables.files.input.FREE_GZIP_BYTES", 1000)
    with pytest.raises(InputError, match="limit for a workbook"):
        read(workbook(s={"A1": ["a", 1]}))
    with pytest.raises(InputError, match="200 times as large"):
        read(gzip.compress(b"a\n" * 10**6))


def test_too_many_columns_are_refused(read):
    with pytest.raises(InputError, match="100,001 columns"):
        read(",".join(f"c{place}" for place in range(settings.MAX_COLUMNS + 1)))


def test_a_cell_that_is_too_long_is_refused_only_if_its_column_is_used(read):
    table = read(f"a,text\n1,b\n2,{'x' * (settings.MAX_CELL_LENGTH + 1)}\n")
    assert table.column("a").values.tolist() == [1, 2]
    with pytest.raises(InputError, match=r"Column 'text'.*on line 3"):
        table.column("text")


@pytest.mark.parametrize(
    ("option", "value"),
    [("separator", "ab"), ("encoding", "hex"), ("header", -1), ("decimal", ";"), ("ragged", "")],
)
def test_a_wrong_option_is_named(option, value):
    with pytest.raises(InputError, match=f"--{option}"):
        Reading(**{option: value})


def test_a_sheets_row_of_units_is_skipped(read):
    table = read(workbook(s={"A1": ["town", None, "Ulm", "Bonn"], "B1": ["area", "km²", 1.5, 2]}))
    assert (table.column("area").values.tolist(), table.locate(0)) == ([1.5, 2], "row 3")
    assert "row of units" in table.notes[0]


def test_a_cover_sheet_is_passed_over(read):
    table = read(workbook(Cover={"A1": ["Sales", "2026"]}, Data={"A1": ["a", 1], "B1": ["b", 2]}))
    assert table.names == ("a", "b")
    assert "Sheet 'Data' was read" in table.notes[0]


def test_the_nan_that_python_writes_in_json_is_a_gap(read):
    records = [{"x": np.nan, "note": 'a": NaN, b'}, {"x": 1.5, "note": "c"}]
    for content in [json.dumps(records), "\n".join(map(json.dumps, records))]:
        table = read(content)
        assert_equal(table.column("x").values, [np.nan, 1.5])
        assert table.cell("note", 0) == 'a": NaN, b'


def test_json_lines_below_a_comment_are_not_taken_for_csv(read):
    with pytest.raises(InputError, match="as JSON Lines"):
        read('# exported today\n{"a":1,"b":2}\n{"a":3,"b":4}\n')
