"""Each fitted row's residual, leverage and Cook's distance."""

from collections.abc import Callable, Iterator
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

NAMES = ("row", "fitted", "residual", "leverage", "cooks_distance")

# The columns of each piece of the table, and the rows' loss.
_Figures = tuple[list[list[Any]], float]


def residual_columns(analysis: Analysis) -> dict[str, Any]:
    """Return the figures of the fitted rows, in the table's order.

    `fitted` is the prediction of a number, the probability of the positive class or, among more
    classes, that of the row's own; `residual` is what is left of the target. With count weights,
    leverage and Cook's distance are those of one case in the row.
    """
    evidence = analysis.evidence
    pieces, loss = analysis.study.batches.reduce(_summariser(analysis))
    # The fit keeps no copy of a caller's arrays, so a later change to them would show here.
    scatter = 1.0 if evidence.result.classes else np.sum(evidence.moments.target_scatter)
    if not abs(loss - evidence.loss) <= SAME_LOSS * (evidence.loss + SAME_LOSS * scatter):
        raise InputError("The table has changed since the fit. Fit it again to get its residuals.")
    return _joined(pieces)


def residual_parts(analysis: Analysis) -> Iterator[Any]:
    """Return the same for a fit to files, as frames that need not all be in memory at once."""
    study, summarise = analysis.study, _summariser(analysis)
    return study.table.derived_parts(
        study.batches, lambda own: _joined(own.reduce(summarise)[0]), ()
    )


def _joined(pieces: list[list[Any]]) -> dict[str, Any]:
    none = [np.zeros(0, np.int64), *np.zeros((len(NAMES) - 1, 0))]
    return dict(zip(NAMES, map(np.concatenate, zip(none, *pieces, strict=True)), strict=True))


def _summariser(analysis: Analysis) -> Callable[[Batch], _Figures]:
    encoder, predictor = analysis.study.encoder, analysis.evidence.predictor
    rule, inverse, divisor = (
        predictor.rule,
        analysis.evidence.inverse,
        analysis.evidence.cook_divisor,
    )

    def figures(batch: Batch) -> _Figures:
        actual = rule.actual(batch[Role.TARGET])
        y = rule.to_margins(actual) if isinstance(rule, NumberRule) else actual
        rows = Rows(predictor.design.block(batch), y, batch.weights, batch.positions)
        each = Influence.of(rows, predictor.coefficients, rule.loss, inverse)
        if isinstance(rule, NumberRule):
            fitted = rule.predict(each.margins)
        elif len(rule.classes) == 2:
            fitted = rule.loss.probabilities(each.margins)[:, 1]
        else:
            fitted = rule.loss.probabilities(each.margins)[np.arange(len(y)), y]
            actual = np.ones(len(y))
        cook = each.pull / divisor
        squares = each.residuals**2
        loss = batch.weights @ np.log1p(squares) if rule.classes else squares.sum()
        return [[batch.positions + 1, fitted, actual - fitted, each.leverage, cook]], float(loss)

    def summarise(whole: Batch) -> _Figures:
        batch = encoder.fitted(encoder.sieve.sift(whole).training)
        parts = cut(len(batch), predictor.coefficients.size) if len(batch) else []
        return reduce(merge, (figures(batch.take(part)) for part in parts), ([], 0.0))

    return summarise
