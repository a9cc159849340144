"""From a finished fit to the summaries that its plots draw. No row is read again."""

import numpy as np
from msgspec.structs import replace

from slopewise.design.rule import NumberRule
from slopewise.diagnostics.evidence import Evidence
from slopewise.results.pictures import CoefficientPath, Overlap, Pictures
from slopewise.sources.threads import own_threads
from slopewise.tables.column import spell
from slopewise.workflow.analysis import Analysis
from slopewise.workflow.picturing import classes, errors, thinning
from slopewise.workflow.picturing.bins import rounded, significant
from slopewise.workflow.picturing.shapes import Tracer

PATH_TERMS = 20
OVERLAPPING_COLUMNS = 8

# A path is fitted to all the rows while that takes a moment: up to so many terms of a linear fit,
# or cells of a logistic one. Past that it is a fold's, which tuning has already fitted.
REFITTED_TERMS, REFITTED_CELLS = 300, 200_000


def tracer_of(analysis: Analysis) -> Tracer:
    """Return what traces the shape of any of a fit's columns."""
    return Tracer(thinning.for_shapes(analysis.evidence), analysis.evidence.sample)


def pictures_of(analysis: Analysis, tracer: Tracer) -> Pictures:
    """Return everything that the plots need beyond the result."""
    evidence = thinning.for_errors(tracer.evidence)
    rule, codes = evidence.predictor.rule, {each.code for each in evidence.result.findings}
    with own_threads():
        seen = errors.Seen.of(evidence)
        pictures = Pictures(
            tracer.largest(),
            leverage=errors.leverage(evidence, seen),
            neighbours=errors.neighbours(evidence) if "dependent_rows" in codes else None,
            path=_path(analysis),
            errors_along=errors.along_named_columns(evidence),
            overlap=_overlap(evidence) if "collinear" in codes else None,
        )
        if isinstance(rule, NumberRule):
            return replace(pictures, residuals=errors.residuals(evidence, seen, rule.shift))
        is_validated = evidence.result.validation is not None
        return replace(
            pictures,
            curves=classes.curves(evidence, rule),
            confusion=None if is_validated else classes.confusion(analysis.evidence, rule),
            plane=classes.plane(analysis, tracer.evidence.rows, rule),
        )


def _path(analysis: Analysis) -> CoefficientPath | None:
    """Return the coefficients at each strength of the chosen penalty that tuning tried."""
    chosen, trial, learner = analysis.learnt.fit, analysis.learnt.trial, analysis.tuner.learner
    if trial is None or not chosen.alpha or chosen.descent:
        return None
    family = chosen.setting._replace(alpha=None, strength=None)
    settings = [s for s in trial.settings if s._replace(alpha=None, strength=None) == family]
    if len(settings) < 2:
        return None
    moments, cells, fitted_to = analysis.evidence.moments, chosen.training.cells, "all rows"
    size = chosen.coefficients.size
    if size * moments.rows > REFITTED_CELLS if chosen.loss else size > REFITTED_TERMS:
        splits = filter(learner.trainings.usable, analysis.study.folds.inner(cells))
        cells, fitted_to = list(splits)[-1].training, "one training fold"
    learner.fits(cells, settings)
    values = np.array([learner.sketch(cells, each).coefficients[1:] for each in settings])
    values = (values * np.sqrt(moments.variance)[1:, None]).reshape(len(settings), -1).T
    labels = analysis.result.classes[1:]
    prefixes = [f"{spell(label)}: " for label in labels] if len(labels) > 1 else [""]
    terms = chosen.training.design.layout.term_names[1:]
    names = [prefix + term for term in terms for prefix in prefixes]
    sizes = np.abs(values)
    largest = np.lexsort([-sizes.sum(axis=1), -sizes[:, settings.index(chosen.setting)]])
    return CoefficientPath(
        significant(np.array(learner.alphas(chosen.training, settings))),
        tuple(names[j] for j in largest[:PATH_TERMS]),
        tuple(rounded(values[j]) for j in largest[:PATH_TERMS]),
        fitted_to,
    )


def _overlap(evidence: Evidence) -> Overlap | None:
    figures = evidence.result.diagnostics
    factors = {name: each for name, each in (figures.vif if figures else {}).items() if each}
    worst = sorted(factors, key=lambda name: -factors[name])[:OVERLAPPING_COLUMNS]
    shares = tuple(min(0.9999, round(1 - 1 / factors[name], 4)) for name in worst)
    return Overlap(tuple(worst), shares) if worst else None
