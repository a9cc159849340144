"""PCA as an estimator: its protocol, R's answers, and the model that it stands for."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from real import table
from scipy import sparse, stats
from sklearn.utils.estimator_checks import parametrize_with_checks

import slopewise as sw

CASES = json.loads((Path(__file__).parents[1] / "reference" / "penalised.json").read_text())


def correlated(rows=120, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((rows, columns)) @ rng.standard_normal((columns, columns)) + 4


@parametrize_with_checks([sw.PCA(), sw.PCA(1, whiten=True)])
def test_follows_the_estimator_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("case", [case for case in CASES if case["estimator"] == "PCA"])
def test_matches_prcomp(case):
    X = table("/".join(case["data"]))[case["features"]].dropna()
    X = sw.StandardScaler().fit_transform(X) if case["standardize"] else X
    pca = sw.PCA(**case["params"]).fit(X)
    assert_allclose(pca.explained_variance_, case["explained_variance"], rtol=1e-12)
    assert_allclose(pca.components_, case["components"], rtol=1e-10)


@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sparse.csc_array, pd.DataFrame])
def test_whitened_scores_are_uncorrelated_with_unit_variance_and_invert(container):
    X = correlated()
    pca = sw.PCA(whiten=True)
    scores = pca.fit_transform(container(X))
    assert_allclose(np.cov(scores.T), np.eye(5), atol=1e-10)
    assert_allclose(pca.inverse_transform(scores), X, atol=1e-10)


def test_whitening_does_not_depend_on_units():
    X = correlated()
    tiny, plain = (sw.PCA(3, whiten=True).fit_transform(X * unit) for unit in (1e-20, 1))
    assert_allclose(tiny, plain, atol=1e-10)


def test_scores_of_many_blocks_far_from_the_origin_keep_their_digits():
    X = np.round(64 * correlated(70_000, 3)) / 64 + 1.7e12
    pca = sw.PCA(2).fit(X)
    assert_allclose(pca.transform(X), (X - pca.mean_) @ pca.components_.T, atol=1e-12)


def test_a_share_keeps_the_fewest_components_that_exceed_it():
    X = correlated()
    held = np.cumsum(np.linalg.eigvalsh(np.cov(X.T))[::-1]) / X.var(axis=0, ddof=1).sum()
    assert sw.PCA(held[1] - 1e-6).fit(X).n_components_ == 2
    assert sw.PCA(held[1] + 1e-6).fit(X).n_components_ == 3


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
def test_the_likeliest_count_is_the_planted_one(unit):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((500, 3)) @ rng.standard_normal((3, 10))
    X += 0.2 * rng.standard_normal(X.shape)
    assert sw.PCA("mle").fit(X * unit).n_components_ == 3


@pytest.mark.parametrize("count", [0, 2, 5])
@pytest.mark.parametrize("whiten", [False, True])
def test_score_is_the_normal_density_with_the_small_variances_pooled(count, whiten):
    X = correlated()
    variances, axes = np.linalg.eigh(np.cov(X.T))
    variances[: 5 - count] = variances[: 5 - count].sum() / max(1, 5 - count)
    covariance = (axes * variances) @ axes.T
    pca = sw.PCA(count, whiten=whiten).fit(X)
    assert_allclose(pca.get_covariance(), covariance, atol=1e-10)
    assert_allclose(pca.get_precision() @ covariance, np.eye(5), atol=1e-10)
    want = stats.multivariate_normal(X.mean(axis=0), covariance).logpdf(X)
    assert_allclose(pca.score_samples(X), want)


def test_noise_far_below_the_signal_keeps_its_digits():
    X = np.random.default_rng(2).standard_normal((50, 3)) * [1e8, 1e-3, 1e-3]
    small = np.linalg.svd(X - X.mean(axis=0), compute_uv=False)[1:] ** 2 / 49
    assert_allclose(sw.PCA(1).fit(X).noise_variance_, small.mean(), rtol=1e-6)


def test_output_columns_are_named_and_keep_the_index():
    X = pd.DataFrame(correlated(6), index=list("uvwxyz"), columns=list("abcde"))
    scores = sw.PCA(2).set_output(transform="pandas").fit_transform(X)
    assert list(scores.columns) == ["pca0", "pca1"]
    assert list(scores.index) == list("uvwxyz")


@pytest.mark.parametrize("shape", [(20, 4), (4, 20)])
def test_the_input_is_never_overwritten(shape):
    X = correlated(*shape)
    sw.PCA(copy=False).fit_transform(X)
    assert_array_equal(X, correlated(*shape))


def test_more_components_than_columns_are_refused():
    with pytest.raises(sw.InputError, match="Ask for fewer"):
        sw.PCA(6).fit(correlated())
