"""A fit that is stopped early must owe nothing to the rows that judge it."""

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
