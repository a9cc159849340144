"""Choosing a setting and a threshold from a training set's own rows, and no others."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy.special import expit

from slopewise.blocks.block import Matrix, Vector
from slopewise.design.rule import ClassRule, NumberRule, Rule
from slopewise.errors import InputError
from slopewise.metrics.scores import LOWER_IS_BETTER, Scores
from slopewise.sources.crew import share_out
from slopewise.sources.memory import Memory
from slopewise.sources.source import Rows, merge
from slopewise.sources.threads import own_threads
from slopewise.workflow.folds import Cells, Split
from slopewise.workflow.learner import Fit, Learner
from slopewise.workflow.settings import Search, Setting, has_too_few_rows
from slopewise.workflow.training import Job

# Losses this close, as a share, are tied, and the simpler setting wins.
TIED = 1e-6
# The search goes on until this many weaker penalties have done no better.
PAST_THE_BEST = 3
# Or until more components do worse by this share. A flat stretch is no reason to stop, as a late
# component may hold the signal.
OVERFITTED = 0.1

# Giving up standard errors takes a loss that is lower by this share, and lower in most folds.
CLEAR_GAIN = 0.1
CLEAR_FOLDS = 0.75

# A ridge can at best undo the error in the coefficients, which costs half a unit of log loss for
# each. Where that is under this share of the loss, none is tried.
SLIGHT_GAIN = 0.05

# Classes that so few terms separate are really far apart, so no ridge is tried.
FEW_TERMS = 10

# The most margins that are held at once when many settings are scored.
SCRATCH = 200_000


class Trial(Struct, frozen=True):
    """The settings that were tried, and their loss in each split (a row), of the given weights."""

    settings: list[Setting]
    losses: Matrix
    weights: Vector

    @property
    def mean(self) -> Vector:
        mean: Vector = self.weights @ self.losses / self.weights.sum()
        return mean

    def best(self, skip: int = 0) -> int:
        """Return the first setting, after `skip`, whose loss ties with the lowest."""
        mean = self.mean[skip:]
        return skip + int(np.argmax(mean <= mean.min() + TIED * abs(mean.min())))

    def is_past_the_best(self, skip: int) -> bool:
        """Say whether weaker penalties, or else more components, have stopped helping."""
        k, mean = self.best(skip), self.mean
        if strength := self.settings[k].strength:
            weaker = {
                each.strength for each in self.settings if 0 < (each.strength or 0) < strength
            }
            return len(weaker) >= PAST_THE_BEST
        last = [each.components == self.settings[-1].components for each in self.settings]
        return bool(mean[last].min() > mean[k] + OVERFITTED * abs(mean[k]))

    def gain(self, k: int) -> float:
        """Return the share of the first setting's loss that another saves."""
        first, own = self.mean[0], self.mean[k]
        return (
            float((first - own) / abs(first)) if np.isfinite(first) and first else 1.0 * bool(first)
        )

    def clearly_beats_first(self, k: int) -> bool:
        wins = np.mean(self.losses[:, k] < self.losses[:, 0])
        return bool(self.gain(k) >= CLEAR_GAIN and wins >= CLEAR_FOLDS)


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
        trial = self._try(splits, stages) if splits and stages else None
        fit = self.learner.fit(cells, self._choose(cells, trial))
        rule = self._rule(fit)
        if self._study.options.threshold == "f1" and isinstance(rule, ClassRule) and splits:
            rule = replace(rule, threshold=self._best_f1_threshold(splits, fit.setting))
        return Learnt(fit, rule, trial, len(splits), self._is_separated(cells))

    def _stages(self, cells: Cells) -> list[list[Setting]]:
        """Return the stages that are worth trying on a training set."""
        if self.search.is_settled or self._leaves_little_to_gain(cells):
            return []
        if not self._is_separated(cells):
            return self.search.stages
        return self.search.stages[: self._trainings.of(cells).data.width > FEW_TERMS]

    def _leaves_little_to_gain(self, cells: Cells) -> bool:
        if (fit := self._logistic_favourite(cells)) is None:
            return False
        ((loss,),) = self._trainings.run(
            [Job.own(fit.training, _own_losses([fit], self._study.rule))]
        )
        return bool(fit.solution.coefficients.size / 2 < SLIGHT_GAIN * loss)

    def _is_separated(self, cells: Cells) -> bool:
        """Say whether the favourite is Firth's fit, which a weak ridge beats by being surer."""
        fit = self._logistic_favourite(cells)
        return fit is not None and fit.separated

    def _logistic_favourite(self, cells: Cells) -> Fit | None:
        favourite = self.search.favourite
        if not (favourite and self._study.rule.classes) or self._is_impossible(cells, favourite):
            return None
        return self.learner.sketch(cells, favourite)

    def _choose(self, cells: Cells, trial: Trial | None) -> Setting:
        favourite = self.search.favourite
        if favourite and self._is_impossible(cells, favourite):
            favourite = None
        if trial is None:
            # Too few rows to tune on: a middling setting is the safest.
            first = self.search.stages[0]
            return favourite or first[len(first) // 2]
        best = trial.best(skip=self.search.favourite is not None)
        if favourite and best == len(trial.settings) - 1 and self._is_separated(cells):
            return favourite
        return (
            trial.settings[best] if not favourite or trial.clearly_beats_first(best) else favourite
        )

    def _is_impossible(self, cells: Cells, setting: Setting) -> bool:
        training, classes = self._trainings.of(cells), len(self._study.rule.classes)
        return setting is self.search.favourite and has_too_few_rows(training, classes)

    def _try(self, splits: list[Split], stages: list[list[Setting]]) -> Trial:
        favourite = [self.search.favourite] if self.search.favourite else []
        trial = None
        for stage in stages:
            settings = stage if trial else favourite + stage
            jobs = self._loss_jobs(splits, settings)
            losses, weights = map(
                np.array, zip(*map(self._losses, self._trainings.run(jobs)), strict=True)
            )
            if trial:
                settings, losses = trial.settings + settings, np.hstack([trial.losses, losses])
            trial = Trial(settings, losses, weights)
            if trial.is_past_the_best(len(favourite)):
                break
        assert trial is not None
        return trial

    def _loss_jobs(self, splits: list[Split], settings: list[Setting]) -> list[Job]:
        """Fit the splits side by side. Logistic fits wait for the first, which guides them."""
        trainings = [self._trainings.of(split.training) for split in splits]
        first = 1 if self._study.rule.classes else 0
        jobs = [self._loss_job(split, settings) for split in splits[:first]]
        with own_threads() as allowed:
            threads = allowed if isinstance(trainings[0].data.source, Memory) else 1
            rest = share_out(
                lambda split: [self._loss_job(split, settings)], splits[first:], threads
            )
        return jobs + (rest or [])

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
    """Return the function that sums each fit's squared error or log loss, in one product."""
    if not fits:
        return lambda rows: np.zeros(0)
    coefficients, loss = np.hstack([fit.slot_coefficients for fit in fits]), rule.loss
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
                each = np.split(margins, len(fits), axis=1)
                total += [loss.evaluate(own, y, weights)[0] for own in each]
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
