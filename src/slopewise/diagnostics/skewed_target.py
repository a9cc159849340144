"""Does the target have a long right tail that its log would tame?"""

from collections.abc import Iterator

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import named
from slopewise.diagnostics.residuals import Residuals, standardised
from slopewise.results.result import Finding
from slopewise.tables.batch import Role

# Skewness is measured with this share clipped from each end, so that outliers do not make it.
CLIPPED_SHARE = 0.01
SKEWED, SKEWED_ERRORS = 0.75, 1.0
# The log must shrink the errors to this share, on Box and Cox's common scale.
CLEARLY_SMALLER = 0.93
FEWEST_ROWS = 30


def skewed_target(evidence: Evidence) -> Iterator[Finding]:
    """Ask whether the target is skewed, and whether its log would be fitted better."""
    result, residuals = evidence.result, evidence.residuals
    if result.classes or result.log_target or evidence.is_exact or len(residuals) < FEWEST_ROWS:
        return
    y = residuals.batch[Role.TARGET].values
    if (skewness := _skewness(y)) < SKEWED:
        return
    message = (
        f"{named([result.target])} has a long right tail (skewness "
        f"{max(np.mean(standardised(y) ** 3), skewness):.1f}), so its largest values steer the fit."
    )
    positive = evidence.least[Role.TARGET] > 0
    if positive and _log_is_better(residuals, y):
        message += " Its log suits a straight line better, and makes the effects percentages."
        yield Finding("skewed_target", "warning", (result.target,), message, "--log-target")
    elif _skewness(residuals.pearson[:, 0]) >= SKEWED_ERRORS:
        message += " Intervals for new rows will reach too low and not high enough."
        message += "" if positive else " It has no log, as it is not always above 0."
        yield Finding("skewed_target", "note", (result.target,), message)


def _skewness(values: Vector) -> float:
    ordered, cut = np.sort(values), int(np.ceil(CLIPPED_SHARE * len(values)))
    z = standardised(ordered.clip(ordered[cut], ordered[-1 - cut]))
    return float(np.mean(z * z * z))


def _log_is_better(residuals: Residuals, y: Vector) -> bool:
    """Refit the target and its log, scaled so that their likelihoods can be compared."""
    logs = np.log(y)
    if not residuals.can_refit:
        return abs(_skewness(logs)) < _skewness(y) / 2
    errors = residuals.beyond_terms(np.column_stack([y, logs * np.exp(logs.mean())]))
    plain, logged = residuals.rows.each_weight @ errors**2
    return bool(logged < CLEARLY_SMALLER**2 * plain)
