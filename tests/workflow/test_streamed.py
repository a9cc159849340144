"""A table that is read in parts gives the model, and the predictions, that it gives in memory."""

import os
import re
import signal
import subprocess
import sys
from collections import Counter

import polars as pl
import pytest
from large import TARGETS, TINY, assert_close, assert_same_fit, awkward, options_for
from polars.testing import assert_frame_equal

import slopewise as sw
from slopewise.cli.main import main
from slopewise.errors import InputError
from slopewise.sources.progress import watched
from slopewise.tables.streamed.chunks import Chunk
from slopewise.tables.streamed.parted import PartedTable
from slopewise.tables.streamed.slices import Columnar


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("streamed"), pl.from_pandas(awkward())
    frame.write_parquet(folder / "houses.parquet", row_group_size=2_000)
    frame.write_csv(folder / "houses.csv")
    return {form: folder / f"houses.{form}" for form in ("parquet", "csv")}


def both(data, **options):
    streamed = sw.fit(data, memory=TINY, **options)
    assert isinstance(streamed.table, PartedTable)
    assert len(streamed.table.plan.starts) > 3
    return streamed, sw.fit(data, **options)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("form", ["parquet", "csv", "lazy"])
def test_a_streamed_fit_is_the_fit_in_memory(files, form, target):
    data = pl.scan_csv(files["csv"]).filter(pl.col("size") > 42) if form == "lazy" else files[form]
    assert_same_fit(*both(data, **options_for(target)), target)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("price", {"cluster": "street", "test_size": 0.2}),
        ("price", {"time": "listed", "robust": "HC3", "log_target": True}),
        ("price", {"terms": ["spline(size, 4)", "age:area"], "missing": "impute"}),
        ("price", {"penalty": "lasso", "weights": "count", "categorical": "street"}),
        ("price", {"pca": "auto", "group": "street"}),
        ("sold", {"weights": "count", "test_size": 0.2}),
        ("sold", {"penalty": "ridge", "alpha": [1, 100], "folds": 3}),
    ],
)
def test_options_mean_the_same_when_streamed(files, target, options):
    assert_same_fit(*both(files["parquet"], **options_for(target, **options)), target)


@pytest.fixture
def reads(monkeypatch):
    """How often each column's last row is read from a Parquet file of 9,000 rows."""
    reads, read = Counter(), Columnar.read

    def counted(self, names, rows):
        reads.update(names if 8_999 in rows else [])
        return read(self, names, rows)

    monkeypatch.setattr(Columnar, "read", counted)
    return reads


@pytest.mark.parametrize("group", [2_000, 9_000])
def test_a_linear_fit_reads_no_column_more_than_three_times(files, tmp_path, reads, group):
    path, row = tmp_path / "houses.parquet", pl.int_range(pl.len())
    pl.read_parquet(files["parquet"]).with_columns(
        pl.when(row >= 3_000).then("price").otherwise(0.0).alias("price"),
        flag=pl.when(row % 7 == 0).then(1.0),
        ticked=pl.when(row % 5 == 0).then(pl.lit("x")),
        empty=pl.lit(None, pl.Float64),
        name=pl.when(row % 9 > 0).then("name"),
        written=(pl.col("listed") + pl.duration(minutes=row * 999 % 7_777)).dt.strftime("%F %R"),
    ).write_parquet(path, row_group_size=group)
    stages = []
    with watched(lambda stage, done: stages.append(stage)):
        model = sw.fit(path, memory=TINY, **options_for("price"))
    assert set(reads) == set(model.table.names)
    assert max(reads.values()) == (3 if group == 2_000 else 1)
    assert reads["area"] == reads["written"] == reads["sold"] == 1
    assert {found for each in stages for found in re.findall(r"pass (\d+)", each)} == set("123")
    assert model.to_dict()["solver"]["passes"] == 2
    assert_same_fit(model, sw.fit(path, **options_for("price")), "price")


def test_a_column_that_only_begins_as_a_constant_keeps_its_gaps(files):
    row = pl.int_range(pl.len())
    late = pl.when(row % 50 > 0).then(pl.when(row < 5_000).then(1).otherwise(row % 3))
    data = pl.scan_parquet(files["parquet"]).with_columns(late=late).collect().lazy()
    assert_same_fit(*both(data, **options_for("price")), "price")


def test_a_logistic_fit_stops_reading_the_file_once_it_has_spilled(files, reads):
    sw.fit(files["parquet"], memory=TINY, **options_for("sold"))
    assert reads["size"] == 4


def test_metrics_agree_where_scores_are_pooled_and_folds_take_other_paths(tmp_path):
    pl.from_pandas(awkward(100_000)).drop("name").write_parquet(path := tmp_path / "long.parquet")
    fits = [sw.fit(path, memory=each, **options_for("sold")) for each in ("20MB", None)]
    assert isinstance(fits[0].table, PartedTable)
    assert_same_fit(*fits, "sold")


def test_residuals_are_written_part_by_part(files, tmp_path):
    command = ["fit", str(files["csv"]), "--target", "price", "--features", "size,age,area"]
    for memory in (TINY, "1GB"):
        assert main([*command, "--memory", memory, "--residuals", f"{tmp_path}/{memory}.csv"]) == 0
    written = [pl.read_csv(tmp_path / f"{memory}.csv") for memory in (TINY, "1GB")]
    assert written[0].height > 8_000
    assert_frame_equal(*written, rel_tol=1e-8)


def test_a_csv_file_is_parsed_once(files, monkeypatch):
    parses, parse = Counter(), Chunk.parse
    monkeypatch.setattr(Chunk, "parse", lambda self: parses.update([self.lines]) or parse(self))
    sw.fit(files["csv"], memory=TINY, **options_for("sold"))
    assert len(parses) > 3
    assert set(parses.values()) == {1}


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_file_that_changes_between_passes_is_refused(files, tmp_path, form):
    path = tmp_path / files[form].name
    path.write_bytes(files[form].read_bytes())

    def change(stage, done):
        if stage == "Summarising":
            path.write_bytes(path.read_bytes()[:-100])

    with watched(change), pytest.raises(InputError, match="changed while it was being read"):
        sw.fit(path, memory=TINY, **options_for("price"))


def test_progress_names_the_pass_and_the_time_left(files):
    stages = []
    with watched(lambda stage, done: stages.append(stage)):
        sw.fit(files["parquet"], "price", features=["size", "age"], memory=TINY)
    assert "Summarising, pass 2 (100%, 0:00 left)" in stages
    assert "Scoring, pass 3 (100%, 0:00 left)" in stages


@pytest.mark.skipif(os.name != "posix", reason="needs a signal that cannot be caught")
def test_a_killed_fit_leaves_no_temporary_file(files, tmp_path):
    script = (
        "import os, signal, sys, slopewise as sw\n"
        "model = sw.fit(sys.argv[1], 'price', memory='100kB')\n"
        "os.kill(os.getpid(), signal.SIGKILL)"
    )
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    ended = subprocess.run([sys.executable, "-c", script, files["csv"]], env=environment)
    assert ended.returncode == -signal.SIGKILL
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def saved(files):
    """A model that has never met the level which comes late."""
    path = files["csv"].with_name("model.json")
    early = pl.read_csv(files["csv"]).filter(pl.col("area") != "west")
    sw.fit(early, **options_for("sold")).save(path)
    return path


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_streamed_predictions_and_checks_are_those_in_memory(files, saved, form):
    model, options = sw.load(saved), {"interval": 0.9, "keep": ["name", "street", "age"]}
    streamed = model.predict(files[form], memory=TINY, **options)
    assert_frame_equal(streamed, model.predict(files[form], **options), rel_tol=1e-12)
    checks = [model.check(files[form], memory=memory).to_dict() for memory in (TINY, None)]
    assert_close(*checks)


@pytest.mark.parametrize("target", [None, "price", "sold"])
def test_a_streamed_table_is_explored_as_in_memory(files, target):
    found = [sw.explore(files["csv"], target, memory=each).to_dict() for each in (TINY, None)]
    assert_close(*({**each, "command": ""} for each in found), 1e-7)


@pytest.mark.parametrize("target", [None, "price"])
@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_late_infinities_leave_the_other_columns_to_be_explored(files, tmp_path, form, target):
    frame, path = pl.read_parquet(files["parquet"]), tmp_path / f"late.{form}"
    is_late = pl.int_range(pl.len()) == pl.len() - 9
    late = (pl.when(is_late).then(float("inf")).otherwise(n).alias(n) for n in ("size", "price"))
    getattr(frame.with_columns(late), f"write_{form}")(path)
    found = [sw.explore(path, target, memory=each).to_dict() for each in (TINY, None)]
    assert sum("infinite" in (each["problem"] or "") for each in found[0]["columns"]) == 2
    assert_close(*({**each, "command": ""} for each in found), 1e-7)


def test_a_streamed_fit_has_its_report(files, tmp_path):
    sw.fit(files["parquet"], memory=TINY, **options_for("sold")).report(tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    "suffix", ["", "csv", "tsv.gz", "parquet", "arrow", "jsonl", "json", "xlsx"]
)
def test_predictions_are_written_part_by_part(files, saved, tmp_path, capsys, suffix):
    readers = {"parquet": pl.read_parquet, "arrow": pl.read_ipc, "xlsx": pl.read_excel}
    readers["jsonl"] = lambda path: pl.read_ndjson(path, infer_schema_length=None)
    readers["json"] = lambda path: pl.read_json(path, infer_schema_length=None)
    readers["tsv.gz"] = lambda path: pl.read_csv(path, separator="\t")
    results = []
    for memory in (TINY, "1GB"):
        path = tmp_path / f"{memory}.{suffix}"
        command = ["predict", str(saved), str(files["csv"]), "--keep", "name", "--memory", memory]
        assert main([*command, "-o", str(path)] if suffix else command) == 0
        printed = capsys.readouterr().out.encode()
        results.append(readers.get(suffix, pl.read_csv)(path if suffix else printed))
    assert results[0].height == 9_000
    assert_frame_equal(*results, rel_tol=1e-12)


def test_a_late_bad_cell_leaves_no_output(files, saved, tmp_path, capsys):
    path, output = tmp_path / "new.csv", tmp_path / "out.csv"
    lines = files["csv"].read_text().splitlines()
    lines[8_000] = "big" + lines[8_000][lines[8_000].index(",") :]
    path.write_text("\n".join(lines))
    assert main(["predict", str(saved), str(path), "--memory", TINY, "-o", str(output)]) == 2
    assert '"big" on line 8,001' in capsys.readouterr().err
    assert not output.exists()
