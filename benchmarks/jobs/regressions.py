"""LinearRegression and LogisticRegression, on plain inputs and on awkward ones."""

import json
import sys
from functools import partial

import numpy as np

from benchmarks.contenders import BOTH, each_library, estimators, glum, module_of, target_of
from benchmarks.data import FLOAT32, OFFSET, RARE, SEPARATED, TALL, Shape
from benchmarks.job import LINEAR, LOGISTIC, Case, Job, Timed, Trial
from benchmarks.measure import whole_process
from benchmarks.optimum import Fit, judge_linear, judge_logistic

SHAPES = [
    Shape(3000, 15),
    Shape(30_000, 50),
    *TALL,
    Shape(150_000, 120, "independent"),
    Shape(150_000, 70, "strongly correlated"),
    OFFSET,
    Shape(2_000_000, 6, "by column"),
    Shape(120_000, 150, "by column"),
    Shape(600_000, 30, "float32"),
    FLOAT32,
    Shape(350_000, 45, "pandas frame"),
    Shape(350_000, 45, "weights"),
    Shape(350_000, 45, "sorted"),
    Shape(150_000, 10, levels=5000),
    Shape(500_000, 1000, words=10),
    Shape(100_000, 25_000, words=40),
]
CLASS_SHAPES = [
    Shape(600_000, 25, RARE),
    Shape(250_000, 35, SEPARATED),
    Shape(300_000, 40, classes=4),
    Shape(40_000, 60, classes=20),
]
FIRST = Shape(200_000, 40)

# Python starts and imports the library before the clock does.
SECONDS_TO_IMPORT = 5

# Past this many columns glum's Newton steps are several times slower than the other peers.
GLUM_COLUMNS = 100


def _linear(shape):
    """Return the contenders. Where sklearnex has its own solver, no other peer comes near it."""
    if shape.words or shape.levels:
        return estimators("LinearRegression")
    if shape.kind == "weights":
        return estimators("LinearRegression", BOTH) | {"glum": partial(glum, family="normal")}
    return estimators("LinearRegression", ["sklearnex"])


def _logistic(shape):
    contenders = estimators("LogisticRegression", BOTH)
    if shape.classes > 2 or shape.columns + shape.levels > GLUM_COLUMNS:
        return contenders
    return contenders | {"glum": partial(glum, family="binomial", l2=1.0)}


def first_call(data, library, name):
    files = data.folder / "X.npy", data.folder / "y.npy"
    for file, values in zip(files, (data.X, target_of(name, data)), strict=True):
        np.save(file, values)
    script = sys.executable, "-m", "benchmarks.first_call"
    process = whole_process(*script, module_of(library, name), name, *files)

    def run():
        seconds, memory, imports, slopes, intercept = json.loads(process.run().result)
        l2, note = float(name == "LogisticRegression"), f"after {imports:.2f} s of imports"
        return Timed(seconds, memory, Fit(np.array(slopes), np.array(intercept), 0.0, l2, note))

    return Trial(run, lambda fit: fit, SECONDS_TO_IMPORT)


def _job(name, target, shapes, contenders, judge):
    cases = [Case(str(shape), shape, contenders(shape), judge, limit=True) for shape in shapes]
    first = each_library(first_call, BOTH, name=name)
    return Job(name, target, [*cases, Case(f"{FIRST}, first call", FIRST, first, judge, True)])


JOBS = {
    "linear": _job("LinearRegression", LINEAR, SHAPES, _linear, judge_linear),
    "logistic": _job(
        "LogisticRegression", LOGISTIC, SHAPES + CLASS_SHAPES, _logistic, judge_logistic
    ),
}
