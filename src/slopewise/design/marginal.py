"""Average marginal effects: how a column moves the probability, averaged over real rows."""

from collections.abc import Callable

import numpy as np

from slopewise.blocks.block import Matrix, Vector
from slopewise.design.factors import Category, Number
from slopewise.design.predictor import Predictor
from slopewise.losses.logistic import LogLoss
from slopewise.tables.batch import Batch
from slopewise.tables.column import MISSING

# A category's levels share about this many predictions, on no fewer than this many rows each.
PREDICTIONS = 300_000
FEWEST_ROWS = 1_000

# The change in a number from which its slope is measured, as a share of its step.
NUDGE = 1e-5


def marginal_effects(predictor: Predictor, loss: LogLoss, sample: Batch, steps: Vector) -> Matrix:
    """Return percentage points for each term that is a column's main effect, and NaN for others.

    A number's effect is its slope times its step, and a level's is the change from the
    reference. Both count every term that the column is in. There is a column for each class
    after the first.
    """
    layout = predictor.design.layout
    effects = np.full(predictor.coefficients.shape, np.nan)
    margins = predictor.margins(sample)
    slots = predictor.design.mapping.spread(predictor.coefficients)
    involved: dict[str, list[int]] = {}
    for k, effect in enumerate(layout.effects):
        for name in effect.columns:
            involved.setdefault(name, []).append(k)

    def change(name: str, rows: Batch) -> Callable[[Vector], Matrix]:
        """Return the function that gives the margins' change when a column takes other values."""

        def part(batch: Batch) -> Matrix:
            return np.asarray(
                sum(predictor.design.contribution(k, batch, slots) for k in involved[name])
            )

        before = part(rows)
        return lambda values: part(rows.with_values(name, values)) - before

    p = loss.probabilities(margins)
    for effect, span in zip(layout.effects, layout.term_spans, strict=True):
        factor, *others = effect.factors
        if others:
            continue
        if isinstance(factor, Category):
            stride = len(sample) // max(PREDICTIONS // factor.levels, FEWEST_ROWS) + 1
            rows, own = sample.take(slice(None, None, stride)), margins[::stride]
            moved, labels = change(factor.column, rows), rows[factor.column].labels
            codes = {label: code for code, label in enumerate(labels)}
            means = np.array(
                [
                    rows.weights @ loss.probabilities(own + moved(np.full(len(rows), code)))[:, 1:]
                    for code in [*map(codes.get, factor.labels), *[MISSING] * factor.gap_is_level]
                ]
            )
            effects[span] = (
                means[factor.contrasted] - means[factor.reference]
            ) / rows.weights.sum()
        elif isinstance(factor, Number) and factor.shape == "plain":
            step, x = steps[span.start], sample[factor.column].values
            nudged = x + np.maximum(NUDGE * step, 4 * np.spacing(np.abs(x)))
            slopes = change(factor.column, sample)(nudged) / (nudged - x)[:, None]
            rises = p[:, 1:] * (slopes - (p[:, 1:] * slopes).sum(axis=1, keepdims=True))
            known = ~np.isnan(x)
            if known.any():
                effects[span] = step * np.average(rises[known], 0, sample.weights[known])
    return np.asarray(100 * effects)
