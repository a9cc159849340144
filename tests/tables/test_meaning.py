"""What a column's cells are taken to mean."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import settings as fuzzing
from hypothesis import strategies as st
from numpy.testing import assert_equal

from slopewise.errors import InputError
from slopewise.tables.column import MISSING, UNSEEN
from slopewise.tables.meaning.dates import DATE_SHAPE, read_dates
from slopewise.tables.meaning.numbers import NUMBER_SHAPE, read_numbers, read_uniform
from slopewise.tables.read import read_table

nan = np.nan


def day(*moment):
    return (dt.datetime(*moment) - dt.datetime(1970, 1, 1)) / dt.timedelta(1)


@pytest.mark.parametrize("repeats", [1, 400])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0.000000000000000012345", "1e3"], [1.2345e-17, 1000]),
        (["0,000000000000000012345", " 2 "], [1.2345e-17, 2]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1 234", "1\u202f234,5"], [1234.5, 1234, 1234, 1234.5]),
        (["1'234.5", "+2", "−3"], [1234.5, 2, -3]),
        (["$5.50", "-$5", "$-5", "($1,200)", "$ (7)", "8"], [5.5, -5, -5, -1200, -7, 8]),
        (["5,5 €", "7,25-"], [5.5, -7.25]),
        (["EUR 5", "6 EUR"], [5, 6]),
        (["12.5%", "3 %", "0"], [12.5, 3, 0]),
        (["35.5 mm", "40mm"], [35.5, 40]),
        (["1", "NA", "n/a", "-", "", "None", "#DIV/0!", "?", "NaN"], [1, *[nan] * 8]),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, expected, repeats):
    assert_equal(column(cells * repeats).values, expected * repeats)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2026-03-04", (2026, 3, 4)),
        ("2026/3/4", (2026, 3, 4)),
        ("2026-03-04T18:30:00Z", (2026, 3, 4, 18, 30)),
        ("2026-03-04 18:30:00.250+02:00", (2026, 3, 4, 16, 30, 0, 250_000)),
        ("2026-03-04 18:30-0530", (2026, 3, 5)),
        ("14/03/2026", (2026, 3, 14)),
        ("3/14/26 12:05 AM", (2026, 3, 14, 0, 5)),
        ("04.03.2026", (2026, 3, 4)),
        ("4-Mar-99", (1999, 3, 4)),
        ("04MAR2026", (2026, 3, 4)),
        ("Wednesday, March 4th, 2026", (2026, 3, 4)),
        ("4. März 2026", (2026, 3, 4)),
        ("2026年3月4日", (2026, 3, 4)),
        ("2026-03", (2026, 3, 1)),
        ("Mar 2026", (2026, 3, 1)),
        ("1066-10-14", (1066, 10, 14)),
    ],
)
def test_dates_are_days_since_1970(column, cell, moment):
    read = column([cell, "NA"])
    assert read.kind == "date"
    assert_equal(read.values, [day(*moment), nan])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "5"], r'"1,234" on line 2.*--decimal'),
        (["03/04/2026"], r'"03/04/2026" on line 2.*--date-order'),
        (["26-03-04", "26-03-28"], "--date-order"),
        (["1.5", "2,5"], r'two ways.*"1.5" on line 2.*"2,5" on line 3'),
        (["13/01/2026", "01/13/2026"], "two ways"),
        (["$5", "€6"], "mixes units"),
        (["5%", "0.06"], "mixes units"),
        (["1", "2", "3", "4 kg"], '"4 kg" on line 5'),
        (["1", "inf"], r'infinite value, "inf", on line 3.*--na "inf"'),
        (["1,5", "2", "-Inf"], r'infinite.*--na="-Inf"'),
        (["1", "1e999"], "infinite"),
        (["2026-01-01", "2026-01-02", "2026-02-30"], 'is dates except for "2026-02-30"'),
        ([*range(30), *["call us"] * 50], r'"call us" on line 32 \(and 49 more\)'),
        (["1", "2", "\x1b[2J"], r"\\x1b\[2J"),
    ],
)
def test_doubtful_cells_are_named_with_the_remedy(column, cells, message):
    with pytest.raises(InputError, match=message):
        column(cells)


def test_options_settle_what_is_ambiguous(column):
    assert column(["1,234"], decimal=",").values == 1.234
    assert column(["1,234"], decimal=".").values == 1234
    assert column(["1.234"], decimal=",").values == 1234
    assert column(["03/04/2026"], date_order="dmy").values == day(2026, 4, 3)
    assert column(["03/04/05"], date_order="ymd").values == day(2003, 4, 5)
    assert_equal(column(["1", "call us", "-999.0"], na=["call us", -999]).values, [1, nan, nan])
    assert_equal(column(["1", "inf"], na="inf").values, [1, nan])


def test_other_columns_settle_what_is_ambiguous(read):
    assert read("a;b\n1.234;2,5\n").column("a").values == 1234
    assert read('a,b\n"1,234",2.5\n').column("a").values == 1234
    assert read("a,b\n1.234,2\n").column("a").values == 1.234
    assert read("a,b\n03/04/2026,03/24/2026\n").column("a").values == day(2026, 3, 4)
    with pytest.raises(InputError, match="--decimal"):
        read("a;b\n1.234;2\n").column("a")


def test_a_later_file_is_read_by_the_conventions_of_the_first(read):
    first = read("x;on;fee\n1,5;24/03/2026;5 €\n?!;01/04/2026;6 €\n", na="?!")
    for name in first.names:
        first.column(name)
    saved = json.loads(json.dumps(first.conventions()))
    later = read("x;on;fee\n1.234;03/04/2026;$5\n?!;;\n", saved)
    assert_equal(later.column_as("x", "number").values, [1234, nan])
    assert later.column_as("on", "date").values[0] == day(2026, 4, 3)
    with pytest.raises(InputError, match=r"is in \$, but it was in €"):
        later.column_as("fee", "number")
    assert read("x,y\n1.234,1\n", saved).column_as("x", "number").values == 1.234


def test_plain_training_numbers_make_a_later_comma_a_thousand(read):
    first = read("x,y\n1.5,2\n")
    first.column("x")
    assert read('x,y\n"1,234",2\n', first.conventions()).column_as("x", "number").values == 1234


@pytest.mark.parametrize("saved", [{"decimal": 3}, {"na": [1]}, {"other": 1}, {"unit": {"x": 1}}])
def test_damaged_conventions_are_refused(read, saved):
    with pytest.raises(InputError, match="damaged"):
        read("x\n1\n", saved)


@pytest.mark.parametrize(
    ("cells", "labels", "codes"),
    [
        (["b", "a", "Z", ""], ("Z", "a", "b"), [2, 1, 0, -1]),
        (["New York", "new  york", " New York "], ("New York",), [0, 0, 0]),
        (["Caf\u00e9", "Cafe\u0301", "Caf\u00e9"], ("Café",), [0, 0, 0]),
        (["Aa", "AA", "aa"], ("AA", "Aa", "aa"), [1, 0, 2]),
        (["AaBb", "AABB"], ("AABB", "AaBb"), [1, 0]),
        (["US", "NA", "DE", "N/A"], ("DE", "NA", "US"), [2, 1, 0, -1]),
        (["red", "NA", "None", "?"], ("None", "red"), [1, -1, 0, -1]),
        (["M", "F", "NA"], ("F", "M"), [1, 0, -1]),
        (["NY", "TX", "CA", "NA"], ("CA", "NY", "TX"), [1, 2, 0, -1]),
        (["+", "-"], ("+", "-"), [0, 1]),
        (["Yes", "y", "TRUE", "Yes", "No", "0", "No"], ("No", "Yes"), [1, 1, 1, 1, 0, 0, 0]),
        (["NO", "no", "NO", "YES", "NA"], ("NO", "YES"), [0, 0, 0, 1, -1]),
        (["true", "false"], (False, True), [1, 0]),
        (["N", "T", "Y"], ("N", "T", "Y"), [0, 1, 2]),
        (["02134", "10001"], ("02134", "10001"), [0, 1]),
        (["1", "2", "3+"] * 5, ("1", "2", "3+"), [0, 1, 2] * 5),
        (["6 months", "2 years"], ("2 years", "6 months"), [1, 0]),
        (["9E", "AA", "B6"], ("9E", "AA", "B6"), [0, 1, 2]),
        (["2010-11", "2011-12"], ("2010-11", "2011-12"), [0, 1]),
    ],
)
def test_labels_are_merged_and_ordered(column, cells, labels, codes):
    read = column(cells)
    assert (read.labels, read.values.tolist(), read.values.dtype) == (labels, codes, np.int32)


def test_merges_are_reported(column):
    assert column(["Paris", "PARIS", "Paris"]).note == 'read "PARIS" as "Paris"'


def test_rare_labels_and_identifiers_are_all_found(column):
    common = ["a", "b"] * 4000
    assert column([*common[:101], "rare", *common]).labels == ("a", "b", "rare")
    names = [f"id{row:05}" for row in range(8000)]
    read = column([*names[::-1], "", "ID00001", "id00001"])
    assert read.labels == tuple(names)
    assert read.values.tolist() == [*range(7999, -1, -1), MISSING, 1, 1]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["10", "6.0", "6", ""], (6, 10)),
        (["10", "6,5", "n/a", "-"], (6.5, 10.0)),
        (["9007199254740993", "9007199254740992"], ("9007199254740992", "9007199254740993")),
        (["1", "2", "call us"], ("1", "2", "call us")),
        (["1,234", "5,678"], ("1,234", "5,678")),
    ],
)
def test_numbers_can_be_labels(column, cells, labels):
    read = column(cells, category=True)
    assert [(type(label), label) for label in read.labels] == [(type(x), x) for x in labels]


@pytest.mark.parametrize(
    ("labels", "cells", "codes"),
    [
        (("Paris", "Rome"), [" PARIS", "Oslo", "", "NA"], [0, UNSEEN, MISSING, MISSING]),
        (("DE", "NA"), ["NA"], [1]),
        (("AA", "Aa"), ["Aa", "aa"], [1, UNSEEN]),
        ((4, 6), ["6.0", "4", "5", "NA"], [1, 0, UNSEEN, MISSING]),
        ((4, 6), ["6", "six"], [1, UNSEEN]),
        (("4", "6", "8+"), ["6.0"], [1]),
        (("007", "010"), ["7", "010"], [0, 1]),
        (("1.1", "1.10", "beta"), ["1.10", "1.1"], [1, 0]),
        ((False, True), ["TRUE", "no", "1", "maybe"], [1, 0, 1, UNSEEN]),
        (("No", "Yes"), ["y", "NO", "None"], [1, 0, MISSING]),
        ((0, 1), ["true", "0"], [1, 0]),
        (("a", "b"), ["", ""], [MISSING, MISSING]),
    ],
)
def test_new_cells_are_matched_to_a_models_labels(read, labels, cells, codes):
    table = read("n,x\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert table.column_as("x", "category", labels).values.tolist() == codes


def test_a_models_number_column_is_read_as_numbers_or_refused(read):
    table = read("a,b,c\n007,,soon\n")
    assert table.column_as("a", "number").values == 7
    assert np.isnan([table.column_as("b", kind).values for kind in ("number", "date")]).all()
    with pytest.raises(InputError, match='was numeric when the model was fitted, but has "soon"'):
        table.column_as("c", "number")


def test_a_column_is_found_in_another_case_or_suggested(read):
    table = read("Sale Price,ab,AB\n1,2,3\n")
    assert (table.find(" sale price", "--target"), table.find("AB", "")) == ("Sale Price", "AB")
    with pytest.raises(InputError, match=r"--target 'sale prise'.*Did you mean 'Sale Price'"):
        table.find("sale prise", "--target")
    with pytest.raises(InputError, match="any of 'ab', 'AB'"):
        table.find("Ab", "--target")


PIECES = [
    *"0123456789" * 2,
    *",,..--//:: +e$€%()'T",
    "2026",
    "000",
    "Mar",
    "pm",
    "kg",
    "\u0661",
    "²",
]
CELLS = st.lists(st.sampled_from(PIECES), max_size=9).map("".join) | st.text(max_size=6)


@fuzzing(max_examples=200)
@given(st.lists(CELLS, min_size=1, max_size=4))
def test_any_cells_are_read_or_get_our_own_error(cells):
    table = read_table({"x": cells})
    for attempt in [
        lambda: table.column("x"),
        lambda: table.column("x", category=True),
        lambda: table.column_as("x", "number"),
        lambda: table.column_as("x", "date"),
        lambda: table.column_as("x", "category", (1, 2.5)),
    ]:
        try:
            values = attempt().values
        except InputError:
            continue
        assert len(values) == len(cells)
        assert not np.isinf(values).any()


@pytest.fixture(scope="module")
def scrambled():
    random = np.random.default_rng(0)
    cells = ["".join(random.choice(PIECES, random.integers(1, 9))) for _ in range(30_000)]
    return pl.Series(cells).str.strip_chars()


def test_whatever_python_reads_as_a_number_has_the_same_value(scrambled):
    plain = scrambled.filter(scrambled.cast(pl.Float64, strict=False).is_not_null())
    assert len(plain) > 1000
    assert read_numbers(plain)["."].to_list() == [float(cell) for cell in plain]


@pytest.mark.parametrize(
    ("read", "shape"), [(read_numbers, NUMBER_SHAPE), (read_dates, DATE_SHAPE)]
)
def test_the_quick_test_of_shape_passes_all_that_can_be_read(scrambled, read, shape):
    for values in read(scrambled).values():
        readable = scrambled.filter(values.is_not_null())
        assert len(readable)
        assert readable.filter(~readable.str.contains(shape)).to_list() == []


@pytest.mark.parametrize("template", ["5", "1.5", "1,5", "$1,200.50", "1.200,50 €", "1 200,5%"])
def test_the_short_cut_for_uniform_numbers_agrees_with_the_long_way(scrambled, template):
    likely = scrambled.filter(scrambled.str.contains(r"^[-$]*[0-9][0-9,. ]*[€%]?$")).head(60)
    for cell in [template, "1.234", "1,234", "007", *likely]:
        cells = pl.Series([template] * 501 + [cell])
        uniform = read_uniform(cells, [""])
        assert uniform or cell != template
        if uniform:
            assert uniform[0].to_list() == read_numbers(cells)[uniform[1] or "."].to_list()


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_spreadsheets_day_numbers_are_dates_where_dates_are_meant(read, separator):
    table = read("Sale date,candidates,sas_date\n45476,45476,23560\n,1,2\n".replace(",", separator))
    assert [table.column(name).kind for name in table.names] == ["date", "number", "number"]
    assert_equal(table.column("Sale date").values, [day(2024, 7, 3), nan])
    later = read("on,n\n45476,23560\n".replace(",", separator))
    assert later.column_as("on", "date").values == day(2024, 7, 3)
    with pytest.raises(InputError, match=r'was dates .* "23560"'):
        later.column_as("n", "date")


def test_a_long_column_of_labels_has_its_rare_ones_and_its_gaps(read):
    random = np.random.default_rng(0)
    cells = [f"w{code}x" if code % 7 else "" for code in random.zipf(1.5, 20_000)]
    found = read("n,x\n" + "".join(f"1,{cell}\n" for cell in cells)).column("x")
    assert found.labels == tuple(sorted(set(cells) - {""}))
    assert [(*found.labels, "")[code] for code in found.values] == cells
