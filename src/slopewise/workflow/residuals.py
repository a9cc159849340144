"""Each fitted row's residual, leverage and Cook's distance."""

from functools import reduce
from typing import Any

import numpy as np

from slopewise.design.rule import NumberRule
from slopewise.errors import InputError
from slopewise.inference.influence import Influence
from slopewise.sources.memory import cut
from slopewise.sources.source import Rows, merge
from slopewise.tables.batch import Batch, Role
from slopewise.workflow.analysis import Analysis

# Losses this near each other come from the same rows, even where the terms are ill-conditioned.
SAME_LOSS = 1e-4

# The columns of each piece of the table, and the rows' loss.
_Figures = tuple[list[list[Any]], float]


def residual_columns(analysis: Analysis) -> dict[str, Any]:
    """Return the figures of the fitted rows, in the table's order.

    `fitted` is the prediction of a number, the probability of the positive class or, among more
    classes, that of the row's own; `residual` is what is left of the target. With count weights,
    leverage and Cook's distance are those of one case in the row.
    """
    study, evidence = analysis.study, analysis.evidence
    encoder, predictor = study.encoder, evidence.predictor
    rule = predictor.rule

    def figures(batch: Batch) -> _Figures:
        actual = rule.actual(batch[Role.TARGET])
        y = rule.to_margins(actual) if isinstance(rule, NumberRule) else actual
        rows = Rows(predictor.design.block(batch), y, batch.weights, batch.positions)
        each = Influence.of(rows, predictor.coefficients, rule.loss, evidence.inverse)
        if isinstance(rule, NumberRule):
            fitted = rule.predict(each.margins)
        elif len(rule.classes) == 2:
            fitted = rule.loss.probabilities(each.margins)[:, 1]
        else:
            fitted = rule.loss.probabilities(each.margins)[np.arange(len(y)), y]
            actual = np.ones(len(y))
        cook = each.pull / evidence.cook_divisor
        squares = each.residuals**2
        loss = batch.weights @ np.log1p(squares) if rule.classes else squares.sum()
        return [[batch.positions + 1, fitted, actual - fitted, each.leverage, cook]], float(loss)

    def summarise(whole: Batch) -> _Figures:
        batch = encoder.fitted(encoder.sieve.sift(whole).training)
        parts = cut(len(batch), predictor.coefficients.size) if len(batch) else []
        return reduce(merge, (figures(batch.take(part)) for part in parts), ([], 0.0))

    pieces, loss = study.batches.reduce(summarise)
    # The fit keeps no copy of a caller's arrays, so a later change to them would show here.
    rounding = SAME_LOSS**2 * (1.0 if rule.classes else np.sum(evidence.moments.target_scatter))
    if not abs(loss - evidence.loss) <= SAME_LOSS * evidence.loss + rounding:
        raise InputError("The table has changed since the fit. Fit it again to get its residuals.")
    names = ("row", "fitted", "residual", "leverage", "cooks_distance")
    columns = map(np.concatenate, zip(*pieces, strict=True))
    return dict(zip(names, columns, strict=True))
