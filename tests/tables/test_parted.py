"""A table that is read in parts has the rows, the types and the faults that it has in memory."""

import datetime as dt
import gzip
import io
import sys

import numpy as np
import polars as pl
import pytest

from slopewise.errors import InputError
from slopewise.tables.read import read_table
from slopewise.tables.settings import Reading
from slopewise.tables.streamed import digest, large
from slopewise.tables.streamed.parted import PartedTable

ROWS = 3_000
SPREAD = np.random.default_rng(0).integers(1_000, 9_000_000, ROWS).tolist()
DAYS = [dt.datetime(2020, 1, 1) + dt.timedelta(minutes=7 * row) for row in range(ROWS)]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(large, "FEWEST_BYTES", 8_192)
    monkeypatch.setattr(digest, "MOST_SPELLINGS", 300)


def seen(data, category=(), **options):
    """Return everything that a table shows, or its refusal."""
    try:
        table = read_table(data() if callable(data) else data, Reading(**options))
        assert isinstance(table, PartedTable) == ("memory" in options)
        columns = {name: table.column(name, category=name in category) for name in table.names}
        whole = table.batches(columns).reduce(lambda batch: batch)
    except InputError as error:
        return str(error)
    rows = [0, table.rows // 2, table.rows - 1] if table.rows else []
    return {
        "positions": whole.positions.tolist(),
        "columns": [(c.name, c.kind, c.labels, c.note) for c in columns.values()],
        "values": [np.nan_to_num(whole[name].values, nan=-0.123).tolist() for name in columns],
        "gaps": [table.gaps(name) for name in columns],
        "places": [(table.locate(row), table.cell(table.names[-1], row)) for row in rows],
        "conventions": table.conventions(),
        "notes": table.notes,
    }


def same(data, **options):
    expected = seen(data, **options)
    assert seen(data, memory="1kB", **options) == expected
    return expected


@pytest.fixture
def file(tmp_path):
    def file(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file


def text_of(cells, separator="\t"):
    return f"row{separator}x\n" + "".join(f"{k}{separator}{cell}\n" for k, cell in enumerate(cells))


def late(cells, *odd):
    cells = list(cells) * (ROWS // len(cells))
    return [*cells[:2_500], *odd, *cells[2_500 + len(odd) :]]


COLUMNS = {
    "a late word for a gap": (late([k / 8 for k in SPREAD], "n/a", "", "-"), "number"),
    "a late code": (late([10, 20, 30], "007"), "category"),
    "a late decimal comma": (late(["1.234", "2.500"], "1.234,5"), "number"),
    "a late proof of the date order": (late(["03/04/2026", "05/06/2026"], "04/13/2026"), "date"),
    "sorted times, at first in doubt": ([f"{day:%d/%m/%Y %H:%M}" for day in DAYS], "date"),
    "amounts that never repeat": ([f"${k / 100:,.2f}" for k in SPREAD], "number"),
    "a lone currency sign": (late([f"{k / 100:,.2f}" for k in SPREAD], "€5.00"), "number"),
    "the commonest spelling comes late": (["red"] * 900 + ["Red", "blue"] * 1_050, "category"),
    "NA among places that come late": (["NA"] * 2_000 + ["DE", "FR"] * 500, "category"),
    "answers in several spellings": (["Y", "N"] * 1_000 + ["yes", "no"] * 500, "category"),
    "empty at first": ([""] * 2_500 + ["1.5"] * 500, "number"),
    "empty throughout": ([""] * ROWS, "ignored"),
    "a scale whose end comes late": (late([1, 2], *["3+"] * 9), "category"),
}


@pytest.mark.parametrize(("cells", "kind"), COLUMNS.values(), ids=COLUMNS)
def test_a_columns_type_comes_from_all_its_parts(file, cells, kind):
    assert same(file(text_of(cells)))["columns"][1][1] == kind


@pytest.mark.parametrize(
    "cells", [late([1, 2, 10], 2.5), late(["a", "b"], "c"), [2**53 + k for k in SPREAD]]
)
def test_any_column_can_be_labels_however_many(file, cells):
    labels = same(file(text_of(cells)), category=["x"])["columns"][1][2]
    assert len(labels) == len(set(cells))


@pytest.mark.parametrize(
    "cells",
    [
        late([1.5, 2.5], "call us", "call us"),
        late([k / 8 for k in SPREAD], "call us", "call us"),
        late([f"${k}" for k in SPREAD], "€5"),
        late([1.5, 2.5], "inf"),
        late(["13/04/2026", "05/06/2026"], "04/13/2026"),
        late([1.5], "2\t3"),
        late(["a"], '"never closed', "b"),
    ],
)
def test_a_late_fault_is_refused_with_its_line(file, cells):
    path = file(text_of(cells))
    for options in ({}, {"memory": "1kB"}):
        assert "line 2,502" in seen(path, **options)


def test_one_word_among_many_amounts_is_refused_in_the_same_words(file):
    assert "is numeric except" in same(file(text_of(late(SPREAD, "call us", "call us"))))


def test_names_too_many_to_hold_are_an_identifier(file):
    path = file(text_of(f"person {k}" for k in range(ROWS)))
    assert seen(path, memory="1kB")["columns"][1] == ("x", "ignored", (), "an identifier")


PLAIN = text_of(late(["north", "south"], "Zürich", "Genève", "Köln"), ",")
FILES = {
    "a title and blank lines": ("Sales\n\n" + PLAIN.replace("0,north\n", "0,north\n\n"), {}),
    "line breaks within cells": (text_of(late(['"a\nb"', '"c,""d"""', "e"]), ","), {}),
    "a stray quote mark": (text_of(late(["a", "b"], '5" pipe'), ","), {}),
    "Windows line ends": (PLAIN.replace("\n", "\r\n"), {}),
    "lone returns": (PLAIN.replace("\n", "\r"), {}),
    "no last line end": (PLAIN.rstrip(), {}),
    "a byte order mark": (PLAIN.encode("utf-8-sig"), {}),
    "UTF-16": (PLAIN.encode("utf-16"), {}),
    "a code page that shows late": (PLAIN.encode("cp1252"), {}),
    "accents in every part": (text_of(late(["é€", "ü", "日本"]), ","), {}),
    "gzip": (gzip.compress(PLAIN.encode()), {}),
    "a footer": (PLAIN + "Total,9\nEnd\n", {"footer": 2}),
    "repeated headers": (PLAIN + PLAIN, {"repeated_headers": True}),
    "no header": (PLAIN.removeprefix("row,x\n"), {"header": 0}),
    "short and long rows": (PLAIN + "7\n8,east,extra\n", {"ragged": "trim"}),
    "an unnamed column filled late": (PLAIN.replace("\n", ",\n") + "9,east,late\n", {}),
    "one column with gaps": ("x\n" + "1.5\n\n22.5\n" * ROWS, {}),
    "a long run of blank lines": (PLAIN + "\n" * 30_000 + "9,east\n", {}),
    "a number that means missing": (text_of(late([1.5, 2.5], -999), ","), {"na": "-999"}),
    "a header alone": ("x," + "y" * 500 + "\n", {}),
}


@pytest.mark.parametrize(("content", "options"), FILES.values(), ids=FILES)
def test_a_file_is_cut_between_its_records(file, content, options):
    assert isinstance(same(file(content), **options), dict)


@pytest.mark.parametrize("ending", ["Total,9\n", "row,x\n1,a\n", "7\n"])
def test_a_late_fault_in_the_layout_is_refused_in_the_same_words(file, ending):
    assert "3,002" in same(file(PLAIN + ending))


def test_standard_input_is_read_in_parts(monkeypatch):
    def piped():
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PLAIN.encode())))
        return "-"

    assert len(same(piped)["positions"]) == ROWS


TYPED = pl.DataFrame(
    {
        "number": [None] * 4_000 + [1.5, float("nan")] * 1_000,
        "flag": [True] * 5_000 + [False, None] * 500,
        "level": pl.Series(["low"] * 5_000 + ["high"] * 1_000, dtype=pl.Enum(["low", "x", "high"])),
        "label": pl.Series(["b"] * 5_000 + ["a", None] * 500, dtype=pl.Categorical),
        "day": [dt.date(2026, 1, 1 + k % 28) for k in range(6_000)],
        "wait": [dt.timedelta(hours=k % 99) for k in range(6_000)],
        "price": pl.Series(range(6_000)).cast(pl.Decimal(10, 2)),
        "list": [[1], None] * 3_000,
        "digits": ["1", "2"] * 3_000,
    }
)


@pytest.mark.parametrize("form", ["parquet", "ipc", "ipc_stream", "ndjson", "lazy"])
@pytest.mark.parametrize("category", [(), ("number", "flag", "day", "list")])
def test_stored_types_mean_the_same_in_parts(tmp_path, form, category):
    if form != "lazy":
        getattr(TYPED, f"write_{form}")(tmp_path / "table[1]")
    data = TYPED.lazy() if form == "lazy" else tmp_path / "table[1]"
    assert len(same(data, category=category)["positions"]) == TYPED.height


def test_files_of_different_types_and_formats_are_stacked(tmp_path, file):
    pl.DataFrame({"x": [1, 2] * 1_500, "y": [1] * ROWS}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"y": ["3"] * 5, "x": [0.5] * 5}).write_parquet(tmp_path / "b.parquet")
    pl.DataFrame(schema={"x": pl.Int64, "y": pl.Int64}).write_parquet(tmp_path / "c.parquet")
    assert "b.parquet" in same(tmp_path / "*.parquet")["places"][-1][0]
    assert len(same([tmp_path / "a.parquet", file("x,y\n7,8\n")])["positions"]) == ROWS + 1
    assert "different columns" in same([tmp_path / "a.parquet", file("x,z\n7,8\n")])


def test_a_lazy_frame_is_run_once():
    rows = []
    query = TYPED.lazy().map_batches(lambda part: rows.append(len(part)) or part, streamable=True)
    seen(query, memory="1kB")
    assert sum(rows) == TYPED.height


@pytest.mark.parametrize(
    ("memory", "size"), [("4GB", 4e9), ("1.5 g", 1.5e9), ("512MiB", 2**29), (10**9, 1e9)]
)
def test_memory_is_a_size(memory, size):
    assert Reading(memory=memory).budget == size


@pytest.mark.parametrize("memory", ["lots", "4", "0GB", -1, ""])
def test_memory_that_is_no_size_is_refused(memory):
    with pytest.raises(InputError, match="--memory must be a size"):
        Reading(memory=memory)


def test_parts_are_whole_row_groups(tmp_path):
    TYPED.write_parquet(tmp_path / "table.parquet", row_group_size=1_500)
    assert read_table(tmp_path / "table.parquet", Reading(memory="1kB")).plan.starts[1] == 1_500
    same(tmp_path / "table.parquet")
