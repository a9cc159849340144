"""How well a model fits its own rows, by R's conventions. Undefined figures are NaN."""

import numpy as np
from scipy.special import fdtrc, xlogy

from slopewise.blocks.block import Vector
from slopewise.metrics.scores import ratio
from slopewise.summaries.moments import Moments


def linear_goodness(
    moments: Moments, squares: float, coefficients: float, log_weights: float
) -> dict[str, float]:
    """Return the figures of a fit with an intercept, given Σ w r² and Σ log w.

    Weights are precisions, and the variance of the noise counts as a parameter.
    """
    rows, spare = moments.rows, moments.rows - coefficients
    total = moments.target_scatter
    noise = float(ratio(squares, spare * (spare > 1e-6)))
    f_statistic = float(ratio(ratio(total - squares, coefficients - 1), noise))
    log_noise = np.log(2 * np.pi * squares / rows) if squares > 0 and noise > 0 else np.nan
    likelihood = (log_weights - rows * (log_noise + 1)) / 2
    return {
        "r2": float(1 - ratio(squares, total)),
        "adjusted_r2": float(1 - ratio(noise * (rows - 1), total)),
        "residual_sd": noise**0.5,
        "f_statistic": f_statistic,
        "f_p_value": fdtrc(coefficients - 1, spare, f_statistic),
        "deviance": squares,
        "null_deviance": total,
        **_criteria(likelihood, coefficients + 1, rows),
    }


def logistic_goodness(totals: Vector, loss: float, coefficients: float) -> dict[str, float]:
    """Return the figures of a fit with an intercept, given each class's cases and Σ w log loss."""
    cases = totals.sum()
    return {
        "deviance": 2 * loss,
        "null_deviance": -2 * xlogy(totals, totals / cases).sum(),
        **_criteria(-loss, coefficients, cases),
    }


def _criteria(likelihood: float, parameters: float, cases: float) -> dict[str, float]:
    return {
        "log_likelihood": likelihood,
        "aic": 2 * parameters - 2 * likelihood,
        "bic": np.log(cases) * parameters - 2 * likelihood,
    }
