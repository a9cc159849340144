"""Principal components, on every route, against a singular value decomposition of the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from slopewise.blocks.mapped import Mapping
from slopewise.errors import InputError, NotFiniteError
from slopewise.fitting import pca
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.pca import count_holding, principal_components


def dataset(X, weights=None):
    return Dataset.of(X, np.empty((X.shape[0], 0)), weights)


def planted(rows, columns, singular, seed=0):
    """Return centred rows with the given singular values."""
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((rows, len(singular)))
    scores = np.linalg.qr(noise - noise.mean(axis=0))[0]
    return (scores * singular) @ np.linalg.qr(rng.standard_normal((columns, len(singular))))[0].T


def assert_components(found, X, rtol=1e-8):
    centred = X - X.mean(axis=0)
    variances = np.linalg.svd(centred, compute_uv=False) ** 2 / (len(X) - 1)
    count, floor = len(found.axes), 1e-24 * variances[0]
    assert_allclose(found.variances, variances[:count], rtol=rtol, atol=floor)
    assert_allclose(found.total, variances.sum(), rtol=1e-10)
    assert_allclose(found.mean, X.mean(axis=0), rtol=1e-12, atol=1e-12)
    assert_allclose(found.axes @ found.axes.T, np.eye(count), atol=1e-9)
    along = (centred @ found.axes.T).var(axis=0, ddof=1)
    assert_allclose(along, found.variances, rtol=rtol, atol=floor)
    assert (found.axes.max(axis=1) >= -found.axes.min(axis=1) - 1e-8).all()


@pytest.mark.parametrize("shape", [(200, 12), (12, 200), (30, 30), (2, 1), (2, 5), (5000, 90)])
@pytest.mark.parametrize("count", [None, 1])
@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sparse.csr_array])
def test_components_are_those_of_the_centred_rows(shape, count, container):
    X = np.random.default_rng(1).standard_normal(shape) + 3
    found = principal_components(dataset(container(X)), count)
    assert len(found.axes) == (count or min(shape))
    assert_components(found, X)


@pytest.mark.parametrize("shape", [(300, 8), (9, 300)])
def test_components_far_smaller_than_the_first_are_kept(shape):
    X = planted(*shape, np.logspace(0, -9, 8))
    found = principal_components(dataset(X), 8)
    assert_allclose(np.sqrt(found.variances * (len(X) - 1)), np.logspace(0, -9, 8), rtol=1e-6)


def test_columns_in_very_different_units_need_no_pass_and_keep_their_variances():
    spreads = np.array([1e-9, 1e9, 1.0, 1e-4])
    Z = np.random.default_rng(2).standard_normal((100, 4))
    data = dataset(Z * spreads).summarised()
    found = principal_components(data)
    # So far apart, each variance is what the larger columns leave unexplained of the next.
    order = np.argsort(-spreads)
    left = np.linalg.cholesky(np.cov(Z[:, order].T)).diagonal() * spreads[order]
    assert_allclose(found.variances, left**2, rtol=1e-7)
    assert data.source.passes == 1


@pytest.mark.parametrize("rows", [4, 60])
def test_constant_and_dependent_columns_give_axes_without_variance(rows):
    Z = np.random.default_rng(3).integers(-9, 9, (rows, 2)).astype(float)
    for X in (np.c_[np.full(rows, 0.7), Z], np.c_[Z[:, 0], Z, Z.sum(axis=1), np.ones(rows)]):
        assert_components(principal_components(dataset(X)), X)


@pytest.mark.parametrize("shape", [(6, 3), (3, 6)])
def test_identical_rows_have_no_variance(shape):
    found = principal_components(dataset(np.full(shape, 2.5)))
    assert_array_equal(found.shares, np.zeros(3))
    assert_allclose(found.axes @ found.axes.T, np.eye(3), atol=1e-12)


def test_known_moments_of_scaled_columns_need_no_pass():
    X = np.random.default_rng(4).standard_normal((50, 3)) * [1, 10, 100] + 500
    scale = np.r_[1, 1 / X.std(axis=0)]
    data = dataset(X).summarised().mapped(Mapping(np.diag(scale)))
    assert_components(principal_components(data), X / X.std(axis=0))
    assert data.source.passes == 1


@pytest.mark.parametrize("shape", [(40, 5), (10, 50)])
def test_weights_count_as_repeated_rows(shape):
    rng = np.random.default_rng(5)
    X, weights = rng.standard_normal(shape), rng.integers(0, 4, shape[0])
    found = principal_components(dataset(X, weights.astype(float)), 3)
    repeated = principal_components(dataset(np.repeat(X, weights, axis=0)), 3)
    assert_allclose(found.axes, repeated.axes, atol=1e-10)
    assert_allclose(found.shares, repeated.shares)


def test_a_large_sparse_matrix_gives_exact_components_that_repeat():
    # Columns that never overlap have a known covariance: diagonal, less a term of rank one.
    columns = 20_000
    sizes = np.r_[50.0, 40.0, 30.0, np.linspace(1, 2, columns - 3)]
    X = sparse.vstack([sparse.diags_array(sizes), sparse.diags_array(-sizes)]).tocsr()
    found, again = (principal_components(dataset(X), 3) for _ in range(2))
    assert_allclose(found.axes, np.eye(3, columns), atol=1e-12)
    assert_allclose(found.shares, sizes[:3] ** 2 / (sizes**2).sum())
    assert_array_equal(found.axes, again.axes)


def test_iteration_centres_the_columns(monkeypatch):
    monkeypatch.setattr("slopewise.fitting.pca.LANCZOS_PASSES", 0)
    X = sparse.random_array((200, 80), density=0.3, rng=6)
    for rows in (X, X.toarray() + 1e3):
        found = principal_components(dataset(rows), 4)
        assert_components(found, rows.toarray() if rows is X else rows)


def test_the_count_for_a_share_is_the_least_that_holds_more():
    found = principal_components(dataset(planted(30, 4, np.sqrt([5, 3, 1.5, 0.5]))))
    shares = [0.1, 0.49, 0.51, 0.9, 0.96, 1.0]
    assert [count_holding(found, share) for share in shares] == [1, 1, 2, 3, 4, 4]


@pytest.mark.parametrize("shape", [(9, 3), (3, 9)])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(shape, value):
    X = np.random.default_rng(7).standard_normal(shape)
    X[1, 1] = value
    with pytest.raises(NotFiniteError):
        principal_components(dataset(X))


def test_one_row_is_refused():
    with pytest.raises(InputError, match="two rows"):
        principal_components(dataset(np.ones((1, 3))))


def test_components_are_found_where_the_quick_decomposition_fails(monkeypatch):
    def failing(A, lapack_driver="gesdd", svd=pca.svd, **options):
        if lapack_driver == "gesdd":
            raise np.linalg.LinAlgError("SVD did not converge")
        return svd(A, lapack_driver=lapack_driver, **options)

    monkeypatch.setattr(pca, "svd", failing)
    X = planted(50, 4, [1, 1e-2, 1e-4, 1e-6])
    assert_components(principal_components(dataset(X)), X)
