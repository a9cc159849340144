"""Any table, written in any form, reads as the same columns."""

import csv
import datetime as dt
import gzip
import io
import json
import random

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from slopewise.tables.read import read_table

EPOCH = dt.date(1970, 1, 1)
TOWNS = ["Zürich", "São Paulo", "Köln, Altstadt", 'The "Old" Town', "L'Aquila", "a;b|c"]
GAPS = ["", "NA", "N/A", "null", "NaN", "#N/A", "-", "?"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y/%m/%d 00:00"]
ANSWERS = [("no", "yes"), ("N", "Y"), ("FALSE", "TRUE"), ("false", "true")]


def make_table(rng):
    """Return columns of Python values, whose first row leaves nothing ambiguous."""
    makers = {
        "price": (1234567.5, lambda: round(rng.uniform(-5e4, 5e4), 2)),
        "count": (7, lambda: rng.randrange(5000)),
        "tiny": (1.2345e-17, lambda: rng.random() * 1e-12),
        "town": (TOWNS[0], lambda: rng.choice(TOWNS)),
        "zip": ("00501", lambda: rng.choice(["02134", "10001"])),
        "sold": (dt.date(2026, 3, 24), lambda: EPOCH + dt.timedelta(rng.randrange(15000, 21000))),
        "garden": (True, lambda: rng.random() < 0.5),
    }
    rows, share = rng.choice([12, 40, 700]), rng.choice([0, 0.1])
    names = ["price", *rng.sample(sorted(makers.keys() - {"price"}), rng.randint(1, 6))]
    rng.shuffle(names)

    def cells(name):
        first, make = makers[name]
        gappy = share * (name != "price")
        return [first, *(None if rng.random() < gappy else make() for _ in range(rows))]

    return {name: cells(name) for name in names}


def write_text(table, rng):
    marks = str.maketrans(*rng.choice([(",.", ",."), (",.", ".,"), (",.", " ,"), (",.", "'.")]))
    group, money = rng.choice(["", ","]), rng.choice(["{}", "${}", "{} €", "{}%"])
    gap, date, answers = rng.choice(GAPS), rng.choice(DATES), rng.choice(ANSWERS)
    padding, trailing = rng.choice(["{}", "{}", " {} "]), [""] * rng.choice([0, 0, 1])
    spellers = {
        "price": lambda x: money.format(f"{x:{group}.2f}".translate(marks)),
        "count": lambda x: f"{x:{group}}".translate(marks),
        "tiny": lambda x: rng.choice([repr(x), f"{x:.45f}"]).translate(marks),
        "town": lambda x: rng.choice([x, x, x.upper(), x.replace(" ", "  ")]),
        "zip": str,
        "sold": lambda x: x.strftime(date),
        "garden": answers.__getitem__,
    }
    text = io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    writer.writerows(rng.choice([[], [], [[]], [["Sales"]], [["Sales, by town"], ["2026"], []]]))
    margin, blanks = [""] * rng.choice([0, 0, 1]), rng.choice([0, 0.1])
    writer.writerow([*margin, *map(padding.format, table), *trailing * rng.randrange(2)])
    for row in zip(*table.values(), strict=True):
        cells = [
            gap if x is None else spellers[name](x) for name, x in zip(table, row, strict=True)
        ]
        writer.writerow([*margin, *map(padding.format, cells), *trailing])
        if rng.random() < blanks:
            writer.writerow([""] * rng.choice([0, len(table)]))
    content = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    return gzip.compress(content) if rng.random() < 0.2 else content


def write_sheet(table, rng):
    file, (top, left) = io.BytesIO(), (rng.choice([0, 3]), rng.choice([0, 2]))
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
        sheet = book.add_worksheet()
        if top:
            sheet.write(0, 0, "Sales")
        for place, (name, cells) in enumerate(table.items(), left):
            sheet.write_column(top, place, [name, *cells])
    return file.getvalue()


def write_typed(table, rng):
    file = io.BytesIO()
    getattr(pl.DataFrame(table), f"write_{rng.choice(['parquet', 'ipc', 'ipc_stream'])}")(file)
    return file.getvalue()


def write_json_lines(table, rng):
    rows = [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
    return "\n".join(json.dumps(row, default=str) for row in rows).encode()


@pytest.mark.parametrize(
    ("write", "seed"),
    [(write_text, seed) for seed in range(150)]
    + [
        (write, seed)
        for write in (write_sheet, write_typed, write_json_lines)
        for seed in range(10)
    ],
)
def test_any_table_in_any_form_reads_as_the_same_columns(tmp_path, monkeypatch, write, seed):
    if seed % 2:  # as if the file were large
        monkeypatch.setattr("slopewise.tables.files.input._MAPPED_BYTES", 1)
    rng = random.Random(seed)
    clean = make_table(rng)
    (tmp_path / "table").write_bytes(write(clean, rng))
    table = read_table(tmp_path / "table")
    assert table.names == tuple(clean)
    for name, cells in clean.items():
        column = table.column(name)
        if name in ("town", "zip", "garden"):
            levels = sorted(set(cells) - {None})
            found = [column.labels[code] if code >= 0 else None for code in column.values]
            # The same rows share a label, whichever spelling of it won.
            pairs = set(zip(found, cells, strict=True)) - {(None, None)}
            assert len(pairs) == len(levels) == len(column.labels)
            if name != "town":
                assert [dict(pairs)[label] for label in column.labels] == levels
        else:
            cells = [(cell - EPOCH).days if isinstance(cell, dt.date) else cell for cell in cells]
            assert column.kind == ("date" if name == "sold" else "number")
            # XlsxWriter writes sixteen digits.
            tolerance = 1e-15 * (write is write_sheet)
            np.testing.assert_allclose(column.values, np.array(cells, float), rtol=tolerance)
