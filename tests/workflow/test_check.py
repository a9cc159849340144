"""`check` is quiet on fresh rows from the training source, and names what has changed."""

import numpy as np
import pandas as pd
import pytest
from invented import houses
from real import table

import slopewise as sw

FEATURES = ["size", "age", "area"]


@pytest.fixture(scope="module")
def model():
    return sw.fit(houses(600), "price", features=FEATURES)


def warnings(found):
    return [(each.code, *each.columns) for each in found.findings if each.severity == "warning"]


@pytest.mark.parametrize("rows", [1, 5, 30, 300, 30_000])
def test_fresh_rows_raise_nothing(model, rows):
    alarms = [bool(model.check(houses(rows, seed)).findings) for seed in range(1, 21)]
    assert sum(alarms) <= 1


@pytest.mark.parametrize(
    ("name", "target"), [("ISLR/Default", "default"), ("ggplot2/diamonds", "price")]
)
def test_the_other_half_of_a_real_table_has_not_drifted(name, target):
    frame = table(name).sample(10_000, random_state=0)
    found = sw.fit(frame[:5_000], target).check(frame[5_000:])
    assert "drift" not in [each.code for each in found.findings]


@pytest.mark.parametrize(
    ("name", "change", "code", "words"),
    [
        ("size", lambda x: x + 40, "drift", "in training"),
        ("size", lambda x: 120 + (x - 120) / 3, "drift", "and up to"),
        ("size", lambda x: x * 0 + 99, "drift", "100% of the rows"),
        ("size", lambda x: x / 1000, "drift", "1,000 times smaller"),
        ("size", lambda x: x * 10.76, "drift", "change of units"),
        ("age", lambda x: x * 1.8 + 32, "drift", "change of units"),
        ("size", lambda x: x.where(x.index % 3 > 0), "drift", "missing in 33%"),
        ("size", lambda x: x * np.nan, "drift", "missing in 100%"),
        ("area", lambda x: x.where(x.index % 2 > 0, "west"), "drift", "is 'west'"),
        (
            "area",
            lambda x: x.where(x.index != 6, "moon"),
            "unseen_levels",
            "'moon', first on row 7",
        ),
        ("area", lambda x: x + "?", "unseen_levels", "300 of 300"),
        ("size", lambda x: x.where(x.index != 6, -999), "extrapolation", "reaches -999"),
    ],
)
def test_a_changed_column_is_named(model, name, change, code, words):
    new = houses(300, 1)[FEATURES]
    found = model.check(new.assign(**{name: change(new[name])}))
    assert warnings(found)[0] == (code, name)
    assert words in found.findings[0].message
    assert ("units" in found.findings[0].message) == ("units" in words or "times" in words)


def test_a_small_shift_is_no_finding_however_sure(model):
    new = houses(200_000, 1)[FEATURES]
    assert not model.check(new.assign(age=new["age"] + 1)).findings


def test_metrics_are_those_of_the_predictions_beside_the_validated_ones(model):
    new = houses(200, 1)
    new.loc[:9, "price"] = np.nan
    found, errors = model.check(new).to_dict(), model.predict(new)["prediction"] - new["price"]
    assert found["rows"] == {"read": 200, "flagged": 0, "scored": 190}
    assert found["metrics"]["rmse"]["value"] == pytest.approx((errors**2).mean() ** 0.5)
    assert found["metrics"]["mae"]["validated"] == model.result.validation.metrics["mae"].value
    assert not found["findings"]
    for unscored in (new[FEATURES], new.assign(price=None)):
        assert model.check(unscored).to_dict()["metrics"] is None


@pytest.mark.parametrize("target", ["price", "sold", "grade"])
def test_a_broken_relation_is_found_though_every_column_looks_the_same(target):
    new = houses(300, 1)
    new[target] = new[target].to_numpy()[::-1]
    found = sw.fit(houses(600), target, features=FEATURES).check(new)
    assert warnings(found) == [("drift", target)]
    assert "worse than it did in validation" in found.findings[0].message


def test_a_new_class_is_named_and_left_unscored():
    new = houses(100, 1)
    new.loc[:4, "grade"] = "D"
    found = sw.fit(houses(), "grade", features=FEATURES).check(new)
    assert (warnings(found), found.result.rows.scored) == ([("unseen_levels", "grade")], 95)


def test_long_tails_foretell_a_few_new_levels_and_far_values():
    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        wealth, town = rng.lognormal(0, 1, rows), rng.zipf(1.8, rows).astype(str)
        return {"wealth": wealth, "town": np.char.add("t", town), "y": rng.normal(size=rows)}

    found = sw.fit(draw(500, 0), "y").check(draw(20_000, 1))
    assert {(each.code, each.severity) for each in found.findings} == {
        ("unseen_levels", "note"),
        ("extrapolation", "note"),
    }


def test_later_dates_are_no_drift_until_they_are_far_off():
    frame = houses(1_000).assign(day=pd.date_range("2020-01-01", periods=1_000))
    model = sw.fit(frame[:400], "price", features=[*FEATURES, "day"])
    assert not model.check(frame[400:550]).findings
    assert "2020-01-01 to 2021-02-03" in model.check(frame[900:]).findings[0].message


def test_the_text_fits_a_terminal_and_obeys_no_label(model):
    new = houses(50, 1).assign(area="\x1b[2J" + "x" * 200, size=1e30)
    lines = str(model.check(new)).splitlines()
    assert all(len(line) <= 80 and line.isprintable() for line in lines)
