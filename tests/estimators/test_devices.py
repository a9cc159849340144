"""Arrays on a device give NumPy's answers, and their rows stay there."""

import pickle
import warnings
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import slopewise as sw
from slopewise.blocks.device import Device
from slopewise.errors import AliasWarning, InputError, NotFiniteError, SeparationWarning
from slopewise.sources import resident

# Enough that a logistic fit neither copies the table nor does without a sample.
ROWS, COLUMNS = 24_000, 6


class Library(NamedTuple):
    put: Any
    get: Any


@pytest.fixture(params=["array_api_strict", "cupy", "torch"])
def library(request, monkeypatch):
    monkeypatch.setattr(resident, "BLOCK_NUMBERS", 150_000)
    xp = pytest.importorskip(request.param, reason=f"{request.param} and a GPU are needed")
    if request.param == "array_api_strict":
        place = xp.Device("device1")

        def get(array):
            assert array.device == place
            return np.from_dlpack(array)

        return Library(lambda values: xp.asarray(values, device=place), get)
    if not xp.cuda.is_available():
        pytest.skip("there is no GPU")
    if request.param == "cupy":
        return Library(xp.asarray, lambda array: array.get())

    def fetch(tensor):
        assert tensor.is_cuda
        return tensor.cpu().numpy()

    return Library(lambda values: xp.asarray(values, device="cuda"), fetch)


def design(kind, rows=ROWS):
    """Return columns, a numeric target and weights."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((40, 120) if kind == "wide" else (rows, COLUMNS))
    y = X @ rng.standard_normal(X.shape[1]) / 2 + rng.standard_normal(len(X))
    weights = rng.integers(0, 4, len(X)) * 0.7 if kind == "weighted" else None
    if kind == "offset":
        X = X * 10.0 ** np.arange(-2, 4) + [1e3, 0, 1e9, -5e4, 0, 1e7]
    elif kind == "ill-conditioned":
        X[:, 1] = X[:, 0] + 1e-6 * X[:, 1]
    elif kind == "aliased":
        X[:, 4], X[:, 5] = X[:, 0] - 2 * X[:, 1], 3.0
    elif kind == "float32":
        X = (X + 50).astype(np.float32)
    elif kind == "integer":
        X = (10 * X).astype(np.int32)
    elif kind == "by column":
        X = np.asfortranarray(X)
    elif kind == "lone row":
        X[:, 0] = np.arange(len(X)) == 7
    return X, y, weights


def classes_of(y, count):
    return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y) * 3 + 1


def both_fits(library, model, X, y, weights=None):
    """Fit on the host and on the device, and check that they give the same warnings."""
    fits, warned = [], []
    for put in (np.asarray, library.put):
        options = {} if weights is None else {"sample_weight": put(weights)}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fits.append(clone(model).fit(put(X), put(y), **options))
        warned.append([str(warning.message) for warning in caught])
    assert warned[0] == warned[1]
    return fits


def assert_same(found, expected, accuracy=1e-9):
    assert found.dtype == expected.dtype
    assert_allclose(found, expected, rtol=accuracy, atol=accuracy * np.abs(expected).max())


KINDS = "plain", "offset", "ill-conditioned", "aliased", "weighted", "float32", "integer", "wide"


@pytest.mark.parametrize("kind", [*KINDS, "by column", "lone row"])
@pytest.mark.parametrize("model", [sw.LinearRegression(), sw.Ridge(3.0), sw.RidgeCV()], ids=repr)
def test_linear_fits_are_numpys(library, model, kind):
    X, y, weights = design(kind)
    host, device = both_fits(library, model, X, y, weights)
    assert_same(device.coef_, host.coef_)
    assert_same(library.get(device.predict(library.put(X))), host.predict(X), 1e-6)
    assert getattr(device, "best_score_", 0) == pytest.approx(getattr(host, "best_score_", 0))


@pytest.mark.parametrize(
    "model",
    [
        sw.LinearRegression(fit_intercept=False),
        sw.LinearRegression(positive=True),
        sw.LinearRegression(solver="gd", steps=60),
        sw.RidgeCV(cv=3),
        sw.RidgeCV(cv=KFold(3, shuffle=True, random_state=0), scoring="neg_mean_absolute_error"),
        sw.RidgeCV(store_cv_results=True, alpha_per_target=True, scoring="r2"),
        sw.Lasso(0.05),
        sw.ElasticNetCV(alphas=5, cv=3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("kind", ["weighted", "wide"])
def test_options_and_other_regressors_are_numpys(library, model, kind):
    X, y, weights = design(kind, 500)
    if not isinstance(model, sw.ElasticNetCV):
        y = np.column_stack([y, y**2 + 1e6])
    if kind == "wide" and getattr(model, "solver", None) == "gd":
        model = clone(model).set_params(learning_rate=0.01)
    host, device = both_fits(library, model, X, y, weights)
    assert_same(device.coef_, host.coef_, 1e-7)
    assert device.score(library.put(X), library.put(y)) == pytest.approx(host.score(X, y))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("classes", "C"), [(2, 1.0), (2, np.inf), (3, 1.0), (3, np.inf)])
def test_logistic_fits_are_numpys(library, kind, classes, C):
    X, y, weights = design(kind)
    C = min(C, 10.0) if kind == "wide" else C
    host, device = both_fits(
        library, sw.LogisticRegression(C=C), X, classes_of(y, classes), weights
    )
    assert_same(device.coef_, host.coef_, 1e-6)
    for method in ("predict_proba", "predict_log_proba", "decision_function", "predict"):
        found = library.get(getattr(host, method)(library.put(X)))
        assert_same(found, getattr(host, method)(X), 1e-6)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [{"l1_ratio": 0.5, "C": 0.01}, {"class_weight": {1: 3.0}}, {"solver": "gd", "steps": 8}],
    ids=repr,
)
def test_logistic_options_are_numpys(library, options, classes):
    X, y, weights = design("weighted")
    model = sw.LogisticRegression(**options)
    host, device = both_fits(library, model, X, classes_of(y, classes), weights)
    assert_same(device.coef_, host.coef_, 1e-6)


def test_many_classes_and_columns_are_steered_to_numpys_answer(library):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((1_000, 150)), rng.integers(0, 12, 1_000)
    host, device = both_fits(library, sw.LogisticRegression(C=0.01), X, y)
    assert_same(device.coef_, host.coef_, 1e-6)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("complete", [True, False])
def test_separation_is_found(library, classes, complete):
    X, y, _ = design("plain", 16_000)
    labels = classes_of(X[:, 2] if complete else y, classes)
    if not complete:
        X[:, 2] = (labels == 1) & (np.arange(len(X)) % 50 == 0)
    with pytest.warns(SeparationWarning, match="x2"):
        sw.LogisticRegression(C=np.inf).fit(library.put(X), library.put(labels))


def test_aliased_columns_are_named(library):
    X, y, _ = design("aliased")
    with pytest.warns(AliasWarning, match="x0, x1, x4, x5"):
        sw.LinearRegression().fit(library.put(X), library.put(y))


@pytest.mark.parametrize("labels", [[False, True], [-1.0, 1.0], ["no", "yes"]], ids=repr)
def test_labels_keep_their_type(library, labels):
    X, y, _ = design("plain", 200)
    y = np.array(labels)[(y > 0).astype(int)]
    put, get = (np.asarray, np.asarray) if y.dtype.kind == "U" else library
    model = sw.LogisticRegression(class_weight="balanced").fit(library.put(X), put(y))
    expected = sw.LogisticRegression(class_weight="balanced").fit(X, y)
    assert_array_equal(get(model.predict(library.put(X))), expected.predict(X), strict=True)
    assert model.score(library.put(X), put(y)) == expected.score(X, y)


@pytest.mark.parametrize("model", [sw.Ridge(), sw.LogisticRegression()], ids=repr)
@pytest.mark.parametrize("moved", [0, 1, 2])
def test_targets_and_weights_are_moved_to_the_columns(library, model, moved):
    X, y, weights = design("weighted", 200)
    given = [X, classes_of(y, 2), weights]
    expected = clone(model).fit(*given).coef_
    given[moved] = library.put(given[moved])
    assert_same(pickle.loads(pickle.dumps(clone(model).fit(*given))).coef_, expected)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "weighted"])
def test_components_are_numpys(library, kind):
    X, y, _ = design(kind)
    host, device = both_fits(library, sw.PCA(4, whiten=True), X, y)
    accuracy = 1e-5 if kind == "float32" else 1e-8
    assert_same(device.components_, host.components_, accuracy)
    assert_allclose(device.explained_variance_, host.explained_variance_, rtol=accuracy)
    scores = host.transform(library.put(X))
    assert_same(library.get(scores), host.transform(X), accuracy)
    restored = host.inverse_transform(host.transform(X))
    assert_same(library.get(host.inverse_transform(scores)), restored, accuracy)
    if kind != "aliased":
        assert host.score(library.put(X)) == pytest.approx(host.score(X), rel=1e-4)


def test_a_few_components_of_many_columns_are_numpys(library, monkeypatch):
    monkeypatch.setattr("slopewise.fitting.pca._iterating_is_cheaper", lambda *_: True)
    X, y, _ = design("plain", 500)
    host, device = both_fits(library, sw.PCA(2), X * np.arange(1, 7), y)
    assert_same(device.components_, host.components_)


def test_a_pipeline_stays_on_the_device(library):
    X, y, _ = design("offset")
    model = make_pipeline(sw.StandardScaler(), sw.PCA(), sw.Ridge())
    host, device = both_fits(library, model, X, y)
    assert_same(library.get(device.predict(library.put(X))), host.predict(X), 1e-7)


def test_the_scaler_skips_missing_values(library):
    X, y, _ = design("offset", 300)
    X[::7, 2] = np.nan
    host, device = both_fits(library, sw.StandardScaler(), X, y)
    assert_allclose(device.var_, host.var_, rtol=1e-12)
    assert_allclose(library.get(device.inverse_transform(device.transform(library.put(X)))), X)


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (sw.Ridge(), 9),
        (sw.RidgeCV(), 9),
        (sw.PCA(), 2),
        *((sw.LogisticRegression(), k) for k in (2, 3)),
    ],
    ids=repr,
)
@pytest.mark.parametrize("kind", ["offset", "ill-conditioned"])
def test_rows_do_not_travel(library, monkeypatch, model, classes, kind):
    X, y, _ = design(kind, 70_000)
    X, y = library.put(X), library.put(classes_of(y, classes))
    monkeypatch.setattr(resident, "BLOCK_NUMBERS", 10**7)
    sizes, get, put = [], Device.get, Device.put

    def watched_get(self, array):
        sizes.append((fetched := get(self, array)).size)
        return fetched

    def watched_put(self, values, dtype=None):
        if isinstance(values, np.ndarray) and all(values.strides):
            sizes.append(values.size)
        return put(self, values, dtype)

    monkeypatch.setattr(Device, "get", watched_get)
    monkeypatch.setattr(Device, "put", watched_put)
    model = clone(model).fit(X, y)
    getattr(model, "transform" if isinstance(model, sw.PCA) else "predict")(X)
    assert 0 < max(sizes) < 1_000


def test_bad_input_is_refused_in_words(library):
    X, y, _ = design("plain", 300)
    put, model = library.put, sw.LinearRegression().fit(X, y)
    holed = np.where(np.arange(300)[:, None] == 17, np.nan, X)
    with pytest.raises(NotFiniteError):
        sw.LinearRegression().fit(put(holed), put(y))
    with pytest.raises(NotFiniteError, match="row 17"):
        model.predict(put(holed))
    with pytest.raises(ValueError, match="expecting 6 features"):
        model.predict(put(X[:, :3]))
    with pytest.raises(InputError, match="2D"):
        sw.Ridge().fit(put(y), put(y))
    with pytest.raises(InputError, match="inconsistent"):
        sw.Ridge().fit(put(X), put(y[1:]))
    with pytest.raises(InputError, match="at row 17"):
        sw.Ridge().fit(put(X), put(y), put(holed[:, 0] ** 2))
    with pytest.raises(InputError, match="Complex"):
        sw.Ridge().fit(put(X + 1j), put(y))
    with pytest.raises(InputError, match="continuous"):
        sw.LogisticRegression().fit(put(X), put(y))
    with pytest.raises(InputError, match="Pass NumPy arrays"):
        sw.LogisticRegressionCV().fit(put(X), put(y > 0))
    with pytest.raises(InputError, match="Pass NumPy arrays"):
        model.summary(put(X), put(y))


@pytest.mark.parametrize("kind", ["offset", "ill-conditioned"])
def test_batches_on_a_device_equal_one_fit(library, kind):
    X, y, _ = design(kind, 600)
    model = sw.LinearRegression()
    for rows in np.split(np.arange(600), [2, 300]):
        model.partial_fit(library.put(X[rows]), library.put(y[rows]))
    assert_same(model.coef_, sw.LinearRegression().fit(X, y).coef_, 1e-7)


def test_the_callers_arrays_are_not_changed(library):
    X, y, weights = design("weighted", 20_000)
    given = X, classes_of(y, 3), weights
    sent = [library.put(each.copy()) for each in given]
    for model in (sw.RidgeCV(), sw.LogisticRegression(), sw.StandardScaler(copy=False)):
        model.fit(*sent)
        getattr(model, "transform" if hasattr(model, "scale_") else "predict")(sent[0])
    for array, original in zip(sent, given, strict=True):
        assert_array_equal(library.get(array), original)


def test_tensors_with_gradients_or_short_floats_are_taken():
    torch = pytest.importorskip("torch", reason="PyTorch is needed")
    X, y, _ = design("plain", 200)
    short = torch.asarray(X).to(torch.bfloat16).requires_grad_()
    expected = sw.Ridge().fit(short.detach().double().numpy(), y)
    assert_same(sw.Ridge().fit(short, torch.asarray(y).requires_grad_()).coef_, expected.coef_)
    with pytest.raises(InputError, match="Sparse"):
        sw.Ridge().fit(torch.asarray(X).to_sparse(), y)
