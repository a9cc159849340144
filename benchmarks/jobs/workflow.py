"""`sw.fit` and the reading of files, within one process."""

from functools import partial
from importlib import import_module

import numpy as np

from benchmarks.files import Real, Seeded
from benchmarks.job import US, Case, Job, Trial

GRIDS = {"ridge": np.logspace(-2, 4, 25), "lasso": np.logspace(-3, 0, 25)}
COUNTS = 10


def _frame(path):
    return import_module("pandas").read_csv(path)


def our_search(path, kind):
    fit, frame = import_module(US).fit, _frame(path)
    options, metric = ({"pca": "auto"}, "log_loss") if kind == "pca" else ({"penalty": kind}, "r2")
    return Trial(
        lambda: fit(frame, target="target", **options),
        lambda model: f"{metric} {model.to_dict()['validation']['metrics'][metric]['value']:.4f}",
    )


def pipeline_search(path, kind):
    """Tune on 4 folds within each of 5, to validate; then tune on 5 folds and refit."""
    from sklearn.decomposition import PCA
    from sklearn.linear_model import Lasso, LogisticRegression, Ridge
    from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline

    from benchmarks.peers.pipeline import encoder

    X = _frame(path)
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


AMES, DEAR_AMES = Real("openintro/ames", "price"), Real("openintro/ames", "price", above=200_000)
EUROPEAN = {"separator": ";", "decimal_comma": True, "skip_lines": 2, "null_values": "n/a"}

JOBS = {
    "nested": Job(
        "sw.fit, tuned and validated, against the same nested search in a pipeline",
        "10× scikit-learn",
        [
            _search_case("ridge", "ames", AMES),
            _search_case("lasso", "ames", AMES),
            _search_case("pca", "ames", DEAR_AMES),
            _search_case("ridge", "300k", Seeded(300_000, 20)),
            _search_case("lasso", "300k", Seeded(300_000, 20)),
            _search_case("pca", "300k", Seeded(300_000, 20, classes=True)),
        ],
    ),
    "read": Job(
        "reading and typing a CSV file; Polars is told the layout, and leaves formats as text",
        "0.77× polars.read_csv on a clean file, 0.33× on a messy one; time in step with the rows",
        [
            _read_case("clean", 100_000),
            _read_case("clean", 1_000_000),
            _read_case("european", 1_000_000, **EUROPEAN),
            _read_case("formatted", 1_000_000),
        ],
    ),
}
