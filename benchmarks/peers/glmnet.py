"""R's cv.glmnet, given the same penalties as the estimators and timed inside R."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.job import Timed, Trial
from benchmarks.measure import output_of
from benchmarks.optimum import Fit


@cache
def is_installed():
    check = ["Rscript", "-e", 'quit(status = !nzchar(system.file(package = "glmnet")))']
    return bool(shutil.which("Rscript")) and subprocess.call(check) == 0


def _trial(data, y, lambdas, family, mix, penalty):
    """`penalty` turns glmnet's lambda into the penalty of a `Fit`, and a note."""
    path = data.folder / "glmnet"
    with path.open("wb") as file:
        for values in (data.X.T, y, lambdas):
            np.ascontiguousarray(values, np.float64).tofile(file)

    def run():
        script = Path(__file__).with_suffix(".R")
        printed = output_of("Rscript", script, path, *data.X.shape, family, mix)
        seconds, chosen, intercept, *slopes = map(float, printed.split())
        return Timed(seconds, None, Fit(np.array(slopes), intercept, *penalty(chosen)))

    return Trial(run, lambda fit: fit)


def ridge(data, alphas):
    # glmnet divides y by its standard deviation, and does not rescale a ridge penalty to match.
    unit = data.y.std() / len(data.y)

    def penalty(chosen):
        return 0.0, chosen / unit, f"alpha {chosen / unit:.3g}"

    return _trial(data, data.y, alphas * unit, "gaussian", 0, penalty)


def lasso(data):
    def penalty(chosen):
        return chosen * len(data.y), 0.0, f"alpha {chosen:.3g}"

    return _trial(data, data.y, [], "gaussian", 1, penalty)


def logistic(data, Cs):
    rows = len(data.y)

    def penalty(chosen):
        return 0.0, chosen * rows, f"C {1 / (chosen * rows):.3g}"

    return _trial(data, data.labels, 1 / (Cs * rows), "binomial", 0, penalty)
