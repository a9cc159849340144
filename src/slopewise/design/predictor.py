"""All that it takes to predict new rows, and to say how sure each prediction is."""

import numpy as np
from msgspec import Struct
from scipy.special import expit

from slopewise.blocks.block import Block, Matrix, Vector
from slopewise.blocks.covariance import Covariance
from slopewise.design.design import Design
from slopewise.design.rule import NumberRule, Rule
from slopewise.inference.wald import critical_value
from slopewise.losses.logistic import Multinomial
from slopewise.tables.batch import Batch
from slopewise.tables.column import spell


class Predictor(Struct, frozen=True):
    """Coefficients of a design's terms, a column for each margin, and what follows from them.

    `noise` is the variance of a new observation about its mean, for a numeric target.
    `covariance` is None where the fit has none.
    """

    design: Design
    coefficients: Matrix
    rule: Rule
    covariance: Covariance | None = None
    degrees_of_freedom: int | None = None
    noise: float = 0.0

    def margins(self, batch: Batch) -> Matrix:
        """Return each row's linear predictors."""
        return self.design.block(batch).times(self.coefficients)

    def bands(self, X: Block, covariance: Covariance, level: float) -> dict[str, Vector]:
        """Return the bounds of intervals that hold with probability `level`, by column name."""
        margins, rule = X.times(self.coefficients), self.rule
        reach = critical_value(level, self.degrees_of_freedom)
        if isinstance(rule, NumberRule):
            variance = covariance.along(X)[:, None]
            mean, new = reach * np.sqrt(variance), reach * np.sqrt(variance + self.noise)
            return {
                "mean_low": rule.predict(margins - mean),
                "mean_high": rule.predict(margins + mean),
                "low": rule.from_margins(margins - new),
                "high": rule.from_margins(margins + new),
            }
        # A probability's band is formed on its log odds, so that it stays between 0 and 1.
        if isinstance(rule.loss, Multinomial):
            odds, variance = _class_odds(rule.loss, X, margins, covariance)
            suffixes = [f"[{spell(label)}]" for label in rule.classes]
        else:
            odds, variance, suffixes = margins.T, covariance.along(X)[None], [""]
        return {
            f"mean_{side}{suffix}": expit(odds[k] + sign * reach * np.sqrt(variance[k]))
            for k, suffix in enumerate(suffixes)
            for side, sign in [("low", -1), ("high", 1)]
        }


def _class_odds(
    loss: Multinomial, X: Block, margins: Matrix, covariance: Covariance
) -> tuple[Matrix, Matrix]:
    """Return each class's log odds against the rest, and their variances by the delta method."""
    p = loss.probabilities(margins).T.clip(1e-300, 1 - 1e-7)
    own, spread = loss.score_covariance(X, p, covariance)
    variance = (own - 2 * spread + (p * spread).sum(axis=0)) / (1 - p) ** 2
    return np.log(p) - np.log1p(-p), np.maximum(variance, 0.0)
