"""The reported score is the one that new data would give."""

import numpy as np
import pandas as pd
import pytest
from invented import cells, column, fit, houses, score
from real import table
from sklearn import metrics

import slopewise as sw

FEATURES = ["size", "age", "area"]


def awkward_houses(gaps):
    """Return a table with gaps, and a level and a reference that some training folds lack."""
    frame = houses(240)
    frame.loc[7, "area"], frame.loc[11, "area"] = "zoo", "aaa"
    frame.loc[3::gaps, "age"], frame.loc[5 :: 2 * gaps, "area"] = np.nan, None
    return frame


@pytest.mark.parametrize("gaps", [3, 12])
@pytest.mark.parametrize(
    "options",
    [
        {"penalty": "none"},
        {"penalty": "ridge", "alpha": 20, "reference": {"area": "east"}},
        {"penalty": "lasso", "alpha": 1, "reference": {"area": "east"}},
        {"pca": 3, "reference": {"area": "east"}},
        {"penalty": "none", "terms": ["spline(age, 3)", "log(size)", "size:age"]},
        {"penalty": "none", "log_target": True, "weights": "size"},
    ],
    ids=str,
)
def test_fold_scores_from_summaries_equal_literal_refits(gaps, options):
    frame = awkward_houses(gaps)
    options = options | {"missing": "impute" if gaps == 3 else "drop"}
    cell = cells(frame, "price", **options)
    for k, fold in enumerate(fit(frame, "price", **options)["validation"]["folds"]):
        refit = fit(frame[cell != k], "price", folds=0, test=frame[cell == k], **options)
        for name, value in fold.items():
            assert value == pytest.approx(score(refit, name, "test"), rel=1e-8)


@pytest.mark.parametrize("target", ["sold", "grade"])
def test_class_scores_are_scikit_learns_on_literal_refits(target):
    frame = houses()
    cell, result = cells(frame, target), fit(frame, target, penalty="none")
    X = pd.get_dummies(frame[FEATURES], drop_first=True)
    for k, fold in enumerate(result["validation"]["folds"]):
        model = sw.LogisticRegression(C=np.inf).fit(X[cell != k], frame[target][cell != k])
        y, p = frame[target][cell == k], model.predict_proba(X[cell == k])
        chosen = model.classes_[p.argmax(axis=1)]
        two = {"pos_label": "yes"} if target == "sold" else {"average": "macro"}
        wanted = {
            "log_loss": metrics.log_loss(y, p),
            "auc": metrics.roc_auc_score(y, p[:, 1] if target == "sold" else p, multi_class="ovr"),
            "accuracy": metrics.accuracy_score(y, chosen),
            "f1": metrics.f1_score(y, chosen, **two),
        }
        assert {name: fold[name] for name in wanted} == pytest.approx(wanted, rel=1e-4)
    assert np.sum(result["validation"]["confusion"]) == len(frame)
    assert sum(each["cases"] for each in result["validation"]["calibration"]) % len(frame) == 0


def test_the_baseline_predicts_each_training_folds_mean():
    frame = houses()
    cell = cells(frame, "price")
    guess = np.array([frame.price[cell != k].mean() for k in cell])
    found = fit(frame, "price")["validation"]["metrics"]["mae"]
    assert found["baseline"] == pytest.approx(np.abs(frame.price - guess).mean())


def test_a_means_standard_error_is_that_of_the_fold_scores():
    validation = fit(houses(), "price")["validation"]
    each = [fold["mae"] for fold in validation["folds"]]
    assert validation["metrics"]["mae"]["std_error"] == pytest.approx(np.std(each, ddof=1) / 5**0.5)


def test_folds_are_even_within_each_class_and_follow_the_seed():
    frame = houses(303)
    cell = cells(frame, "grade")
    counts = pd.crosstab(frame.grade, cell)
    assert (counts.max(axis=1) - counts.min(axis=1)).max() <= 1
    assert np.ptp(np.bincount(cell)) <= 1
    assert (cell == cells(frame.assign(age=frame.age.mask(frame.age > 70)), "grade")).all()
    assert (cell != cells(frame, "grade", seed=1)).any()


def test_forward_folds_never_train_on_the_future():
    frame = houses().assign(day=np.random.default_rng(0).integers(0, 40, 300))
    cell = cells(frame, "price", time="day")
    spans = frame.day.groupby(cell).agg(["min", "max"])
    assert (spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all()
    last = fit(frame, "price", time="day", penalty="none")["validation"]["folds"][-1]
    refit = fit(frame[cell < 10], "price", penalty="none", test=frame[cell >= 10])
    assert last["rmse"] == pytest.approx(score(refit, "rmse", "test"))


def test_groups_show_that_repeated_people_give_no_skill():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(60, 40))).add_prefix("x")
    people = people.assign(y=rng.permutation(60) % 2, person=np.arange(60))
    frame = people.loc[people.index.repeat(10)]
    assert score(sw.fit(frame, "y", ignore="person").to_dict(), "auc") > 0.95
    # Among 60 people, an AUC of no skill has a standard deviation of 0.075.
    assert score(sw.fit(frame, "y", group="person").to_dict(), "auc") == pytest.approx(
        0.5, abs=0.15
    )


def test_with_time_and_groups_only_new_groups_are_scored():
    frame = houses().assign(day=np.arange(300), person=np.arange(300) // 7)
    result = fit(frame, "price", time="day", group="person", test_size=0.2)
    assert result["rows"]["test"] == 55
    assert 150 < result["validation"]["rows"] < 200


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"penalty": "lasso"},
        {"pca": "auto"},
        {"penalty": "elasticnet", "pca": 0.9},
        {"solver": "gd", "steps": 20, "alpha": [1, 100]},
    ],
    ids=str,
)
@pytest.mark.parametrize("metric", ["r2", "auc"])
def test_pure_noise_with_more_columns_than_rows_shows_no_skill(metric, options):
    scores = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        y = rng.normal(size=30) if metric == "r2" else rng.permutation(30) % 2
        frame = pd.DataFrame(rng.normal(size=(30, 40))).add_prefix("x").assign(y=y)
        scores.append(score(sw.fit(frame, "y", folds=3, **options).to_dict(), metric))
    assert np.mean(scores) < 0.05 if metric == "r2" else abs(np.mean(scores) - 0.5) < 0.15


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("price", {"penalty": "lasso", "terms": ["spline(size, 3)"], "log_target": True}),
        ("price", {"group": "street", "pca": "auto"}),
        ("sold", {"threshold": "f1", "penalty": "ridge"}),
        ("grade", {"time": "street"}),
    ],
)
def test_the_test_rows_values_change_nothing_in_the_model(target, options):
    frame = houses().assign(street=np.arange(300) // 10)
    options = options | {"test_size": 0.2}
    held = cells(frame, target, **options) < 0
    changed = frame.copy()
    changed.loc[held, ["size", "age", "area"]] = [1e9, np.nan, "abroad"]
    changed.loc[held, target] = frame[target].iloc[0]
    first, second = fit(frame, target, **options), fit(changed, target, **options)
    assert held.sum() == first["rows"]["test"] == 60
    for part in ("coefficients", "validation", "penalty", "threshold", "tuning", "findings", "pca"):
        assert first[part] == second[part]
    assert first["test"] != second["test"]


def test_counts_validate_like_the_expanded_table():
    counted = table("datasets/UCBAdmissions")
    expanded = counted.loc[counted.index.repeat(counted.Freq)].drop(columns="Freq")
    first = sw.fit(counted, "Admit", weights="Freq", robust="HC3").to_dict()
    second = sw.fit(expanded, "Admit", robust="HC3").to_dict()
    assert score(first, "auc") == pytest.approx(0.73, abs=0.01)
    for name in ("log_loss", "auc", "f1"):
        assert score(first, name) == pytest.approx(score(second, name), rel=1e-6)
    for field in ("estimate", "std_error", "marginal_effect"):
        np.testing.assert_allclose(column(first, field), column(second, field), 1e-7)
    assert first["fit"] == pytest.approx(second["fit"])


def test_counts_are_shared_with_the_test_rows_too():
    result = sw.fit(
        table("datasets/UCBAdmissions"), "Admit", weights="Freq", test_size=0.25
    ).to_dict()
    tested = np.sum(result["test"]["confusion"])
    assert tested + result["rows"]["cases"] == 4526
    assert tested == pytest.approx(4526 / 4, rel=0.1)
    assert score(result, "auc", "test") == pytest.approx(0.73, abs=0.04)
