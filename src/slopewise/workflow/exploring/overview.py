"""Exploring a table in three passes: a survey, then sums and counts, then a closer look."""

from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from slopewise.blocks.block import Indices, Matrix, Vector
from slopewise.blocks.dense import Dense
from slopewise.results.exploration import (
    ClassSpread,
    Distribution,
    Level,
    Outliers,
    Overview,
    Profile,
)
from slopewise.results.plain import finite
from slopewise.sources.progress import stage
from slopewise.sources.source import Rows, merge
from slopewise.summaries.pairs import Pairs, Recentred
from slopewise.summaries.ranks import Ranks
from slopewise.summaries.spread import Spread
from slopewise.tables.batch import Batch, Batches
from slopewise.tables.wording import listed
from slopewise.workflow.effects import unusable
from slopewise.workflow.exploring.profiles import (
    SHARES,
    Commonest,
    Ends,
    Ruler,
    histogram,
    outliers,
)
from slopewise.workflow.exploring.projection import Plane, Standardised
from slopewise.workflow.exploring.redundancy import combinations, grouped
from slopewise.workflow.exploring.relations import (
    MOST_LEVELS,
    PAIRS_LISTED,
    Panel,
    Relations,
    plan_panels,
    relate,
    strongest_first,
)
from slopewise.workflow.exploring.subject import Subject
from slopewise.workflow.sieve import Sieve
from slopewise.workflow.survey import Survey, survey


class Sums(NamedTuple):
    """The second pass. Counts and spreads go by group: rows without a class, then each class."""

    numbers: dict[str, tuple[Ranks, Matrix]]
    categories: dict[str, Matrix]
    spreads: dict[int, Spread]
    pairs: tuple[Pairs, ...]


class Details(NamedTuple):
    """The third pass, which needed the second to know where to look."""

    numbers: dict[str, tuple[Ranks, Ends]]
    recentred: tuple[Recentred, ...]
    points: Matrix | None


class Plan(Struct, frozen=True):
    """How each column is to be measured. `crowded` categories have too many levels to compare."""

    rulers: dict[str, Ruler]
    categories: dict[str, Commonest]
    panels: list[Panel]
    crowded: list[str]
    target: str | None
    classes: tuple[Level, ...]

    @classmethod
    def of(cls, subject: Subject, found: Survey, reasons: dict[str, str]) -> "Plan":
        """Plan from the survey, given the columns that are of no use in a model."""
        rulers, categories = {}, {}
        for name in subject.roles.features:
            column, tally = found.sample[name], found.columns[name]
            if tally.counts is not None:
                categories[name] = Commonest.of(tally.counts)
            elif tally.span and column.kind != "ignored" and tally.gaps.rows < found.rows:
                rulers[name] = Ruler.of(column.values, tally.span, found.rows)
        target = None if subject.target in reasons else subject.target
        others = [name for name in subject.roles.features if name not in reasons and name != target]
        crowded = [name for name in others if len(found.sample[name].labels) > MOST_LEVELS]
        places = {name: place for place, name in enumerate(rulers)}
        panels = plan_panels([n for n in others if n not in crowded], target, places, found)
        classes: tuple[Level, ...] = ()
        if target in categories and (counts := found.columns[target].counts) is not None:
            labelled = zip(found.sample[target].labels, counts.tolist(), strict=True)
            classes = tuple(Level(label, n, n / int(counts.sum())) for label, n in labelled if n)
            codes = np.flatnonzero(counts)
            categories[target] = Commonest.among(codes, len(counts))
        return cls(rulers, categories, panels, crowded, target, classes)

    def scaled(self, batch: Batch) -> Matrix:
        """Return all the numbers of some rows, as they are summed."""
        X = np.empty((len(self.rulers), len(batch)))
        for row, (name, ruler) in zip(X, self.rulers.items(), strict=True):
            ruler.scale(batch[name].values, row)
        return X.T

    def groups(self, batch: Batch) -> Indices:
        """Return each row's class counted from 1, or 0 if it has none."""
        if self.target is None or not self.classes:
            return np.zeros(len(batch), np.intp)
        return self.categories[self.target].places.take(batch[self.target].values) + 1

    def sums(self, batch: Batch) -> Sums:
        """Summarise a batch in the second pass."""
        groups, count = self.groups(batch), len(self.classes) + 1
        if self.classes:
            order = np.argsort(groups.astype(np.min_scalar_type(count)), kind="stable")
            batch, groups = batch.take(order), groups[order]
        runs = [slice(*ends) for ends in pairwise(groups.searchsorted(np.arange(count + 1)))]
        X = self.scaled(batch)
        return Sums(
            {n: each.count(batch[n].values, runs) for n, each in self.rulers.items()},
            {n: each.count(batch[n].values, groups, count) for n, each in self.categories.items()},
            {g: Spread.of(Rows(Dense(X[run]), X[run, :0])) for g, run in enumerate(runs)},
            tuple(panel.summarise(batch, X) for panel in self.panels),
        )

    def coloured(self, batch: Batch) -> tuple[Indices, Vector]:
        """Return the rows' groups in the scatter, and their targets if those are numbers."""
        if self.target is None or self.classes:
            return self.groups(batch), np.zeros(len(batch))
        target = batch[self.target]
        return (~target.gaps).astype(np.intp), np.nan_to_num(target.values)


@np.errstate(over="ignore", invalid="ignore")
def overview(subject: Subject) -> Overview:
    """Return everything that is reported about a table."""
    table, roles = subject.table, subject.roles
    profiles = {
        name: Profile(name, "ignored", gaps := table.gaps(name), gaps / table.rows, problem=problem)
        for name, problem in subject.problems.items()
    }
    result = Overview(table.rows, table.rows, None, (), (), notes=tuple(subject.notes))
    if roles.columns:
        stage("Surveying", 0.3)
        batches = table.batches(roles.columns)
        result = _measure(subject, batches, survey(batches, Sieve(table.rows), roles.inputs))
    profiles |= {each.name: each for each in result.columns}
    return replace(result, columns=tuple(profiles[name] for name in subject.names))


def _measure(subject: Subject, batches: Batches, found: Survey) -> Overview:
    reasons = unusable(subject.roles, found)
    plan = Plan.of(subject, found, reasons)
    stage("Comparing columns", 0.4)
    sums = batches.reduce(plan.sums)

    stage("Finding quantiles and components", 0.7)
    numbers = Standardised.of(plan.panels[0], sums.pairs[0], plan.target, found.rows)
    plane = None
    if len(numbers.names) >= 2:
        groups = 1 + (len(plan.classes) or int(plan.target is not None))
        plane = Plane.of(numbers, plan.scaled(found.sample), found.rows, groups)
    focuses = {name: ruler.focus(sums.numbers[name][0]) for name, ruler in plan.rulers.items()}
    panels = list(zip(plan.panels, sums.pairs, strict=True))
    doubts = [(panel.places, *pairs.doubtful(panel.gappy)) for panel, pairs in panels]

    def look(batch: Batch) -> Details:
        X = plan.scaled(batch)
        return Details(
            {n: focus.look(batch[n].values, batch.positions) for n, focus in focuses.items()},
            tuple(Recentred.of(X, places[i], places[j], means) for places, i, j, means in doubts),
            plane.gather(X, *plan.coloured(batch)) if plane else None,
        )

    details = batches.reduce(look)
    relations = Relations([], [], [])
    compared = len(set(subject.roles.features) - {*reasons, *plan.crowded, plan.target})
    for (panel, pairs), (_, i, j, _), again in zip(panels, doubts, details.recentred, strict=True):
        strengths = pairs.strengths(panel.gappy, panel.sizes)
        strengths.value[i, j] = strengths.value[j, i] = again.pearson()
        relations = merge(relations, relate(panel, strengths, plan.target, found.rows, compared))
    repeats = [*relations.repeats, *combinations(numbers.names, numbers.correlations, numbers.rows)]
    distributions, far = _distributions(subject, plan, sums, details)
    labels = [each.label for each in plan.classes]
    return Overview(
        found.rows,
        found.rows - found.incomplete.rows,
        plan.target,
        plan.classes,
        tuple(
            _profile(name, found, plan, sums, reasons.get(name), distributions.get(name))
            for name in subject.roles.features
        ),
        strongest_first(relations.with_target, found.rows),
        strongest_first(relations.among, found.rows)[:PAIRS_LISTED],
        grouped(repeats, subject.names),
        tuple(sorted((o for o in far if o.column not in reasons), key=lambda o: -o.reach)),
        plane.projection(details.points, labels) if plane and details.points is not None else None,
        (*subject.notes, *_limits(subject, plan)),
    )


def _distributions(
    subject: Subject, plan: Plan, sums: Sums, details: Details
) -> tuple[dict[str, Distribution], list[Outliers]]:
    """Return the distribution of each column of numbers, and the outliers of those with any."""
    centres = np.array([ruler.centre for ruler in plan.rulers.values()])
    units = np.array([ruler.unit for ruler in plan.rulers.values()])

    def described(spread: Spread) -> list[tuple[int, float | None, float | None]]:
        rows = spread.weight
        means = np.where(rows > 0, (centres / units + spread.mean) * units, np.nan)
        sds = np.sqrt(spread.scatter / np.where(rows > 1, rows - 1, np.nan)) * units
        return [(int(n), finite(m), finite(s)) for n, m, s in zip(rows, means, sds, strict=True)]

    whole = described(reduce(merge, sums.spreads.values()))
    classes = [(c.label, described(sums.spreads[g])) for g, c in enumerate(plan.classes, 1)]
    distributions, far = {}, []
    for place, (name, ruler) in enumerate(plan.rulers.items()):
        ranks, ends = details.numbers[name]
        rows = ranks.cumulative(ruler.edges)
        quantiles = rows.quantiles(SHARES)
        p1, q1, median, q3, p99 = quantiles.tolist()
        low, high = ruler.edges[[0, -1]].tolist()
        bars = histogram(ruler.bars, sums.numbers[name][1])
        by_class = tuple(ClassSpread(label, *each[place]) for label, each in classes)
        _, mean, sd = whole[place]
        distributions[name] = Distribution(
            mean, sd, low, p1, q1, median, q3, p99, high, bars, by_class
        )
        if found := outliers(name, rows, quantiles, ends, subject.table.locate):
            far.append(found)
    return distributions, far


def _profile(
    name: str, found: Survey, plan: Plan, sums: Sums, why: str | None, numbers: Distribution | None
) -> Profile:
    column, tally = found.sample[name], found.columns[name]
    gaps, note = tally.gaps.rows, None if column.note == why else column.note
    profile = Profile(name, column.kind, gaps, gaps / found.rows, note, None, why, numbers)
    if tally.counts is None:
        return profile
    levels = plan.categories[name].levels(column, sums.categories[name], found.rows - gaps)
    commonest = tuple(sorted(levels, key=lambda level: -level.count))
    return replace(profile, distinct=int(np.count_nonzero(tally.counts)), levels=commonest)


def _limits(subject: Subject, plan: Plan) -> list[str]:
    """Return sentences on what was not compared."""
    notes = []
    if subject.target != plan.target:
        notes.append("The target never varies, so the table is explored without one.")
    if plan.crowded:
        notes.append(
            f"Correlations leave out categories of more than {MOST_LEVELS} levels: "
            f"{listed(plan.crowded, 4)}."
        )
    if len(plan.panels) > 1:
        first = {*plan.panels[0].numbers, *plan.panels[0].categories} - {plan.target}
        notes.append(
            f"Components, and correlations of every pair, cover the first {len(first):,} columns, "
            "taking numbers before categories. The others are compared with the target and with "
            "their neighbours. Choose columns with --features."
        )
    return notes
