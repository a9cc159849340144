"""A table that is read in parts gives the model, and the predictions, that it gives in memory."""

import os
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
from slopewise.tables.chunks import Chunk
from slopewise.tables.parted import PartedTable
from slopewise.tables.pieces import SliceCells


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, frame = tmp_path_factory.mktemp("streamed"), pl.from_pandas(awkward())
    frame.write_parquet(folder / "houses.parquet")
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


def test_a_linear_fit_reads_its_numbers_three_times(files, monkeypatch):
    reads, only = Counter(), SliceCells.only

    def counted(self, names):
        reads.update((self._start, name) for name in names)
        return only(self, names)

    monkeypatch.setattr(SliceCells, "only", counted)
    model = sw.fit(files["parquet"], memory=TINY, **options_for("price"))
    last = model.table.plan.starts[-1]
    assert [reads[last, name] for name in ("price", "size", "age", "listed")] == [3] * 4
    assert reads[last, "area"] == 4
    assert reads[last, "sold"] == 1


def test_a_logistic_fit_stops_reading_the_file_once_it_has_spilled(files, monkeypatch):
    reads, only = Counter(), SliceCells.only
    monkeypatch.setattr(
        SliceCells,
        "only",
        lambda self, names: reads.update([self._start] * ("size" in names)) or only(self, names),
    )
    model = sw.fit(files["parquet"], memory=TINY, **options_for("sold"))
    assert reads[model.table.plan.starts[-1]] == 4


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
