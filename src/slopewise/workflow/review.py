"""The last look at the fitted rows: their score, their loss, and those that pull the hardest."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.covariance import Covariance
from slopewise.blocks.mapped import Mapped
from slopewise.diagnostics.evidence import Extremes
from slopewise.inference.influence import Influence
from slopewise.inference.information import inverse_information
from slopewise.metrics.scores import Scores, Verdicts
from slopewise.sources.source import Rows
from slopewise.workflow.learner import Fit
from slopewise.workflow.training import Job
from slopewise.workflow.tuning import Learnt, actual


class Review(NamedTuple):
    """`loss` is the weighted sum of squared residuals or of log losses, on the fitted scale.

    `spent` is the sum of the leverages: the number of coefficients, or fewer under a penalty.
    """

    scores: Scores
    loss: float
    spent: float
    extremes: Extremes


class Reviewer(Struct, frozen=True):
    """The final fit, with the inverse of its information in the model's terms."""

    learnt: Learnt
    inverse: Covariance

    @classmethod
    def of(cls, learnt: Learnt) -> "Reviewer":
        return cls(learnt, _inverse_in_terms(learnt.fit))

    def job(self) -> Job:
        """Return the job that reviews the fitted rows."""
        fit, rule = self.learnt.fit, self.learnt.rule
        coefficients, mapping = fit.coefficients, fit.training.design.fitted_mapping
        over_slots = self.inverse.mapped(mapping, coefficients.shape[1])
        slot_coefficients = fit.slot_coefficients

        def review(rows: Rows) -> Review:
            each = Influence.of(rows, slot_coefficients, rule.loss, over_slots)
            scores = rule.score(actual(rows, rule), each.margins, rows.each_weight)
            if isinstance(scores, Verdicts):
                loss = scores.log_loss
                spent = rows.each_weight @ each.leverage * coefficients.shape[1]
            else:
                loss, spent = float(each.residuals @ each.residuals), each.leverage.sum()
            extremes = Extremes.of(each, Mapped(rows.X, mapping), rows.each_weight)
            return Review(scores, float(loss), float(spent), extremes)

        return Job.own(fit.training, review)


def _inverse_in_terms(fit: Fit) -> Covariance:
    inverse = inverse_information(fit.data, fit.solution, fit.loss, fit.penalty)
    outputs = fit.contrasts.shape[0]
    if fit.mapping:
        inverse = inverse.mapped(fit.mapping, outputs)
    if outputs == 1:
        return inverse
    roots = np.tensordot(fit.contrasts, np.stack(np.split(inverse.root, outputs)), (0, 0))
    return replace(inverse, root=np.concatenate(roots))
