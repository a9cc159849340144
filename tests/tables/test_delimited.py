"""CSV files: their layout, their quoting, and where each row is."""

import csv
import gzip
import io
import json
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import settings as fuzzing
from hypothesis import strategies as st

from slopewise.errors import InputError
from slopewise.tables.files.csv_body import Body
from slopewise.tables.files.csv_cells import DelimitedCells
from slopewise.tables.files.input import BLOCK
from slopewise.tables.read import read_table
from slopewise.tables.settings import Reading

MANY = "".join(f"{row},{row}.5\n" for row in range(1, 3001))


def typed(table):
    return [{name: table.cell(name, row) for name in table.names} for row in range(table.rows)]


def verbatim(path):
    table = read_table(path)
    return table.result({}, keep=table.names).cast(str).fill_null("").to_dicts()


def test_csv_spectrum_files_read_as_expected(reference):
    paths = sorted((reference / "csv" / "csv-spectrum").glob("*.csv"))
    assert len(paths) == 12
    for path in paths:
        expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
        if path.stem == "location_coordinates":  # its expected phone number is wrong upstream
            expected = [expected | {"Contact Phone Number": "2095257564"}]
        assert verbatim(path) == expected, path.name


def test_w3c_files_read_as_expected(reference):
    paths = sorted((reference / "csv" / "csvw").glob("*.csv"))
    assert len(paths) == 9
    for path in paths:
        rows = json.loads(path.with_suffix(".json").read_text("utf-8"))["tables"][0]["row"]
        found = [{name: cell for name, cell in row.items() if cell} for row in verbatim(path)]
        assert found == [row["describes"][0] for row in rows], path.name


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,x\n2,y",
        "a,b\r1,x\r2,y\r",
        "a,b\r\r\n1,x\r\r\n2,y\r\r\n",
        "a,b\n1,x\r2,y\r\n\x1a",
        "\n" * 500 + "a,b\n\n1,x\n,\n  \n2,y\n\n",
        "Sales, north\na;b\n1;x\n2;y\n",
        "Report,2026\n\na,b\n1,x\n2,y\n",
        "# made by a logger, version 2\na,b\n1,x\n2,y\n",
        "sep=;\na;b\n1;x\n2;y\n",
        "Title,,,\n,,,\n,a,,b\n,1,,x\n,2,,y\n",
        "a,b\n1,x,\n2,y,,\n",
        "a,b,\n1,x\n2,y\n",
        '"a", "b"\n"1", "x"\n"2", "y"\n',
        '\ufeff"a"|"b"\n1|x\n2|y\n',
        gzip.compress(b"a\tb\n1\tx\n2\ty\n", mtime=0),
    ],
)
def test_layout_does_not_change_the_cells(read, content):
    assert typed(read(content)) == [{"a": "1", "b": "x"}, {"a": "2", "b": "y"}]


def test_spaces_separate_when_asked_to(read):
    assert typed(read('a   b\n  1  "x y"\n', separator="space")) == [{"a": "1", "b": "x y"}]


def test_a_late_accent_still_shows_the_encoding(read):
    text = "a,b\n" + "1,plain words here\n" * 20_000 + "2,Größe für Äpfel und Öl\n"
    assert read(text.encode("cp1252")).cell("b", 20_000) == "Größe für Äpfel und Öl"


def test_encoding_can_be_overruled(read):
    assert read("a,b\n1,ő\n".encode("cp1250"), encoding="cp1250").cell("b", 0) == "ő"
    with pytest.raises(InputError, match=r"Line 2 .* not utf-8 text.*--encoding"):
        read(b"a,b\n1,\xf5\n", encoding="utf-8")


def test_a_clean_file_is_parsed_once(read, monkeypatch):
    parses, parse = [], Body.parse
    monkeypatch.setattr(Body, "parse", lambda *args: parses.append(1) or parse(*args))
    rows = "".join(f'{i},0{i},2026-01-05 07:05:00,"a, b",{i}.05\n' for i in range(3000))
    table = read(f"n,code,at,text,x\n{rows}7,07,NA,c,NA\n")
    kinds = [table.column(name).kind for name in table.names]
    assert kinds == ["number", "category", "date", "category", "number"]
    assert len(parses) == 1


@pytest.mark.parametrize("late", ["007,1.5", '"007",1.5', " 007,1.5"])
def test_a_late_leading_zero_makes_the_column_codes(read, late):
    table = read(f"a,b\n{MANY}{late}")
    assert {"007", "7"} <= set(table.column("a").labels)
    assert table.column("b").kind == "number"


def test_a_late_word_is_named_with_its_line(read):
    table = read(f'Prices\n\na,price\n"two\nlines",1\n\n{MANY}1,call us\n2,call us\n')
    with pytest.raises(InputError, match=r'"call us" on line 3,007 \(and 1 more\).*--na "call us"'):
        table.column("price")
    assert table.gaps("price") == 0


def test_row_names_get_a_name(read):
    for content in ['"","x"\n"r1",5\n"r2",6\n', '"x"\t"y"\n"r1"\t5\t1\n"r2"\t6\t1\n']:
        table = read(content)
        assert table.names[:2] == ("column_1", "x")
        assert table.column("x").values.tolist() == [5, 6]


def test_blank_lines_are_gaps_only_in_a_lone_column(read):
    np.testing.assert_equal(read("x\n\n1\n\n2\n").column("x").values, [np.nan, 1, np.nan, 2])
    table = read("x,y\n1,2\n\nNA,NA\n,\n3,4\n")
    assert [table.locate(row) for row in range(table.rows)] == ["line 2", "line 4", "line 6"]


def test_a_lone_column_may_have_decimal_commas(read):
    assert read("x\n1,5\n2\n3,25\n").column("x").values.tolist() == [1.5, 2, 3.25]


@pytest.mark.parametrize("before", ["1,2\n3,4\n", MANY], ids=["early", "late"])
def test_ragged_rows_are_refused_until_an_option_settles_them(read, before):
    line = f"line {before.count(chr(10)) + 2:,}"
    with pytest.raises(InputError, match=f"{line} has 1.*--ragged fill"):
        read(f"a,b\n{before}5\n6,7\n")
    with pytest.raises(InputError, match=f"{line} has 3.*--ragged trim"):
        read(f"a,b\n{before}5,6,7\n6,7\n", ragged="fill")
    assert read(f"a,b\n{before}5\n", ragged="fill").gaps("b") == 1
    trimmed = read(f"a,b\n{before}5,6,7\n", ragged="trim")
    assert (trimmed.names, trimmed.column("b").values[-1]) == (("a", "b"), 6)


def test_a_quoted_separator_does_not_hide_a_short_row(read):
    with pytest.raises(InputError, match="line 3 has 2"):
        read('a,b,c\nx,1,2\n"y,z",1\nw,1,2\n')


def test_repeated_headers_are_refused_until_an_option_settles_them(read):
    with pytest.raises(InputError, match=r"named 'a'.*--repeated-headers"):
        read("a,a,a_2\n1,2,3\n")
    with pytest.raises(InputError, match=r"repeated on line 3.*--repeated-headers"):
        read("a,b\n1,2\na,b\n3,4\n")
    assert read("a,a,a_2,a\n1,2,3,4\n", repeated_headers=True).names == ("a", "a_3", "a_2", "a_4")
    assert read("a,b\n1,2\na,b\n3,4\n", repeated_headers=True).column("b").values.tolist() == [2, 4]


def test_a_row_of_totals_is_not_taken_for_data(read):
    content = "shop,sales\nA,1\nB,2\nC,3\nTotal,6\n"
    with pytest.raises(InputError, match=r"line 5.*--footer 1"):
        read(content)
    assert (read(content, footer=1).rows, read(content, footer=0).rows) == (3, 4)


def test_the_header_line_can_be_given(read):
    with pytest.raises(InputError, match="--header 0"):
        read("1.5,2\n3,4\n")
    assert typed(read("1.5,2\n", header=0)) == [{"column_1": "1.5", "column_2": "2"}]
    assert typed(read("x,y\na,b\n1,2\n", header=2)) == [{"a": "1", "b": "2"}]


def test_inch_marks_stay_in_their_cells(read):
    table = read('size,n\n5" pipe,1\n6,2\n7" pipe,3\n')
    assert [row["size"] for row in typed(table)] == ['5" pipe', "6", '7" pipe']


@pytest.mark.parametrize("rest", ["3,z\n", '3,"z"\n4,w\n'])
def test_an_unclosed_quote_does_not_swallow_rows(read, rest):
    with pytest.raises(InputError, match="quote mark on line 3"):
        read(f'a,b\n1,x\n2,"y\n{rest}')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \n\n", "is empty"),
        (b"a,b\n1,\0\n", "Line 2 .* zero byte"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-6], "Could not unpack"),
        (b"PAR1\x15\0\0", "as Parquet"),
        (b"ARROW1\0\0", "as Arrow"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        (b'{"a": 1}\n{"a": ', "as JSON Lines"),
    ],
)
def test_an_unreadable_file_is_explained(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("content", ["a,b", "a,b\n", "a,b\n\n\n"])
def test_a_header_alone_is_a_table_without_rows(read, content):
    table = read(content)
    assert (table.names, table.rows, table.column("a").kind) == (("a", "b"), 0, "ignored")
    assert len(table.column_as("a", "category", ("x",)).values) == 0


def test_files_are_stacked_by_column_name(tmp_path):
    (tmp_path / "1.csv").write_text("code,x\n10,1.5\n")
    (tmp_path / "2.csv").write_text("x;code\n2.5;07\n")
    table = read_table([tmp_path / "*.csv", tmp_path / "2.csv"])
    assert table.paths == (tmp_path / "1.csv", tmp_path / "2.csv")
    assert table.column("code").labels == ("07", "10")
    assert table.column("x").values.tolist() == [1.5, 2.5]
    assert table.locate(1) == f"line 2 of {tmp_path / '2.csv'}"
    (tmp_path / "3.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="only one of them has 'code', 'y'"):
        read_table(tmp_path / "*.csv")


def test_paths_that_name_no_file_are_explained(tmp_path):
    with pytest.raises(InputError, match=r"No file is named '.*absent\.csv'"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


def test_brackets_in_a_name_are_not_a_glob(tmp_path):
    (tmp_path / "a[1].csv").write_text("x\n1\n")
    assert read_table(str(tmp_path / "a[1].csv")).rows == 1


def test_a_dash_is_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n1,2\n")))
    table = read_table("-")
    assert (typed(table), table.paths) == ([{"a": "1", "b": "2"}], ())


@fuzzing(max_examples=150)
@given(
    st.lists(st.sampled_from([*',,,\n\n\n"" ', "1", "07", "2.5", "x", "NA", "\r\n"]), max_size=30)
)
def test_any_text_gives_the_standard_librarys_cells_or_our_own_error(pieces):
    text = "a,b\n1,2\n" + "".join(pieces)
    try:
        cells = DelimitedCells(text.encode(), "text", Reading(separator=",", header=1))
    except InputError:
        return
    found = zip(*(cells.verbatim(name).fill_null("") for name in "ab"), strict=True)
    rows = list(csv.reader(io.StringIO(text), skipinitialspace=True))[1:]
    expected = [[cell.strip() for cell in row[:2]] for row in rows if "".join(row).strip()]
    assert [[cell.strip() for cell in row] for row in found] == expected


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Café", "Tea"]),
        ("cp1252", ["£5.50", "£7.25"]),
        ("cp1252", ["Málaga", "Logroño"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань"]),
        ("cp932", ["東京", "大阪", "さいたま"]),
        ("utf-16-le", ["Zürich"]),
    ],
)
def test_a_few_labels_among_many_numbers_show_the_encoding(read, encoding, words):
    text = "n,word\n" + "".join(f"{i * 37.5},{word}\n" for i, word in enumerate(words * 200))
    table = read(text.encode(encoding))
    assert [table.cell("word", row) for row in range(len(words))] == words


@pytest.mark.parametrize("offset", range(-4, 2))
def test_nothing_is_missed_where_two_scanned_blocks_meet(read, offset):
    rows = "1,x\n" * (BLOCK // 4 - 10)
    filler = "y" * (BLOCK + offset - len(rows) - len("1,\n"))
    assert read(f"a,b\n{rows}1,{filler}\n07,x\n").column("a").labels == ("07", "1")
    assert read(f'a,b\n{rows}1,"{filler[2:]}"\n2, "x"\n').column("b").labels[0] == "x"
    assert read(f"a,b\n{rows}1,{filler[4:]}€\r2,x\n").column("b").labels[1].endswith("y€")


def test_a_file_cut_short_inside_a_quote_is_read_quietly(read, capfd):
    with pytest.raises(InputError, match="quote mark on line 3"):
        read('"a","b"\n"1","2"\n"3","\n')
    assert read('"a","b"\n"1","2"\n"3","').gaps("b") == 1
    assert not capfd.readouterr().err


def test_two_stray_quote_marks_do_not_join_the_rows_between_them(read):
    table = read('item,n\n"5" pipe",1\n"tap",2\n"7" pipe",3\n')
    assert table.column("n").values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("late", "cells"),
    [
        ('1, "x"\n', ["x"]),
        (' "1","x"\n', ["x"]),
        ('1, "x, y"\n2,"z" \n', ["x, y", "z"]),
        ('1,x" \n"', ['x"']),
    ],
)
def test_late_quote_marks_are_read_as_early_ones_are(read, late, cells, capfd):
    table = read(f"a,b\n{MANY}{late}")
    assert [table.cell("b", row).strip() for row in range(3000, table.rows)] == cells
    assert table.column("a").values[3000] == 1
    assert not capfd.readouterr().err


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_an_extra_separator_at_the_end_does_not_hide_a_short_row(read, end):
    with pytest.raises(InputError, match="line 3,002 has 1"):
        read(f"a,b\n{MANY}5\n6,7,{end}")


@pytest.mark.parametrize("units", [",-,$", ",m²,EUR", "(name),[sq m],(thousands)", "-,mg/dL,%"])
def test_a_row_of_units_is_skipped_and_reported(read, units):
    table = read(f"town,area,price\n{units}\nUlm,1.5,2\nBonn,3,4\n")
    assert table.column("area").values.tolist() == [1.5, 3]
    assert (table.column("town").labels, table.locate(0)) == (("Bonn", "Ulm"), "line 3")
    assert "row of units" in table.notes[0]


@pytest.mark.parametrize("first", ["Ulm,-,NA", "-,-,-", "Ulm,m,call us", "m,,", ",widgets,crates"])
def test_a_first_row_that_may_be_data_is_kept(read, first):
    table = read(f"town,area,price\n{first}\nUlm,1.5,2\nm,3,4\n")
    assert (table.rows, table.notes) == (3, ())


def test_unknown_units_are_named_as_a_possible_cause(read):
    with pytest.raises(InputError, match=r'"crates" on line 2.*If that row holds units'):
        read(f"a,b\nwidgets,crates\n{MANY}").column("b")


COMMAS = "n;x;note\n" + "".join(f"{row};{row},5;St. Ives\n" for row in range(3000))


def test_decimal_commas_are_parsed_once(read, monkeypatch):
    parses, parse = [], Body.parse
    monkeypatch.setattr(Body, "parse", lambda *args: parses.append(1) or parse(*args))
    table = read(f"{COMMAS}1,234;-9,5;x\n", na="-9,5")
    np.testing.assert_equal(table.column("x").values[-2:], [2999.5, np.nan])
    assert table.column("n").values[-1] == 1.234
    assert (len(parses), table.conventions()["decimal"]) == (1, {"": ","})


def test_a_late_point_among_decimal_commas_groups_thousands(read):
    table = read(f"{COMMAS}1.234;5.678;x\n")
    assert (table.column("n").values[-1], table.column("x").values[-1]) == (1234, 5678)
    with pytest.raises(InputError, match=r'two ways.*"5.6" on line 3,002'):
        read(f"{COMMAS}1;5.6;x\n").column("x")


def test_bytes_that_are_not_the_files_encoding_are_named_with_their_line(read):
    content = ("a,b\n1,é\n" + MANY * 4).encode() + b"2,\xe9\n"
    with pytest.raises(InputError, match=r"Line 12,003 .* not utf-8 text"):
        read(content)


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc])
def test_a_damaged_file_is_refused_without_any_other_output(read, write, capfd):
    whole, refused = io.BytesIO(), 0
    write(pl.DataFrame({"a": [1.5, None], "b": ["x", "y"]}), whole)
    for place in range(8, whole.tell(), 15):
        damaged = bytearray(whole.getvalue())
        damaged[place] ^= 0x04
        try:
            read(bytes(damaged))
        except InputError:
            refused += 1
    assert refused
    assert not capfd.readouterr().err


@pytest.mark.parametrize("start", ["n,x,y\n0.5,NA,1.5\n", "n;x;y\n0,5;NA;1,5\n"])
def test_a_late_odd_cell_leaves_the_other_columns_parsed(start):
    rows = ("1,2,3\n" * 3000 + "4,5,n/a\n").replace(",", start[1])
    cells = DelimitedCells((start + rows).encode(), "text", Reading())
    assert [cells.dtype(name) for name in cells.names] == [pl.Float64, pl.Float64, pl.String]
    assert (cells.values("n")[0], cells.values("x")[0]) == (0.5, None)


def test_a_missing_word_that_is_not_text_is_refused():
    with pytest.raises(InputError, match="--na holds bytes"):
        Reading(na=["\udcff"])
