"""Where classes separate, Firth's fit meets ridge only for as long as the choice is in doubt."""

import numpy as np
import pandas as pd
import pytest

import slopewise as sw
from slopewise.workflow import learner
from slopewise.workflow.settings import Setting
from slopewise.workflow.trial import Trial


@pytest.fixture
def sketches(monkeypatch):
    """The Firth fits that are begun."""
    made, sketch = [], learner.sketch_firth
    monkeypatch.setattr(learner, "sketch_firth", lambda *given: made.append(1) or sketch(*given))
    return made


def shops(rows, levels, classes, seed=0):
    rng = np.random.default_rng(seed)
    shop, x = rng.integers(0, levels, rows), rng.normal(size=rows)
    appeal = rng.normal(size=(levels, classes))[shop] + rng.gumbel(size=(rows, classes))
    appeal[:, 0] += x
    return pd.DataFrame(
        {"x": x, "shop": [f"s{k}" for k in shop], "y": appeal.argmax(1).astype(str)}
    )


def test_too_many_coefficients_for_the_cases_go_to_ridge_and_the_separation_is_told(sketches):
    frame = shops(200, 70, 10)
    model = sw.fit(frame, "y")
    assert not sketches
    assert model.result.penalty.kind == "ridge"
    assert "too many terms to try Firth's fit" in model.result.penalty.reason
    assert "separation" in [finding.code for finding in model.findings]
    firth = sw.fit(frame, "y", penalty="firth")
    ours, theirs = (each.result.validation.metrics["log_loss"].value for each in (model, firth))
    assert ours < theirs


def test_classes_that_are_far_apart_get_firths_fit_with_no_comparison(sketches):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 15))).add_prefix("x").assign(y=np.arange(200) % 2)
    model = sw.fit(frame.assign(x0=frame.x0 + 20 * frame.y), "y")
    assert model.result.penalty.kind == "firth"
    assert len(sketches) == 1 + 5
    assert model.result.tuning.candidates[model.result.tuning.chosen].score is None


def trial(firth, ridge, rows):
    losses = np.c_[firth, ridge].astype(float)
    return Trial([Setting(), Setting("ridge", None, 1.0)], losses, np.full(len(losses), rows))


@pytest.mark.parametrize(
    ("firth", "rows", "is_decisive"),
    [(0.4, 600, True), (0.4, 30, False), (0.21, 600, False), (0.05, 600, True)],
)
def test_one_split_decides_only_with_a_lead_beyond_chance(firth, rows, is_decisive):
    so_far = trial([firth, np.nan, np.nan], [0.2, 0.9, 0.9], rows)
    assert so_far.is_decisive(1) == is_decisive
    assert so_far.gain(1) == pytest.approx(1 - 0.2 / firth)
    assert so_far.mean == pytest.approx([firth, 2 / 3])


def test_a_ridge_that_has_lost_two_of_five_splits_cannot_win():
    assert not trial([0.1, 0.3, *[np.nan] * 3], [0.2] * 5, 50).has_too_many_defeats(1)
    assert trial([0.1, 0.1, *[np.nan] * 3], [0.2] * 5, 50).has_too_many_defeats(1)


@pytest.mark.parametrize("seed", range(4))
def test_firths_fit_converges_where_only_rows_at_a_sharp_cut_count(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(12_000, 4))).add_prefix("x")
    share = rng.beta(3, 2.2, len(frame))
    model = sw.fit(frame.assign(share=share, won=share > 0.5), "won", folds=0)
    estimates = {each.term: each.estimate for each in model.result.coefficients}
    assert model.result.solver.converged
    assert -estimates["Intercept"] / estimates["share"] == pytest.approx(0.5, abs=1e-3)


def test_an_exact_linear_fit_is_never_given_up_for_a_ridge():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 8))).add_prefix("x")
    model = sw.fit(frame.assign(y=frame.x0 - 2 * frame.x1), "y")
    assert model.result.penalty.kind == "none"
    assert model.result.validation.metrics["rmse"].value < 1e-12


def test_firths_fit_converges_where_one_number_cuts_many_rows_into_classes():
    x = np.random.default_rng(1).normal(size=25_000)
    cuts = [-0.9, -0.5, 0.3, 0.8]
    model = sw.fit({"x": x, "band": np.searchsorted(cuts, x).astype(str)}, "band", folds=0)
    assert model.result.solver.converged
    # Each class's score crosses the one before at their cut.
    scores = np.vstack([[0, 0], model.coefficients["estimate"].to_numpy().reshape(4, 2)])
    intercepts, slopes = np.diff(scores, axis=0).T
    assert -intercepts / slopes == pytest.approx(cuts, abs=2e-3)
