"""Penalties, components, terms, descent and thresholds."""

import numpy as np
import pandas as pd
import pytest
from invented import column, fit, houses, score
from real import table
from scipy.interpolate import CubicSpline
from sklearn import decomposition, linear_model, preprocessing

import slopewise as sw


def standardised(frame):
    X = pd.get_dummies(frame[["size", "age", "area"]], drop_first=True).astype(float)
    scaler = preprocessing.StandardScaler().fit(X)
    return scaler.transform(X), scaler


def own_units(slopes, intercept, scaler):
    slopes = np.atleast_2d(slopes) / scaler.scale_
    rows = np.column_stack([intercept - slopes @ scaler.mean_, slopes])
    return (rows[1:] - rows[0] if len(rows) > 1 else rows).ravel()


def logistic(C, l1_ratio):
    return linear_model.LogisticRegression(
        C=C, l1_ratio=l1_ratio, solver="saga", tol=1e-10, max_iter=10_000, random_state=0
    )


@pytest.mark.parametrize(
    ("target", "penalty", "alpha", "peer"),
    [
        ("price", "ridge", 30, linear_model.Ridge(30)),
        ("price", "lasso", 2, linear_model.Lasso(2, tol=1e-12)),
        ("price", "elasticnet", 0.5, linear_model.ElasticNet(0.5, tol=1e-12)),
        ("sold", "ridge", 4, logistic(1 / 4, 0)),
        ("sold", "lasso", 0.03, logistic(1 / 9, 1)),
        ("grade", "ridge", 4, logistic(1 / 4, 0)),
        ("grade", "elasticnet", 0.03, logistic(1 / 9, 0.5)),
    ],
)
def test_a_penalty_acts_on_standardised_terms_and_is_told_in_own_units(
    target, penalty, alpha, peer
):
    frame = houses()
    Z, scaler = standardised(frame)
    peer.fit(Z, frame[target])
    result = fit(frame, target, penalty=penalty, alpha=alpha)
    np.testing.assert_allclose(column(result), own_units(peer.coef_, peer.intercept_, scaler), 1e-6)
    assert np.isnan(column(result, "p_value")).all()


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elasticnet"])
@pytest.mark.parametrize("target", ["price", "sold"])
def test_the_grid_reaches_past_the_chosen_strength(target, penalty):
    result = fit(houses(), target, penalty=penalty)
    tried, chosen = result["tuning"]["candidates"], result["tuning"]["chosen"]
    assert 0 < chosen < len(tried) - 1
    assert tried[chosen]["alpha"] == pytest.approx(result["penalty"]["alpha"])
    assert tried[chosen]["score"] == pytest.approx(min(each["score"] for each in tried), rel=1e-5)


def test_auto_turns_to_ridge_only_where_it_clearly_helps_or_must():
    cars = table("datasets/mtcars")
    assert sw.fit(cars, "mpg", features=["wt", "hp"]).result.penalty.kind == "none"
    assert "better than the plain fit" in sw.fit(cars, "mpg").result.penalty.reason
    assert "more terms than rows" in sw.fit(cars[:9], "mpg").result.penalty.reason


def test_firths_fit_adds_half_a_case_to_each_cell_of_a_separated_table():
    frame = pd.DataFrame({"g": list("a" * 20 + "b" * 14), "y": [0] * 12 + [1] * 8 + [0] * 14})
    result = sw.fit(frame, "y").to_dict()
    base = np.log(8.5 / 12.5)
    assert result["penalty"]["kind"] == "firth"
    np.testing.assert_allclose(column(result), [base, np.log(0.5 / 14.5) - base], 1e-8)


def test_components_are_mapped_back_to_the_columns():
    frame = houses()
    Z, scaler = standardised(frame)
    pca = decomposition.PCA(0.7).fit(Z)
    peer = linear_model.LinearRegression().fit(pca.transform(Z), frame.price)
    result = fit(frame, "price", pca=0.7)
    wanted = own_units(peer.coef_ @ pca.components_, peer.intercept_, scaler)
    np.testing.assert_allclose(column(result), wanted, 1e-8)
    np.testing.assert_allclose(result["pca"]["loadings"], pca.components_, atol=1e-8)


def test_twenty_components_predict_fat_from_its_spectra():
    model = sw.fit(table("modeldata/meats"), "fat", ignore=["water", "protein"], pca=20)
    assert score(model.to_dict(), "r2") > 0.93


def test_a_spline_finds_the_curve_in_horsepower():
    cars, only = table("ISLR/Auto"), {"features": ["horsepower"]}
    assert score(fit(cars, "mpg", **only), "r2") == pytest.approx(0.6, abs=0.015)
    assert score(fit(cars, "mpg", **only, terms="spline(horsepower, 4)"), "r2") > 0.67


def test_a_spline_spans_the_natural_cubics_with_knots_at_the_quartiles():
    x = np.random.default_rng(0).gamma(2, size=200)
    curve = CubicSpline(np.quantile(x, np.linspace(0, 1, 5)), [0, 3, 1, 2, 9], bc_type="natural")
    result = sw.fit({"x": x, "y": curve(x)}, "y", terms="spline(x, 4)").to_dict()
    assert result["fit"]["residual_sd"] < 1e-11


def test_added_terms_equal_the_same_columns_made_by_hand():
    frame = houses().rename(columns={"age": "age (years)"})
    age = frame["age (years)"]
    by_hand = frame.assign(a=np.log(frame["size"]), b=age**2, c=age**3)
    for level in ("north", "south", "west"):
        by_hand[level] = frame["size"] * (frame.area == level)
    features = ["size", "age (years)", "area"]
    terms = ["log(size)", "poly(`age (years)`, 3)", "size:area"]
    result = fit(frame, "price", features=features, terms=terms)
    wanted = fit(by_hand, "price", features=[*features, *list(by_hand)[-6:]])
    for field in ("estimate", "std_error"):
        np.testing.assert_allclose(column(result, field), column(wanted, field), 1e-7)
    names = [each["term"] for each in result["coefficients"]]
    assert names[6:10] == ["log(size)", "age (years)^2", "age (years)^3", "size:area[north]"]


def test_a_slope_for_each_level_needs_no_common_slope():
    result = fit(houses(), "price", features=["area"], terms="size:area")
    assert [each["term"] for each in result["coefficients"]][4] == "size:area[east]"


def test_a_log_target_is_scored_without_the_bias_of_going_back():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    frame = pd.DataFrame({"x": x, "y": np.exp(1 + 0.5 * x + rng.normal(size=len(x)))})
    truth = pd.DataFrame({"x": x[:200], "y": np.exp(1.5 + 0.5 * x[:200])})
    result = sw.fit(frame, "y", log_target=True, test=truth).to_dict()
    np.testing.assert_allclose(column(result), [1, 0.5], atol=0.02)
    assert score(result, "mae", "test") < 0.03 * truth.y.mean()


@pytest.mark.parametrize("target", ["price", "sold", "grade"])
def test_gradient_descent_reaches_the_exact_fit(target):
    frame = houses(150)
    result = fit(frame, target, solver="gd", learning_rate=0.4, steps=2500, folds=0)
    assert result["solver"]["converged"]
    for field in ("estimate", "std_error"):
        wanted = column(fit(frame, target, penalty="none"), field)
        np.testing.assert_allclose(column(result, field), wanted, 1e-4)


def test_a_search_passes_over_a_rate_that_diverges():
    result = fit(
        houses(), "price", solver="gd", learning_rate=[5, 0.1, 1e-4], steps=60, metric="mae"
    )
    assert result["solver"]["learning_rate"] == 0.1
    assert result["tuning"]["candidates"][0]["score"] is None


def test_costs_set_the_threshold_and_leave_the_probabilities_alone():
    frame = table("ISLR/Default")
    plain = sw.fit(frame, "default").to_dict()
    costed = sw.fit(frame, "default", cost={"fn": 9, "fp": 1}).to_dict()
    (_, false_alarms), (misses, _) = costed["validation"]["confusion"]
    assert costed["threshold"]["value"] == 0.1
    assert score(costed, "cost") == pytest.approx((9 * misses + false_alarms) / 10_000)
    assert score(costed, "recall") > 2 * score(plain, "recall")
    assert score(costed, "log_loss") == score(plain, "log_loss")


def test_thresholds_can_be_learnt():
    frame = table("ISLR/Default")
    assert sw.fit(frame, "default", threshold="balanced").result.threshold.value == 0.0333
    tuned, plain = (sw.fit(frame, "default", threshold=t).to_dict() for t in ("f1", 0.5))
    assert score(tuned, "f1") > score(plain, "f1") + 0.05


def test_a_ridge_that_wins_only_by_being_surer_does_not_replace_firths_fit():
    senators = table("Stat2Data/AlitoConfirmation")
    assert sw.fit(senators, "Vote").result.penalty.kind == "firth"


def test_a_level_that_the_solvers_sample_misses_is_still_fitted():
    frame = houses(1_500)
    frame.loc[[1, 4], ["area", "sold"]] = ["zoo", "yes"]
    result = fit(frame, "sold")
    assert (result["penalty"]["kind"], result["solver"]["converged"]) == ("firth", True)


def test_firths_fit_converges_on_nearly_dependent_columns():
    result = sw.fit(table("DAAG/carprice"), "Type", penalty="none", folds=0).result
    assert (result.penalty.kind, result.solver.converged) == ("firth", True)
