"""The binned summaries are right, keep the outliers, and do not grow with the rows."""

import json

import numpy as np
import pandas as pd
import pytest
from invented import houses
from matplotlib.figure import Figure
from sklearn import decomposition, linear_model, metrics, preprocessing

import slopewise as sw
from slopewise.report.plots.marks import points
from slopewise.results.plain import plain

FEATURES = ["size", "age", "area"]


def shape_of(model, column):
    return next(each for each in model.pictures.shapes if each.column == column)


@pytest.mark.parametrize("target", ["price", "sold", "grade"])
@pytest.mark.parametrize("rows", [300, 60_000])
def test_five_terms_take_under_25_kilobytes(target, rows):
    pictures = sw.fit(houses(rows), target, features=FEATURES).pictures
    assert len(json.dumps(plain(pictures), allow_nan=False)) < 25_000


def test_one_outlier_among_many_rows_still_shows():
    frame = houses(120_000)
    frame.loc[77_777, "price"] += 5_000
    model = sw.fit(frame, "price", features=FEATURES, folds=0)
    assert 77_777 not in model._analysis.evidence.sample.positions
    pictures = model.pictures
    assert points(pictures.residuals.errors.cloud)[1].max() == pytest.approx(5_000, abs=100)
    assert points(pictures.residuals.actual)[1].max() == pytest.approx(frame["price"].max(), abs=1)
    assert pictures.residuals.quantiles.y[-1] > 100
    assert pictures.leverage.flagged[0].where == "row 77,778"


def test_flagged_rows_have_the_hat_matrixs_leverage():
    frame = houses()
    X = np.column_stack([np.ones(len(frame)), frame[["size", "age"]]])
    hat = np.diag(X @ np.linalg.pinv(X))
    errors = frame["price"].to_numpy() - X @ np.linalg.lstsq(X, frame["price"])[0]
    standardised = errors / np.sqrt(errors @ errors / (len(X) - 3) * (1 - hat))
    for row in sw.fit(frame, "price", features=["size", "age"]).pictures.leverage.flagged[:3]:
        k = int(row.where.removeprefix("row ")) - 1
        assert (row.leverage, row.residual) == pytest.approx((hat[k], standardised[k]), rel=1e-3)


def test_a_shape_and_its_band_are_the_prediction_at_the_other_columns_mean():
    frame = houses()
    model = sw.fit(frame, "price", features=["size", "age"], terms=["spline(size, 3)"])
    shape = shape_of(model, "size")
    new = pd.DataFrame({"size": shape.x, "age": frame["age"].mean()})
    wanted, (trace,) = model.predict(new, interval=0.95), shape.traces
    for own, name in [
        (trace.values, "prediction"),
        (trace.low, "mean_low"),
        (trace.high, "mean_high"),
    ]:
        assert own == pytest.approx(wanted[name].tolist(), abs=0.06)


def test_a_shape_averages_probabilities_over_the_rows_through_interactions():
    frame = houses(2_000)
    model = sw.fit(frame, "sold", features=FEATURES, terms=["size:area"])
    area, size = shape_of(model, "area"), shape_of(model, "size")
    for column, values, shape in [("area", area.levels, area), ("size", size.typical, size)]:
        traced = dict(zip(shape.levels or shape.x, shape.traces[0].values, strict=True))
        for value in values:
            mean = model.predict(frame.assign(**{column: value}))["probability"].mean()
            assert traced[value] == pytest.approx(mean, abs=0.03)


def test_the_dots_of_a_shape_show_a_bend_that_the_model_missed():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 5_000)
    (trace,) = shape_of(sw.fit({"x": x, "y": x**2 + rng.normal(size=5_000)}, "y"), "x").traces
    assert np.ptp(trace.values) < 0.5
    assert trace.observed.y == pytest.approx(np.square(trace.observed.x), abs=0.2)


def test_near_copies_whose_effects_cancel_do_not_matter_most():
    rng = np.random.default_rng(0)
    a, driver, gap = rng.normal(size=(3, 2_000))
    y = driver + 0.2 * gap + 0.1 * rng.normal(size=2_000)
    model = sw.fit({"a": a, "b": a + 0.02 * gap, "driver": driver, "y": y}, "y")
    assert model.pictures.shapes[0].column == "driver"


def test_the_curve_counts_the_cases_above_each_threshold():
    frame = houses(2_000)
    model = sw.fit(frame, "sold", features=FEATURES, folds=0)
    p, sold = model.predict(frame)["probability"].to_numpy(), (frame["sold"] == "yes").to_numpy()
    (curve,) = model.pictures.curves
    above = p >= np.array(curve.thresholds)[:, None]
    assert curve.found == pytest.approx(above[:, sold].mean(axis=1), abs=2e-3)
    assert curve.alarms == pytest.approx(above[:, ~sold].mean(axis=1), abs=2e-3)
    area = np.trapezoid(curve.found, curve.alarms)
    assert area == pytest.approx(metrics.roc_auc_score(sold, p), abs=2e-3)
    assert np.array_equal(model.pictures.confusion, metrics.confusion_matrix(sold, p >= 0.5))


def test_the_plane_holds_the_fit_on_two_components():
    frame = houses(1_000)
    scaled = preprocessing.scale(frame[["size", "age"]])
    scores = decomposition.PCA(2).fit_transform(scaled)
    peer = linear_model.LogisticRegression(C=np.inf, tol=1e-10).fit(scores, frame["sold"])
    constant, *slopes = sw.fit(frame, "sold", features=["size", "age"]).pictures.plane.margins[1]
    assert constant == pytest.approx(peer.intercept_[0], rel=2e-3)
    assert np.abs(slopes) == pytest.approx(np.abs(peer.coef_[0]), rel=2e-3)


def test_the_path_is_the_lassos_on_standardised_terms():
    frame = houses()
    path = sw.fit(frame, "price", features=["size", "age"], penalty="lasso").pictures.path
    scaled = preprocessing.scale(frame[list(path.terms)])
    for alpha, values in zip(path.alphas, np.transpose(path.values), strict=True):
        peer = linear_model.Lasso(alpha, tol=1e-10).fit(scaled, frame["price"])
        assert values == pytest.approx(peer.coef_, abs=0.03)


def test_a_long_logistic_path_is_read_from_a_fold_without_another_fit():
    model = sw.fit(houses(40_000), "sold", features=FEATURES, penalty="ridge", folds=2)
    fits = model._analysis.tuner.learner._fits
    before = len(fits)
    assert model.pictures.path.fitted_to == "one training fold"
    assert len(fits) == before


def test_uneven_errors_are_traced_along_the_column_that_the_finding_names():
    frame = houses(4_000)
    noise = np.random.default_rng(1).normal(size=4_000) * np.where(frame["area"] == "south", 30, 5)
    model = sw.fit(frame.assign(price=frame["size"] + noise), "price", features=FEATURES)
    (errors,) = model.pictures.errors_along
    wanted = [30 if level == "south" else 5 for level in errors.levels]
    assert (errors.column, errors.spread) == ("area", pytest.approx(wanted, rel=0.1))


def test_a_fitted_model_traces_a_column_that_its_file_leaves_out(tmp_path):
    X = np.random.default_rng(0).normal(size=(2_000, 20))
    frame = pd.DataFrame(X).add_prefix("x").assign(y=X @ np.arange(20.0, 0, -1) + X[::-1, 0])
    model = sw.fit(frame, "y", folds=0)
    model.save(tmp_path / "model.json")
    x, y = model.plot.shape("x19", Figure().add_subplot()).lines[0].get_data()
    assert np.polyfit(x, y, 1)[0] == pytest.approx(1.0, abs=0.1)
    with pytest.raises(sw.InputError, match="no shape of 'x19'"):
        sw.load(tmp_path / "model.json").plot.shape("x19")


def test_the_shape_of_a_rare_event_is_its_mean_probability():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 15_000))
    frame = pd.DataFrame({"a": a, "b": b, "y": a + 2 * b - 7 + rng.logistic(size=len(a)) > 0})
    model = sw.fit(frame, "y", folds=0)
    shape = shape_of(model, "a")
    wanted = [model.predict(frame.assign(a=x))["probability"].mean() for x in shape.x]
    assert shape.traces[0].values == pytest.approx(wanted, abs=1e-4)
