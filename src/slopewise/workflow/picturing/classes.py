"""Pictures of how classes are told apart: curves over the threshold, and the plane of two axes."""

import numpy as np
from scipy.special import expit, logit

from slopewise.blocks.block import Vector
from slopewise.design.rule import ClassRule
from slopewise.diagnostics.evidence import Evidence
from slopewise.metrics.ranking import Ranking
from slopewise.results.pictures import Curve, Line, Numbers, Plane
from slopewise.sources.source import Rows
from slopewise.tables.column import Label, spell
from slopewise.workflow.analysis import Analysis
from slopewise.workflow.assess import calibration_bins
from slopewise.workflow.picturing.bins import cloud, commonest, significant, span

# Thresholds are spaced evenly along the ROC curve, and for two classes in probability as well.
ALONG_CURVE, ALONG_PROBABILITY = 48, 25

PLANE_CELLS = 44, 32
# The components of more terms take long to find, and two of them show little.
MOST_TERMS_FOR_PLANE = 200


def curves(evidence: Evidence, rule: ClassRule) -> tuple[Curve, ...]:
    """Return the positive class's curve, or those of the commonest of several classes."""
    rankings = evidence.rankings
    if len(rankings) == 1:
        even = np.linspace(0, 1, ALONG_PROBABILITY + 1)[1:-1]
        cuts = logit(np.append(even, rule.threshold))
        return (_curve(rule.classes[1], rankings[0], ALONG_CURVE, cuts),)
    drawn = commonest(np.array([each.positives.sum() for each in rankings]))
    return tuple(_curve(rule.classes[k], rankings[k], ALONG_CURVE // 2, np.zeros(0)) for k in drawn)


def _curve(label: Label, ranking: Ranking, points: int, wanted: Vector) -> Curve:
    found, alarms = (np.append(0.0, w.cumsum()) for w in (ranking.positives, ranking.negatives))
    positives, negatives = float(found[-1]), float(alarms[-1])
    found, alarms = found / (positives or 1.0), alarms / (negatives or 1.0)
    along = (found + alarms)[1:]
    marks = np.searchsorted(along, np.linspace(0, along[-1], points)).clip(max=len(along) - 1)
    # Cuts are rounded before cases are counted, finely enough for scores that barely differ.
    scores = ranking.scores[marks]
    grain = min(np.ptp(scores.clip(-50, 50)) / 1000, 0.01) or 0.01
    cuts = np.concatenate([np.floor(scores / grain) * grain, wanted, [-np.inf, np.inf]])
    cuts = np.unique(cuts)[::-1]
    above = len(along) - np.searchsorted(ranking.scores[::-1], cuts)
    bins = calibration_bins(label, ranking)
    predicted, observed = np.array([[each.predicted, each.observed] for each in bins]).T
    return Curve(
        spell(label),
        positives,
        negatives,
        significant(expit(cuts)),
        significant(found[above]),
        significant(alarms[above]),
        Line(significant(predicted), significant(observed)),
    )


def confusion(evidence: Evidence, rule: ClassRule) -> tuple[Numbers, ...]:
    """Count the sampled rows by their true class and the one that is predicted."""
    rows = evidence.rows
    count = len(rule.classes)
    margins = rows.X.times(evidence.predictor.coefficients)
    cells = rows.y.astype(np.intp) * count + rule.predict(margins)
    counts = np.bincount(cells, rows.each_weight, count**2).reshape(count, count)
    return tuple(map(tuple, counts.tolist()))


def plane(analysis: Analysis, rows: Rows, rule: ClassRule) -> Plane | None:
    """Return the classes and the model on the first two components, if there are two."""
    fit = analysis.learnt.fit
    training = fit.training
    terms = training.data.width - 1
    if terms < 2 or (terms > MOST_TERMS_FOR_PLANE and fit.setting.components is None):
        return None
    found = analysis.tuner.learner.components(training)
    if len(found.axes) < 2 or found.shares[1] < 1e-12:
        return None
    axes, moments = np.vstack([np.zeros(2), found.axes[:2].T]), analysis.evidence.moments
    x, y = rows.X.times(training.standardiser.spread(axes)).T
    slopes = (axes * np.sqrt(moments.variance)[:, None]).T @ fit.coefficients
    margins = np.vstack([moments.mean @ fit.coefficients, slopes]).T
    drawn, spans = commonest(training.by_class[0]), (span(x), span(y))
    return Plane(
        significant(found.shares[:2]),
        tuple(spell(rule.classes[k]) for k in drawn),
        tuple(cloud(x[rows.y == k], y[rows.y == k], spans, PLANE_CELLS) for k in drawn),
        ((0.0, 0.0, 0.0), *map(significant, margins)),
    )
