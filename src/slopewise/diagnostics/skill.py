"""The share of the baseline's loss that a model removes, which puts all tasks on one scale."""

from typing import NamedTuple

from slopewise.diagnostics.phrases import figure
from slopewise.results.result import Result


class Skill(NamedTuple):
    """Skill on unseen rows, its standard error, and skill on the fitted rows.

    `metric` names the score it comes from, and `values` has that score on unseen rows, for the
    baseline, and on the fitted rows.
    """

    unseen: float
    std_error: float
    training: float
    metric: str
    values: tuple[str, str, str]


def skill_of(result: Result) -> Skill | None:
    """Return the skill in validation, or else in the test, if there was either."""
    assessment = result.validation or result.test
    if assessment is None:
        return None
    name, power = ("log_loss", 1) if result.classes else ("rmse", 2)
    score = assessment.metrics[name]
    if score.value is None or score.training is None or not score.baseline:
        return None
    # A wild extrapolation may be too large to square.
    unseen, training = (min(each / score.baseline, 1e9) for each in (score.value, score.training))
    error = power * unseen ** (power - 1) * (score.std_error or 0.0) / score.baseline
    values = figure(score.value), figure(score.baseline), figure(score.training)
    metric = "log loss" if result.classes else "RMSE"
    return Skill(1 - unseen**power, error, 1 - training**power, metric, values)
