"""Tables larger than memory, and a cluster of two workers."""

import re
import time
from dataclasses import dataclass
from functools import partial
from glob import glob
from importlib import import_module

import numpy as np

from benchmarks.data import Shape, correlated, shrunk
from benchmarks.job import CLUSTER, PASSING, US, Case, Job, Timed, Trial
from benchmarks.jobs.commands import SLOPEWISE
from benchmarks.measure import whole_process
from benchmarks.optimum import Fit, judge_linear, judge_logistic

FILE_ROWS = 2_000_000
PARTITIONS = 8
USED = [*(f"x{j}" for j in range(20)), "y"]


@dataclass(frozen=True)
class Parquet:
    """Files of correlated numbers, with a numeric target "y" and a "label" of 0 or 1."""

    rows: int
    columns: int = 20

    def make(self, folder, scale):
        for number, frame in enumerate(self.frames(shrunk(self.rows, scale), FILE_ROWS)):
            frame.write_parquet(folder / f"part-{number:04}.parquet")
        return str(folder / "*.parquet")

    def frames(self, rows, each):
        import polars as pl

        rng = np.random.default_rng(0)
        effects = rng.standard_normal(self.columns) / np.sqrt(self.columns)
        for start in range(0, rows, each):
            X = correlated(rng, min(each, rows - start), self.columns)
            y = X @ effects + rng.logistic(size=len(X))
            columns = {f"x{j}": X[:, j] for j in range(self.columns)}
            yield pl.DataFrame({**columns, "y": y, "label": 1 * (y > 0.5)})


def our_fit(files, target, other):
    return whole_process(SLOPEWISE, "fit", files, "--target", target, "--ignore", other)


def our_pass(files):
    """Time the passes of a linear fit, by its reports of progress, and return their mean."""
    from slopewise.sources.progress import watched

    # Files that --scale has shrunk would otherwise be read whole.
    fit, memory = import_module(US).fit, None if _rows(files) > FILE_ROWS else "1MB"
    # We run first, and would otherwise be the one to bring the files into the system's cache.
    polars_by_file(files).run()

    def run():
        began, ended, last = {}, {}, [0.0]

        def watch(stage, done):
            now = time.perf_counter()
            if number := re.search(r"pass (\d+)", stage):
                began.setdefault(number[1], last[0])
                ended[number[1]] = now
            last[0] = now

        with watched(watch):
            fit(files, "y", ignore="label", memory=memory)
        seconds = [ended[number] - began[number] for number in began]
        return Timed(float(np.mean(seconds)), None, seconds)

    return Trial(run, lambda seconds: "passes of " + ", ".join(f"{s:.2f} s" for s in seconds))


def _rows(files):
    import polars as pl

    return pl.scan_parquet(files).select(pl.len()).collect().item()


def polars_pass(files):
    import polars as pl

    return Trial(lambda: pl.read_parquet(files, columns=USED).height)


def polars_by_file(files):
    """Read the files one at a time, which holds about as little memory as we do."""
    import polars as pl

    return Trial(
        lambda: sum(pl.read_parquet(path, columns=USED).height for path in sorted(glob(files)))  # noqa: PTH207
    )


def polars_streaming(files):
    """Sum each column, which is about the least that makes the streaming engine read it."""
    import polars as pl

    query = pl.scan_parquet(files).select(pl.col(USED).sum())
    return Trial(lambda: query.collect(engine="streaming").height)


def on_cluster(data, library, name, **parameters):
    """Fit arrays that two workers already hold. They end with the process that is timed."""
    import dask.array as da
    from distributed import Client, wait

    client = Client(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    module = US if library == US else "dask_ml.linear_model"
    make, rows = getattr(import_module(module), name), -(-len(data.y) // PARTITIONS)
    y = data.y if name == "LinearRegression" else data.labels
    X, y = client.persist([da.from_array(data.X, (rows, -1)), da.from_array(y, rows)])
    wait([X, y])
    client.run(lambda: getattr(import_module(module), name))
    return Trial(
        lambda: make(**parameters).fit(X, y),
        lambda model: Fit(np.asarray(model.coef_), np.asarray(model.intercept_)),
    )


def _cluster_case(name, judge, ours):
    shape = Shape(2_000_000, 20)
    # dask-ml always has a penalty, which this makes too weak to move the optimum.
    contenders = {
        US: partial(on_cluster, library=US, name=name, **ours),
        "dask-ml": partial(on_cluster, library="dask-ml", name=name, C=1e12),
    }
    return Case(f"{name}, {shape}", shape, contenders, judge)


JOBS = {
    "stream": Job(
        "slopewise fit on Parquet files, at default settings (needs --cap 3000, and 40 GB of disk)",
        "a peak under 1 GB, and no higher for five times the rows",
        [
            Case(
                f"{task}, {rows // 10**6}M rows",
                Parquet(rows),
                {US: partial(our_fit, target=target, other=other)},
            )
            for rows in (20_000_000, 100_000_000)
            for task, target, other in (("linear", "y", "label"), ("logistic", "label", "y"))
        ],
    ),
    "pass": Job(
        "the mean pass of a streamed linear fit, against reading the same files",
        PASSING,
        [
            Case(
                "20M rows",
                Parquet(20_000_000),
                {
                    US: our_pass,
                    "polars, streaming": polars_streaming,
                    "polars, by file": polars_by_file,
                    "polars, whole": polars_pass,
                },
            )
        ],
    ),
    "dask": Job(
        "the estimators on Dask arrays, on two worker processes, without a penalty",
        CLUSTER,
        [
            _cluster_case("LinearRegression", judge_linear, {}),
            _cluster_case("LogisticRegression", judge_logistic, {"C": np.inf}),
        ],
    ),
}
