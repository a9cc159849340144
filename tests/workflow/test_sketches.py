"""A fold's fit, even one that is stopped early, must owe nothing to the rows that judge it."""

import numpy as np
import pytest
from real import table

import slopewise as sw
from slopewise.tables.read import read_table
from slopewise.workflow.options import Options
from slopewise.workflow.settings import Setting
from slopewise.workflow.study import prepare
from slopewise.workflow.validate import tuner_for


def separated(rows=120, columns=30):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return {f"x{j}": X[:, j] for j in range(columns)} | {"y": X.sum(axis=1) > 0}


def test_a_folds_sketch_is_the_same_whether_or_not_the_whole_table_was_fitted():
    options = Options.of(target="y")
    study = prepare(read_table(separated(), options), options)
    cells = study.folds.outer()[0].training
    first, later = (tuner_for(study).learner for _ in range(2))
    later.fit(study.folds.everything, Setting())
    (alone,), (after,) = (learner.fits(cells, [Setting()]) for learner in (first, later))
    assert alone.is_sketch
    np.testing.assert_allclose(after.coefficients, alone.coefficients, atol=1e-9)


@pytest.mark.parametrize("penalty", ["auto", "none", "firth"])
@pytest.mark.parametrize("name", ["AER/Grunfeld", "plm/Gasoline"])
def test_a_folds_firth_fit_is_that_of_its_rows_alone(name, penalty):
    """Firth's loss has several minima here, and the whole table's start finds a flattering one."""
    frame = table(name)
    target = "firm" if "firm" in frame else "country"
    options = Options.of(target=target, penalty=penalty)
    study = prepare(read_table(frame, options), options)
    first, later = (tuner_for(study) for _ in range(2))
    later.learn(study.folds.everything)
    cells = study.folds.outer()[0].training
    alone, after = (tuner.learn(cells).fit for tuner in (first, later))
    assert alone.kind == "firth"
    np.testing.assert_allclose(after.coefficients, alone.coefficients, atol=1e-9)


def test_the_chosen_sketch_is_finished():
    tuned = sw.fit(separated(), "y", penalty="ridge")
    fixed = sw.fit(separated(), "y", penalty="ridge", alpha=tuned.result.penalty.alpha)
    estimates = (model.coefficients["estimate"] for model in (tuned, fixed))
    np.testing.assert_allclose(*estimates, atol=1e-8)


def fold_fits(frame, **given):
    options = Options.of(**given)
    study = prepare(read_table(frame, options), options)
    tuner = tuner_for(study)
    tuner.learn(study.folds.everything)
    return [tuner.learn(split.training).fit for split in study.folds.outer()]


def test_a_folds_lasso_does_not_pick_the_twin_that_suits_later_rows():
    rng = np.random.default_rng(0)
    x, noise, late = rng.normal(size=1200), rng.normal(size=1200), np.arange(1200) >= 1000
    frame = {"t": np.arange(1200), "y": x + rng.logistic(size=1200) > 0}
    options = {"target": "y", "time": "t", "ignore": "t", "penalty": "lasso", "alpha": 0.01}
    spoilt = np.where(late, noise, x)
    one, other = (
        fold_fits(frame | {"a": a, "b": b}, **options)[-1] for a, b in [(x, spoilt), (spoilt, x)]
    )
    np.testing.assert_allclose(one.coefficients[1:], other.coefficients[1:], atol=1e-4)


def test_a_short_fold_tries_ridge_however_long_the_whole_table_is():
    rng = np.random.default_rng(0)
    frame = {f"x{j}": rng.normal(size=500) for j in range(20)}
    frame |= {"t": np.arange(500), "y": frame["x0"] + 3 * rng.normal(size=500)}
    assert fold_fits(frame, target="y", time="t", ignore="t")[0].kind == "ridge"
    assert sw.fit(frame, "y", time="t", ignore="t").result.penalty.reason.endswith("are enough")
