"""From a prepared study to its result: learn, validate, test, infer and check."""

from functools import reduce

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.design.predictor import Predictor
from slopewise.diagnostics.checks import run_checks
from slopewise.diagnostics.evidence import Evidence, Separation
from slopewise.diagnostics.figures import figures
from slopewise.fitting.factorise import factorise
from slopewise.inference.standard_errors import StandardErrors
from slopewise.metrics.scores import Verdicts
from slopewise.results.result import Coefficient, Result, Uncertainty
from slopewise.sources.progress import stage
from slopewise.sources.source import merge
from slopewise.tables.batch import Batch, Role
from slopewise.workflow import choices, uncertainty
from slopewise.workflow.account import account_for_columns, account_for_rows
from slopewise.workflow.assess import assess_folds
from slopewise.workflow.coefficients import coefficient_records
from slopewise.workflow.holdout import Holdout, Tested
from slopewise.workflow.learner import Fit
from slopewise.workflow.readings import readings
from slopewise.workflow.review import Reviewer
from slopewise.workflow.settings import Setting, has_too_few_rows
from slopewise.workflow.study import Study
from slopewise.workflow.tuning import Learnt, Tuner
from slopewise.workflow.validate import held_out_job, misses_job, outer_splits, tuner_for


class Analysis(Struct, frozen=True):
    """A finished fit, with the rows and summaries that it was made from."""

    study: Study
    tuner: Tuner
    learnt: Learnt
    evidence: Evidence

    @property
    def result(self) -> Result:
        return self.evidence.result


def analyse(study: Study, command: str) -> Analysis:
    """Fit a study, and find out all that is reported about it."""
    options, holdout = study.options, Holdout.of(study)
    stage("Summarising", 0.15)
    tuner = tuner_for(study)
    trainings = tuner.learner.trainings
    splits = outer_splits(trainings)

    stage("Fitting", 0.25)
    learnt = tuner.learn(trainings.whole.cells)
    fit, folds = learnt.fit, []
    for k, split in enumerate(splits):
        stage(f"Validating fold {k + 1} of {len(splits)}", 0.45 + 0.4 * k / len(splits))
        folds.append(tuner.learn(split.training))

    stage("Scoring", 0.85)
    reviewer = Reviewer.of(learnt)
    jobs = [held_out_job(*pair, options.costs) for pair in zip(folds, splits, strict=True)]
    jobs += [] if fit.loss else map(misses_job, folds, splits)
    review, *found = trainings.run([reviewer.job(), *jobs])
    scored, misses = found[: len(splits)], reduce(merge, found[len(splits) :], None)
    review, validation = uncertainty.sharpened(fit, review), None
    if scored:
        method = study.folds.method
        validation = assess_folds(method, scored, review.scores, learnt.rule, options.costs)
    errors = uncertainty.errors_of(study, reviewer, review)
    predictor = uncertainty.predictor_of(reviewer, review, errors, validation)
    tested = Tested(None, 0, {})
    if holdout:
        tested = holdout.score(predictor, fit.training.average, review.scores)

    stage("Checking", 0.95)
    sample, classes = study.encoder.fitted(study.survey.sample), learnt.rule.classes
    moments = fit.training.data.moments()
    result = Result(
        task="linear" if not classes else "logistic" if len(classes) == 2 else "multinomial",
        target=study.roles.columns[Role.TARGET].name,
        positive=classes[1] if len(classes) == 2 else None,
        classes=classes,
        log_target=options.log_target,
        rows=account_for_rows(study, moments.weight, tested.rows, tested.dropped),
        columns=account_for_columns(study),
        penalty=choices.penalty_choice(tuner, learnt),
        coefficients=_coefficients(fit, predictor, errors, sample),
        uncertainty=Uncertainty(errors.kind, errors.dof, errors.reason),
        joint_tests=uncertainty.joint_tests(fit, errors),
        fit=uncertainty.goodness(fit, review, errors),
        validation=validation,
        test=tested.assessment,
        threshold=choices.threshold(options, learnt),
        tuning=choices.tuning_record(tuner, learnt),
        pca=choices.projection(tuner, fit),
        findings=(),
        solver=choices.solver_report(fit, passes=study.survey.passes + 1),
        notes=tuple(study.table.notes),
        command=command,
    )
    judged = reduce(merge, [fold.model for fold in scored]) if scored else review.scores
    wide = has_too_few_rows(fit.training, len(classes))
    factor = fit.solution.factor if fit.mapping is None else None
    evidence = Evidence(
        result=result,
        predictor=predictor,
        inverse=reviewer.inverse,
        moments=moments,
        factor=factor or (None if wide else factorise(fit.training.data)),
        by_class=fit.training.by_class,
        loss=review.loss,
        spent=review.spent,
        sample=sample,
        extremes=review.extremes,
        misses=misses,
        rankings=judged.rankings if isinstance(judged, Verdicts) else (),
        separation=_separation(tuner, fit, folds, wide),
        gaps={name: study.survey.columns[name].gaps.rows for name in study.encoder.gappy},
        imputed=study.imputed,
        roles={role: name for role in Role if (name := study.roles.name(role))},
        shortfall=fit.descent.shortfall if fit.descent else None,
        locate=study.table.locate,
        incomplete=0 if study.encoder.imputing else study.survey.incomplete.rows,
        least={key: each.span.low for key, each in study.survey.columns.items() if each.span},
        asked_penalty="ridge" if options.penalty == "auto" and options.alpha else options.penalty,
    )
    result = replace(result, findings=run_checks(evidence), diagnostics=figures(evidence))
    return Analysis(study, tuner, learnt, replace(evidence, result=result))


def _coefficients(
    fit: Fit, predictor: Predictor, errors: StandardErrors, sample: Batch
) -> tuple[Coefficient, ...]:
    data = fit.training.data
    return coefficient_records(
        fit.training.design.layout.term_names,
        predictor.rule.classes,
        data.own_units(fit.coefficients),
        errors,
        np.arange(data.width) if fit.mapping else fit.solution.kept,
        readings(predictor, data.moments(), sample),
    )


def _separation(tuner: Tuner, fit: Fit, folds: list[Learnt], wide: bool) -> Separation:
    """Tell of separation even where a ridge, chosen for other reasons, has hidden it."""
    separated, direction = fit.separated, fit.direction
    if fit.loss and fit.alpha and tuner.search.favourite and not wide:
        attempt = tuner.learner.attempt(fit.training.cells, Setting())
        separated, direction = attempt.separated, attempt.direction
    return Separation(separated, direction, sum(each.fit.separated for each in folds))
