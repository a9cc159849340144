"""Findings name the right things, on real tables and on awkward ones."""

import json
import re

import numpy as np
import pytest
from real import table

import slopewise as sw


def findings(data, target="y", **options):
    data = table(data) if isinstance(data, str) else data
    return {each.code: each for each in sw.fit(data, target=target, **options).findings}


def test_lending_club_names_the_states_without_a_bad_loan():
    loans = table("modeldata/lending_club")
    bad = (loans["Class"] == "bad").groupby(loans["addr_state"]).sum()
    found = findings(loans, "Class", features=["addr_state", "int_rate"])["separation"]
    assert found.columns == ("addr_state",)
    assert set(re.findall(r"\b[A-Z]{2}\b", found.message)) == set(bad.index[bad == 0])
    assert "Firth" in found.message


def test_auto_is_curved_in_horsepower():
    assert "spline(horsepower, 4)" in findings("ISLR/Auto", "mpg")["curvature"].fix


def test_longley_is_collinear():
    found = findings("datasets/longley", "Employed")["collinear"]
    assert {"GNP", "Year", "Population", "GNP.deflator"} <= set(found.columns)
    assert "Armed.Forces" not in found.columns


def test_ames_has_a_skewed_price_and_huge_houses_in_a_few_points():
    model = sw.fit(table("openintro/ames"), target="price")
    found = {each.code: each for each in model.findings}
    assert found["skewed_target"].fix == "--log-target"
    assert "2,182" in found["influential_rows"].message
    assert "area" in found["influential_rows"].columns
    assert "'Total.Bsmt.SF'" in found["aliased"].message
    assert len(found) == len(model.findings) < 10
    assert sum(each.severity == "warning" for each in model.findings) <= 4


@pytest.mark.parametrize("folds", [5, 0])
def test_default_gives_the_accuracy_of_always_answering_no(folds):
    found = findings("ISLR/Default", "default", folds=folds)["imbalance"]
    assert "'No' is 96.7% accurate" in found.message
    assert found.severity == "warning"


def test_petersens_firms_are_found_to_be_clusters():
    assert findings("sandwich/PetersenCL")["dependent_rows"].fix == "--cluster firm"


@pytest.mark.parametrize(
    ("change", "columns", "extent"),
    [
        ("a_cut_in_one_column", {"a"}, "completely"),
        ("a_cut_in_a_sum", {"a", "c"}, "completely"),
        ("an_amount_that_only_positives_have", {"e"}, "in part"),
        ("a_level_of_one_class", {"kind"}, "'kind' = s has no case"),
    ],
)
def test_separation_is_traced_to_no_more_than_its_cause(rates, change, columns, extent):
    found = findings(rates.planted(getattr(rates, change), "logistic", 1).columns())["separation"]
    assert set(found.columns) == columns
    assert extent in found.message


def test_separation_in_a_training_fold_alone_is_a_note(rates):
    made = rates.planted(rates.a_level_of_one_class, "logistic", 0)
    made.y[np.flatnonzero(made["kind"] == "s")[0]] = 1
    found = findings(made.columns())["separation"]
    assert (found.severity, found.columns) == ("note", ("kind",))
    assert "1 training fold" in found.message


@pytest.mark.parametrize(("options", "fate"), [({}, "left out"), ({"alpha": 1}, "shares")])
def test_a_dependent_term_is_named_under_any_penalty(options, fate):
    found = findings("openintro/satgpa", "fy_gpa", **options)["aliased"]
    assert set(found.columns) == {"sat_sum", "sat_v", "sat_m"}
    assert fate in found.message


def test_neither_levels_nor_powers_nor_products_count_as_collinear(rates):
    columns = rates.Table("linear", 0).columns()
    columns["a"] += 50
    columns["kind"][:3] = "a"
    assert "collinear" not in findings(columns, terms=["poly(a, 3)", "a:b"])


def test_the_estimate_without_influential_rows_is_that_of_a_refit(rates):
    columns = rates.planted(rates.five_rows_that_mask_each_other, "linear", 0).columns()
    message = findings(columns)["influential_rows"].message
    rows = [int(each) - 1 for each in re.findall(r"\d+", message.partition(" drag")[0])]
    assert sorted(rows) == [0, 100, 200, 300, 400]
    rest = sw.fit({name: np.delete(each, rows) for name, each in columns.items()}, target="y")
    assert f"to about {rest.result.coefficients[1].estimate:.3g}." in message


def test_a_log_is_not_offered_for_one_zero_in_a_long_table(rates):
    made = rates.Table("linear", 0, 60_000)
    made.y = np.exp(0.7 * made.target())
    made.y[9] = 0
    assert findings(made.columns())["skewed_target"].fix is None


def test_a_long_table_with_few_known_targets_is_checked(rates):
    made = rates.Table("linear", 0, 200_000)
    known = [9, 10, 11, 12, 13, 14]
    y = np.full(made.rows, np.nan)
    y[known] = made.target()[known]
    assert {"missing", "few_rows"} <= set(findings({"a": made["a"], "y": y}))


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("kind", ["noisy", "exact", "two classes", "three classes"])
@pytest.mark.parametrize(
    "options",
    [{}, {"weights": "w"}, {"alpha": 1}, {"pca": 1}, {"missing": "impute"}, {"solver": "gd"}],
    ids=str,
)
def test_checks_hold_up_under_every_kind_of_fit(rows, kind, options):
    rng = np.random.default_rng(rows)
    a, b, noise = rng.normal(size=(3, rows))
    b[0] = np.nan if "missing" in options else b[0]
    classes = np.array(["u", "v", "w"])[np.arange(rows) % (2 if kind == "two classes" else 3)]
    y = {"noisy": a + noise, "exact": 1 + 2 * a}.get(kind, classes)
    columns = {"a": a, "b": b, "w": rng.integers(1, 5, rows), "y": y}
    model = sw.fit(columns, target="y", folds=0, **options)
    json.dumps(model.to_dict(), allow_nan=False)
    assert not [each for each in model.findings if re.search(r"\b(nan|inf)\b", each.message)]


def test_a_column_whose_every_level_lacks_a_class_is_the_whole_cause():
    found = findings(table("nlme/Milk").query("Time < 6"), "Diet", folds=0, penalty="none")
    assert found["separation"].columns == ("Cow",)
    assert "Pooling" not in found["separation"].message


def test_separation_is_traced_past_columns_whose_effects_cancel():
    rng = np.random.default_rng(0)
    age, common = rng.normal(size=(2, 300))
    made = {f"x{k}": common + 1e-3 * rng.normal(size=300) for k in range(12)}
    found = findings({**made, "age": age, "y": age > 0.2}, folds=0, penalty="none")
    assert found["separation"].columns == ("age",)


def test_ridge_is_not_offered_where_it_was_tried_and_did_no_better():
    found = findings("nlme/Oats", "yield", features=["Block", "Variety", "nitro"])
    assert found["few_rows"].fix is None


def test_a_fit_shrunk_to_the_baseline_says_so_and_is_not_called_overfit():
    model = sw.fit(table("openintro/unemploy_pres"), "change")
    assert "shrinks every effect to nothing" in str(model)
    assert "overfit" not in [each.code for each in model.findings]


def test_a_model_without_skill_is_not_also_called_miscalibrated():
    found = findings("Ecdat/Garch", "day")
    assert "no_better_than_baseline" in found
    assert "miscalibrated" not in found


def test_a_steady_trend_is_no_leak():
    assert "leakage" not in findings("dslabs/temp_carbon", "carbon_emissions", features=["year"])


def test_a_formula_is_found_among_more_terms_than_rows():
    assert set(findings("Stat2Data/Pollster08", "Margin")["leakage"].columns) == {"McCain", "Obama"}


def test_months_written_as_parts_of_a_year_are_a_clock(rates):
    made = rates.planted(rates.errors_in_series, "linear", 0)
    made.x["e"] = (1970 + np.arange(made.rows) / 12).round(6)
    assert findings(made.columns())["dependent_rows"].fix == "--time e"


def test_of_overlapping_columns_only_one_that_adds_nothing_is_offered_up(rates):
    made = rates.planted(rates.a_near_copy, "linear", 0)
    made.signal += 3 * made["a"]
    assert findings(made.columns())["collinear"].fix == "--ignore e"
    assert findings("DAAG/nihills", "timef")["collinear"].fix == "--penalty ridge"


def test_an_id_that_repeats_and_an_empty_column_are_named(rates):
    made = rates.Table("linear", 0)
    made.x |= {"shop_id": made.rng.integers(40, size=made.rows), "e": np.full(made.rows, np.nan)}
    found = findings(made.columns())
    assert found["identifier"].fix == "--ignore shop_id"
    assert found["constant"].columns == ("e",)


def test_a_long_fix_is_broken_between_its_options():
    text = str(sw.fit(table("Ecdat/Yogurt"), "price.weight"))
    assert "--terms 'spline(price.yoplait, 4)'" in text


def test_a_levels_standardised_size_has_the_sign_of_its_estimate():
    for each in sw.fit(table("nlme/Oats"), "yield").result.coefficients[1:]:
        assert each.standardised * each.estimate > 0


def test_a_real_signal_that_validation_cannot_see_is_only_a_note(rates):
    made = rates.Table("logistic", 0, 300)
    made.signal *= 0.35
    assert findings(made.columns())["no_better_than_baseline"].severity == "note"


def test_a_bend_in_number_codes_is_met_by_a_category(rates):
    made = rates.Table("linear", 0)
    made.x["e"] = made.rng.integers(1, 4, made.rows)
    made.signal += 2 * (made["e"] == 2)
    assert findings(made.columns())["curvature"].fix == "--categorical e"
    assert "curvature" not in findings(made.columns(), categorical="e")
