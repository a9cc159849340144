"""Batch by batch, an estimator reaches what one fit on all the rows does."""

import pickle
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import slopewise as sw
from slopewise.errors import AliasWarning, InputError, NotFiniteError

ROWS = 900
CUTS = {"even": [300, 600], "ragged": [1, 2, 5, 400, 401, 899], "tiny": range(3, ROWS, 3)}


def design(kind):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((ROWS, 5))
    y = X @ [1.0, -2.0, 0.5, 3.0, 1.0] + rng.standard_normal(ROWS)
    if kind == "offset":
        X, y = X * [1, 1e-3, 1e4, 1, 1] + [1.7e12, 5, -1e9, 0, 1e6], y + 1e10
    elif kind == "drifting":
        X[:, 0] += 1.7e9 + 1e3 * np.arange(ROWS)
        X[:, 1] += 1e6 * (np.arange(ROWS) >= 300)
        X[:, 2] = np.arange(ROWS) >= 700
        y += 1e-3 * X[:, 0] - 1e-5 * X[:, 1]
    elif kind == "wild start":
        X[0, 0] = 1e9
    elif kind == "ill-conditioned":
        X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    elif kind == "aliased":
        X[:, 3], X[:, 4] = X[:, 0] - X[:, 1], 0.1
    elif kind == "float32":
        X = (X + 1e3).astype(np.float32)
    return X, y


KINDS = "plain", "offset", "drifting", "wild start", "ill-conditioned", "aliased", "float32"


def in_batches(model, cuts, X, *others):
    model = clone(model)
    for rows in np.split(np.arange(X.shape[0]), list(cuts)):
        model.partial_fit(X[rows], *(each[rows] for each in others))
    return model


@pytest.mark.filterwarnings("ignore::slopewise.errors.AliasWarning")
@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", [sw.LinearRegression(), sw.Ridge(2.0)], ids=repr)
def test_regressions_equal_one_fit(model, kind, cuts):
    X, y = design(kind)
    found, expected = in_batches(model, CUTS[cuts], X, y), clone(model).fit(X, y)
    accuracy = 1e-7 if kind == "ill-conditioned" else 1e-9
    assert_allclose(found.coef_, expected.coef_, rtol=accuracy, atol=1e-14)
    assert_allclose(found.intercept_, expected.intercept_, rtol=accuracy)
    assert getattr(found, "rank_", None) == getattr(expected, "rank_", None)


@pytest.mark.parametrize(
    "model",
    [
        sw.LinearRegression(fit_intercept=False),
        sw.LinearRegression(positive=True),
        sw.Ridge([0.0, 50.0]),
        sw.Ridge(positive=True),
    ],
    ids=repr,
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_options_weights_and_several_targets_equal_one_fit(model, layout):
    X, y = design("plain")
    y, weights = np.column_stack([y, X[:, 0] ** 3]), np.arange(1, ROWS + 1) % 4 * 0.3
    found = in_batches(model, CUTS["even"], layout(X), y, weights)
    expected = clone(model).fit(X, y, weights)
    assert_allclose(found.coef_, expected.coef_, rtol=1e-10)
    assert_allclose(found.intercept_, expected.intercept_, rtol=1e-10)


@pytest.mark.parametrize("model", [sw.LinearRegression(), sw.Ridge(0.5)], ids=repr)
def test_fewer_rows_than_columns_give_the_shortest_answer(model):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((12, 30)), rng.standard_normal(12)
    with warnings.catch_warnings(action="ignore", category=AliasWarning):
        expected = clone(model).fit(X, y)
    assert_allclose(in_batches(model, [1, 7], X, y).coef_, expected.coef_, atol=1e-12)


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_components_equal_one_fit(kind, cuts):
    X, _ = design(kind)
    found, expected = in_batches(sw.PCA(3), CUTS[cuts], X), sw.PCA(3).fit(X)
    accuracy = 1e-6 if kind == "float32" else 1e-9
    assert_allclose(found.components_, expected.components_, atol=accuracy)
    for name in ("explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_"):
        assert_allclose(getattr(found, name), getattr(expected, name), rtol=accuracy)
    assert found.noise_variance_ == pytest.approx(expected.noise_variance_, rel=1e-6)
    assert found.n_samples_ == ROWS


@pytest.mark.parametrize("wanted", [None, 0.7, "mle"])
def test_the_count_of_components_is_chosen_on_all_the_rows(wanted):
    X = design("plain")[0] * [5, 3, 1, 1, 1]
    found = in_batches(sw.PCA(wanted), CUTS["ragged"], X)
    assert_allclose(found.components_, sw.PCA(wanted).fit(X).components_, atol=1e-10)


def test_components_wait_for_rows_enough():
    X, _ = design("plain")
    with pytest.raises(NotFittedError):
        sw.PCA(3).partial_fit(X[:2]).transform(X)
    with pytest.raises(InputError, match="n_components=6"):
        sw.PCA(6).partial_fit(X[:2])


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_scaler_reaches_the_exact_variance(kind, cuts):
    X, _ = design(kind)
    columns = [[Fraction(value) for value in column] for column in X.T.tolist()]
    means = [sum(column) / ROWS for column in columns]
    squares = [sum(value**2 for value in column) / ROWS for column in columns]
    variances = [float(square - mean**2) for square, mean in zip(squares, means, strict=True)]
    found = in_batches(sw.StandardScaler(), CUTS[cuts], X)
    assert_allclose(found.var_, variances, rtol=1e-12)
    assert_allclose(found.mean_, np.array(means, dtype=float), rtol=1e-12)


@pytest.mark.parametrize("model", [sw.LinearRegression(), sw.Ridge(), sw.PCA(2)], ids=repr)
def test_batches_add_to_a_fit_and_a_fit_starts_afresh(model):
    X, y = design("offset")
    name = "components_" if isinstance(model, sw.PCA) else "coef_"
    first = clone(model).partial_fit(X[500:] * 2, y[500:]).fit(X[:500], y[:500])
    found = pickle.loads(pickle.dumps(first)).partial_fit(X[500:], y[500:])
    assert_allclose(getattr(found, name), getattr(clone(model).fit(X, y), name), rtol=1e-8)


def test_a_fit_that_kept_too_little_is_not_silently_forgotten():
    X, y = design("ill-conditioned")
    with pytest.raises(InputError, match="cannot add to this fit"):
        sw.LinearRegression().fit(X, y).partial_fit(X, y)


def test_a_refused_batch_changes_nothing():
    X, y = design("plain")
    table = pd.DataFrame(X, columns=list("abcde"))
    model = sw.Ridge().partial_fit(table[:300], y[:300])
    with pytest.raises(NotFiniteError):
        model.partial_fit(table.where(table < 2), y)
    with pytest.raises(ValueError, match="feature names"):
        model.partial_fit(table[list("bacde")], y)
    with pytest.raises(InputError, match="2 target"):
        model.partial_fit(table, np.column_stack([y, y]))
    model.partial_fit(table[300:], y[300:])
    assert_allclose(model.coef_, sw.Ridge().fit(X, y).coef_, rtol=1e-12)


def test_dependent_columns_are_named():
    with pytest.warns(AliasWarning, match="x0, x1, x3, x4"):
        sw.LinearRegression().partial_fit(*design("aliased"))
