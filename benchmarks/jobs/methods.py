"""What else takes arrays: predicting, transforming, fitting in batches, and the metrics."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np
from scipy import special

from benchmarks.contenders import BOTH, answer_of, class_of, each_library, target_of
from benchmarks.data import SMALLER, TALL, Shape, shrunk
from benchmarks.job import OTHER, US, Case, Job, Trial, Verdict
from benchmarks.optimum import judge_components, judge_linear, judge_scale

TRAINING_ROWS = JUDGED_ROWS = 5000
BATCHES = 25


def _margins(model, X):
    return X @ model.coef_.T + model.intercept_


def _probabilities(model, X):
    margins = _margins(model, X)
    return special.softmax(margins * [0, 1] if margins.shape[1] == 1 else margins, axis=1)


# What each method should give, from the model's own attributes.
FORMULAS = {
    "LinearRegression.predict": _margins,
    "LogisticRegression.predict": lambda model, X: _probabilities(model, X).argmax(axis=1),
    "LogisticRegression.predict_proba": _probabilities,
    "PCA.transform": lambda model, X: (X - model.mean_) @ model.components_.T,
    "StandardScaler.transform": lambda model, X: (X - model.mean_) / model.scale_,
}


def apply(data, library, method, rows):
    name, verb = method.split(".")
    training = data.X[:TRAINING_ROWS], target_of(name, data)[:TRAINING_ROWS]
    model, X = class_of(library, name)().fit(*training), data.X[:rows]
    want = FORMULAS[method](model, X[:JUDGED_ROWS])
    return Trial(
        partial(getattr(model, verb), X),
        lambda got: float(np.abs(got[:JUDGED_ROWS] - want).max() / (np.abs(want).max() or 1)),
    )


def _apply_case(method, shape, rows=None):
    peers = ["scikit-learn"] if method.startswith("StandardScaler") else BOTH
    contenders = each_library(apply, peers, method=method, rows=rows)
    label = f"{method}, {'one row' if rows else shape}"
    return Case(label, shape, contenders, lambda data, distance: Verdict(distance))


# For each estimator: the peers' classes that give the exact fit from batches, and the judge.
INCREMENTAL = {
    "LinearRegression": (
        {"sklearnex": "sklearnex.linear_model.IncrementalLinearRegression"},
        judge_linear,
    ),
    "Ridge": ({"sklearnex": "sklearnex.linear_model.IncrementalRidge"}, judge_linear),
    "PCA": (
        {
            "sklearnex": "sklearnex.preview.decomposition.IncrementalPCA",
            "scikit-learn": "sklearn.decomposition.IncrementalPCA",
        },
        judge_components,
    ),
    "StandardScaler": ({"scikit-learn": "sklearn.preprocessing.StandardScaler"}, judge_scale),
}


def in_batches(data, path):
    module, name = path.rsplit(".", 1)
    make = getattr(import_module(module), name)
    batches = list(zip(*(np.array_split(each, BATCHES) for each in (data.X, data.y)), strict=True))

    def run():
        model = make()
        for X, y in batches:
            model.partial_fit(X, y)
        # sklearnex solves only when it is asked for the answer.
        return answer_of(model, len(data.y))

    return Trial(run, lambda answer: answer)


def _batch_case(name, peers, judge):
    paths = {US: f"{US}.{name}", **peers}
    contenders = {library: partial(in_batches, path=path) for library, path in paths.items()}
    return Case(f"{name}, {TALL[0]}", TALL[0], contenders, judge)


@dataclass(frozen=True)
class Predictions:
    """True values with their predictions: of numbers, and of two classes in two forms."""

    rows: int

    def make(self, folder, scale):
        rng = np.random.default_rng(0)
        signal = rng.standard_normal(shrunk(self.rows, scale))
        y = signal + rng.logistic(size=len(signal))
        return {
            "numbers": (y, signal),
            "probabilities": (1 * (y > 0), special.expit(signal)),
            "classes": (1 * (y > 0), 1 * (signal > 0)),
        }


# For each metric: its name in scikit-learn, and the predictions that it scores.
METRICS = {
    "rmse": ("root_mean_squared_error", "numbers"),
    "mae": ("mean_absolute_error", "numbers"),
    "r2": ("r2_score", "numbers"),
    "log_loss": ("log_loss", "probabilities"),
    "brier": ("brier_score_loss", "probabilities"),
    "auc": ("roc_auc_score", "probabilities"),
    "average_precision": ("average_precision_score", "probabilities"),
    "accuracy": ("accuracy_score", "classes"),
    "f1": ("f1_score", "classes"),
}


def score(predictions, library, metric):
    theirs, kind = METRICS[metric]
    module, name = (US, metric) if library == US else ("sklearn", theirs)
    function = getattr(import_module(f"{module}.metrics"), name)
    return Trial(partial(function, *predictions[kind]), lambda value: f"{value:.10f}")


def _metric_case(metric, rows):
    contenders = each_library(score, ["scikit-learn"], metric=metric)
    return Case(f"{metric}, {rows:,} rows", Predictions(rows), contenders)


JOBS = {
    "apply": Job(
        "the estimators' predict, predict_proba and transform",
        OTHER,
        [
            *(_apply_case(method, TALL[0]) for method in FORMULAS),
            _apply_case("LogisticRegression.predict_proba", Shape(40_000, 60, classes=20)),
            _apply_case("LinearRegression.predict", SMALLER[0], rows=1),
            _apply_case("LogisticRegression.predict_proba", SMALLER[0], rows=1),
        ],
    ),
    "partial-fit": Job(
        f"partial_fit on {BATCHES} batches",
        OTHER,
        [_batch_case(name, *rest) for name, rest in INCREMENTAL.items()],
    ),
    "metrics": Job(
        "`sw.metrics`, with each value in place of its accuracy",
        OTHER,
        [_metric_case(metric, 1_000_000) for metric in METRICS]
        + [_metric_case(metric, 1000) for metric in ("rmse", "auc")],
    ),
}
