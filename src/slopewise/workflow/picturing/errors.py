"""Pictures of the fitted rows' errors: a sample of them, and those that pull the hardest."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from slopewise.blocks.block import Vector
from slopewise.diagnostics.evidence import Evidence
from slopewise.inference.influence import ALONE, Influence
from slopewise.results.pictures import Cloud, Flagged, Leverage, Line, Residuals
from slopewise.workflow.picturing.bins import bins_of, cloud, line, means, rounded, span

TREND_BINS, FEWEST_IN_BIN = 16, 8
QUANTILES = 50
FLAGGED_ROWS = 5


class Seen(NamedTuple):
    """The sample and then the extremes that it missed, with the rows that each stands for."""

    influence: Influence
    stands_for: Vector

    @classmethod
    def of(cls, evidence: Evidence) -> "Seen":
        sample, extremes = evidence.influence, evidence.extremes.influence
        missed = extremes.take(np.flatnonzero(~np.isin(extremes.positions, sample.positions)))
        counts = len(sample.positions), len(missed.positions)
        each = max(evidence.result.rows.used / max(counts[0], 1), 1.0)
        return cls(sample.merge(missed), np.repeat([each, 1.0], counts))


def residuals(evidence: Evidence, seen: Seen, shift: float) -> Residuals:
    """Bin a linear fit's errors, given what was subtracted from its target."""
    rows, weights = seen
    predicted, actual = rows.margins[:, 0] + shift, rows.y[:, 0] + shift
    errors = rows.residuals / np.sqrt(evidence.moments.weight / evidence.moments.rows)
    both = span(np.append(predicted, actual))
    bins = bins_of(predicted, TREND_BINS, max(FEWEST_IN_BIN, len(errors) // 400))
    trend = means(bins, errors, weights)
    return Residuals(
        cloud(predicted, actual, (both, both)),
        cloud(predicted, errors),
        line(means(bins, predicted, weights), trend),
        rounded(np.sqrt(means(bins, (errors - trend[bins]) ** 2, weights))),
        _quantiles(_standardised(evidence, rows), weights),
    )


def leverage(evidence: Evidence, seen: Seen) -> Leverage:
    """Bin leverages and residuals, and name the rows with the largest Cook's distance."""
    top = evidence.extremes.influence
    top = top.take(np.flatnonzero(np.isfinite(top.pull))[:FLAGGED_ROWS])
    flagged = (
        Flagged(evidence.locate(int(position)), float(f"{h:.4g}"), float(f"{r:.4g}"))
        for position, h, r in zip(
            top.positions, top.leverage, _standardised(evidence, top), strict=True
        )
    )
    binned = cloud(seen.influence.leverage, _standardised(evidence, seen.influence))
    return Leverage(binned, tuple(flagged), round(float(evidence.spent), 2))


def neighbours(evidence: Evidence) -> Cloud:
    """Bin each standardised error against that of the row before it in the table."""
    rows = evidence.influence
    errors = _standardised(evidence, rows)
    follows = np.flatnonzero(np.diff(rows.positions) == 1)
    return cloud(errors[follows], errors[follows + 1], (span(errors), span(errors)))


def _standardised(evidence: Evidence, rows: Influence) -> Vector:
    """Return residuals in their own standard deviations, and 0 for a row fitted exactly."""
    variance = evidence.cook_divisor / evidence.spent if evidence.spent else np.nan
    free = np.where(rows.leverage < ALONE, 1 - rows.leverage, np.nan)
    return np.asarray(np.nan_to_num(rows.residuals / np.sqrt(variance * free)))


def _quantiles(errors: Vector, weights: Vector) -> Line:
    order = np.argsort(errors)
    weights = weights[order]
    normal = ndtri((weights.cumsum() - weights / 2) / weights.sum())
    at = np.linspace(normal[0], normal[-1], min(QUANTILES, len(errors)))
    return line(at, np.interp(at, normal, errors[order]))
