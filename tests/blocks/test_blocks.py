"""Every kind of block gives what plain NumPy gives for the array that it stands for."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from slopewise.blocks import stacked
from slopewise.blocks.categorical import Categorical
from slopewise.blocks.dense import Dense, choose_shift
from slopewise.blocks.joined import Joined, Ones, with_intercept
from slopewise.blocks.mapped import Mapped, Mapping
from slopewise.blocks.sparse import Sparse


def dense(rng, rows, columns):
    X = rng.integers(0, 200, (2 * rows, 2 * columns))
    X = X.astype(rng.choice(["f8", "f4", "i8", "u1", "?"]), order=rng.choice(["C", "F"]))
    X = [X[:rows, :columns], X[::2, ::2], X[::-2, ::-2], X[:rows, :columns].copy()][rng.integers(4)]
    X.flags.writeable = False
    shift = rng.integers(0, 2) * rng.integers(0, 200, columns).astype(float)
    return Dense(X, shift), X.astype(float) - shift


def sparse(rng, rows, columns):
    X = rng.standard_normal((rows, columns)) * (rng.random((rows, columns)) < 0.2)
    return Sparse(csr_array(X)), X


def categorical(rng, rows, columns):
    sizes = rng.integers(1, columns + 1, rng.integers(1, 4))
    codes = rng.integers(0, sizes[:, None], (len(sizes), rows)).astype(rng.choice(["u1", "i8"]))
    values = rng.standard_normal(codes.shape) if rng.integers(2) else None
    entries = np.ones(codes.shape) if values is None else values
    groups = [np.eye(size)[codes[g]] * entries[g, :, None] for g, size in enumerate(sizes)]
    return Categorical(codes, sizes, values), np.hstack(groups)


def ones(rng, rows, columns):
    return Ones(rows), np.ones((rows, 1))


def joined(rng, rows, columns):
    (left, A), (right, B) = dense(rng, rows, columns), categorical(rng, rows, columns)
    return with_intercept(Joined(left, right)), np.c_[np.ones(rows), A, B]


def mapped(rng, rows, columns):
    base, X = joined(rng, rows, columns)
    chosen = rng.permutation(X.shape[1])[: X.shape[1] // 2 + 1]
    scale, turn = rng.random(len(chosen)), rng.standard_normal((len(chosen), columns))
    mapping = Mapping.choosing(chosen, X.shape[1], scale)
    if rng.integers(3) == 0:
        # Centred and scaled, with a few columns that mix several, or with many.
        T = np.eye(X.shape[1]) * rng.random(X.shape[1])
        T[0] += rng.standard_normal(X.shape[1])
        T = np.c_[T, rng.standard_normal((X.shape[1], rng.choice([2, 60])))]
        return Mapped(base, Mapping(csr_array(T))), X @ T
    if rng.integers(2):
        return Mapped(base, mapping), X[:, chosen] * scale
    return Mapped(base, mapping.then(Mapping(turn))), (X[:, chosen] * scale) @ turn


def assert_same(got, want):
    got = np.asarray(got)
    assert (got.shape, got.dtype) == (want.shape, np.float64)
    assert_allclose(got, want, rtol=0, atol=1e-12 * np.abs(want).max(initial=1.0))


def assert_stands_for(block, X, rng):
    rows, columns = X.shape
    V, R = rng.standard_normal((columns, 3)), rng.standard_normal((rows, 2))
    weights, A = rng.integers(0, 3, rows) * rng.random(rows), V @ V.T - np.eye(columns)
    assert block.shape == X.shape
    assert_same(block.times(V), X @ V)
    assert_same(block.transposed_times(R), X.T @ R)
    assert_same(block.gram(), X.T @ X)
    assert_same(block.gram(weights), (X.T * weights) @ X)
    assert_same(block.squares(), (X**2).sum(axis=0))
    assert_same(block.squares(weights), weights @ X**2)
    assert_same(block.quadratic(A), ((X @ A) * X).sum(axis=1))
    assert_same(block.dense(), X)


KINDS = pytest.mark.parametrize("kind", [dense, sparse, categorical, ones, joined, mapped])

# The sizes lie on both sides of those at which a block changes its method.
SHAPES = given(
    st.integers(0, 2**32), st.sampled_from([1, 2, 37, 1100]), st.sampled_from([1, 2, 7, 39, 60])
)


@KINDS
@SHAPES
def test_products_are_those_of_the_array(kind, seed, rows, columns):
    rng = np.random.default_rng(seed)
    assert_stands_for(*kind(rng, rows, columns), rng)


@pytest.mark.parametrize("kind", [categorical, joined, mapped])
@SHAPES
def test_a_bordered_gram_matrix_is_that_of_the_array(kind, seed, rows, columns):
    rng = np.random.default_rng(seed)
    with patch("slopewise.blocks.categorical.MANY_LEVELS", 1):
        assert_stands_for(*kind(rng, rows, columns), rng)


@pytest.mark.parametrize("kind", [dense, joined])
@SHAPES
def test_stacked_products_are_those_taken_in_turn(kind, seed, rows, columns):
    rng = np.random.default_rng(seed)
    block, X = kind(rng, rows, columns)
    weights = rng.random((12, rows))
    stack = stacked.grams(block, 12, lambda which, part: weights[which, part])
    assert_same(stack, (weights[:, None] * X.T) @ X)
    forms = np.hstack([each for _, each in stacked.quadratics(block, stack)])
    assert_same(forms, ((X @ stack) * X).sum(axis=2))


@KINDS
@SHAPES
def test_taking_rows_gives_those_rows(kind, seed, rows, columns):
    rng = np.random.default_rng(seed)
    block, X = kind(rng, rows, columns)
    for chosen in (slice(rows // 2, None), slice(None, None, 3), rng.integers(0, rows, 5)):
        assert_stands_for(block.take(chosen), X[chosen], rng)


@KINDS
def test_a_block_without_rows_has_products_of_zero(kind):
    rng = np.random.default_rng(0)
    block, X = kind(rng, 9, 3)
    assert_stands_for(block.take(np.arange(0)), X[:0], rng)


def test_a_sparse_entry_stored_in_parts_counts_as_their_sum():
    X = csr_array(([1.0, 2.0, 4.0], [1, 1, 0], [0, 2, 3]), shape=(2, 2))
    assert_stands_for(Sparse(X), np.array([[0.0, 3.0], [4.0, 0.0]]), np.random.default_rng(0))


def test_float64_rows_near_zero_are_not_copied():
    X = np.random.default_rng(1).standard_normal((500, 4))
    assert np.shares_memory(Dense(X, choose_shift(X)).take(slice(10, 90)).dense(), X)


def test_the_shift_clears_constants_and_offsets_exactly():
    ticks = np.random.default_rng(2).integers(0, 1000, 500)
    X = np.c_[np.full(500, 0.7), 1.7e12 + ticks]
    shifted = Dense(X, choose_shift(X)).dense()
    assert_array_equal(shifted[:, 0], 0)
    assert_array_equal(shifted[:, 1] - shifted[0, 1], ticks - ticks[0])
    assert np.abs(shifted).max() < 1000


def test_rows_of_weight_zero_do_not_choose_the_shift():
    X = np.r_[np.full(400, -1e15), np.full(9, 5.0)][:, None]
    assert choose_shift(X, np.r_[np.zeros(400), np.ones(9)]) == [5]


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("width", [129, 192, 200])
def test_quadratic_forms_of_wide_rows_are_those_of_the_whole_matrix(width, order):
    rng = np.random.default_rng(0)
    X, A = np.asarray(rng.normal(size=(30, width)), order=order), rng.normal(size=(width, width))
    assert_same(Dense(X).quadratic(A + A.T), (X @ (A + A.T) * X).sum(axis=1))
