"""R's cv.glmnet, given the same penalties as the estimators and timed inside R."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.job import Timed, Trial
from benchmarks.measure import output_of
from benchmarks.optimum import Fit

# R starts, loads glmnet and reads the data before its clock starts.
SECONDS_TO_START = 2


@cache
def version():
    """Return glmnet's version, or nothing if it is not installed."""
    ask = ["Rscript", "-e", 'cat(format(packageVersion("glmnet")))']
    return shutil.which("Rscript") and subprocess.run(ask, capture_output=True, text=True).stdout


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

    return Trial(run, lambda fit: fit, SECONDS_TO_START)


def ridge(data, alphas):
    # glmnet divides y by its standard deviation, and does not rescale a ridge penalty to match.
    unit = data.y.std() / len(data.y)

    def penalty(chosen):
        return 0.0, chosen / unit, f"at alpha {chosen / unit:.3g}"

    return _trial(data, data.y, alphas * unit, "gaussian", 0, penalty)


def lasso(data):
    def penalty(chosen):
        return chosen * len(data.y), 0.0, f"at alpha {chosen:.3g}"

    return _trial(data, data.y, [], "gaussian", 1, penalty)


def logistic(data, Cs):
    rows = len(data.y)

    def penalty(chosen):
        return 0.0, chosen * rows, f"at C {1 / (chosen * rows):.3g}"

    return _trial(data, data.labels, 1 / (Cs * rows), "binomial", 0, penalty)
