"""Choosing a setting and a threshold from a training set's own rows, and no others."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.special import expit

from slopewise.blocks.block import Vector
from slopewise.design.rule import ClassRule, NumberRule, Rule
from slopewise.errors import InputError
from slopewise.fitting.firth import foresee_loss
from slopewise.metrics.scores import LOWER_IS_BETTER, Scores
from slopewise.sources.source import Rows, merge
from slopewise.workflow.folds import Cells, Split
from slopewise.workflow.learner import Fit, Learner
from slopewise.workflow.race import is_too_large, race
from slopewise.workflow.settings import Search, Setting, has_too_few_rows, is_short_of_rows
from slopewise.workflow.training import Job, Training
from slopewise.workflow.trial import Trial

# A ridge can at best undo the error in the coefficients, which costs half a unit of log loss for
# each. Where that is under this share of the loss, none is tried.
SLIGHT_GAIN = 0.05

# Classes that so few terms separate, with the intercept, are really far apart: no ridge is tried.
FEW_TERMS = 10

# A ridge that nobody asked for goes no weaker than these stages. Beyond them each strength needs a
# QR factorisation, and even on spectra the choice only follows the folds' noise. But a loss that
# still falls by this share at each strength may be an exact formula's, which is worth finding.
UNASKED_STAGES, PLUNGE = 3, 0.2

# With this share of the log loss left, weaker ridges would only make sure classes surer.
ALL_BUT_SURE = 0.01

# The most margins that are held at once when many settings are scored.
SCRATCH = 200_000


class Learnt(Struct, frozen=True):
    """All that a training set teaches: a fit, the rule that predicts from it, and how it won.

    Without a `trial`, either nothing was worth trying or there were too few rows, and no `splits`.
    """

    fit: Fit
    rule: Rule
    trial: Trial | None
    splits: int
    against_firth: bool


class Tuner:
    """Runs a search inside any training set."""

    def __init__(self, learner: Learner, search: Search) -> None:
        self.learner, self.search = learner, search
        self._trainings, self._study = learner.trainings, learner.trainings.study

    def learn(self, cells: Cells) -> Learnt:
        """Choose a setting by cross-validation within some cells, and fit it to all of them."""
        splits = [each for each in self._study.folds.inner(cells) if self._trainings.usable(each)]
        stages = self._stages(cells)
        trial = self._try(cells, splits, stages) if splits and stages else None
        fit = self.learner.fit(cells, self._choose(cells, trial))
        rule = self._rule(fit)
        if self._study.options.threshold == "f1" and isinstance(rule, ClassRule) and splits:
            rule = replace(rule, threshold=self._best_f1_threshold(splits, fit.setting))
        return Learnt(fit, rule, trial, len(splits), self._is_separated(cells))

    def _stages(self, cells: Cells) -> list[list[Setting]]:
        """Return the stages that are worth trying on a training set."""
        training, stages = self._trainings.of(cells), self.search.stages
        if self.search.is_settled or (self.search.favourite and not self._is_short(training)):
            return []
        if self._leaves_little_to_gain(cells):
            return []
        return [] if self._is_separated(cells) and training.data.width <= FEW_TERMS else stages

    def _is_short(self, training: Training) -> bool:
        return is_short_of_rows(self._study.options, training, len(self._study.rule.classes))

    def _leaves_little_to_gain(self, cells: Cells) -> bool:
        if (favourite := self._logistic_favourite(cells)) is None:
            return False
        training = self._trainings.of(cells)
        gain = training.coefficients / 2
        if gain >= SLIGHT_GAIN * training.most_log_loss:
            return False
        rule = self._study.rule
        if rule.loss and is_too_large(training) and self._is_separated(cells):
            return gain < SLIGHT_GAIN * foresee_loss(training.data, rule.loss)
        own_loss = _own_losses([self.learner.sketch(cells, favourite)], rule)
        ((loss,),) = self._trainings.run([Job.own(training, own_loss)])
        return bool(gain < SLIGHT_GAIN * loss)

    def _is_separated(self, cells: Cells) -> bool:
        """Say whether the favourite is Firth's fit, which a weak ridge beats by being surer."""
        favourite = self._logistic_favourite(cells)
        return favourite is not None and self.learner.attempt(cells, favourite).separated

    def _logistic_favourite(self, cells: Cells) -> Setting | None:
        favourite = self.search.favourite
        if not (favourite and self._study.rule.classes) or self._is_impossible(cells, favourite):
            return None
        return favourite

    def _choose(self, cells: Cells, trial: Trial | None) -> Setting:
        favourite = self.search.favourite
        if favourite and self._is_impossible(cells, favourite):
            favourite = None
        if trial is None:
            # Too few rows to tune on: a middling setting is the safest.
            first = self.search.stages[0]
            return favourite or first[len(first) // 2]
        best = trial.best(skip=self.search.favourite is not None)
        is_beaten = favourite is None or trial.clearly_beats_first(best)
        return trial.settings[best if is_beaten else 0]

    def _is_impossible(self, cells: Cells, setting: Setting) -> bool:
        training, classes = self._trainings.of(cells), len(self._study.rule.classes)
        return setting is self.search.favourite and has_too_few_rows(training, classes)

    def _try(self, cells: Cells, splits: list[Split], stages: list[list[Setting]]) -> Trial:
        favourite = self.search.favourite
        if favourite and self._is_separated(cells):
            each = (self._scored([split], [favourite]).losses.item() for split in splits)
            ridges, metric = self._scored(splits, stages[0]), self._study.options.metric
            training = self._trainings.of(cells)
            return race(training, ridges, favourite, each, metric in (None, "log_loss"))
        first = [favourite] if favourite else []
        trial = self._scored(splits, first + stages[0])
        for done, stage in enumerate(stages[1:], 1):
            if trial.is_past_the_best(len(first)) or (favourite and self._is_enough(trial, done)):
                break
            losses = np.hstack([trial.losses, self._scored(splits, stage).losses])
            trial = Trial(trial.settings + stage, losses, trial.weights)
        return trial

    def _is_enough(self, trial: Trial, stages_done: int) -> bool:
        """Say whether a search that nobody asked for should end, though weaker ridges do better."""
        ridges = trial.mean[1:]
        if self._study.rule.classes and 0 <= ridges.min() < ALL_BUT_SURE * ridges.max():
            return True
        return stages_done >= UNASKED_STAGES and not trial.still_falls(PLUNGE)

    def _scored(self, splits: list[Split], settings: list[Setting]) -> Trial:
        summaries = self._trainings.run([self._loss_job(split, settings) for split in splits])
        losses, weights = map(np.array, zip(*map(self._losses, summaries), strict=True))
        return Trial(settings, losses, weights)

    def _loss_job(self, split: Split, settings: list[Setting]) -> Job:
        """Return the job that scores every setting's fit to a split."""
        cells = split.training
        possible = [setting for setting in settings if not self._is_impossible(cells, setting)]
        found = dict(zip(possible, self.learner.fits(cells, possible), strict=True))
        fits = [fit for fit in map(found.get, settings) if isinstance(fit, Fit)]
        valid = np.array([isinstance(found.get(setting), Fit) for setting in settings])
        if self._study.options.metric:
            scorers = [scorer(fit, self._rule(fit)) for fit in fits]
            summarise: Callable[[Rows], Any] = lambda rows: tuple(each(rows) for each in scorers)  # noqa: E731
        else:
            summarise = _own_losses(fits, self._study.rule)
        return Job.scoring(
            self._trainings.of(cells),
            split.validation,
            lambda rows: (summarise(rows), rows.each_weight.sum(), [valid]),
        )

    def _losses(self, summary: tuple[Any, float, list[Vector]]) -> tuple[Vector, float]:
        """Return each setting's loss from a `_loss_job` (infinite if none), and the weight."""
        totals, weight, (valid, *_) = summary
        losses, metric = np.full(len(valid), np.inf), self._study.options.metric
        if metric:
            values = np.nan_to_num([scores.metrics()[metric] for scores in totals])
            losses[valid] = values if metric in LOWER_IS_BETTER else -values
        else:
            losses[valid] = np.nan_to_num(totals / weight, nan=np.inf, posinf=np.inf)
        return losses, weight

    def _rule(self, fit: Fit) -> Rule:
        """Return the study's rule with whatever a fit's own rows settle."""
        rule, options = self._study.rule, self._study.options
        if isinstance(rule, NumberRule):
            return replace(rule, smearing=self._smearing(fit)) if rule.log else rule
        if costs := options.costs:
            return replace(rule, threshold=costs["fp"] / (costs["fp"] + costs["fn"]))
        if isinstance(options.threshold, str):
            return replace(rule, threshold=float(fit.training.average[1]))
        return replace(rule, threshold=options.threshold or rule.threshold)

    def _smearing(self, fit: Fit) -> float:
        coefficients = fit.slot_coefficients

        def total(rows: Rows) -> float:
            return float(rows.each_weight @ np.exp(rows.y - rows.X.times(coefficients))[:, 0])

        (found,) = self._trainings.run([Job.own(fit.training, total)])
        return float(found / fit.training.data.moments().weight)

    def _best_f1_threshold(self, splits: list[Split], setting: Setting) -> float:
        fits = [self.learner.fit(split.training, setting) for split in splits]
        jobs = [
            Job.scoring(fit.training, split.validation, scorer(fit, self._study.rule))
            for fit, split in zip(fits, splits, strict=True)
        ]
        (ranking,) = reduce(merge, self._trainings.run(jobs)).rankings
        return float(np.clip(expit(ranking.best_f1_score()), 1e-12, 1 - 1e-12))


def scorer(fit: Fit, rule: Rule) -> Callable[[Rows], Scores]:
    """Return the function that scores a block of slots under a fit."""
    coefficients = fit.slot_coefficients
    return lambda rows: rule.score(actual(rows, rule), rows.X.times(coefficients), rows.each_weight)


def actual(rows: Rows, rule: Rule) -> Vector:
    """Return a block's target as `Rule.score` takes it."""
    return rule.from_margins(rows.y) if isinstance(rule, NumberRule) else rows.y


def _own_losses(fits: Sequence[Fit], rule: Rule) -> Callable[[Rows], Vector]:
    """Return the function that sums the loss of each fit to one training set, in one product."""
    if not fits:
        return lambda rows: np.zeros(0)
    design, loss = fits[0].training.design, rule.loss
    coefficients = design.spread(np.hstack([fit.coefficients for fit in fits]))
    step = max(SCRATCH // coefficients.shape[1], 1_000)

    def losses(rows: Rows) -> Vector:
        total, everything = np.zeros(len(fits)), rows.X.times(coefficients)
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            margins, y, weights = everything[part], rows.y[part], rows.each_weight[part]
            if loss is None:
                margins -= y
                total += weights @ np.square(margins, out=margins)
            else:
                stacked = margins.T.reshape(len(fits), -1, len(y)).mT
                total += loss.pointwise(stacked, y)[0] @ weights
        return total

    return losses


def require_splits(tuner: Tuner) -> None:
    """Refuse a search that was asked for but has no rows to run on."""
    trainings = tuner.learner.trainings
    study, search = trainings.study, tuner.search
    asked = study.options.threshold == "f1" or not (search.is_settled or search.favourite)
    if asked and not any(map(trainings.usable, study.folds.inner(trainings.whole.cells))):
        raise InputError(
            "There are too few rows, or too few of a class, to tune on. Give one value for each "
            "of --alpha, --pca, --learning-rate and --threshold that you use."
        )
