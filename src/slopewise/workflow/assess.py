"""Scores on unseen rows, each with its uncertainty, its baseline and its training score."""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.special import expit

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.design.rule import ClassRule, Rule
from slopewise.metrics.ranking import Ranking
from slopewise.metrics.scores import Errors, Scores, Verdicts
from slopewise.results.plain import finite
from slopewise.results.result import Assessment, CalibrationBin, ClassScores, Metric
from slopewise.sources.source import merge
from slopewise.tables.batch import Batch, Role
from slopewise.tables.column import Label

Costs = dict[str, float] | None

# A test set is cut into this many parts, whose differences give its standard errors.
TEST_PARTS = 20
CALIBRATION_BINS = 10


class Scored(NamedTuple):
    """How a model and its baseline do on the same rows."""

    model: Scores
    baseline: Scores
    rows: int

    @classmethod
    def of(
        cls,
        rule: Rule,
        average: Vector,
        actual: Vector,
        margins: Matrix,
        weights: Vector,
        costs: Costs,
    ) -> "Scored":
        """Score margins beside always predicting the training `average`."""
        model = rule.score(actual, margins, weights)
        if not isinstance(rule, ClassRule):
            return cls(model, Errors.of(actual, float(average[0]), weights), len(actual))
        # All rows get the same answer, so one row for each class stands for them. Without costs
        # that answer is the commonest class, whatever the model's threshold.
        classes = np.arange(len(average))
        constant = np.tile(rule.loss.margins_of(average), (len(classes), 1))
        rule = rule if costs else replace(rule, threshold=0.5)
        baseline = rule.score(classes, constant, np.bincount(actual, weights, len(classes)))
        return cls(model, baseline, len(actual))

    def closed(self) -> "Scored":
        return Scored(self.model.closed(), self.baseline.closed(), self.rows)


def score_batch(
    rule: Rule, average: Vector, batch: Batch, margins: Matrix, costs: Costs
) -> dict[int, Scored]:
    """Score rows whose target is known, in parts that keep each group whole."""
    if not len(batch):
        return {}
    actual = rule.actual(batch[Role.TARGET])
    keys = batch[Role.GROUP].values if Role.GROUP in batch.columns else batch.positions
    part, weights = _scatter(keys), batch.weights
    return {
        k: Scored.of(rule, average, actual[own], margins[own], weights[own], costs)
        for k in range(TEST_PARTS)
        if len(own := np.flatnonzero(part == k))
    }


def _scatter(keys: Indices) -> Indices:
    """Return a part for each key, in no step with any pattern in the rows."""
    mixed = (keys.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.asarray((mixed >> np.uint64(40)).astype(np.uint32) % TEST_PARTS, dtype=np.uint8)


def assess_folds(
    method: str, folds: Sequence[Scored], training: Scores | None, rule: Rule, costs: Costs
) -> Assessment:
    """Assess a cross-validation, in which each fold was scored by a model of its own."""
    closed = [fold.closed() for fold in folds]
    each = ({k: finite(v) for k, v in metrics(fold.model, costs).items()} for fold in closed)
    assessment = _assess(method, closed, reduce(merge, folds), training, rule, costs)
    return replace(assessment, folds=tuple(each))


def assess_test(
    method: str, parts: dict[int, Scored], training: Scores | None, rule: Rule, costs: Costs
) -> Assessment:
    """Assess one model on new rows, given the merged summaries of `score_batch`."""
    ordered = [parts[k] for k in sorted(parts)]
    return _assess(method, ordered, reduce(merge, ordered), training, rule, costs)


def _assess(
    method: str,
    parts: list[Scored],
    pooled: Scored,
    training: Scores | None,
    rule: Rule,
    costs: Costs,
) -> Assessment:
    total = reduce(merge, parts).closed()
    values, baselines = metrics(total.model, costs), metrics(total.baseline, costs)
    trained = metrics(training.closed(), costs) if training else {}
    others = [metrics(rest, costs) for rest in leaving_one_out([part.model for part in parts])]
    summary = {
        name: Metric(
            finite(value),
            finite(jackknife([each[name] for each in others])),
            finite(baselines[name]),
            finite(trained.get(name)),
        )
        for name, value in values.items()
    }
    assessment = Assessment(method, summary, total.rows)
    if isinstance(total.model, Verdicts) and isinstance(pooled.model, Verdicts):
        return _with_classes(assessment, total.model, pooled.model.rankings, rule.classes)
    return assessment


def metrics(scores: Scores, costs: Costs) -> dict[str, float]:
    """Return every metric, with the mean cost of a case if mistakes have costs."""
    found = scores.metrics()
    if costs and isinstance(scores, Verdicts):
        total = costs["fp"] * scores.confusion[0, 1] + costs["fn"] * scores.confusion[1, 0]
        found["cost"] = total / scores.weight
    return found


def leaving_one_out(parts: Sequence[Scores]) -> list[Scores]:
    """Return the merge of all the parts but one, for each one."""
    if len(parts) < 2:
        return []
    before = accumulate([None, *parts[:-1]], merge)
    after = list(accumulate([None, *parts[:0:-1]], merge))[::-1]
    return [merge(*pair) for pair in zip(before, after, strict=True)]


def jackknife(values: Sequence[float]) -> float | None:
    """Return a figure's standard error, given its value with each part left out in turn."""
    return float(np.std(values) * np.sqrt(len(values) - 1)) if values else None


def _with_classes(
    assessment: Assessment, total: Verdicts, rankings: Sequence[Ranking], classes: Sequence[Label]
) -> Assessment:
    judged, by_class = classes[-len(rankings) :], total.by_class()
    cases = total.confusion.sum(axis=1)[-len(rankings) :]
    scores = (
        ClassScores(label, float(cases[k]), **{name: finite(v[k]) for name, v in by_class.items()})
        for k, label in enumerate(judged)
    )
    bins = (each for pair in zip(judged, rankings, strict=True) for each in calibration_bins(*pair))
    confusion = tuple(map(tuple, total.confusion.tolist()))
    return replace(assessment, confusion=confusion, classes=tuple(scores), calibration=tuple(bins))


def calibration_bins(label: Label, ranking: Ranking) -> list[CalibrationBin]:
    """Bin cases by probability, half by their number and half by how many positives are expected.

    Bins of equal size would put every likely case of a rare class in the last one.
    """
    weights = (ranking.positives + ranking.negatives)[::-1]
    expected = weights * expit(ranking.scores[::-1])
    share = weights / weights.sum() + expected / (expected.sum() or 1.0)
    bins = ((share.cumsum() - share / 2) * CALIBRATION_BINS / 2).astype(np.intp)
    sums = (np.bincount(bins, each) for each in (weights, expected, ranking.positives[::-1]))
    return [
        CalibrationBin(label, float(cases), float(predicted / cases), float(observed / cases))
        for cases, predicted, observed in zip(*sums, strict=True)
        if cases > 0
    ]
