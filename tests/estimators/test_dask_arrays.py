"""Dask arrays give NumPy's answers, and their rows stay on the workers."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import slopewise as sw
from slopewise.errors import AliasWarning, InputError, NotFiniteError, SeparationWarning
from slopewise.sources.cluster import Cluster

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

ROWS = 1_200
CHUNKS = (1, 400, 0, 299, 500)


@pytest.fixture(autouse=True)
def _on_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def design(kind="offset", rows=ROWS):
    """Return columns, a target and weights, sorted by the target so that chunks lack classes."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 4))
    y = X @ [1.0, -0.5, 0.2, 0.0] + rng.standard_normal(rows)
    X, y, weights = X[np.argsort(y)], np.sort(y), None
    if kind == "offset":
        X += [1e9, 0, -300, 0]
    elif kind == "ill-conditioned":
        X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    elif kind == "float32":
        X = (X + 100).astype(np.float32)
    elif kind == "weighted":
        weights = np.arange(rows) % 3 * 0.5
    return X, y, weights


def chunked(X):
    return da.from_array(X, (CHUNKS, 3))


KINDS = "offset", "ill-conditioned", "float32", "weighted"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "model",
    [sw.LinearRegression(), sw.Ridge(2.0, fit_intercept=False), sw.RidgeCV(), sw.Lasso(0.05)],
    ids=repr,
)
def test_linear_fits_are_numpys(model, kind):
    X, y, weights = design(kind)
    spread = None if weights is None else da.from_array(weights, 700)
    found = clone(model).fit(chunked(X), da.from_array(y, 250), spread)
    expected = clone(model).fit(X, y, weights)
    assert_allclose(found.coef_, expected.coef_, rtol=1e-9, atol=1e-12)
    predicted = found.predict(chunked(X))
    assert predicted.chunks == (CHUNKS,)
    assert_allclose(predicted.compute(), expected.predict(X), atol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("cuts", "C"), [([0], 1.0), ([0], np.inf), ([-1, 1], 1.0)])
def test_logistic_fits_are_numpys(kind, cuts, C):
    X, y, weights = design(kind)
    labels = np.array(["low", "middle", "high"])[np.searchsorted(cuts, y)]
    model = sw.LogisticRegression(C=C, class_weight="balanced" if kind == "weighted" else None)
    found = clone(model).fit(chunked(X), da.from_array(labels, 250), weights)
    expected = clone(model).fit(X, labels, weights)
    assert_allclose(found.coef_, expected.coef_, rtol=1e-6)
    assert_allclose(found.predict_proba(chunked(X)).compute(), found.predict_proba(X), atol=1e-6)
    assert_array_equal(found.predict(chunked(X)).compute(), found.predict(X))
    assert found.score(chunked(X), da.from_array(labels)) == found.score(X, labels)


@pytest.mark.parametrize("model", [sw.PCA(2), sw.StandardScaler(copy=False)], ids=repr)
@pytest.mark.parametrize("kind", ["offset", "float32"])
def test_transformers_are_numpys(model, kind):
    X, _, _ = design(kind)
    found, expected = clone(model).fit(chunked(X)), clone(model).fit(X)
    scores = found.transform(da.from_array(X, 500))
    assert scores.dtype == X.dtype
    assert_allclose(scores.compute(), expected.transform(X.copy()), atol=1e-4)
    assert_array_equal(X, design(kind)[0])
    assert found.inverse_transform(scores).compute().shape == X.shape


def test_chunks_of_unknown_length_several_targets_and_batches():
    X, y, _ = design()
    y, kept = np.column_stack([y, y**2]), X[:, 1] > 0
    mask = da.from_array(kept, (CHUNKS,))
    model = sw.Ridge().partial_fit(chunked(X)[mask], da.from_array(y, (CHUNKS, 1))[mask])
    model.partial_fit(chunked(X)[~mask], y[~kept])
    assert_allclose(model.coef_, sw.Ridge().fit(X, da.from_array(y)).coef_, rtol=1e-9)
    assert_allclose(model.predict(chunked(X)[mask]).compute(), model.predict(X[kept]), atol=1e-6)


@pytest.mark.parametrize("model", [sw.Ridge(), sw.LogisticRegression(), sw.PCA(3)], ids=repr)
def test_more_columns_than_rows(model):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((20, 60)), np.arange(20) % 2
    name = "components_" if isinstance(model, sw.PCA) else "coef_"
    found = getattr(clone(model).fit(da.from_array(X, 7), y), name)
    assert_allclose(found, getattr(clone(model).fit(X, y), name), atol=1e-7)


def test_predictions_are_those_of_the_fit_that_was_asked():
    X, y, _ = design("plain")
    model = sw.Ridge().fit(X, y)
    expected, lazy = model.predict(X), model.predict(chunked(X))
    model.fit(X, -y)
    assert_allclose(lazy.compute(), expected)


def test_faults_are_told_as_they_are_in_memory():
    X, y, _ = design("plain")
    with pytest.warns(AliasWarning, match="x0, x3"):
        sw.LinearRegression().fit(chunked(X[:, [0, 1, 2, 0]]), y)
    with pytest.warns(SeparationWarning, match="x2"):
        sw.LogisticRegression(C=np.inf).fit(chunked(X), X[:, 2] > 0)
    with pytest.raises(NotFiniteError):
        sw.Ridge().fit(chunked(np.where(X > 3, np.nan, X)), y)
    with pytest.raises(InputError, match="inconsistent"):
        sw.Ridge().fit(chunked(X), da.from_array(y[1:]))
    with pytest.raises(InputError, match="at row 0"):
        sw.Ridge().fit(chunked(X), y, da.from_array(y))
    with pytest.raises(InputError, match="continuous"):
        sw.LogisticRegression().fit(chunked(X), da.from_array(y))
    with pytest.raises(ValueError, match="expecting 4 features"):
        sw.Ridge().fit(X, y).predict(chunked(X[:, :3]))
    for model in (sw.RidgeCV(cv=3), sw.LassoCV(), sw.LogisticRegressionCV()):
        with pytest.raises(InputError, match=r"X\.compute\(\)"):
            model.fit(chunked(X), y > 0)


@pytest.mark.parametrize("last", [sw.RidgeCV(), sw.LogisticRegression()], ids=repr)
def test_only_summaries_leave_the_workers(monkeypatch, last):
    X, y, _ = design(rows=60_000)
    sizes, reduce = [], Cluster.reduce

    def watched(self, *args):
        sizes.append(len(pickle.dumps(summary := reduce(self, *args))))
        return summary

    monkeypatch.setattr(Cluster, "reduce", watched)
    clone(last).fit(da.from_array(X, 20_000), da.from_array(y > 0, 20_000))
    assert 0 < max(sizes) < 2_000


def test_a_pipeline_runs_on_two_worker_processes():
    X, y, _ = design()
    model = make_pipeline(sw.StandardScaler(), sw.PCA(3), sw.LogisticRegression())
    # Without an address of its own, the scheduler's status page takes a fixed, public port.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local) as client,
        dask.config.set(scheduler=client),
    ):
        found = clone(model).fit(chunked(X), da.from_array(y > 0, 300)).predict_proba(chunked(X))
        assert_allclose(found.compute(), model.fit(X, y > 0).predict_proba(X), atol=1e-6)
