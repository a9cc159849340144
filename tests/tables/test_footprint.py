"""The memory that a table would take is judged by its cells, and not by the size of its file."""

import gzip

import numpy as np
import polars as pl
import pytest

from slopewise.tables.files.input import Input
from slopewise.tables.footprint import footprint
from slopewise.tables.read import read_table
from slopewise.tables.settings import Reading
from slopewise.tables.streamed.slices import Columnar

ROWS = 40_000
DIGITS = pl.DataFrame(np.random.default_rng(0).integers(0, 10, (ROWS, 10)))


@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_short_cells_count_as_the_numbers_that_they_become(tmp_path, separator):
    DIGITS.write_csv(path := tmp_path / "digits.csv", separator=separator)
    assert footprint(Input(path)) > 3 * DIGITS.estimated_size()


def test_a_gzipped_file_counts_as_what_it_unpacks_to(tmp_path):
    text = DIGITS.head(50).write_csv().encode() * 1_000
    (tmp_path / "plain").write_bytes(text)
    (tmp_path / "packed").write_bytes(gzip.compress(text))
    assert footprint(Input(tmp_path / "packed")) == footprint(Input(tmp_path / "plain"))


def test_long_text_counts_however_well_parquet_packs_it(tmp_path):
    pl.DataFrame({"text": ["a" * 1_000] * ROWS}).write_parquet(path := tmp_path / "text.parquet")
    assert footprint(Input(path)) > 1_000 * ROWS


@pytest.mark.parametrize(("memory", "passes"), [("10MB", 2), ("1MB", 1)], ids=["held", "spooled"])
def test_a_long_row_group_is_cut_into_parts_and_not_read_for_each(
    tmp_path, monkeypatch, memory, passes
):
    DIGITS.write_parquet(path := tmp_path / "digits.parquet", row_group_size=ROWS // 2)
    table = read_table(path, Reading(memory=memory))
    batches = table.batches({name: table.column(name) for name in table.names})
    cells, read = [], Columnar.read

    def counted(self, names, rows):
        cells.append(len(names) * len(rows) * (rows.start >= ROWS // 2))
        return read(self, names, rows)

    monkeypatch.setattr(Columnar, "read", counted)
    for _ in range(2):
        whole = batches.reduce(lambda batch: batch)
        assert np.array_equal([whole[name].values for name in table.names], DIGITS.to_numpy().T)
    assert max(table.plan.outline.lengths) < ROWS / 10
    assert sum(cells) == passes * DIGITS.width * ROWS // 2
