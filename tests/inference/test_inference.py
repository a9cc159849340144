"""Errors, tests and effects, held against their definitions."""

import numpy as np
import pandas as pd
import pytest
from invented import column, fit, houses
from scipy import stats
from scipy.linalg import fractional_matrix_power
from scipy.special import expit, softmax

import slopewise as sw


def design(frame):
    X = pd.get_dummies(frame[["size", "age", "area"]], drop_first=True).to_numpy(float)
    return np.column_stack([np.ones(len(X)), X])


@pytest.mark.parametrize(("kind", "power"), [("HC0", 0), ("HC2", 0.5), ("HC3", 1), ("cluster", 0)])
def test_many_class_sandwiches_equal_the_row_by_row_formula(kind, power):
    frame = houses(150).assign(street=np.arange(150) // 5)
    result = fit(frame, "grade", **{"cluster": "street"} if kind == "cluster" else {"robust": kind})
    X, B = design(frame), column(result).reshape(2, -1)
    p = softmax(np.column_stack([np.zeros(150), X @ B.T]), axis=1)[:, 1:]
    rows = [np.kron(np.eye(2), x) for x in X]
    spreads = [np.diag(each) - np.outer(each, each) for each in p]
    bread = np.linalg.inv(sum(Z.T @ W @ Z for Z, W in zip(rows, spreads, strict=True)))
    residuals = pd.get_dummies(frame.grade).to_numpy(float)[:, 1:] - p
    scores = np.array(
        [
            Z.T @ fractional_matrix_power(np.eye(2) - W @ Z @ bread @ Z.T, -power).real @ r
            for Z, W, r in zip(rows, spreads, residuals, strict=True)
        ]
    )
    if kind == "cluster":
        scores = scores.reshape(30, 5, -1).sum(axis=1) * (30 / 29) ** 0.5
    wanted = np.sqrt(np.diag(bread @ scores.T @ scores @ bread))
    np.testing.assert_allclose(column(result, "std_error"), wanted, 1e-7)


def test_a_categorys_joint_test_is_the_f_test_of_leaving_it_out():
    frame = houses()
    full, smaller = fit(frame, "price"), fit(frame, "price", features=["size", "age"])
    gain = (smaller["fit"]["deviance"] - full["fit"]["deviance"]) / 3
    statistic = gain / full["fit"]["residual_sd"] ** 2
    wanted = {"effect": "area", "degrees_of_freedom": 3, "statistic": statistic}
    assert full["joint_tests"] == [
        pytest.approx(wanted | {"p_value": stats.f.sf(statistic, 3, 294)})
    ]


@pytest.mark.parametrize("target", ["price", "sold"])
@pytest.mark.parametrize("options", [{}, {"robust": "HC1"}, {"cluster": "street"}], ids=str)
def test_a_row_of_weight_zero_is_an_absent_row(target, options):
    frame = houses().assign(w=np.arange(300) % 4, street=np.arange(300) // 6)
    first, second = (fit(f, target, weights="w", **options) for f in (frame, frame[frame.w > 0]))
    assert first["rows"]["used"] == 225
    np.testing.assert_allclose(column(first, "ci_low"), column(second, "ci_low"), 1e-9)


@pytest.mark.parametrize("target", ["sold", "grade"])
@pytest.mark.parametrize("options", [{"robust": "HC1"}, {"robust": "HC2"}, {"cluster": "street"}])
def test_counts_give_the_errors_of_repeated_rows(target, options):
    frame = houses(120).assign(w=1 + np.arange(120) % 3, street=np.arange(120) // 6)
    counted = fit(frame, target, weights="w", **options)
    repeated = fit(frame.loc[frame.index.repeat(frame.w)], target, **options)
    np.testing.assert_allclose(column(counted, "std_error"), column(repeated, "std_error"), 1e-7)


def test_hc3_is_undefined_only_for_the_level_with_one_row():
    frame = houses()
    frame.loc[0, "area"] = "zoo"
    result = fit(frame, "price", robust="HC3")
    wanted = column(fit(frame[1:], "price", robust="HC3"), "std_error")
    np.testing.assert_allclose(column(result, "std_error"), [*wanted, np.nan], 1e-8)
    assert "fitted exactly" in result["uncertainty"]["reason"]


@pytest.mark.parametrize(
    ("rows", "options", "reason"),
    [(50, {"cluster": "one"}, "only one"), (3, {"folds": 0}, "degrees of freedom")],
)
def test_undefined_errors_are_null_with_a_reason(rows, options, reason):
    result = fit(
        houses(rows).assign(one=1), "price", features=["size", "age"], penalty="none", **options
    )
    assert np.isnan(column(result, "std_error")).all()
    assert reason in result["uncertainty"]["reason"]


def test_marginal_effects_are_average_slopes_and_average_changes():
    frame = houses()
    result = fit(frame, "sold")
    X, beta = design(frame), column(result)
    p = expit(X @ beta)
    east = X[:, :3] @ beta[:3]
    slopes = beta[1:3] * 10 * np.mean(p * (1 - p))
    changes = [np.mean(expit(east + b) - expit(east)) for b in beta[3:]]
    np.testing.assert_array_equal(column(result, "step")[1:], [10, 10, 1, 1, 1])
    np.testing.assert_allclose(
        column(result, "marginal_effect")[1:] / 100, [*slopes, *changes], 1e-6
    )
    np.testing.assert_allclose(column(result, "odds_ratio_per_step")[1], np.exp(10 * beta[1]))


@pytest.mark.parametrize("target", ["price", "sold"])
def test_nearly_dependent_terms_keep_their_robust_errors(target):
    frame = houses().assign(year=lambda f: 1950 + f.age, since=lambda f: f.age - 40)
    far, near = (
        fit(frame, target, features=[name], terms=f"poly({name}, 4)", robust="HC3")
        for name in ("year", "since")
    )
    assert far["solver"]["condition"] > 1e7
    assert column(far, "statistic")[-1] == pytest.approx(column(near, "statistic")[-1], rel=1e-5)


@pytest.mark.parametrize("robust", [None, "HC3"])
@pytest.mark.parametrize("target", ["price", "sold", "grade"])
def test_an_estimators_summary_is_the_table_that_fit_gives(target, robust):
    frame = houses()
    X, y = frame[["size", "age"]], frame[target]
    model = sw.LinearRegression() if target == "price" else sw.LogisticRegression(C=np.inf)
    records = model.fit(X, y).summary(X, y, robust=robust).coefficients
    wanted = fit(frame, target, features=list(X), robust=robust)["coefficients"]
    assert [(r["term"], r["class"]) for r in records] == [(w["term"], w["class"]) for w in wanted]
    for field in ("estimate", "std_error", "p_value", "ci_high", "odds_ratio"):
        found, right = (column({"coefficients": each}, field) for each in (records, wanted))
        np.testing.assert_allclose(found, right, 1e-6)


def test_a_summary_is_refused_for_a_penalty_or_other_rows():
    frame = houses()
    X = frame[["size", "age"]]
    with pytest.raises(sw.InputError, match="Refit with C="):
        sw.LogisticRegression().fit(X, frame.sold).summary(X, frame.sold)
    with pytest.raises(sw.InputError, match="fitted to"):
        sw.LinearRegression().fit(X, frame.price).summary(X[:50], frame.price[:50])


def test_a_step_is_whole_for_whole_numbers_and_short_for_a_steep_effect():
    frame = houses().assign(
        north=lambda f: (f.area == "north") * 1, twin=lambda f: f["size"] + f.age / 1e3
    )
    result = fit(frame, "sold", features=["north", "size", "twin"])
    np.testing.assert_array_equal(column(result, "step")[1:], [1, 0.01, 0.01])
