"""The share of the baseline's loss that a model removes, which puts all tasks on one scale."""

from typing import NamedTuple

from scipy.special import entr

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import figure

# A loss on the fitted rows that is under this share of that on unseen ones is told as 0.
NEGLIGIBLE = 1e-3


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


def skill_of(evidence: Evidence) -> Skill | None:
    """Return the skill in validation, or else in the test, if there was either."""
    result = evidence.result
    assessment = result.validation or result.test
    if assessment is None:
        return None
    name, power = ("log_loss", 1) if result.classes else ("rmse", 2)
    score = assessment.metrics[name]
    if score.value is None or score.training is None or not score.baseline:
        return None
    # A wild extrapolation may be too large to square.
    unseen = min(score.value / score.baseline, 1e9)
    error = power * unseen ** (power - 1) * (score.std_error or 0.0) / score.baseline
    # The baseline too does better on its own rows, which is no fault of the model.
    if result.classes:
        shares = evidence.by_class[0] / evidence.by_class[0].sum()
        training = 1 - score.training / entr(shares).sum()
    else:
        training = assessment.metrics["r2"].training or 0.0
    fitted = score.training * (score.training > NEGLIGIBLE * score.value)
    values = _written(score.value), _written(score.baseline), _written(fitted)
    metric = "log loss" if result.classes else "RMSE"
    return Skill(1 - unseen**power, error, training, metric, values)


def _written(loss: float) -> str:
    """Keep trailing zeros, so that 0.554 stands against 0.550."""
    return f"{loss:#.3g}" if 0.001 <= loss < 99 else figure(loss)
