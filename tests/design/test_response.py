"""Averaged probabilities and marginal effects are those of predicting every row again."""

import numpy as np
import pytest
from invented import houses
from scipy.special import softmax

import slopewise as sw
from slopewise.design.response import Rest
from slopewise.design.rule import ClassRule


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("size", [1, 90, 2_000])
def test_mean_probabilities_hold_even_where_large_parts_cancel(classes, size):
    rng = np.random.default_rng(0)
    parts = size * rng.uniform(-3, 3, (4, 1, classes - 1))
    margins, shares = rng.normal(size=(50, classes - 1)) - parts[0], rng.dirichlet(np.ones(50))
    wanted = shares @ softmax(np.pad(margins + parts, [(0, 0), (0, 0), (1, 0)]), axis=2)
    found = Rest(ClassRule(tuple(range(classes))).loss, margins, shares).probabilities(parts)
    assert found == pytest.approx(wanted, abs=1e-12)


@pytest.mark.parametrize("terms", [[], ["size:area"]])
def test_marginal_effects_are_the_mean_changes_in_prediction(terms):
    frame = houses(600)
    model = sw.fit(frame, "grade", features=["size", "area"], terms=terms, folds=0)
    found = {each.term: each for each in model.result.coefficients if each.class_ == "C"}

    def percent(**changed):
        return 100 * model.predict(frame.assign(**changed))["probability[C]"].mean()

    slope = (percent(size=frame["size"] + 1e-3) - percent(size=frame["size"] - 1e-3)) / 2e-3
    assert found["size"].marginal_effect == pytest.approx(slope * found["size"].step, rel=1e-4)
    change = percent(area="south") - percent(area=min(frame["area"]))
    assert found["area[south]"].marginal_effect == pytest.approx(change, rel=1e-9)
