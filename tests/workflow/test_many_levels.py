"""A category of many levels takes a route of its own, which must give what the dense one does."""

import numpy as np
import pandas as pd
import pytest

import slopewise as sw
from slopewise.blocks import categorical


def table(rows=3000, levels=150, rare=False):
    rng = np.random.default_rng(3)
    shares = 1 / np.arange(1, levels + 1) ** (1.3 if rare else 0)
    shop = rng.choice(levels, rows, p=shares / shares.sum())
    frame = pd.DataFrame(
        {
            "kind": rng.choice(list("abcdef"), rows),
            "x": rng.normal(50, 2, rows),
            "shop": [f"s{k:03}" for k in shop],
            "z": rng.normal(size=rows),
            "w": rng.integers(1, 4, rows),
        }
    )
    signal = 0.3 * (frame.x - 50) + rng.normal(0, 0.5, levels)[shop]
    return frame.assign(y=signal + rng.logistic(size=rows), region=[f"r{k % 7}" for k in shop])


def with_twin():
    return table().assign(twin=lambda t: t.x + 1e-5 * np.cos(t.index))


def assert_alike(ours, dense, tolerance):
    if isinstance(dense, dict):
        for key in dense.keys() - {"solver"}:
            assert_alike(ours[key], dense[key], tolerance)
    elif isinstance(dense, list):
        for pair in zip(ours, dense, strict=True):
            assert_alike(*pair, tolerance)
    elif isinstance(dense, float):
        assert ours == pytest.approx(dense, rel=tolerance, abs=tolerance)
    else:
        assert ours == dense


CASES = {
    "plain": (table, {}),
    "weighted": (table, {"weights": "w"}),
    "rare levels": (lambda: table(1200, 300, rare=True), {}),
    "nested in a later column": (table, {"features": ["x", "shop", "region"]}),
    "nested in an earlier column": (table, {"features": ["region", "x", "shop"]}),
    "gaps": (lambda: table().assign(z=lambda t: t.z.where(t.index % 3 > 0)), {}),
    "interaction": (table, {"features": ["x", "kind", "shop"], "terms": ["x:kind"]}),
    "nearly dependent": (with_twin, {}),
    "nearly dependent, robust": (with_twin, {"robust": "HC3"}),
    "nearly dependent, clustered": (with_twin, {"cluster": "kind"}),
    "two large categories": (
        lambda: table(900, 300, rare=True).assign(kind=lambda t: "k" + (t.index % 90).astype(str)),
        {},
    ),
    "nearly dependent, faint ridge": (with_twin, {"penalty": "ridge", "alpha": 1e-7}),
    "tuned ridge": (table, {"penalty": "ridge"}),
    "ridge": (table, {"penalty": "ridge", "alpha": 3.0}),
    "lasso": (table, {"penalty": "lasso", "alpha": 0.01}),
    "tuned lasso": (table, {"penalty": "lasso"}),
    "elastic net": (table, {"penalty": "elasticnet", "alpha": 0.002, "weights": "w"}),
    "lasso of rare levels": (
        lambda: table(1200, 300, rare=True),
        {"penalty": "lasso", "alpha": 0.003},
    ),
    "lasso, nested": (
        table,
        {"penalty": "lasso", "alpha": 0.001, "features": ["region", "x", "shop"]},
    ),
    "components": (table, {"pca": 4}),
    "robust": (table, {"robust": "HC3"}),
    "clustered": (table, {"cluster": "kind", "features": ["x", "shop"]}),
}


@pytest.mark.parametrize("classes", [False, True], ids=["linear", "logistic"])
@pytest.mark.parametrize("case", CASES)
def test_many_levels_give_what_dense_matrices_give(case, classes, monkeypatch):
    make, options = CASES[case]
    frame = make().assign(y=lambda t: t.y > 0) if classes else make()
    frame = frame if "features" in options else frame.drop(columns="region")
    ours = sw.fit(frame, "y", folds=3, **options)
    monkeypatch.setattr(categorical, "MANY_LEVELS", 10**9)
    dense = sw.fit(frame, "y", folds=3, **options)
    exact = not classes
    assert_alike(ours.to_dict()["coefficients"], dense.to_dict()["coefficients"], 1e-6)
    assert_alike(ours.to_dict(), dense.to_dict(), 1e-7 if exact else 1e-3)
    bands = [model.predict(frame[:50], interval=0.9).mean_low for model in (ours, dense)]
    np.testing.assert_allclose(*bands, rtol=1e-5)


def test_thousands_of_levels_are_fitted_exactly():
    frame = table(40_000, 4_000)[["x", "shop", "y"]]
    within = frame[["x", "y"]] - frame.groupby("shop")[["x", "y"]].transform("mean")
    slope = (within.x @ within.y) / (within.x @ within.x)
    noise = ((within.y - slope * within.x) ** 2).sum() / (len(frame) - frame.shop.nunique() - 1)
    x = sw.fit(frame, "y", penalty="none").to_dict()["coefficients"][1]
    assert x["estimate"] == pytest.approx(slope, rel=1e-10)
    assert x["std_error"] == pytest.approx((noise / (within.x @ within.x)) ** 0.5, rel=1e-10)


def test_nearly_dependent_columns_beside_thousands_of_levels_are_fitted_exactly():
    rng = np.random.default_rng(0)
    shop, (x, gap) = rng.integers(4_000, size=30_000), rng.integers(-99, 99, (2, 30_000))
    twin, size = x + gap / 2**26, rng.integers(9, size=4_000)[shop]
    frame = pd.DataFrame({"x": x, "twin": twin, "shop": [f"s{k}" for k in shop], "size": size})
    found = sw.fit(frame.assign(y=3 * x - 2 * twin + shop % 5), "y", folds=0, penalty="none")
    estimates = found.coefficients.set_index("term").estimate
    assert found.to_dict()["solver"]["route"] == "qr"
    assert list(estimates[["x", "twin"]]) == pytest.approx([3, -2], rel=1e-12)
    assert np.isnan(estimates.get("size", np.nan))


@pytest.mark.parametrize("seed", range(12))
def test_a_lasso_of_noise_leaves_no_rounding_in_the_model(seed):
    rng = np.random.default_rng(seed)
    shop = [f"s{k}" for k in rng.integers(150, size=900)]
    frame = pd.DataFrame({"shop": shop, "x": rng.normal(size=900), "y": rng.normal(size=900)})
    estimates = sw.fit(frame, "y", penalty="lasso", folds=0).coefficients.estimate.abs()
    assert not estimates.between(0, 1e-9, "right").any()


def test_a_lasso_gives_the_effect_of_twin_columns_to_one():
    frame = table()[["x", "shop", "y"]].assign(twin=lambda t: t.x)
    estimates = sw.fit(frame, "y", penalty="lasso", alpha=0.01, folds=0).coefficients
    assert np.count_nonzero(estimates.set_index("term").estimate[["x", "twin"]]) == 1


@pytest.mark.parametrize("is_short", [False, True])
def test_a_few_components_of_many_terms_are_the_first_of_all(is_short, monkeypatch):
    frame = table(2_500, 1_300).drop(columns="region")
    if is_short:
        numbers = np.random.default_rng(0).normal(size=(40, 120))
        frame = pd.DataFrame(numbers).add_prefix("x").assign(y=frame.y[:40])
    monkeypatch.setattr("slopewise.workflow.learner.EVERY_COMPONENT", 50)
    few = sw.fit(frame, "y", pca=2, folds=0)
    monkeypatch.setattr("slopewise.workflow.learner.suits_rows", lambda *_: False)
    monkeypatch.setattr("slopewise.workflow.learner.EVERY_COMPONENT", 10**9)
    every = sw.fit(frame, "y", pca=2, folds=0)
    assert_alike(few.to_dict()["coefficients"], every.to_dict()["coefficients"], 1e-7)
    assert few.result.pca.variance_shares == pytest.approx(every.result.pca.variance_shares[:7])
