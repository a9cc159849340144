"""Each fitted row's residual, leverage and Cook's distance."""

from typing import Any

import numpy as np

from slopewise.design.rule import NumberRule
from slopewise.inference.influence import Influence
from slopewise.sources.memory import cut
from slopewise.sources.source import Rows
from slopewise.tables.batch import Batch, Role
from slopewise.workflow.analysis import Analysis


def residual_columns(analysis: Analysis) -> dict[str, Any]:
    """Return the figures of the fitted rows, in the table's order.

    `fitted` is the prediction of a number, the probability of the positive class or, among more
    classes, that of the row's own; `residual` is what is left of the target. With count weights,
    leverage and Cook's distance are those of one case in the row.
    """
    study, evidence = analysis.study, analysis.evidence
    encoder, predictor = study.encoder, evidence.predictor
    rule = predictor.rule

    def figures(batch: Batch) -> list[Any]:
        actual = rule.actual(batch[Role.TARGET])
        y = rule.to_margins(actual) if isinstance(rule, NumberRule) else actual
        rows = Rows(predictor.design.block(batch), y, batch.weights, batch.positions)
        each = Influence.of(rows, predictor.coefficients, rule.loss, evidence.inverse)
        if isinstance(rule, NumberRule):
            fitted = rule.predict(each.margins)
        elif len(rule.classes) == 2:
            fitted = rule.loss.probabilities(each.margins)[:, 1]
        else:
            fitted, actual = rule.loss.probabilities(each.margins)[np.arange(len(y)), y], 1
        cook = each.pull / evidence.cook_divisor
        return [batch.positions + 1, fitted, actual - fitted, each.leverage, cook]

    def pieces(whole: Batch) -> list[list[Any]]:
        batch = encoder.fitted(encoder.sieve.sift(whole).training)
        parts = cut(len(batch), predictor.coefficients.size) if len(batch) else []
        return [figures(batch.take(part)) for part in parts]

    names = ("row", "fitted", "residual", "leverage", "cooks_distance")
    columns = map(np.concatenate, zip(*study.batches.reduce(pieces), strict=True))
    return dict(zip(names, columns, strict=True))
