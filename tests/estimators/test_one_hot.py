"""A one-hot category of many levels in a sparse matrix gives what the dense array gives."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import slopewise as sw
from slopewise.errors import SeparationWarning
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.levels import with_levels_apart

ROWS, LEVELS = 6000, 200


def design(layout):
    rng = np.random.default_rng(0)
    levels = np.eye(LEVELS)[rng.integers(0, LEVELS, ROWS)]
    numbers, few = rng.normal(size=(ROWS, 3)), np.eye(30)[rng.integers(0, 30, ROWS)]
    X = {
        "levels alone": levels,
        "levels first": np.c_[levels[:, 1:], numbers],
        "levels between": np.c_[numbers, levels, few],
        "an empty level": np.c_[numbers, levels[:, :9], np.zeros(ROWS), levels[:, 9:]],
        "slopes by level": np.c_[numbers[:, 1:], levels * numbers[:, :1]],
    }[layout]
    return X, X @ rng.normal(0, 0.3, X.shape[1]) + rng.logistic(size=ROWS), rng.random(ROWS)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "layout",
    ["levels alone", "levels first", "levels between", "an empty level", "slopes by level"],
)
@pytest.mark.parametrize(
    "model",
    [sw.LinearRegression(), sw.Ridge(), sw.LogisticRegression(), sw.LogisticRegression(C=np.inf)],
    ids=repr,
)
def test_one_hot_columns_give_what_the_array_gives(model, layout, intercept):
    X, y, weights = design(layout)
    y = y > 0 if isinstance(model, sw.LogisticRegression) else y
    model.set_params(fit_intercept=intercept)
    data = with_levels_apart(Dataset.of(sparse.csr_array(X), weights[:, None], None, intercept))
    assert data.coupled < 40
    found = []
    for form in (np.asarray, sparse.csr_array):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model.fit(form(X), y, weights)
        found.append((np.append(model.coef_, model.intercept_), [str(w.message) for w in caught]))
    assert_allclose(found[1][0], found[0][0], atol=1e-7)
    assert found[1][1] == found[0][1]


def test_one_row_with_two_levels_is_noticed():
    X, y, _ = design("levels first")
    X[-1, [60, 130]] = 1
    assert_allclose(sw.Ridge().fit(sparse.csr_array(X), y).coef_, sw.Ridge().fit(X, y).coef_)


def test_a_level_of_one_class_is_named_as_separating():
    X, y, _ = design("levels first")
    with pytest.warns(SeparationWarning, match="by x17[.]"):
        sw.LogisticRegression(C=np.inf).fit(sparse.csr_array(X), (y > 0) | (X[:, 17] > 0))


def test_a_vast_sparse_fit_of_dependent_columns_is_the_shortest(monkeypatch):
    monkeypatch.setattr("slopewise.fitting.ridge.LARGEST_SQUARE", 10)
    rng = np.random.default_rng(0)
    X = rng.random((900, 60)) * (rng.random((900, 60)) < np.linspace(0.01, 0.3, 60))
    X = np.c_[X, 7 * X[:, 3], X[:, 10] - 0.01 * X[:, 50]]
    y = X @ rng.normal(size=62) + rng.normal(size=900)
    shortest = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    assert_allclose(sw.LinearRegression().fit(sparse.csr_array(X), y).coef_, shortest, atol=1e-9)
