"""Every route of the penalty path, on every kind of block, reaches the optimum."""

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import sparse

from slopewise.blocks.categorical import Categorical
from slopewise.blocks.joined import with_intercept
from slopewise.fitting import ridge, working_set
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.linear_path import largest_l1, linear_path
from slopewise.fitting.penalty import Penalty
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows

SHAPES = {"narrow": (80, 10), "tall": (200, 50), "short": (30, 50), "wide": (40, 400)}
LEVELS = 5
PENALTIES = {
    "ridge": lambda strength: Penalty(0.0, strength),
    "lasso": lambda strength: Penalty(strength, 0.0),
    "net": lambda strength: Penalty(strength, strength / 3),
}


def problem(kind, shape, seed=0):
    rng = np.random.default_rng(seed)
    rows, width = SHAPES[shape]
    X = rng.normal(size=(rows, width)) + rng.normal(size=(rows, 1)) + 2
    if kind == "sparse":
        X *= rng.random(X.shape) < 0.15
    if kind == "categorical":
        X = np.eye(LEVELS)[rng.integers(0, LEVELS, (rows, width // LEVELS))].reshape(X.shape)
    y = X[:, :8] @ rng.normal(size=(8, 2)) + rng.normal(size=(rows, 2)) + 5
    return X, y, rng.integers(0, 4, rows).astype(float)


def dataset(kind, X, y, weights=None, intercept=True):
    if kind != "categorical":
        return Dataset.of(sparse.csr_array(X) if kind == "sparse" else X, y, weights, intercept)
    codes = X.reshape(len(X), -1, LEVELS).argmax(axis=2).T
    block = Categorical(codes, np.full(len(codes), LEVELS))
    rows = Rows(with_intercept(block) if intercept else block, y, weights)
    return Dataset(Memory([rows]), intercept, np.zeros(X.shape[1] + intercept))


def assert_optimal(data, X, y, weights, penalty, solution, positive=False, tolerance=1e-10):
    beta = data.own_units(solution.coefficients)
    X = np.column_stack([np.ones(len(X)), X]) if data.intercept else X
    l1, l2 = np.multiply.outer(penalty, data.penalised[:, None])
    pull = X.T @ (weights[:, None] * (y - X @ beta)) - l2 * beta
    allowed = np.clip(pull, -np.inf if positive else -l1, l1)
    wanted = np.where(beta == 0, allowed, l1 * np.sign(beta))
    scale = np.outer(np.linalg.norm(X, axis=0), np.linalg.norm(y, axis=0))
    assert (np.abs(pull - wanted) <= tolerance * (scale + 1)).all()
    assert not positive or beta[int(data.intercept) :].min() >= 0
    assert solution.converged


every_kind = pytest.mark.parametrize("kind", ["dense", "sparse", "categorical"])
every_shape = pytest.mark.parametrize("shape", SHAPES)
every_penalty = pytest.mark.parametrize("name", PENALTIES)


@every_kind
@every_shape
@every_penalty
@pytest.mark.parametrize(("intercept", "positive"), [(True, False), (False, False), (True, True)])
def test_the_optimality_conditions_hold(kind, shape, name, intercept, positive):
    X, y, weights = problem(kind, shape)
    for array in (X, y, weights):
        array.flags.writeable = False
    data = dataset(kind, X, y, weights, intercept)
    penalties = [PENALTIES[name](s) for s in largest_l1(data) * np.logspace(0, -4, 9)]
    for chosen in (penalties, penalties[-2:-1]):
        for penalty, fit in zip(chosen, linear_path(data, chosen, positive=positive), strict=True):
            assert_optimal(data, X, y, weights, penalty, fit, positive)


@every_kind
@every_shape
@every_penalty
def test_a_weight_is_a_number_of_copies(kind, shape, name):
    X, y, weights = problem(kind, shape, seed=1)
    y[weights == 0] = 1e9
    copies = np.repeat(np.arange(len(y)), weights.astype(int))
    fitted = []
    for data in (dataset(kind, X, y, weights), dataset(kind, X[copies], y[copies])):
        (fit,) = linear_path(data, [PENALTIES[name](2.0)])
        beta = data.own_units(fit.coefficients)
        # A lasso on dependent columns fixes the fitted values, but not the coefficients.
        is_unique = name != "lasso" or kind == "dense"
        fitted.append(beta if is_unique else X[copies] @ beta[1:] + beta[0])
    np.testing.assert_allclose(*fitted, atol=1e-8)


@every_penalty
@pytest.mark.parametrize("kind", ["dense", "categorical"])
def test_known_moments_spare_every_pass(kind, name):
    data = dataset(kind, *problem(kind, "tall")).summarised()
    penalties = [PENALTIES[name](s) for s in largest_l1(data) * np.logspace(0, -4, 20)]
    assert len(linear_path(replace(data, source=Memory([])), penalties)) == 20


@every_kind
@every_shape
def test_the_largest_l1_is_where_the_first_slope_appears(kind, shape):
    data = dataset(kind, *problem(kind, shape))
    top = largest_l1(data)
    at, below = linear_path(data, [Penalty(top), Penalty(top * (1 - 1e-6))])
    assert not at.coefficients[1:].any()
    assert below.coefficients[1:].any()


@every_penalty
@pytest.mark.parametrize("shape", ["tall", "wide"])
def test_columns_of_very_different_units_are_all_fitted(shape, name):
    X, y, weights = problem("dense", shape)
    X[:, :4] *= [1e9, 1e-5, 1e6, 1e9]
    data = dataset("dense", X, y, weights)
    penalties = [PENALTIES[name](s) for s in np.logspace(8, -2, 6)]
    for penalty, fit in zip(penalties, linear_path(data, penalties), strict=True):
        assert_optimal(data, X, y, weights, penalty, fit)


@every_penalty
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("shape", [(600, 350), (200, 500)])
def test_vast_sparse_designs_are_solved_by_iteration(monkeypatch, shape, name, positive):
    monkeypatch.setattr(ridge, "LARGEST_SQUARE", 50)
    monkeypatch.setattr(working_set, "MOST_ACTIVE", 20)
    rng = np.random.default_rng(2)
    X = rng.exponential(size=shape) * (rng.random(shape) < 0.03)
    y, weights = X @ rng.normal(size=(shape[1], 1)), rng.uniform(0.5, 2, len(X))
    data, penalty = dataset("sparse", X, y, weights), PENALTIES[name](1.0)
    (fit,) = linear_path(data, [penalty], positive=positive)
    assert fit.route in ("conjugate gradients", "working set")
    assert_optimal(data, X, y, weights, penalty, fit, positive)


def test_a_lasso_on_nearly_dependent_columns_is_finished_on_the_rows():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(300, 1)) + 3e-6 * rng.normal(size=(300, 3))
    beta, l1 = np.array([2.0, 3.0, 1.0]), 1e-3
    Q, R = np.linalg.qr(X)
    y = X @ beta + Q @ np.linalg.solve(R.T, np.full(3, l1))
    (fit,) = linear_path(Dataset.of(X, y[:, None], intercept=False), [Penalty(l1)])
    np.testing.assert_allclose(fit.coefficients[:, 0], beta, rtol=1e-8)
