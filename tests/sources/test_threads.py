"""Fits use the threads that the caller allows, give them back, and never depend on them."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from threadpoolctl import ThreadpoolController, threadpool_limits

import slopewise as sw
from slopewise.errors import NotFiniteError
from slopewise.fitting.dataset import Dataset
from slopewise.fitting.least_squares import least_squares
from slopewise.fitting.logistic import fit_logistic
from slopewise.fitting.pca import principal_components
from slopewise.losses.logistic import Binomial
from slopewise.sources.crew import share_out
from slopewise.sources.threads import own_threads

BLAS = ThreadpoolController().select(user_api="blas")


def limits():
    return {library["num_threads"] for library in BLAS.info()}


def rows(count=70_000, columns=12):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((count, columns)) + rng.standard_normal((count, 1))
    return X, X[:, :1] + rng.logistic(size=(count, 1))


def linear(X, y):
    return least_squares(Dataset.of(X, y)).coefficients


def logistic(X, y):
    codes = (y[:, 0] > 0).astype(np.intp)
    return fit_logistic(Dataset.of(X, codes), Binomial(), 1.0).coefficients


def components(X, y):
    return principal_components(Dataset.of(X, y)).axes


@pytest.mark.parametrize("fit", [linear, logistic, components])
@pytest.mark.parametrize("shape", [(70_000, 12), (5_000, 200), (1_500, 200)])
def test_a_fit_is_the_same_bit_for_bit_on_any_number_of_threads(fit, shape):
    X, y = rows(*shape)
    results = []
    for threads in (1, 2, 3):
        with threadpool_limits(threads):
            results.append(fit(X, y))
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_pass_uses_no_more_threads_than_the_caller_allows(threads):
    source = Dataset.of(*rows(200_000)).source
    with threadpool_limits(threads):
        seen = source.reduce(lambda _: [(threading.get_ident(), limits())])
        assert limits() == {threads}
    assert len({thread for thread, _ in seen}) <= threads
    assert all(inside == {1} for _, inside in seen)


def test_limits_come_back_after_a_fit_that_fails():
    X, y = rows()
    X[-1, 0] = np.nan
    with threadpool_limits(3):
        with pytest.raises(NotFiniteError):
            linear(X, y)
        assert limits() == {3}


def test_the_last_of_overlapping_fits_restores_the_limits_from_whichever_thread():
    first, second, before = own_threads(), own_threads(), limits()
    with ThreadPoolExecutor(1) as other:
        assert first.__enter__() == other.submit(second.__enter__).result() == min(before)
        first.__exit__(None, None, None)
        assert limits() == {1}
        other.submit(second.__exit__, None, None, None).result()
    assert limits() == before


def test_a_limit_set_by_one_thread_binds_a_fit_on_another():
    def threads_in_use():
        with own_threads() as threads:
            return threads * max(limits())

    with threadpool_limits(2), ThreadPoolExecutor(1) as other:
        assert other.submit(threads_in_use).result() == 2
        assert limits() == {2}


def test_fits_from_several_threads_at_once_agree_with_fits_made_alone():
    X, y = rows()
    fits, before = [linear, logistic, components] * 3, limits()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda fit: fit(X, y), fits))
    assert limits() == before
    for fit, result in zip(fits, together, strict=True):
        assert_array_equal(result, fit(X, y))


def test_fits_in_joblib_workers_agree_with_fits_made_here():
    X, y = rows()
    models = Parallel(2)(delayed(sw.LinearRegression().fit)(X, y) for _ in range(2))
    for model in models:
        assert_array_equal(model.coef_, sw.LinearRegression().fit(X, y).coef_)


def test_estimators_import_without_polars():
    script = (
        "import sys, slopewise as sw\n"
        "for name, home in sw._HOMES.items():\n"
        "    home.startswith('estimators') and getattr(sw, name)\n"
        "print([name in sys.modules for name in ('sklearn', 'polars', 'matplotlib')])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == "[True, False, False]"


def test_a_pass_within_a_pass_does_not_wait_for_itself():
    def inner(k):
        return share_out(lambda j: [(k, j)], range(3), threads=3)

    assert share_out(inner, range(4), threads=3) == [(k, j) for k in range(4) for j in range(3)]
