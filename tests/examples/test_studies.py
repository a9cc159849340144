"""The two studies run from start to finish, and give the figures of the tutorials behind them."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, folders):
    folder = folders.mktemp(name)
    found = runpy.run_path(str(EXAMPLES / f"{name}_regression.py"))["main"](folder)
    return found | {"plots": {plot.stem for plot in folder.glob("*.png")}}


@pytest.fixture(scope="module")
def linear(tmp_path_factory):
    return run("linear", tmp_path_factory)


@pytest.fixture(scope="module")
def logistic(tmp_path_factory):
    return run("logistic", tmp_path_factory)


def assert_rounds_to(values, printed):
    """Require each value to round to the figure printed for it."""
    for value, figure in zip(values, printed.split(), strict=True):
        assert f"{value:.{len(figure.partition('.')[2])}f}" == figure


def test_the_linear_study(linear):
    line, houses = linear["a_known_line"], linear["houses"]
    assert_rounds_to(line["direct"], "2.5363 2.0989")
    assert_rounds_to(line["descent"], "2.5363 2.0989")
    assert_rounds_to(houses["direct"], "48012.2 121.0 7839.3")
    assert_rounds_to(houses["unscaled"], "4.7 151.3 26.1")
    assert_allclose(houses["scaled"], houses["direct"], rtol=1e-10)
    (warning,) = houses["warnings"]
    assert "not converged" in warning
    assert "not scaled" in warning
    assert_rounds_to(linear["diabetes"].values(), "56.393 0.3594 70.464 -3.7 56.3")
    assert_rounds_to(linear["ridge"].values(), "0.3580 17.783 0.3609")
    assert linear["four_assumptions"]["redundant"] == ["s1", "s2", "s3"]
    assert linear["plots"] == {"line", "descent", "residuals", "ridge", "assumptions"}

    rng = np.random.default_rng(42)
    x = rng.uniform(0, 10, 200)
    fit = stats.linregress(x, 3 + 2 * x + rng.normal(0, 1.5, 200))
    margins = stats.t.ppf(0.975, 198) * np.array([fit.intercept_stderr, fit.stderr])
    intervals = [[row["ci_low"], row["ci_high"]] for row in line["summary"].coefficients]
    assert_allclose(intervals, np.c_[line["direct"] - margins, line["direct"] + margins])
    assert 0.92 < line["covered"] < 0.98


def test_the_logistic_study(logistic):
    assert logistic["exploring"]["baseline"] == 0.7
    *mixed, noise = logistic["exploring"]["repeated"]
    assert min(mixed) > 0.9 > 0.1 > noise
    shares = logistic["components"]["shares"]
    assert_rounds_to(shares, "0.4610 0.1727 0.1436 0.1107 0.1013 0.0062 0.0028 0.0018")
    assert_rounds_to([100 * shares[:2].sum()], "63.37")
    assert np.isnan(logistic["stability"]["textbook"])
    assert_allclose(logistic["stability"]["ours"], np.log(2) / 3)
    weights, bias, loss = logistic["gradient_descent"].values()
    assert_rounds_to([*np.abs(weights), bias, loss], "1.9487 0.7332 -1.9682 0.2129")
    tuned, two, eight = logistic["tuning_and_testing"].values()
    assert_rounds_to(tuned, "0.500 1.000 0.8579")
    assert_rounds_to(two.values(), "0.9167 0.8667 0.8125 0.8387")
    assert_rounds_to([eight["accuracy"], eight["f1"]], "0.9500 0.9091")
    assert logistic["plots"] == {"exploring", "components", "boundary", "overfitting"}

    # The corrections: the leak was not what made the scores good, and noise is what overfits.
    assert logistic["without_the_leak"]["two"]["accuracy"] > 0.85
    plain, ridge, pca = logistic["overfitting"].values()
    few, as_many_as_rows = 0, 5
    assert plain[few, 0] - plain[few, 1] < 0.05
    assert plain[as_many_as_rows, 0] - plain[as_many_as_rows, 1] > 0.2
    assert min(ridge[as_many_as_rows, 1], pca[as_many_as_rows, 1]) > plain[as_many_as_rows, 1] + 0.1
