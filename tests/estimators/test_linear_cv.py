"""Cross-validation from moments, and leave-one-out from a spectrum, agree with refitting."""

import numpy as np
import pytest
import sklearn
from scipy import sparse
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

import slopewise as sw
from slopewise.errors import SlopewiseWarning

SPLITTERS = [
    KFold(4),
    KFold(3, shuffle=True, random_state=0),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ShuffleSplit(2, test_size=0.3, random_state=0),
    TimeSeriesSplit(2),
]
ALPHAS = [3.0, 0.3, 0.01]


def sample(rows, width):
    rng = np.random.default_rng(rows)
    X = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)) + 1
    y = X[:, :3] @ [2, -1, 0.5] + rng.normal(size=rows) + 4
    return X, y, rng.integers(0, 5, rows).astype(float)


def refitted_errors(model, X, y, weights, splits):
    errors = []
    for train, test in splits:
        predicted = model.fit(X[train], y[train], weights[train]).predict(X[test])
        errors.append(np.average((y[test] - predicted) ** 2, weights=weights[test]))
    return errors


@pytest.mark.parametrize("cv", SPLITTERS)
@pytest.mark.parametrize("shape", [(70, 6), (42, 350)])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_the_error_path_is_that_of_refitting(cv, shape, container):
    X, y, weights = sample(*shape)
    model = sw.ElasticNetCV(l1_ratio=[0.3, 1], alphas=ALPHAS, cv=cv).fit(container(X), y, weights)
    expected = [
        [refitted_errors(sw.ElasticNet(a, l1_ratio=r), X, y, weights, cv.split(X)) for a in ALPHAS]
        for r in (0.3, 1)
    ]
    np.testing.assert_allclose(model.mse_path_, expected, rtol=1e-8)
    ratio, alpha = divmod(np.mean(expected, axis=2).argmin(), 3)
    assert (model.l1_ratio_, model.alpha_) == ((0.3, 1)[ratio], ALPHAS[alpha])


def test_the_default_folds_and_grid_are_scikit_learns():
    X, y, _ = sample(73, 6)
    model = sw.LassoCV().fit(X, y)
    np.testing.assert_allclose(model.mse_path_, sw.LassoCV(cv=KFold(5)).fit(X, y).mse_path_)
    top = np.abs((X - X.mean(axis=0)).T @ y).max() / 73
    np.testing.assert_allclose(model.alphas_, np.geomspace(top, top / 1000, 100))


@pytest.mark.parametrize("trouble", ["outlier", "near-perfect fit"])
def test_fold_errors_keep_their_digits(trouble):
    X, y, _ = sample(60, 4)
    if trouble == "outlier":
        X[5, 0] = y[5] = 1e9
    else:
        y += 1e8 * X[:, 0]
    expected = refitted_errors(sw.Lasso(0.01), X, y, np.ones(60), KFold(3).split(X))
    np.testing.assert_allclose(sw.LassoCV(alphas=[0.01], cv=3).fit(X, y).mse_path_, expected, 1e-6)


@pytest.mark.parametrize("scoring", [None, "neg_root_mean_squared_error", "neg_max_error"])
@pytest.mark.parametrize("shape", [(70, 6), (30, 50)])
@pytest.mark.filterwarnings("ignore:.*sample_weight")
def test_ridge_on_folds_is_a_grid_search(scoring, shape):
    X, y, weights = sample(*shape)
    model = sw.RidgeCV(ALPHAS, cv=3, scoring=scoring).fit(X, y, weights)
    search = GridSearchCV(sw.Ridge(), {"alpha": ALPHAS}, cv=3, scoring=scoring)
    search.fit(X, y, sample_weight=weights)
    assert model.best_score_ == pytest.approx(search.best_score_)
    np.testing.assert_allclose(model.coef_, search.best_estimator_.coef_)


def test_folds_of_one_row_are_scored_by_squared_error():
    X, y, _ = sample(12, 3)
    with pytest.warns(SlopewiseWarning, match="fold of one row"):
        model = sw.RidgeCV(cv=12).fit(X, y)
    assert model.best_score_ == pytest.approx(sw.RidgeCV().fit(X, y).best_score_)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(25, 6), (14, 13), (14, 40)])
@pytest.mark.parametrize("trouble", [None, "units", "lone row", "dependent"])
def test_leave_one_out_errors_are_those_of_leaving_each_row_out(intercept, shape, trouble):
    X, y, weights = sample(*shape)
    weights[2] = 1
    if trouble == "units":
        X[:, :2] *= [1e9, 1e-6]
    if trouble == "lone row":
        X[:, 0] = 1e7 * (np.arange(len(y)) == 2)
    if trouble == "dependent":
        X[:, 0] = X[:, 1] + X[:, 2]
    alphas = [1e-3, 1e4, 1.0]
    model = sw.RidgeCV(alphas, fit_intercept=intercept, store_cv_results=True).fit(X, y, weights)
    for alpha, results in zip(alphas, model.cv_results_.T, strict=True):
        ridge, rows = sw.Ridge(alpha, fit_intercept=intercept), np.eye(len(y), dtype=bool)
        errors = [y[r] - ridge.fit(X[~r], y[~r], weights[~r]).predict(X[r]) for r in rows]
        np.testing.assert_allclose(results, weights * np.ravel(errors) ** 2, rtol=1e-6)
    best = ridge.set_params(alpha=model.alpha_).fit(X, y, weights)
    np.testing.assert_allclose(model.coef_, best.coef_, rtol=1e-7)


def test_each_target_can_choose_its_own_alpha():
    X, y, _ = sample(40, 8)
    Y = np.column_stack([100 * X[:, 0] + y, np.random.default_rng(0).normal(size=40)])
    model = sw.RidgeCV([1e-3, 1e3], alpha_per_target=True).fit(X, Y)
    assert list(model.alpha_) == [1e-3, 1e3]
    np.testing.assert_allclose(model.coef_, sw.Ridge(model.alpha_).fit(X, Y).coef_)


@pytest.mark.parametrize("estimator", [sw.RidgeCV, sw.LassoCV])
def test_groups_are_routed_to_the_splitter(estimator):
    X, y, weights = sample(60, 4)
    groups = np.arange(60) % 7
    expected = estimator(cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y, weights)
    with pytest.raises(sw.InputError, match="enable_metadata_routing"):
        estimator(cv=GroupKFold(3)).fit(X, y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        model = estimator(cv=GroupKFold(3)).fit(X, y, weights, groups=groups)
    np.testing.assert_allclose(model.coef_, expected.coef_)
