"""Keeping of a finished fit only what scores new rows."""

import math
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from slopewise.blocks.block import Vector
from slopewise.design.factors import Category
from slopewise.design.predictor import Predictor
from slopewise.results.profile import Profile, Spread, typical_size
from slopewise.tables.batch import Role
from slopewise.tables.column import Label
from slopewise.workflow.analysis import Analysis
from slopewise.workflow.scorer import Bands, Scorer
from slopewise.workflow.survey import Survey

# Tenths show a shift or a change of spread, and a few dozen new rows are enough to fill them.
BINS = 10


def scorer_of(analysis: Analysis) -> Scorer:
    """Return a fit's equation, and the profiles of its columns."""
    study, predictor = analysis.study, analysis.evidence.predictor
    layout = predictor.design.layout
    labels = {f.column: f.labels for f in layout.factors if isinstance(f, Category)}
    return Scorer(
        columns=tuple(_profile(study.survey, n, labels.get(n, ())) for n in layout.columns),
        target=_profile(study.survey, Role.TARGET, predictor.rule.classes),
        conventions=study.table.conventions(),
        design=predictor.design,
        rule=predictor.rule,
        coefficients=tuple(map(tuple, predictor.coefficients.T.tolist())),
        means=(1.0, *analysis.evidence.moments.mean[1:].tolist()),
        average=tuple(analysis.learnt.fit.training.average.tolist()),
        bands=_bands(predictor),
    )


def _bands(predictor: Predictor) -> Bands | None:
    covariance = predictor.covariance
    if covariance is None or not np.isfinite(covariance.root).all():
        return None
    # Any rotation of a root is another, and the triangular one has half as many numbers.
    triangle = np.asarray(np.linalg.qr(covariance.root.T, mode="r")).T + 0.0
    root = tuple(tuple(row[: k + 1]) for k, row in enumerate(triangle.tolist()))
    dof, noise = predictor.degrees_of_freedom, predictor.noise
    return Bands(dof, noise, bool(covariance.ill_conditioned), root)


def _profile(survey: Survey, key: Hashable, labels: Sequence[Label]) -> Profile:
    column, tally = survey.sample[key], survey.columns[key]
    spread = None
    if tally.span is not None:
        ordered = np.sort(column.values)
        ordered = ordered[: ordered.searchsorted(np.nan)]
        ends, (low, high) = _bin_ends(ordered), map(float, tally.span)
        cuts = tuple(_between(ordered.item(end - 1), ordered.item(end)) for end in ends)
        spread = Spread(low, high, typical_size(ordered), cuts)
        counts = [end - start for start, end in pairwise([0, *ends, len(ordered)])]
    else:
        assert tally.counts is not None
        by_label = dict(zip(column.labels, tally.counts.tolist(), strict=True))
        counts = [by_label[label] for label in labels]
    rows, gaps = survey.rows, tally.gaps.rows
    return Profile(column.name, column.kind, rows, gaps, tuple(counts), tuple(labels), spread)


def _bin_ends(ordered: Vector) -> list[int]:
    """Return the places between two different values that are nearest to even quantiles."""
    rows, ends = len(ordered), set()
    marks = ordered[np.arange(1, BINS) * rows // BINS] if rows else ordered
    starts, stops = (ordered.searchsorted(marks, side).tolist() for side in ("left", "right"))
    for k, (start, stop) in enumerate(zip(starts, stops, strict=True), 1):
        is_nearer = start > 0 and 2 * k * rows <= BINS * (start + stop)
        ends.add(start if is_nearer or stop == rows else stop)
    return sorted(ends - {0})


def _between(low: float, high: float) -> float:
    """Return a round number in the middle half of a gap, so that it is no row's own value."""
    half = high / 2 - low / 2
    cut = round(low + half, -math.floor(math.log10(half or 1.0))) + 0.0
    return cut if low <= cut < high else low
