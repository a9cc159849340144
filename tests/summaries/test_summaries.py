"""A summary merged from any parts is that of all the rows, as plain NumPy gives it."""

from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from slopewise.blocks.dense import Dense
from slopewise.blocks.joined import with_intercept
from slopewise.blocks.mapped import Mapping
from slopewise.blocks.sparse import Sparse
from slopewise.sources.source import Rows, merge
from slopewise.summaries.moments import Moments
from slopewise.summaries.spread import Spread
from slopewise.summaries.triangle import Triangle

DRAWS = given(seed=st.integers(0, 2**32), weighted=st.booleans())


def draw(seed, weighted):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((60, 4)) + 1, rng.standard_normal((60, 2))
    weights = rng.integers(0, 3, 60) * rng.random(60) if weighted else None
    parts = np.split(rng.permutation(60), np.unique(rng.integers(1, 60, 4)))
    return X, Rows(Dense(X), y, weights), parts


def merged(summary, rows, parts):
    return reduce(merge, (summary.of(rows.take(part)) for part in parts))


@DRAWS
def test_moments_are_weighted_cross_products(seed, weighted):
    X, rows, parts = draw(seed, weighted)
    moments, w = merged(Moments, rows.with_columns(with_intercept(rows.X)), parts), rows.each_weight
    A = np.c_[np.ones(60), X]
    assert moments.rows == np.count_nonzero(w)
    assert_allclose(moments.xx, (A.T * w) @ A)
    assert_allclose(moments.xy, (A.T * w) @ rows.y)
    assert_allclose(moments.yy, w @ rows.y**2)
    assert_allclose(moments.mean, np.average(A, axis=0, weights=w))
    assert_allclose(moments.variance, [0, *np.cov(X.T, aweights=w, ddof=0).diagonal()])


@DRAWS
def test_mapped_moments_are_those_of_mapped_columns(seed, weighted):
    X, rows, _ = draw(seed, weighted)
    T = np.random.default_rng(seed).standard_normal((4, 3))
    got, want = Moments.of(rows).mapped(Mapping(T)), Moments.of(rows.with_columns(Dense(X @ T)))
    for field, wanted in zip(got, want, strict=True):
        assert_allclose(field, wanted)


@DRAWS
def test_a_triangle_has_the_cross_products_of_the_rows(seed, weighted):
    X, rows, parts = draw(seed, weighted)
    R = merged(Triangle, rows, parts).upper
    assert_array_equal(R, np.triu(R))
    assert_allclose(R.T @ R, (X.T * rows.each_weight) @ X)


def test_a_triangle_keeps_what_a_gram_matrix_loses():
    X = np.r_[np.ones((1, 3)), 1e-10 * np.eye(3)]
    R = merged(Triangle, Rows(Dense(X), X), [slice(2), slice(2, 4)]).upper
    assert_allclose(np.linalg.svd(R, compute_uv=False), [3**0.5, 1e-10, 1e-10], rtol=1e-5)


@pytest.mark.parametrize("block", [Dense, lambda X: Sparse(csr_array(X))], ids=["dense", "sparse"])
@DRAWS
def test_spread_skips_nan_and_survives_offsets(block, seed, weighted):
    X, rows, parts = draw(seed, weighted)
    X[::3, 0], X[::2, 1], X[:, 2], X[:, 3] = np.nan, 0, X[:, 2] + 1e7, 0.7
    spread = merged(Spread, replace(rows, X=block(X)), parts)
    w = rows.each_weight[:, None] * ~np.isnan(X)
    mean = np.nansum(w * X, axis=0) / w.sum(axis=0)
    assert_allclose(spread.weight, w.sum(axis=0))
    assert_allclose(spread.mean, mean, rtol=1e-12)
    assert_allclose(spread.scatter, np.nansum(w * (X - mean) ** 2, axis=0), atol=1e-25)
