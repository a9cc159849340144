"""Tuning by `sw.fit`, and the reading of files, within one process."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.files import Seeded, frame_of
from benchmarks.job import OTHER, US, Case, Job, Trial
from benchmarks.jobs.commands import AMES, DEAR_AMES, our_score

GRIDS = {"ridge": np.logspace(-2, 4, 25), "lasso": np.logspace(-3, 0, 25)}
COUNTS = 10


def our_search(path, kind):
    fit, frame = import_module(US).fit, frame_of(path)
    options = {"pca": "auto"} if kind == "pca" else {"penalty": kind}
    return Trial(lambda: fit(frame, target="target", **options), our_score)


def pipeline_search(path, kind):
    """Tune on 4 folds within each of 5, to validate; then tune on 5 folds and refit."""
    from sklearn.decomposition import PCA
    from sklearn.linear_model import Lasso, LogisticRegression, Ridge
    from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline

    from benchmarks.peers.pipeline import encoder

    X = frame_of(path)
    y, encode = X.pop("target"), encoder(X, sparse_output=False)
    if kind == "pca":
        most = min(encode.fit_transform(X).shape) // 2
        grid = {"pca__n_components": np.linspace(2, most, COUNTS).astype(int)}
        steps, split = [PCA(), LogisticRegression(max_iter=1000)], StratifiedKFold
        metric, scoring, sign = "log_loss", "neg_log_loss", -1
    else:
        grid = {f"{kind}__alpha": GRIDS[kind] * (y.std() if kind == "lasso" else 1)}
        steps, split = [Ridge() if kind == "ridge" else Lasso()], KFold
        metric, scoring, sign = "r2", "r2", 1
    folds = partial(split, shuffle=True, random_state=0)
    search = partial(GridSearchCV, make_pipeline(encode, *steps), grid, scoring=scoring)

    def run():
        scores = cross_val_score(search(cv=folds(4)), X, y, scoring=scoring, cv=folds(5))
        search(cv=folds(5)).fit(X, y)
        return scores

    return Trial(run, lambda scores: f"{metric} {sign * scores.mean():.4f}")


def _search_case(kind, label, recipe):
    contenders = {US: our_search, "scikit-learn": pipeline_search}
    prepared = {name: partial(prepare, kind=kind) for name, prepare in contenders.items()}
    return Case(f"{kind}, {label}", recipe, prepared)


def our_read(path):
    from slopewise.tables.read import read_table

    def run():
        table = read_table(path)
        return [table.column(name) for name in table.names]

    return Trial(run, lambda columns: f"{sum(c.kind == 'number' for c in columns)} numeric columns")


def polars_read(path, **options):
    import polars as pl

    return Trial(
        lambda: pl.read_csv(path, **options),
        lambda frame: f"{sum(kind.is_numeric() for kind in frame.dtypes)} numeric columns",
    )


def _read_case(style, rows, **told):
    contenders = {US: our_read, "polars": partial(polars_read, **told)}
    return Case(f"{style}, {rows:,} rows", Seeded(rows, style=style), contenders)


EUROPEAN = {"separator": ";", "decimal_comma": True, "skip_lines": 2, "null_values": "n/a"}

JOBS = {
    "nested": Job(
        "`sw.fit`, tuned and validated, against the same nested search in a pipeline",
        OTHER,
        [
            _search_case("ridge", "Ames", AMES),
            _search_case("lasso", "Ames", AMES),
            _search_case("pca", "Ames", DEAR_AMES),
            _search_case("ridge", "100k rows", Seeded(100_000, 20)),
            _search_case("lasso", "100k rows", Seeded(100_000, 20)),
            _search_case("pca", "100k rows", Seeded(100_000, 20, classes=2)),
        ],
    ),
    "read": Job(
        "reading and typing a CSV file; Polars is told the layout, and leaves formats as text",
        "0.77× on a clean file and 0.33× on a messy one, as it contains Polars' reading",
        [
            _read_case("clean", 100_000),
            _read_case("clean", 1_000_000),
            _read_case("european", 1_000_000, **EUROPEAN),
            _read_case("formatted", 1_000_000),
        ],
    ),
}
