"""Least squares, ridge and lasso against certified answers and closed forms."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import nnls

import slopewise as sw
from slopewise.errors import AliasWarning, ConvergenceWarning
from slopewise.fitting import ridge

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{k}" for k in range(1, 6)]


def sample(rows, width, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, width))
    return X, 3 + X @ rng.normal(size=width) + rng.normal(size=rows)


@pytest.mark.parametrize("name", NIST)
def test_nist_estimates_are_within_a_digit_of_the_ceiling(reference, name):
    case = json.loads((reference / "nist" / "certified.json").read_text())[name]
    rows = np.loadtxt(reference / "nist" / f"{name}.csv", delimiter=",", skiprows=1)
    y, X = rows[:, 0], rows[:, 1:]
    if case["degree"]:
        X = np.hstack([X**k for k in range(1, case["degree"] + 1)])
    model = sw.LinearRegression(fit_intercept=case["intercept"]).fit(X, y)
    estimates = np.append([model.intercept_] * case["intercept"], model.coef_)
    certified = np.array(case["estimates"], dtype=float)
    np.testing.assert_allclose(estimates, certified, rtol=10 ** (1 - case["ceiling"]["estimates"]))


def test_dependent_columns_are_named_and_share_their_effect():
    X, y = sample(50, 3)
    frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "a + b": X[:, 0] + X[:, 1]})
    with pytest.warns(AliasWarning, match=r": 'a', 'b', 'a \+ b'\."):
        model = sw.LinearRegression().fit(frame, y)
    centred = (frame - frame.mean()).to_numpy()
    np.testing.assert_allclose(model.coef_, np.linalg.pinv(centred, rtol=1e-10) @ y)
    np.testing.assert_allclose(model.singular_, np.linalg.svdvals(centred), atol=1e-12)
    assert model.rank_ == 3


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("repeated", [0, 4])
def test_more_columns_than_rows_give_the_shortest_answer(container, repeated):
    X, y = sample(20, 70)
    X[:repeated] = X[10 : 10 + repeated]
    with pytest.warns(AliasWarning, match="20 rows cannot determine 71"):
        model = sw.LinearRegression().fit(container(X), y)
    centred = X - X.mean(axis=0)
    np.testing.assert_allclose(model.coef_, np.linalg.pinv(centred, rtol=1e-10) @ y)
    np.testing.assert_allclose(model.singular_, np.linalg.svdvals(centred), atol=1e-12)
    assert model.rank_ == 19 - repeated


def test_iteration_gives_the_shortest_answer_for_sparse_indicators(monkeypatch):
    monkeypatch.setattr(ridge, "LARGEST_SQUARE", 10)
    rng = np.random.default_rng(1)
    X = np.hstack([np.eye(30)[rng.integers(0, 30, 400)] for _ in range(2)])
    y = rng.normal(size=400)
    model = sw.LinearRegression().fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(model.coef_, np.linalg.pinv(X - X.mean(axis=0), rtol=1e-10) @ y)


def test_positive_least_squares_is_non_negative_least_squares():
    X, y = sample(80, 40)
    model = sw.LinearRegression(positive=True).fit(X, y)
    np.testing.assert_allclose(model.coef_, nnls(X - X.mean(axis=0), y - y.mean())[0])


def test_gradient_descent_reaches_the_exact_answer_and_keeps_its_losses():
    X, y = sample(100, 3)
    X *= [1, 1e3, 1e-3]
    model = sw.LinearRegression(solver="gd", steps=300).fit(X, y)
    np.testing.assert_allclose(model.coef_, sw.LinearRegression().fit(X, y).coef_)
    assert model.loss_history_.shape == (300,)
    assert model.loss_history_[-1] == pytest.approx(np.mean((y - model.predict(X)) ** 2))
    with pytest.warns(ConvergenceWarning, match="after 3 steps"):
        model.set_params(steps=3).fit(X, y)
    assert not hasattr(model.set_params(solver="auto").fit(X, y), "loss_history_")


@pytest.mark.parametrize("shape", [(40, 6), (15, 40)])
def test_ridge_gives_each_target_its_own_alpha(shape):
    X, y = sample(*shape)
    model = sw.Ridge([30.0, 0.5], fit_intercept=False).fit(X, np.column_stack([y, y]))
    for alpha, coef in zip(model.alpha, model.coef_, strict=True):
        expected = np.linalg.solve(X.T @ X + alpha * np.eye(shape[1]), X.T @ y)
        np.testing.assert_allclose(coef, expected)


@pytest.mark.parametrize("shape", [(200, 60), (40, 500)])
def test_a_warm_start_saves_steps_and_leaves_the_optimum(shape):
    X, y = sample(*shape)
    cold = sw.Lasso(0.2).fit(X, y)
    warm = sw.Lasso(0.201, warm_start=True).fit(X, y).set_params(alpha=0.2).fit(X, y)
    np.testing.assert_allclose(warm.coef_, cold.coef_)
    assert warm.n_iter_ < cold.n_iter_
    assert 0 <= cold.dual_gap_ < 1e-11


def test_the_path_on_orthogonal_columns_is_a_soft_threshold():
    X, y = sample(30, 4)
    X = np.linalg.qr(X)[0] * 30**0.5
    alphas, coefficients, _ = sw.Lasso.path(X, y, l1_ratio=1.0, alphas=7)
    free = X.T @ y[:, None] / 30
    np.testing.assert_allclose(coefficients, free - np.clip(free, -alphas, alphas), atol=1e-14)
