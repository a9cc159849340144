"""The standard errors, joint tests and fit statistics of a finished fit, where it has any."""

import numpy as np
from msgspec.structs import replace

from slopewise.design.factors import Category
from slopewise.design.predictor import Predictor
from slopewise.fitting.least_squares import residual_squares
from slopewise.inference.goodness import linear_goodness, logistic_goodness
from slopewise.inference.sandwich import Sandwich
from slopewise.inference.standard_errors import StandardErrors, standard_errors
from slopewise.inference.wald import joint_test
from slopewise.results.plain import finite
from slopewise.results.result import Assessment, Goodness, JointTest
from slopewise.tables.batch import Role
from slopewise.tables.wording import listed
from slopewise.workflow.learner import Fit
from slopewise.workflow.review import Review, Reviewer
from slopewise.workflow.study import Study

# A covariance has the square of this many numbers, and a saved model should stay a small file.
MOST_FOR_INTERVALS = 1_000


def sharpened(fit: Fit, review: Review) -> Review:
    """Return the review with the exact count of coefficients, and a loss as exact as the fit."""
    if fit.solution.factor is None or any(fit.penalty):
        return review
    review = review._replace(spent=fit.solution.factor.rank * fit.coefficients.shape[1])
    if fit.loss is None and fit.solution.route == "qr":
        return review._replace(loss=float(residual_squares(fit.data, fit.solution)[0]))
    return review


def errors_of(study: Study, reviewer: Reviewer, review: Review) -> StandardErrors:
    """Return the standard errors that the options ask for, unless they would mislead."""
    fit = reviewer.learnt.fit
    if reason := _why_none(study, fit):
        return StandardErrors.undefined(fit.coefficients, reason)
    sandwich = Sandwich(fit.training.data, fit.coefficients, study.rule.loss, reviewer.inverse)
    clustered = Role.CLUSTER in study.roles.columns
    return standard_errors(sandwich, review.loss, study.options.robust, clustered)


def _why_none(study: Study, fit: Fit) -> str | None:
    reasons = []
    if fit.alpha:
        kind = fit.kind.replace("elasticnet", "elastic net")
        reasons.append(f"{kind} shrinks the estimates (--penalty none has them)")
    if fit.setting.components:
        reasons.append("the estimates are confined to the principal components")
    if not fit.solution.converged:
        reasons.append("the solver did not reach the optimum")
    if study.imputed:
        reasons.append(f"gaps were imputed (ignore {listed(study.encoder.gappy, 3)} to get them)")
    return f"Standard errors would mislead, as {', and '.join(reasons)}." if reasons else None


def joint_tests(fit: Fit, errors: StandardErrors) -> tuple[JointTest, ...]:
    """Test each category, and each other effect that has several coefficients, as a whole."""
    if errors.covariance is None:
        return ()
    layout, coefficients = fit.training.design.layout, fit.coefficients
    width, outputs = coefficients.shape
    kept, tests = np.isin(np.arange(width), fit.solution.kept), []
    for effect, span in zip(layout.effects, layout.term_spans, strict=True):
        terms = span.start + np.flatnonzero(kept[span])
        if len(terms) and (outputs > 1 or any(isinstance(f, Category) for f in effect.factors)):
            own = (terms + width * np.arange(outputs)[:, None]).ravel()
            found = joint_test(coefficients.T.ravel()[own], errors.covariance.take(own), errors.dof)
            statistic, p = (None, None) if np.isnan(errors.values[terms]).any() else found
            tests.append(JointTest(effect.name, len(own), finite(statistic), finite(p)))
    return tuple(tests)


def goodness(fit: Fit, review: Review, errors: StandardErrors) -> Goodness:
    """Return the figures of the fit to its own rows. A penalty spends fewer coefficients."""
    training = fit.training
    if fit.loss is None:
        moments = training.data.moments()
        figures = linear_goodness(moments, review.loss, review.spent, training.weight_sums[0])
        if errors.kind is None:
            del figures["f_statistic"], figures["f_p_value"]
    else:
        figures = logistic_goodness(training.by_class[0], review.loss, review.spent)
        figures["auc"] = review.scores.metrics()["auc"]
    return Goodness(**{name: finite(value) for name, value in figures.items()})


def predictor_of(
    reviewer: Reviewer, review: Review, errors: StandardErrors, validation: Assessment | None
) -> Predictor:
    """Return what predicts new rows.

    A fit without standard errors still gets intervals, from the curvature of its objective.
    """
    fit, rule = reviewer.learnt.fit, reviewer.learnt.rule
    moments, inverse = fit.training.data.moments(), reviewer.inverse
    predictor = Predictor(fit.training.design, fit.coefficients, rule)
    spare = moments.rows - review.spent
    if fit.coefficients.size > MOST_FOR_INTERVALS or (fit.loss is None and spare < 0.5):
        return predictor
    if fit.loss is not None:
        return replace(predictor, covariance=(errors.covariance or inverse).in_full())
    noise = review.loss / spare
    if errors.kind is None and validation:
        # Choosing terms or a penalty flatters the residuals; validation shows by how much.
        rmse = validation.metrics["rmse"]
        if rmse.value and rmse.training:
            unseen = review.loss / moments.rows * (rmse.value / rmse.training) ** 2
            noise = max(noise, unseen / (1 + review.spent / moments.rows))
    return replace(
        predictor,
        covariance=(errors.covariance or inverse.scaled(noise)).in_full(),
        degrees_of_freedom=errors.dof or max(round(spare), 1),
        noise=float(noise * fit.training.weight_sums[1] / moments.rows),
    )
