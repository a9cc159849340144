"""The active-set solver meets the optimality conditions on every kind of Gram matrix."""

import numpy as np
import pytest
from scipy.optimize import nnls

from slopewise.solvers.active_set import ActiveSet


def design(kind, rng):
    X = rng.standard_normal((25 if kind == "wide" else 150, 60))
    if kind == "correlated":
        X = X.cumsum(axis=1) + 30 * X[:, :1]
    if kind == "indicators":
        X = np.hstack([np.eye(6)[rng.integers(0, 6, 150)] for _ in range(8)])
        X = np.hstack([X, X[:, :6], X[:, :5] + X[:, 1:6], np.zeros((150, 1))])
        X -= X.mean(axis=0)
    if kind == "units":
        X *= np.logspace(-6, 6, 60)
    return X, X[:, :20] / X[:, :20].std(axis=0) @ rng.normal(size=20) + rng.normal(size=len(X))


def assert_optimal(X, y, l1, beta, positive=False):
    pull = X.T @ (y - X @ beta)
    allowed = np.clip(pull, -np.inf if positive else -l1, l1)
    wanted = np.where(beta == 0, allowed, l1 * np.sign(beta))
    assert (np.abs(pull - wanted) <= 1e-11 * np.linalg.norm(X, axis=0) * np.linalg.norm(y)).all()
    assert not positive or beta.min() >= 0


KINDS = ["plain", "wide", "correlated", "indicators", "units"]


@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_any_start_leads_to_the_optimum(kind, positive):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X, y = design(kind, rng)
        l1 = np.full(60, 10.0 ** rng.uniform(-4, 2))
        l1[: seed % 4 * 3] = 0
        start = rng.normal(size=60) / (X.std(axis=0) + 1e-9) if seed % 2 else None
        assert_optimal(
            X, y, l1, ActiveSet(X.T @ X, start, positive).minimise(X.T @ y, l1), positive
        )


@pytest.mark.parametrize("kind", KINDS)
def test_one_search_follows_a_whole_path_in_few_steps(kind):
    X, y = design(kind, np.random.default_rng(1))
    search = ActiveSet(X.T @ X)
    for l1 in np.abs(X.T @ y).max() * np.logspace(0, -5, 40):
        assert_optimal(X, y, l1, search.minimise(X.T @ y, l1))
    assert search.steps < 400


def test_positive_without_a_penalty_is_non_negative_least_squares():
    X, y = design("correlated", np.random.default_rng(2))
    beta = ActiveSet(X.T @ X, positive=True).minimise(X.T @ y, np.zeros(60))
    np.testing.assert_allclose(beta, nnls(X, y)[0], rtol=1e-7)
