"""StandardScaler: its protocol, and its means and variances against NumPy's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import slopewise as sw


def gappy(rows=90):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(rows, 4)) * (rng.random((rows, 4)) < 0.6)
    X[:, :2][rng.random((rows, 2)) < 0.2] = np.nan
    return X


@parametrize_with_checks([sw.StandardScaler(), sw.StandardScaler(with_mean=False)])
def test_follows_the_estimator_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.csc_matrix])
def test_weights_repeat_rows_and_nan_is_skipped_in_any_number_of_batches(container):
    X, weights = gappy(), np.random.default_rng(1).integers(0, 4, 90)
    scaler = sw.StandardScaler(with_mean=False)
    for part in (slice(0, 7), slice(7, 50), slice(50, 90)):
        scaler.partial_fit(container(X[part]), sample_weight=weights[part])
    repeated = np.repeat(X, weights, axis=0)
    assert_allclose(scaler.mean_, np.nanmean(repeated, axis=0))
    assert_allclose(scaler.var_, np.nanvar(repeated, axis=0))
    assert_array_equal(scaler.n_samples_seen_, (~np.isnan(repeated)).sum(axis=0))
    scaled = scaler.transform(container(X))
    assert sparse.issparse(scaled) == sparse.issparse(container(X))
    assert_allclose(sparse.csr_array(scaled).toarray(), X / np.nanstd(repeated, axis=0))
    assert_allclose(sparse.csr_array(scaler.inverse_transform(scaled)).toarray(), X)


def test_a_column_that_starts_with_only_nan_recovers():
    scaler = sw.StandardScaler().partial_fit([[np.nan, 1.0]])
    assert_array_equal(scaler.mean_, [np.nan, 1])
    scaler.partial_fit([[2.0, 2.0], [4.0, 3.0]])
    assert_allclose([scaler.mean_, scaler.var_], [[3, 2], [1, 2 / 3]])


def test_timestamps_in_many_rows_are_not_taken_for_a_constant():
    ticks = np.random.default_rng(2).integers(0, 10, (200_000, 1))
    assert_allclose(sw.StandardScaler().fit(ticks + 1.7e12).scale_, ticks.std(), rtol=1e-12)


def test_float32_is_centred_before_it_is_rounded():
    X = (np.arange(6) % 2 + 2.0**23).astype(np.float32)[:, None]
    scaled = sw.StandardScaler().fit_transform(X)
    assert scaled.dtype == np.float32
    assert_array_equal(scaled[:, 0], [-1, 1] * 3)


def test_the_input_is_overwritten_only_on_request():
    X = gappy()
    scaled = sw.StandardScaler().fit_transform(X)
    assert_array_equal(X, gappy())
    assert sw.StandardScaler(copy=False).fit_transform(X) is X
    assert_array_equal(X, scaled)


def test_output_keeps_the_names_of_columns():
    X = pd.DataFrame({"u": [1, 3], "v": [5.0, 1.0]}, index=[7, 9])
    scaled = sw.StandardScaler().set_output(transform="pandas").fit_transform(X)
    assert scaled.to_dict() == {"u": {7: -1, 9: 1}, "v": {7: 1, 9: -1}}


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_infinity_is_refused(container):
    scaler = sw.StandardScaler(with_mean=False).fit(container([[1.0], [2.0]]))
    for call in (scaler.transform, scaler.fit):
        with pytest.raises(sw.InputError, match="infinity"):
            call(container([[1.0], [np.inf]]))
