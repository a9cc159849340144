"""Pictures of the fitted rows' errors: a sample of them, and those that pull the hardest."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import ndtri

from slopewise.blocks.block import Indices, Vector
from slopewise.diagnostics.evidence import Evidence
from slopewise.inference.influence import ALONE, Influence
from slopewise.results.pictures import Errors, Flagged, Leverage, Line, Residuals
from slopewise.tables.column import spell
from slopewise.workflow.picturing.bins import (
    bins_of,
    cloud,
    line,
    means,
    rounded,
    significant,
    span,
)

TREND_BINS, LEVELS = 12, 10
QUANTILES = 50
FLAGGED_ROWS, NAMED_ROWS = 5, 3

# Finding a row's line may read part of a long file again, which is only worth it for a finding.
ALWAYS_NAMED_UP_TO = 500_000

# Under this correlation, a plot of neighbouring errors shows nothing to the eye.
VISIBLE_CORRELATION = 0.1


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
    both = span(np.append(predicted, actual))
    return Residuals(
        cloud(predicted, actual, (both, both)),
        _along(predicted, _plain(evidence, rows), weights),
        _quantiles(_standardised(evidence, rows), weights),
    )


def leverage(evidence: Evidence, seen: Seen) -> Leverage:
    """Bin leverages and residuals, and flag the rows that move other rows' predictions most."""
    result, top = evidence.result, evidence.extremes.influence
    drag = np.nan_to_num(top.pull * (1 - top.leverage))
    top = top.take(np.argsort(-drag, kind="stable")[: min(FLAGGED_ROWS, np.count_nonzero(drag))])
    is_found = any(each.code == "influential_rows" for each in result.findings)
    named = NAMED_ROWS if is_found or result.rows.read <= ALWAYS_NAMED_UP_TO else 0
    places = [evidence.locate(int(at)) if k < named else None for k, at in enumerate(top.positions)]
    flagged = map(
        Flagged, places, significant(top.leverage), significant(_standardised(evidence, top))
    )
    binned = cloud(seen.influence.leverage, _standardised(evidence, seen.influence))
    return Leverage(binned, tuple(flagged), round(float(evidence.spent), 2))


def neighbours(evidence: Evidence) -> Errors | None:
    """Bin each error against that of the row before it in the table, if they are alike."""
    errors = _plain(evidence, evidence.influence)
    follows = np.flatnonzero(np.diff(evidence.influence.positions) == 1)
    before, after = errors[follows], errors[follows + 1]
    if abs(before @ after) <= VISIBLE_CORRELATION * (before @ before):
        return None
    return _along(before, after, np.ones(len(after)))


def along_named_columns(evidence: Evidence) -> tuple[Errors, ...]:
    """Bin the errors along each column in which a finding saw a pattern of them."""
    names = (
        name
        for finding in evidence.result.findings
        if finding.code in ("uneven_spread", "dependent_rows")
        for name in finding.columns[:1]
        if name in evidence.sample.columns
    )
    return tuple(replace(_along_column(evidence, n), column=n) for n in dict.fromkeys(names))


def _along_column(evidence: Evidence, name: str) -> Errors:
    column = evidence.sample[name]
    x, errors = column.values[~column.gaps], _plain(evidence, evidence.influence)[~column.gaps]
    if column.kind != "category":
        return _along(x, errors, np.ones(len(x)))
    codes, bins, counts = np.unique(x, return_inverse=True, return_counts=True)
    trend, spread = _mean_and_spread(bins, errors, np.ones(len(x)))
    shown = np.argsort(-counts, kind="stable")[:LEVELS]
    levels = tuple(spell(column.labels[code]) for code in codes[shown])
    return Errors(None, line(np.arange(len(shown)), trend[shown]), rounded(spread[shown]), levels)


def _along(x: Vector, errors: Vector, weights: Vector) -> Errors:
    bins = bins_of(x, TREND_BINS, int(np.clip(len(x) // 6, 5, 30)))
    trend, spread = _mean_and_spread(bins, errors, weights)
    return Errors(cloud(x, errors), line(means(bins, x, weights), trend), rounded(spread))


def _mean_and_spread(bins: Indices, errors: Vector, weights: Vector) -> tuple[Vector, Vector]:
    mean = means(bins, errors, weights)
    return mean, np.sqrt(means(bins, (errors - mean[bins]) ** 2, weights))


def _plain(evidence: Evidence, rows: Influence) -> Vector:
    """Return a linear fit's residuals in the target's units, and Pearson's for classes."""
    if evidence.result.classes:
        return rows.residuals
    return np.asarray(rows.residuals / np.sqrt(evidence.moments.weight / evidence.moments.rows))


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
