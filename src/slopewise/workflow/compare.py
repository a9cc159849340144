"""Holding models against one another: their recipes are refitted on the same folds."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import Struct

from slopewise.errors import InputError
from slopewise.inference.wald import critical_value
from slopewise.metrics.scores import LOWER_IS_BETTER
from slopewise.report.comparison import comparison_text
from slopewise.results.comparison import Contender, Difference, Standings
from slopewise.results.plain import finite, plain
from slopewise.results.result import Assessment
from slopewise.sources.progress import stage
from slopewise.sources.threads import own_threads
from slopewise.tables.batch import Role
from slopewise.tables.read import read_table
from slopewise.tables.wording import listed
from slopewise.workflow.assess import Scored, assess_folds, jackknife, leaving_one_out, metrics
from slopewise.workflow.coefficients import LEVEL
from slopewise.workflow.model import Model, load
from slopewise.workflow.options import Options, flag
from slopewise.workflow.study import Study, prepare
from slopewise.workflow.validate import held_out_job, outer_splits, tuner_for

# A model that leaves one of these unset takes it from the others. Test rows stay out, since
# choosing between models is a decision too.
_SHARED = ("folds", "group", "time", "seed", "test_size")


class Comparison(Struct, frozen=True):
    """Models' scores on the same folds, and their paired differences. Print it to read them."""

    result: Standings

    def __repr__(self) -> str:
        return comparison_text(self.result)

    def to_dict(self) -> dict[str, Any]:
        """Return what `slopewise compare --json` prints."""
        result: dict[str, Any] = plain(self.result)
        return result


def compare(
    *models: Model | str | os.PathLike[str],
    data: Any = None,
    names: Sequence[str] = (),
    folds: int | None = None,
    group: str | None = None,
    time: str | None = None,
    seed: int | None = None,
) -> Comparison:
    """Cross-validate models' recipes on the same folds, and hold each against the first.

    Parameters
    ----------
    *models
        Two or more models of one target, or the paths of saved ones.
    data
        The table to fit them to. Default: the one that each was fitted to in this process.
    names
        What to call them. Default: their files' names, or "model 1" and so on.
    folds, group, time, seed
        How to split the rows. Default: as the models did.

    Examples
    --------
    >>> import slopewise as sw
    >>> table = {"x": list(range(30)), "y": [x * x + x % 3 for x in range(30)]}
    >>> line, curve = sw.fit(table, "y"), sw.fit(table, "y", terms="poly(x, 2)")
    >>> compare(line, curve, names=["line", "curve"]).result.best
    'curve'
    """
    names = names or [
        f"model {k}" if isinstance(each, Model) else Path(each).name
        for k, each in enumerate(models, 1)
    ]
    if len(models) < 2 or len(names) != len(models):
        raise InputError("Comparing takes two models or more, and one name for each if any.")
    loaded = [each if isinstance(each, Model) else load(each) for each in models]
    _require_one_question(loaded)
    recipes = _aligned(
        [model.options for model in loaded], folds=folds, group=group, time=time, seed=seed
    )
    with own_threads():
        studies = _studies(loaded, recipes, data)
        scored = []
        for k, study in enumerate(studies):
            stage(f"Validating model {k + 1} of {len(studies)}", k / len(studies))
            scored.append(_validate(study))
    return Comparison(_standings(names, studies, scored))


def _require_one_question(models: list[Model]) -> None:
    first = models[0]
    for model in models[1:]:
        for what, ours, theirs in [
            ("targets", first.result.target, model.result.target),
            ("tasks", first.result.task, model.result.task),
            ("positive classes", first.result.positive, model.result.positive),
            ("weights", first.options.weights, model.options.weights),
        ]:
            if ours != theirs:
                raise InputError(
                    f"The models have different {what} ({listed([str(ours), str(theirs)])}), so "
                    "their scores cannot be compared. Refit them with the same."
                )


def _aligned(recipes: list[Options], **given: Any) -> list[Options]:
    """Return the recipes with one way of splitting the rows."""
    shared: dict[str, Any] = {}
    for name in _SHARED:
        own = list(dict.fromkeys(value for each in recipes if (value := getattr(each, name))))
        if given.get(name) is not None:
            own = [given[name]]
        if len(own) > 1 and name in ("group", "time"):
            raise InputError(f"The models split by {listed(own)}. Choose one with {flag(name)}.")
        shared[name] = own[0] if own else 0 if name == "seed" else None
    if shared["folds"] == 0:
        raise InputError("Comparing needs folds. Pass --folds 2 or more.")
    return [replace(each, **shared) for each in recipes]


def _studies(models: list[Model], recipes: list[Options], data: Any) -> list[Study]:
    if data is None:
        tables = [model.table for model in models]
    else:
        tables = [read_table(data, recipes[0])] * len(models)
    studies = [prepare(table, recipe) for table, recipe in zip(tables, recipes, strict=True)]
    # A study may group by its clusters, or take fewer folds for a rare class.
    group = next(filter(None, (study.roles.name(Role.GROUP) for study in studies)), None)
    folds = min(study.folds.count for study in studies)
    return [
        study
        if (study.roles.name(Role.GROUP), study.folds.count) == (group, folds)
        else prepare(study.table, replace(study.options, group=group, folds=folds))
        for study in studies
    ]


def _validate(study: Study) -> list[Scored]:
    tuner = tuner_for(study)
    trainings = tuner.learner.trainings
    splits = outer_splits(trainings)
    jobs = [held_out_job(tuner.learn(s.training), s, study.options.costs) for s in splits]
    return trainings.run(jobs)


def _standings(names: Sequence[str], studies: list[Study], scored: list[list[Scored]]) -> Standings:
    first = studies[0]
    rows = [[fold.rows for fold in folds] for folds in scored]
    if any(each != rows[0] for each in rows):
        raise InputError(
            "The models do not score the same rows, so their folds cannot be paired. Pass one "
            "table as --data, without gaps in a column that only some of them cluster on."
        )
    costs = next(filter(None, (study.options.costs for study in studies)), None)
    metric = "cost" if costs else "log_loss" if first.rule.classes else "rmse"
    assessed = [assess_folds(first.folds.method, f, None, first.rule, costs) for f in scored]
    without = [
        [metrics(rest, costs) for rest in leaving_one_out([fold.model.closed() for fold in folds])]
        for folds in scored
    ]
    contenders = [Contender(names[0], assessed[0].metrics, {}, None)]
    for name, own, rest in zip(names[1:], assessed[1:], without[1:], strict=True):
        gaps = {each: _difference(each, assessed[0], own, without[0], rest) for each in own.metrics}
        contenders.append(Contender(name, own.metrics, gaps, _verdict(metric, gaps[metric])))
    losses = [each.metrics[metric].value for each in contenders]
    best = names[losses.index(min(loss for loss in losses if loss is not None))]
    target = first.roles.columns[Role.TARGET].name
    return Standings(target, first.folds.method, assessed[0].rows, metric, best, tuple(contenders))


def _difference(
    name: str,
    first: Assessment,
    other: Assessment,
    first_without: list[dict[str, float]],
    other_without: list[dict[str, float]],
) -> Difference:
    """Return one metric's paired difference, given both models' scores without each fold."""
    ours, theirs = first.metrics[name].value, other.metrics[name].value
    if ours is None or theirs is None:
        return Difference(None, None, None, None)
    pairs = zip(first_without, other_without, strict=True)
    gap, error = theirs - ours, finite(jackknife([b[name] - a[name] for a, b in pairs]))
    if error is None:
        return Difference(gap, None, None, None)
    # Training sets overlap, which makes folds agree more than independent trials would (Nadeau
    # and Bengio, "Inference for the generalization error", 2003).
    count = len(first_without)
    error *= math.sqrt(1 + count / (count - 1))
    reach = critical_value(LEVEL, count - 1) * error
    return Difference(gap, error, gap - reach, gap + reach)


def _verdict(metric: str, gap: Difference) -> str:
    if gap.ci_low is None or gap.ci_high is None or gap.ci_low <= 0 <= gap.ci_high:
        return "not clearly different"
    return "better" if (gap.ci_high < 0) == (metric in LOWER_IS_BETTER) else "worse"
