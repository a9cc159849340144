"""A table goes in as it is, and every row and column is accounted for."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from invented import column, fit, houses, score
from real import table

import slopewise as sw

every_task = pytest.mark.parametrize("target", ["price", "sold", "grade"])


def terms(result):
    return [each["term"] for each in result["coefficients"]]


def test_ames_uses_every_row_and_predicts_well():
    result = sw.fit(table("openintro/ames"), "price").to_dict()
    assert result["rows"]["used"] == result["rows"]["read"] == 2930
    assert len(result["columns"]) == 82
    assert score(result, "r2") >= 0.85
    assert all(each["std_error"] is None for each in result["coefficients"])
    json.dumps(result, allow_nan=False)


@every_task
@pytest.mark.parametrize(("times", "plus"), [(1e9, 0), (1e-9, 0), (1, 1.7e12)])
def test_a_columns_units_change_only_its_coefficient_and_the_intercept(target, times, plus):
    frame = houses()
    plain, changed = fit(frame, target), fit(frame.assign(age=frame.age * times + plus), target)
    names = np.array(terms(plain))
    for field in ("estimate", "std_error"):
        back = column(changed, field) * np.where(names == "age", times, 1)
        slopes = names != "Intercept"
        np.testing.assert_allclose(back[slopes], column(plain, field)[slopes], 1e-9)
    for name, metric in plain["validation"]["metrics"].items():
        assert score(changed, name) == pytest.approx(metric["value"], rel=1e-6)


@every_task
def test_the_order_of_the_rows_does_not_change_the_fit(target):
    frame = houses()
    wanted = column(fit(frame, target))
    for other in (frame.sample(frac=1, random_state=1), frame.sort_values([target, "area"])):
        np.testing.assert_allclose(column(fit(other, target)), wanted, 1e-9)


def test_every_kind_of_table_gives_the_same_model(tmp_path):
    frame = houses()
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    wanted = column(fit(frame, "price"))
    others = pl.from_pandas(frame), pa.table(frame), tmp_path / "t.csv", tmp_path / "t.parquet"
    for other in others:
        np.testing.assert_array_equal(column(fit(other, "price")), wanted)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [((0, 1), 1), (("Yes", "No"), "Yes"), ((True, False), True), (("common", "rare"), "rare")],
)
def test_the_positive_class_is_yes_true_or_1_and_else_the_rarer(labels, positive):
    frame = houses()
    result = fit(frame.assign(y=np.where(frame.sold == "no", *labels)), "y")
    assert (result["task"], result["positive"]) == ("logistic", positive)


def test_choosing_the_other_class_flips_every_sign():
    frame = houses()
    np.testing.assert_allclose(
        column(fit(frame, "sold", positive="NO")), -column(fit(frame, "sold"))
    )


def test_the_task_can_be_overruled():
    frame = houses().assign(rooms=lambda f: f["size"] // 70, flag=lambda f: f.sold == "yes")
    assert fit(frame, "rooms")["task"] == "linear"
    assert fit(frame, "rooms", task="logistic", features=["age"])["task"] == "multinomial"
    assert fit(frame, "flag", task="linear")["task"] == "linear"


def test_another_reference_gives_the_differences_from_it():
    frame = houses()
    first = dict(zip(terms(result := fit(frame, "price")), column(result), strict=True))
    result = fit(frame, "price", reference={"area": "north"})
    other = dict(zip(terms(result), column(result), strict=True))
    assert other["area[west]"] == pytest.approx(first["area[west]"] - first["area[north]"])
    assert other["area[east]"] == pytest.approx(-first["area[north]"])


def test_a_declared_order_sets_the_reference():
    frame = houses()
    frame["area"] = pd.Categorical(frame.area, ["west", "east", "south", "north"], ordered=True)
    assert terms(fit(frame, "price"))[3:] == ["area[east]", "area[south]", "area[north]"]


def test_dropped_rows_are_counted_by_reason_and_still_validated():
    frame = houses()
    frame.loc[[4, 9], "price"] = np.nan
    frame.loc[20:49, "age"] = np.nan
    result = fit(frame, "price", test_size=0.1)
    rows = result["rows"]
    assert (
        rows["read"]
        == 300
        == rows["used"] + rows["test"] + sum(d["count"] for d in rows["dropped"])
    )
    assert rows["dropped"][0] == {
        "reason": "no value for 'price'",
        "count": 2,
        "first_rows": [5, 10],
    }
    assert "'age'" in rows["dropped"][1]["reason"]
    assert result["validation"]["rows"] == 298 - rows["test"]
    np.testing.assert_allclose(column(fit(frame, "price")), column(fit(frame.dropna(), "price")))


def test_many_gaps_are_imputed_with_the_mean_and_an_indicator():
    frame = houses()
    frame.loc[::3, "age"], frame.loc[1::4, "area"] = np.nan, None
    result = fit(frame, "price")
    by_hand = frame.assign(
        age=frame.age.fillna(frame.age.mean()),
        area=frame.area.fillna("zz"),
        gap=frame.age.isna() * 1.0,
    )
    wanted = fit(by_hand, "price", features=["size", "age", "area", "gap"])
    assert terms(result)[-2:] == ["area[missing]", "age[missing]"]
    np.testing.assert_allclose(column(result), column(wanted), 1e-9)
    assert np.isnan(column(result, "p_value")).all()
    assert "'age'" in result["uncertainty"]["reason"]


def test_columns_that_cannot_help_are_left_out_and_their_gaps_cost_no_rows():
    frame = houses()[["size", "price"]].assign(
        name=[f"house {k}" for k in range(300)], house_id=np.arange(300) * 7, one=1.0, none=np.nan
    )
    frame.loc[:100, ["name", "one"]] = None
    result = sw.fit(frame.assign(year=1700 + np.arange(300)), "price").to_dict()
    assert terms(result) == ["Intercept", "size", "year"]
    assert result["rows"]["used"] == 300
    assert [c["name"] for c in result["columns"] if c["kind"] == "ignored"] == list(frame)[2:]


@every_task
def test_the_later_of_dependent_terms_is_left_out(target):
    frame = houses().assign(total=lambda f: f["size"] + f.age, zone=lambda f: f.area == "north")
    result = fit(frame, target, features=["size", "age", "total", "area", "zone"])
    assert terms(result) == terms(fit(frame, target))
    np.testing.assert_allclose(column(result), column(fit(frame, target)), 1e-8)


def test_a_date_is_a_trend_in_days():
    days = np.arange(0, 200, 2)
    frame = pd.DataFrame({"day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")})
    result = sw.fit(frame.assign(y=5 + 0.25 * days + (-1) ** np.arange(100) * 0.01), "y").to_dict()
    assert result["columns"][0]["kind"] == "date"
    assert column(result)[1] == pytest.approx(0.25, rel=1e-4)


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("prize", {}, "Did you mean 'price'"),
        ("price", {"feature": ["size"]}, "Did you mean features"),
        ("price", {"features": ["price"]}, "is the target"),
        ("one", {}, "only one value"),
        ("word", {}, "only one class"),
        ("name", {}, "limit is 100 classes"),
        ("sold", {"task": "linear"}, "needs numbers"),
        ("sold", {"positive": "maybe"}, "'no', 'yes'"),
        ("sold", {"log_target": True}, "does not apply"),
        ("price", {"threshold": 0.3}, "does not apply"),
        ("price", {"penalty": "firth"}, "does not apply"),
        ("signed", {"log_target": True}, "'signed' goes down to"),
        ("price", {"terms": ["log(signed)"]}, "'signed' goes down to"),
        ("price", {"terms": ["poly(area, 2)"]}, "'area' holds labels"),
        ("price", {"terms": ["spline(one, 4)"]}, "'one' has 1"),
        ("price", {"weights": "signed"}, "negative on row"),
        ("price", {"group": "area"}, "'area' has 4 groups"),
        ("price", {"time": "area"}, "needs numbers or dates"),
        ("price", {"features": ["gappy"], "missing": "error"}, "'gappy' has no value on row 3"),
        ("price", {"features": ["one"]}, "No column is left"),
        ("price", {"features": ["huge"]}, "'huge' reaches beyond"),
        ("price", {"reference": {"area": "up"}}, "'east', 'north'"),
        ("price", {"pca": 9}, "more components"),
        ("price", {"folds": 1}, "--folds must be"),
        ("price", {"alpha": -1}, "--alpha must be"),
        ("price", {"penalty": "rigde"}, "one of auto, none"),
        ("price", {"steps": 10}, "--solver gd"),
        ("price", {"solver": "gd", "learning_rate": 5}, "Lower the learning rate"),
        ("sold", {"cost": {"miss": 2}}, "fn=AMOUNT"),
        ("rare", {}, "Class 'yes' of 'rare' has 2 rows"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(target, options, words):
    frame = houses().assign(
        one=1.0,
        word="same",
        name=[f"n{k}" for k in range(300)],
        signed=lambda f: f.price - 300,
        gappy=lambda f: f.age.mask(f.index == 2),
        huge=lambda f: f.age * 1e200,
        rare=["yes"] * 2 + ["no"] * 298,
    )
    with pytest.raises(sw.InputError, match=words):
        fit(frame, target, **options)


def test_too_many_levels_are_refused_by_name():
    frame = pl.DataFrame({"code": [f"c{k % 5001}" for k in range(30_000)], "y": range(30_000)})
    with pytest.raises(sw.InputError, match="'code' has 5,001 levels"):
        sw.fit(frame, "y")


def test_a_long_table_with_few_targets_is_still_sampled():
    x = np.random.default_rng(0).normal(size=400_000)
    y = np.where(np.arange(len(x)) % 4_000 == 13, x**2, np.nan)
    assert "curvature" in {each.code for each in sw.fit({"x": x, "y": y}, "y").findings}


def test_rows_that_only_validation_exposes_are_named():
    findings = sw.fit(table("openintro/ames"), "price").findings
    (message,) = (each.message for each in findings if each.code == "influential_rows")
    assert all(row in message for row in ("1,499", "2,181", "2,182"))


@pytest.mark.parametrize("repeated", [{}, {"twin": 2.0}], ids=["independent", "aliased"])
def test_a_small_logistic_fit_counts_a_pass_for_every_step(repeated):
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    table = {"x": x, "y": x + noise > 0} | {name: by * x for name, by in repeated.items()}
    solver = sw.fit(table, "y", folds=0).result.solver
    assert solver.passes > solver.steps > 3
