"""Telling which setting a fit chose, and why."""

import numpy as np

from slopewise.design.rule import ClassRule
from slopewise.metrics.scores import LOWER_IS_BETTER
from slopewise.results.plain import finite
from slopewise.results.result import (
    Candidate,
    PenaltyChoice,
    Projection,
    SolverReport,
    Threshold,
    Tuning,
)
from slopewise.workflow.learner import Fit
from slopewise.workflow.options import Options
from slopewise.workflow.settings import has_too_few_rows, is_short_of_rows, rows_per_term
from slopewise.workflow.tuning import Learnt, Tuner

# A longer history of gradient descent is thinned to about this many steps.
HISTORY_STEPS = 1_000


def penalty_choice(tuner: Tuner, learnt: Learnt) -> PenaltyChoice:
    """Return the penalty that was used, with the reason."""
    fit, study = learnt.fit, tuner.learner.trainings.study
    explain = _why_asked if tuner.search.favourite is None else _why_chosen
    reason = explain(learnt, study.options, len(study.rule.classes))
    if fit.kind == "firth" and fit.separated:
        reason = "the classes separate, so the plain fit has no finite answer"
    return PenaltyChoice(fit.kind, fit.alpha, reason)


def _why_asked(learnt: Learnt, options: Options, classes: int) -> str:
    """Give the reason where the plain fit and ridge were not compared."""
    if learnt.fit.alpha and learnt.trial and len(options.alpha) != 1:
        return "as asked, with alpha chosen by cross-validation"
    if options.penalty != "auto" or options.alpha:
        return "as asked"
    return "none was asked for"


def _why_chosen(learnt: Learnt, options: Options, classes: int) -> str:
    fit, trial = learnt.fit, learnt.trial
    if has_too_few_rows(fit.training, classes):
        return "there are more terms than rows, so the plain fit has no unique answer"
    if options.robust or options.cluster:
        return "none was asked for"
    if not is_short_of_rows(options, fit.training, classes):
        each = rows_per_term(fit.training, classes)
        return f"{each:,.0f} {'cases' if classes else 'rows'} for each term are enough"
    if trial is None:
        return "ridge could gain little" if learnt.splits else "there are too few rows to try one"
    if fit.kind != "ridge":
        return "ridge did not clearly predict better"
    if trial.is_first_ruled_out:
        return "the classes separate, and there are too many terms to try Firth's fit"
    if np.isinf(trial.mean[0]):
        return "some folds have more terms than rows, so the plain fit cannot be validated"
    metric = _metric_name(options, classes).replace("_", " ")
    if learnt.against_firth:
        return f"the classes separate, and its cross-validated {metric} clearly beats Firth's fit"
    gain = min(trial.gain(trial.settings.index(fit.setting)), 0.99)
    return f"its cross-validated {metric} is {gain:.0%} better than the plain fit's"


def _metric_name(options: Options, classes: int) -> str:
    return options.metric or ("log_loss" if classes else "squared_error")


def tuning_record(tuner: Tuner, learnt: Learnt) -> Tuning | None:
    """Return every setting that was tried on the whole table, with its score."""
    trial, study = learnt.trial, tuner.learner.trainings.study
    if trial is None:
        return None
    metric = _metric_name(study.options, len(study.rule.classes))
    sign = 1 if metric in LOWER_IS_BETTER | {"squared_error"} else -1
    alphas = tuner.learner.alphas(learnt.fit.training, trial.settings)
    candidates = (
        Candidate(
            setting.penalty,
            alpha or None,
            int(setting.components)
            if (setting.components or 0) >= 1 and setting.components
            else None,
            setting.learning_rate,
            finite(sign * mean),
            finite(error),
        )
        for setting, alpha, mean, error in zip(
            trial.settings, alphas, trial.mean, trial.std_errors, strict=True
        )
    )
    return Tuning(metric, tuple(candidates), trial.settings.index(learnt.fit.setting))


def projection(tuner: Tuner, fit: Fit) -> Projection | None:
    """Return the principal components that the model was fitted on, if any."""
    if fit.setting.components is None:
        return None
    found, count = tuner.learner.components(fit.training), fit.data.width - 1
    loadings = tuple(map(tuple, found.axes[:count].tolist()))
    terms = fit.training.design.layout.term_names[1:]
    return Projection(count, tuple(found.shares.tolist()), terms, loadings)


def threshold(options: Options, learnt: Learnt) -> Threshold | None:
    """Return the threshold of a model of two classes."""
    if not isinstance(learnt.rule, ClassRule) or len(learnt.rule.classes) != 2:
        return None
    rule = "default" if options.threshold is None else "given"
    if isinstance(options.threshold, str):
        rule = options.threshold
    return Threshold(learnt.rule.threshold, "cost" if options.cost else rule, options.costs)


def solver_report(fit: Fit, passes: int) -> SolverReport:
    """Return how the coefficients were reached, in so many passes before the solver's own."""
    solution, factor = fit.solution, fit.solution.factor
    history = fit.descent.loss_history if fit.descent else np.zeros(0)
    return SolverReport(
        solution.route,
        passes + solution.passes,
        factor.rank if factor else None,
        finite(factor.condition) if factor else None,
        bool(solution.converged),
        solution.steps,
        fit.setting.learning_rate,
        tuple(history[:: (len(history) - 1) // HISTORY_STEPS + 1 or 1].tolist()),
    )
