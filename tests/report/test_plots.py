"""`model.plot` draws the right numbers on the axes that it is given."""

import io
import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from invented import houses
from matplotlib.figure import Figure

import slopewise as sw
from slopewise.errors import InputError

FEATURES = ["size", "age", "area"]
EVERY_MODEL = {"effects", "shape", "importance", "leverage", "scores"}
LINEAR = {"predicted", "residuals", "quantiles"}
CLASSES = {"roc", "precision_recall", "calibration", "confusion", "decision_boundary"}


def axes():
    return Figure().add_subplot()


@pytest.mark.parametrize(
    ("target", "options", "wanted"),
    [
        ("price", {"penalty": "lasso"}, LINEAR | {"validation_curve", "coefficient_path"}),
        ("price", {"solver": "gd", "log_target": True}, LINEAR | {"loss_curve"}),
        ("sold", {"cost": {"fn": 5}}, CLASSES | {"thresholds", "cost"}),
        ("grade", {"pca": "auto"}, CLASSES | {"validation_curve", "explained_variance"}),
    ],
)
def test_each_plot_that_applies_draws_on_the_given_axes(target, options, wanted):
    plots = sw.fit(houses(), target, features=FEATURES, **options).plot
    settings = dict(matplotlib.rcParams)
    assert set(plots) >= EVERY_MODEL | wanted
    for name in plots:
        ax = axes()
        assert getattr(plots, name)(ax=ax) is ax
        assert ax.has_data()
        assert ax.get_xlabel()
    assert dict(matplotlib.rcParams) == settings


def test_a_plot_that_does_not_apply_names_those_that_do():
    plots = sw.fit(houses(), "price", features=FEATURES).plot
    with pytest.raises(InputError, match=r"no roc plot\. It has .*residuals"):
        plots.roc()
    with pytest.raises(InputError, match="Name one of 'size'"):
        plots.shape("colour")


def test_without_axes_a_pyplot_figure_is_made():
    from matplotlib import pyplot

    ax = sw.fit(houses(), "price", features=FEATURES).plot.shape("age")
    assert pyplot.gca() is ax
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "predicted price")
    pyplot.close(ax.figure)


def test_effects_are_odds_ratios_for_the_step_that_is_named():
    model = sw.fit(houses(), "sold", features=["size"])
    ax, size = model.plot.effects(ax=axes()), model.result.coefficients[1]
    assert [each.get_text() for each in ax.get_yticklabels()] == ["size +10"]
    *_, interval, dot = ax.lines
    assert dot.get_xdata() == pytest.approx([np.exp(10 * size.estimate)])
    assert interval.get_xdata()[:2] == pytest.approx(np.exp([10 * size.ci_low, 10 * size.ci_high]))


def test_the_cost_curve_passes_through_the_validated_cost():
    model = sw.fit(houses(), "sold", features=FEATURES, cost={"fn": 4, "fp": 1})
    (point,) = model.plot.cost(ax=axes()).lines[-1].get_xydata()
    assert point == pytest.approx([0.2, model.result.validation.metrics["cost"].value], rel=2e-3)


def test_dollar_signs_are_never_read_as_mathematics():
    broken = r"$\nonsense{$"
    frame = houses().rename(columns={"size": broken, "grade": "$x^2$"})
    frame["$x^2$"] = frame["$x^2$"].replace({"A": broken})
    frame["area"] = frame["area"].replace({"east": broken})
    plots = sw.fit(frame, "$x^2$", features=[broken, "area"]).plot
    for name in ("effects", "shape", "confusion", "importance"):
        file = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            getattr(plots, name)(ax=axes()).figure.savefig(file, format="svg")
        assert re.search(f">[^<]*{re.escape(broken)}[^<]*</text>", file.getvalue())


@pytest.mark.parametrize("x", [1.7e12 + np.arange(200) * 1e3, np.arange(200) * 1e-9])
def test_ticks_differ_whatever_the_offset_or_units(x):
    y = np.arange(200) + np.random.default_rng(0).normal(size=200)
    ax = sw.fit({"x": x, "y": y}, "y", features="x").plot.shape(ax=axes())
    ticks = [each.get_text().replace("−", "-") for each in ax.get_xticklabels()]
    assert list(map(float, ticks)) == pytest.approx(ax.get_xticks(), rel=1e-12, abs=1e-20)


def test_dates_are_marked_as_dates():
    days = pd.date_range("2021-01-01", periods=300)
    ax = sw.fit(houses().assign(day=days), "price", features="day").plot.shape(ax=axes())
    assert any(each.get_text().startswith("2021-") for each in ax.get_xticklabels())
