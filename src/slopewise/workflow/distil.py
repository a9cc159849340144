"""Keeping of a finished fit only what scores new rows."""

from collections.abc import Hashable, Sequence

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
        values = column.values[~column.gaps]
        low, high = map(float, tally.span)
        spread = Spread(low, high, typical_size(values), _cuts(values))
        counts = spread.bins(values).tolist()
    else:
        assert tally.counts is not None
        by_label = dict(zip(column.labels, tally.counts.tolist(), strict=True))
        counts = [by_label[label] for label in labels]
    rows, gaps = survey.rows, tally.gaps.rows
    return Profile(column.name, column.kind, rows, gaps, tuple(counts), tuple(labels), spread)


def _cuts(values: Vector) -> tuple[float, ...]:
    """Return round numbers that lie between neighbouring values, near even quantiles."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        return ()
    below = counts.cumsum()[:-1, None] / len(values)
    places = np.unique(np.abs(below - np.arange(1, BINS) / BINS).argmin(axis=0))
    return tuple(_between(*distinct[k : k + 2].tolist()) for k in places)


def _between(low: float, high: float) -> float:
    middle = low / 2 + high / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((each for each in roundings if abs(each - middle) < (high - low) / 4), low)
