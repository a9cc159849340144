"""Predictions, their intervals, their parts and their flags, and the fitted rows' own figures."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from invented import houses
from real import table
from scipy.special import logit

import slopewise as sw

FOLDER = Path(__file__).parents[1] / "reference"
CASES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*_*.json"))}
FEATURES = ["size", "age", "area"]


def cases_with(key):
    chosen = {name: case for name, case in CASES.items() if key in case}
    return pytest.mark.parametrize("case", chosen.values(), ids=chosen)


def refit(case):
    frame = table("/".join(case["data"]))
    given = {n: case.get(n) for n in ("target", "positive", "features", "categorical", "weights")}
    terms = [":".join(pair) for pair in case.get("interactions", [])]
    return frame, sw.fit(frame, terms=terms, folds=0, **given)


def fit(target="price", frame=None, **options):
    frame = houses() if frame is None else frame
    return sw.fit(frame, target, **{"features": FEATURES, "folds": 0} | options)


@cases_with("first_rows")
def test_predictions_and_intervals_are_rs(case):
    frame, model = refit(case)
    found = model.predict(frame.iloc[model.residuals["row"][:3] - 1], interval=0.95)
    mean = "prediction" if case["task"] == "linear" else "probability"
    names = {
        "prediction": mean,
        "confidence": ["mean_low", "mean_high"],
        "interval": ["low", "high"],
    }
    for key in case["first_rows"][0]:
        np.testing.assert_allclose(found[names[key]], [r[key] for r in case["first_rows"]], 1e-6)


@cases_with("diagnostics")
def test_leverage_and_cooks_distance_are_rs(case):
    rows = refit(case)[1].residuals
    assert len(rows) == case["rows_used"]
    for name in ("leverage", "cooks_distance"):
        assert rows[name].max() == pytest.approx(case["diagnostics"][f"max_{name}"], rel=1e-6)


def test_residuals_name_the_fitted_rows_and_complete_the_target():
    frame = houses()
    frame.loc[[3, 7], "size"] = frame.loc[5, "price"] = np.nan
    rows = fit(frame=frame).residuals
    assert rows["row"].tolist() == [k + 1 for k in range(300) if k not in (3, 5, 7)]
    np.testing.assert_allclose(rows["fitted"] + rows["residual"], frame["price"][rows["row"] - 1])


def test_a_counted_row_has_one_line_with_the_figures_of_each_of_its_cases():
    frame = houses(80).assign(count=np.arange(80) % 4 + 1)
    counted = fit("sold", frame, weights="count", folds=5, penalty="none").residuals
    repeated = fit("sold", frame.loc[frame.index.repeat(frame["count"])]).residuals
    wanted = repeated.iloc[frame["count"].cumsum() - 1]
    np.testing.assert_allclose(counted.iloc[:, 1:], wanted.iloc[:, 1:], 1e-6)


def test_residuals_refuse_a_table_that_was_changed_after_the_fit():
    size = np.random.default_rng(0).normal(size=50)
    model = sw.fit({"size": size, "price": size + np.arange(50) % 3}, "price")
    saved = size.copy()
    size *= 1000
    assert not model.check({"size": saved}).findings
    with pytest.raises(sw.InputError, match="changed since the fit"):
        _ = model.residuals


@pytest.mark.parametrize(
    ("target", "plain", "bands"),
    [
        ("price", [], ["mean_low", "mean_high", "low", "high"]),
        ("sold", ["probability"], ["mean_low", "mean_high"]),
        (
            "grade",
            [f"probability[{c}]" for c in "ABC"],
            [f"mean_{side}[{c}]" for c in "ABC" for side in ("low", "high")],
        ),
    ],
)
def test_clean_rows_get_exactly_the_stated_columns(target, plain, bands):
    model, new = fit(target), houses(20, 1)
    assert list(model.predict(new)) == ["prediction", *plain]
    assert list(model.predict(new, interval=0.9)) == ["prediction", *plain, *bands]
    empty = model.predict(new[:0], interval=0.9)
    assert (len(empty), list(empty)) == (0, ["prediction", *plain, *bands])


@pytest.mark.parametrize("labels", [(False, True), (0, 1), (1.5, 2.5), ("No", "Yes")])
def test_classes_come_back_as_they_were_spelt(labels):
    frame = houses()
    frame["sold"] = [labels[each == "yes"] for each in frame["sold"]]
    model = fit("sold", frame, positive=labels[1])
    found = model.predict(frame)
    assert found["prediction"].tolist() == [labels[p >= 0.5] for p in found["probability"]]
    assert found["prediction"].dtype.kind == frame["sold"].dtype.kind


def test_results_are_of_the_callers_kind_and_keep_its_index():
    model, new = fit(), houses(5, 1).set_axis(list("edcba"))
    found = model.predict(new, keep="area")
    assert found.index.equals(new.index)
    assert found["area"].equals(new["area"])
    for other in (pl.from_pandas(new), pa.Table.from_pandas(new)):
        result = model.predict(other)
        assert type(result) is type(other)
        np.testing.assert_array_equal(result["prediction"], found["prediction"])


def test_columns_are_matched_by_name_and_every_absent_one_is_named():
    model, new = fit(), houses(9, 1)
    shuffled = new[["area", "sold", "age", "size"]].rename(columns=str.upper)
    assert model.predict(shuffled).equals(model.predict(new))
    with pytest.raises(sw.InputError, match="needs 'size', 'area'"):
        model.predict(new[["age"]])


def test_a_long_table_is_predicted_in_order_with_its_flags_in_place():
    model, new = fit("sold"), houses(50, 1)
    new.loc[7, "area"], new.loc[9, "size"] = "moon", np.nan
    long = pd.concat([new[:5]] * 30_000 + [new] * 4_000, ignore_index=True)
    short, found = model.predict(new), model.predict(long)
    wanted = pd.concat([short[:5]] * 30_000 + [short] * 4_000, ignore_index=True)
    pd.testing.assert_frame_equal(found, wanted)


def test_what_the_fit_never_met_counts_as_the_training_average_and_is_flagged():
    frame = houses()
    model = fit(frame=frame, terms="log(age)")
    new = {
        "size": [100, 100, None, 100, 1e4],
        "age": [30, 30, 30, 0, 30],
        "area": ["east", "moon", None, "east", "east"],
    }
    found = model.predict(new)
    b = dict(zip(model.coefficients["term"], model.coefficients["estimate"], strict=True))
    area = frame["area"].map(lambda level: b.get(f"area[{level}]", 0.0)).mean()
    moves = [
        0,
        area,
        area + b["size"] * (frame["size"].mean() - 100),
        b["log(age)"] * (np.log(frame["age"]).mean() - np.log(30)) - 30 * b["age"],
        b["size"] * 9_900,
    ]
    np.testing.assert_allclose(found["prediction"] - found["prediction"][0], moves, atol=1e-8)
    assert found["flag"].to_list() == [
        None,
        "unseen level in area",
        "missing value in size; missing value in area",
        "log of 0 or less in age",
        "value far outside the training range in size",
    ]
    with pytest.raises(sw.InputError, match=r"Unseen level in 'area'.* row 2 as \"moon\""):
        model.predict(new, unseen="error")


def test_gaps_that_the_fit_has_a_term_for_are_not_flagged():
    frame = houses()
    frame.loc[::3, ["size", "area"]] = None
    assert list(fit(frame=frame).predict(frame, unseen="error")) == ["prediction"]


@pytest.mark.parametrize("target", ["price", "sold", "grade"])
def test_a_row_that_overflows_has_no_prediction(target):
    model = fit(target, terms="poly(size, 3)")
    new = {"size": [1e200, 99], "age": [9, 9], "area": ["east"] * 2}
    found = model.predict(new, interval=0.9, explain=True)
    assert found["prediction"].is_null().to_list() == [True, False]
    assert model.check(new | {target: houses()[target][:2]}).findings[0].code == "extrapolation"


@pytest.mark.parametrize("target", ["price", "sold", "grade"])
def test_contributions_average_zero_and_add_up_to_the_margin(target):
    frame = houses()
    frame.loc[::4, "age"] = np.nan
    model = fit(target, frame, terms=["size:area", "spline(size, 3)"], log_target=target == "price")
    found = model.predict(frame, explain=True)
    suffix = "[C]" * (target == "grade")
    parts = found[[f"contribution[{name}]{suffix}" for name in [*FEATURES, "size:area"]]]
    np.testing.assert_allclose(parts.mean(), 0, atol=1e-9)
    if target == "price":
        margin = np.log(found["prediction"] / model.scorer.rule.smearing)
    elif target == "sold":
        margin = logit(found["probability"])
    else:
        margin = np.log(found["probability[C]"] / found["probability[A]"])
    np.testing.assert_allclose(found[f"baseline{suffix}"] + parts.sum(axis=1), margin, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": 95}, "such as 0.95"),
        ({"interval": "wide"}, "such as 0.95"),
        ({"unseen": "drop"}, "flag or error"),
        ({"keep": "id"}, "'id' is not a column"),
        ({"intervl": 0.9}, "Did you mean interval"),
    ],
)
def test_a_wrong_option_is_refused_with_its_remedy(options, message):
    with pytest.raises(sw.InputError, match=message):
        fit().predict(houses(5), **options)


def test_a_fit_with_no_rows_to_spare_refuses_intervals():
    rows = {"a": [1, 2, 4], "b": [3, 1, 1], "y": [1.0, 5.0, 2.0]}
    model = sw.fit(rows, "y", penalty="none", folds=0)
    np.testing.assert_allclose(model.predict(rows)["prediction"], rows["y"])
    with pytest.raises(sw.InputError, match="no intervals"):
        model.predict(rows, interval=0.95)


def test_tables_of_terms_have_the_columns_that_apply_as_floats():
    ridge, classes = fit(penalty="ridge", alpha=1), fit("grade")
    figures = ["estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high"]
    assert list(ridge.coefficients) == ["term", *figures]
    assert list(classes.coefficients) == ["class", "term", *figures, "odds_ratio"]
    assert (ridge.coefficients[figures].dtypes == np.float64).all()
    assert ridge.effects["term"][0] == "size"
    assert classes.effects["standardised"].abs().is_monotonic_decreasing


def test_a_flag_names_ten_surprises_and_counts_the_rest():
    X = np.random.default_rng(0).normal(size=(200, 31))
    frame = pd.DataFrame(X).add_prefix("x")
    new = frame.head(3).copy()
    new.iloc[0, :], new.iloc[1, 5:15] = np.nan, np.nan
    flags = sw.fit(frame, "x30", folds=0).predict(new)["flag"]
    assert flags[0] == "; ".join(f"missing value in x{j}" for j in range(10)) + " (and 20 more)"
    assert flags[1] == "; ".join(f"missing value in x{j}" for j in range(5, 15))
    assert pd.isna(flags[2])
