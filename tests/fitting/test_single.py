"""A Gram matrix in single precision may steer a fit, but must never show in its answer."""

import numpy as np
import pytest
from scipy.special import expit

import slopewise as sw
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.ridge import fit_ridge

ROWS, COLUMNS = 20_000, 200


def spoilt(X, how):
    if how == "float32":
        return X.astype(np.float32)
    if how == "huge units":
        X[:, 0] *= 1e25
    elif how == "tiny units":
        X[:, 0] *= 1e-25
    elif how == "one huge value":
        X[7, 0] = 1e22
    elif how == "nearly repeated":
        X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    elif how == "offset":
        X += 1e6
    return X


HOWS = [
    "plain",
    "float32",
    "offset",
    "huge units",
    "tiny units",
    "one huge value",
    "nearly repeated",
]


@pytest.mark.parametrize("how", HOWS)
def test_wide_least_squares_is_exact_by_either_route(how):
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(ROWS, COLUMNS)) + 0.5 * rng.normal(size=(ROWS, 1))
    y = Z @ rng.normal(size=COLUMNS) + rng.normal(size=ROWS)
    X = spoilt(Z, how)
    solution = fit_ridge(Dataset.of(X, y[:, None]))
    assert ("float32" in solution.route) == (how in HOWS[:3])
    centred = X - X.mean(axis=0, dtype=float)
    lengths = np.linalg.norm(centred, axis=0)
    want = np.linalg.lstsq(centred / lengths, y - y.mean())[0]
    error = np.abs(solution.coefficients[1:, 0] * lengths - want).max() / np.abs(want).max()
    assert error < (1e-9 if how == "nearly repeated" else 1e-13)


@pytest.mark.parametrize("how", HOWS)
def test_a_logistic_fit_reaches_the_optimum_whatever_steers_it(how):
    rng = np.random.default_rng(1)
    Z = rng.normal(size=(30_000, 50))
    y = Z[:, 2:] @ rng.normal(0, 0.2, 48) + rng.logistic(size=len(Z)) > 0
    X = spoilt(Z, how)
    model = sw.LogisticRegression(C=np.inf).fit(X, y)
    p = expit(model.decision_function(X))
    centred = X - np.median(X, axis=0).astype(float)
    design = np.c_[np.ones(len(X)), centred / np.median(np.abs(centred), axis=0)]
    root = np.sqrt(p * (1 - p))
    live = root > 1e-6
    step = np.linalg.lstsq(design[live] * root[live, None], (y - p)[live] / root[live])[0]
    assert np.abs(step).max() < 1e-6 * max(1, np.abs(model.coef_[0, 1]))
