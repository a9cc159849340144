"""Dask frames, and files read by a real cluster, give the model that a table in memory does."""

import gc
import json
import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from invented import houses
from large import TARGETS, TINY, assert_close, assert_same_fit, awkward, options_for

import slopewise as sw
from slopewise.cli.main import main
from slopewise.errors import InputError
from slopewise.sources import cluster
from slopewise.sources.progress import watched
from slopewise.workflow import survey

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.xdist_group("dask")

# The first partition, one in the middle and the last are empty, and most lack a class or a level.
EDGES = [0, 0, 700, 2_500, 2_500, 2_501, 5_000, 6_000, 7_000, 8_000, 9_000, 9_000]


@pytest.fixture(scope="module")
def client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "silence_logs": 50,
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local) as client,
    ):
        yield client
        gc.collect()  # closes the connections of tables that were read through --scheduler


@pytest.fixture(scope="module")
def frame():
    return awkward()


def partitioned(frame):
    parts = [frame.iloc[start:end] for start, end in pairwise(EDGES)]
    return dd.from_map(lambda part: part, parts, meta=frame.head(0))


@pytest.mark.parametrize("target", TARGETS)
def test_a_fit_on_the_workers_is_the_fit_in_memory(client, frame, target):
    options = options_for(target, folds=3)
    model = sw.fit(partitioned(frame), **options)
    assert_same_fit(model, sw.fit(frame, **options), target)
    assert isinstance(model.coefficients, pd.DataFrame)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("price", {"penalty": "lasso"}),
        ("price", {"pca": 2}),
        ("sold", {"penalty": "firth"}),
        ("sold", {"penalty": "lasso", "alpha": 0.01}),
        ("grade", {"penalty": "ridge", "alpha": 5}),
    ],
)
def test_every_solver_works_on_rows_that_it_cannot_fetch(client, target, options):
    longer = houses(25_000)[["size", "age", "area", target]]
    model = sw.fit(dd.from_pandas(longer, npartitions=2), target, folds=0, **options)
    assert_same_fit(model, sw.fit(longer, target, folds=0, **options), target)


def test_summaries_of_groups_times_and_test_rows_travel_too(client, frame):
    options = options_for("price", cluster="street", time="listed", test_size=0.2, folds=2)
    options["terms"] = "spline(size, 3)"
    frame = frame.assign(street=frame["listed"].dt.day_of_year // 9 + 100 * frame["listed"].dt.year)
    model, expected = sw.fit(partitioned(frame), **options), sw.fit(frame, **options)
    assert_same_fit(model, expected, "price")
    pd.testing.assert_frame_equal(model.residuals, expected.residuals)


@pytest.mark.parametrize("scheduler", ["threads", "sync"])
def test_without_a_cluster_each_partition_is_computed_once(frame, scheduler):
    rows = []
    frame = frame.assign(**{scheduler: 1})  # Dask would reuse an earlier frame that looked alike
    counted = partitioned(frame).map_partitions(lambda p: rows.append(len(p)) or p, meta=frame[:0])
    with dask.config.set(scheduler=scheduler):
        model = sw.fit(counted, **options_for("price"))
        assert sum(rows) == len(frame)
        scored = model.predict(partitioned(frame)).compute()
    assert_same_fit(model, sw.fit(frame, **options_for("price")), "price")
    assert np.allclose(scored["prediction"], model.predict(frame)["prediction"])


def test_partitions_may_declare_different_levels(client, frame):
    frame = frame.assign(street=np.arange(len(frame)) // 2_000)
    lazy = partitioned(frame).astype({"street": "category"})
    expected = sw.fit(frame, **options_for("price", categorical="street"))
    assert_same_fit(sw.fit(lazy, **options_for("price")), expected, "price")


def test_predictions_stay_on_the_workers_with_their_index(client, frame):
    model = sw.fit(frame[frame["area"] != "west"], **options_for("sold"))
    frame = frame.set_axis(frame.index * 3)
    scored = model.predict(partitioned(frame), interval=0.9, keep="street")
    assert isinstance(scored, dd.DataFrame)
    assert scored.npartitions == len(EDGES) - 1
    expected = model.predict(frame, interval=0.9, keep="street")
    expected = expected.astype({"prediction": "string", "flag": "string"})
    pd.testing.assert_frame_equal(scored.compute(), expected, check_dtype=False, rtol=1e-12)
    assert_close(model.check(partitioned(frame)).to_dict(), model.check(frame).to_dict())


def test_a_dask_frame_is_explored_as_in_memory(client, frame):
    found = [sw.explore(each, "sold").to_dict() for each in (partitioned(frame), frame)]
    assert_close(*found, 1e-7)


def test_a_workers_refusal_names_the_first_bad_row(client, frame):
    frame = frame.assign(size=frame["size"].mask(frame.index.isin([5_500, 8_800]), np.inf))
    with pytest.raises(InputError, match=r"'size' has an infinite value.* row 5,501"):
        sw.fit(partitioned(frame), **options_for("price"))


def test_what_is_sent_does_not_hold_the_rows(client, frame, monkeypatch):
    sizes, packed = [], cluster.packed
    monkeypatch.setattr(cluster, "packed", lambda work: sizes.append(len(p := packed(work))) or p)
    longer = pd.concat([frame[["size", "age", "area", "sold"]]] * 8, ignore_index=True)
    sw.fit(dd.from_pandas(longer, npartitions=2), "sold", folds=0).predict(partitioned(frame))
    assert max(sizes) < 50_000


@pytest.mark.parametrize("target", ["price", "sold"])
def test_what_comes_back_does_not_grow_with_the_rows(client, monkeypatch, target):
    sizes, unless_refused = [], cluster.unless_refused

    def measured(summary):
        sizes[-1].append(len(pickle.dumps(summary)))
        return unless_refused(summary)

    monkeypatch.setattr(cluster, "unless_refused", measured)
    for rows in (60_000, 240_000):
        sizes.append([])
        longer = houses(rows)[["size", "age", "area", target]]
        model = sw.fit(dd.from_pandas(longer, npartitions=2), target, folds=2)
    assert sum(sizes[1]) < 1.2 * sum(sizes[0])
    assert sum(size > 100_000 for size in sizes[1]) <= 2  # the checks' sample, and the rankings
    assert_same_fit(model, sw.fit(longer, target, folds=2), target)


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_the_commands_take_a_scheduler(client, frame, tmp_path, capsys, form):
    path, model = tmp_path / f"houses.{form}", tmp_path / "model.json"
    getattr(frame, f"to_{form}")(path, index=False)
    results = []
    for where in (["--scheduler", client.scheduler.address, "--memory", TINY], []):
        assert (
            main(["fit", str(path), "--target", "price", "--json", "-o", str(model), *where]) == 0
        )
        fitted = json.loads(capsys.readouterr().out)
        assert main(["predict", str(model), str(path), "--keep", "street", *where]) == 0
        rows = [line.split(",") for line in capsys.readouterr().out.splitlines()[1:]]
        scored = [[row[0], float(row[1])] for row in rows]
        results.append([fitted["rows"], fitted["validation"]["metrics"], scored])
    assert_close(*results, 1e-8)


def test_workers_are_not_given_a_file_that_they_cannot_cut(client, frame, tmp_path):
    frame.to_csv(path := tmp_path / "houses.csv.gz")
    with pytest.raises(InputError, match="Workers cannot read"):
        sw.fit(path, "price", scheduler=client.scheduler.address)


def test_losing_a_worker_in_the_middle_of_a_fit_changes_nothing(client, frame, monkeypatch):
    monkeypatch.setattr(survey, "SAMPLE_ROWS", 2_000)  # so that the solver's passes are remote
    options, ended = options_for("sold", folds=0), []
    expected = sw.fit(partitioned(frame), **options)

    def end_a_worker(stage, done):
        if stage == "Fitting, pass 6" and not ended:
            held = client.has_what()
            ended.append(max(held, key=lambda worker: len(held[worker])))
            workers = client.cluster.workers.values()
            nanny = next(each for each in workers if each.worker_address == ended[0])
            client.sync(nanny.process.process.kill)

    with watched(end_a_worker):
        model = sw.fit(partitioned(frame), **options)
    assert ended[0] not in client.has_what()
    assert model.to_dict() == expected.to_dict()
