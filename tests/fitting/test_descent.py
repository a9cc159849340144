"""Gradient descent against the textbook's figures, the exact optimum and its own advice."""

import re

import numpy as np
import pytest
from scipy import sparse

from slopewise.errors import InputError
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.descent import fit_by_descent
from slopewise.fitting.least_squares import least_squares
from slopewise.fitting.logistic import fit_logistic
from slopewise.losses.logistic import Binomial, Multinomial


def houses():
    rng = np.random.default_rng(0)
    size, rooms = rng.uniform(500, 3500, 300), rng.integers(1, 7, 300)
    price = 50000 + 120 * size + 8000 * rooms + rng.normal(0, 20000, 300)
    return Dataset.of(np.column_stack([size, rooms]), price[:, None])


def two_components():
    draw = np.random.RandomState(42).randn
    a, b, c, d = np.vstack([draw(210, 4), draw(90, 4) + np.array([1.5, 1.2, 0.8, 1.0])]).T
    more = [0.8 * a + 0.3 * b + 0.2 * draw(300), 0.7 * b + 0.4 * c + 0.2 * draw(300)]
    X = np.column_stack([a, b, c, d, *more, 0.6 * c + 0.5 * d + 0.3 * draw(300), 2 * draw(300)])
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return Dataset.of(X @ np.linalg.svd(X)[2][:2].T, np.repeat([0, 1], [210, 90]))


def own(data, fit):
    return data.own_units(fit.solution.coefficients)[:, 0]


def test_unscaled_descent_on_houses_stops_short_and_blames_scaling():
    fit = fit_by_descent(houses(), None, learning_rate=1e-7, steps=2000, scale=False)
    assert own(houses(), fit) == pytest.approx([4.7, 151.3, 26.1], abs=0.05)
    assert not fit.solution.converged
    assert "scaling" in fit.shortfall


def test_scaled_descent_on_houses_is_exact():
    fit = fit_by_descent(houses(), None, learning_rate=0.1, steps=2000)
    assert own(houses(), fit) == pytest.approx([48012.2, 121.0, 7839.3], abs=0.05)
    assert fit.shortfall is None
    assert len(fit.loss_history) == 2000


def test_logistic_descent_gives_the_textbook_figures():
    data = two_components()
    fit = fit_by_descent(data, Binomial(), 0.01, learning_rate=0.1, steps=1000, scale=False)
    assert np.abs(own(data, fit)) == pytest.approx([1.9682, 1.9487, 0.7332], abs=5e-5)
    assert fit.loss_history[-1] == pytest.approx(0.2129, abs=5e-5)


def test_unscaled_steps_are_those_of_the_columns_own_units():
    rng = np.random.default_rng(1)
    X, y = rng.normal(20, 1, (50, 2)), rng.normal(300, 1, 50)
    A, beta = np.column_stack([np.ones(50), X]), np.zeros(3)
    for _ in range(7):
        beta -= 1e-4 * 2 / 50 * A.T @ (A @ beta - y)
    data = Dataset.of(X, y[:, None])
    fit = fit_by_descent(data, None, learning_rate=1e-4, steps=7, scale=False)
    assert own(data, fit) == pytest.approx(beta, rel=1e-10)
    assert fit.loss_history[-1] == pytest.approx(np.mean((A @ beta - y) ** 2))


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", [None, Binomial(), Multinomial.symmetric(3)])
def test_scaling_keeps_the_penalised_optimum(loss, intercept, store):
    rng = np.random.default_rng(2)
    X = rng.normal(0.5, 1, (90, 3)) * [1e4, 1, 1e-4]
    y = rng.integers(0, loss.classes, 90) if loss else rng.normal(50, 1, (90, 2))
    data = Dataset.of(store(X), y, rng.uniform(0, 2, 90), intercept)
    fit = fit_by_descent(data, loss, 3.0, learning_rate=0.3, steps=600)
    exact = fit_logistic(data, loss, 3.0) if loss else least_squares(data, 3.0)
    assert fit.solution.converged
    assert fit.solution.coefficients == pytest.approx(exact.coefficients, rel=1e-6)


@pytest.mark.parametrize(
    ("data", "loss", "rate", "scale"),
    [
        (houses(), None, 0.1, False),
        (houses(), None, 1.05, True),
        (houses(), None, 1e300, True),
        (two_components(), Binomial(), 200.0, False),
    ],
)
def test_divergence_names_a_rate_that_works(data, loss, rate, scale):
    with pytest.raises(InputError, match="diverged") as raised:
        fit_by_descent(data, loss, learning_rate=rate, steps=200, scale=scale)
    advised = float(re.search(r"rate to (\S+\d|\d)", str(raised.value))[1])
    fit = fit_by_descent(data, loss, learning_rate=advised, steps=200, scale=scale)
    assert np.diff(fit.loss_history).max() <= 1e-12 * fit.loss_history[0]


def test_a_small_gradient_between_correlated_columns_is_not_convergence():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 1)) + 0.005 * rng.normal(size=(200, 2))
    fit = fit_by_descent(Dataset.of(X, X[:, :1]), None, learning_rate=0.4, steps=300)
    assert "correlated" in fit.shortfall


def test_separated_classes_are_given_as_the_reason():
    data = Dataset.of(np.arange(10.0)[:, None], np.repeat([0, 1], 5))
    assert "separate" in fit_by_descent(data, Binomial(), learning_rate=1, steps=50).shortfall
