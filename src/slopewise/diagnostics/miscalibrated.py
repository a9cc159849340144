"""Do cases happen as often as their predicted probabilities say?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, expit, rel_entr

from slopewise.diagnostics.evidence import Evidence
from slopewise.diagnostics.phrases import named, percent, shrinking
from slopewise.diagnostics.skill import skill_of
from slopewise.metrics.ranking import Ranking
from slopewise.results.result import Finding

BINS = 10
# The chance of a false alarm in a table.
CHANCE = 1e-3
# The gap between predicted and observed shares (the root of its mean square, less what chance
# gives), in standard deviations of the outcome: for even classes, 4 and 6 percentage points.
NOTABLE_GAP, COSTLY_GAP = 0.08, 0.12
# Predictions are too bold if outcomes follow less than this share of their swings.
FOLLOWED = 0.8
# Fitting noise alone leaves a model up to about this share of the loss behind the baseline.
NOISE = 0.1


class _Gap(NamedTuple):
    """How far a class's probabilities are off, and the bin where that is surest."""

    size: float
    predicted: float = 0.0
    observed: float = 0.0
    too_bold: bool = False


def miscalibrated(evidence: Evidence) -> Iterator[Finding]:
    """Compare predicted with observed shares, in bins of cases with similar probabilities."""
    result, rankings = evidence.result, evidence.rankings
    # With no skill, each fold's probabilities lean away from the cases that it left out. That
    # makes a pattern, but the finding about the baseline has said all that there is to say.
    if (skill := skill_of(evidence)) and -NOISE < skill.unseen < 0:
        return
    gaps = [_gap(ranking, CHANCE / len(rankings)) for ranking in rankings]
    if not gaps or (gap := max(gaps)).size < NOTABLE_GAP:
        return
    label = result.classes[gaps.index(gap) - len(gaps)]
    message = (
        f"Where the chance of {named([label])} is put at about {percent(gap.predicted)}, it turns "
        f"up in {percent(gap.observed)} of cases. Do not take the probabilities at face value"
    )
    fix = None
    if result.penalty.kind != "none" and not gap.too_bold:
        message += ": the penalty pulls them towards the middle."
    elif gap.too_bold and not result.penalty.alpha:
        message, fix = f"{message}: they are too extreme.", shrinking(evidence)
    else:
        message += ": a curve or an interaction may be missing."
    # Under a penalty that validation chose, timid probabilities are the price of a lower loss.
    costly = gap.size >= COSTLY_GAP and not (result.penalty.alpha and result.tuning)
    yield Finding("miscalibrated", Finding.grade(costly), (result.target,), message, fix)


def _gap(ranking: Ranking, chance: float) -> _Gap:
    weights = ranking.positives + ranking.negatives
    reached = weights.cumsum()
    starts = np.unique(reached.searchsorted(reached[-1] * np.arange(BINS) / BINS, "right"))
    cases, expected, found = (
        np.add.reduceat(each, starts)
        for each in (weights, weights * expit(ranking.scores), ranking.positives)
    )
    predicted, observed = (expected / cases).clip(1e-9, 1 - 1e-9), (found / cases).clip(0, 1)
    deviances = 2 * cases * (rel_entr(observed, predicted) + rel_entr(1 - observed, 1 - predicted))
    share = found.sum() / cases.sum()
    if not 0 < share < 1 or chdtrc(len(cases), max(deviances.sum(), 0.0)) > chance:
        return _Gap(0.0)
    excess = cases @ (observed - predicted) ** 2 - predicted @ (1 - predicted)
    size = np.sqrt(max(excess, 0.0) / (cases.sum() * share * (1 - share)))
    spread = cases * (predicted - share)
    worst = deviances.argmax()
    too_bold = spread @ (observed - share) < FOLLOWED * spread @ (predicted - share)
    return _Gap(float(size), predicted[worst], observed[worst], bool(too_bold))
