"""What all the linear estimators promise: the protocol, R's answers, and any container."""

import json
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from real import table
from scipy import sparse
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

import slopewise as sw

NAMES = ["LinearRegression", "Ridge", "RidgeCV", "Lasso", "ElasticNet", "LassoCV", "ElasticNetCV"]
CASES = json.loads((Path(__file__).parents[1] / "reference" / "penalised.json").read_text())

every_estimator = pytest.mark.parametrize("name", NAMES)


def make(name, **params):
    if name in ("Lasso", "ElasticNet"):
        params["alpha"] = 0.05
    return getattr(sw, name)(**params)


def whole_numbers(rows=60, width=5):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, (rows, width)) * (rng.random((rows, width)) < 0.6)
    return X.astype(float), X @ rng.normal(size=width) + 10 * rng.normal(size=rows)


@every_estimator
@pytest.mark.filterwarnings("ignore::slopewise.errors.SlopewiseWarning")
def test_scikit_learns_checks_pass(name):
    params = {"cv": 3, "alphas": 10} if name in ("LassoCV", "ElasticNetCV") else {}
    check_estimator(getattr(sw, name)(**params), on_skip=None)
    check_dataframe_column_names_consistency(name, getattr(sw, name)(**params))


@pytest.mark.parametrize("case", [case for case in CASES if case["estimator"] in NAMES])
def test_penalised_fits_are_rs(case):
    frame = table("/".join(case["data"]))[[case["target"], *case["features"]]].dropna()
    X = frame[case["features"]].astype(float)
    X = (X - X.mean()) / X.std(ddof=0) if case["standardize"] else X
    model = getattr(sw, case["estimator"])(**case["params"]).fit(X, frame[case["target"]])
    np.testing.assert_allclose(model.coef_, case["coef"], rtol=1e-8)
    np.testing.assert_allclose(model.intercept_, case["intercept"], rtol=1e-8)


@every_estimator
@pytest.mark.parametrize(
    "container",
    [
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.int8),
        lambda X: X.astype(object),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        np.ndarray.tolist,
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
        lambda X: sparse.csr_array(X.astype(np.int8)),
        lambda X: pd.DataFrame(X, columns=list("abcde")),
        lambda X: pl.DataFrame(X, schema=list("abcde")),
    ],
)
def test_the_container_changes_nothing(name, container):
    X, y = whole_numbers()
    expected = make(name).fit(X, y)
    model = pickle.loads(pickle.dumps(make(name).fit(container(X), y)))
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-10)
    np.testing.assert_allclose(model.predict(container(X)), expected.predict(X), rtol=1e-9)


@every_estimator
def test_a_huge_offset_changes_only_the_intercept(name):
    X, y = whole_numbers()
    moved = make(name).fit(X + np.array([1.7e12, 0, 0, 0, -3e9]), y)
    np.testing.assert_allclose(moved.coef_, make(name).fit(X, y).coef_, rtol=1e-10)


@every_estimator
def test_an_offset_column_of_a_sparse_matrix_keeps_its_digits(name):
    X, y = whole_numbers()
    moved = make(name).fit(sparse.csr_array(X + np.array([2e6, 0, 0, 0, 0])), y)
    np.testing.assert_allclose(moved.coef_, make(name).fit(X, y).coef_, rtol=1e-7)


@every_estimator
@pytest.mark.parametrize("shape", [(60, 5), (20, 400)])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(name, shape, bad):
    X, y = whole_numbers(*shape)
    spoilt_X, spoilt_y = X.copy(), y.copy()
    spoilt_X[7, 2] = spoilt_y[3] = bad
    for arguments in [(spoilt_X, y), (sparse.csr_array(spoilt_X), y), (X, spoilt_y)]:
        with pytest.raises(sw.InputError, match="NaN, infinity"):
            make(name).fit(*arguments)


def test_predicting_refuses_a_gap_even_in_a_column_without_a_coefficient():
    X, y = whole_numbers()
    model = sw.Lasso(alpha=1e9).fit(X, y)
    X[4, 1] = np.nan
    with pytest.raises(sw.InputError, match="row 4"):
        model.predict(X)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_several_targets_are_fitted_as_each_alone(name):
    X, y = whole_numbers()
    Y = np.column_stack([y, 1e6 - y[::-1]])
    together = make(name).fit(X, Y).predict(X)
    np.testing.assert_allclose(together.T, [make(name).fit(X, each).predict(X) for each in Y.T])


@pytest.mark.filterwarnings("ignore::slopewise.errors.AliasWarning")
@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "RidgeCV", "Lasso"])
def test_a_very_wide_sparse_matrix_is_never_made_dense(name):
    rng = np.random.default_rng(1)
    X = sparse.random_array((300, 60_000), density=1e-3, rng=rng, format="csr")
    y = 50 * rng.normal(size=300)
    tracemalloc.start()
    model = make(name).fit(X, y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 300 * 60_000 / 3
    assert model.score(X, y) > 0.3


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (sw.LinearRegression(solver="newton"), "'solver'"),
        (sw.LinearRegression(solver="gd", positive=True), "positive"),
        (sw.Ridge(alpha=-1), "alpha == -1"),
        (sw.Ridge(alpha=[1, 2]), "one for each target"),
        (sw.RidgeCV(alphas=[0, 1]), "must be > 0"),
        (sw.Lasso(alpha="1"), "'alpha'"),
        (sw.ElasticNet(l1_ratio=2), "'l1_ratio'"),
        (sw.ElasticNetCV(l1_ratio=0), "list of alphas"),
        (sw.LassoCV(cv=100), "100 folds"),
    ],
)
def test_a_wrong_parameter_is_named(model, cause):
    with pytest.raises(sw.InputError, match=cause):
        model.fit(*whole_numbers())


@pytest.mark.filterwarnings("ignore::slopewise.errors.AliasWarning")
@every_estimator
@pytest.mark.parametrize("width", [3, 400])
def test_constant_columns_alone_predict_the_mean(name, width):
    model = make(name).fit(np.full((10, width), 0.3), np.arange(10))
    assert not model.coef_.any()
    assert model.intercept_ == pytest.approx(4.5)
