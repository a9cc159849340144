"""Average marginal effects: how a column moves the probability, averaged over real rows."""

import numpy as np

from slopewise.blocks.block import Matrix, Vector
from slopewise.design.factors import Category, Number
from slopewise.design.predictor import Predictor
from slopewise.design.response import Response, Rest, level_codes
from slopewise.losses.logistic import LogLoss
from slopewise.sources.memory import BLOCK_NUMBERS
from slopewise.tables.batch import Batch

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
    layout, response = predictor.design.layout, Response(predictor)
    margins, weights = predictor.margins(sample), sample.weights
    p = loss.probabilities(margins)[:, 1:]
    # Where a column is in no other term, its slope is its coefficient in every row.
    weighted = p * (weights / weights.sum())[:, None]
    straight = predictor.coefficients @ (np.diag(weighted.sum(axis=0)) - weighted.T @ p)
    effects = np.full(predictor.coefficients.shape, np.nan)
    for effect, span in zip(layout.effects, layout.term_spans, strict=True):
        factor, *others = effect.factors
        if others or (isinstance(factor, Number) and factor.shape != "plain"):
            continue
        step, name = steps[span.start :][:1], factor.column
        if isinstance(factor, Category):
            effects[span] = _of_levels(response, loss, factor, sample, margins)
        elif len(response.involved[name]) == 1 and not sample[name].gaps.any():
            effects[span] = step * straight[span]
        elif (known := ~sample[name].gaps).any():
            slopes = _slopes(response, name, sample, step)
            rises = p * (slopes - (p * slopes).sum(axis=1, keepdims=True))
            effects[span] = step * np.average(rises[known], 0, weights[known])
    return np.asarray(100 * effects)


def _slopes(response: Response, name: str, sample: Batch, step: Vector) -> Matrix:
    """Return how fast each row's margins change with a number."""
    rows, x = response.needed(name, sample), sample[name].values
    nudged = x + np.maximum(NUDGE * step, 4 * np.spacing(np.abs(x)))
    change = response.part(name, rows.with_values(name, nudged)) - response.part(name, rows)
    return np.asarray(change / (nudged - x)[:, None])


def _of_levels(
    response: Response, loss: LogLoss, category: Category, sample: Batch, margins: Matrix
) -> Matrix:
    """Return how far each level with a term moves the mean probabilities from the reference's."""
    name, stride = category.column, len(sample) // max(PREDICTIONS // category.levels, FEWEST_ROWS)
    some = slice(None, None, stride + 1)
    rows, weights = response.needed(name, sample).take(some), sample.weights[some]
    rest = Rest(loss, margins[some] - response.part(name, rows), weights / weights.sum())
    codes = level_codes(category, rows)
    groups = np.array_split(
        codes, min(len(codes) * rest.margins.size // BLOCK_NUMBERS + 1, len(codes))
    )
    means = np.vstack([rest.probabilities(response.parts(name, each, rows)) for each in groups])
    return np.asarray(means[category.contrasted, 1:] - means[category.reference, 1:])
