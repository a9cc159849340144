"""Outputs are whole, never replace an input, and hold no formulas."""

import csv
import errno
import io
import zipfile

import polars as pl
import pytest

from slopewise.errors import InputError
from slopewise.tables.atomic import check_output, replacing
from slopewise.tables.read import read_table
from slopewise.tables.write import write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "{=1}"]


@pytest.mark.parametrize(
    "suffix", [".csv", ".TSV", ".csv.gz", ".parquet", ".arrow", ".jsonl", ".json", ".xlsx"]
)
def test_what_is_written_reads_back(tmp_path, suffix):
    frame = pl.DataFrame({"id": ["007", 'a,"b"\nc'], "n": [2**62 + 1, 1], "p": [-1.2345e-17, None]})
    write_table(frame, tmp_path / f"out{suffix}")
    table = read_table(tmp_path / f"out{suffix}")
    assert table.result({}, keep=table.names).rows() == frame.rows()


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers(capsys):
    harmless = ["-5", "-1,5", "+3%", "-", "++", "a=b"]
    write_table(pl.DataFrame({"=name": [*FORMULAS[:-1], *harmless]}), None)
    cells = [row[0] for row in csv.reader(io.StringIO(capsys.readouterr().out))]
    assert cells == [f"'{cell}" for cell in ["=name", *FORMULAS[:-1]]] + harmless


def test_formulas_and_links_stay_text_in_a_workbook(tmp_path):
    frame = pl.DataFrame({"=name": [*FORMULAS, "https://example.org"]}).cast(pl.Categorical)
    write_table(frame, tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert read_table(tmp_path / "out.xlsx").cell("=name", 0) == "=1+1"


def test_what_a_sheet_cannot_hold_is_refused_and_not_cut(tmp_path):
    for frame in [pl.DataFrame({"x": ["a" * 40_000]}), pl.select(x=pl.int_range(2**20))]:
        with pytest.raises(InputError, match=r"Write \.csv"):
            write_table(frame, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("x\n1\n")
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ["in.csv", "soft.csv", "hard.csv"]:
        with pytest.raises(InputError, match="also an input"):
            write_table(pl.DataFrame({"y": [2]}), tmp_path / name, inputs=[source])
    assert source.read_text() == "x\n1\n"


def test_an_impossible_output_is_refused_early(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        check_output(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        check_output(tmp_path / "absent" / "out.csv")
    with pytest.raises(InputError, match="names no table format"):
        write_table(pl.DataFrame({"y": [2]}), tmp_path / "out.docx")


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_an_interrupted_write_leaves_the_earlier_file_whole(tmp_path, fault, raised):
    path = tmp_path / "out.csv"
    path.write_text("earlier")

    def write():
        with replacing(path) as temporary:
            temporary.write_text("half")
            raise fault

    with pytest.raises(raised):
        write()
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(path, "earlier")]


def test_replacing_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "private.csv", tmp_path / "link.csv"
    path.touch(mode=0o600)
    link.symlink_to(path)
    write_table(pl.DataFrame({"y": [2]}), link)
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (
        True,
        "y\n2\n",
        0o600,
    )
