"""The outer loop: learning afresh without each fold, to score the whole recipe on it."""

from collections.abc import Callable

from slopewise.diagnostics.evidence import Misses
from slopewise.errors import InputError
from slopewise.sources.source import Rows
from slopewise.tables.column import spell
from slopewise.tables.wording import shown
from slopewise.workflow.assess import Costs, Scored
from slopewise.workflow.folds import Split
from slopewise.workflow.learner import Learner
from slopewise.workflow.settings import plan_search
from slopewise.workflow.study import Study
from slopewise.workflow.training import Job, Trainings
from slopewise.workflow.tuning import Learnt, Tuner, actual, require_splits


def tuner_for(study: Study) -> Tuner:
    """Summarise a study's cells, and return what learns from any set of them."""
    trainings = Trainings(study)
    search = plan_search(study.options, trainings.whole, len(study.rule.classes))
    tuner = Tuner(Learner(trainings), search)
    require_splits(tuner)
    return tuner


def outer_splits(trainings: Trainings) -> list[Split]:
    """Return the splits that have rows to score, refusing any that cannot be trained."""
    study = trainings.study
    planned, method = study.folds.outer(), study.folds.method
    splits = [split for split in planned if trainings.has_rows_to_score(split)]
    if planned and not splits:
        raise InputError(
            f"With {method}, no row is left to score, as every group appears in the first "
            "period. Use only one of --group and --time."
        )
    for split in splits:
        if (absent := trainings.absent_class(split.training)) is not None:
            classes = study.rule.classes
            lack = f"of class '{shown(spell(classes[absent]))}'" if classes else "without gaps"
            raise InputError(
                f"With {method}, one training set has no rows {lack}. Use fewer --folds, split "
                "another way, or pass --folds 0 to skip validation."
            )
    return splits


def held_out_job(learnt: Learnt, split: Split, costs: Costs) -> Job:
    """Return the job that scores what was learnt without a fold on that fold."""
    return Job.scoring(learnt.fit.training, split.validation, _scoring(learnt, costs))


def misses_job(learnt: Learnt, split: Split) -> Job:
    """Return the job that finds the rows of a fold that a linear fit misses by most."""
    coefficients = learnt.fit.slot_coefficients

    def largest(rows: Rows) -> Misses:
        assert rows.positions is not None
        errors = (rows.y - rows.X.times(coefficients))[:, 0]
        return Misses.of(rows.positions, rows.each_weight * errors**2)

    return Job.scoring(learnt.fit.training, split.validation, largest)


def _scoring(learnt: Learnt, costs: Costs) -> Callable[[Rows], Scored]:
    rule, average = learnt.rule, learnt.fit.training.average
    coefficients = learnt.fit.slot_coefficients

    def score(rows: Rows) -> Scored:
        margins = rows.X.times(coefficients)
        return Scored.of(rule, average, actual(rows, rule), margins, rows.each_weight, costs)

    return score
