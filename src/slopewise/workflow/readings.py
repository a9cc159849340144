"""Coefficients in forms that people can read and compare."""

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.design.factors import Category
from slopewise.design.marginal import marginal_effects
from slopewise.design.predictor import Predictor
from slopewise.metrics.scores import ratio
from slopewise.summaries.moments import Moments
from slopewise.tables.batch import Batch
from slopewise.workflow.coefficients import Readings

# A step may exceed the standard deviation by this factor, so that a spread of 0.99 gets 1.
STEP_ALLOWANCE = 1.25
# Over more log odds than this, a slope says little about the change in probability.
LARGEST_MOVE = 3.0


def readings(predictor: Predictor, moments: Moments, sample: Batch) -> Readings:
    """Return each term's round step, standardised size and average marginal effect.

    A step is a power of ten, and at least 1 for a column of whole numbers.
    """
    layout, loss, coefficients = (
        predictor.design.layout,
        predictor.rule.loss,
        predictor.coefficients,
    )
    spreads = np.sqrt(moments.variance)
    reach = np.where(spreads > 0, spreads, 1.0) * STEP_ALLOWANCE
    if loss is not None:
        reach /= np.maximum(1.0, reach * np.abs(coefficients).max(axis=1) / LARGEST_MOVE)
    steps = 10.0 ** np.floor(np.log10(reach))
    sizes = coefficients * spreads[:, None]
    for effect, span in zip(layout.effects, layout.term_spans, strict=True):
        first, *others = effect.factors
        if all(isinstance(f, Category) or f.shape == "gap" for f in effect.factors):
            steps[span] = 1.0
        elif steps[span.start] < 1 and effect.name == first.column:
            steps[span] = 1.0 if _is_whole(sample[first.column].values) else steps[span]
        if isinstance(first, Category) and not others:
            shares, own = moments.mean[span], coefficients[span]
            against_rest = np.abs(ratio(own - shares @ own, 1 - shares[:, None]))
            sizes[span] = np.sign(own) * np.fmin(np.abs(own), against_rest) * spreads[span, None]
    steps[0] = sizes[0] = np.nan
    if loss is None:
        spread = (moments.target_scatter / moments.weight) ** 0.5
        return Readings(steps, ratio(sizes, spread), np.full(sizes.shape, np.nan))
    return Readings(steps, sizes, marginal_effects(predictor, loss, sample, steps))


def _is_whole(values: Vector) -> bool:
    # Most columns that have fractions show one in their first row.
    return not (values[:1] % 1 > 0).any() and not (values > np.floor(values)).any()
